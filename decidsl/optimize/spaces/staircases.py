"""Two decisions under two trends: the border between them is a staircase, found line by line.

Dynamic programming over the place of each line's cut-off prices the space. With the count of one measure's
faults as one more index, as for a knapsack, it gives the best partition exactly.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from decidsl.model.order import Order
from decidsl.model.rationals import Indices, Integers, divisor, fit
from decidsl.optimize.clock import Clock
from decidsl.optimize.integer.scan.loads import Loads

if TYPE_CHECKING:
    from decidsl.optimize.exact.rows import Program

_MOST_ENTRIES = 400_000_000  # in the tables of all lines, which are kept to trace the staircase back


def sheets_of(order: Order) -> list[Indices]:
    """Arrays of points along whose rows and columns the decision never falls. The order links no two."""
    shape = [len(axis) for axis in order.observations]
    trends = sorted(order.trends, key=lambda trend: shape[trend.axis])  # few lines, and long ones
    points = np.moveaxis(np.arange(np.prod(shape)).reshape(shape), [trend.axis for trend in trends], [-2, -1])
    parts: list[list[Indices]] = []
    for trend in trends:
        axis = order.observations[trend.axis]
        parts.append(
            [
                axis.in_order()[:: 1 if trend.increasing else -1],
                *[np.array([axis.missing])] * (axis.missing is not None),
            ]
        )
    planes = points.reshape(-1, *points.shape[-2:])
    return [plane[np.ix_(lines, places)] for plane in planes for lines in parts[0] for places in parts[1]]


def cheapest_staircase(sheets: Sequence[Indices], costs: Integers) -> Indices:
    choice = np.zeros(costs.shape[1], dtype=np.int32)
    for sheet in sheets:
        best = _by_cut_off(costs[0][sheet], 0) + _by_cut_off(costs[1][sheet], 1)
        for before, line in pairwise(best):
            line += np.minimum.accumulate(before[::-1])[::-1]
        cut = 0
        for points, line in zip(sheet[::-1], best[::-1], strict=True):
            cut += int(line[cut:].argmin())
            choice[points[cut:]] = 1
    return choice


def best_staircase(
    program: "Program", sheets: Sequence[Indices], known: Fraction | None, clock: Clock
) -> list[Indices] | None:
    """The best partition, or none if the limits clash. None unless all terms rest on one rate of each of two
    measures, and one of those counts few enough cases."""
    measures = program.space.measures
    if len(measures) != 2:
        return None
    loads = Loads(program)
    used = np.argwhere(loads.weights.any(axis=2))
    if used[:, 0].tolist() != [0, 1]:
        return None
    masses = measures.columns(np.arange(measures.points))
    units = list(map(divisor, masses))
    weights = np.array([loads.weights[m, d].astype(object) * units[m] for m, d in used])
    totals = [total // unit for total, unit in zip(measures.totals, units, strict=True)]

    def ruled_out(m: int, count: int) -> bool:
        [cost], [kept] = loads.judged(weights[[m]] * count)
        return not kept or (known is not None and cost > loads.scaled(known))

    widths = [
        bisect_left(range(min(totals[m], _MOST_ENTRIES) + 1), True, key=partial(ruled_out, m)) for m in (0, 1)
    ]
    counted, other = np.argsort(widths, kind="stable").tolist()
    width, dear = widths[counted], totals[other] + 1
    kind = np.int32 if dear < 2**30 else fit(np.array([2 * dear], dtype=object)).dtype
    if not width:
        return []
    if width * measures.points * (1 if kind is np.int32 else 20) > _MOST_ENTRIES:
        return None
    # table[cut-off, count] is the least of the other measure's faults, with this many of the counted one's.
    table, steps = np.where(np.arange(width) == 0, 0, np.array(dear, dtype=kind))[None].astype(kind), []
    for sheet in sheets:
        counts, faults = (
            _by_cut_off(fit(masses[m][sheet] // units[m], 32), used[m, 1]) for m in (counted, other)
        )
        table = np.broadcast_to(table.min(axis=0), (counts.shape[1], width))
        for points, count, fault in zip(
            sheet, np.minimum(counts, width).astype(int), faults.astype(kind), strict=True
        ):
            if clock.expired:
                return None
            before, table = np.minimum.accumulate(table[::-1])[::-1], np.full(table.shape, dear, dtype=kind)
            for low, high in pairwise([0, *np.flatnonzero(np.diff(count)) + 1, len(count)]):
                table[low:high, count[low] :] = before[low:high, : width - count[low]] + fault[low:high, None]
            np.minimum(table, dear, out=table)
            steps.append((points, count, table, points[0] == sheet[-1, 0]))
    least = table.min(axis=0).astype(object)
    ends = np.outer(np.arange(width).astype(object), weights[counted]) + np.outer(least, weights[other])
    costs, kept = loads.judged(ends)
    finals = [(costs[n], ends[n].sum(), n) for n in np.flatnonzero(kept & (least < dear)).tolist()]
    if not finals:
        return []
    choice, left, cut = np.zeros(measures.points, dtype=np.int32), min(finals)[-1], 0
    for points, count, table, last in reversed(steps):
        cut = (start := 0 if last else cut) + int(table[start:, left].argmin())
        choice[points[cut:]], left = 1, left - count[cut]
    return [choice]


def _by_cut_off(amounts: Integers, decision: int) -> Integers:
    """For each line and cut-off, the sum over the points with that decision. From the cut-off on it is 1."""
    before = np.concatenate([0 * amounts[:, :1], np.cumsum(amounts, axis=1)], axis=1)
    return np.asarray(before[:, -1:] - before if decision else before)
