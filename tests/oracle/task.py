"""What a task means.

A cell is a pair (index of a point of X, index of a decision), and a strategy maps cells to probabilities.
A convex function is a list of lists of `Linear` pieces: the sum of the largest of each list.
"""

from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import lcm


@dataclass(frozen=True)
class Linear:
    """A weight for every cell. It needs no constant, since each point's probabilities add up to 1."""

    weights: dict

    def __call__(self, strategy):
        numerators, denominator = self._integers
        return Fraction(sum(numerators[cell] * share for cell, share in strategy.items()), denominator)

    def __add__(self, other):
        if isinstance(other, Linear):
            return Linear({cell: weight + other.weights[cell] for cell, weight in self.weights.items()})
        return Linear(
            {(x, d): weight + other if x == 0 else weight for (x, d), weight in self.weights.items()}
        )

    def __rmul__(self, factor):
        return Linear({cell: factor * weight for cell, weight in self.weights.items()})

    def __neg__(self):
        return -1 * self

    def __sub__(self, other):
        return self + -other

    def least(self):
        lowest = {}
        for (x, _), weight in self.weights.items():
            lowest[x] = min(weight, lowest.get(x, weight))
        return sum(lowest.values())

    def is_constant(self):
        return all(weight == self.weights[x, 0] for (x, _), weight in self.weights.items())

    @cached_property
    def _integers(self):
        denominator = lcm(*(weight.denominator for weight in self.weights.values()))
        return {cell: int(weight * denominator) for cell, weight in self.weights.items()}, denominator


def worst(pieces):
    """The largest of some linear pieces. Add two of these with `+`."""
    return [list(pieces)]


def as_convex(function):
    return worst([function]) if isinstance(function, Linear) else function


def value(convex, strategy):
    return sum(max(piece(strategy) for piece in pieces) for pieces in convex)


@dataclass
class Task:
    points: list  # the labels of each point of X, the last axis changing fastest
    decisions: list
    objectives: list = field(default_factory=list)  # convex, each minimized among the optima of those before
    sign: int = 1  # -1 if the spec maximizes, so that its objective is `sign` times the first of ours
    limits: list = field(default_factory=list)  # convex, each at most 0
    order: list = field(default_factory=list)  # (x, y): the decision at y is no earlier than the one at x
    defaults: dict = field(default_factory=dict)  # the decision that `otherwise` gives an impossible point
    needs_lots: bool = False
    kind: str = ""
    text: str = ""

    def limit(self, function, bound):
        first, *rest = as_convex(function)
        self.limits.append([[piece - bound for piece in first], *rest])

    def pieces(self):
        return [piece for convex in self.objectives + self.limits for pieces in convex for piece in pieces]

    def scores(self, strategy):
        return tuple(value(objective, strategy) for objective in self.objectives)

    def keeps_limits(self, strategy):
        return all(value(limit, strategy) <= 0 for limit in self.limits)

    def order_rows(self):
        """Sparse rows, each at most 0: the probability of a decision or a later one never falls."""
        count = len(self.decisions)
        for (x, y), first in product(self.order, range(1, count)):
            yield {(point, d): sign for point, sign in ((x, 1), (y, -1)) for d in range(first, count)}

    def allows(self, strategy):
        totals = Counter()
        for (x, _), share in strategy.items():
            totals[x] += share
        rises = (sum(sign * strategy.get(cell, 0) for cell, sign in row.items()) for row in self.order_rows())
        return (
            min(strategy.values()) >= 0
            and totals == dict.fromkeys(range(len(self.points)), 1)
            and all(rise <= 0 for rise in rises)
            and self.keeps_limits(strategy)
        )

    def partitions(self):
        """Every partition that follows the order, whether or not it keeps the limits."""
        for choice in product(range(len(self.decisions)), repeat=len(self.points)):
            if all(choice[x] <= choice[y] for x, y in self.order):
                yield dict.fromkeys(enumerate(choice), 1)

    def read_strategy(self, entries):
        """The strategy that the `strategy` list of `solve --json` stands for."""
        lots = [entry if isinstance(entry, dict) else {entry: 1} for entry in entries]
        return {
            (x, self.decisions.index(label)): Fraction(share)
            for x, lot in enumerate(lots)
            for label, share in lot.items()
        }
