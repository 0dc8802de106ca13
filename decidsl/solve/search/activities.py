"""A small region's rows as one dense table of floats, and safe bounds from it (Neumaier and Shcherbina).

Any multipliers give a bound. Here it is worked out in floats, less the most that rounding can have added,
so it is never above the exact bound that the checker finds from the same multipliers.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import sparse

from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.answer import Multipliers
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.linear.matrices import coefficients
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.spaces.partitions.base import Region

_ROUNDING = 2.0**-50  # of one float operation, with a margin of 8
_COEFFICIENTS, _MULTIPLIERS = 1e40, 1e100  # within these and their inverses, no product leaves the floats
_FAINTNESS = 1e-90  # covers all probabilities that were raised to `FAINT`, times the largest coefficient


@frozen(eq=False)
class FloatDuals:
    """Balanced multipliers, and the flows along the space's rows. They are made exact only on demand."""

    program: Program
    rows: Floats
    edges: Indices | None = None
    flows: Floats | None = None

    def exact(self) -> Duals:
        return self.program.exact_duals(self.rows)

    def multipliers(self) -> Multipliers:
        multipliers = self.program.multipliers(self.exact())
        if self.edges is None or self.flows is None:
            return multipliers
        pairs = zip(self.edges.tolist(), self.flows.tolist(), strict=True)
        return replace(multipliers, flows={(a, b, level): Fraction(f) for (a, b, level), f in pairs})


@frozen(eq=False)
class SafeBound:
    """Every partition of the region that keeps the limits has an activity of at least `value`.

    Deciding d at x adds at least `reduced[d, x]`. For Farkas multipliers, the activity counts as 0.
    """

    duals: FloatDuals
    value: float
    reduced: Floats

    @property
    def scored(self) -> bool:
        return bool(self.duals.rows[0])


class RowActivities:
    """`table[r, d, i]` is what deciding d at the region's point i adds to row r. None is negative."""

    def __init__(self, program: Program, region: Region) -> None:
        self.program = program
        mass = region.floats
        weights, uses, owners = coefficients(program)
        by_decision = sparse.csr_array(weights.reshape((-1, len(mass))))
        self.table = (by_decision @ mass).reshape(len(program.rows), *region.allowed.shape)
        self.settled = weights @ region.settled_rates().T.ravel()
        self.budgets = program.float_budgets()
        self.uses, self.signs = uses.toarray(), (uses - owners).toarray()  # of the epigraph variables
        self._flat = self.table.reshape(len(self.table), -1)
        self._pieces = [slice(piece.start, piece.stop) for piece in program.pieces]
        self._tops = np.array([not row.budget for row in program.rows], dtype=float)
        self._error = (len(self.table) * (1 + len(self._pieces)) + sum(mass.shape) + 16) * _ROUNDING
        numbers = np.concatenate([weights.data, uses.data])
        self._moderate = bool(((numbers > 1 / _COEFFICIENTS) & (numbers < _COEFFICIENTS)).all())
        self._points = np.arange(len(region.points))

    def of(self, choice: Indices) -> Floats:
        """Each row's rates less its budget."""
        return np.asarray(self.table[:, choice, self._points].sum(axis=1) + self.settled - self.budgets)

    def of_each(self, choices: Indices) -> Floats:
        """Each row's rates less its budget, by row and choice."""
        made = choices[:, None] == np.arange(self.table.shape[1])[:, None]
        return np.asarray(self._flat @ made.reshape(len(made), -1).T + (self.settled - self.budgets)[:, None])

    def changes(self, choice: Indices, to: Indices, points: Indices) -> Floats:
        """By row, what each of these moves from the choice would add."""
        return np.asarray(self.table[:, to, points] - self.table[:, choice[points], points])

    def with_maxima(self, values: Floats) -> Floats:
        """Adds to the values of the rows, which lie along the first axis, the maxima that each row uses."""
        for j in reversed(range(len(self._pieces))):
            values = values + np.multiply.outer(self.uses[:, j], values[self._pieces[j]].max(axis=0))
        return values

    def may_beat(self, values: Floats, activity: float) -> Mask:
        """Whether floats allow that a partition with these values beats the activity; or each of many."""
        lowest = self.with_maxima(values - (self._error * (np.abs(values.T) + 2 * np.abs(self.budgets))).T)
        may_keep = (lowest[1 : self.program.limits.stop] <= 0).all(axis=0)
        return np.asarray((lowest[0] < activity * (1 - 8 * self._error)) & may_keep)

    def floats(self, duals: Duals) -> Floats:
        return np.array([to_float(duals[r]) if r in duals else 0.0 for r in range(len(self.table))])

    def balanced(self, rough: Floats) -> Floats | None:
        """As `Program.balanced`; None where floats cannot be relied on."""
        [duals], [sound] = self.each_balanced(rough[None])
        return np.asarray(duals) if sound else None

    def each_balanced(self, rough: Floats) -> tuple[Floats, Mask]:
        """Balances each row of multipliers, and tells whether floats can be relied on for it."""
        duals = np.where(rough > 1 / _MULTIPLIERS, rough, 0)
        sound = np.full(len(rough), self._moderate)
        for j, pieces in enumerate(self._pieces):
            shares = np.where(
                duals[:, pieces].any(axis=1, keepdims=True), duals[:, pieces], self._tops[pieces]
            )
            owed = duals @ self.uses[:, j, None]
            duals[:, pieces] = dealt = shares / shares.sum(axis=1, keepdims=True) * owed
            sound &= ((dealt > 1 / _MULTIPLIERS) | (shares == 0) | (owed == 0)).all(axis=1)
        return duals, sound & (duals.max(axis=1) < _MULTIPLIERS)

    def bound(self, duals: FloatDuals, allowed: Mask, shifts: Floats | None = None) -> SafeBound:
        """The safe bound from these multipliers. `shifts` is what the flows add to each cost."""
        flow = 0 if duals.flows is None else duals.flows.sum()
        [value], [reduced] = self.bounds(duals.rows[None], allowed[None], shifts, flow)
        return SafeBound(duals, float(value), reduced)

    def bounds(
        self, duals: Floats, allowed: Mask, shifts: Floats | None = None, flow: float = 0
    ) -> tuple[Floats, Floats]:
        """The `value` and the `reduced` of a safe bound, for each row of multipliers and its decisions."""
        costs = ((duals * (1 - self._error)) @ self._flat).reshape(allowed.shape)
        if shifts is not None:
            costs += shifts
        least = np.where(allowed, costs, np.inf).min(axis=1)
        size = np.abs(least).sum(axis=1) + duals @ (self.settled + np.abs(self.budgets)) + 8 * flow
        values = least.sum(axis=1) + duals @ (self.settled - self.budgets)
        costs -= least[:, None]
        return values - 4 * self._error * size - _FAINTNESS * duals.sum(axis=1), costs
