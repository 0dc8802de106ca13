"""Candidates to branch on, with symmetry breaking among identical points."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.optimize.spaces.base import NO_CHANCE, Region

_RIVALS = 4  # how many splits are tried out before one is made
_MOST_CELLS = 400_000  # twins are looked for in exact numbers
_ROUNDING = 1e-6  # a sum of float shares this near below an integer is that integer


@dataclass(frozen=True, eq=False)
class Split:
    """At `point`, the decisions below `level` go to the first side, and the others to the second."""

    point: int
    level: int
    sides: tuple[Mask, Mask]


class Brancher:
    """Twins have the same probabilities, so only partitions that sort their decisions are searched."""

    def __init__(self, region: Region) -> None:
        measures = region.space.measures
        groups: dict[tuple[int, ...], list[int]] = {}
        if region.space.separable and len(region.points) * len(measures) <= _MOST_CELLS:
            for point, column in zip(
                region.points.tolist(), measures.columns(region.points).T.tolist(), strict=True
            ):
                groups.setdefault(tuple(column), []).append(point)
        self.twins = tuple(tuple(group) for group in groups.values() if len(group) > 1)
        self._eldest = np.arange(measures.points)
        for group in self.twins:
            self._eldest[list(group)] = group[0]

    def splits(self, region: Region, mixture: Sequence[tuple[float | Fraction, Indices]]) -> list[Split]:
        """A few splits that upset a mixture on both sides, the most first; none if it is a partition."""
        choices = np.array([choice for _, choice in mixture])
        shares = np.array([max(float(share), NO_CHANCE) for share, _ in mixture])
        found, seen = [], set()
        mixed = choices.min(axis=0) != choices.max(axis=0)
        for level in np.unique(choices[:, mixed])[1:].tolist():
            reaches = choices >= level
            undecided = reaches.any(axis=0) & ~reaches.all(axis=0)
            above, below = shares @ reaches, shares @ ~reaches
            scores = region.space.branching_scores(region.points, above * undecided, below * undecided)
            points = np.flatnonzero(undecided)
            # Where points are linked, neighbours would split the region in nearly the same way.
            for index in points[
                np.argsort(-scores[points])[: _RIVALS if region.space.separable else 1]
            ].tolist():
                if (key := (self._eldest[region.points[index]], reaches[:, index].tobytes())) not in seen:
                    seen.add(key)
                    found.append((scores[index], index, level, below))
        found.sort(key=lambda candidate: -candidate[0])
        return [self._sides(region, *candidate[1:]) for candidate in found[:_RIVALS]]

    def _sides(self, region: Region, index: int, level: int, below: Floats) -> Split:
        allowed, eldest = region.allowed, self._eldest[region.points]
        twins = np.flatnonzero(eldest == eldest[index])
        # Among twins only the number below the level matters, so that number is what is split.
        count = min(int(below[twins].sum() + _ROUNDING), len(twins) - 1)
        if allowed[:level, twins[count]].any() and allowed[level:, twins[count]].any():
            index = twins[count]
        lower, upper = allowed.copy(), allowed.copy()
        lower[level:, twins[twins <= index]] = False
        upper[:level, twins[twins >= index]] = False
        return Split(int(region.points[index]), level, (lower, upper))
