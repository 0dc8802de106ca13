"""A program's rows as integers over one denominator, for many rules at once.

A load is what some points add to a row. None is negative, so a part of X bounds every rule that extends it.
"""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from decidsl.model.rationals import Indices, Integers, Mask, bits

if TYPE_CHECKING:
    from decidsl.optimize.exact.rows import Program


class Loads:
    def __init__(self, program: "Program", idle: Indices | None = None) -> None:
        """`idle` points load the same whatever is decided there, so they are taken off the budgets."""
        self._program, space, rows = program, program.space, program.rows
        depths: dict[int, int] = {}
        for j, pieces in reversed(list(enumerate(program.pieces))):
            depths[j] = 1 + max((depths[inner] for r in pieces for inner in rows[r].uses), default=0)
        # Each level of maxima divides by its coefficients' denominators.
        nested = math.lcm(*(c.denominator for row in rows for c in row.uses.values()))
        self.denominator: int = math.lcm(*program.scales) * nested ** max(depths.values(), default=0)
        weights = np.zeros((len(space.measures), space.decisions, len(rows)), dtype=object)
        for r, row in enumerate(rows):
            for m, own in row.weights.items():
                weights[m, :, r] = [self.scaled(w, space.measures.totals[m]) if w else 0 for w in own]
        self._budgets = np.array([self.scaled(row.budget) for row in rows], dtype=object)
        if idle is not None and len(idle):
            self._budgets -= space.measures.sums(idle, np.zeros_like(idle), 1)[:, 0] @ weights[:, 0]
        heaviest = space.measures.totals @ weights.max(axis=1) + abs(self._budgets)
        largest = self.values(heaviest[None] + abs(self._budgets)).sum() + heaviest.sum()
        spare = max((c.numerator.bit_length() for row in rows for c in row.uses.values()), default=0)
        self.kind = (
            np.int64 if max(largest.bit_length() + spare, bits(space.measures.totals)) < 62 else object
        )
        self.weights: Integers = weights.astype(self.kind)  # by measure, decision and row
        self._budgets = self._budgets.astype(self.kind)
        self.plain_limits: Mask = np.array(
            [r in program.limits and not row.uses for r, row in enumerate(rows)]
        )

    def scaled(self, number: Fraction, total: int = 1) -> int:
        return number.numerator * self.denominator // (number.denominator * total)

    def judged(self, loads: Integers) -> tuple[Integers, Mask]:
        """For each row of loads, the cost and whether the limits are kept."""
        values = self.values(loads)
        return values[:, 0], np.asarray((values[:, 1 : self._program.limits.stop] <= 0).all(axis=1))

    def values(self, loads: Integers) -> Integers:
        """The cost, each excess, and each piece less the floor of its maximum."""
        program, epigraphs = self._program, dict[int, Integers]()
        values: Integers = loads - self._budgets
        for j, rows in reversed(list(enumerate([range(program.limits.stop), *program.pieces], -1))):
            for r in rows:
                for inner, c in program.rows[r].uses.items():
                    values[:, r] += epigraphs[inner] * c.numerator // c.denominator
            epigraphs[j] = values[:, rows.start : rows.stop].max(axis=1)
        return values
