"""`total_variation`: at most so much probability moves."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement

from ..fields import get, number
from ..style import Style
from .distributions import Distributions, LinearBound


class TotalVariation(Distributions):
    @cached_property
    def distance(self) -> Fraction:
        return min(number(get(self.data, "distance", str)), Fraction(1))

    def holds(self, member: list[int]) -> bool:
        total = sum(member)
        gained = sum(max(q * self.total - p * total, 0) for q, p in zip(member, self.nominal, strict=True))
        return gained <= self.distance * total * self.total

    def greatest_mean(self, costs: list[int]) -> Fraction:
        """The probability moves from the cheapest cells to the dearest one."""
        top, bottom = self.distance.as_integer_ratio()
        left = top * self.total
        total = left * max(costs)
        for cell in sorted(range(self.size), key=costs.__getitem__):
            moved = min(left, self.nominal[cell] * bottom)
            total += (self.nominal[cell] * bottom - moved) * costs[cell]
            left -= moved
        return Fraction(total, bottom * self.total)

    def linear_bounds(self, costs: list[Fraction]) -> list[LinearBound]:
        """A linear term for each level of cost below which cells are emptied, and each top.

        It is as if the emptied cells had that level, and all that moves gains from there to the top, which is
        the dearest cost of any cell.
        """
        return [
            (
                self.distance * (top - level),
                [
                    (self.nominal, [max(cost, level) / self.total for cost in costs]),
                    ([1] * self.size, [self.distance * max(cost - top, Fraction(0)) for cost in costs]),
                ],
            )
            for level, top in combinations_with_replacement(sorted(set(costs)), 2)
        ]

    def words(self, style: Style) -> Iterator[str]:
        yield f"that moves a probability of at most {style.number(self.distance)} from {self.table}"
