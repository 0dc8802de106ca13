"""Block decomposition of the linear program, where each limit is about one site and the cost is a sum.

A site is a label of any observations axis. Each is solved alone, and the multipliers are put side by side.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl.model.expression import ONE, ZERO, Expression, terms_within
from decidsl.model.measures import Measure, Measures, mass
from decidsl.model.planes import groups
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Mixture
from decidsl.solve.linear.column_generation import Bound, Column, MasterSolution
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.spaces.partitions.base import Partitions, Region

_FEW_LIMITS, _FEW_POINTS = 4, 1000  # up to either, one program for all is as quick


@dataclass(frozen=True, eq=False)
class Block:
    space: Partitions
    program: Program
    points: Indices
    limits: list[int]  # the rows of the whole program that its own limits are


def blocks_of(space: Partitions, program: Program) -> list[Block]:
    """No blocks, unless the program falls apart."""
    measures, limits = program.measures, program.limits
    if len(limits) <= _FEW_LIMITS or measures.points <= _FEW_POINTS or program.cost.parts:
        return []
    for axis, length in enumerate(measures.shape):
        if not 1 < length <= 2 * len(limits) or length == measures.points:
            continue
        others = tuple(1 + other for other in range(len(measures.shape)) if other != axis)
        present = np.asarray(measures.present.reshape(-1, *measures.shape).any(axis=others))
        sites = [_sites(program, excess, present) for excess in program.excesses]
        if all(len(site) == 1 for site in sites):
            rows = [
                [r for r, limit_sites in zip(limits, sites, strict=True) if limit_sites == [site]]
                for site in range(length)
            ]
            found = [
                _block(space, program, axis, site, np.flatnonzero(present[:, site])) for site in range(length)
            ]
            if all(found):
                return [
                    Block(
                        part[0],
                        Program(*part, [program.excesses[r - 1] for r in rows[site]]),
                        points,
                        rows[site],
                    )
                    for site, (part, points) in enumerate(
                        zip(found, groups(measures.shape, [axis]), strict=True)
                    )
                    if part and len(part[0].measures)
                ]
    return []


def solve_blocks(
    root: Region, program: Program, blocks: Sequence[Block], solve: Callable[[Block], MasterSolution]
) -> MasterSolution:
    duals = {0: ONE}
    solved = []
    starts = {maximum: pieces.start for maximum, pieces in zip(program.maxima, program.pieces, strict=True)}
    for block in blocks:
        optimum = solve(block)
        rows = dict(enumerate([0, *block.limits]))
        for maximum, pieces in zip(block.program.maxima, block.program.pieces, strict=True):
            rows |= {r: starts[maximum] + r - pieces.start for r in pieces}
        theirs = {rows[r]: y for r, y in optimum.bound.duals.items()}
        if optimum.bound.refutes:
            return MasterSolution(root.bound(program, theirs))
        duals |= theirs
        solved.append(optimum)
    bound = _joint_bound(root, program, blocks, [each_optimum.bound.column for each_optimum in solved], duals)
    if not all(each_optimum.mixture for each_optimum in solved):
        return MasterSolution(bound)
    # The blocks' costs leave out only a constant, which their bounds leave out too.
    cost = bound.column.cost + sum(
        (each_optimum.cost or ZERO) - each_optimum.bound.column.cost for each_optimum in solved
    )
    return MasterSolution(
        bound, _side_by_side(program, blocks, [each_optimum.mixture for each_optimum in solved]), cost
    )


def _joint_bound(
    root: Region, program: Program, blocks: Sequence[Block], columns: Sequence[Column], duals: Duals
) -> Bound:
    """The blocks' cheapest partitions make the whole's, which would be priced in far longer numbers."""
    if any(column.ties is not None or column.flows for column in columns):
        return root.bound(program, duals)
    [(_, choice)] = _side_by_side(program, blocks, [[(ONE, column.choice)] for column in columns])
    losses = program.losses(duals)
    return Bound(program, duals, losses, Column(losses.total(root.sums(choice)), choice))


def _sites(program: Program, excess: Expression, present: Indices) -> list[int]:
    rows = [program.positions[m] for term in terms_within([excess]) for m in term.weights]
    return list(np.flatnonzero(present[rows].any(axis=0)).tolist())


def _block(
    space: Partitions, program: Program, axis: int, site: int, rows: Indices
) -> tuple[Partitions, Expression] | None:
    """Each measure is taken given the site, so the cost's weights shrink by the site's share of it."""
    each = list[Measure]()
    weights = {}
    positions = {}
    numbers = {row: m for m, row in space.positions.items()}
    for row in rows.tolist():
        measure, m = space.measures.each[row], numbers[row]
        factors = tuple(
            factor.take([site], axis=axis) if factor.shape[axis] > 1 else factor for factor in measure.factors
        )
        positions[m] = len(each)
        each.append(replace(measure, factors=factors, total=mass(factors)))
        if m in program.cost.weights:
            weights[m] = tuple(
                weight * Fraction(each[-1].total, measure.total) for weight in program.cost.weights[m]
            )
    shape = tuple(1 if other == axis else length for other, length in enumerate(space.measures.shape))
    block_space = space.within_label(axis, Measures(shape, each), positions)
    return (block_space, Expression(ZERO, weights)) if block_space else None


def _side_by_side(program: Program, blocks: Sequence[Block], mixtures: Sequence[Mixture]) -> Mixture:
    """One draw from 0 to 1 picks a partition in every block."""
    partition = np.zeros(program.measures.points, dtype=np.int32)
    changes = []
    for block, ((reached, first), *rest) in zip(blocks, mixtures, strict=True):
        partition[block.points] = first
        for share, choice in rest:
            changes.append((reached, block.points, choice))
            reached += share
    mixture = []
    before = ZERO
    for reached, points, choice in sorted(changes, key=lambda change: change[0]):
        if reached > before:
            mixture.append((reached - before, partition.copy()))
        partition[points], before = choice, reached
    return sorted([*mixture, (ONE - before, partition)], key=lambda pair: -pair[0])
