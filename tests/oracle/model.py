"""Probabilities as linear functions of the strategy, by summing over every possible world."""

from fractions import Fraction
from itertools import pairwise, product
from math import prod
from types import SimpleNamespace

from tests.oracle.task import Linear, Task


class Degenerate(Exception):
    """The figures make a task that the language refuses."""


class Model:
    """Axes by name, and factors whose product is the weight of a world.

    A world has an attribute for each axis, and `d` for the decision. `error` and `undecided` take the
    states to be the axis `k`.
    """

    def __init__(self, hidden, seen, decisions=None):
        self.axes = {name: list(labels) for name, labels in (hidden | seen).items()}
        self.seen = list(seen)
        self.decisions = list(decisions or self.axes["k"])
        self.points = list(product(*seen.values()))
        self.factors = []

    def keys(self, names):
        return list(product(*(self.axes[name] for name in names)))

    def factor(self, names, weights):
        """Multiply by a table over the named axes, the last changing fastest. Weights need not sum to 1."""
        self.factors.append((names, dict(zip(self.keys(names), map(Fraction, weights), strict=True))))

    def worlds(self, **fixed):
        """The index of each world's point, its labels and its weight."""
        for key in product(*([fixed[name]] if name in fixed else axis for name, axis in self.axes.items())):
            labels = dict(zip(self.axes, key, strict=True))
            weight = prod(table[tuple(labels[name] for name in names)] for names, table in self.factors)
            yield self.points.index(tuple(labels[name] for name in self.seen)), labels, weight

    def mean(self, quantity, given=lambda world: True, **fixed):
        """E(quantity | given, fixed), or the probability if the quantity is true or false."""
        sums = dict.fromkeys(product(range(len(self.points)), range(len(self.decisions))), Fraction(0))
        total = 0
        for x, labels, weight in self.worlds(**fixed):
            if given(SimpleNamespace(**labels)):
                total += weight
                for d, decision in enumerate(self.decisions):
                    if amount := quantity(SimpleNamespace(**labels, d=decision)):
                        sums[x, d] += weight * amount
        if not total:
            raise Degenerate("a condition has probability zero")
        return (1 / total) * Linear(sums)

    def decides(self, decision, **fixed):
        return self.mean(lambda world: world.d == decision, **fixed)

    def error(self, **fixed):
        return self.mean(lambda world: world.d in self.axes["k"] and world.d != world.k, **fixed)

    def undecided(self, **fixed):
        return self.mean(lambda world: world.d not in self.axes["k"], **fixed)

    def impossible(self):
        return set(range(len(self.points))) - {x for x, _, weight in self.worlds() if weight}

    def steps(self, name):
        """The pairs of points one step apart along an axis; `missing` stands outside the order."""
        place = self.seen.index(name)
        following = dict(pairwise(label for label in self.axes[name] if label != "missing"))
        return [
            (x, self.points.index((*point[:place], following[point[place]], *point[place + 1 :])))
            for x, point in enumerate(self.points)
            if point[place] in following
        ]

    def task(self, *objectives, sign=1):
        return Task(self.points, self.decisions, list(objectives), sign)
