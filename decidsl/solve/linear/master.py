"""The restricted master problem: the best mixture of known partitions, by the revised simplex method.

It is exact, with bases solved in integers by FLINT, and starts from any guess at a basis.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpz_mat, nmod_mat

from decidsl.base.clock import Clock, checkpoint
from decidsl.model.rationals import Integers, dot, fraction
from decidsl.solve.linear.program import Duals, Program

_PRIME = 2**61 - 1
_PATIENCE = 12  # pivots without progress before Bland's rule, which cannot cycle, takes over


class Master:
    """The exact master problem. Its columns are the epigraph variables, an artificial one, then the shares.

    The rows are the program's, and a last one that sums the shares to 1. Only the `tight` rows and
    the `basic` columns are ever solved for, so rows that do not bind cost little. While the
    artificial column is basic the limits are not yet met, and it is what is minimized.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._unit = len(program.rows)
        self._artificial = len(program.maxima)
        self._matrix = np.zeros((self._unit + 1, self._artificial + 1), dtype=object)
        for r, (row, scale) in enumerate(zip(program.rows, program.scales, strict=True)):
            for j, coefficient in row.uses.items():
                self._matrix[r, j] = int(coefficient * scale)
            if row.owner is not None:
                self._matrix[r, row.owner] = -scale
        self._basic: list[int] = []
        self.tight: list[int] = []
        self.pivots = 0

    @property
    def feasible(self) -> bool:
        return self._artificial not in self._basic

    @property
    def basic(self) -> list[int]:
        """The partitions in the basis, some perhaps with a share of 0."""
        return [j - self._artificial - 1 for j in self._basic if j > self._artificial]

    @property
    def degenerate(self) -> bool:
        """Whether a basic variable is 0. Otherwise the multipliers are unique."""
        return 0 in self._values()[0].values()

    def add(self, partitions: Sequence[Integers]) -> None:
        """Adds a column for each partition, as `Program.values` gives it."""
        self._matrix = np.column_stack([self._matrix, *(np.append(values, 1) for values in partitions)])

    def start(self, partitions: Sequence[int], rows: Sequence[int]) -> None:
        """Begins from a guess at the basis, likeliest members first. Any guess will do."""
        self._guess(partitions, rows)
        values, _ = self._values()
        if not (short := [variable for variable, value in values.items() if value < 0]):
            return
        # The artificial column lifts all that is negative at one pace, and the last to reach 0 leaves.
        paces = {variable: self._program.scales[~variable] if variable < 0 else 1 for variable in short}
        column = -self._matrix[:, [j for j in short if j >= 0]].sum(axis=1)
        for variable in short:
            if variable < 0:
                column[~variable] -= paces[variable]
        self._matrix[:, self._artificial] = column
        self._swap(self._artificial, _least_ratio([(values[v], paces[v], v) for v in short])[1])

    def jump(self, partitions: Sequence[int]) -> None:
        """Moves to these partitions with the same tight rows, if that keeps the limits."""
        before = self._basic, self.tight
        self._guess(partitions, self.tight[1:])
        if min(self._values()[0].values()) < 0:
            self._basic, self.tight = before

    def optimize(self, clock: Clock) -> bool:
        """Pivots to the optimum; False if time runs out first."""
        stalled = 0
        while (entering := self._entering(careful=stalled > _PATIENCE)) is not None:
            if clock.expired:
                return False
            if entering >= 0:
                steps, denominator = self._solve(-self._matrix[self.tight, entering])
                changes = self._spread(steps, self._matrix[:, entering] * denominator)
            else:
                changes = self._spread(self._solve(-(np.array(self.tight) == ~entering).astype(int))[0], 0)
            values, _ = self._values()
            moves, leaving = _least_ratio(
                [(values[v], -c, v) for v, c in changes.items() if c < 0], self._rank
            )
            self._swap(entering, leaving)
            self.pivots += 1
            stalled = 0 if moves else stalled + 1
        return True

    def shares(self) -> list[tuple[int, Fraction]]:
        """The number and the share of each partition in the mixture, the largest share first."""
        values, denominator = self._solve(self._right_side())
        pairs = zip(self._basic, values, strict=True)
        first = self._artificial + 1
        shares = [(j - first, fraction(value, denominator)) for j, value in pairs if j >= first and value]
        return sorted(shares, key=lambda pair: -pair[1])

    def cost(self) -> Fraction:
        values, denominator = self._solve(self._right_side())
        return fraction(int(self._matrix[0, self._basic] @ values), denominator * self._program.scales[0])

    def duals(self) -> Duals:
        """The multipliers at the optimum. While the limits are not met, the cost has none."""
        prices, denominator = self._prices()
        scales = self._program.scales
        scaled_prices = {
            r: price * scales[r] for r, price in zip(self.tight[1:], prices[1:], strict=True) if price
        }
        if self.feasible:
            return {0: Fraction(1)} | {
                r: fraction(y, denominator * scales[0]) for r, y in scaled_prices.items()
            }
        weight = sum(y for r, y in scaled_prices.items() if r in self._program.limits)
        return {r: fraction(y, weight) for r, y in scaled_prices.items()}

    # A variable is a column j, or the slack of row r written as ~r.

    def _rank(self, variable: int) -> float:
        return -math.inf if variable == self._artificial else variable

    def _guess(self, partitions: Sequence[int], rows: Sequence[int]) -> None:
        columns = [*range(self._artificial), *(self._artificial + 1 + p for p in partitions)]
        values = self._matrix[:, columns[self._artificial]]
        scales = self._program.scales
        tops = [max(piece, key=lambda r: (values[r] << 64) // scales[r]) for piece in self._program.pieces]
        owners = {self._program.rows[r].owner for r in rows}
        rows = list(dict.fromkeys([self._unit, *rows, *(r for j, r in enumerate(tops) if j not in owners)]))
        self._basic = [columns[j] for j in _independent(self._matrix[np.ix_(rows, columns)])]
        self.tight = [rows[i] for i in _independent(self._matrix[np.ix_(rows, self._basic)].T)]
        self._forget()

    def _swap(self, entering: int, leaving: int) -> None:
        self._basic = [j for j in [*self._basic, entering] if j >= 0 and j != leaving]
        self.tight = [r for r in [*self.tight, ~leaving] if r >= 0 and r != ~entering]
        self._forget()

    def _forget(self) -> None:
        self._solved: dict[object, tuple[Integers, int]] = {}

    def _right_side(self) -> Integers:
        return np.array([1] + [0] * (len(self.tight) - 1), dtype=object)

    def _solve(self, right: Integers, transposed: bool = False) -> tuple[Integers, int]:
        """Solves the basis for this right side. Returns numerators over a positive denominator."""
        key = (*self._basic, None, *self.tight, transposed, *right.tolist())
        if key not in self._solved:
            checkpoint()
            basis = self._matrix[np.ix_(self.tight, self._basic)]
            square = fmpz_mat((basis.T if transposed else basis).tolist())
            tops, bottom = square.solve(fmpz_mat(len(right), 1, right.tolist())).numer_denom()
            self._solved[key] = np.array(list(map(int, tops.entries())), dtype=object), int(bottom)
        return self._solved[key]

    def _spread(self, basics: Integers, entering: Integers | int) -> dict[int, int]:
        """The value of every basic variable that must not fall below 0, from those of the columns."""
        slacks = (-dot(self._matrix[:, self._basic], basics[:, None])[:, 0] - entering).tolist()
        tight = set(self.tight)
        shares = {j: value for j, value in zip(self._basic, basics, strict=True) if j >= self._artificial}
        return shares | {~r: slacks[r] for r in range(1, self._unit) if r not in tight}

    def _values(self) -> tuple[dict[int, int], int]:
        basics, denominator = self._solve(self._right_side())
        return self._spread(basics, 0), denominator

    def _costs(self) -> Integers:
        if self.feasible:
            return np.asarray(self._matrix[0])
        return np.array([int(j == self._artificial) for j in range(self._matrix.shape[1])], dtype=object)

    def _prices(self) -> tuple[Integers, int]:
        return self._solve(-self._costs()[self._basic], transposed=True)

    def _entering(self, careful: bool) -> int | None:
        prices, denominator = self._prices()
        scales = self._program.scales
        gains = {~r: price * scales[r] for r, price in zip(self.tight[1:], prices[1:], strict=True)}
        others = sorted(set(range(self._artificial + 1, self._matrix.shape[1])) - set(self._basic))
        reduced = dot(prices[None, :], self._matrix[np.ix_(self.tight, others)])[0]
        gains |= zip(others, reduced + self._costs()[others] * denominator, strict=True)
        useful = {variable: gain for variable, gain in gains.items() if gain < 0}
        return min(useful, key=self._rank if careful else useful.__getitem__, default=None)


def _independent(matrix: Integers) -> list[int]:
    """The first columns that are linearly independent. Those that are so modulo a prime truly are."""
    echelon, rank = nmod_mat((matrix % _PRIME).tolist(), _PRIME).rref()
    pivots = []
    column = 0
    for row in range(rank):
        while not int(echelon[row, column]):
            column += 1
        pivots.append(column)
    return pivots


def _least_ratio(
    ratios: Sequence[tuple[int, int, int]], rank: Callable[[int], float] = float
) -> tuple[int, int]:
    """Of (top, bottom, variable), the top and the variable with the least ratio, then the least rank."""
    top, bottom, variable = ratios[0]
    for other in ratios[1:]:
        if (other[0] * bottom, rank(other[2])) < (top * other[1], rank(variable)):
            top, bottom, variable = other
    return top, variable
