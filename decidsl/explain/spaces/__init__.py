"""The explanation's counterpart of each strategy space. Only this package knows which one a task has."""

from dataclasses import replace
from typing import assert_never

from decidsl.explain.spaces.base import Space
from decidsl.explain.spaces.cuts import CutsSpace
from decidsl.explain.spaces.forms import FormSpace
from decidsl.explain.spaces.free import FreeSpace
from decidsl.explain.spaces.likelihoods import LikelihoodsSpace
from decidsl.explain.spaces.ordered import OrderedSpace
from decidsl.model.spaces import AtMostCuts, FollowsLikelihoods, Form, Free, Ordered, Shaped, StrategySpace
from decidsl.model.task import Task


def space_of(task: Task) -> Space:
    if task.sets:  # that an interval's steps come in order is no demand of the spec's
        trends = tuple(trend for trend in task.order.trends if trend.axis)
        return OrderedSpace(replace(task.order, trends=trends)) if trends else FreeSpace()
    return _counterpart(task, task.space)


def _counterpart(task: Task, space: StrategySpace) -> Space:
    match space:
        case Free():
            return FreeSpace()
        case Ordered(order):
            return OrderedSpace(order)
        case Shaped():
            return _shaped(task, space)
        case unknown:
            assert_never(unknown)


def _shaped(task: Task, space: Shaped) -> Space:
    within = _counterpart(task, space.within)
    match space.shape:
        case FollowsLikelihoods() as shape:
            return LikelihoodsSpace(shape, within)
        case AtMostCuts() as shape:
            return CutsSpace(task, shape, within)
        case Form() as form:
            return FormSpace(form, within)
        case unknown:
            assert_never(unknown)
