"""The one place in the solver that knows the kinds of strategy spaces."""

from decidsl.model.task import Task
from decidsl.solve.spaces.base import Space
from decidsl.solve.spaces.partitions.space import PartitionSpace
from decidsl.solve.spaces.plans.space import PlanSpace


def space_of(task: Task) -> Space:
    if task.continuous:
        from decidsl.solve.spaces.edges.space import EdgeSpace  # ball arithmetic is slow to load

        return EdgeSpace.of(task)
    return PlanSpace(task, task.plans, task.order or None) if task.plans else PartitionSpace(task)
