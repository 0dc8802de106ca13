"""The observations at which a spec limits the strategy itself, whether or not they can occur."""

from collections.abc import Iterable

import numpy as np

from decidsl.model.expression import terms_within
from decidsl.model.rationals import Mask
from decidsl.model.task import Limit, Task


def forbidden(task: Task) -> Mask:
    """What `never` and `always` rule out, by outcome and point of X."""
    found = np.zeros((task.outcomes, task.measures.points), dtype=bool)
    for limit in (limit for limit in task.limits if limit.is_never):
        for measure, weights in limit.quantity.expression.weights.items():
            found[list(map(bool, weights))] |= task.measures.only([measure]).anywhere
    return found


def under_stateless(task: Task) -> Mask:
    """The points at which an objective or a limit speaks of the strategy's own probabilities."""
    return _anywhere(task, task.measures_in_use)


def felt(task: Task) -> Mask:
    """The points that can occur, or whose decision some line speaks of."""
    return task.possible | under_stateless(task)


def needing_decision(task: Task) -> Mask:
    """The points at which the task gives grounds for a decision.

    Forbidding one of several gives none, unless there is an `otherwise`, which must then give way.
    """
    if task.otherwise is not None or not has_never(task):
        return felt(task)
    goals = [each.cost for each in task.objectives]
    goals += [excess for limit in task.limits if not limit.is_never for excess in limit.excesses]
    used = {m for term in terms_within(goals) for m in term.weights}
    is_forced = forbidden(task).sum(axis=0) == task.outcomes - 1
    return np.asarray(task.possible | is_forced | _anywhere(task, used))


def is_on_strategy(task: Task, limit: Limit) -> bool:
    """Whether it limits the strategy's own chances, and so rests on no distribution."""
    measures = {m for term in terms_within(limit.excesses) for m in term.weights}
    return limit.is_never or (bool(measures) and all(task.measures.each[m].is_stateless for m in measures))


def has_never(task: Task) -> bool:
    return any(limit.is_never for limit in task.limits)


def fallback(task: Task) -> int | None:
    """The decision for a value that is on no axis: `otherwise`, unless a line might forbid it there."""
    rows = (
        row for limit in task.limits if limit.is_never for row in limit.quantity.expression.weights.values()
    )
    if task.otherwise is None or any(any(row[task.otherwise :: len(task.decisions)]) for row in rows):
        return None
    return task.otherwise


def _anywhere(task: Task, measures: Iterable[int]) -> Mask:
    stateless = sorted(m for m in measures if task.measures.each[m].is_stateless)
    return (
        task.measures.only(stateless).anywhere.copy()
        if stateless
        else np.zeros(task.measures.points, dtype=bool)
    )
