"""A program's rows as integers over one denominator, for many rules at once.

An activity is what some points add to a row. None is negative, so a part of X bounds every rule that extends
it.
"""

import math
from copy import copy
from fractions import Fraction

import numpy as np

from decidsl.model.rationals import Indices, Integers, Mask, bits
from decidsl.solve.linear.program import Program


class ExactActivities:
    def __init__(self, program: Program, idle: Indices | None = None) -> None:
        """Scales the rows. `idle` points add the same for any decision, so they come off the budgets."""
        measures, rows = program.measures, program.rows
        # The cost and the limits, then the pieces of each maximum; with the maxima that those rows use.
        self._levels = [
            (
                slice(level_rows.start, level_rows.stop),
                [(r, *use) for r in level_rows for use in rows[r].uses.items()],
            )
            for level_rows in (range(program.limits.stop), *program.pieces)
        ]
        depths: dict[int, int] = {}
        for j, pieces in reversed(list(enumerate(program.pieces))):
            depths[j] = 1 + max((depths[inner] for r in pieces for inner in rows[r].uses), default=0)
        # Each level of maxima divides by its coefficients' denominators.
        nested = math.lcm(*(c.denominator for row in rows for c in row.uses.values()))
        self.denominator: int = math.lcm(*program.scales) * nested ** max(depths.values(), default=0)
        weights = np.zeros((len(measures), program.outcomes, len(rows)), dtype=object)
        for r, row in enumerate(rows):
            for m, by_decision in row.weights.items():
                weights[m, :, r] = [self.scaled(w, measures.totals[m]) if w else 0 for w in by_decision]
        self._budgets = np.array([self.scaled(row.budget) for row in rows], dtype=object)
        if idle is not None and len(idle):
            self._budgets -= measures.sums(idle, np.zeros_like(idle), 1)[:, 0] @ weights[:, 0]
        heaviest = measures.totals @ weights.max(axis=1) + abs(self._budgets)
        largest = self.values(heaviest[None] + abs(self._budgets)).sum() + heaviest.sum()
        spare = max((c.numerator.bit_length() for row in rows for c in row.uses.values()), default=0)
        self.kind = np.int64 if max(largest.bit_length() + spare, bits(measures.totals)) < 62 else object
        self.weights: Integers = weights.astype(self.kind)  # by measure, decision and row
        self._budgets = self._budgets.astype(self.kind)
        self.plain_limits: Mask = np.array(
            [r in program.limits and not row.uses for r, row in enumerate(rows)]
        )

    def scaled(self, number: Fraction, total: int = 1) -> int:
        return number.numerator * self.denominator // (number.denominator * total)

    def only(self, kept: Mask) -> "ExactActivities":
        """The same with only the `kept` rows. Only plain limits may be left out."""
        fewer = copy(self)
        places = np.append(0, kept.cumsum())
        fewer._budgets, fewer.plain_limits = self._budgets[kept], self.plain_limits[kept]
        fewer._levels = [
            (slice(places[rows.start], places[rows.stop]), [(places[r], j, c) for r, j, c in uses])
            for rows, uses in self._levels
        ]
        return fewer

    def judged(self, activities: Integers) -> tuple[Integers, Mask]:
        """For each row of activities, the cost and whether the limits are kept."""
        values = self.values(activities)
        return values[:, 0], np.asarray((values[:, 1 : self._levels[0][0].stop] <= 0).all(axis=1))

    def values(self, activities: Integers) -> Integers:
        """The cost, each excess, and each piece less the floor of its maximum."""
        epigraphs = dict[int, Integers]()
        values: Integers = activities - self._budgets
        for j, (rows, uses) in reversed(list(enumerate(self._levels, -1))):
            for r, inner, c in uses:
                values[:, r] += epigraphs[inner] * c.numerator // c.denominator
            if j >= 0:
                epigraphs[j] = values[:, rows].max(axis=1)
        return values
