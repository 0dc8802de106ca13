"""`between`: each cell lies between two bounds."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from operator import mul, sub

from ..fields import get, whole
from ..style import Style
from .distributions import Distributions, LinearBound


class Between(Distributions):
    @cached_property
    def bounds(self) -> tuple[list[int], list[int], int]:
        """The lower and the upper one of each cell, and their denominator."""
        low, high = (self.weights(get(self.data, key, dict)) for key in ("low", "high"))
        return low, high, whole(get(self.data, "denominator", str))

    def holds(self, member: list[int]) -> bool:
        low, high, unit = self.bounds
        total = sum(member)
        return unit > 0 and all(
            a * total <= q * unit <= b * total for a, q, b in zip(low, member, high, strict=True)
        )

    def greatest_mean(self, costs: list[int]) -> Fraction:
        """The worst case, in which what the lower bounds leave goes to the dearest cells first."""
        low, high, unit = self.bounds
        total = sum(map(mul, low, costs))
        spare = unit - sum(low)
        for cell in sorted(range(self.size), key=costs.__getitem__, reverse=True):
            taken = min(spare, high[cell] - low[cell])
            total += taken * costs[cell]
            spare -= taken
        return Fraction(total, unit)

    def linear_bounds(self, costs: list[Fraction]) -> list[LinearBound]:
        """A linear term for each level of cost at which the spare probability may run out.

        All of the spare probability earns that level, and the cells that are dearer are full and earn the
        rest.
        """
        low, high, unit = self.bounds
        room = list(map(sub, high, low))
        return [
            (
                level * (unit - sum(low)) / unit,
                [
                    (low, [cost / unit for cost in costs]),
                    (room, [max(cost - level, Fraction(0)) / unit for cost in costs]),
                ],
            )
            for level in sorted(set(costs))
        ]

    def words(self, style: Style) -> Iterator[str]:
        low, high, unit = self.bounds
        widest = style.number(Fraction(max(map(sub, high, low)), unit))
        yield f"whose cells lie between given bounds, at most {widest} apart, in the place of {self.table}"
        yield self.listing("lower bounds", low, unit, style)
        yield self.listing("upper bounds", high, unit, style)
