"""Open nodes as the rows of arrays."""

from dataclasses import dataclass, fields, replace

import numpy as np

from decidsl.model.rationals import Floats, Indices, Mask


@dataclass(eq=False)
class Nodes:
    place: Indices  # in the proof
    bound: Floats  # an activity, proven by an ancestor
    allowed: Indices  # by node, decision and point; in a pool, as bits
    basis: Indices
    origin: Indices  # the pseudocost that its rise above `bound` adds to, or -1
    shift: Floats  # the chance that its parent's split took away

    def __len__(self) -> int:
        return len(self.place)

    @property
    def arrays(self) -> list[Indices]:
        return [getattr(self, member.name) for member in fields(self)]

    def only(self, kept: Mask | Indices | slice) -> "Nodes":
        return Nodes(*(array[kept] for array in self.arrays))

    def joined(self, other: "Nodes") -> "Nodes":
        return Nodes(*map(np.concatenate, zip(self.arrays, other.arrays, strict=True)))


class Pool:
    """The open nodes, packed. A row whose bound is NaN is free."""

    def __init__(self, nodes: Nodes) -> None:
        self._points = nodes.allowed.shape[2]
        self._rows = _packed(nodes)

    def least(self, most_activity: float) -> float:
        """The least bound, once the nodes above `most_activity` are dropped; infinite if there is none."""
        bounds = self._rows.bound
        bounds[bounds > most_activity] = np.nan
        return float(np.fmin.reduce(bounds, initial=np.inf))

    def add(self, nodes: Nodes) -> None:
        free = np.flatnonzero(np.isnan(self._rows.bound))[: len(nodes)]
        nodes = _packed(nodes)
        for array, new in zip(self._rows.arrays, nodes.arrays, strict=True):
            array[free] = new[: len(free)]
        if len(free) < len(nodes):
            spare = replace(self._rows, bound=np.full(len(self._rows), np.nan))
            self._rows = self._rows.joined(nodes.only(slice(len(free), None))).joined(spare)

    def take(self, count: int, below: float) -> Nodes:
        """Removes and returns up to `count` of the lowest nodes whose bound is under `below`."""
        bounds = self._rows.bound
        rows = np.flatnonzero(bounds < below)
        if len(rows) > count:
            rows = rows[bounds[rows] <= np.partition(bounds[rows], count)[count]]
            rows = rows[np.argsort(bounds[rows], kind="stable")[:count]]
        nodes = self._rows.only(rows)
        bounds[rows] = np.nan
        return replace(nodes, allowed=np.unpackbits(nodes.allowed, axis=2, count=self._points).view(bool))


def _packed(nodes: Nodes) -> Nodes:
    return replace(nodes, allowed=np.packbits(nodes.allowed, axis=2))
