"""A linear term as a sum over blocks. A block is a state, or a step of a continuous axis's grid.

The strategy of an interval on labels decides its steps. A label is outside the interval just if the step
after it lies below, or the step before it above.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO, Expression, combine
from decidsl.model.membership import IN
from decidsl.model.rationals import Integers, divisor, fit, padded
from decidsl.model.task import Task

Source = tuple[int, int | None]  # an excess, and any piece of its one maximum


@frozen(eq=False)
class Gains:
    """constant + unit · Σ values[b - first, x], over each observation x and each block b in its set."""

    constant: Fraction
    unit: Fraction
    first: int
    values: Integers

    def of_block(self, block: int) -> "Gains":
        """The part of the sum in one block, with no constant."""
        row = block - self.first
        return Gains(ZERO, self.unit, block, self.values[row : row + 1] if row >= 0 else self.values[:0])

    def dense(self, blocks: int) -> Integers:
        return padded(self.values, [(self.first, blocks - self.first - len(self.values)), (0, 0)])


@frozen(eq=False)
class BlockLimits:
    """The limits that rest on one block each, and the positions of the excesses that link several."""

    limits: Sequence[Mapping[Source, Gains]]  # by block
    linking: Sequence[int]


def is_on_labels(task: Task) -> bool:
    return task.sets is not None and task.sets.kind == "intervals" and not task.sets.is_continuous


def shape_of(task: Task) -> tuple[int, int]:
    """The numbers of blocks and of observations."""
    parts = len(task.observations[0])
    return parts + is_on_labels(task), task.points // parts


def limits_by_block(task: Task, excesses: Sequence[Expression]) -> BlockLimits:
    limits: list[dict[Source, Gains]] = [{} for _ in range(shape_of(task)[0])]
    linking = []
    for position, excess in enumerate(excesses):
        found = _within_blocks(task, excess)
        if found is None:
            linking.append(position)
        for piece, gains in (found or {}).items():
            limits[gains.first][position, piece] = gains
    return BlockLimits(limits, linking)


def _within_blocks(task: Task, excess: Expression) -> dict[int | None, Gains] | None:
    """The excess as limits on single blocks, one for each piece of its maximum. None if it links blocks.

    A limit that always holds is left out.
    """
    terms: dict[int | None, Expression] = {None: excess}
    if len(excess.parts) == 1:
        [(maximum, factor)] = excess.maxima
        rest = Expression(excess.constant, excess.weights)
        terms = {n: combine([(ONE, rest), (factor, piece)]) for n, piece in enumerate(maximum.pieces)}
    found = {}
    for piece, term in terms.items():
        gains = None if term.parts else gains_of(task, term)
        if gains is None or len(gains.values) > 1 or (not len(gains.values) and gains.constant > 0):
            return None
        if len(gains.values):
            found[piece] = gains
    return found


def gains_of(task: Task, term: Expression) -> Gains | None:
    """The term's linear part as a sum over blocks. None if a block's side of an interval matters."""
    size = shape_of(task)[1]
    entries = {m: task.measures.entries(m) for m in term.weights}
    first = min((int(points[0]) // size for points, _ in entries.values()), default=0)
    stop = max((int(points[-1]) // size + 1 for points, _ in entries.values()), default=0)
    totals = task.measures.totals
    outside = [{m: (row[side] - row[IN]) / totals[m] for m, row in term.weights.items()} for side in (0, -1)]
    common = math.lcm(*(weight.denominator for side in outside for weight in side.values()))

    def laid_out(weights: Mapping[int, Fraction]) -> Integers:
        sums = np.zeros((stop - first) * size, dtype=object)
        for m, (points, numerators) in entries.items():
            sums[points - first * size] += numerators.astype(object) * int(weights[m] * common)
        return sums.reshape(-1, size)

    below = laid_out(outside[0])
    above = laid_out(outside[1]) if len(task.decisions) > IN + 1 else below
    if is_on_labels(task) and entries:
        zeros = np.zeros((1, size), dtype=object)
        last = above[-1:] if stop == len(task.observations[0]) else zeros
        below, above = np.vstack([below, last]), np.vstack([zeros if first else below[:1], above])
    if above is not below and (below != above).any():
        return None
    constant = term.constant + sum(row[IN] for row in term.weights.values()) + Fraction(below.sum(), common)
    used = np.flatnonzero((below != 0).any(axis=1))
    low, high = (int(used[0]), int(used[-1]) + 1) if len(used) else (0, 0)
    unit = divisor(below) or 1
    return Gains(constant, Fraction(unit, common), first + low, fit(-below[low:high] // unit))
