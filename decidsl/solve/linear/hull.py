"""Two decisions under one limit, in floats: the randomized optimum mixes two neighbours on a convex hull.

Each partition is a point (activity on the limit, cost), as on an ROC curve. For cut-offs, the point furthest
below the chord between two others replaces the one on its side of the budget, until none lies below.
With no order the program is a fractional knapsack, and sorting gives the hull.
"""

import numpy as np

from decidsl.base.numerals import to_float
from decidsl.model.rationals import Floats, Indices
from decidsl.solve.linear.column_generation import WarmStart
from decidsl.solve.linear.program import Program, Row
from decidsl.solve.spaces.partitions.base import Region

_TIED = 1e-14  # ratios that differ by no more than their roundings
_ROUNDS = 100  # each about halves the points, so only rounding could take as many


def hull_start(program: Program, region: Region) -> WarmStart | None:
    """Proposes the optimum for two decisions under one limit. None for any other program."""
    space = region.space
    if len(program.rows) != 2 or program.maxima or space.decisions != 2:
        return None
    if len(region.points) < space.measures.points or not region.allowed.all():
        return None
    budget = to_float(program.rows[1].budget)
    if space.separable:
        costs, activities = (_by_decision(row, space.measures.floats) for row in program.rows)
        choices = _knapsack(costs, activities, budget)
    elif (chain := space.single_chain(region.allowed)) is not None:
        masses = space.measures.floats.take(chain, axis=1)
        costs, activities = (_by_cut_off(row, masses) for row in program.rows)
        cuts = _edge(costs, activities, budget)
        choices = [np.zeros(len(chain), dtype=np.int32) for _ in cuts]
        for choice, cut in zip(choices, cuts, strict=True):
            choice[chain[cut:]] = 1
    else:
        return None
    return WarmStart(choices, [1] * (len(choices) - 1))


def _weights(row: Row, measures: int) -> Floats:
    weights = np.zeros((2, measures))
    for measure, by_decision in row.weights.items():
        weights[:, measure] = list(map(to_float, by_decision))
    return weights


def _by_decision(row: Row, masses: Floats) -> Floats:
    return _weights(row, len(masses)) @ masses


def _by_cut_off(row: Row, masses: Floats) -> Floats:
    """The row's activity at each cut-off. Each side is summed from its own end, to keep a tail's digits."""
    weights = _weights(row, len(masses))
    sums = np.zeros(masses.shape[1] + 1)
    for side, direction in (0, 1), (1, -1):
        if weights[side].any():
            sums[::direction][1:] += np.cumsum((weights[side] @ masses)[::direction])
    return sums


def _knapsack(costs: Floats, activities: Floats, budget: float) -> list[Indices]:
    """Solves the fractional knapsack: points change sides by what they save for each unit of activity."""
    saving, extra = costs[0] - costs[1], activities[1] - activities[0]
    within = np.where(extra == 0, saving > 0, extra < 0).astype(np.int32)
    ratios = np.divide(saving, extra, out=np.zeros(len(extra)), where=extra != 0)
    movers = np.flatnonzero(ratios > 0)
    room = budget - np.minimum(*activities).sum()
    movers = movers[np.argsort(-ratios[movers])]
    count = np.cumsum(np.abs(extra[movers])).searchsorted(room, side="right")
    if room < 0 or count == len(movers):
        return [within ^ ((ratios > 0) & (room >= 0))]
    # Tied points change sides together, so that they share one random choice.
    return [within ^ (ratios > ratios[movers[count]] * factor) for factor in (1 + _TIED, 1 - _TIED)]


def _edge(costs: Floats, activities: Floats, budget: float) -> list[int]:
    """A cut-off within the budget and one beyond it; or one alone, if the limit is idle or cannot be kept."""
    within, beyond = int(activities.argmin()), int(costs.argmin())
    if not activities[within] <= budget < activities[beyond]:
        return [beyond if activities[beyond] <= budget else within]
    cuts = np.arange(len(costs))
    for _ in range(_ROUNDS):
        slope = (costs[within] - costs[beyond]) / (activities[beyond] - activities[within])
        heights = costs + slope * activities
        below = np.flatnonzero(heights <= max(heights[within], heights[beyond]))
        if not len(below) or not heights[lowest := heights.argmin()] < min(heights[within], heights[beyond]):
            break
        within, beyond = (lowest, beyond) if activities[lowest] <= budget else (within, lowest)
        within, beyond = below.searchsorted([within, beyond]).tolist()
        cuts, costs, activities = cuts[below], costs[below], activities[below]
    return [int(cuts[within]), int(cuts[beyond])]
