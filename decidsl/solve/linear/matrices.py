"""A program's rows in floats, and what moving a cell from one decision to another does to them."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np
from scipy import sparse

from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.expression import ONE
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.formulation import Constraints, Unknowns, Variables
from decidsl.solve.linear.program import Program

TINY = 1e-300  # near the least float: it keeps a coefficient or a divisor from being 0
# With more decisions, and no larger blocks, the blocks are cut out of a dense table sooner.
_FEW_DECISIONS, _SMALL_BLOCK = 20, 2000


@frozen(eq=False)
class Cells:
    """Groups of points that decide alike. Each starts from `base`, and may move to an `allowed` decision."""

    mass: Floats  # by measure and cell
    base: Indices
    allowed: Mask
    rows: sparse.csr_array | None = None  # from `Partitions.rows`


def coefficients(program: Program) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array]:
    """By row: weights by decision and measure, uses of epigraph variables, and the one that it bounds."""
    rows = program.rows
    measures = len(program.measures)
    maxima = len(program.maxima)
    weights = [
        {d * measures + m: w for m, by_outcome in row.weights.items() for d, w in enumerate(by_outcome) if w}
        for row in rows
    ]
    return (
        _matrix(weights, program.outcomes * measures),
        _matrix([row.uses for row in rows], maxima),
        _matrix([{} if row.owner is None else {row.owner: ONE} for row in rows], maxima),
    )


def activities_at(weights: sparse.csr_array, mass: sparse.csr_array) -> sparse.csr_array:
    """What each decision at each cell adds to each row. `mass` is by measure and cell."""
    return sparse.csr_array(
        weights @ sparse.block_diag([mass] * (weights.shape[1] // mass.shape[0]), format="csr")
    )


def chance_unknowns(
    activities: sparse.csr_array, decisions: int, rows: sparse.csr_array | None
) -> tuple[Unknowns, Floats]:
    """Sparse unknowns: at each cell, the chance of each decision but the first.

    With them comes each row's activity if the first is always made. `rows` are from `Partitions.rows`.
    """
    count = activities.shape[1] // decisions
    size = count * (decisions - 1)
    chances = Variables.of("chance", size, bounds=[np.zeros(size), np.ones(size)])
    others = sparse.hstack([sparse.eye_array(count)] * (decisions - 1), format="csr")
    change = sparse.vstack([-others, sparse.eye_array(size)], format="csr")
    at_first = np.arange(count * decisions) < count
    constraints = [Constraints("one decision", others @ chances.variable <= 1)] * (decisions > 2)
    if rows is not None and rows.shape[0]:
        constraints.append(Constraints("order", (rows @ change) @ chances.variable + rows @ at_first <= 0))
    return Unknowns(chances, activities @ change, constraints), activities @ at_first


def chances_in(solution: Floats, count: int, decisions: int) -> Floats:
    """By cell and decision, from the values of those unknowns."""
    others = solution[: count * (decisions - 1)].reshape(decisions - 1, count).T
    return np.column_stack([1 - others.sum(axis=1), others])


@frozen(eq=False)
class Moves:
    """Each takes a `cell` `to` a decision. It runs from 0 to `upper`, where it is wholly made."""

    to: Indices
    cell: Indices
    upper: Floats
    shared: Indices  # the cells whose moves a constraint adds up

    def __len__(self) -> int:
        return len(self.to)


def cell_unknowns(
    weights: sparse.csr_array, cells: Cells, least_unit: float | None
) -> tuple[Unknowns, Moves]:
    """The unknowns of a problem that is restricted to some cells: how far each moves from its base.

    Every move runs from 0 to 1, so that it can be binary. With `least_unit` it is measured by its largest
    effect instead, so that light and heavy cells meet the same tolerance.
    """
    decisions, count = cells.allowed.shape
    to, cell = np.nonzero(cells.allowed & (np.arange(decisions)[:, None] != cells.base))
    effects = _effects(weights, cells, to, cell)
    columns = np.arange(len(to))
    upper = np.abs(effects).max(axis=0, initial=least_unit) if least_unit else np.ones(len(to))
    effects /= upper
    moves = Variables.of("move", len(to), bounds=[np.zeros(len(to)), np.nan_to_num(upper, nan=1.0)])
    constraints = []
    shared = np.flatnonzero(np.bincount(cell, minlength=count) > (1 if least_unit else 0))
    if len(shared):
        moved = sparse.csr_array((1 / upper, (cell, columns)), shape=(count, len(to)))
        constraints.append(Constraints("one decision", moved[shared] @ moves.variable <= 1))
    if cells.rows is not None and len(to):
        shape = decisions * count, len(to)
        gain, loss = (
            sparse.csr_array((1 / upper, (d * count + cell, columns)), shape) for d in (to, cells.base[cell])
        )
        at_base = cells.rows @ (np.arange(decisions)[:, None] == cells.base).ravel()
        constraints.append(Constraints("order", (cells.rows @ (gain - loss)) @ moves.variable + at_base <= 0))
    return Unknowns(moves, sparse.csr_array(effects), constraints), Moves(to, cell, upper, shared)


def _effects(weights: sparse.csr_array, cells: Cells, to: Indices, cell: Indices) -> Floats:
    """What each move adds to each row."""
    decisions = len(cells.allowed)
    mass = cells.mass
    weights = weights.tocsc()
    # With row generation, the few rows rest on few of the measures.
    used = np.diff(weights.indptr).reshape(decisions, -1).any(axis=0)
    if 2 * used.sum() < len(used):
        mass, weights = mass[used], weights[:, np.tile(used, decisions)]
    measures = len(mass)
    source = cells.base[cell]
    effects = np.zeros((weights.shape[0], len(to)))
    blocks_are_small = decisions > _FEW_DECISIONS and len(effects) * measures <= _SMALL_BLOCK
    table = weights.toarray() if blocks_are_small else weights
    for d in np.union1d(to, source):
        block = table[:, d * measures : (d + 1) * measures]
        arriving = slice(*np.searchsorted(to, [d, d + 1]))
        leaving = np.flatnonzero(source == d)
        effects[:, arriving] += block @ mass.take(cell[arriving], axis=1)
        effects[:, leaving] -= block @ mass.take(cell[leaving], axis=1)
    return effects


def _matrix(rows: Sequence[Mapping[int, Fraction]], width: int) -> sparse.csr_array:
    floats = (to_float(number) for row in rows for number in row.values())
    entries = np.array([math.copysign(max(abs(number), TINY), number) for number in floats])
    columns = np.array([column for row in rows for column in row], dtype=np.int64)
    return sparse.csr_array((entries, columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), width))
