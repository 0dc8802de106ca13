"""The chance of one path to each point of a task's plans, and backward induction, in exact numbers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import accumulate, pairwise, repeat
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decidsl.model.measures import Measure
from decidsl.model.plans import Actions, Plans, Repeat
from decidsl.model.rationals import Indices, Integers, Mask

Logs = NDArray[np.longdouble]  # a log of a thousand must still give its number to a float's precision
_MANTISSA = 63  # the bits of an integer that its logarithm is taken from


class PathLikelihoods:
    """For some measures, the chance of any one sequence of draws with a point's counts, times `totals`."""

    def __init__(self, plans: Plans, measures: Sequence[Measure]) -> None:
        self.plans = plans
        tables = np.array([_by_start(plans, measure) for measure in measures], dtype=object)
        self.totals: Integers = np.array([measure.total for measure in measures], dtype=object)
        if not isinstance(plans.form, Repeat):
            for axis in range(2, tables.ndim):
                tables = np.concatenate([tables, tables.sum(axis=axis, keepdims=True)], axis=axis)
            self._weights = tables.reshape(len(measures), plans.starts, -1)
            return
        tables = tables.reshape(len(measures), plans.starts, -1)
        # Each draw has the chances `draws / sums`, with one sum for each measure.
        self._weights = tables.sum(axis=2)
        draws = tables // np.maximum(np.gcd.reduce(tables, axis=2, keepdims=True), 1)
        row_sums = np.maximum(draws.sum(axis=2), 1)
        self._sums = np.lcm.reduce(row_sums, axis=1)
        self._draws = draws * (self._sums[:, None] // row_sums)[:, :, None]
        self.totals = self.totals * self._sums**plans.form.most

    def at(self, points: Indices, rows: Sequence[int] | None = None) -> Integers:
        """The numerators of the likelihoods, by measure and point."""
        plans = self.plans
        start = plans.points.start[points]
        which = np.arange(len(self.totals))[:, None] if rows is None else np.array(rows, dtype=int)[:, None]
        if not isinstance(plans.form, Repeat):
            return np.asarray(self._weights[which, start, plans.points.place[points]])
        return self.at_counts(start, plans.counts_at(points), which)

    def at_counts(self, start: Indices, counts: Indices, which: Indices) -> Integers:
        """The numerators at these starts and counts. `which` is a column of measures."""
        counts = self.plans.counts.paired(counts)
        undrawn = self.plans.counts.most - counts.sum(axis=1)
        product = self._weights[which, start] * self._powers[1][which, undrawn]
        for label, label_counts in enumerate(counts.T):
            some = np.flatnonzero(label_counts)
            product[:, some] *= self._powers[0][which, start[some], label, label_counts[some]]
        return np.asarray(product)

    def logs(self, points: Indices) -> Logs:
        """The logarithms of the chances themselves; minus infinity only where they truly are 0."""
        plans = self.plans
        start = plans.points.start[points]
        if not isinstance(plans.form, Repeat):
            return logarithms(self.at(points)) - logarithms(self.totals)[:, None]
        return self.logs_at_counts(start, plans.counts_at(points))

    def logs_at_counts(self, start: Indices, counts: Indices) -> Logs:
        logs = (logarithms(self._weights) - logarithms(self._weights.sum(axis=1))[:, None])[:, start]
        draws = logarithms(self._draws) - logarithms(self._sums)[:, None, None]
        for label, label_counts in enumerate(self.plans.counts.paired(counts).T):
            some = np.flatnonzero(label_counts)
            logs[:, some] += draws[:, start[some], label] * label_counts[some]
        return np.asarray(logs)

    @cached_property
    def are_positive(self) -> Mask:
        """By measure: whether it gives every path a chance."""
        tables = [self._weights, self._draws] if isinstance(self.plans.form, Repeat) else [self._weights]
        return np.asarray((np.hstack([table.reshape(len(table), -1) for table in tables]) != 0).all(axis=1))

    def possible(self, points: Indices) -> Mask:
        """Whether any of the measures can lead there."""
        if self.are_positive.any():
            return np.ones(len(points), dtype=bool)
        return np.asarray(np.isfinite(self.logs(points)).any(axis=0))

    def cheapest(
        self, rows: Sequence[int], weights: Integers, allowed: Actions | None = None
    ) -> tuple[int, Indices]:
        """Backward induction: the least Σ weights[i, outcome] · numerators of measure rows[i]; its plan.

        No weight is negative. A tie goes to the first action.
        """
        plans = self.plans
        points = self.plans.points
        count = self.plans.decisions
        allowed = allowed or plans.allowed()
        factors = np.array([math.gcd(*row) or 1 for row in weights.tolist()], dtype=object)[:, None]
        prohibitive = (weights.max(axis=1, initial=0) * self.totals[list(rows)]).sum() + 1
        short = (weights // factors).reshape(len(rows), len(plans.tallies), count)
        choice = np.zeros(len(points), dtype=np.int32)
        chances = factors
        values = factors[:, 0]
        for low, high in reversed(list(pairwise(points.layers))):
            moves = np.arange(*points.moves[[low, high]])
            layer_points = np.arange(low, high)
            moving = points.moves[low + 1 : high + 1] > points.moves[low:high]
            ends, cell = np.unique(points.cells[1][layer_points[~moving]], return_inverse=True)
            members = np.append(points.cells[0][ends], layer_points[moving])
            column = np.zeros(high - low, dtype=int)
            column[~moving] = cell
            column[moving] = np.arange(len(ends), len(members))
            # Where a plan can go on, a point's chance is the sum of those after it, which spares the powers.
            after = self._sum_after(points.moves[layer_points[moving]], chances, high)
            chances = np.concatenate([self.at(members[: len(ends)], rows) * factors, after], axis=1)
            costs = _costs(short, points.tally[members], chances)
            going = self._sum_after(moves, values[None], high)[0]
            going[~allowed.moves[moves]] = prohibitive
            values, choice[low:high] = _best(costs, column, allowed.decisions[:, low:high], prohibitive)
            chances = chances[:, column]
            if len(moves):
                source = points.source[moves] - low
                least = values.copy()
                least[moving] = np.minimum.reduceat(going, points.moves[layer_points[moving]] - moves[0])
                better = np.flatnonzero((going == least[source]) & (going < values[source]))[::-1]
                choice[source[better] + low] = points.action[moves[better]]
                values[source[better]] = going[better]
        return int(values.sum()), choice

    def _sum_after(self, moves: Indices, values: Integers, low: int) -> Integers:
        """For each row of values on the next layer, the sum over all paths through each of these moves."""
        points = self.plans.points
        if not len(moves):
            return np.zeros((len(values), 0), dtype=object)
        arcs, lengths = points.arcs_of(moves)
        terms = values[:, points.target[arcs] - low]
        several = np.flatnonzero(self._several[points.result[arcs]])
        terms[:, several] *= points.orders[points.result[arcs[several]]]
        return np.asarray(np.add.reduceat(terms, np.cumsum(lengths) - lengths, axis=1))

    @cached_property
    def _several(self) -> Mask:
        return np.asarray(self.plans.points.orders > 1)

    @cached_property
    def _powers(self) -> tuple[Integers, Integers]:
        assert isinstance(self.plans.form, Repeat)
        most = self.plans.form.most

        def powers(bases: Integers) -> Integers:
            rows = [list(accumulate(repeat(base, most), mul, initial=1)) for base in bases.ravel().tolist()]
            return np.array(rows, dtype=object).reshape(*bases.shape, most + 1)

        return powers(self._draws), powers(self._sums)


def bits_of_a_draw(plans: Plans, measures: Sequence[Measure]) -> int:
    """By how much each draw can lengthen the exact numbers."""
    sums = PathLikelihoods(replace(plans, form=Repeat(plans.axes, 1, 1, (1,))), measures).totals
    return max(
        ((draw_sum // each.total).bit_length() for draw_sum, each in zip(sums, measures, strict=True)),
        default=0,
    )


def logarithms(integers: Integers) -> Logs:
    flat: list[Any] = integers.ravel().tolist()
    shifts = [max(number.bit_length() - _MANTISSA, 0) for number in flat]
    tops = np.array([number >> shift for number, shift in zip(flat, shifts, strict=True)], dtype=np.int64)
    with np.errstate(divide="ignore"):
        logs = np.log(tops.astype(np.longdouble)) + np.array(shifts) * np.log(np.longdouble(2))
    return np.asarray(logs.reshape(integers.shape))


def _costs(weights: Integers, tallies: Indices, chances: Integers) -> Integers:
    """The cost of stopping, by decision and point."""
    costs = np.zeros((weights.shape[2], len(tallies)), dtype=object)
    for weight, row in zip(weights, chances, strict=True):
        for d, column in enumerate(weight[tallies].T):
            if column.any():
                costs[d] += column * row
    return costs


def _best(costs: Integers, column: Indices, allowed: Mask, prohibitive: int) -> tuple[Integers, Indices]:
    """The cheapest allowed decision at each point, whose costs are that column."""
    best = costs.argmin(axis=0)[column]
    values = costs[best, column]
    limited = np.flatnonzero(~allowed.all(axis=0))
    limited_costs = costs[:, column[limited]]
    limited_costs[~allowed[:, limited]] = prohibitive
    values[limited], best[limited] = limited_costs.min(axis=0), limited_costs.argmin(axis=0)
    return values, best


def _by_start(plans: Plans, measure: Measure) -> Integers:
    """The measure's numerators by the labelling that is seen first, and then by each of the plan's axes."""
    shape = [len(axis) for axis in plans.observations]
    table = reduce(mul, (factor.astype(object) for factor in measure.factors), np.ones(shape, dtype=object))
    return np.asarray(table.transpose(*plans.first_axes, *plans.axes).reshape(-1, *plans.lengths(plans.axes)))
