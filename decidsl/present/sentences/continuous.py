"""The words for a rule on a continuous observation, and for what is proven of all its edges."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed
from decidsl.data.families import FAMILIES
from decidsl.model.answer import Answer
from decidsl.model.axes import case_text
from decidsl.model.continuous import Density, other_cases
from decidsl.model.rationals import Indices
from decidsl.model.runs import line_runs
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.sentences.wording import (
    DIGITS,
    decision_text,
    decisions_where,
    enclosed,
    measure_texts,
    number,
    weighted_sum,
)
from decidsl.solve.spaces.edges.lines import by_line, continuous_of, direction_of

if TYPE_CHECKING:
    from decidsl.certificate.certified_families import AllEdges

_FEW_LINES = 8
_FEW_RUNS = 8
_FEW_TERMS = 60
_FEW_FAMILIES = 4
_FAMILY_DIGITS = 10


def interval_sentences(task: Task, answer: Answer) -> Iterator[str]:
    """The rule, and then its reason."""
    strategy = answer.strategy
    name = _name(task)
    assert strategy
    rows = by_line(strategy.choice, task.measures.shape, continuous_of(task).axis)
    if (rows == rows[0, 0]).all():
        what = decision_text(task, strategy, int(rows[0, 0]))
        yield f"The strategy is constant: decide {what}, whatever is observed."
        return
    if len(rows) > _FEW_LINES or np.count_nonzero(np.diff(rows), axis=1).max() >= _FEW_RUNS:
        yield f"The rule cuts {name} at {counted(rows.shape[1] - 1, 'edge')}."
    elif (rows == rows[0]).all():
        yield f"Decide {_intervals(task, strategy, rows[0])}."
    else:
        cases = other_cases(task.observations)
        yield f"The rule depends on {listed([axis for axis, _ in cases[0]])}:"
        for case, row in zip(cases, rows, strict=True):
            yield f"  {case_text(case)}: {_intervals(task, strategy, row)}"
    yield from _reason(task, answer, strategy)
    if answer.status != "optimal" and (task.order or task.shape):
        yield "The bound below does not use all that is asked of the rule's shape, so it may be out of reach."


def open_sentence(task: Task, kind: str) -> str:
    return (
        f"No {kind} that keeps the limits was found, and none was ruled out for all edges of {_name(task)}."
    )


def all_edges_sentence(task: Task) -> str:
    return f"What is said here of other rules holds for all edges of {_name(task)}, not only for those tried."


def verdict_lines(proven: "AllEdges") -> Iterator[str]:
    """What `verify` has proven for all edges. It spells out the distributions, for lack of a spec."""

    def family(density: Density) -> str:
        described = FAMILIES[density.family]
        names = (
            f"{parameter.name} = " if described.needs_names else "" for parameter in described.parameters
        )
        texts = (
            name + number(each, _FAMILY_DIGITS) for name, each in zip(names, density.arguments, strict=True)
        )
        return f"{described.name}({', '.join(texts)})"

    by_measure = ((name, list(dict.fromkeys(map(family, each)))) for name, each in proven.densities.items())
    families = listed(
        [f"{listed(texts, _FEW_FAMILIES, 'or')} for {enclosed(name)}" for name, texts in by_measure],
        _FEW_FAMILIES,
    )
    steps = listed([number(edge, _FAMILY_DIGITS) for edge in proven.named], _FEW_FAMILIES)
    yield "Proven too, in ball arithmetic, by decidsl and not by its stand-alone checker:"
    weights = steps and f", with weights that may step at {steps}"
    yield f"- But for rounding, the tables follow {families}{weights}."
    yield f"- Under those, what is said above of other rules holds for all edges of {proven.axis}."


def no_working(task: Task) -> str:
    return (
        f"The working goes through the observations one by one, and {_name(task)} is continuous. "
        "To see it, list edges in place of that word, as in `bins -3..3 step 0.5`."
    )


def _name(task: Task) -> str:
    return task.observations[continuous_of(task).axis].name


def _intervals(task: Task, strategy: Strategy, row: Indices) -> str:
    stretches = line_runs(task.observations[continuous_of(task).axis], np.arange(len(row)), row)
    *first, last = decisions_where(task, strategy, stretches)
    return ", ".join([*first, f"and {last}"]) if first else last


def _reason(task: Task, answer: Answer, strategy: Strategy) -> Iterator[str]:
    from decidsl.explain.densities import density_ratio
    from decidsl.solve.spaces.edges.multipliers import lagrangian  # ball arithmetic is slow to load

    labels = task.decisions.labels
    if ratio := density_ratio(task, strategy):
        names = measure_texts(task, [ratio.top, ratio.bottom])
        ordered_labels = [labels[d] for d in ratio.decisions]
        at = listed(list(map(number, ratio.thresholds)), len(ordered_labels))
        quotient = f"{names[ratio.top]} / {names[ratio.bottom]}"
        yield f"The decision turns where the ratio of densities {quotient} is about {at}."
        yield f"From low ratios to high, decide {listed(ordered_labels, len(ordered_labels))}."
        return
    if not answer.relaxation or direction_of(task):
        return
    weights = lagrangian(
        task.objectives[0].linear_cost(answer.relaxation.cost), task.excesses, answer.relaxation.multipliers
    ).weights
    terms = sum(bool(weight) for row in weights.values() for weight in row)
    opening = "But for rounding, the decision at each point has the lowest cost"
    if terms > _FEW_TERMS:
        yield f"{opening}, a weighted sum of {len(weights):,} densities that is too long to print."
    elif terms:
        names = measure_texts(task, weights)
        largest = max(map(max, weights.values()))
        yield f"{opening}, in densities:"
        for d, label in enumerate(labels):
            summands = ((numerals.rounded(row[d] / largest, DIGITS), names[m]) for m, row in weights.items())
            yield f"  {label}: {weighted_sum(term for term in summands if term[0])}"
