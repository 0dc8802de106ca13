"""A form as a layout. Three-valued logic says which points some ranges of its cut-offs have settled."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.forms import Branch, Choice, Compare, Condition, Logic, decisions_of
from decidsl.model.rationals import Indices, Mask
from decidsl.solve.scan.layouts import Doubts, Layout

_Truth = tuple[Mask, Mask]  # where a condition surely holds, and where it may


@frozen(eq=False)
class FormLayout(Layout):
    """A form, with a box for each decision. An event with no cut-off is a ranking of 0 and 1, cut at 1."""

    rule: Branch
    cuts: Mapping[Condition, int]  # for each test of a cut-off, and for each of those events
    low: Indices
    high: Indices

    def ranges(self, sizes: Indices) -> tuple[Indices, Indices]:
        return self.low[:, None].copy(), self.high[:, None].copy()

    def boxes(self, ranks: Indices, cuts: Indices) -> Indices:
        decisions = _Truths(self.cuts, ranks, cuts, cuts).decided(self.rule)
        return np.broadcast_to(self.labellings[0].searchsorted(decisions), ranks.shape[1:])

    def located(self, ranks: Indices, low: Indices, high: Indices) -> Doubts:
        """Finds the points in doubt. Each stops at the first `if` on its way whose condition is in doubt."""
        truths = _Truths(self.cuts, ranks, low, high)
        doubts = np.zeros(ranks.shape, dtype=bool)
        stops = np.zeros(ranks.shape[1], dtype=np.int16)
        reached: dict[Branch, Mask] = {self.rule: np.ones(ranks.shape[1], dtype=bool)}
        for number, choice in enumerate(self._choices):
            points = reached[choice]
            stops[truths.blame(choice.condition, points, doubts)] = number
            sure, possible = truths.of(choice.condition)
            reached |= {choice.then: points & sure, choice.otherwise: points & ~possible}
        return Doubts(doubts, stops)

    @cached_property
    def reaches(self) -> Sequence[Sequence[int]]:
        return [sorted(decisions_of(choice)) for choice in self._choices]

    @cached_property
    def _choices(self) -> list[Choice]:
        return list(choices_in(self.rule))


def choices_in(rule: Branch) -> Iterator[Choice]:
    """Yields the `if`s of a rule, each before those inside it."""
    if isinstance(rule, Choice):
        yield rule
        yield from choices_in(rule.then)
        yield from choices_in(rule.otherwise)


class _Truths:
    def __init__(self, cuts: Mapping[Condition, int], ranks: Indices, low: Indices, high: Indices) -> None:
        self._cuts, self._ranks, self._low, self._high = cuts, ranks, low, high
        self._known: dict[Condition, _Truth] = {}

    def of(self, condition: Condition) -> _Truth:
        if condition not in self._known:
            self._known[condition] = self._worked_out(condition)
        return self._known[condition]

    def decided(self, rule: Branch) -> Indices:
        """The rule's decision at each point, where no condition is in doubt."""
        if isinstance(rule, int):
            return np.array(rule, dtype=np.int32)
        return np.where(self.of(rule.condition)[0], self.decided(rule.then), self.decided(rule.otherwise))

    def blame(self, condition: Condition, points: Mask, doubts: Mask) -> Mask:
        """Returns the points at which the condition is in doubt, and marks in `doubts` the cuts to blame."""
        sure, possible = self.of(condition)
        points = points & possible & ~sure
        if condition in self._cuts:
            doubts[self._cuts[condition]] |= points
        elif isinstance(condition, Logic):
            for operand in condition.operands:
                self.blame(operand, points, doubts)
        return points

    def _worked_out(self, condition: Condition) -> _Truth:
        if (cut := self._cuts.get(condition)) is not None:
            ranks, low, high = self._ranks[cut], self._low[cut], self._high[cut]
            if isinstance(condition, Compare) and condition.cut_off and condition.is_below:
                is_listed = ranks >= 0
                return is_listed & (ranks < low), is_listed & (ranks < high)
            return ranks >= high, ranks >= low
        assert isinstance(condition, Logic)
        sure, possible = zip(*map(self.of, condition.operands), strict=True)
        if condition.operator == "not":
            return ~possible[0], ~sure[0]
        join = np.logical_and if condition.operator == "and" else np.logical_or
        return reduce(join, sure), reduce(join, possible)
