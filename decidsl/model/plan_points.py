"""The points of a task's plans as arrays: a graph in layers, in which each move leads one layer on."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.plan_counts import Counts, ramps
from decidsl.model.rationals import Indices, Integers


@frozen(eq=False)
class Points:
    """Layer k holds the points after k moves. A move has an arc to a point for each of its results."""

    layers: tuple[int, ...]  # where each starts, and the last ends
    start: Indices  # by point: the labelling of the observations that are seen first
    tally: Indices  # by point
    # By point: the rank of its counts, or its optional labels with "not seen" last on each axis.
    place: Indices
    source: Indices  # by move, rising
    action: Indices  # by move, rising for each source
    arcs: Indices  # where each move's arcs start, and the last end
    target: Indices  # by arc; for two labels, by the rising count of the second
    result: Indices  # by arc
    orders: Integers  # by result: in how many orders a batch's draws can give it

    def __len__(self) -> int:
        return self.layers[-1]

    def layer_of(self, point: int) -> int:
        return bisect_right(self.layers, point) - 1

    @cached_property
    def moves(self) -> Indices:
        """Where each point's moves start, and the last end."""
        return np.append(0, np.cumsum(np.bincount(self.source, minlength=len(self))))

    @cached_property
    def parent(self) -> Indices:
        """A point that leads to each; the only one, if the plan remembers its batches."""
        parent = np.full(len(self), -1)
        parent[self.target] = self.source.repeat(np.diff(self.arcs))
        return parent

    @cached_property
    def are_all_results(self) -> bool:
        """Whether some move leads to each point after the starts, which `Plans.held` can prevent."""
        return bool((self.parent[self.layers[1] :] >= 0).all())

    @cached_property
    def cells(self) -> tuple[Indices, Indices]:
        """Points that have seen the same in all share a cell. A point of each cell, and each point's cell."""
        tally = np.where(np.arange(len(self)) < self.layers[1], 0, self.tally + 1)
        keys = (tally * self.layers[1] + self.start) * (int(self.place.max()) + 1) + self.place
        _, members, cell = np.unique(keys, return_index=True, return_inverse=True)
        return members, cell

    def move_at(self, points: Indices, actions: Indices) -> Indices:
        """The move that is each point's action; -1 if it has none such."""
        keys = points.astype(np.int64) << 32 | actions
        found = np.minimum(np.searchsorted(self._keys, keys), len(self.source))
        return np.where(self._keys[found] == keys, found, -1)

    def arcs_of(self, moves: Indices) -> tuple[Indices, Indices]:
        """The arcs of these moves, one move after another, and how many each has."""
        lengths = self.arcs[moves + 1] - self.arcs[moves]
        return self.arcs[moves].repeat(lengths) + ramps(lengths), lengths

    def after(self, point: int, action: int) -> Indices:
        """The points that a move can lead to."""
        [move] = self.move_at(np.array([point]), np.array([action]))
        return self.target[self.arcs[move] : self.arcs[move + 1]]

    @cached_property
    def _keys(self) -> Indices:
        return np.append(self.source.astype(np.int64) << 32 | self.action, np.iinfo(np.int64).max)


class _Layer(NamedTuple):
    """Some moves, with sources counted from their layer's start, and the next layer."""

    source: Indices
    action: Indices
    lengths: Indices
    target: Indices
    result: Indices
    start: Indices
    tally: Indices
    place: Indices


def counted_points(
    starts: int,
    counts: Counts,
    batches: int,
    moves: Callable[[int, Indices], tuple[Indices, Indices]],
    actions: Mapping[int, int],
    tally_at: Callable[[int, Indices], Indices],
    *,
    merges: bool,
) -> Points:
    """The graph of repeated draws.

    `moves` gives a layer's sources and sizes, from its points' sizes. `actions` has each size's number.
    """
    widths = counts.widths
    numbers = np.zeros(counts.most + 1, dtype=int)
    numbers[list(actions)] = list(actions.values())
    results = np.full(counts.most + 1, -1)  # by size: where its orders start
    orders = [np.zeros(0, dtype=object)]
    start = np.arange(starts)
    size = np.zeros(starts, dtype=int)
    place = np.zeros(starts, dtype=int)
    layers = []
    for k in range(batches):
        source, more = moves(k, size)
        if not len(source):
            break
        for new in np.unique(more[results[more] < 0]).tolist():
            results[new] = sum(map(len, orders))
            orders.append(counts.orders(new))
        lengths = widths[more]
        origin = source.repeat(lengths)
        batch = ramps(lengths)
        drawn = more.repeat(lengths)
        ranks = counts.added(size[origin], place[origin], drawn, batch)
        if merges:  # paths with the same counts meet
            total = size[0] + more[0]
            width = widths[total]
            target = start[origin] * width + ranks
            size = np.full(starts * width, total)
            start, place = np.divmod(np.arange(starts * width), width)
        else:
            target = np.arange(len(origin))
            size = size[origin] + drawn
            start = start[origin]
            place = ranks
        result = results[drawn] + batch
        layers.append(
            _Layer(source, numbers[more], lengths, target, result, start, tally_at(k + 1, size), place)
        )
    return _joined(starts, 0, layers, np.concatenate(orders))


def optional_points(
    starts: int, decisions: int, lengths: Sequence[int], after: Sequence[list[int]]
) -> Points:
    shape = np.add(lengths, 1)
    layers = []
    count = math.prod(shape)
    strides = np.array([math.prod(shape[a + 1 :]) for a in range(len(shape))])
    bits = 1 << np.arange(len(shape))
    tallies = subsets(after) @ bits
    keys = np.arange(starts) * count + count - 1
    seen = np.zeros((starts, len(shape)), dtype=bool)
    for _ in lengths:
        ready = np.column_stack(
            [~seen[:, a] & seen[:, earlier].all(axis=1) for a, earlier in enumerate(after)]
        )
        source, axis = np.nonzero(ready)
        many = np.array(lengths)[axis]
        reached = keys[source].repeat(many) + (ramps(many) - many.repeat(many)) * strides[axis].repeat(many)
        keys, target = np.unique(reached, return_inverse=True)
        start, place = np.divmod(keys, count)
        seen = place[:, None] // strides % shape < lengths
        tally = np.searchsorted(tallies, seen @ bits)
        layers.append(_Layer(source, decisions + axis, many, target, 0 * target, start, tally, place))
    return _joined(starts, count - 1, layers, np.ones(1, dtype=object))


def subsets(after: Sequence[list[int]]) -> Indices:
    """The sets of optional axes that can have been observed, as rows of 0 and 1."""
    rows = np.arange(2 ** len(after))[:, None] >> np.arange(len(after)) & 1
    return np.asarray(
        rows[np.all([rows[:, a] <= rows[:, earlier].all(axis=1) for a, earlier in enumerate(after)], 0)]
    )


def _joined(starts: int, nothing: int, layers: Sequence[_Layer], orders: Integers) -> Points:
    ends = tuple(accumulate([0, starts, *(len(layer.start) for layer in layers)]))
    moved = [
        layer._replace(source=layer.source + low, target=layer.target + high)
        for layer, (low, high) in zip(layers, pairwise(ends), strict=False)
    ]
    source, action, lengths, target, result, start, tally, place = map(
        np.concatenate, zip(_Layer(*np.zeros((8, 0), dtype=int)), *moved, strict=True)
    )
    return Points(
        ends,
        np.append(np.arange(starts), start),
        np.append(np.zeros(starts, dtype=int), tally),
        np.append(np.full(starts, nothing), place),
        source,
        action,
        np.append(0, np.cumsum(lengths)),
        target,
        result,
        orders,
    )
