"""Reliability branching (Achterberg, Koch and Martin), with symmetry breaking among identical points."""

from collections.abc import Callable

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.spaces.partitions.base import Region

_CANDIDATES = 30  # the most splits that are compared
_RIVALS = 4  # the most splits that are tried out before one is made
_RELIABLE = 2  # a pseudocost is believed after so many rises on each side
_MOST_CELLS = 400_000  # twins are looked for in exact numbers
_ROUNDING = 1e-6  # a sum of float shares this near below an integer is that integer
_NO_RISE = 1e-6  # stands for a rise of 0 in a product of two, so that the other still counts

Rise = Callable[[Mask], float]  # how much keeping to these decisions raises a node's bound


@frozen(eq=False)
class Split:
    """At `point`, the decisions below `level` go to the first side, and the others to the second."""

    point: int
    level: int
    sides: tuple[Mask, Mask]
    shifts: tuple[float, float]  # how much chance each side takes away from the relaxation's decisions
    rises: tuple[float, float] = (0, 0)  # of the bound on each side, as far as they can be foreseen


class Brancher:
    """Chooses splits. Twins have the same probabilities, so only partitions that sort them are searched."""

    def __init__(self, region: Region, *, twins: bool) -> None:
        measures = region.space.measures
        groups: dict[tuple[int, ...], list[int]] = {}
        if twins and region.space.separable and len(region.points) * len(measures) <= _MOST_CELLS:
            for point, column in zip(
                region.points.tolist(), measures.columns(region.points).T.tolist(), strict=True
            ):
                groups.setdefault(tuple(column), []).append(point)
        self.twins = tuple(tuple(group) for group in groups.values() if len(group) > 1)
        self._eldest = {point: group[0] for group in self.twins for point in group}
        self._groups = {group[0]: np.array(group) for group in self.twins}
        # By point and level: on each side, the sum of the rises for a unit of chance, and their number.
        self._pseudocosts: dict[tuple[int, int], list[list[float]]] = {}

    def learn(self, split: Split, side: int, rise: float) -> None:
        key = self._eldest.get(split.point, split.point), split.level
        record = self._pseudocosts.setdefault(key, [[0, 0], [0, 0]])[side]
        record[0] += rise / max(split.shifts[side], _ROUNDING)
        record[1] += 1

    def split(
        self, region: Region, chances: Floats, rise: Rise | None = None, gap: float = 1
    ) -> Split | None:
        """The split that should raise the bound most on both sides; None if the chances are a partition's.

        `rise` tries a side out, and `gap` is the rise that would close it.
        """
        best: tuple[float, tuple[int, int], tuple[float, float]] | None = None
        trials = _RIVALS
        below = np.cumsum(chances, axis=0)
        for index, level in self._candidates(region, chances, below):
            point = int(region.points[index])
            share = float(below[level - 1, index])
            record = self._pseudocosts.get((self._eldest.get(point, point), level))
            if rise is None:
                return self._sides(region, index, level, below)
            if trials and not (record and min(record[0][1], record[1][1]) >= _RELIABLE):
                split = self._sides(region, index, level, below)
                trials -= 1
                rises = rise(split.sides[0]), rise(split.sides[1])
                for side, side_rise in enumerate(rises):
                    self.learn(split, side, side_rise)
            elif record and record[0][1] and record[1][1]:
                rises = record[0][0] / record[0][1] * (1 - share), record[1][0] / record[1][1] * share
            else:
                continue
            score = max(min(rises[0] / gap, 1), _NO_RISE) * max(min(rises[1] / gap, 1), _NO_RISE)
            if best is None or score > best[0]:
                best = score, (index, level), rises
        return self._sides(region, *best[1], below, best[2]) if best else None

    def _candidates(self, region: Region, chances: Floats, below: Floats) -> list[tuple[int, int]]:
        """Places and levels with some chance on both sides, those that upset the most mass first."""
        support = chances > 0
        space = region.space
        mixed = np.flatnonzero(support.sum(axis=0) > 1)
        mixed_support = support[:, mixed]
        levels, places = np.nonzero(mixed_support & (mixed_support.cumsum(axis=0) > 1))
        places = mixed[places]
        if space.separable:
            shares = below[levels - 1, places]
            scores = space.branching_scores(region.points[places], 1 - shares, shares)
        else:
            scores = np.zeros(len(places))
            for level in np.unique(levels).tolist():
                undecided = support[:level].any(axis=0) & support[level:].any(axis=0)
                shares = below[level - 1] * undecided
                every = space.branching_scores(region.points, undecided - shares, shares)
                scores[levels == level] = every[places[levels == level]]
        ranked = np.argsort(-scores, kind="stable")[:_CANDIDATES]
        return list(zip(places[ranked].tolist(), levels[ranked].tolist(), strict=True))

    def _sides(
        self, region: Region, index: int, level: int, below: Floats, rises: tuple[float, float] = (0, 0)
    ) -> Split:
        allowed = region.allowed
        share = float(below[level - 1, index])
        twins: Indices = np.array([index])
        if (eldest := self._eldest.get(int(region.points[index]))) is not None:
            twins = np.flatnonzero(np.isin(region.points, self._groups[eldest]))
            # Among twins only the number below the level matters, so that number is what is split.
            count = min(int(below[level - 1, twins].sum() + _ROUNDING), len(twins) - 1)
            if allowed[:level, twins[count]].any() and allowed[level:, twins[count]].any():
                index = twins[count]
        lower, upper = allowed.copy(), allowed.copy()
        lower[level:, twins[twins <= index]] = False
        upper[:level, twins[twins >= index]] = False
        return Split(int(region.points[index]), level, (lower, upper), (1 - share, share), rises)
