"""Cut-offs on one observation alone, as a simple family within a richer one.

They need no case held out, so they stand in where a richer rule overfits its training part.
"""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np

from decidsl.model.axes import Axis
from decidsl.model.boxes import observed
from decidsl.model.forms import FALSE, TRUE, Compare, Condition, Test, Value, filled, rewritten
from decidsl.model.order import Order, Trend
from decidsl.model.spaces import AtMostCuts, FollowsLikelihoods, OfCuts, positions_along
from decidsl.model.sparse_measures import SparseMeasures
from decidsl.model.task import Limit, Task

_MOST_TRIED = 2_000  # ways to set the cut-offs of a form

Direction = tuple[str, bool]  # the name of an observation, and whether the decision increases in it


def directions_within(task: Task) -> list[Direction]:
    """The directions in which every rule of cut-offs is one that the task allows."""
    shape = task.shape
    if isinstance(shape, FollowsLikelihoods) or (not shape and len(task.order.observations) == 1):
        return []
    trends = {task.order.observations[trend.axis].name: [trend.increasing] for trend in task.order.trends}
    if not shape:
        return [(name, increasing) for name, [increasing] in trends.items()]
    return [
        (cut.axis.name, increasing)
        for cut in shape.axes
        for increasing in ([cut.direction > 0] if cut.direction else trends.get(cut.axis.name, [True, False]))
        if _has_all_cut_offs(shape, cut.axis, len(task.decisions), increasing)
    ]


def _has_all_cut_offs(shape: OfCuts, axis: Axis, decisions: int, increasing: bool) -> bool:
    """A form has them if it is such a rule once some of its cut-offs are infinite."""
    if isinstance(shape, AtMostCuts):
        return shape.most >= decisions - 1
    # The edge after each decision but the last stands for any value.
    edges: list[Value] = [*map(Fraction, range(1, decisions))]
    options = [[-math.inf, math.inf, *edges * (test.axis == axis.name)] for test in shape.cut_offs]
    complete = {cut.axis.name for cut in shape.axes if cut.axis.missing is None}
    if axis.name not in complete or math.prod(map(len, options)) > _MOST_TRIED:
        return False

    def at(place: int, test: Test) -> Condition:
        """A test is left as it is where it rests on more than the place among the edges."""
        if not isinstance(test, Compare) or not test.cut_off:
            return test
        assert isinstance(test.value, Fraction | float)
        if (place < test.value) != test.is_below:
            return FALSE
        return TRUE if test.axis in complete else test

    names = [test.cut_off or "" for test in shape.cut_offs]
    rules = (filled(shape.rule, dict(zip(names, values, strict=True))) for values in product(*options))
    wanted = list(enumerate(range(decisions)[:: 1 if increasing else -1]))
    return any(all(rewritten(rule, partial(at, place)) == d for place, d in wanted) for rule in rules)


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
