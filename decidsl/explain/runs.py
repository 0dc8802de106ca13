"""A strategy in few cells: neighbouring labels that are decided alike become one range."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from decidsl import numerals
from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices

_FEW_WORDS = 8  # so many words read better one by one than as ranges


@dataclass(frozen=True)
class Run:
    """The labels of an axis from position `start` up to, but without, `stop`."""

    axis: Axis
    start: int
    stop: int

    def __str__(self) -> str:
        first, last = self.axis.labels[self.start], self.axis.labels[self.stop - 1]
        if self.stop - self.start == 1:
            return first
        if self.stop - self.start == len(self.axis):
            return "any"
        if self.axis.edges is None:
            return f"{first}..{last}" if is_rising(self.axis) else f"{first} to {last}"
        low, high = self._edges
        if low and high:
            return f"{low}..{high}"
        return f">={low}" if low else f"<{high}" if high else "any value"

    @property
    def condition(self) -> str:
        """`defects >= 8`, `2 <= marker < 4` or `fever is mild to high`."""
        axis, name = self.axis, self.axis.name
        if self.start == axis.missing or not (axis.edges is not None or is_rising(axis)):
            return f"{name} is {self}"
        if axis.edges is not None:
            (low, high), sign = self._edges, "<"
        elif self.stop - self.start == 1:
            return f"{name} = {self}"
        else:
            ends, sign = axis.in_order()[[0, -1]], "<="
            low = axis.labels[self.start] if self.start > ends[0] else None
            high = axis.labels[self.stop - 1] if self.stop <= ends[1] else None
        if low and high:
            return f"{low} <= {name} {sign} {high}"
        return f"{name} >= {low}" if low else f"{name} {sign} {high}" if high else f"{name} has any value"

    @property
    def _edges(self) -> tuple[str | None, str | None]:
        edges = self.axis.edges
        assert edges is not None
        low = numerals.exact(edges[self.start - 1]) if self.start else None
        return low, numerals.exact(edges[self.stop - 1]) if self.stop <= len(edges) else None


def is_rising(axis: Axis) -> bool:
    """Whether the labels are numbers in rising order, so that a range of them is an interval."""
    if axis.values is None:
        return False
    values = axis.values.numerators
    values = values[axis.in_order()] if len(values) == len(axis) else values
    return bool((values[1:] > values[:-1]).all())


def run_starts(axis: Axis, lines: Indices) -> Indices:
    """Where a new run begins along the axis, which is the first dimension of `lines`."""
    changes = np.ones(len(axis) + 1, dtype=bool)
    changes[1:-1] = (lines[1:] != lines[:-1]).any(axis=tuple(range(1, lines.ndim)))
    if axis.missing is not None:
        changes[axis.missing : axis.missing + 2] = True
    return np.flatnonzero(changes[:-1])


def runs(axis: Axis, starts: Indices) -> list[Run]:
    return [Run(axis, start, stop) for start, stop in pairwise([*starts.tolist(), len(axis)])]


def line_runs(axis: Axis, starts: Indices, line: Indices) -> list[tuple[Run, int]]:
    """The runs and choices of one line of a merged grid, whose cells begin at `starts`."""
    full = np.repeat(line, np.diff(starts, append=len(axis)))
    return [(run, int(full[run.start])) for run in runs(axis, run_starts(axis, full))]


def merged(axes: Sequence[Axis], choice: Indices) -> tuple[list[Indices], Indices]:
    """The starts of the runs on each axis, and the choice in each cell of their grid."""
    grid, starts = choice.reshape([len(axis) for axis in axes]), []
    for place, axis in enumerate(axes):
        ranged = axis.ordered and (axis.is_scale or len(axis) > _FEW_WORDS)
        starts.append(run_starts(axis, np.moveaxis(grid, place, 0)) if ranged else np.arange(len(axis)))
        grid = grid.take(starts[-1], axis=place) if len(starts[-1]) < len(axis) else grid
    return starts, grid
