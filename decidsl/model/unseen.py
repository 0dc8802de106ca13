"""What a rule does at observations that the tables give no probability to."""

import numpy as np

from decidsl.model.forbidden import needing_decision
from decidsl.model.rationals import Indices, Mask
from decidsl.model.spaces import Form, OfCuts
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

NO_DECISION = -1


def grounded(task: Task, strategy: Strategy) -> Indices:
    """What the rule does at each point: the choices that the task gives grounds for, or `NO_DECISION`.

    Along an ordered axis, a label that was never seen is decided by its neighbours.
    """
    # `groups.py` has the rule between cells, and a form says itself what it does everywhere.
    if task.possible.all() or task.order.cells or isinstance(task.shape, Form):
        return strategy.choice
    known: Mask = needing_decision(task).reshape(task.measures.shape).copy()
    for number in ordered_axes(task):
        lines = np.moveaxis(known, number, 0)
        listed = task.observations[number].in_order()
        lines[listed] = lines[listed].any(axis=0)
    return np.where(known.ravel(), strategy.choice, NO_DECISION if task.otherwise is None else task.otherwise)


def ordered_axes(task: Task) -> tuple[int, ...]:
    """The axes along which the rule has an order or cuts. A solved task has only the axes that were cut."""
    if task.order.cells:
        return (0,)
    trends = tuple(trend.axis for trend in task.order.trends)
    if not isinstance(task.shape, OfCuts):
        return trends
    names = {cut.axis.name for cut in task.shape.axes}
    return tuple(
        sorted({*trends, *(place for place, axis in enumerate(task.observations) if axis.name in names)})
    )
