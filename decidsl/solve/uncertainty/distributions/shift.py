"""`shift`: each part of the probability moves by at most so many cells along its line."""

import numpy as np
from scipy import sparse

from decidsl.model import distribution_sets
from decidsl.model.expression import Maximum
from decidsl.model.rationals import Indices, Integers
from decidsl.solve.formulation import Polytope
from decidsl.solve.uncertainty.base import Scenario
from decidsl.solve.uncertainty.distributions.base import Distributions, probabilities


class Shift(Distributions):
    def __init__(self, maximum: Maximum, shift: distribution_sets.Shift) -> None:
        super().__init__(maximum)
        self._nominal, self._lines, self._steps = shift.row.nominal, shift.lines, shift.steps
        offsets = sorted(range(-shift.steps, shift.steps + 1), key=abs)
        places = (np.arange(shift.lines.shape[1])[:, None] + offsets).clip(0, shift.lines.shape[1] - 1)
        self._reach = shift.lines[:, places].reshape(-1, len(offsets))  # of each cell of the lines

    @property
    def total(self) -> int:
        return self.around.cases.row.total

    def first_scenarios(self) -> list[Scenario]:
        """The shifts all the way down and all the way up. One of them is the worst for any cut-off."""
        ranks = np.zeros(len(self._nominal), dtype=np.int64)
        ranks[self._lines] = np.arange(self._lines.shape[1])
        return [tuple(self.dearest(direction * ranks).tolist()) for direction in (-1, 1)]

    def dearest(self, ranks: Indices) -> Integers:
        targets = np.arange(len(ranks))
        best = ranks[self._reach].argmax(axis=1)
        targets[self._lines.ravel()] = self._reach[np.arange(len(best)), best]
        member = np.zeros(len(ranks), dtype=object)
        np.add.at(member, targets, self._nominal)
        return member

    def inside(self, weights: Integers, scale: int) -> Integers:
        """A member near the weights. Its distribution function lies between those of the extreme shifts."""
        member = self._nominal * scale
        length = self._lines.shape[1]
        below = np.insert(np.cumsum(member[self._lines], axis=1), 0, 0, axis=1)
        least, most = (
            below[:, (np.arange(1, length + 1) + direction).clip(0, length)]
            for direction in (-self._steps, self._steps)
        )
        sums = np.minimum(np.maximum(np.cumsum(weights[self._lines], axis=1), least), most)
        sums[:, -1] = below[:, -1]
        member[self._lines] = np.diff(sums, axis=1, prepend=0)
        return member

    def polytope(self, classes: Indices | None = None) -> Polytope:
        """The set in floats. The unknowns are what each cell sends to each within its reach."""
        nominal = probabilities(self._nominal, self.total)
        sources = self._lines.ravel()
        count, width = self._reach.shape
        columns = np.arange(self._reach.size)
        arriving = sparse.csr_array(
            (np.ones(len(columns)), (self._reach.ravel(), columns)), (len(nominal), len(columns))
        )
        leaving = sparse.csr_array(
            (np.ones(len(columns)), (columns // width, columns)), (count, len(columns))
        )
        staying = nominal.copy()
        staying[sources] = 0
        return Polytope(staying, arriving, leaving, nominal[sources], equations=count)
