"""The restricted problem of a continuous observation: the best randomized rule on one grid of bins."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.expression import ONE, ZERO, combine, linear
from decidsl.model.measures import Measure, Measures
from decidsl.model.order import Order
from decidsl.model.task import Task
from decidsl.solve.spaces.base import Member, Stage
from decidsl.solve.spaces.edges.bins import at_edges
from decidsl.solve.spaces.edges.grid import choices_of
from decidsl.solve.spaces.edges.intervals import Rule, borders_of, intervals_of, most_intervals
from decidsl.solve.spaces.edges.lines import by_line, by_point, continuous_of, edges_of
from decidsl.solve.spaces.partitions.space import PartitionSpace
from decidsl.solve.spaces.ties import all_terms, among_optima

_TAILS = 2  # intervals of one decision on a line; more of them suggest that decisions tie
_BITS = 32  # that the measures' shares of their mean are rounded to


def on_grid(task: Task, edges: Iterable[Fraction]) -> Task:
    """The task at these edges, without the shape or the other axes' trends, which pricing cannot keep."""
    task = at_edges(task, edges)
    along = tuple(trend for trend in task.order.trends if trend.axis == continuous_of(task).axis)
    return replace(task, shape=None, order=Order(task.observations, along))


def rule_of(member: Member) -> Rule:
    return intervals_of(member.space.task, member.strategy)


def sorted_ties(stage: Stage, clock: Clock) -> Stage:
    """Of the optima that no other beats on every term, one whose decisions rise along the axis.

    Where decisions tie on a whole stretch, a vertex of the program may scatter them over its bins.
    """
    task = stage.space.task
    if not stage.member or task.order or most_intervals(rule_of(stage.member)) <= _TAILS:
        return stage
    table = task.measures
    disorder = linear(ZERO, {len(table): [Fraction(-d) for d in range(len(task.decisions))]})
    wider = replace(task, measures=Measures(table.shape, [*table.each, _rising(task)]))
    later = PartitionSpace(wider, also=[disorder]).solve(stage.problem, clock)
    for cost in combine((ONE, term) for term in all_terms(stage)), disorder:
        if later.relaxed.settled and cost.weights:
            later = among_optima(later, cost, None, clock)
    return stage.with_mixture(later.mixture) if later.relaxed.settled else stage


def _rising(task: Task) -> Measure:
    """The mean of the measures, times its own distribution function: smooth, and the same on every grid."""
    table = task.measures
    axis = continuous_of(task).axis
    used = np.array(task.measures_in_use)
    scale = (max(table.totals) << _BITS) // table.totals[used, None]
    mean = by_line((table.columns(np.arange(table.points), used) * scale).sum(axis=0), table.shape, axis)
    weights = by_point(mean * (2 * mean.cumsum(axis=1) - mean), table.shape, axis)
    return Measure((weights.reshape(table.shape),), weights.sum(), ())


def mixed_borders(member: Member) -> set[Fraction]:
    """The borders that random choices stand for. Under an order, one may fill a stretch, and has none."""
    task, strategy = member.space.task, member.strategy
    choices = choices_of(task, strategy)
    edges = edges_of(task)
    changes = choices[:, 1:] != choices[:, :-1]
    if task.order and (~changes & (choices[:, 1:] >= strategy.decisions)).any():
        return {edges[i] for i in changes.any(axis=0).nonzero()[0]}
    return borders_of(rule_of(member)).difference(continuous_of(task).named)
