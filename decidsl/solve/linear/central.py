"""Central multipliers, where many are optimal.

The simplex method ends at a vertex of the optimal ones, where decisions tie at many points and a
symmetric task has a lopsided prior. Their analytic centre has neither fault. It is found by cutting
planes: one row for each point and decision that turns out to matter. Exact pricing confirms the result.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import sparse

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.answer import Multipliers
from decidsl.model.expression import ONE, ZERO, Expression
from decidsl.model.rationals import Floats
from decidsl.model.strategy import Strategy
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.linear.highs import best_values
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.linear.standard_form import LinearProgram
from decidsl.solve.spaces.partitions.base import Region

Plane = tuple[Fraction, ...]  # a linear form in the multipliers of the tight rows, each times its size

_MOST_ROWS = 40  # with more tight rows, no one reads the multipliers
_MOST_ROUNDS = 20
_NEWTON_STEPS = 100
_CONVERGED = 1e-12  # a Newton decrement that leaves the centre right to nearly all of a float's digits
_NOISE = 1e-11  # relative costs within this of each other may be equal
_PARTS = 10**6  # the denominators that a multiplier may have: symmetry's 1/3 comes out exactly


def central_multipliers(
    root: Region, equalities: Collection[Expression], relaxed: MasterSolution, clock: Clock
) -> Multipliers:
    """The multipliers of a randomized optimum, or more central ones that prove the same bound."""
    bound = relaxed.bound
    if relaxed.settled and relaxed.degenerate and len(bound.duals) <= _MOST_ROWS and not clock.expired:
        program = bound.program
        sizes = _tight_rows(root, equalities, relaxed)
        strategy = Strategy.mixing(program.outcomes, relaxed.mixture)
        if len(sizes) <= _MOST_ROWS and (duals := _Face(program, sizes, strategy).centre(clock)):
            central = root.bound(program, duals)
            bound = central if central.cost == relaxed.cost else bound
    return bound.multipliers


def _tight_rows(
    root: Region, equalities: Collection[Expression], relaxed: MasterSolution
) -> dict[int, Fraction]:
    """The rows that may have a multiplier, each with the size of its terms. The cost's row is last."""
    program = relaxed.bound.program
    common = math.lcm(*(share.denominator for share, _ in relaxed.mixture))
    mixed = np.sum(
        [program.values(root.sums(partition)) * int(share * common) for share, partition in relaxed.mixture],
        0,
    )
    values = [Fraction(top, scale * common) for top, scale in zip(mixed, program.scales, strict=True)]
    for maximum, pieces in reversed(list(enumerate(program.pieces))):
        height = max(values[r] for r in pieces)
        for r, row in enumerate(program.rows):
            values[r] += height * row.uses[maximum] if maximum in row.uses else 0
    heights = [max(values[r] for r in pieces) for pieces in program.pieces]
    # The two sides of an `=` could rise together without end, so they keep the signs that they have.
    sides = [excess in equalities for excess in program.excesses]
    tight = [r for r in program.limits if not values[r] and (r in relaxed.bound.duals or not sides[r - 1])]
    tight += [
        r for piece, top in zip(program.pieces, heights, strict=True) for r in piece if values[r] == top
    ]
    return {r: values[r] + program.rows[r].budget or ONE for r in [*tight, 0]}


