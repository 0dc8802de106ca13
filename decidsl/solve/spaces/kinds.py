"""The one place in the solver that knows the kinds of strategy spaces."""

from decidsl.model.plan_lattice import Lattice
from decidsl.model.task import Task
from decidsl.solve.spaces.base import Space
from decidsl.solve.spaces.partitions.space import PartitionSpace
from decidsl.solve.spaces.plans.sizes import SizedSpace
from decidsl.solve.spaces.plans.space import PlanSpace


def space_of(task: Task) -> Space:
    if task.continuous:
        from decidsl.solve.spaces.edges.space import EdgeSpace  # ball arithmetic is slow to load

        return EdgeSpace.of(task)
    if not task.plans:
        return PartitionSpace(task)
    if task.plans.is_listed:
        return PlanSpace(task, task.plans, task.order or None)
    return SizedSpace(task, Lattice(task.plans), task.order or None)
