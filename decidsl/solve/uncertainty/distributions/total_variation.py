"""`total_variation`: at most so much probability moves, from any cells to any others."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from decidsl.model import distribution_sets
from decidsl.model.expression import ZERO, Maximum
from decidsl.model.rationals import Floats, Indices, Integers
from decidsl.solve.formulation import Polytope
from decidsl.solve.uncertainty.distributions.base import (
    Distributions,
    LinearBound,
    class_sums,
    filled,
    largest_first,
    probabilities,
)


class TotalVariation(Distributions):
    def __init__(self, maximum: Maximum, ball: distribution_sets.TotalVariation) -> None:
        super().__init__(maximum)
        self._distance = ball.distance
        self._nominal = ball.row.nominal * ball.distance.denominator
        self._most = ball.row.total * ball.distance.numerator
        self._total = ball.row.total * ball.distance.denominator

    @property
    def total(self) -> int:
        return self._total

    def dearest(self, ranks: Indices) -> Integers:
        order = np.argsort(ranks, kind="stable")
        member: Integers = self._nominal - filled(self._nominal, order, self._most)
        member[order[-1]] += self._most
        return member

    def inside(self, weights: Integers, scale: int) -> Integers:
        total = self.total * scale
        nominal = self._nominal * scale
        order = largest_first(weights, total)
        lacking = total - int(weights.sum())
        member = weights - filled(weights, order, -lacking)
        member[order[0]] += max(lacking, 0)
        added, removed = np.maximum(member - nominal, 0), np.maximum(nominal - member, 0)
        excess = int(added.sum()) - self._most * scale
        return np.asarray(member - filled(added, order, excess) + filled(removed, order, excess))

    def polytope(self, classes: Indices | None = None) -> Polytope:
        """The set in floats. The unknowns are what each cell gains, and then what each loses."""
        nominal = class_sums(self._floats, classes)
        each, ones = sparse.eye_array(len(nominal)), sparse.csr_array(np.ones((1, len(nominal))))
        rows = sparse.block_array([[ones, -ones], [ones, None], [None, each]], format="csr")
        right = np.append([0, float(self._distance)], nominal)
        return Polytope(nominal, sparse.hstack([each, -each], format="csr"), rows, right, equations=1)

    def box(self, classes: Indices, sums: Floats) -> tuple[Floats, Floats]:
        """Bounds under which the cells of a class only gain or only lose."""
        gains = (sums > class_sums(self._floats, classes))[classes]
        return np.where(gains, self._floats, 0), np.where(gains, 1, self._floats)

    def bounds_for_partitions(self, costs: Sequence[Fraction]) -> list[LinearBound]:
        """A linear bound for each cost up to which cells may be emptied, and each that may be the dearest."""
        everywhere = np.full(len(self._nominal), self._most, dtype=object)
        return [
            LinearBound(
                self._distance * (top - level),
                [
                    ("nominal", self._nominal, [max(cost, level) for cost in costs]),
                    ("everywhere", everywhere, [max(cost - top, ZERO) for cost in costs]),
                ],
                self.total,
            )
            for level, top in combinations_with_replacement(sorted(set(costs)), 2)
        ]

    @cached_property
    def _floats(self) -> Floats:
        return probabilities(self._nominal, self.total)
