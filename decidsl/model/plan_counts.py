"""The counts that repeated draws can give, each with its place among those of as many draws."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache, reduce
from itertools import accumulate

import numpy as np

from decidsl.model.rationals import Indices, Integers


class Counts:
    """A row of counts has each label of each axis in turn. Its place has the last axis changing fastest."""

    def __init__(self, lengths: Sequence[int], most: int) -> None:
        self.lengths = lengths
        self.most = most
        self._axes = [_OfOneAxis(labels, most) for labels in lengths]
        self.widths: Indices = np.prod([axis.widths for axis in self._axes], axis=0)

    def shape(self, size: int) -> tuple[int, ...]:
        return tuple(int(axis.widths[size]) for axis in self._axes)

    def at(self, sizes: Indices, places: Indices) -> Indices:
        pairs = zip(self._axes, self._ranks(sizes, places), strict=True)
        return np.hstack([axis.at(sizes, ranks) for axis, ranks in pairs])

    def added(self, sizes: Indices | int, places: Indices, more: Indices | int, others: Indices) -> Indices:
        """The place of the sum of two counts, each given by its size and place."""
        total = np.zeros(len(places), dtype=np.int64)
        for axis, *ranks in zip(
            self._axes, self._ranks(sizes, places), self._ranks(more, others), strict=True
        ):
            total = total * axis.widths[np.add(sizes, more, dtype=int)] + axis.added(*ranks)
        return total

    def orders(self, size: int) -> Integers:
        """By place: how many sequences of draws give it."""
        return reduce(np.multiply.outer, (axis.orders(size) for axis in self._axes)).ravel()

    def paired(self, counts: Indices) -> Indices:
        """The count of each combination of labels, in some sequence that has these counts.

        The axes are independent, so all such sequences are as likely.
        """
        joint, *others = np.split(counts, np.cumsum(self.lengths)[:-1], axis=1)
        for other in others:
            tops = joint.cumsum(axis=1)[:, :, None], other.cumsum(axis=1)[:, None]
            bottoms = tops[0] - joint[:, :, None], tops[1] - other[:, None]
            overlaps = np.maximum(np.minimum(*tops) - np.maximum(*bottoms), 0)
            joint = overlaps.reshape(len(counts), joint.shape[1] * other.shape[1])
        return joint

    def _ranks(self, sizes: Indices | int, places: Indices) -> list[Indices]:
        ranks = []
        for axis in self._axes[:0:-1]:
            places, rank = np.divmod(places, axis.widths[sizes])
            ranks.append(rank)
        return [places, *ranks[::-1]]


@lru_cache(maxsize=2)
def counts_of(lengths: tuple[int, ...], most: int) -> Counts:
    return Counts(lengths, most)


class _OfOneAxis:
    """Ranks the counts of some labels, so that those of n draws are the first `width(n)`, whatever n is.

    This is the combinatorial number system, on how many draws have each label or a later one.
    """

    def __init__(self, labels: int, most: int) -> None:
        self.labels = labels
        self.most = most
        self._binomials = np.zeros((labels - 1, most + 1), dtype=np.int64)
        row = np.arange(most + 1)
        for j in reversed(range(labels - 1)):
            self._binomials[j] = row
            row = np.cumsum(row)
        columns = []
        room = np.array([most])
        for _ in range(labels - 1):
            lengths = room + 1
            room = ramps(lengths)
            columns.append((lengths, room))
        tails = np.zeros((len(room), labels - 1), dtype=np.int32)
        rows = np.arange(len(room))
        for j, (lengths, values) in reversed(list(enumerate(columns))):
            tails[:, j] = values[rows]
            rows = np.arange(len(lengths)).repeat(lengths)[rows]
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


def ramps(lengths: Indices) -> Indices:
    """0, 1, and so on below each length in turn."""
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(ends[-1] if len(ends) else 0) - (ends - lengths).repeat(lengths))


def _pascal(n: int) -> list[int]:
    return list(accumulate(range(n), lambda before, k: before * (n - k) // (k + 1), initial=1))
