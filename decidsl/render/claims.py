"""What a reviewer may rely on: what is proven, what is assumed, and what is said of new cases."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from decidsl import numerals
from decidsl.diagnostics import listed, printable
from decidsl.model.answer import Answer
from decidsl.model.expression import value_of
from decidsl.model.task import Task
from decidsl.text.notes import case_counts
from decidsl.text.wording import directed, number, quoted

_DIGITS = 10  # as `verify` prints them, so that the two can be compared


@dataclass(frozen=True)
class Claims:
    proven: tuple[str, ...]
    assumed: tuple[str, ...]
    promised: tuple[str, ...]


def claims(task: Task, answer: Answer) -> Claims:
    parts = _proven(task, answer), _assumed(task), _promised(task, answer)
    return Claims(*(tuple(map(printable, part)) for part in parts))


def spec_name(task: Task) -> str:
    """Without its folder, which is no business of the reader's."""
    return printable(Path(task.provenance.source.name).name)


def check_against_spec(task: Task) -> str:
    name = "SPEC" if spec_name(task) == "<spec>" else spec_name(task)
    settings = (("--set", f"{key}={numerals.exact(value)}") for key, value in task.provenance.params.items())
    return shlex.join(["decidsl", "verify", "CERTIFICATE", "--spec", name, *sum(settings, ())])


def _proven(task: Task, answer: Answer) -> Iterator[str]:
    kind = "strategy" if task.randomized else "partition"
    anyone = "No strategy, even by lot," if task.randomized else "No partition"
    count = len(task.limits)
    limits = {0: [], 1: ["the limit"], 2: ["both limits"]}.get(count, [f"all {count:,} limits"])
    kept = listed(limits + ["the order"] * bool(task.order))
    if not answer.proofs:
        yield "Nothing. There is no strategy and no certificate."
        return
    if any(limit.stated is not None for limit in task.limits):
        yield "Here a limit with confidence has its tightened bound, and is about the cases that were fitted."
    if answer.rates is None and answer.proofs[0].bound is None:
        yield f"{anyone} keeps {kept}."
        return
    if answer.rates is None:
        yield f"Only a bound. It is open whether any {kind} keeps {kept or 'to the task'}."
    elif kept:
        yield f"This {kind} keeps {kept}."
    rivals = f"{anyone} that keeps {kept}" if kept else anyone
    for objective, proof in zip(task.objectives, answer.proofs, strict=False):
        if proof.bound is None:
            return
        name, bound = quoted(objective.figure), objective.sign * proof.bound
        value = None if answer.rates is None else value_of(objective.figure.expression, answer.rates)
        digits = _DIGITS if value is None else numerals.apart(value, bound, _DIGITS)
        side, rounding = ("below", numerals.DOWN) if objective.sign > 0 else ("above", numerals.UP)
        beyond = f"{side} {directed(bound, digits, rounding)}"
        if value is None:
            yield f"{rivals} gets {name} {beyond}."
        elif value == bound:
            yield f"It reaches {name} = {number(value, digits)}. {rivals} does better."
        else:
            gap = directed(abs(value - bound), 2, numerals.UP)
            yield (
                f"It reaches {name} = {number(value, digits)}. {rivals} gets {beyond}. "
                f"That leaves a gap of {gap}, so it is not proven to be the very best."
            )
        rivals = f"{anyone} that {f'keeps {kept} and ' if kept else ''}is as good on the goals above"


def _assumed(task: Task) -> Iterator[str]:
    yield "The spec's distributions are the true ones."
    if hidden := [f"`{a.name}`" for a in task.provenance.axes if a.kind in ("states", "interventions")]:
        yield f"Only the listed labels of {listed(hidden)} occur: nothing between them, and no others."
    yield from task.provenance.notes


def _promised(task: Task, answer: Answer) -> Iterator[str]:
    counts = list(case_counts(task, promised=bool(answer.promise)))
    yield from answer.promise
    yield from counts
    if answer.promise and answer.rates is not None:
        yield "This is a statistical promise. The certificate does not cover it."
    elif not answer.promise and not counts:
        yield "Nothing more is promised: the answer holds for new cases as far as the assumptions do."
