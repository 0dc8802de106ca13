"""A sweep in words. `late` counts the points at which time ran out."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from decidsl.base.diagnostics import counted, printable
from decidsl.model.runs import run_starts, runs
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import grounded, ordered_axes
from decidsl.present.sentences.wording import choice_text, condition_text
from decidsl.studies.sweeping import params_text

_MOST_RUNS = 3


def short_rule(task: Task, strategy: Strategy) -> str | None:
    """`accept if defects <= 7, else reject`, if the strategy is as short as that."""
    axis = task.observations[0]
    if (
        len(task.observations) > 1
        or task.order.cells
        or strategy.lots
        or not (axis.is_scale or ordered_axes(task))
    ):
        return None
    starts = run_starts(axis, decided := grounded(task, strategy))
    if len(starts) > _MOST_RUNS:
        return None
    if axis.missing is not None and len(set(decided.tolist())) == 1:
        starts = starts[:1]  # `missing` is a run of its own
    *labels, last = (choice_text(task, strategy, choice) for choice in decided[starts].tolist())
    cases = [
        f"{label} if {condition_text(run)}" for label, run in zip(labels, runs(axis, starts), strict=False)
    ]
    return ", ".join([*cases, f"{'else' if cases else 'always'} {last}"])


def hidden_columns(count: int) -> list[str]:
    return [f"Not shown: {counted(count, 'more column')}. CSV and JSON have them all."] if count else []


def spec_errors(messages: Sequence[str]) -> str:
    return printable(f"The spec has an error at {counted(len(messages), 'point')}, first {messages[0]}.")


def no_strategy(late: int) -> str:
    doubt = f"No strategy was found; at {counted(late, 'point')} time ran out."
    return doubt if late else "No point has a strategy."


def first_strategy(params: Mapping[str, Fraction], rule: str | None, late: int) -> Iterator[str]:
    found = f"The first point with a strategy is {params_text(params)}"
    yield f"{found}: {printable(rule)}." if rule else f"{found}."
    if late:
        yield f"At {counted(late, 'earlier point')} time ran out, so a strategy may exist there."
