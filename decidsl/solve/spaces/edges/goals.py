"""The programs that are solved on the way: each is a task of its own."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.model.expression import ONE, ZERO, Expression, Maximum, combine, extent, linear, terms_within
from decidsl.model.measures import Measure, Measures
from decidsl.model.task import Figure, Limit, Objective, Task
from decidsl.solve.spaces.edges.lines import by_line, by_point, continuous_of

_BITS = 32  # that the measures' shares of their mean are rounded to


def capped(task: Task, caps: Sequence[Fraction]) -> Task:
    """The next objective, while each earlier one costs at most its cap."""
    earlier = [
        _at_most(each.figure, each.linear_cost(cap), ZERO if each.ratio else cap)
        for each, cap in zip(task.objectives, caps, strict=False)
    ]
    return replace(task, objectives=(task.objectives[len(caps)],), limits=(*task.limits, *earlier))


def budgets(task: Task) -> list[Fraction]:
    """For each excess, how much its figure may use. An `=` limit has nothing to spare."""
    return [
        ZERO if limit.operator == "=" else max(ZERO, -extent(excess)[0])
        for limit in task.limits
        for excess in limit.excesses
    ]


def tightened(task: Task, share: Fraction) -> Task:
    """Each limit gives up that share of its budget."""
    figures = [limit.figure for limit in task.limits for _ in limit.excesses]
    sides = zip(figures, task.excesses, budgets(task), strict=True)
    return replace(task, limits=tuple(_at_most(own, excess, -share * room) for own, excess, room in sides))


def scales(task: Task) -> list[Fraction]:
    """What each excess is measured by: its budget, or the least of the others'."""
    sizes = [abs(extent(excess)[0]) for excess in task.excesses]
    return [size or min(filter(None, sizes), default=ONE) for size in sizes]


def stretched(task: Task) -> Task:
    """The largest excess, as a share of its budget. It can be 0 or less just if the limits can be kept."""
    figure = task.limits[0].figure
    pieces = tuple(excess * (1 / scale) for excess, scale in zip(task.excesses, scales(task), strict=True))
    worst = Maximum(pieces, ("",) * len(pieces), frozenset(), figure.span)
    objective = Objective(replace(figure, expression=Expression(parts={worst: ONE})), 1)
    return replace(task, objectives=(objective,), limits=())


def sorted_ties(task: Task) -> Task:
    """Of the optima that no other beats on every term, one whose decisions rise along the axis.

    Where decisions tie on a whole stretch, a vertex of the program may scatter them over its bins.
    """
    [objective], table, axis = task.objectives, task.measures, continuous_of(task).axis
    terms = [Expression(ZERO, term.weights) for term in terms_within([objective.cost, *task.excesses])]
    total = combine((ONE, term) for term in terms)
    # The mean of the measures, times its own distribution function: smooth, and the same on every grid.
    used = np.array(task.measures_in_use)
    scale = (max(table.totals) << _BITS) // table.totals[used, None]
    mean = by_line((table.columns(np.arange(table.points), used) * scale).sum(axis=0), table.shape, axis)
    weights = by_point(mean * (2 * mean.cumsum(axis=1) - mean), table.shape, axis)
    rising = Measure((weights.reshape(table.shape),), weights.sum(), ())
    order = linear(ZERO, {len(table): [Fraction(-d) for d in range(len(task.decisions))]})
    later = [Objective(replace(objective.figure, expression=own), 1) for own in (total, order) if own.weights]
    return replace(
        task, measures=Measures(table.shape, [*table.each, rising]), objectives=(objective, *later)
    )


def _at_most(figure: Figure, expression: Expression, bound: Fraction) -> Limit:
    return Limit(replace(figure, expression=expression), "<=", Expression(bound), figure.span)
