"""`follows likelihoods` in a plane: one sort by the ratio, then a scan of thresholds for each order."""

from collections.abc import Sequence

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.forbidden import under_stateless
from decidsl.model.planes import Plane, Planes
from decidsl.model.rationals import Indices
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.scan.layouts import Group, Rule, any_order, runs
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.spaces.partitions.base import Shape
from decidsl.solve.spaces.partitions.scanned import (
    assembled,
    best_by_scan,
    best_known,
    consistent_with,
    constants,
)


class Runs(Shape):
    def __init__(self, planes: Planes, task: Task) -> None:
        self._planes = [plane for plane in planes.each if len(plane.points)]
        self._order = task.order
        # A point that only a limit on the strategy itself can feel has no ratio, and so is decided alone.
        is_alone = under_stateless(task)
        for plane in self._planes:
            is_alone[plane.points] = False
        self._planes += [Plane(point, (), np.zeros(1, np.int64), False) for point in np.argwhere(is_alone)]

    def best_partition(
        self, root: MasterSolution, known: Sequence[Indices], limits: SearchLimits, clock: Clock
    ) -> Outcome:
        program = root.bound.program
        count = program.measures.points
        columns = [root.bound.column.choice, *(choice for _, choice in root.mixture)]
        columns = [column for column in columns if len(column) == count]
        start = best_known(root, [*known, *constants(root), *filter(self._follows, columns)])
        if start.cost == start.proof.bound or not self._planes:
            return start
        groups = [_group(plane, program.outcomes, columns[-1]) for plane in self._planes]

        def partition_of(rules: Sequence[Rule]) -> Indices:
            return self._order.raised(assembled(groups, rules, count))  # which moves only points in no plane

        consistent = consistent_with(self._order, count) if self._order else None
        return best_by_scan(root, start, groups, consistent, partition_of, limits, clock)

    def finished(self, partition: Indices, with_default: Indices) -> tuple[Indices, None]:
        return with_default, None

    def _follows(self, partition: Indices) -> bool:
        return all(plane.is_followed_by(partition) for plane in self._planes)


def _group(plane: Plane, decisions: int, bayesian: Indices) -> Group:
    """The plane as a group to scan. With too many orders, the decisions keep that of a Bayesian partition."""
    orders = any_order(decisions, plane.circular)
    made = tuple(dict.fromkeys(plane.by_rank(bayesian).tolist()))
    layouts = runs(orders or [(*made, *made[: plane.circular])], complete=orders is not None)
    return Group(plane.points, plane.ranks[None], np.array([plane.ranks.max() + 1]), layouts)
