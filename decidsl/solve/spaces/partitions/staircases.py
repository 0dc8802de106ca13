"""Two decisions under two trends: the border between them is a staircase, found line by line.

Dynamic programming over the place of each line's cut-off prices the space. With the count of one measure's
errors as one more index, as for a knapsack, it gives the best partition exactly.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.order import Order
from decidsl.model.rationals import Indices, Integers, Mask, divisor, fit
from decidsl.solve.linear.program import Program
from decidsl.solve.scan.activities import ExactActivities

_MOST_ENTRIES = 400_000_000  # in the tables of all lines, which are kept to trace the staircase back


@frozen(eq=False)
class _Table:
    """The staircases up to one line."""

    cuts: Indices  # the cut-offs on that line that can matter, rising
    counts: Indices  # the counted errors that each makes there
    errors: Integers  # the fewest of the other measure's, by cut-off and by the count so far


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
    program: Program, sheets: Sequence[Indices], known: Fraction | None, clock: Clock
) -> list[Indices] | None:
    """The best partition in a list, which is empty if the limits conflict.

    None unless all terms rest on one rate of each of two measures, and one of those counts few enough cases.
    """
    measures = program.measures
    if len(measures) != 2:
        return None
    activities = ExactActivities(program)
    used = np.argwhere(activities.weights.any(axis=2))
    if used[:, 0].tolist() != [0, 1]:
        return None
    masses = measures.columns(np.arange(measures.points))
    units = list(map(divisor, masses))
    weights = np.array([activities.weights[m, d].astype(object) * units[m] for m, d in used])
    totals = [total // unit for total, unit in zip(measures.totals, units, strict=True)]

    def ruled_out(m: int, count: int) -> bool:
        [cost], [kept] = activities.judged(weights[[m]] * count)
        return not kept or (known is not None and cost > activities.scaled(known))

    widths = [
        bisect_left(range(min(totals[m], _MOST_ENTRIES) + 1), True, key=partial(ruled_out, m)) for m in (0, 1)
    ]
    counted, other = np.argsort(widths, kind="stable").tolist()
    width = widths[counted]
    unreachable = totals[other] + 1
    if not width:
        return []
    if used[0, 1] == used[1, 1]:  # the other decision has no errors
        return [np.full(measures.points, 1 - used[0, 1], dtype=np.int32)]
    kind = np.int32 if unreachable < 2**30 else fit(np.array([2 * unreachable], dtype=object)).dtype
    entries = sum(len(sheet) * min(width, sheet.shape[1] + 1) * width for sheet in sheets)
    if entries * (1 if kind is np.int32 else 20) > _MOST_ENTRIES:
        return None
    # Turned round, the counted errors lie below the cut-offs.
    turned = bool(used[counted, 1])
    counts, errors = (fit(masses[m] // units[m], 32) for m in (counted, other))
    fewest = np.where(np.arange(width) == 0, 0, np.array(unreachable, dtype=kind)).astype(kind)
    traces = []
    for sheet in sheets:
        oriented = sheet[::-1, ::-1] if turned else sheet
        if (tables := _tabulated(counts[oriented], errors[oriented], fewest, unreachable, clock)) is None:
            return None
        fewest = tables[-1].errors.min(axis=0)
        traces.append((oriented, tables))
    ends = np.outer(np.arange(width).astype(object), weights[counted])
    ends += np.outer(fewest.astype(object), weights[other])
    costs, kept = activities.judged(ends)
    finals = [(costs[n], ends[n].sum(), n) for n in np.flatnonzero(kept & (fewest < unreachable)).tolist()]
    if not finals:
        return []
    above = np.zeros(measures.points, dtype=bool)
    left = min(finals)[-1]
    for sheet, tables in reversed(traces):
        cut = 0
        for points, table in zip(sheet[::-1], tables[::-1], strict=True):
            row = (first := table.cuts.searchsorted(cut)) + int(table.errors[first:, left].argmin())
            cut = table.cuts[row]
            left = left - table.counts[row]
            above[points[cut:]] = True
    return [_lowest_cut_offs(sheets, (above == turned) & measures.present.any(axis=0))]


def _tabulated(
    counts: Integers, errors: Integers, fewest: Integers, unreachable: int, clock: Clock
) -> list[_Table] | None:
    """A table for each line of a sheet. `fewest` has the errors of the sheets before, by count.

    A cut-off may as well rise to the next counted case on its own line or an earlier one. All such cases
    below it are errors, so a line has no more cut-offs than there are counts.
    """
    width = len(fewest)
    so_far = 0
    tables = []
    table = _Table(np.array([counts.shape[1]]), np.zeros(1, dtype=int), fewest[None])
    for count, line_errors in zip(_by_cut_off(counts, 0), _by_cut_off(errors, 1), strict=True):
        if clock.expired:
            return None
        so_far += count
        cuts = np.flatnonzero(np.append(so_far[1:] > so_far[:-1], True) & (so_far < width))
        before = np.minimum.accumulate(table.errors[::-1])[::-1][table.cuts.searchsorted(cuts)]
        before += line_errors[cuts, None].astype(fewest.dtype)
        table = _Table(cuts, count[cuts].astype(int), np.full_like(before, unreachable))
        for low, high in pairwise([0, *np.flatnonzero(np.diff(table.counts)) + 1, len(cuts)]):
            low_counts = table.counts[low]
            table.errors[low:high, low_counts:] = np.minimum(
                before[low:high, : width - low_counts], unreachable
            )
        tables.append(table)
    return tables


def _lowest_cut_offs(sheets: Sequence[Indices], below: Mask) -> Indices:
    """The staircase that decides 1 wherever it can, with these points at 0."""
    choice = np.ones(len(below), dtype=np.int32)
    for sheet in sheets:
        backwards = sheet[::-1, ::-1]
        choice[backwards] = ~np.logical_or.accumulate(np.logical_or.accumulate(below[backwards]), axis=1)
    return choice


def _by_cut_off(amounts: Integers, decision: int) -> Integers:
    """For each line and cut-off, the sum over the points with that decision. From the cut-off on it is 1."""
    before = np.concatenate([0 * amounts[:, :1], np.cumsum(amounts, axis=1)], axis=1)
    return np.asarray(before[:, -1:] - before if decision else before)
