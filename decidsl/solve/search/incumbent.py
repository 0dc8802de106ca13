"""The best partition found so far, and what it leaves for a rival to cost."""

import math
from fractions import Fraction

from decidsl.base.numerals import to_float
from decidsl.model.rationals import Indices, Integers
from decidsl.solve.linear.program import Program
from decidsl.solve.search.lattice import Lattice
from decidsl.solve.spaces.base import Region

Load = float | Fraction  # a cost less its constant part, so that floats keep their digits


class Incumbent:
    """Whoever proposes a partition, it is taken only on its exact figures."""

    def __init__(self, program: Program, gap: Fraction) -> None:
        self._lattice, self._gap = Lattice(program), gap
        self.program = self._lattice.tightened()
        self.floor = -self.program.rows[0].budget  # the cost's constant part
        self.partition: Indices | None = None
        self.cost: Fraction | None = None
        self.ceiling: Fraction | None = None  # the most that a better partition can cost
        self.load = math.inf  # about the incumbent's
        self.most_load = math.inf  # not below the ceiling's
        self.near_load = math.inf  # not below the least that is within the gap

    def offer(self, region: Region, choice: Indices, sums: Integers | None = None) -> bool:
        """Whether the choice becomes the incumbent. Its `sums` spare a pass over the region."""
        cost = self.program.cost_at(self.program.values(region.sums(choice) if sums is None else sums))
        if cost is None or (self.cost is not None and cost >= self.cost):
            return False
        self.partition, self.cost, self.ceiling = region.partition(choice), cost, cost - self._lattice.step
        self.load = to_float(cost - self.floor)
        self.most_load = _float_above(self.ceiling - self.floor)
        self.near_load = _float_above(cost - self._gap * abs(cost) - self.floor)
        return True

    def proven(self, bound: Load) -> Fraction:
        """The least cost that a partition can have, if its load is at least `bound`."""
        return self._lattice.rounded_up(Fraction(bound) + self.floor)

    def beats(self, bound: Load) -> bool:
        """Whether no partition with at least this load is better."""
        if isinstance(bound, float):
            return bound > self.most_load
        return self.cost is not None and self.proven(bound) >= self.cost

    def within_gap(self, bound: Load) -> bool:
        if isinstance(bound, float):
            return bound >= self.near_load
        return self.cost is not None and self.cost - self.proven(bound) <= self._gap * abs(self.cost)


def _float_above(number: Fraction) -> float:
    return math.nextafter(to_float(number), math.inf)
