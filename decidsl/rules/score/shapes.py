"""Whether a given partition has the shape that a spec asks for, on the observations that can occur."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np

from decidsl.model.answer import Answer
from decidsl.model.boxes import other_axes, ranks_along
from decidsl.model.expression import ONE, ZERO, Expression, linear, value_of
from decidsl.model.measures import Measure, Measures
from decidsl.model.order import Order
from decidsl.model.planes import groups, planes_of
from decidsl.model.rationals import Indices, Integers, Mask, fit
from decidsl.model.spaces import AtMostCuts, Form
from decidsl.model.task import Limit, Objective, Quantity, Task

Solve = Callable[[Task], Answer]


def has_shape(task: Task, partition: Indices, solve: Solve) -> bool | None:
    """Whether the partition has the task's shape. None if the time ran out."""
    if isinstance(task.shape, AtMostCuts):
        return _has_few_cuts(task, task.shape, partition, solve)
    if isinstance(task.shape, Form):
        return _is_matched(task, partition, solve)
    if planes := planes_of(task):
        return planes.are_followed_by(partition)
    made = np.unique(partition[task.possible]).tolist()
    meetings = (_cones_meet(task, partition == a, partition == b, solve) for a, b in combinations(made, 2))
    return next((None if meet is None else False for meet in meetings if meet is not False), True)


def _has_few_cuts(task: Task, shape: AtMostCuts, partition: Indices, solve: Solve) -> bool | None:
    """Counts the cuts that unlike neighbours force, and searches if that does not settle it."""
    lengths = task.measures.shape
    settled = True
    for points in groups(lengths, other_axes(shape, len(lengths))):
        points = points[task.possible[points]]
        ranks = np.array([ranks_along(axis, lengths, points) for axis in shape.axes])
        cuts = [_forced_cuts(ranks, axis, partition[points]) for axis in range(len(ranks))]
        if sum(map(len, cuts)) > shape.most:
            return False
        settled = settled and _boxes_decide_alike(ranks, cuts, partition[points])
    return settled or _is_matched(task, partition, solve)


def _is_matched(task: Task, partition: Indices, solve: Solve) -> bool | None:
    """Whether the rule of the task's shape that differs least from the partition does not differ at all."""
    made = np.unique(partition[task.possible]).tolist()
    tables = [(partition == decision) & task.possible for decision in made]
    others = {
        m: [Fraction(d != decision) for d in range(len(task.decisions))] for m, decision in enumerate(made)
    }
    differs = _is_above_zero(_task(task, tables, linear(ZERO, others), 1, ()), solve)
    return None if differs is None else not differs


def _forced_cuts(ranks: Indices, axis: int, decisions: Indices) -> list[int]:
    """The fewest cuts on an axis that part the points which differ only along it. `missing` has rank -1."""
    others = np.delete(ranks, axis, axis=0)
    order = np.lexsort([ranks[axis], *others])
    along, lines = ranks[axis, order], others[:, order]
    changes = (lines[:, 1:] == lines[:, :-1]).all(axis=0) & (np.diff(decisions[order]) != 0)
    lows, highs = along[:-1][changes].tolist(), along[1:][changes].tolist()
    cuts: list[int] = []
    for high, low in sorted(zip(highs, lows, strict=True)):
        if low >= 0 and (not cuts or cuts[-1] <= low):
            cuts.append(high)
    return cuts or [1] * bool(lows)  # `missing` is a side of its own only on an axis that is cut


def _boxes_decide_alike(ranks: Indices, cuts: Sequence[Sequence[int]], decisions: Indices) -> bool:
    sides = [
        np.searchsorted([0, *at] if at else [], line, "right") for line, at in zip(ranks, cuts, strict=True)
    ]
    order = np.lexsort(sides)
    same_box = (np.diff(np.array(sides)[:, order]) == 0).all(axis=0)
    return not np.diff(decisions[order])[same_box].any()


def _cones_meet(task: Task, one: Mask, other: Mask, solve: Solve) -> bool | None:
    """Whether some of the points of one decision add up to the same likelihoods as some of the other's.

    That is a randomized task: take each point with some chance, and balance each measure on the two sides.
    """
    tables: list[Integers] = []
    balances = []
    for row in task.measures.columns(np.arange(len(one)), np.array(task.likelihoods_in_use)):
        weights = {}
        for sign, side in (1, one), (-1, other):
            if mass := int(row[side].sum()):
                weights[len(tables)] = [ZERO, Fraction(sign * mass, int(row.sum()))]
                tables.append(row * side)
        balances += [linear(ZERO, weights)] if weights else []
    if not tables:
        return False
    taken = linear(ZERO, {m: [ZERO, ONE] for m in range(len(tables))})
    choice = replace(task.decisions, labels=("leave", "take"), values=None)
    free = replace(task, decisions=choice, randomized=True, shape=None)
    return _is_above_zero(_task(free, tables, taken, -1, balances), solve)


def _task(
    like: Task, tables: Sequence[Integers], goal: Expression, sign: int, zeros: Sequence[Expression]
) -> Task:
    """A task on the same observations, with these tables, this objective, and terms that must be 0."""
    shape = like.measures.shape
    span = like.objectives[0].quantity.span
    whole = [fit(table.astype(object)).reshape(shape) for table in tables]
    return replace(
        like,
        measures=Measures(shape, [Measure((table,), int(table.sum(dtype=object)), ()) for table in whole]),
        objectives=(Objective(Quantity("", (), goal, span), sign),),
        limits=tuple(Limit(Quantity("", (), term, span), "=", Expression(), span) for term in zeros),
        reports=(),
        order=Order(like.observations, ()),
        otherwise=None,
        continuous=None,
    )


def _is_above_zero(task: Task, solve: Solve) -> bool | None:
    """Whether the optimum, which cannot be negative, is above 0."""
    answer = solve(task)
    [objective] = task.objectives
    value = None if answer.rates is None else value_of(objective.quantity.expression, answer.rates)
    bound = answer.proofs[0].bound if answer.proofs else None
    proven = None if bound is None else objective.sign * bound
    low, high = (proven, value) if objective.sign > 0 else (value, proven)
    return True if low is not None and low > 0 else False if high == 0 else None
