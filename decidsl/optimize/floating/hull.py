"""One cut-off under one limit, in floats: the optimum by lot mixes two neighbours on a convex hull.

Each cut-off is a point (load on the limit, cost), as on an ROC curve. The point furthest below the chord
between two others replaces the one on its side of the budget, until none lies below.
"""

import numpy as np

from decidsl.model.rationals import Floats
from decidsl.numerals import to_float
from decidsl.optimize.exact.column_generation import WarmStart
from decidsl.optimize.exact.rows import Program, Row
from decidsl.optimize.spaces.base import Region
from decidsl.optimize.spaces.ordered import OrderedSpace

_ROUNDS = 100  # each about halves the points, so only rounding could take as many


def hull_start(program: Program, region: Region) -> WarmStart | None:
    """None for any other program."""
    space = program.space
    if len(program.rows) != 2 or program.maxima or not isinstance(space, OrderedSpace):
        return None
    if not space.is_one_cut_off(region.allowed):
        return None
    [chain] = space.order.chains[0]
    masses = space.measures.floats.take(chain, axis=1)
    costs, loads = (_by_cut_off(row, masses) for row in program.rows)
    cuts = _edge(costs, loads, to_float(program.rows[1].budget))
    choices = [np.zeros(len(chain), dtype=np.int32) for _ in cuts]
    for choice, cut in zip(choices, cuts, strict=True):
        choice[chain[cut:]] = 1
    return WarmStart(choices, [1] * (len(cuts) - 1))


def _by_cut_off(row: Row, masses: Floats) -> Floats:
    """Each side is summed from its own end, which keeps the digits of a small tail."""
    weights = np.zeros((2, len(masses)))
    for measure, own in row.weights.items():
        weights[:, measure] = list(map(to_float, own))
    sums = np.zeros(masses.shape[1] + 1)
    for side, way in (0, 1), (1, -1):
        if weights[side].any():
            sums[::way][1:] += np.cumsum((weights[side] @ masses)[::way])
    return sums


def _edge(costs: Floats, loads: Floats, budget: float) -> list[int]:
    """A cut-off within the budget and one beyond it; or one alone, if the limit is idle or cannot be kept."""
    within, beyond = int(loads.argmin()), int(costs.argmin())
    if not loads[within] <= budget < loads[beyond]:
        return [beyond if loads[beyond] <= budget else within]
    cuts = np.arange(len(costs))
    for _ in range(_ROUNDS):
        slope = (costs[within] - costs[beyond]) / (loads[beyond] - loads[within])
        heights = costs + slope * loads
        below = np.flatnonzero(heights <= max(heights[within], heights[beyond]))
        if not len(below) or not heights[lowest := heights.argmin()] < min(heights[within], heights[beyond]):
            break
        within, beyond = (lowest, beyond) if loads[lowest] <= budget else (within, lowest)
        within, beyond = below.searchsorted([within, beyond]).tolist()
        cuts, costs, loads = cuts[below], costs[below], loads[below]
    return [int(cuts[within]), int(cuts[beyond])]
