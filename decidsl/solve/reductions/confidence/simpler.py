"""Cut-offs on one observation alone, as a simple family within a richer one.

They need no case held out, so they stand in where a richer rule overfits its training part.
"""

from dataclasses import replace

import numpy as np

from decidsl.model.boxes import observed
from decidsl.model.order import Order, Trend
from decidsl.model.spaces import AtMostCuts, FollowsLikelihoods, Form, positions_along
from decidsl.model.sparse_measures import SparseMeasures
from decidsl.model.task import Limit, Task

Direction = tuple[str, bool]  # the name of an observation, and whether the decision increases in it


def directions_within(task: Task) -> list[Direction]:
    """The directions in which every rule of cut-offs is one that the task allows."""
    shape = task.shape
    if isinstance(shape, FollowsLikelihoods | Form) or (not shape and len(task.order.observations) == 1):
        return []
    trends = {task.order.observations[trend.axis].name: [trend.increasing] for trend in task.order.trends}
    if not isinstance(shape, AtMostCuts):
        return [(name, increasing) for name, [increasing] in trends.items()]
    return [
        (cut.axis.name, increasing)
        for cut in shape.axes
        if shape.most >= len(task.decisions) - 1
        for increasing in ([cut.direction > 0] if cut.direction else trends.get(cut.axis.name, [True, False]))
    ]


def with_order(task: Task, direction: Direction) -> Task:
    """The task's limits under that order alone, which is all that the choice of a method needs."""
    name, increasing = direction
    [axis] = (cut.axis for cut in observed(task) if cut.axis.name == name)
    span = task.shape.span if task.shape else task.order.trends[0].span
    return replace(
        task, observations=(axis,), order=Order((axis,), (Trend(0, increasing, span),)), shape=None
    )


def along(task: Task, direction: Direction) -> Task:
    """The task for a rule that sees only that observation."""
    [cut] = (cut for cut in observed(task) if cut.axis.name == direction[0])
    points = np.arange(task.measures.points)
    count = len(cut.axis)
    labels = positions_along(cut, task.measures.shape, points)
    each = []
    for row, measure in enumerate(task.measures.each):
        support, numerators = task.measures.entries(row)
        seen, which = np.unique(labels[support], return_inverse=True)
        sums = np.zeros(len(seen), dtype=numerators.dtype)
        np.add.at(sums, which, numerators)
        each.append(replace(measure, factors=(sums,), support=seen))

    def moved(limit: Limit) -> Limit:
        if not (old := limit.quantity.sample_means):
            return limit
        means = tuple(replace(mean, points=labels[mean.points]) for mean in old.means)
        return replace(limit, quantity=replace(limit.quantity, sample_means=replace(old, means=means)))

    return replace(
        with_order(task, direction),
        measures=SparseMeasures((count,), each),
        limits=tuple(map(moved, task.limits)),
        possible=np.bincount(labels[task.possible], minlength=count) > 0,
        provenance=replace(task.provenance, cases_by_point=None),
    )
