"""The densities of laws, in ball arithmetic, for `continuous` observations."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from flint import arb, fmpq

from decidsl.model.continuous import Ball

_NORMAL_REACH = 600  # standard deviations: a tail from there has 260,000 bits, just within the ceiling


def ball(number: Fraction | int) -> Ball:
    return arb(fmpq(number.numerator, number.denominator))


@dataclass(frozen=True)
class Normal:
    centre: Fraction
    spread: Fraction
    law = "normal"

    @property
    def arguments(self) -> tuple[Fraction, ...]:
        return self.centre, self.spread

    @property
    def reach(self) -> tuple[Fraction, Fraction]:
        return self.centre - _NORMAL_REACH * self.spread, self.centre + _NORMAL_REACH * self.spread

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        score = (edge - self.centre) / self.spread
        return (ball(score if upper else -score) / arb(2).sqrt()).erfc() / 2

    def height(self, x: Ball) -> Ball:
        mean, deviation = self._exact
        score = (x - mean) / deviation
        return (score * score / -2).exp() / (2 * arb.pi()).sqrt() / deviation

    def slope(self, x: Ball) -> Ball:
        mean, deviation = self._exact
        return self.height(x) * ((mean - x) / deviation**2)

    @cached_property
    def _exact(self) -> tuple[Ball, Ball]:
        return fmpq(*self.centre.as_integer_ratio()), fmpq(*self.spread.as_integer_ratio())
