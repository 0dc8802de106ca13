"""The programs that are solved on the way: each is a task with one objective."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.explain.duals import extent
from decidsl.model.expression import ONE, ZERO, Expression, Maximum
from decidsl.model.task import Figure, Limit, Objective, Task


def capped(task: Task, caps: Sequence[Fraction]) -> Task:
    """The next objective, while each earlier one costs at most its cap."""
    earlier = [
        _at_most(each.figure, each.cost, cap) for each, cap in zip(task.objectives, caps, strict=False)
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


def _at_most(figure: Figure, expression: Expression, bound: Fraction) -> Limit:
    return Limit(replace(figure, expression=expression), "<=", Expression(bound), figure.span)
