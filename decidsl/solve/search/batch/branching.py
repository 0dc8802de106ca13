"""Pseudocost branching for many nodes at once. Trying splits out would cost more nodes than it saves."""

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.linear.matrices import TINY
from decidsl.solve.search.batch.simplex import Solutions

_FRACTIONAL = 1e-7  # a smaller chance is none
_NO_RISE = 1e-3  # a share of the largest; it stands for 0 in a product of two, so that the other still counts


@frozen(eq=False)
class Splits:
    """A split of each node; a field with two values is by side first. The first side is below `level`."""

    point: Indices
    level: Indices
    sides: Mask
    origins: Indices  # the decision and point that each side takes chance from, as one index
    shifts: Floats  # how much it takes
    rises: Floats  # of the bound, as far as they can be foreseen


def fractional(found: Solutions) -> Mask:
    """Which solutions can be split."""
    return np.asarray(((found.moved > 2 * _FRACTIONAL) & (found.moved < 1 - 2 * _FRACTIONAL)).any(axis=1))


class Pseudocosts:
    """For each decision at each point: how much the bound rises for each unit of chance that it loses."""

    def __init__(self, activities: Floats, eldest: Indices) -> None:
        """An untried decision is judged by the `activities` that it spares. `eldest` is a point's first twin.

        `eldest` is a point's first twin.
        """
        self._eldest = eldest
        stakes = (activities.max(axis=0) - activities).ravel()
        self._stakes = stakes + _NO_RISE * stakes.mean() + TINY
        self._rises, self._counts = np.zeros(activities.size), np.zeros(activities.size)

    def learn(self, origins: Indices, shifts: Floats, rises: Floats) -> None:
        known = (origins >= 0) & np.isfinite(rises)
        self._rises += np.bincount(origins[known], (rises / shifts)[known], len(self._rises))
        self._counts += np.bincount(origins[known], minlength=len(self._counts))

    def splits(self, allowed: Mask, found: Solutions, gaps: Floats) -> Splits:
        """Picks a split for each fractional solution. A rise counts only up to its node's gap."""
        count, decisions, points = allowed.shape
        origins = np.sort(found.basis % (decisions * points), axis=1).transpose(1, 0, 2)[::-1]
        level, point = np.divmod(origins[0], points)
        to, source = found.basis.transpose(1, 0, 2)[:, :, None] // points >= level[:, :, None]
        crossing = (to * 1.0 - source) * (point[:, :, None] == point[:, None])
        above = (found.basis[:, 1] // points >= level) + np.einsum("bij,bj->bi", crossing, found.moved)
        shifts = np.array([above, 1 - above])
        usual = (
            self._rises.sum() / (self._counts @ self._stakes) if self._rises.any() else _NO_RISE * gaps.max()
        )
        each = np.where(self._counts > 0, self._rises / self._counts, usual * self._stakes)
        rises = np.minimum(shifts * each[origins], gaps[:, None])
        valid = (found.moved > _FRACTIONAL) & (shifts.min(axis=0) > _FRACTIONAL)
        scores = (rises + _NO_RISE * (rises * valid).max(axis=(0, 2))[:, None]).prod(axis=0)
        node = np.arange(count)
        best = np.where(valid, scores, -1).argmax(axis=1)
        point, level = point[node, best], level[node, best]
        sides = self._sides(allowed, point, level)
        return Splits(point, level, sides, *(part[:, node, best] for part in (origins, shifts, rises)))

    def _sides(self, allowed: Mask, point: Indices, level: Indices) -> Mask:
        """The decisions on each side of the splits. They never fall along twins, so those are bound too."""
        twins = self._eldest == self._eldest[point, None]
        after = np.arange(len(self._eldest)) - point[:, None]
        upper = (np.arange(allowed.shape[1]) >= level[:, None])[:, :, None]
        closed = upper & (twins & (after <= 0))[:, None], ~upper & (twins & (after >= 0))[:, None]
        return np.asarray(allowed & ~np.array(closed))
