"""`increasing` and `decreasing`: the order on X that a cut-off rule respects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decidsl.base.diagnostics import Span
from decidsl.model.axes import Axis, size
from decidsl.model.rationals import Indices


@dataclass(frozen=True)
class Trend:
    """The decision never falls (or never rises) along the observations axis at that position."""

    axis: int
    increasing: bool
    span: Span


@dataclass(frozen=True, eq=False)
class Order:
    observations: tuple[Axis, ...]
    trends: tuple[Trend, ...]

    def __bool__(self) -> bool:
        return bool(self.trends)

    @cached_property
    def chains(self) -> tuple[Indices, ...]:
        """For each trend, rows of points along which the decision never falls."""
        points = np.arange(size(self.observations)).reshape([len(axis) for axis in self.observations])
        chains = []
        for trend in self.trends:
            along = self.observations[trend.axis].in_order()[:: 1 if trend.increasing else -1]
            chains.append(np.moveaxis(points, trend.axis, -1)[..., along].reshape(-1, len(along)))
        return tuple(chains)

    @cached_property
    def edges(self) -> Indices:
        """Rows (a, b) of neighbours, where the decision at a is at most that at b."""
        pairs = [np.stack([rows[:, :-1].ravel(), rows[:, 1:].ravel()], axis=1) for rows in self.chains]
        return np.concatenate([np.empty((0, 2), dtype=int), *pairs])

    def within_label(self, axis: int) -> "Order":
        """The order on the points with one label of an axis that has no trend."""
        whole_axis = self.observations[axis]
        single = Axis(whole_axis.name, whole_axis.kind, whole_axis.column, (whole_axis.labels[0],))
        return Order((*self.observations[:axis], single, *self.observations[axis + 1 :]), self.trends)

    def raised(self, levels: Indices) -> Indices:
        """The least levels that respect the order and are nowhere below the given ones."""
        levels = levels.copy()
        for rows in self.chains:
            levels[rows] = np.maximum.accumulate(levels[rows], axis=1)
        return levels

    def lowered(self, levels: Indices) -> Indices:
        """The greatest levels that respect the order and are nowhere above the given ones."""
        levels = levels.copy()
        for rows in self.chains:
            levels[rows[:, ::-1]] = np.minimum.accumulate(levels[rows[:, ::-1]], axis=1)
        return levels
