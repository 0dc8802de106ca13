"""Every cut-off of every group, with what it adds to the cost and to each maximum.

That is possible for two decisions, if each limit and each piece of a maximum is about one group. The groups
may be linked by the maxima themselves, as in a limit on the spread of a rate, and by one pooled limit.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.bayes import integer_weights
from decidsl.model.measures import integer_kind
from decidsl.model.order import Lines
from decidsl.model.rationals import Floats, Indices, Integers, Mask, bits, fit
from decidsl.solve.linear.program import Program, Row

_EXACT_FLOATS = 52  # bits; two fractions whose cross products are shorter differ as floats too


@frozen(eq=False)
class Levels:
    """The values that one maximum can take, rising. Each option takes it at least to its rank among them."""

    tops: Integers
    bottoms: Integers
    ranks: Indices

    def value(self, rank: int) -> Fraction:
        return Fraction(int(self.tops[rank]), int(self.bottoms[rank]))


def pooled_limits(program: Program, lines: Lines) -> list[Row] | None:
    """The limits on rates of several groups, if there is at most one and the program suits `Options`."""
    if program.outcomes != 2 or len(lines) < 2:
        return None
    group_of = _groups(program, lines)
    pooled = []
    for row in program.rows[1:]:
        if row.uses and (row.weights or row.owner is not None):
            return None
        groups = [group_of[program.measures.entries(measure)[0]] for measure in row.weights]
        if any((each != groups[0][0]).any() for each in groups):
            pooled.append(row)
    return pooled if len(pooled) < 2 and all(row.owner is None for row in pooled) else None


class Options:
    """Each group's options, side by side: one for each cut-off, and those again with `missing` decided 0.

    Cut-offs lie only between points that some measure has.
    """

    def __init__(self, program: Program, lines: Lines, pooled: Sequence[Row]) -> None:
        self._program, self._lines = program, lines
        measures = program.measures
        self._group_of = _groups(program, lines)
        is_felt = np.append(program.measures.anywhere, False)  # the last stands for no point
        felt_before = np.append(0, np.cumsum(is_felt[lines.points]))
        self._cuts = np.diff(felt_before[lines.starts]) + 1
        self._has_missing = is_felt[lines.missing]
        self.starts: Indices = np.append(0, np.cumsum(self._cuts * (1 + self._has_missing)))
        # For each point, the first option that decides 0 there.
        self._first = np.zeros(measures.points, dtype=np.int64)
        groups = self._group_of[lines.points]
        offsets = self.starts[:-1] - felt_before[lines.starts[:-1]]
        self._first[lines.points] = offsets[groups] + felt_before[1:]
        self._first[lines.missing[self._has_missing]] = (self.starts[:-1] + self._cuts)[self._has_missing]

        self.costs, self.scale = self._activities(program.rows[0], range(len(lines)))
        self.ties: Floats = np.zeros(len(self.costs))  # the sum of what the other rows get
        self.allowed: Mask = np.ones(len(self.costs), dtype=bool)  # by its group's own limits
        self.pooled_weights: Integers | None = None  # on the pooled limit
        self.budget = 0
        for row in program.rows[1 : program.limits.stop]:
            if row in pooled:
                self.pooled_weights, scale = self._activities(row, range(len(lines)))
                self.budget = int(row.budget * scale)
                self.ties += _floats(self.pooled_weights, scale)
            elif not row.uses:
                options, excesses, _ = self._excesses(row)
                self.allowed[options] &= excesses <= 0
        self.levels = [self._levels([program.rows[r] for r in pieces]) for pieces in program.pieces]

    def partition(self, chosen: Indices) -> Indices:
        """The partition for an option of each group. A point that no measure has follows its neighbour."""
        lines = self._lines
        at_missing, cuts = np.divmod(chosen - self.starts[:-1], self._cuts)
        groups = self._group_of[lines.points]
        ranks = np.maximum(self._first[lines.points] - self.starts[groups] - 1, 0)
        partition = np.zeros(self._program.measures.points, dtype=np.int32)
        partition[lines.points] = (ranks >= cuts[groups]) & (self._cuts[groups] > 1)
        partition[lines.missing[self._has_missing]] = 1 - at_missing[self._has_missing]
        return partition

    def _activities(self, row: Row, groups: range) -> tuple[Integers, int]:
        """What each option of these groups adds to the row, times a scale; and that scale."""
        measures = self._program.measures
        scale, weights = integer_weights(row.weights, measures.totals, [row.budget])
        largest = sum(factor * max(each) * measures.totals[m] for m, (factor, each) in weights.items())
        kind = integer_kind(4 * (largest + abs(int(row.budget * scale))))
        starts = self.starts[groups.start : groups.stop + 1]
        steps: Integers = np.zeros(starts[-1] - starts[0], dtype=kind)  # from one option to the next
        bases: Integers = np.zeros(len(groups), dtype=kind)  # with the decision 1 everywhere
        for measure, (factor, (for_0, for_1)) in weights.items():
            points, numerators = measures.entries(measure)
            numerators = numerators.astype(kind, copy=False) * factor
            steps[self._first[points] - starts[0]] += numerators * (for_0 - for_1)
            np.add.at(bases, self._group_of[points] - groups.start, numerators * for_1)
        for group in groups.start + np.flatnonzero(self._has_missing[groups.start : groups.stop]):
            line = steps[self.starts[group] - starts[0] : self.starts[group + 1] - starts[0]].reshape(2, -1)
            line[1, 1:] = line[0, 1:]
            line[1, 0] -= line[0].sum()
        sums = np.cumsum(steps)
        return sums + np.repeat(bases - sums[starts[:-1] - starts[0]], np.diff(starts)), scale

    def _excesses(self, row: Row) -> tuple[slice, Integers, int]:
        """The options of the row's group, how far each takes it past its budget, and the scale of that."""
        somewhere = (self._program.measures.entries(measure)[0][0] for measure in row.weights)
        group = int(self._group_of[next(somewhere, 0)])
        options = slice(*self.starts[group : group + 2])
        activities, scale = self._activities(row, range(group, group + 1))
        self.ties[options] += _floats(activities, scale)
        return options, activities - int(row.budget * scale), scale

    def _levels(self, pieces: Sequence[Row]) -> Levels:
        """The values of a maximum, counted from the least that it could be, which is the first level."""
        found = [self._excesses(row) for row in pieces]
        tops = np.concatenate([[0], *(np.maximum(excesses, 0) for _, excesses, _ in found)])
        scales = np.array([1, *(scale for _, _, scale in found)], dtype=object)
        bottoms = fit(scales).repeat([1, *(len(excesses) for _, excesses, _ in found)])
        if bits(tops) + bits(bottoms) < _EXACT_FLOATS:
            values = tops.astype(float) / bottoms.astype(float)
        else:
            values = np.array(list(map(Fraction, tops.tolist(), bottoms.tolist())))
        _, examples, by_piece = np.unique(values, return_index=True, return_inverse=True)
        ranks = np.zeros(len(self.costs), dtype=np.int64)
        start = 1
        for options, excesses, _ in found:
            ranks[options] = np.maximum(ranks[options], by_piece[start : start + len(excesses)])
            start += len(excesses)
        return Levels(tops[examples], bottoms[examples], ranks)


def _groups(program: Program, lines: Lines) -> Indices:
    group_of = np.empty(program.measures.points, dtype=np.int32)
    group_of[lines.points] = np.arange(len(lines), dtype=np.int32).repeat(np.diff(lines.starts))
    group_of[lines.missing[lines.missing >= 0]] = np.flatnonzero(lines.missing >= 0)
    return group_of


def _floats(tops: Integers, bottom: int) -> Floats:
    if tops.dtype != object and bottom.bit_length() < 63:
        return np.asarray(tops / bottom)
    return np.array([to_float(Fraction(top, bottom)) for top in tops.tolist()])
