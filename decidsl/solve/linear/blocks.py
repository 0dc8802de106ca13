"""Block decomposition of the linear program, where each limit is about one site and the cost is a sum.

A site is a label of any observations axis, or a group of cells. Each is solved alone, and the multipliers are
put side by side.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO, Expression, terms_within
from decidsl.model.measures import Measure, Measures, integer_kind, mass
from decidsl.model.planes import groups
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Mixture
from decidsl.solve.linear.column_generation import Bound, Column, MasterSolution
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.spaces.partitions.base import Partitions, Region

_FEW_LIMITS, _FEW_POINTS = 4, 1000  # up to either, one program for all is as quick


@frozen(eq=False)
class Block:
    space: Partitions
    program: Program
    points: Indices
    limits: list[int]  # the rows of the whole program that its own limits are


@frozen(eq=False)
class Sites:
    axis: int | None  # None for the groups of the cells that occur
    of_point: Indices
    points: Sequence[Indices]


def blocks_of(space: Partitions, program: Program) -> list[Block]:
    """Splits the program into blocks that share no limit. Empty if it does not fall apart."""
    measures, limits = program.measures, program.limits
    if len(limits) <= _FEW_LIMITS or measures.points <= _FEW_POINTS or program.cost.parts:
        return []
    for sites in _divisions(space, 2 * len(limits)):
        present = np.zeros((len(measures), len(sites.points)), dtype=bool)
        for row in range(len(measures)):
            present[row, sites.of_point[measures.entries(row)[0]]] = True
        owners = [_sites(program, excess, present) for excess in program.excesses]
        if all(len(owner) == 1 for owner in owners):
            blocks = [
                _block(space, program, sites, site, np.flatnonzero(present[:, site]), owners)
                for site in np.flatnonzero(present.any(axis=0)).tolist()
            ]
            if all(blocks):
                return list(filter(None, blocks))
    return []


def _divisions(space: Partitions, most: int) -> Iterator[Sites]:
    """The ways to divide X into at most so many sites."""
    shape, count = space.measures.shape, space.measures.points
    if (of_point := space.groups) is not None and 0 < of_point[-1] < most:
        yield Sites(None, of_point, np.split(np.arange(count), np.flatnonzero(np.diff(of_point)) + 1))
    for axis, length in enumerate(shape):
        if 1 < length <= most and length < count:
            of_point = np.arange(count) // math.prod(shape[axis + 1 :]) % length
            yield Sites(axis, of_point, list(groups(shape, [axis])))


def solve_blocks(
    root: Region, program: Program, blocks: Sequence[Block], solve: Callable[[Block], MasterSolution]
) -> MasterSolution:
    duals = {0: ONE}
    solved = []
    for block in blocks:
        optimum = solve(block)
        rows = dict(enumerate([0, *block.limits])) | program.piece_rows(block.program)
        block_duals = {rows[r]: y for r, y in optimum.bound.duals.items()}
        if optimum.bound.refutes:
            return MasterSolution(root.bound(program, block_duals))
        duals |= block_duals
        solved.append(optimum)
    bound = _joint_bound(root, program, blocks, [optimum.bound.column for optimum in solved], duals)
    if not all(optimum.mixture for optimum in solved):
        return MasterSolution(bound)
    # The blocks' costs leave out only a constant, which their bounds leave out too.
    cost = bound.column.cost + sum((optimum.cost or ZERO) - optimum.bound.column.cost for optimum in solved)
    return MasterSolution(
        bound, _side_by_side(program, blocks, [optimum.mixture for optimum in solved]), cost
    )


def _joint_bound(
    root: Region, program: Program, blocks: Sequence[Block], columns: Sequence[Column], duals: Duals
) -> Bound:
    """Joins the blocks' cheapest partitions into a bound. Pricing the whole would take far longer numbers."""
    if any(column.ties is not None or column.flows for column in columns):
        return root.bound(program, duals)
    [(_, choice)] = _side_by_side(program, blocks, [[(ONE, column.choice)] for column in columns])
    losses = program.losses(duals)
    return Bound(program, duals, losses, Column(losses.total(root.sums(choice)), choice))


def _sites(program: Program, excess: Expression, present: Indices) -> list[int]:
    rows = [program.positions[m] for term in terms_within([excess]) for m in term.weights]
    return list(np.flatnonzero(present[rows].any(axis=0)).tolist())


def _block(
    space: Partitions, program: Program, sites: Sites, site: int, rows: Indices, owners: Sequence[list[int]]
) -> Block | None:
    """The program of one site. Measures are conditioned on it, so the cost's weights shrink by its share."""
    axis = sites.axis
    points = sites.points[site]
    each = list[Measure]()
    weights = {}
    positions = {}
    numbers = {row: m for m, row in space.positions.items()}
    for row in rows.tolist():
        measure = space.measures.each[row]
        m = numbers[row]
        if axis is None:
            factors = tuple(space.measures.columns(points, np.array([row]), integer_kind(measure.total)))
        else:
            factors = tuple(f.take([site], axis=axis) if f.shape[axis] > 1 else f for f in measure.factors)
        positions[m] = len(each)
        each.append(replace(measure, factors=factors, total=mass(factors), support=None))
        if m in program.cost.weights:
            share = Fraction(each[-1].total, measure.total)
            weights[m] = tuple(weight * share for weight in program.cost.weights[m])
    if axis is None:
        part: Partitions | None = space.within_group(points, Measures(points.shape, each), positions)
    else:
        shape = tuple(1 if other == axis else length for other, length in enumerate(space.measures.shape))
        part = space.within_label(axis, Measures(shape, each), positions)
    limits = [r for r, owner in zip(program.limits, owners, strict=True) if owner == [site]]
    excesses = [program.excesses[r - 1] for r in limits]
    return Block(part, Program(part, Expression(ZERO, weights), excesses), points, limits) if part else None


def _side_by_side(program: Program, blocks: Sequence[Block], mixtures: Sequence[Mixture]) -> Mixture:
    """Joins the blocks' mixtures into one, in which a single draw from 0 to 1 picks for every block."""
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