class _Face:
    """The cone of multipliers under which the strategy makes only cheapest decisions."""

    def __init__(self, program: Program, sizes: dict[int, Fraction], strategy: Strategy) -> None:
        self._program, self._sizes, self._strategy = program, sizes, strategy
        self._made = (strategy.chances() > 0).argmax(axis=1)[strategy.choice]

    def centre(self, clock: Clock) -> Duals | None:
        """The analytic centre of the cone. None if the multipliers are unique, or if floats fail."""
        count = len(self._sizes)
        equations = [*self._balances(), *self._ties()]
        sides = {tuple(Fraction(i == j) for j in range(count)): None for i in range(count)}
        for _ in range(_MOST_ROUNDS):
            basis = _null_space(equations, count)
            if basis.ncols() < 2 or clock.expired:
                return None
            planes, rows = _within(list(sides), basis)
            if (inside := _interior(rows, clock)) is None:
                return None
            if (flat := rows @ inside < 1 / 2).any():
                equations += [plane for plane, is_flat in zip(planes, flat, strict=True) if is_flat]
                continue
            duals = self._duals(basis, _analytic_centre(rows, _floats(basis).sum(axis=0), inside))
            if duals is None or not (cuts := [cut for cut in self._cuts(duals) if cut not in sides]):
                return duals
            sides |= dict.fromkeys(cuts)
        return None

    def _balances(self) -> Iterator[Plane]:
        """The equations by which the pieces of each maximum share the weight that it is given."""
        rows = self._program.rows
        for j in range(len(self._program.maxima)):
            yield tuple(
                (rows[r].uses.get(j, ZERO) - (rows[r].owner == j)) / s for r, s in self._sizes.items()
            )

    def _ties(self) -> Iterator[Plane]:
        """The equations that tie the decisions of a random choice. Any left out come up as cuts."""
        strategy = self._strategy
        for point in np.flatnonzero(strategy.randomized)[:_MOST_ROWS].tolist():
            lot = strategy.lot(strategy.choice[point])
            yield from (self._extra(point, d) for d, p in enumerate(lot) if p and d != self._made[point])

    def _cuts(self, duals: Duals) -> list[Plane]:
        """The planes where another decision is cheaper by the largest share, symmetric ones together."""
        costs = self._program.losses(duals).floats(points := np.arange(len(self._made)))
        made_costs = costs[self._made, points]
        shares = (made_costs - costs) / np.where(made_costs > 0, made_costs, np.inf)
        worst = np.argwhere(shares > max(shares.max() - _NOISE, _NOISE))[:_MOST_ROWS]
        return [self._extra(point, decision) for decision, point in worst.tolist()]

    def _extra(self, point: int, decision: int) -> Plane:
        """What a decision costs more than the one that is made, scaled so that like points are alike."""
        measures = self._program.measures
        made = self._made[point]
        column = measures.columns(np.array([point]))[:, 0]
        totals = measures.totals
        extra = [
            sum(
                (
                    (w[decision] - w[made]) * Fraction(column[m], totals[m])
                    for m, w in self._program.rows[r].weights.items()
                ),
                ZERO,
            )
            / size
            for r, size in self._sizes.items()
        ]
        largest = max(map(abs, extra)) or ONE
        return tuple(number / largest for number in extra)

    def _duals(self, basis: fmpq_mat, centre: Floats) -> Duals | None:
        """Short numbers for the free multipliers, and the others exactly."""
        sizes = list(self._sizes.values())
        free = [sizes[i] for i in _free_rows(basis)]
        if not np.isfinite(centre).all() or centre.min() <= 0 or _free_rows(basis)[-1] != len(sizes) - 1:
            return None
        rough = [Fraction(z) / size for z, size in zip(centre.tolist(), free, strict=True)]
        rough = [y / rough[-1] for y in rough]
        short = [y.limit_denominator(math.ceil(_PARTS / min(y, ONE))) for y in rough]
        scaled = basis * _matrix([(y * size,) for y, size in zip(short, free, strict=True)])
        found = [Fraction(int(u.p), int(u.q)) / size for u, size in zip(scaled.entries(), sizes, strict=True)]
        return (
            None if min(found) < 0 else {r: y for r, y in sorted(zip(self._sizes, found, strict=True)) if y}
        )


def _matrix(rows: Sequence[Plane]) -> fmpq_mat:
    return fmpq_mat([[fmpq(number.numerator, number.denominator) for number in row] for row in rows])


def _floats(matrix: fmpq_mat) -> Floats:
    return np.array([[to_float(Fraction(int(q.p), int(q.q))) for q in row] for row in matrix.tolist()])


def _null_space(equations: Sequence[Plane], count: int) -> fmpq_mat:
    """A basis of the null space. The free variables are the last that can be; each column ends in its 1."""
    echelon, rank = _matrix([*equations, (ZERO,) * count]).rref()
    pivots = [next(j for j in range(count) if echelon[i, j]) for i in range(rank)]
    basis = fmpq_mat(count, count - rank)
    for column, j in enumerate(sorted({*range(count)} - {*pivots})):
        basis[j, column] = 1
        for i, pivot in enumerate(pivots):
            basis[pivot, column] = -echelon[i, j]
    return basis


def _free_rows(basis: fmpq_mat) -> list[int]:
    return [max(i for i in range(basis.nrows()) if basis[i, j]) for j in range(basis.ncols())]


def _within(planes: Sequence[Plane], basis: fmpq_mat) -> tuple[list[Plane], Floats]:
    """The planes that are not 0 all over the null space, and their rows in its terms."""
    kept, rows = [], []
    for plane, row in zip(planes, (_matrix(planes) * basis).tolist(), strict=True):
        if largest := max(map(abs, row)):
            kept.append(plane)
            rows.append([number / largest for number in row])
    return kept, _floats(fmpq_mat(rows))


def _interior(rows: Floats, clock: Clock) -> Floats | None:
    """A point of the cone at which each row is at least 1, unless it is 0 all over the cone."""
    if (rows >= 0).all():
        return np.ones(rows.shape[1])
    count, free = rows.shape
    cost = np.repeat([0.0, -1.0], [free, count])
    upper = np.repeat([np.inf, 1.0], [free, count])
    matrix = sparse.csr_array(np.hstack([-rows, np.eye(count)]))
    right = np.zeros(count)
    values = best_values(LinearProgram(cost, matrix, right, right != 0, 0 * cost, upper, cost > 0), clock)
    return None if values is None else values[:free]


def _analytic_centre(rows: Floats, total: Floats, start: Floats) -> Floats:
    """Maximizes Σ log(row · z) - total · z by Newton's method, damped so as to stay inside."""
    point = start * len(rows) / (total @ start)
    for _ in range(_NEWTON_STEPS):
        scaled = rows / (rows @ point)[:, None]
        gradient = scaled.sum(axis=0) - total
        if not np.isfinite(scaled).all() or not np.isfinite(gradient).all():
            break
        inverse = np.linalg.pinv(scaled)
        step = inverse @ (gradient @ inverse)
        decrement = float(np.linalg.norm(scaled @ step))
        point = point + step / (1 + decrement)
        if decrement < _CONVERGED:
            break
    return np.asarray(point)
