"""Prefix sums along one ranking. The mass between two cuts is then one subtraction, however many points."""

import numpy as np

from decidsl.model.rationals import Indices, Integers, bits

_LONG_BITS, _BLOCK = 2000, 32  # sums of such long numbers would fill memory, so one is kept for each block


class Prefixes:
    """The masses below each rank. Cuts come by cut and node, rising; `missing` makes one more box."""

    def __init__(self, ranks: Indices, masses: Integers, *, missing: bool) -> None:
        order = slice(None) if (ranks[1:] >= ranks[:-1]).all() else np.argsort(ranks, kind="stable")
        self._ranks = ranks[order]
        self._missing = missing
        self._masses = blocks = masses[:, order]
        self.long = masses.dtype == object and bits(masses) > _LONG_BITS
        if self.long:
            blocks = np.add.reduceat(blocks, np.arange(0, len(ranks), _BLOCK), axis=1)
        self._sums = np.zeros((len(blocks), blocks.shape[1] + 1), dtype=masses.dtype)
        np.cumsum(blocks, axis=1, out=self._sums[:, 1:])

    def counts(self, low: Indices, high: Indices) -> Indices:
        """How many points lie within the range of each cut."""
        return np.asarray(self._ranks.searchsorted(high) - self._ranks.searchsorted(low))

    def boxes(self, low: Indices, high: Indices) -> Integers:
        """The mass that is in each box wherever the cuts lie in these ranges, by node, box and measure."""
        starts, stops = np.zeros((2, len(low) + 1 + self._missing, low.shape[1]), dtype=int)
        starts[1 : len(low) + 1], stops[: len(low)] = map(self._ranks.searchsorted, (high, low))
        stops[len(low)] = len(self._ranks)
        if self._missing:
            starts[0] = stops[-1] = self._ranks.searchsorted(0)
        return np.asarray(self._before(np.maximum(starts, stops)) - self._before(starts)).T

    def _before(self, places: Indices) -> Integers:
        if not self.long:
            return self._sums[:, places]
        ends, which = np.unique(places, return_inverse=True)
        rests = np.column_stack([self._masses[:, end - end % _BLOCK : end].sum(axis=1) for end in ends])
        return np.asarray(self._sums[:, ends // _BLOCK] + rests)[:, which.reshape(places.shape)]
