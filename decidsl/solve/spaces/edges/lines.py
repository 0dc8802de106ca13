"""X as lines along the continuous axis, one for each labelling of the other observations."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.continuous import Continuous, Density, Edges
from decidsl.model.rationals import Integers
from decidsl.model.task import Task


@frozen(eq=False)
class Line:
    """The measures on one line. The named edges cut it into pieces, and a density spreads each one's mass."""

    densities: Mapping[int, Density]  # by measure
    masses: Mapping[int, Sequence[Fraction]]  # by measure and piece


def continuous_of(task: Task) -> Continuous:
    assert task.continuous
    return task.continuous


def edges_of(task: Task) -> Edges:
    edges = task.observations[continuous_of(task).axis].edges
    assert edges
    return tuple(edges.fractions())


def direction_of(task: Task) -> int:
    """1 if the decision never falls along the axis, -1 if it never rises, and else 0."""
    along = [trend for trend in task.order.trends if trend.axis == continuous_of(task).axis]
    return sum(1 if trend.increasing else -1 for trend in along)


def by_line(values: Integers, shape: Sequence[int], axis: int) -> Integers:
    """An array over X, with a row for each line and a column for each bin."""
    return np.moveaxis(values.reshape(shape), axis, -1).reshape(-1, shape[axis])


def by_point(rows: Integers, shape: Sequence[int], axis: int) -> Integers:
    """The inverse of `by_line`."""
    return np.moveaxis(rows.reshape([*shape[:axis], *shape[axis + 1 :], -1]), -1, axis).ravel()


def lines_of(task: Task, measures: Sequence[int] | None = None) -> list[Line]:
    """The task's lines, for these measures or for those in use."""
    continuous = continuous_of(task)
    table = task.measures
    measures = task.measures_in_use if measures is None else measures
    rows = table.columns(np.arange(table.points), np.array(measures))
    tables = {m: by_line(row, table.shape, continuous.axis) for m, row in zip(measures, rows, strict=True)}
    densities = {m: continuous.densities_given(table.each[m].given, task.observations) for m in measures}
    return lines_from(tables, densities, edges_of(task), continuous.named)


def lines_from(
    tables: Mapping[int, Integers], densities: Mapping[int, Sequence[Density]], edges: Edges, named: Edges
) -> list[Line]:
    """Builds the lines from each measure's weights by line and bin, and its distribution on each line."""
    starts = [0, *(bisect_left(edges, edge) + 1 for edge in named)]
    masses = {}
    for m, table in tables.items():
        total = (table := table.astype(object)).sum()
        masses[m] = [[Fraction(top, total) for top in row] for row in np.add.reduceat(table, starts, axis=1)]
    return [
        Line({m: densities[m][line] for m in tables}, {m: masses[m][line] for m in tables})
        for line in range(len(next(iter(tables.values()))))
    ]
