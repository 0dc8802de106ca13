"""The linear program, written once: for the whole of X, or for aggregated cells.

`solve` scales it in `floating/scaling.py`. `to_cvxpy` and `export` give it the user's names in `named.py`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import sparse

from decidsl.base.numerals import to_float
from decidsl.model.expression import ONE
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.linear.program import Program

TINY = 1e-300  # near the least float: it keeps a coefficient or a divisor from being 0
_FEW_DECISIONS, _SMALL_BLOCK = (
    20,
    2000,
)  # past the one and up to the other, dense blocks are quicker to cut out


@dataclass(frozen=True, eq=False)
class Cells:
    """Groups of points that decide alike. Each starts from `base`, and may move to an `allowed` decision.

    A base past the last decision is none: that cell's moves are its chances, and must sum to 1.
    """

    mass: Floats  # by measure and cell
    base: Indices
    allowed: Mask
    rows: sparse.csr_array | None = None  # from `Space.rows`


@dataclass(frozen=True, eq=False)
class LinearProgram:
    """Minimize cost · v for matrix · v ≤ right and 0 ≤ v ≤ upper.

    The first columns each move a `cell` `to` a decision. The rows are the limits and the maxima's pieces,
    one for each cell in `shared` that adds up its moves, and those of the strategy space.
    """

    cost: Floats
    matrix: sparse.csr_array
    right: Floats
    upper: Floats
    to: Indices
    cell: Indices
    shared: Indices


def coefficients(program: Program) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array]:
    """By row: weights by decision and measure, uses of epigraph variables, and the one that it bounds."""
    rows, measures, maxima = program.rows, len(program.space.measures), len(program.maxima)
    weights = [
        {d * measures + m: w for m, own in row.weights.items() for d, w in enumerate(own) if w}
        for row in rows
    ]
    return (
        _matrix(weights, program.space.decisions * measures),
        _matrix([row.uses for row in rows], maxima),
        _matrix([{} if row.owner is None else {row.owner: ONE} for row in rows], maxima),
    )


def linear_program(
    weights: sparse.csr_array, others: Floats, right: Floats, cells: Cells, least_unit: float | None = None
) -> LinearProgram:
    """The cost and then each row is weights · (change in rates) + others · (further columns).

    Every move runs from 0 to 1, so that it can be binary. With `least_unit` it is measured by its largest
    effect instead, so that light and heavy cells meet the same tolerance.
    """
    (decisions, count), mass, weights = cells.allowed.shape, cells.mass, weights.tocsc()
    # With row generation, the few rows rest on few of the measures.
    used = np.diff(weights.indptr).reshape(decisions, -1).any(axis=0)
    if 2 * used.sum() < len(used):
        mass, weights = mass[used], weights[:, np.tile(used, decisions)]
    measures = len(mass)
    to, cell = np.nonzero(cells.allowed & (np.arange(decisions)[:, None] != cells.base))
    columns, source, width = np.arange(len(to)), cells.base[cell], len(to) + others.shape[1]
    top = np.zeros((len(others), width))
    effects, top[:, len(to) :] = top[:, : len(to)], others
    blocks_are_small = decisions > _FEW_DECISIONS and len(others) * measures <= _SMALL_BLOCK
    table = weights.toarray() if blocks_are_small else weights
    for d in np.union1d(to, source[source < decisions]):
        own = table[:, d * measures : (d + 1) * measures]
        arriving, leaving = slice(*np.searchsorted(to, [d, d + 1])), np.flatnonzero(source == d)
        effects[:, arriving] += own @ mass.take(cell[arriving], axis=1)
        effects[:, leaving] -= own @ mass.take(cell[leaving], axis=1)
    upper = np.abs(effects).max(axis=0, initial=least_unit) if least_unit else np.ones(len(to))
    effects /= upper

    shared = np.flatnonzero(np.bincount(cell, minlength=count) > (1 if least_unit else 0))
    sums = sparse.csr_array((1 / upper, (cell, columns)), shape=(count, width))
    blocks, rights = [sparse.csr_array(top[1:]), sums[shared]], [right, np.ones(len(shared))]
    if cells.rows is not None:
        shape, chances = ((decisions + 1) * count, width), slice(decisions * count)
        gain, loss = (sparse.csr_array((1 / upper, (d * count + cell, columns)), shape) for d in (to, source))
        blocks.append(cells.rows @ (gain - loss)[chances])
        rights.append(0 - cells.rows @ (np.arange(decisions)[:, None] == cells.base).ravel())
    upper, matrix = np.append(upper, np.full(others.shape[1], np.inf)), sparse.vstack(blocks, format="csr")
    return LinearProgram(top[0], matrix, np.concatenate(rights), upper, to, cell, shared)


def _matrix(rows: Sequence[Mapping[int, Fraction]], width: int) -> sparse.csr_array:
    floats = (to_float(number) for row in rows for number in row.values())
    entries = np.array([math.copysign(max(abs(number), TINY), number) for number in floats])
    columns = np.array([column for row in rows for column in row], dtype=np.int64)
    return sparse.csr_array((entries, columns, np.cumsum([0, *map(len, rows)])), shape=(len(rows), width))
