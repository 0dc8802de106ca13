"""A program in floats, restricted to a few cells of X and scaled so that HiGHS can be trusted with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import sparse

from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.numerals import to_float
from decidsl.optimize.program import Duals, Program

_OVERDRAFT_PRICE = 1e5  # in scaled units. Limits may be overdrawn at this price, so every LP has an optimum.
_TINY = 1e-140


@dataclass(frozen=True, eq=False)
class Cells:
    """Groups of points that decide alike. Each starts from `base`, and may move to an `allowed` decision."""

    mass: Floats  # by measure and cell
    base: Indices
    allowed: Mask
    rates: Floats  # by measure and decision, for all of X when no cell moves
    edges: Indices  # pairs of cells in which the first may not decide higher than the second


@dataclass(frozen=True, eq=False)
class Restricted:
    """Minimize cost · v for matrix · v ≤ right and 0 ≤ v ≤ upper.

    The columns are the moves, the maxima's levels and the overdraft. The rows are `rows` of the
    program, one for each cell in `shared` that adds up its moves, and those of the order.
    """

    cost: Floats
    matrix: sparse.csr_array
    right: Floats
    upper: Floats
    cells: Cells
    to: Indices
    cell: Indices
    rows: Indices
    shared: Indices
    scales: Floats

    def chances(self, solution: Floats) -> Floats:
        """The probability of each decision in each cell."""
        moved = solution[: len(self.to)]
        chances = np.zeros(self.cells.allowed.shape)
        chances[self.to, self.cell] = np.where(moved > 1e-13, moved / self.upper[: len(moved)], 0)
        stays = 1 - chances.sum(axis=0)
        chances[self.cells.base, np.arange(len(stays))] = np.where(stays > 1e-12, stays, 0)
        return chances

    def duals(self, scaled: Floats) -> Floats:
        """A multiplier for every row of the program, in its own units."""
        duals = np.zeros(len(self.scales))
        duals[self.rows] = np.where(scaled[: len(self.rows)] > 1e-14, scaled[: len(self.rows)], 0)
        duals[0] = 1
        return np.asarray(duals * self.scales[0] / self.scales)


class Sketch:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.decisions, rows = program.space.decisions, program.rows
        measures = len(program.space.measures)
        self._weights = _matrix(
            [
                {d * measures + m: w for m, own in row.weights.items() for d, w in enumerate(own) if w}
                for row in rows
            ],
            self.decisions * measures,
        )
        self._uses = _matrix([row.uses for row in rows], len(program.maxima))
        owns = _matrix([{} if r.owner is None else {r.owner: Fraction(1)} for r in rows], len(program.maxima))
        self._levels = self._uses - owns
        self.budgets = np.array([0.0] + [to_float(row.budget) for row in rows[1:]])

    def weights(self, duals: Floats) -> Floats:
        """The Bayesian loss for each decision and measure, with each measure's least taken off."""
        weights = (duals @ self._weights).reshape(self.decisions, -1)
        return np.asarray(weights - weights.min(axis=0))

    def constant(self, duals: Floats) -> float:
        """What the Bayesian cost has besides those losses."""
        least = (duals @ self._weights).reshape(self.decisions, -1).min(axis=0)
        return float(least.sum() - duals @ self.budgets)

    def loads(self, rates: Floats, levels: Floats | None = None) -> tuple[Floats, Floats]:
        """The left side of each row, and the levels; by default the least that these rates allow."""
        direct = self._weights @ rates.T.ravel()
        if levels is None:
            levels = np.zeros(len(self.program.maxima))
            for j, pieces in reversed(list(enumerate(self.program.pieces))):
                own = slice(pieces.start, pieces.stop)
                nested = any(self.program.rows[r].uses for r in pieces)
                inner = self._uses[own] @ levels if nested else 0
                levels[j] = max(0, (direct[own] + inner - self.budgets[own]).max())
        return direct + self._uses @ levels, levels

    def excesses(self, rates: Floats, levels: Floats) -> Floats:
        return np.asarray(self._weights @ rates.T.ravel() + self._levels @ levels - self.budgets)

    def scales(self, rates: Floats, aim: float) -> Floats:
        """What counts as 1 in each row: its budget, or for the cost `aim`. Tolerances are then relative.

        No row starts from more than a million of its units; a later, better start refines it.
        """
        loads, _ = self.loads(rates)
        scales = np.maximum(np.abs(self.budgets), 1e-6 * loads)
        scales[0] = max(scales[0], aim)
        outer = scales[: self.program.limits.stop]
        outer[outer < _TINY] = 1
        for pieces, size in zip(self.program.pieces, self._sizes(scales), strict=True):
            scales[pieces.start : pieces.stop] = np.maximum(scales[pieces.start : pieces.stop], size)
        return np.asarray(scales)

    def _sizes(self, scales: Floats) -> Floats:
        """What counts as 1 in each level: as much as fills the tightest row that uses it."""
        sizes, uses = np.zeros(len(self.program.maxima)), self._uses.tocsc()
        owners = [row.owner for row in self.program.rows]
        for j in range(len(sizes)):
            own = slice(uses.indptr[j], uses.indptr[j + 1])
            users = zip(uses.indices[own], uses.data[own], strict=True)
            sizes[j] = min(max(scales[r], 0 if owners[r] is None else sizes[owners[r]]) / c for r, c in users)
        return sizes

    def restricted(self, cells: Cells, scales: Floats, rows: Indices, *, whole: bool = False) -> Restricted:
        """With `whole`, every move runs from 0 to 1, so that it can be made a yes or no."""
        count, measures = len(cells.base), len(cells.mass)
        to, cell = np.nonzero(cells.allowed & (np.arange(self.decisions)[:, None] != cells.base))
        every = np.concatenate([[0], rows])
        weights = (sparse.diags_array(1 / scales[every]) @ self._weights[every]).tocsc()
        effects = np.zeros((len(every), len(to)))
        for d in np.union1d(to, cells.base):
            own = weights[:, d * measures : (d + 1) * measures]
            for moves, sign in ((to == d, 1), (cells.base[cell] == d, -1)):
                effects[:, moves] += sign * (own @ cells.mass[:, cell[moves]])
        # A move is measured by its largest effect, so light and heavy cells meet the same tolerance.
        least = 1.0 if len(cells.edges) else 1e-6
        upper = np.ones(len(to)) if whole else np.abs(effects).max(axis=0, initial=least)
        levels = self._levels[every].toarray() * self._sizes(scales) / scales[every, None]
        overdraft = np.where(every < self.program.limits.stop, -1.0, 0.0)
        overdraft[0] = _OVERDRAFT_PRICE
        top = np.column_stack([effects / upper, levels, overdraft])
        right = -self.excesses(cells.rates, np.zeros(levels.shape[1]))[rows] / scales[rows]

        shared = np.flatnonzero(np.bincount(cell, minlength=count) > (0 if whole else 1))
        sums = sparse.csr_array((1 / upper, (cell, np.arange(len(to)))), shape=(count, top.shape[1]))
        blocks, rights = [sparse.csr_array(top[1:]), sums[shared]], [right, np.ones(len(shared))]
        low, high = cells.edges.T
        for level in range(1, self.decisions if len(low) else 0):
            reached = (cells.base >= level).astype(float)
            rise = np.append((to >= level) - reached[cell], np.zeros(levels.shape[1] + 1))
            blocks.append((sums[low] - sums[high]) @ sparse.diags_array(rise))
            rights.append(reached[high] - reached[low])
        upper = np.append(upper, np.full(levels.shape[1] + 1, np.inf))
        matrix = sparse.vstack(blocks, format="csr")
        return Restricted(
            top[0], matrix, np.concatenate(rights), upper, cells, to, cell, rows, shared, scales
        )

    def levels(self, restricted: Restricted, solution: Floats) -> Floats:
        return np.asarray(solution[len(restricted.to) : -1] * self._sizes(restricted.scales))

    def exact(self, duals: Floats) -> Duals:
        """Valid multipliers near these."""
        return self.program.balanced({int(r): Fraction(duals[r]) for r in np.flatnonzero(duals > 0)})


def tally(mass: Floats, classes: Indices, count: int) -> Floats:
    """The mass of each class under each measure."""
    if mass.shape[1] < 4 * len(mass):
        members = sparse.csr_array(
            (np.ones(len(classes)), classes, np.arange(len(classes) + 1)), (len(classes), count)
        )
        return np.asarray(mass @ members)
    classes = classes.astype(np.intp, copy=False)
    return np.array([np.bincount(classes, row, count) for row in mass])


def _matrix(rows: Sequence[Mapping[int, Fraction]], width: int) -> sparse.csr_array:
    entries = np.array([max(to_float(number), 1e-300) for row in rows for number in row.values()])
    columns = np.array([column for row in rows for column in row], dtype=np.int64)
    return sparse.csr_array((entries, columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), width))
