"""The plans that a spec allows: the points that they can reach, and the moves between those.

A *point* is all that a plan remembers. There it takes an *action*: a decision, or from `decisions` on a move,
which observes something. So a plan ends in an *outcome*: how often it observed each axis (a *tally*), and
what it decided. Outcome `tally * decisions + d` stands wherever another task has a decision: in the rows of
an `Expression`, and in `Rates`. A task's measures stay those of one draw of every axis.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.model import plan_size
from decidsl.model.axes import Axis
from decidsl.model.plan_counts import Counts, counts_of, ramps
from decidsl.model.plan_points import Points, counted_points, optional_points, subsets
from decidsl.model.plan_size import Size
from decidsl.model.rationals import Indices, Mask

LISTED_POINTS = 150_000


class Move(NamedTuple):
    axis: int
    times: int


@frozen
class Repeat:
    """Up to `most` draws, each of all these observations axes, in up to `batches` batches."""

    axes: tuple[int, ...]  # rising
    most: int
    batches: int
    sizes: tuple[int, ...] | None  # None if they are to be picked
    forced: bool = False  # it may not stop early
    is_fixed: bool = False  # they are picked before anything is seen; else the plan remembers each batch
    counts_batches: bool = False  # whether the outcomes of picked sizes tell how many batches were drawn

    size_hint = "draws, batches or labels"  # what there may be too many of

    @property
    def remembers(self) -> bool:
        """Whether a plan picks each size as it goes, and so remembers each batch."""
        return self.sizes is None and not self.is_fixed

    @property
    def moves(self) -> tuple[Move, ...]:
        sizes = sorted(set(self.sizes)) if self.sizes else range(1, self.most + 1)
        return tuple(Move(self.axes[0], size) for size in sizes)

    def graph_size(self, lengths: Sequence[int]) -> Size:
        if self.sizes:
            return plan_size.of_batches(lengths, self.sizes)
        return plan_size.of_tree(lengths, self.most, self.batches)


@frozen
class Optionals:
    """Observations axes that a plan may leave out, each only once those in its `after` have been seen."""

    axes: tuple[int, ...]  # rising
    after: tuple[tuple[int, ...], ...]

    size_hint = "optional observations or labels"
    forced = is_fixed = remembers = False

    @property
    def moves(self) -> tuple[Move, ...]:
        return tuple(Move(axis, 1) for axis in self.axes)

    def graph_size(self, lengths: Sequence[int]) -> Size:
        return plan_size.of_optionals(lengths)


@frozen
class Seen:
    """What a point stands for. Axes and labels are positions."""

    labels: Mapping[int, int]  # of the axes that are seen first, and of the optional ones observed so far
    counts: tuple[int, ...] = ()  # of each label of each repeated axis in turn, in all
    batches: tuple[tuple[int, ...], ...] = ()  # the same for each batch, only if the plan remembers them
    moves: int = 0  # how many batches or optional observations it has taken


@frozen(eq=False)
class Actions:
    """Some of the actions at each point; at least one."""

    points: Points
    decisions: Mask  # by decision and point
    moves: Mask

    def at(self, point: int) -> list[int]:
        moves = slice(*self.points.moves[point : point + 2])
        parts = np.flatnonzero(self.decisions[:, point]), self.points.action[moves][self.moves[moves]]
        return [*parts[0].tolist(), *parts[1].tolist()]

    def taking(self, choice: Indices) -> "Actions":
        """Only this action at each point, whether or not it is allowed."""
        decisions = choice == np.arange(len(self.decisions))[:, None]
        return Actions(self.points, decisions, choice[self.points.source] == self.points.action)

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
        if self.moves.all() and points.are_all_results:  # or there are none
            return np.arange(len(points)), np.arange(len(self.moves))
        reached = np.arange(len(points)) < points.layers[1]
        for first, last in pairwise(points.moves[list(points.layers[:-1])].tolist()):
            moves.append(np.flatnonzero(self.moves[first:last] & reached[points.source[first:last]]) + first)
            reached[points.target[points.arcs_of(moves[-1])[0]]] = True
        return np.flatnonzero(reached), np.concatenate(moves)


@frozen(eq=False)
class Plans:
    observations: tuple[Axis, ...]
    decisions: int
    form: Repeat | Optionals
    span: Span
    # Where sizes are picked, perhaps only some moves. By layer: their points, counted within it, and sizes.
    held: tuple[tuple[Indices, Indices], ...] | None = None

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes that a plan chooses to observe."""
        return self.form.axes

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
        return self.form.remembers

    @property
    def is_fixed(self) -> bool:
        return self.form.is_fixed

    @cached_property
    def whole_size(self) -> Size:
        """The size of one graph that holds every plan. Fixed batches have none."""
        return self.form.graph_size(self.lengths(self.axes)).times(self.starts)

    @property
    def is_listed(self) -> bool:
        """Whether the solver holds that graph. If not, it goes through the sizes one by one."""
        if self.remembers:
            return self.starts > 1 or self.whole_size.points <= LISTED_POINTS
        return not self.is_fixed

    @cached_property
    def size(self) -> Size:
        """The size of what the solver holds."""
        form = self.form
        if self.is_listed or isinstance(form, Optionals):
            return self.whole_size
        found = plan_size.of_lattice(self.lengths(self.axes), form.most, form.batches, is_fixed=form.is_fixed)
        return found.times(self.starts)

    def check(self, size: Size) -> None:
        plan_size.check(size, self.form.size_hint, self.span)
        ceilings.CELLS.check(size.points * max(*self.lengths(self.axes), self.decisions), self.span)

    @property
    def forced(self) -> bool:
        return self.form.forced

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        """Action `decisions + i` is `moves[i]`."""
        return self.form.moves

    @property
    def actions(self) -> int:
        return self.decisions + len(self.moves)

    @cached_property
    def tallies(self) -> Indices:
        """A row for each tally, with how often each of `axes` was observed."""
        form = self.form
        if isinstance(form, Optionals):
            return subsets(self._after)
        return self._looks[1][:, None].repeat(len(form.axes), axis=1)

    @cached_property
    def _looks(self) -> tuple[Indices, Indices]:
        """By tally: the numbers of batches, if it tells them, and of draws."""
        form = self.form
        assert isinstance(form, Repeat)
        if form.sizes:
            return np.arange(form.forced, form.batches + 1), np.cumsum([0, *form.sizes])[form.forced :]
        layers, sizes = np.triu_indices(form.batches if form.counts_batches else 1, m=form.most)
        return np.append(0, layers + 1), np.append(0, sizes + 1)

    def tally_at(self, layer: int, sizes: Indices | int) -> Indices:
        """The tally after so many batches, with so many draws in all."""
        assert isinstance(self.form, Repeat)
        if self.form.sizes:
            return np.full_like(sizes, layer - self.forced)
        return np.asarray(sizes + (self._looks[0].searchsorted(layer) - layer) * self.form.counts_batches)

    @property
    def outcomes(self) -> int:
        return len(self.tallies) * self.decisions

    def times(self, axis: int) -> Indices:
        """`times(axis)` at each outcome."""
        return self.tallies[:, self.axes.index(axis)].repeat(self.decisions)

    def batches(self, axis: int) -> Indices:
        """`batches(axis)` at each outcome."""
        return self._looks[0].repeat(self.decisions) if isinstance(self.form, Repeat) else self.times(axis)

    def lengths(self, axes: tuple[int, ...]) -> list[int]:
        return [len(self.observations[axis]) for axis in axes]

    @cached_property
    def counts(self) -> Counts:
        assert isinstance(self.form, Repeat)
        return counts_of(tuple(self.lengths(self.axes)), self.form.most)

    @cached_property
    def points(self) -> Points:
        form = self.form
        if isinstance(form, Optionals):
            return optional_points(self.starts, self.decisions, self.lengths(form.axes), self._after)
        assert self.held is not None or not form.is_fixed

        def moves(layer: int, sizes: Indices) -> tuple[Indices, Indices]:
            if self.held is not None:
                return self.held[layer] if layer < len(self.held) else (sizes[:0], sizes[:0])
            if form.sizes:
                return np.arange(len(sizes)), np.full(len(sizes), form.sizes[layer])
            return np.arange(len(sizes)).repeat(form.most - sizes), ramps(form.most - sizes) + 1

        actions = {move.times: action for action, move in enumerate(self.moves, self.decisions)}
        return counted_points(
            self.starts, self.counts, form.batches, moves, actions, self.tally_at, merges=not self.remembers
        )

    def with_moves(self, points: Indices, sizes: Indices) -> "Plans":
        """These plans with one more layer: a batch of each size, after its point of the last layer."""
        assert self.held is not None
        return replace(self, held=(*self.held, (points - self.points.layers[-2], sizes)))

    def with_chosen(self, moves: Callable[[int, int, Indices], Mask]) -> "Plans":
        """These plans with only the chosen moves.

        `moves` is given a layer, a size and some places. Its mask is by place, and by the next size less 1.
        """
        assert isinstance(self.form, Repeat)
        plans = replace(self, held=())
        for layer in range(self.form.batches):
            points = np.arange(*plans.points.layers[-2:])
            sizes = plans.sizes_at(points)
            held = np.zeros((len(points), self.form.most), dtype=bool)
            for size in np.unique(sizes[sizes < self.form.most]).tolist():
                held[sizes == size, : self.form.most - size] = moves(
                    layer, size, plans.points.place[points[sizes == size]]
                )
            if not held.any():
                break
            sources, more = np.nonzero(held)
            plans = plans.with_moves(points[sources], more + 1)
        return plans

    def with_sizes(self, totals: Sequence[int]) -> "Plans":
        """Fixed batches that end after so many draws."""
        cells = self.starts * self.counts.widths[[0, *totals]]
        batches = np.diff([0, *totals]).tolist()
        return replace(
            self,
            held=tuple((np.arange(n), np.full(n, size)) for n, size in zip(cells, batches, strict=False)),
        )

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
        """A row for each of these points, with its count of each label of each repeated axis."""
        return self.counts.at(self.sizes_at(points), self.points.place[points])

    @property
    def first_seen(self) -> Seen:
        """What the first start stands for, under `repeat`."""
        return Seen(dict.fromkeys(self.first_axes, 0), (0,) * sum(self.counts.lengths))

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
