"""The plans that a spec allows: the points that they can reach, and the moves between those.

A *point* is all that a plan remembers. There it takes an *action*: a decision, or from `decisions` on a move,
which observes something. So a plan ends in an *outcome*: how often it observed each axis (a *tally*), and
what it decided. Outcome `tally * decisions + d` stands wherever another task has a decision: in the rows of
an `Expression`, and in `Rates`. A task's measures stay those of one draw of every axis.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decidsl.base.diagnostics import Span
from decidsl.model.axes import Axis
from decidsl.model.plan_points import Counts, Points, counted_points, optional_points, subsets
from decidsl.model.rationals import Indices, Mask


@dataclass(frozen=True)
class Repeat:
    """Up to `most` draws of one observations axis, in up to `batches` batches."""

    axis: int
    most: int
    batches: int
    sizes: tuple[int, ...] | None  # None if the plan picks them; it then remembers the counts of each batch
    forced: bool = False  # it may not stop early


@dataclass(frozen=True)
class Optionals:
    """Observations axes that a plan may leave out, each only once those in its `after` have been seen."""

    axes: tuple[int, ...]  # rising
    after: tuple[tuple[int, ...], ...]


class Move(NamedTuple):
    axis: int
    times: int


@dataclass(frozen=True)
class Seen:
    """What a point stands for. Axes and labels are positions."""

    labels: Mapping[int, int]  # of the axes that are seen first, and of the optional ones observed so far
    counts: tuple[int, ...] = ()  # of each label of the repeated axis, in all
    batches: tuple[tuple[int, ...], ...] = ()  # the same for each batch, only if the plan remembers them
    moves: int = 0  # how many batches or optional observations it has taken


@dataclass(frozen=True, eq=False)
class Actions:
    """Some of the actions at each point; at least one."""

    points: Points
    decisions: Mask  # by decision and point
    moves: Mask

    def at(self, point: int) -> list[int]:
        moves = slice(*self.points.moves[point : point + 2])
        parts = np.flatnonzero(self.decisions[:, point]), self.points.action[moves][self.moves[moves]]
        return [*parts[0].tolist(), *parts[1].tolist()]

    def counts(self) -> Indices:
        going = np.bincount(self.points.source[self.moves], minlength=len(self.points))
        return np.asarray(self.decisions.sum(axis=0) + going)

    def has(self, points: Indices, actions: Indices) -> Mask:
        going = actions >= len(self.decisions)
        has: Mask = self.decisions[np.where(going, 0, actions), points]
        has[going] = self.moves[self.points.move_at(points[going], actions[going])]
        return has

    def reachable(self) -> tuple[Indices, Indices]:
        """The points that these actions can lead to, and the allowed moves from those."""
        points = self.points
        moves = []
        if self.moves.all():
            return np.arange(len(points)), np.arange(len(self.moves))
        reached = np.arange(len(points)) < points.layers[1]
        for first, last in pairwise(points.moves[list(points.layers[:-1])].tolist()):
            moves.append(np.flatnonzero(self.moves[first:last] & reached[points.source[first:last]]) + first)
            reached[points.target[points.arcs_of(moves[-1])[0]]] = True
        return np.flatnonzero(reached), np.concatenate(moves)


@dataclass(frozen=True, eq=False)
class Plans:
    observations: tuple[Axis, ...]
    decisions: int
    form: Repeat | Optionals
    span: Span

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes that a plan chooses to observe."""
        return (self.form.axis,) if isinstance(self.form, Repeat) else self.form.axes

    @property
    def first_axes(self) -> tuple[int, ...]:
        """The others, which it sees first."""
        return tuple(axis for axis in range(len(self.observations)) if axis not in self.axes)

    @property
    def starts(self) -> int:
        """The number of labellings of those. They are the first points, the last axis changing fastest."""
        return math.prod(self.lengths(self.first_axes))

    @property
    def remembers(self) -> bool:
        return isinstance(self.form, Repeat) and self.form.sizes is None

    @property
    def forced(self) -> bool:
        return isinstance(self.form, Repeat) and self.form.forced

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        """Action `decisions + i` is `moves[i]`."""
        form = self.form
        if isinstance(form, Optionals):
            return tuple(Move(axis, 1) for axis in form.axes)
        sizes = sorted(set(form.sizes)) if form.sizes else range(1, form.most + 1)
        return tuple(Move(form.axis, size) for size in sizes)

    @property
    def actions(self) -> int:
        return self.decisions + len(self.moves)

    @cached_property
    def tallies(self) -> Indices:
        """A row for each tally, with how often each of `axes` was observed."""
        form = self.form
        if isinstance(form, Optionals):
            return subsets(self._after)
        sizes = np.cumsum([0, *form.sizes]) if form.sizes else np.arange(form.most + 1)
        return sizes[form.forced :, None]

    @property
    def outcomes(self) -> int:
        return len(self.tallies) * self.decisions

    def times(self, axis: int) -> Indices:
        """`times(axis)` at each outcome."""
        return self.tallies[:, self.axes.index(axis)].repeat(self.decisions)

    def lengths(self, axes: tuple[int, ...]) -> list[int]:
        return [len(self.observations[axis]) for axis in axes]

    @cached_property
    def counts(self) -> Counts:
        assert isinstance(self.form, Repeat)
        return Counts(len(self.observations[self.form.axis]), self.form.most)

    @cached_property
    def points(self) -> Points:
        form = self.form
        if isinstance(form, Optionals):
            return optional_points(self.starts, self.decisions, self.lengths(form.axes), self._after)
        return counted_points(self.starts, self.decisions, self.counts, form.batches, form.sizes, form.forced)

    def allowed(self) -> Actions:
        """All that a plan may do, in new arrays."""
        decisions = np.ones((self.decisions, len(self.points)), dtype=bool)
        decisions[:, : self.starts] = not self.forced
        return Actions(self.points, decisions, np.ones(len(self.points.source), dtype=bool))

    def sizes_at(self, points: Indices) -> Indices:
        """How many draws of the repeated axis these points have seen."""
        sizes = self.tallies[self.points.tally[points], 0]
        return np.where(points < self.starts, 0, sizes)

    def counts_at(self, points: Indices) -> Indices:
        """A row for each of these points, with its count of each label of the repeated axis."""
        return self.counts.at(self.sizes_at(points), self.points.place[points])

    def seen(self, point: int) -> Seen:
        points = self.points
        first = (
            np.unravel_index(points.start[point], self.lengths(self.first_axes)) if self.first_axes else ()
        )
        labels = dict(zip(self.first_axes, map(int, first), strict=True))
        moves = points.layer_of(point)
        if isinstance(self.form, Optionals):
            lengths = self.lengths(self.axes)
            places = zip(
                self.axes, np.unravel_index(points.place[point], np.add(lengths, 1)), lengths, strict=True
            )
            return Seen(
                labels | {axis: int(label) for axis, label, count in places if label < count}, moves=moves
            )
        path = [point]
        while self.remembers and path[-1] >= self.starts:
            path.append(int(points.parent[path[-1]]))
        totals = self.counts_at(np.array(path[::-1]))
        batches = tuple(map(tuple, np.diff(totals, axis=0).tolist()))
        return Seen(labels, tuple(totals[-1].tolist()), batches, moves)

    @property
    def _after(self) -> list[list[int]]:
        assert isinstance(self.form, Optionals)
        return [list(map(self.axes.index, earlier)) for earlier in self.form.after]
