"""`increasing` for a plan. A look is a line of points, by the count of the second label.

Along a look the decisions rise, and one run of moves may lie between two of them. So for some `level`, the
*ranks* never fall: a decision below the level has its own number, all moves have the level, and the other
decisions have one more than their number.
"""

from functools import cached_property
from itertools import accumulate

import numpy as np

from decidsl.model.plans import Actions, Plans
from decidsl.model.rationals import Indices, Mask


class Looks:
    def __init__(self, plans: Plans, *, increasing: bool) -> None:
        self.plans, self.increasing = plans, increasing
        points = plans.points
        firsts = points.place == 0
        if plans.remembers:
            firsts = np.arange(len(points)) < plans.starts
            firsts[points.target[points.arcs[:-1]]] = True
        self.of = np.cumsum(firsts) - 1  # by point
        self.ends = np.append(np.flatnonzero(firsts), len(points))

    @cached_property
    def ranks(self) -> Indices:
        """By level and action. For `decreasing` they are negated."""
        count = self.plans.decisions
        actions = np.arange(self.plans.actions)
        levels = np.arange(1, max(count, 2))[:, None]
        ranks = np.where(actions < count, actions + (actions >= levels), levels)
        return ranks if self.increasing else -ranks

    def broken(self, choice: Indices) -> Mask:
        """By look."""
        broken = np.ones(len(self.ends) - 1, dtype=bool)
        inside = self.of[1:] == self.of[:-1]
        for ranks in self.ranks:
            falls = inside & (np.diff(ranks[choice]) < 0)
            broken &= np.bincount(self.of[1:][falls], minlength=len(broken)) > 0
        return broken

    def filled(self, choice: Indices, flowing: Indices) -> Indices:
        """Each point that is not reached follows a neighbour that is, or else the first of its look."""
        places = np.arange(len(choice))
        first = self.ends[self.of]
        reached = np.bincount(flowing, minlength=len(choice)) > 0
        before = np.maximum.accumulate(np.where(reached, places, -1))
        after = np.minimum.accumulate(np.where(reached, places, len(choice))[::-1])[::-1]
        other = np.where(after < self.ends[self.of + 1], after, first)
        return np.asarray(choice[np.where(before >= first, before, other)])

    def narrow(self, allowed: Actions, look: int) -> None:
        """Closes, in place, each action at this look that no allowed line has."""
        points = self.plans.points
        count = self.plans.decisions
        low, high = self.ends[look : look + 2]
        moves = slice(*points.moves[[low, high]])
        going = np.bincount(points.source[moves][allowed.moves[moves]] - low, minlength=high - low) > 0
        table = np.vstack([allowed.decisions[:, low:high], going]).T
        kept = np.zeros_like(table)
        for ranks in self.ranks[:, : count + 1]:
            open_ranks = [ranks[row].tolist() for row in table]
            least = _lowest(open_ranks, count)
            most = _lowest([[-rank for rank in row] for row in reversed(open_ranks)], count)[::-1]
            kept |= table & (ranks >= np.array(least)[:, None]) & (-ranks >= np.array(most)[:, None])
        allowed.decisions[:, low:high] = kept[:, :count].T
        allowed.moves[moves] &= kept[points.source[moves] - low, count]


def _lowest(ranks: list[list[int]], beyond: int) -> list[int]:
    """The lowest rank that a line can have reached at each point."""

    def step(before: int, open_ranks: list[int]) -> int:
        return min((rank for rank in open_ranks if rank >= before), default=beyond + 1)

    return list(accumulate(ranks, step, initial=-beyond))[1:]
