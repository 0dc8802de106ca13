"""`increasing` and `decreasing`: the order on X that a cut-off rule respects."""

from functools import cached_property

import numpy as np

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis, size
from decidsl.model.rationals import Indices


@frozen
class Trend:
    """The decision never falls (or never rises) along the observations axis at that position."""

    axis: int
    increasing: bool
    span: Span


@frozen(eq=False)
class Lines:
    """X under one trend. A *group* is a labelling of the other observations, and has one line."""

    points: Indices  # the lines end to end, each in the direction in which the decision rises
    starts: Indices  # of each line, and then the end of the last
    missing: Indices  # for each group, its point with the label `missing`, or -1

    def __len__(self) -> int:
        return len(self.missing)


@frozen(eq=False)
class Order:
    """With `cells`, there is one trend, and X has only the cells that occur: by group, and then by label."""

    observations: tuple[Axis, ...]
    trends: tuple[Trend, ...]
    cells: tuple[Indices, ...] = ()  # for each of the observations, its label at each point

    def __bool__(self) -> bool:
        return bool(self.trends)

    @cached_property
    def chains(self) -> tuple[Indices, ...]:
        """Rows of points along which the decision never falls.

        There is an array for each trend, or with `cells` for each length.
        """
        if self.cells:
            lines = self.lines
            lengths = np.diff(lines.starts)
            firsts = ((lines.starts[:-1][lengths == n], n) for n in np.unique(lengths[lengths > 0]))
            return tuple(lines.points[starts[:, None] + np.arange(length)] for starts, length in firsts)
        return tuple(self._along(trend, self._ranked(trend)) for trend in self.trends)

    @cached_property
    def lines(self) -> Lines:
        [trend] = self.trends
        missing = self.observations[trend.axis].missing
        if not self.cells:
            [chains] = self.chains
            apart = np.full(len(chains), -1) if missing is None else self._along(trend, np.array([missing]))
            return Lines(chains.ravel(), np.arange(len(chains) + 1) * chains.shape[1], apart.ravel())
        groups = self.groups
        is_missing = self.cells[trend.axis] == missing
        apart = np.full(int(groups[-1]) + 1, -1)
        apart[groups[is_missing]] = np.flatnonzero(is_missing)
        points = np.flatnonzero(~is_missing)
        if not trend.increasing:
            points = points[::-1][np.argsort(groups[points[::-1]], kind="stable")]
        return Lines(points, groups[points].searchsorted(np.arange(len(apart) + 1)), apart)

    @cached_property
    def groups(self) -> Indices:
        """With `cells`, the number of each point's group. Only the groups that occur are numbered."""
        others = (labels for axis, labels in enumerate(self.cells) if axis != self.trends[0].axis)
        is_new = np.any([labels[1:] != labels[:-1] for labels in others], axis=0)
        return np.cumsum(np.append(False, is_new), dtype=np.int32)

    def labels(self, axis: int, points: Indices) -> Indices:
        """The position of each of these points on one of the observations axes."""
        if self.cells:
            return np.asarray(self.cells[axis][points])
        return np.unravel_index(points, [len(each) for each in self.observations])[axis]

    def _ranked(self, trend: Trend) -> Indices:
        return self.observations[trend.axis].in_order()[:: 1 if trend.increasing else -1]

    def _along(self, trend: Trend, labels: Indices) -> Indices:
        """For each labelling of the other axes, its points that have these labels."""
        points = np.arange(size(self.observations)).reshape([len(axis) for axis in self.observations])
        return np.moveaxis(points, trend.axis, -1)[..., labels].reshape(-1, len(labels))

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
