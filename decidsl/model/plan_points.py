"""The points of a task's plans as arrays: a graph in layers, in which each move leads one layer on."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from decidsl.model.rationals import Indices, Integers


@dataclass(frozen=True, eq=False)
class Points:
    """Layer k holds the points after k moves. A move has an arc to a point for each of its results."""

    layers: tuple[int, ...]  # where each starts, and the last ends
    start: Indices  # by point: the labelling of the observations that are seen first
    tally: Indices  # by point
    place: (
        Indices  # by point: the rank of its counts, or its optional labels with "not seen" last on each axis
    )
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
    def cells(self) -> tuple[Indices, Indices]:
        """Points that have seen the same in all share a cell. A point of each cell, and each point's cell."""
        tally = np.where(np.arange(len(self)) < self.layers[1], 0, self.tally + 1)
        keys = (tally * self.layers[1] + self.start) * (int(self.place.max()) + 1) + self.place
        _, members, cell = np.unique(keys, return_index=True, return_inverse=True)
        return members, cell

    def move_at(self, points: Indices, actions: Indices) -> Indices:
        """The move that is each point's action; -1 if it has none such."""
        keys = points.astype(np.int64) << 32 | actions
        found = np.minimum(np.searchsorted(self._keys, keys), len(self.source) - 1)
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
        return np.asarray(self.source.astype(np.int64) << 32 | self.action)


class Counts:
    """Ranks the counts of some labels, so that those of n draws are the first `width(n)`, whatever n is.

    This is the combinatorial number system, on how many draws have each label or a later one.
    """

    def __init__(self, labels: int, most: int) -> None:
        self.labels, self.most = labels, most
        self._binomials = np.zeros((labels - 1, most + 1), dtype=np.int64)
        row = np.arange(most + 1)
        for j in reversed(range(labels - 1)):
            self._binomials[j], row = row, np.cumsum(row)
        columns = []
        room = np.array([most])
        for _ in range(labels - 1):
            columns.append((room + 1, room := ramps(room + 1)))
        tails = np.zeros((len(room), labels - 1), dtype=np.int32)
        rows = np.arange(len(room))
        for j, (lengths, values) in reversed(list(enumerate(columns))):
            tails[:, j], rows = values[rows], np.arange(len(lengths)).repeat(lengths)[rows]
        self._tails = tails

    @cached_property
    def widths(self) -> Indices:
        return np.array([math.comb(n + self.labels - 1, n) for n in range(self.most + 1)])

    def at(self, sizes: Indices, ranks: Indices) -> Indices:
        tails = np.column_stack([sizes, self._tails[ranks], np.zeros_like(sizes)])
        return np.asarray(tails[:, :-1] - tails[:, 1:])

    def added(self, left: Indices, right: Indices) -> Indices:
        ranks = np.zeros(len(left), dtype=np.int64)
        for j, binomials in enumerate(self._binomials):
            ranks += binomials[self._tails[left, j] + self._tails[right, j]]
        return ranks

    def orders(self, size: int) -> Integers:
        """The multinomial coefficient of each count of so many draws."""
        orders = np.ones(self.widths[size], dtype=object)
        left = np.full(self.widths[size], size)
        for tail in self._tails[: len(orders)].T:
            tops, which = np.unique(left, return_inverse=True)
            rows = np.concatenate([np.array(_pascal(n), dtype=object) for n in tops.tolist()])
            orders = orders * rows[(np.cumsum(tops + 1) - tops - 1)[which] + tail]
            left = tail
        return orders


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
    starts: int, decisions: int, counts: Counts, batches: int, fixed: Sequence[int] | None, forced: bool
) -> Points:
    widths = counts.widths
    kinds = np.unique(fixed) if fixed else np.arange(1, counts.most + 1)
    results = np.cumsum(widths[kinds]) - widths[kinds]
    start = np.arange(starts)
    size = np.zeros(starts, dtype=int)
    place = np.zeros(starts, dtype=int)
    layers = []
    for k in range(batches):
        if fixed:
            source = np.arange(len(start))
            kind = np.full(len(start), np.searchsorted(kinds, fixed[k]))
        else:
            source = np.arange(len(start)).repeat(counts.most - size)
            kind = ramps(counts.most - size)
        lengths = widths[kinds[kind]]
        origin = source.repeat(lengths)
        batch = ramps(lengths)
        ranks = counts.added(place[origin], batch)
        result = results[kind].repeat(lengths) + batch
        if fixed:  # paths with the same counts meet
            width = widths[total := size[0] + fixed[k]]
            target = start[origin] * width + ranks
            size = np.full(starts * width, total)
            start, place = np.divmod(np.arange(starts * width), width)
            tally = np.full(len(start), k + 1 - forced)
        else:
            target = np.arange(len(origin))
            size = size[origin] + kinds[kind].repeat(lengths)
            start = start[origin]
            place = ranks
            tally = size
        layers.append(_Layer(source, decisions + kind, lengths, target, result, start, tally, place))
    return _joined(starts, 0, layers, np.concatenate(list(map(counts.orders, kinds.tolist()))))


def optional_points(
    starts: int, decisions: int, lengths: Sequence[int], after: Sequence[list[int]]
) -> Points:
    shape = np.add(lengths, 1)
    layers = []
    count = math.prod(shape)
    strides = np.array([math.prod(shape[a + 1 :]) for a in range(len(shape))])
    bits = 1 << np.arange(len(shape))
    tallies, keys = subsets(after) @ bits, np.arange(starts) * count + count - 1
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


def ramps(lengths: Indices) -> Indices:
    """0, 1, and so on below each length in turn."""
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(ends[-1] if len(ends) else 0) - (ends - lengths).repeat(lengths))


def _joined(starts: int, nothing: int, layers: Sequence[_Layer], orders: Integers) -> Points:
    ends = tuple(accumulate([0, starts, *(len(layer.start) for layer in layers)]))
    moved = [
        layer._replace(source=layer.source + low, target=layer.target + high)
        for layer, (low, high) in zip(layers, pairwise(ends), strict=False)
    ]
    source, action, lengths, target, result, start, tally, place = map(
        np.concatenate, zip(*moved, strict=True)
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


def _pascal(n: int) -> list[int]:
    return list(accumulate(range(n), lambda before, k: before * (n - k) // (k + 1), initial=1))
