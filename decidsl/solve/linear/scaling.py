"""Row and column scaling, so that HiGHS's absolute tolerances are relative to each budget.

One elastic variable lets the limits be broken at a price, so that every LP has an optimum.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices
from decidsl.solve.formulation import Formulation, formulate, restricted_terms
from decidsl.solve.linear.matrices import Cells, Moves, cell_unknowns, coefficients
from decidsl.solve.linear.program import Program
from decidsl.solve.linear.standard_form import LinearProgram, standard_form

_ELASTIC_PRICE = 1e5  # in scaled units: above any usual multiplier, yet it leaves the cost its digits
LEAST_UNIT = 1e-6  # nothing is measured in less than this share of its size, so scaled numbers stay moderate
_NO_SCALE = 1e-140  # a row this small holds only probabilities that were raised to `FAINT`
_FEW_CLASSES = 16  # up to here a dense product beats a sparse one
_FEW_MEASURES, _LONG_RUN = 8, 16  # past both, adding up each run first saves time
_LARGEST = 1e14  # HiGHS refuses more
_NOISE = 1e-13  # a scaled value this small is rounding; HiGHS's own tolerances are a thousand times wider


@frozen(eq=False)
class RestrictedLP:
    """Some `rows` of the program, on some cells. After the moves come the epigraph and elastic variables."""

    formulation: Formulation | None  # None if its numbers are beyond what HiGHS takes
    moves: Moves
    cells: Cells
    rates: Floats  # by measure and decision, for all of X when no cell moves
    rows: Indices
    scales: Floats

    @cached_property
    def lp(self) -> LinearProgram:
        assert self.formulation
        return standard_form(self.formulation)

    def chances(self, solution: Floats) -> Floats:
        """The probability of each decision in each cell."""
        moved = solution[: len(self.moves.to)]
        chances = np.zeros(self.cells.allowed.shape)
        chances[self.moves.to, self.moves.cell] = np.where(moved > _NOISE, moved / self.moves.upper, 0)
        stays = 1 - chances.sum(axis=0)
        chances[self.cells.base, np.arange(len(stays))] = np.where(stays > 10 * _NOISE, stays, 0)
        return chances

    def duals(self, scaled: Floats) -> Floats:
        """A multiplier for every row of the program, in its own units."""
        duals = np.zeros(len(self.scales))
        duals[self.rows] = np.where(scaled[: len(self.rows)] > _NOISE / 10, scaled[: len(self.rows)], 0)
        duals[0] = 1
        return np.asarray(duals * self.scales[0] / self.scales)


class ScaledProgram:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.decisions = program.outcomes
        self._weights, self._uses, self._owners = coefficients(program)
        self._epigraphs = self._uses - self._owners
        self.budgets = program.float_budgets()

    def weights(self, duals: Floats) -> Floats:
        """The Bayesian loss for each decision and measure, with each measure's least taken off."""
        weights = (duals @ self._weights).reshape(self.decisions, -1)
        return np.asarray(weights - weights.min(axis=0))

    def constant(self, duals: Floats) -> float:
        """What the Bayesian cost has besides those losses."""
        least = (duals @ self._weights).reshape(self.decisions, -1).min(axis=0)
        return float(least.sum() - duals @ self.budgets)

    def activities(self, rates: Floats, epigraphs: Floats | None = None) -> tuple[Floats, Floats]:
        """The left side of each row, and the epigraph variables: by default the least possible."""
        direct = self._weights @ rates.T.ravel()
        if epigraphs is None:
            epigraphs = np.zeros(len(self.program.maxima))
            for j, pieces in reversed(list(enumerate(self.program.pieces))):
                piece_rows = slice(pieces.start, pieces.stop)
                nested = any(self.program.rows[r].uses for r in pieces)
                inner = self._uses[piece_rows] @ epigraphs if nested else 0
                epigraphs[j] = max(0, (direct[piece_rows] + inner - self.budgets[piece_rows]).max())
        return direct + self._uses @ epigraphs, epigraphs

    def excesses(self, rates: Floats, epigraphs: Floats) -> Floats:
        return np.asarray(self._weights @ rates.T.ravel() + self._epigraphs @ epigraphs - self.budgets)

    def scales(self, rates: Floats, aim: float) -> Floats:
        """What counts as 1 in each row: its budget, or for the cost `aim`. Tolerances are then relative.

        No row starts from more than a million of its units; a later, better start refines it.
        """
        activities, _ = self.activities(rates)
        scales = np.maximum(np.abs(self.budgets), LEAST_UNIT * activities)
        scales[0] = max(scales[0], aim)
        outer = scales[: self.program.limits.stop]
        outer[outer < _NO_SCALE] = 1
        for pieces, size in zip(self.program.pieces, self._sizes(scales), strict=True):
            scales[pieces.start : pieces.stop] = np.maximum(scales[pieces.start : pieces.stop], size)
        return np.asarray(scales)

    def _sizes(self, scales: Floats) -> Floats:
        """What counts as 1 in each epigraph variable: as much as fills the tightest row that uses it."""
        sizes = np.zeros(len(self.program.maxima))
        uses = self._uses.tocsc()
        owners = [row.owner for row in self.program.rows]
        for j in range(len(sizes)):
            entries = slice(uses.indptr[j], uses.indptr[j + 1])
            users = zip(uses.indices[entries], uses.data[entries], strict=True)
            sizes[j] = min(max(scales[r], 0 if owners[r] is None else sizes[owners[r]]) / c for r, c in users)
        return sizes

    def restricted(
        self,
        cells: Cells,
        rates: Floats,
        scales: Floats,
        rows: Indices,
        *,
        binary: bool = False,
        zoom: float = 1,
    ) -> RestrictedLP:
        """The problem on these cells and rows, where no move gives these rates. `zoom` magnifies its cost."""
        every = np.concatenate([[0], rows])
        per_unit = sparse.diags_array(1 / scales[every])
        sizes = self._sizes(scales)
        # In the rows of a space, every move has an effect of 1.
        unit = None if binary else LEAST_UNIT if cells.rows is None else 1.0
        unknowns, moves = cell_unknowns(per_unit @ self._weights[every], cells, unit)
        uses, owners = ((per_unit @ part[every]).toarray() * sizes for part in (self._uses, self._owners))
        constants = self.excesses(rates, np.zeros(len(sizes)))[every] / scales[every]
        constants[0] = 0
        if zoom != 1:
            magnified = sparse.diags_array(np.append(zoom, np.ones(len(rows))))
            unknowns = replace(unknowns, activities=magnified @ unknowns.activities)
            uses = magnified @ uses
        terms = restricted_terms(constants, uses, owners, int((rows < self.program.limits.stop).sum()))
        is_usable = (
            in_range(constants, uses, owners, sparse.csr_array(unknowns.activities).data)
            and (moves.upper > 0).all()
        )
        formulation = formulate(terms, unknowns, penalty=zoom * _ELASTIC_PRICE) if is_usable else None
        return RestrictedLP(formulation, moves, cells, rates, rows, scales)

    def epigraphs(self, restricted: RestrictedLP, solution: Floats) -> Floats:
        return np.asarray(solution[len(restricted.moves) : -1] * self._sizes(restricted.scales))


def in_range(*numbers: Floats) -> bool:
    """Whether HiGHS takes them."""
    return all((np.abs(part) < _LARGEST).all() for part in numbers)


def tally(mass: Floats, classes: Indices, count: int) -> Floats:
    """The mass of each class under each measure."""
    if count == len(classes) and (classes == np.arange(count)).all():
        return mass
    if len(mass) > _FEW_MEASURES:  # under an order, a class is a few long runs of points
        starts = np.flatnonzero(np.diff(classes, prepend=-1))
        if len(starts) * _LONG_RUN < len(classes):
            mass, classes = np.add.reduceat(mass, starts, axis=1), classes[starts]
    if count <= min(_FEW_CLASSES, len(mass) // 4):
        return mass @ np.eye(count)[classes]
    if mass.shape[1] < 4 * len(mass):
        members = sparse.csr_array(
            (np.ones(len(classes)), classes, np.arange(len(classes) + 1)), (len(classes), count)
        )
        return np.asarray(mass @ members)
    classes = classes.astype(np.intp, copy=False)
    return np.array([np.bincount(classes, row, count) for row in mass])
