"""The solver's counterpart of each strategy space. Only this package knows which one a task has."""

from typing import assert_never

from decidsl.model.spaces import Free, Ordered, Shaped
from decidsl.model.task import Task
from decidsl.optimize.spaces.base import Space
from decidsl.optimize.spaces.free import FreeSpace
from decidsl.optimize.spaces.ordered import OrderedSpace


def space_of(task: Task) -> Space:
    used = task.measures_in_use
    shared = task.measures.only(used), {measure: row for row, measure in enumerate(used)}, len(task.decisions)
    match task.space:
        case Free():
            return FreeSpace(*shared)
        case Ordered(order):
            return OrderedSpace(*shared, order)
        case Shaped():
            raise NotImplementedError
        case unknown:
            assert_never(unknown)


def freed(space: Space) -> Space | None:
    """The space of all strategies, unless this is it."""
    return None if type(space) is FreeSpace else FreeSpace(space.measures, space.positions, space.decisions)
