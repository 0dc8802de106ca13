"""The best plan with no lots so far. Floats sift the offers, and exact sums decide."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

from decidsl.base.numerals import to_float
from decidsl.model.rationals import Indices
from decidsl.solve.spaces.plans.generation import Candidate, FloatProgram

if TYPE_CHECKING:
    from decidsl.solve.spaces.plans.space import PlanSpace


class Incumbent:
    def __init__(self, space: "PlanSpace", floats: FloatProgram, gap: Fraction) -> None:
        self.space, self.floats, self.gap = space, floats, gap
        self.choice: Indices | None = None
        self.cost: Fraction | None = None
        self.load = math.inf
        self._tried: set[bytes] = set()

    @property
    def enough(self) -> float:
        """A bound on the load that is within the gap, with a hair to spare."""
        if self.cost is None:
            return math.inf
        return self.load - to_float(self.gap * abs(self.cost)) * (1 - 1e-3)

    def within_gap(self, bound: Fraction) -> bool:
        return self.cost is not None and self.cost - bound <= self.gap * abs(self.cost)

    def offer(self, candidate: Candidate) -> None:
        load, key = float(self.floats.load(candidate.loads)), candidate.loads.tobytes()
        if load < math.inf and load * (1 - self.floats.error) < self.load and key not in self._tried:
            self._tried.add(key)
            self.offer_exactly(candidate)

    def offer_exactly(self, candidate: Candidate) -> None:
        looks, program = self.space.looks, self.floats.program
        choice = candidate.choice(len(self.space.plans.points))
        if looks and looks.broken(choice).any():
            choice = looks.filled(choice, candidate.taken[0])
            if looks.broken(choice).any():
                return
        cost = program.cost_at(program.values(self.space.sums(choice)))
        if cost is not None and (self.cost is None or cost < self.cost):
            self.choice, self.cost, self.load = choice, cost, to_float(cost - self.floats.floor)
