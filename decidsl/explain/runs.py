"""A strategy in few cells: neighbouring labels that are decided alike become one range."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices

_FEW_WORDS = 8  # so many words read better one by one than as ranges


@dataclass(frozen=True)
class Run:
    """The labels of an axis from position `start` up to, but without, `stop`."""

    axis: Axis
    start: int
    stop: int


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
