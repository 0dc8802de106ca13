"""The densities of distributions, in ball arithmetic, for `continuous` observations."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import arb, ctx

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.base.precision import working_precision
from decidsl.data.families import FAMILIES, Family
from decidsl.data.families.special import ball, fraction
from decidsl.model.continuous import Ball, Density

_NORMAL_REACH = 600  # standard deviations: a tail from there has 260,000 bits, just within the ceiling
_NORMAL_NEAR = 60  # and from there a hundredth of them
_REACH_BITS, _NEAR_BITS = 260_000, 2_600  # the same, for any distribution
_DOUBLINGS = 330  # of the spread: a tail that is still short from there sets no limit on edges
_PRECISION, _DIGITS = 128, 6  # of the centre, the spread and the reach, which only guide the search


def density_of(family: Family, arguments: Sequence[Fraction]) -> Density:
    return Normal(*arguments) if family.name == "normal" else FamilyDensity(family.name, tuple(arguments))


@frozen
class FamilyDensity:
    """A `Density`. It is 0 outside its `support`, and edges that are `near` make short tables."""

    family: str
    arguments: tuple[Fraction, ...]

    def __getstate__(self) -> dict[str, Any]:
        """Balls cannot be pickled."""
        return {"family": self.family, "arguments": self.arguments}

    @cached_property
    def centre(self) -> Fraction:
        unit = self.spread / 10**_DIGITS
        with working_precision(_PRECISION):
            centre = fraction(self._function.bulk[0])
        return round(centre / unit) * unit if abs(centre) > self.spread else numerals.rounded(centre, _DIGITS)

    @cached_property
    def spread(self) -> Fraction:
        """A rough scale. It is 0 if the arguments are not those of any distribution."""
        if any(
            parameter.values.rules_out(a)
            for parameter, a in zip(FAMILIES[self.family].parameters, self.arguments, strict=True)
        ):
            return Fraction(0)
        with working_precision(_PRECISION):
            spread = self._function.bulk[1]
            sound = spread > 0 and abs(spread.log()) < _REACH_BITS
            return numerals.rounded(fraction(spread), _DIGITS) if sound else Fraction(0)

    @cached_property
    def support(self) -> tuple[Fraction | None, Fraction | None]:
        with working_precision(_PRECISION):
            low, high = self._function.support
        return low, high

    @cached_property
    def reach(self) -> tuple[Fraction, Fraction]:
        return self._farthest(_REACH_BITS, upper=False), self._farthest(_REACH_BITS, upper=True)

    @cached_property
    def near(self) -> tuple[Fraction, Fraction]:
        return self._farthest(_NEAR_BITS, upper=False), self._farthest(_NEAR_BITS, upper=True)

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        return self._function.tail(edge, upper)

    def height(self, x: Ball) -> Ball:
        inside = self._inside(x)
        return self._function.height(x) if inside else arb.nan() if inside is None else arb(0)

    def slope(self, x: Ball) -> Ball:
        """The derivative all over a ball.

        It also tries the density from the middle, as its factors may vary far more than it does.
        """
        if not self._inside(x):
            return self.height(x)
        growth = self._function.growth(x)
        direct = self._function.height(x)
        height = self._function.height(x.mid()) * (growth * (x - x.mid())).exp()
        return growth * (direct if direct.rad() < height.rad() else height)

    def _inside(self, x: Ball) -> bool | None:
        """Whether the ball lies in the support. None if it meets one of its ends."""
        low, high = (end if end is None else ball(end) for end in self.support)
        if (low is not None and x < low) or (high is not None and x > high):
            return False
        return ((low is None or x > low) and (high is None or x < high)) or None

    @property
    def _function(self) -> Any:
        if ctx.prec not in self._by_precision:
            self._by_precision[ctx.prec] = FAMILIES[self.family].function(self.arguments)
        return self._by_precision[ctx.prec]

    @cached_property
    def _by_precision(self) -> dict[int, Any]:
        return {}

    def _farthest(self, bits: int, *, upper: bool) -> Fraction:
        """About the last point on that side whose tail has no more bits."""
        step = self.spread if upper else -self.spread
        end = self.support[upper]

        def doubled(n: int) -> Fraction:
            return self.centre + step * Fraction(2) ** (n - _DOUBLINGS)

        # Distances from the centre double. From halfway to an end of the support, those to that end halve.
        doublings = 2 * _DOUBLINGS
        halvings = 0
        if end is not None:
            halfway = abs(end - self.centre) / 2
            halvings = _DOUBLINGS - 1
            doublings = bisect_left(
                range(doublings), True, key=lambda n: abs(doubled(n) - self.centre) >= halfway
            )

        def point(n: int) -> Fraction:
            return (
                doubled(n)
                if end is None or n < doublings
                else end + (self.centre - end) / 2 ** (n - doublings + 1)
            )

        with working_precision(_PRECISION):
            least = arb(2) ** -bits
            count = bisect_left(
                range(doublings + halvings), True, key=lambda n: self.tail(point(n), upper) < least
            )
        return doubled(2 * _DOUBLINGS - 1) if count == doublings + halvings else point(max(0, count - 1))


class Normal(FamilyDensity):
    """Its centre, spread and reach are exact."""

    def __init__(self, mean: Fraction, sd: Fraction) -> None:
        super().__init__("normal", (mean, sd))

    @cached_property
    def centre(self) -> Fraction:
        return self.arguments[0]

    @cached_property
    def spread(self) -> Fraction:
        return self.arguments[1]

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        score = (edge - self.centre) / self.spread
        return (ball(score if upper else -score) / arb(2).sqrt()).erfc() / 2

    def _farthest(self, bits: int, *, upper: bool) -> Fraction:
        distance = (_NORMAL_REACH if bits == _REACH_BITS else _NORMAL_NEAR) * self.spread
        return self.centre + distance if upper else self.centre - distance
