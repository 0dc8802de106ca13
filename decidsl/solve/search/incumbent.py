"""The best deterministic strategy found so far, and what it leaves for a rival to cost."""

import math
from fractions import Fraction
from typing import Protocol

from decidsl.base.numerals import to_float
from decidsl.model.rationals import Indices, Integers
from decidsl.solve.linear.program import Program
from decidsl.solve.search.lattice import Lattice

Activity = float | Fraction  # a cost less its constant part, so that floats keep their digits


class Members(Protocol):
    """A part of a strategy space, whose members are choices at its own points."""

    def sums(self, choice: Indices) -> Integers: ...

    def partition(self, choice: Indices) -> Indices:
        """The same member, with an action at every point of the space."""


class Incumbent:
    """The best deterministic strategy so far. Whoever proposes one, it is judged in exact numbers."""

    def __init__(self, program: Program, gap: Fraction, lattice: Lattice | None = None) -> None:
        """With a lattice, bounds are rounded up to its steps."""
        self._lattice, self._gap = lattice, gap
        self.program = lattice.tightened() if lattice else program
        self.floor = -self.program.rows[0].budget  # the cost's constant part
        self.partition: Indices | None = None
        self.source: Members | None = None  # the region that offered it
        self.cost: Fraction | None = None
        self.ceiling: Fraction | None = None  # the most that a better partition can cost
        self.activity = math.inf  # about the incumbent's
        self.most_activity = math.inf  # not below the ceiling's
        self.near_activity = math.inf  # not below the least that is within the gap

    def offer(self, region: Members, choice: Indices, sums: Integers | None = None) -> bool:
        """Whether the choice becomes the incumbent. Its `sums` spare a pass over the region."""
        cost = self.program.cost_at(region.sums(choice) if sums is None else sums)
        if cost is None or (self.cost is not None and cost >= self.cost):
            return False
        self.partition = region.partition(choice)
        self.source, self.cost = region, cost
        self.ceiling = cost - self._lattice.step if self._lattice else cost
        self.activity = to_float(cost - self.floor)
        self.most_activity = _float_above(self.ceiling - self.floor)
        self.near_activity = _float_above(cost - self._gap * abs(cost) - self.floor)
        return True

    def proven(self, bound: Activity) -> Fraction:
        """The least cost that a partition can have, if its activity is at least `bound`."""
        cost = Fraction(bound) + self.floor
        return self._lattice.rounded_up(cost) if self._lattice else cost

    def beats(self, bound: Activity) -> bool:
        """Whether no partition with at least this activity is better."""
        if isinstance(bound, float):
            return bound > self.most_activity
        return self.cost is not None and self.proven(bound) >= self.cost

    def within_gap(self, bound: Activity) -> bool:
        if isinstance(bound, float):
            return bound >= self.near_activity
        return self.cost is not None and self.cost - self.proven(bound) <= self._gap * abs(self.cost)


def _float_above(number: Fraction) -> float:
    return math.nextafter(to_float(number), math.inf)
