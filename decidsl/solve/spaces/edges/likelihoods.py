"""`follows likelihoods` on a continuous observation.

Two bins always follow the likelihoods, so a rule is judged on a finer grid. A stretch of equal ratios may be
cut: that is what a random choice at the threshold comes to.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.continuous import Continuous, Edges
from decidsl.model.planes import planes_of
from decidsl.model.rationals import Indices
from decidsl.model.task import Task
from decidsl.solve.linear.program import Program
from decidsl.solve.problem import Problem
from decidsl.solve.spaces.edges.bins import at_edges
from decidsl.solve.spaces.edges.grid import first_edges
from decidsl.solve.spaces.edges.intervals import Rule, borders_of, partition_of
from decidsl.solve.spaces.edges.lines import continuous_of
from decidsl.solve.spaces.partitions.cones import Cones
from decidsl.solve.spaces.partitions.space import PartitionSpace

_PLACES = 9  # to which the logarithms of equal ratios agree, whatever the tables' rounding


def with_grid(continuous: Continuous, edges: Iterable[Fraction]) -> Edges:
    """The edges with a grid added. No new bin is thin, so an edge rounded for the reader is no breach."""
    grid, own = sorted(first_edges(continuous)), set(edges)
    room = min((high - low for low, high in pairwise(grid)), default=continuous.spread) / 2
    if grid:  # tails are parted too, as their ratios may rise past those on the other side
        (low, high), width = continuous.reach, grid[-1] - grid[0]
        tails = (
            end + side * width / parts for end, side in ((grid[0], -1), (grid[-1], 1)) for parts in (1, 4)
        )
        grid += [edge for edge in tails if low <= edge <= high]
    return tuple(sorted(own.union(new for new in grid if all(abs(new - old) >= room for old in own))))


def with_ties_whole(task: Task, partition: Indices) -> Iterator[Indices]:
    """The partition with one decision for all bins of equal ratios, and then with each of their others."""
    table = task.measures.floats[list(task.likelihoods_in_use)]
    points = np.flatnonzero(table.any(axis=0))
    with np.errstate(divide="ignore"):
        ratios = np.log(table[:, points] / table[:, points].max(axis=0, initial=0)).round(_PLACES)
    _, firsts, ties = np.unique(ratios, axis=1, return_index=True, return_inverse=True)
    whole = partition.copy()
    whole[points] = partition[points[firsts[ties]]]
    yield whole
    differs = (whole != partition)[points]
    for tie, decision in sorted(set(zip(ties[differs], partition[points[differs]], strict=True))):
        other = whole.copy()
        other[points[ties == tie]] = decision
        yield other


def follows_likelihoods(stated: Task, problem: Problem, rule: Rule, clock: Clock) -> bool:
    task = at_edges(stated, with_grid(continuous_of(stated), borders_of(rule)))
    partitions = with_ties_whole(task, partition_of(task, rule))
    if planes := planes_of(task):
        return all(map(planes.are_followed_by, partitions))
    program, cones = Program(PartitionSpace(task), problem.cost, problem.excesses), Cones(task)
    return all(
        any((found == partition)[task.possible].all() for found in cones.alike(program, partition, clock))
        for partition in partitions
    )
