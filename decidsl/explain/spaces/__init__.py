"""The explanation's counterpart of each strategy space. Only this package knows which one a task has."""

from typing import assert_never

from decidsl.explain.spaces.base import Space
from decidsl.explain.spaces.free import FreeSpace
from decidsl.explain.spaces.ordered import OrderedSpace
from decidsl.model.spaces import Free, Ordered, Shaped
from decidsl.model.task import Task


def space_of(task: Task) -> Space:
    match task.space:
        case Free():
            return FreeSpace()
        case Ordered(order):
            return OrderedSpace(order)
        case Shaped():
            raise NotImplementedError
        case unknown:
            assert_never(unknown)
