"""Readings, whose distributions use a true value: their probabilities on one stretch of that value."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import arb

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.data.families import Family
from decidsl.data.families.reals import TRUE_VALUE, Real, evaluated, line_of
from decidsl.data.families.special import ball
from decidsl.model.continuous import Ball

End = Fraction | None  # None is no end


@frozen
class Reading:
    family: Family
    arguments: tuple[Real, ...]
    cuts: tuple[Fraction | int, ...]  # between its bins; for a count, the first of each bin
    at: Span

    @cached_property
    def ends(self) -> list[tuple[Fraction, Fraction]] | None:
        """If it is uniform, between ends that are lines in the true value: those lines."""
        lines = [line for argument in self.arguments if (line := line_of(argument))]
        return lines if self.family.name == "uniform" and len(lines) == len(self.arguments) else None

    def corners(self, cuts: Sequence[Fraction | int]) -> list[Fraction]:
        """The true values where the tails at these cuts are known to have a corner."""
        return [(cut - start) / slope for start, slope in self.ends or () if slope for cut in cuts]

    def function(self, true_value: Ball) -> Any:
        return self.family.function([evaluated(argument, true_value) for argument in self.arguments])

    def fault(self, low: Fraction, high: Fraction, whole: Ball) -> tuple[str, bool] | None:
        """What an argument may get wrong between two true values, and whether it seems to at all of them."""
        numbers = [ball(evaluated(argument, whole)) for argument in self.arguments]
        found = []
        for parameter, argument, number in zip(self.family.parameters, self.arguments, numbers, strict=True):
            if isinstance(argument, Fraction):
                continue
            if not number.is_finite():
                tried = (evaluated(argument, ball(t)) for t in (low, (low + high) / 2, high))
                found.append(
                    (f"{parameter.noun} must be a number", not any(each.is_finite() for each in tried))
                )
                continue
            ends = number.lower(), number.upper()
            if argument == TRUE_VALUE:  # a ball would reach past the ends; 0 itself has no probability
                ends = low or high, high
            if any(map(parameter.values.rules_out, ends)):
                found.append(
                    (f"{parameter.noun} must {parameter.values.value}", parameter.values.rules_out(number))
                )
        if self.family.name == "uniform":
            pairs = [
                [start + slope * t for start, slope in self.ends or ()] for t in (low, high) if self.ends
            ]
            widths = [last - first for first, last in pairs or [numbers]]
            if not all(width > 0 for width in widths):
                found.append(("the low end must be below the high end", all(width <= 0 for width in widths)))
        return max(found, key=lambda fault: fault[1], default=None)


class Chances:
    """The probabilities of a reading's bins, at some balls of true values that belong to one stretch."""

    def __init__(self, stretch: "Stretch", true_values: Sequence[Ball]) -> None:
        self._stretch = stretch
        self._reading = stretch.reading
        self._functions = list(map(stretch.reading.function, true_values))
        self._tails: dict[int, list[Ball]] = {}
        self._bins: dict[int, list[Ball]] = {}

    def __getitem__(self, position: int) -> list[Ball]:
        if position not in self._bins:
            self._bins[position] = self._bin(position)
        return self._bins[position]

    def _bin(self, position: int) -> list[Ball]:
        cuts = self._reading.cuts
        median = self._stretch.median
        if (
            self._reading.family.counts
            and 0 < position < len(cuts)
            and cuts[position] - cuts[position - 1] < 2
        ):
            single = cuts[position] > cuts[position - 1]
            return [function.mass(cuts[position - 1]) if single else arb(0) for function in self._functions]
        pairs = zip(self._tail(position - 1), self._tail(position), strict=True)
        if position == median:
            return [1 - left - right for left, right in pairs]
        return [right - left if position < median else left - right for left, right in pairs]

    def _tail(self, place: int) -> list[Ball]:
        """The nearer tail at that cut."""
        if not 0 <= place < len(self._reading.cuts):
            return [arb(0)] * len(self._functions)
        if place not in self._tails:
            cut = self._reading.cuts[place]
            upper = place >= self._stretch.median
            side = self._stretch.side(cut)
            self._tails[place] = (
                [arb(int(upper == (side < 0)))] * len(self._functions)
                if side
                else [
                    (function.tail if side is None else function.share)(cut, upper)
                    for function in self._functions
                ]
            )
        return self._tails[place]


@frozen(eq=False)
class Stretch:
    """A reading, for the true values between two ends."""

    reading: Reading
    low: Fraction
    high: Fraction

    @cached_property
    def median(self) -> int:
        """The bin that holds it, at the middle."""
        function = self.reading.function(ball((self.low + self.high) / 2))
        return bisect_left(self.reading.cuts, True, key=lambda cut: function.tail(cut, False).mid() > 0.5)

    def side(self, cut: Fraction | int) -> int | None:
        """Whether the cut stays below (-1), between (0) or above (1) the ends of a uniform distribution."""
        ends = self.reading.ends
        if not ends or any(self.low < corner < self.high for corner in self.reading.corners([cut])):
            return None
        first, last = (start + slope * (self.low + self.high) / 2 for start, slope in ends)
        return -1 if cut <= first else int(cut >= last)
