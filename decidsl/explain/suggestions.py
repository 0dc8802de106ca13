"""What else to ask for: a shape whose rule people would use, or an order that points the right way.

Only a line that has been solved and found to help is suggested. The solver leaves a part of the time limit
for that, so the advice is there even after a search that did not end. It sees only the task that was solved,
and so never a held-out case.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.diagnostics import SpecError
from decidsl.explain.advice import Advice, Alternative
from decidsl.explain.direction import may_point_away
from decidsl.explain.reasons import Explanation, explain
from decidsl.explain.rules import Constant
from decidsl.explain.usable import is_usable
from decidsl.model.answer import Answer
from decidsl.model.boxes import as_shown
from decidsl.model.expression import value_of
from decidsl.model.spaces import AtMostCuts, CutAxis, FollowsLikelihoods, Shape
from decidsl.model.task import Task
from decidsl.solve.settings import Settings

Solve = Callable[[Task], tuple[Task, Answer]]  # a continuous task comes back at the answer's edges
SolveVariant = Callable[[Task, Settings], tuple[Task, Answer]]

_TIME_SHARE = 0.1  # of the time limit, which advice may take
_MORE_TIME = 0.8  # seconds that it may take besides
_LEAST_TIME = 0.3  # seconds that it has beyond what is left of the limit
_NODES = 300  # for each solve; unlike time, that is the same on every run
_POINTS_A_NODE = 50  # a solve gets one more node for so many
_FEW_POINTS = 8  # up to here a search is let run to its end
_CELLS_A_SECOND = 300_000  # of the tables; with more, even the passes that never look at the clock overrun it
_DECISIONS = 12  # with so many more, those passes take as long again
_MUCH = Fraction(1, 5)  # of the objective's size; a smaller gain from the other direction is not worth a word
_NEAR = Fraction(1, 100)  # of the objective's size; a rule that loses no more needs no rival
_MOST_CUTS = 4  # more would not be a rule to remember


def advice(
    task: Task,
    answer: Answer,
    explanation: Explanation,
    time_limit: float,
    variant: SolveVariant,
    spare: float = math.inf,
) -> Advice:
    """Solves variants of the task that may serve better. `spare` is the seconds left of the time limit."""
    if task.shape or task.sets or task.decisions.sets or (task.plans and not task.order):
        return Advice()
    if answer.promise and answer.strategy is None:
        return Advice()
    seconds = min(time_limit * _TIME_SHARE + _MORE_TIME, spare + _LEAST_TIME)
    cells = task.measures.only(task.measures_in_use).size
    if cells * (1 + len(task.decisions) // _DECISIONS) > _CELLS_A_SECOND * seconds:
        return Advice()
    clock = Clock(seconds)

    def solve(other: Task) -> tuple[Task, Answer]:
        is_small = not task.plans and task.measures.points <= _FEW_POINTS
        nodes = None if is_small else _NODES + task.measures.points // _POINTS_A_NODE
        try:
            return variant(other, Settings(clock.left, diagnose=False, ties=is_small, nodes=nodes))
        except SpecError:  # a ratio divides by zero there, which is no fault of the spec's own task
            return other, Answer("unknown")

    if task.order:
        return Advice(reversed=_reversed(task, answer, solve))
    if task.randomized or answer.status == "infeasible" or is_usable(task, answer, explanation):
        return Advice()
    if explanation.is_where_free:  # its only exceptions are those that the spec demands
        return Advice()
    return _usable(task, _cost(task, answer) if answer.rates else None, solve)


def _usable(task: Task, answer_cost: Fraction | None, solve: Solve) -> Advice:
    found = list[Alternative]()
    tried = list[Shape]()
    refuted = True
    for shape in _shapes(task):
        shaped, answer = solve(replace(task, shape=shape))
        if answer.strategy is None:
            tried.append(shape)
            refuted = refuted and answer.status == "infeasible"
            continue
        if isinstance(shape, AtMostCuts) and isinstance(answer.form, tuple):
            shape = replace(shape, most=max(len(boxes.cuts) for boxes in answer.form))
        shown = as_shown(shaped, answer)
        explanation = explain(*shown)
        if is_usable(*shown, explanation):
            found.append(Alternative(shape, *shown, explanation.rule))
            near = answer_cost is not None and _cost(shaped, answer) - answer_cost <= _NEAR * abs(answer_cost)
            is_informative = explanation.rule and not isinstance(explanation.rule.form, Constant)
            if is_informative and (near or answer.status == "optimal"):
                break
    if not found:
        return Advice(tried=tuple(tried), refuted=refuted)
    return Advice(min(found, key=lambda alternative: _cost(alternative.task, alternative.answer)))


def _shapes(task: Task) -> Iterator[Shape]:
    """The shapes to try: `follows likelihoods`, and then a few cuts, which suit counted cases better."""
    span = task.objectives[0].quantity.span
    yield from () if task.uncertain or task.provenance.sets else [FollowsLikelihoods(span)]
    scales = [
        CutAxis(axis, place) for place, axis in enumerate(task.observations) if axis.is_scale and axis.ordered
    ]
    if scales:
        most = min(max(2, len(task.decisions) - 1), _MOST_CUTS) if len(scales) == 1 else 2
        yield AtMostCuts(most, tuple(scales), span)


def _reversed(task: Task, answer: Answer, solve: Solve) -> Alternative | None:
    for trend in task.order.trends:
        if not may_point_away(trend, task, answer):
            continue
        turned = replace(trend, increasing=not trend.increasing)
        trends = tuple(turned if other_trend is trend else other_trend for other_trend in task.order.trends)
        flipped, other = solve(replace(task, order=replace(task.order, trends=trends)))
        if other.strategy is None:
            continue
        after = _cost(flipped, other)
        before = _cost(task, answer) if answer.rates else None
        if before is None or before - after > _MUCH * max(abs(before), abs(after)):
            return Alternative(turned, flipped, other, explain(flipped, other).rule)
    return None


def _cost(task: Task, answer: Answer) -> Fraction:
    assert answer.rates is not None
    return value_of(task.objectives[0].cost, answer.rates)
