"""The few points of X that the tables show: all of a small X, else those at the optimum's borders."""

from collections.abc import Sequence

import numpy as np

from decidsl.explain.working.ranking import Ranking
from decidsl.model.bayes import Losses
from decidsl.model.expression import Expression
from decidsl.model.rationals import Floats, Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task


def excerpt(
    task: Task,
    groups: Sequence[Ranking],
    cost: Expression,
    guide: Strategy,
    rival: Strategy | None,
    most: int,
) -> Indices:
    """The points to show: those at the borders and random choices of `guide`, and where `rival` differs."""
    if task.measures.points <= 3 * most:
        return np.arange(task.measures.points)
    distance = _from_borders(task, groups, guide) if groups or task.order else _margins(task, cost)
    marks = [guide.randomized]
    if rival is not None:
        marks.append((rival.choice != guide.choice) & ~guide.randomized)
    for marked in marks:
        points = np.flatnonzero(marked & np.isfinite(distance))
        distance[points[_least(distance[points], most // 4)]] = -1
    return np.sort(_least(distance, most))


def _least(values: Floats, most: int) -> Indices:
    if len(values) <= most:
        return np.arange(len(values))
    near = np.flatnonzero(values <= np.partition(values, most - 1)[most - 1])
    return near[np.argsort(values[near], kind="stable")[:most]]


def _from_borders(task: Task, groups: Sequence[Ranking], guide: Strategy) -> Floats:
    """How many points away the decision changes, along the ranks or else along the order."""
    distance = np.full(task.measures.points, np.inf)
    lines = [(group.points, group.borders(guide)) for group in groups]
    if not groups:
        line = task.order.chains[0].ravel()
        lines = [(line, np.flatnonzero(np.diff(guide.choice[line]) > 0) + 1)]
    for points, borders in lines:
        inner = borders[(borders > 0) & (borders < len(points))]
        edges = np.concatenate([[-np.inf], inner if len(inner) else [borders.max(initial=0)], [np.inf]])
        places = np.arange(len(points)) + 0.5
        after = np.searchsorted(edges, places)
        distance[points] = np.minimum(places - edges[after - 1], edges[after] - places)
    return distance


def _margins(task: Task, cost: Expression) -> Floats:
    """By what share the cheapest decision wins. Floats will do, as they only choose what is shown."""
    if not cost.weights:
        return np.zeros(task.measures.points)
    costs = Losses.of(task.measures, cost, len(task.decisions)).floats(np.arange(task.measures.points))
    least, second = np.full((2, costs.shape[1]), np.inf)
    for row in costs:
        least, second = np.minimum(least, row), np.minimum(second, np.maximum(least, row))
    margins: Floats = np.divide(second - least, second, out=np.full_like(least, np.inf), where=second > 0)
    return margins
