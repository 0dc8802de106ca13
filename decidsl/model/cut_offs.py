"""A form's cut-offs on a task: what they decide, how far each could move, and where it is best put."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis, ranks_of
from decidsl.model.forbidden import forbidden, has_never, needing_decision
from decidsl.model.forms import Branch, Labels, Value, decided, directions_of, filled, value_at
from decidsl.model.rationals import Indices, Mask
from decidsl.model.spaces import CutOffRange, Form, positions_along
from decidsl.model.task import Task


@frozen
class _RankRange:
    """The ranks that a cut-off can take, both included."""

    low: int
    high: int


@frozen(eq=False)
class CutOffs:
    """In its methods, `ranks` has for each cut-off the number of labels below it."""

    task: Task
    form: Form

    @cached_property
    def labels(self) -> Labels:
        points = np.arange(self.task.measures.points)
        shape = self.task.measures.shape
        return {each.axis.name: (each.axis, positions_along(each, shape, points)) for each in self.form.axes}

    def rule(self, ranks: Sequence[int]) -> Branch:
        pairs = zip(self.form.cut_offs, ranks, strict=True)
        values = {str(test.cut_off): value_at(self.labels[test.axis][0], rank) for test, rank in pairs}
        return filled(self.form.rule, values)

    def partition(self, ranks: Sequence[int]) -> Indices:
        return np.ascontiguousarray(decided(self.rule(ranks), self.labels))

    def placed(self, ranks: Sequence[int]) -> tuple[int, ...]:
        """The ranks with each cut-off in the middle of its range.

        Where that has no end, its test holds for as few values as it can, so that the rule says no more than
        the cases support.
        """
        found = list(ranks)
        for number, test in enumerate(self.form.cut_offs):
            axis = self._axis(number)
            ranges = self._rank_ranges(found, number)
            free = _RankRange(max(each.low for each in ranges), min(each.high for each in ranges))
            options = np.arange(free.low, free.high + 1)
            if axis.name in self.task.provenance.inferred:  # a label may come from held-out cases alone
                seen = ranks_of(axis)[self.labels[test.axis][1][self._counts]]
                options = options[
                    np.isin(options, [0, *np.unique(seen), len(axis.in_order()), found[number]])
                ]
            if free.low == 0 or free.high == len(axis.in_order()):
                found[number] = int(options[0] if test.is_below else options[-1])
            else:
                found[number] = _middle(axis, options.tolist())
        return tuple(found)

    def ranges(self, ranks: Sequence[int]) -> tuple[CutOffRange, ...]:
        return tuple(self._range(ranks, number) for number in range(len(ranks)))

    def _range(self, ranks: Sequence[int], number: int) -> CutOffRange:
        """How far a cut-off could move. Where a label has one value, the cases bound it by that value."""
        axis = self._axis(number)
        cases, never = self._rank_ranges(ranks, number)
        low, high = value_at(axis, max(cases.low, never.low)), value_at(axis, min(cases.high, never.high))
        below = _seen(axis, cases.low - 1) if cases.low > never.low else None
        above = _seen(axis, cases.high) if cases.high < never.high else None
        low = low if below is None else below
        high = high if above is None else above
        name = str(self.form.cut_offs[number].cut_off)
        return CutOffRange(name, axis.name, value_at(axis, ranks[number]), low, high, below is not None)

    def _rank_ranges(self, ranks: Sequence[int], number: int) -> tuple[_RankRange, _RankRange]:
        """The ranks within which no needed decision changes, and within which none is forbidden."""
        axis = self._axis(number)
        size = len(axis.in_order())
        along = ranks_of(axis)[self.labels[axis.name][1]]
        is_below = along < ranks[number]
        lowest, highest = (self.partition([*ranks[:number], end, *ranks[number + 1 :]]) for end in (0, size))
        crossed = np.where(is_below, lowest, highest)

        def between(walls: Mask) -> _RankRange:
            low = along[walls & is_below].max(initial=-1) + 1
            return _RankRange(int(low), int(along[walls & ~is_below].min(initial=size)))

        if not has_never(self.task):
            return between(self._counts & (lowest != highest)), _RankRange(0, size)
        is_forbidden = forbidden(self.task)[crossed, np.arange(len(crossed))]
        return between(self._counts & (lowest != highest) & ~is_forbidden), between(is_forbidden)

    def _axis(self, number: int) -> Axis:
        return self.labels[self.form.cut_offs[number].axis][0]

    @cached_property
    def _counts(self) -> Mask:
        """The points whose decision must stay: those that need one, or with an order all."""
        return needing_decision(replace(self.task, otherwise=None)) | bool(self.task.order)


def keeps_direction(rule: Branch, decisions: int, axis: Axis, *, increasing: bool) -> bool:
    """Whether every rule of the form is sure to be monotone along the axis."""
    levels = (range(level, decisions) for level in range(1, decisions))
    return all(directions_of(rule, level, axis) <= {1 if increasing else -1} for level in levels)


def _seen(axis: Axis, rank: int) -> Value | None:
    """The one value that the cases of a label have, if that is known. An outer bin may hold bounds."""
    if axis.values is not None:
        return axis.values[int(axis.in_order()[rank])]
    if axis.least is not None:
        later = axis.edges if axis.later is None else axis.later
        assert later is not None
        return later[rank - 1] if rank else axis.least
    if axis.sampled is None or axis.edges is None or not 0 < rank < len(axis.edges):
        return None
    sampled = axis.sampled
    ends = (bisect_left(sampled, axis.edges[n]) for n in (rank - 1, rank))
    return sampled[inside[0]] if len(inside := range(*ends)) == 1 else None


def _middle(axis: Axis, ranks: list[int]) -> int:
    """The rank whose value is nearest to the middle of these. Of two as near, the lower."""
    if not axis.is_scale:
        return ranks[(len(ranks) - 1) // 2]

    def value(rank: int) -> Fraction:
        found = value_at(axis, rank)
        assert isinstance(found, Fraction)
        return found

    middle = (value(ranks[0]) + value(ranks[-1])) / 2
    above = bisect_left(ranks, middle, key=value)
    return min(ranks[max(above - 1, 0) : above + 1], key=lambda rank: abs(value(rank) - middle))
