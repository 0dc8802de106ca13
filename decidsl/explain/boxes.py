"""A grid of decisions as a few conditions joined by `and` and `or`."""

from collections.abc import Sequence

import numpy as np

from decidsl.explain.rules import Box, Regions
from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices, Mask
from decidsl.model.runs import Run, run_starts
from decidsl.model.unseen import NO_DECISION

_MOST_CELLS = 5000  # a finer grid has no description that anyone would read
_MOST_CONDITIONS = 24


def regions(axes: Sequence[Axis], grid: Indices) -> Regions | None:
    """The boxes of each choice but the wordiest, which is `otherwise`. None if they are too many to read."""
    starts = []
    for place, axis in enumerate(axes):
        starts.append(run_starts(axis, np.moveaxis(grid, place, 0)))
        grid = grid.take(starts[-1], axis=place)
    if grid.size > _MOST_CELLS:
        return None
    covers = {choice: _cover(axes, starts, grid == choice) for choice in np.unique(grid).tolist()}
    lengths = {choice: sum(map(len, boxes)) for choice, boxes in covers.items()}
    otherwise = max(covers, key=lambda choice: (choice != NO_DECISION, lengths[choice]))
    if sum(lengths.values()) - lengths[otherwise] > _MOST_CONDITIONS:
        return None
    return Regions({choice: boxes for choice, boxes in covers.items() if choice != otherwise}, otherwise)


def _cover(axes: Sequence[Axis], starts: Sequence[Indices], cells: Mask) -> tuple[Box, ...]:
    """Maximal boxes, which may overlap, whose union is these cells."""
    boxes = []
    left = cells.copy()
    while left.any():
        sides = [slice(at, at + 1) for at in map(int, np.unravel_index(left.argmax(), left.shape))]
        for place, axis in enumerate(axes):
            line = np.moveaxis(cells[(*sides[:place], slice(None), *sides[place + 1 :])], place, 0)
            inside = np.asarray(line.reshape(len(line), -1).all(axis=1))
            sides[place] = _widened(inside, sides[place].start, starts[place] == axis.missing)
        left[tuple(sides)] = False
        boxes.append(sides)
    for sides in boxes[:]:  # a later box may cover all that an earlier one added
        rest = cells.copy()
        for other in boxes:
            rest[tuple(other)] &= other is sides
        if not rest.any():
            boxes.remove(sides)
    return tuple(sorted((_box(axes, starts, sides) for sides in boxes), key=lambda box: _sort_key(axes, box)))


def _widened(inside: Mask, at: int, missing: Mask) -> slice:
    """The longest run around a cell. `missing` has no neighbours, and joins only the whole axis."""
    if inside.all():
        return slice(0, len(inside))
    if missing[at]:
        return slice(at, at + 1)
    walls = np.flatnonzero(~inside | missing)
    return slice(int(walls[walls < at].max(initial=-1)) + 1, int(walls[walls > at].min(initial=len(inside))))


def _box(axes: Sequence[Axis], starts: Sequence[Indices], sides: Sequence[slice]) -> Box:
    ends = [np.append(start, len(axis)).tolist() for axis, start in zip(axes, starts, strict=True)]
    found = (Run(axis, end[s.start], end[s.stop]) for axis, end, s in zip(axes, ends, sides, strict=True))
    return tuple(run for run in found if run.stop - run.start < len(run.axis))


def _sort_key(axes: Sequence[Axis], box: Box) -> list[tuple[int, int]]:
    return [(axes.index(run.axis), run.start) for run in box]
