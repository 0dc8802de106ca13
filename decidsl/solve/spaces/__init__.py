"""The solver's counterpart of each strategy space. Only this package knows which one a task has."""

from dataclasses import replace
from typing import assert_never

from decidsl.model.planes import planes_of
from decidsl.model.spaces import AtMostCuts, Free, Ordered, Shaped, StrategySpace
from decidsl.model.task import Task
from decidsl.solve.spaces.base import Space
from decidsl.solve.spaces.cones import Cones
from decidsl.solve.spaces.cuts import Cuts
from decidsl.solve.spaces.free import FreeSpace
from decidsl.solve.spaces.ordered import OrderedSpace
from decidsl.solve.spaces.plans.space import PlanSpace
from decidsl.solve.spaces.runs import Runs


def space_of(task: Task) -> Space:
    return PlanSpace.of(task, task.plans) if task.plans else _space(task, task.space)


def _space(task: Task, described: StrategySpace) -> Space:
    used = task.measures_in_use
    shared = task.measures.only(used), {measure: row for row, measure in enumerate(used)}, len(task.decisions)
    match described:
        case Free():
            return FreeSpace(*shared)
        case Ordered(order):
            return OrderedSpace(*shared, order)
        case Shaped(AtMostCuts() as cuts, within):
            return replace(
                _space(task, within), shape=Cuts(cuts, task.order, len(task.decisions), task.otherwise)
            )
        case Shaped(_, within):
            planes = planes_of(task)
            return replace(
                _space(task, within), shape=Runs(planes, task.order) if planes else Cones(task.order)
            )
        case unknown:
            assert_never(unknown)


def freed(space: Space) -> Space | None:
    """The space of all strategies, unless this is it."""
    if isinstance(space, PlanSpace):
        return replace(space, order=None) if space.order else None
    free = type(space) is FreeSpace and space.shape is None
    return None if free else FreeSpace(space.measures, space.positions, space.decisions)
