"""A distribution over X, in whole numbers."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import repeat
from operator import add, mul


class Measure:
    """A distribution: point `support[i]` has the probability `weights[i] / total`, and the others have 0."""

    modules: tuple[str, ...] = ()
    is_stated = True  # if not, it is one member of a set, and nothing is assumed of it

    def __init__(self, name: str, support: Sequence[int], weights: list[int]) -> None:
        self.name = name
        self.support = support
        self.weights = weights
        self.total = sum(weights)

    @cached_property
    def at(self) -> Callable[[int], int]:
        """The weight of a point."""
        if isinstance(self.support, range):
            return self.weights.__getitem__
        return defaultdict(int, zip(self.support, self.weights, strict=True)).__getitem__

    @cached_property
    def unit(self) -> int:
        """Every weight is a multiple of it."""
        return math.gcd(self.weights[-1], *self.weights)

    def masses(self, choices: list[int], members: dict[int, list[int]]) -> dict[int, int]:
        """The weight of the points that have each choice. `members` lists those points, rising."""
        if isinstance(self.support, range):
            return {choice: sum(map(self.at, points)) for choice, points in members.items()}
        masses: dict[int, int] = defaultdict(int)
        for x, weight in zip(self.support, self.weights, strict=True):
            masses[choices[x]] += weight
        return masses

    def add_to(self, costs: list[int], factor: int) -> None:
        """Adds its weights, times the factor, to the cost of each point."""
        if isinstance(self.support, range):
            costs[:] = map(add, costs, map(mul, self.weights, repeat(factor)))
        else:
            for x, weight in zip(self.support, self.weights, strict=True):
                costs[x] += weight * factor
