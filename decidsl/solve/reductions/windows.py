"""Intervals from windows: for each step, the observations whose intervals hold it are one run of X.

If both ends of the window only rise from step to step, or only fall, each observation gets an interval.
Dynamic programming over the steps finds the cheapest such windows.
"""

from collections.abc import Sequence

import numpy as np

from decidsl.base.numerals import to_float
from decidsl.model.expression import Expression, value_of
from decidsl.model.membership import ABOVE, BELOW, IN
from decidsl.model.rationals import Floats, Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

_MOST_WINDOWS = 30_000_000  # of all steps together
_NEAR = 1e-12  # of a limit's size; nearer to it, a window is judged exactly
_FEW_DOUBTS = 50


def best_windows(task: Task, parts: Sequence[Task]) -> Strategy | None:
    """None if no windows keep the limits, or if there are too many. `parts` has each step's own task."""
    size = task.points // len(parts)
    trends = task.order.trends[1:]
    if len(parts) * (size + 1) ** 2 > _MOST_WINDOWS or (trends and len(task.observations) > 2):
        return None
    costs = list(map(_costs, parts))
    ways = [not trend.increasing for trend in trends] or [True, False]
    cost, windows, rises = min(
        ((*_cheapest(costs if way else costs[::-1]), way) for way in ways), key=lambda e: e[0]
    )
    if not np.isfinite(cost):
        return None
    # An observation after a rising window has its interval still to come.
    sides = (windows[:, :, None] <= np.arange(size)).sum(axis=1)
    outcomes = np.array([ABOVE, IN, BELOW] if rises else [BELOW, IN, ABOVE], dtype=np.int32)[sides]
    return Strategy(len(task.decisions), (outcomes if rises else outcomes[::-1]).ravel())


def _costs(part: Task) -> Floats:
    """By the window's first point and the one past its last. It is infinite where a limit is broken."""
    costs = _values(part, part.objectives[0].cost)
    costs[np.tril_indices(len(costs), -1)] = np.inf
    for excess in part.excesses:
        values = _values(part, excess)
        near = _NEAR * to_float(abs(excess.constant) + sum(map(max, excess.weights.values())))
        doubts = np.argwhere((np.abs(values) <= near) & np.isfinite(costs))
        kept = [(a, b) for a, b in doubts[:_FEW_DOUBTS].tolist() if _is_kept(part, excess, a, b)]
        is_broken = values > -near
        for window in kept:
            is_broken[window] = False
        costs[is_broken] = np.inf
    return costs


def _values(part: Task, term: Expression) -> Floats:
    gains = np.zeros(part.points)
    constant = to_float(term.constant + sum(row[0] for row in term.weights.values()))
    for measure, row in term.weights.items():
        gains += part.measures.floats[measure] * to_float(row[IN] - row[0])
    sums = np.append(0, np.cumsum(gains))
    return np.asarray(constant + sums - sums[:, None])


def _is_kept(part: Task, excess: Expression, first: int, stop: int) -> bool:
    points = np.arange(part.points)
    choice = ((first <= points) & (points < stop)).astype(np.int32)
    return value_of(excess, Strategy(len(part.decisions), choice).rates(part.measures)) <= 0


def _cheapest(costs: Sequence[Floats]) -> tuple[float, Indices]:
    """The least total over windows whose ends never fall, and the two ends at each step."""
    totals = [costs[0]]
    for step in costs[1:]:
        totals.append(step + np.minimum.accumulate(np.minimum.accumulate(totals[-1], axis=0), axis=1))
    windows = []
    first = stop = len(costs[0]) - 1
    for total in reversed(totals):
        allowed = total[: first + 1, : stop + 1]
        first, stop = map(int, np.unravel_index(allowed.argmin(), allowed.shape))
        windows.append((first, stop))
    return float(totals[-1].min()), np.array(windows[::-1])
