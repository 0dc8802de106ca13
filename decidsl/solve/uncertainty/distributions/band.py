"""`between`: each cell lies between two bounds."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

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


class Band(Distributions):
    def __init__(self, maximum: Maximum, band: distribution_sets.Band) -> None:
        super().__init__(maximum)
        self._band = band

    @property
    def total(self) -> int:
        return self._band.total

    def dearest(self, ranks: Indices) -> Integers:
        band = self._band
        return band.low + filled(band.room, np.argsort(-ranks, kind="stable"), band.spare)

    def inside(self, weights: Integers, scale: int) -> Integers:
        low, high = self._band.low * scale, self._band.high * scale
        member: Integers = np.minimum(np.maximum(weights, low), high)
        lacking = self.total * scale - int(member.sum())
        order = largest_first(member, self.total * scale)
        return np.asarray(
            member + filled(high - member, order, lacking) - filled(member - low, order, -lacking)
        )

    def polytope(self, classes: Indices | None = None) -> Polytope:
        """The set in floats. The unknowns are how far each cell lies above its lower bound."""
        low, room = (class_sums(values, classes) for values in self._floats)
        each = sparse.eye_array(len(low), format="csr")
        rows = sparse.vstack([np.ones((1, len(low))), each], format="csr")
        return Polytope(low, each, rows, np.append(self._band.spare / self.total, room), equations=1)

    def box(self, classes: Indices, sums: Floats) -> tuple[Floats, Floats]:
        low, room = self._floats
        return low, low + room

    def bounds_for_partitions(self, costs: Sequence[Fraction]) -> list[LinearBound]:
        """A linear bound for each cost at which the spare probability may run out."""
        band = self._band
        return [
            LinearBound(
                level * band.spare / band.total,
                [("low", band.low, costs), ("room", band.room, [max(cost - level, ZERO) for cost in costs])],
                band.total,
            )
            for level in sorted(set(costs))
        ]

    @cached_property
    def _floats(self) -> tuple[Floats, Floats]:
        return probabilities(self._band.low, self.total), probabilities(self._band.room, self.total)
