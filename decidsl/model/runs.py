"""A strategy in few cells: neighbouring labels that are decided alike become one range."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis, labels_at
from decidsl.model.rationals import Indices

_FEW_WORDS = 8  # so many words read better one by one than as ranges
_FEW_LABELS = 10_000  # longer axes are not searched for a label that two of them have


@frozen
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
    grid = choice.reshape([len(axis) for axis in axes])
    starts = []
    for place, axis in enumerate(axes):
        ranged = axis.ordered and (axis.is_scale or len(axis) > _FEW_WORDS)
        starts.append(run_starts(axis, np.moveaxis(grid, place, 0)) if ranged else np.arange(len(axis)))
        grid = grid.take(starts[-1], axis=place) if len(starts[-1]) < len(axis) else grid
    return starts, grid


def run_text(run: Run) -> str:
    """`3..5`, `>=40` or `mild to high`."""
    axis = run.axis
    length = run.stop - run.start
    first, last = axis.labels[run.start], axis.labels[run.stop - 1]
    if length == 1:
        return first
    if length == len(axis):
        return "any"
    if axis.edges is None:
        return f"{first}..{last}" if is_rising(axis) else f"{first} to {last}"
    low, high = edges_text(run)
    if low and high:
        return f"{low}..{high}"
    return f">={low}" if low else f"<{high}" if high else "any value"


def edges_text(run: Run) -> tuple[str | None, str | None]:
    edges = run.axis.edges
    assert edges is not None
    low = numerals.exact(edges[run.start - 1]) if run.start else None
    return low, numerals.exact(edges[run.stop - 1]) if run.stop <= len(edges) else None


def points_text(axes: Sequence[Axis], points: Indices, most: int = 4) -> str:
    """`light and heavy`, `noise = 3..5` or `(tall, heavy)`, for some points in rising order."""
    shown = most if len(points) > most + 1 else len(points)  # "and 1 more" is no shorter than its name
    cases = [labels_at(axes, point) for point in points[:shown].tolist()]
    texts = [case[0] if len(axes) == 1 else f"({', '.join(_told_apart(axes, case))})" for case in cases]
    text = listed(texts + [f"{len(points) - shown:,} more"] * (len(points) > shown), most + 1)
    if len(axes) > 1 or all(label[:1].isalpha() for label in texts):
        return text
    axis = axes[0]
    span = range(int(points[0]), int(points[-1]) + 1)
    if axis.is_scale and 2 < len(points) == len(span) and axis.missing not in span:
        if len(points) >= len(axis.in_order()):
            return f"every value of {axis.name}"
        text = run_text(Run(axis, span.start, span.stop))
    elif len(points) > shown:  # "3 and 2 more" would read as two labels
        text = f"{', '.join(texts)}, ... ({len(points):,} {'values' if axis.edges is None else 'bins'})"
    return f"{axis.name} {text}" if axis.edges is not None else f"{axis.name} = {text}"


def _told_apart(axes: Sequence[Axis], labels: Sequence[str]) -> Sequence[str]:
    """With the names of the axes, if one of the labels is on two of them."""
    short = [axis for axis in axes if len(axis) <= _FEW_LABELS]
    if not any(sum(label in axis.positions for axis in short) > 1 for label in labels):
        return labels
    pairs = zip(axes, labels, strict=True)
    return [f"{axis.name}{' = ' if axis.edges is None else ' '}{label}" for axis, label in pairs]
