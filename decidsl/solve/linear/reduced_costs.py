"""Reduced costs in floats, which tell the points near a boundary; and importance sampling of those."""

from functools import lru_cache

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.bayes import cheapest
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.linear.matrices import TINY

TYPICAL_STAKE = 0.05  # each point's stake includes this much of a typical one's, or far tails would seem near
_VANISHING = 1e-200  # sums below this cannot safely be divided by
_ENOUGH = 0.8  # a sample may fall this short of its size
_LEAST_DRAW = 1e-9  # so no sampled point stands for over a billion


@frozen(eq=False)
class ReducedCosts:
    """The costs at each point under some multipliers, whose bound is about `value`.

    `margin` is the runner-up's reduced cost over `stake`. A decision that costs the same as the best
    one everywhere is no runner-up: no boundary parts them.
    """

    costs: Floats
    value: float
    best: Indices
    second: Indices
    stake: Floats
    margin: Floats

    @staticmethod
    def of(costs: Floats, constant: float, alike: Mask, typical: Floats) -> "ReducedCosts":
        best, least = cheapest(costs)
        if len(costs) == 2:
            second = 1 - best
            next_least = costs.max(axis=0)
        else:
            second, next_least = cheapest(np.where(alike.take(best, axis=1), np.inf, costs))
        total = least.sum()
        stake = least + typical * (TYPICAL_STAKE * total or 1) + TINY
        # Points that tie come last among the near ones if they weigh nothing at all.
        return ReducedCosts(costs, constant + total, best, second, stake, (next_least - least + TINY) / stake)

    def options(self, points: Indices, width: float) -> Mask:
        """The decisions worth trying: the two best, those within `width`, and a few of every kind."""
        costs = self.costs[:, points]
        margins = (costs - costs.min(axis=0)) / self.stake[points]
        few = np.sort(margins, axis=1)[:, min(len(points) - 1, 300 // len(costs)), None]
        options = margins <= (np.maximum(few, width) if width else 0)
        for decisions in (self.best, self.second):
            options[decisions[points], np.arange(len(points))] = True
        return np.asarray(options & np.isfinite(costs))


def alike_decisions(weights: Floats) -> Mask:
    """Which decisions have the same losses, but for rounding."""
    _, kinds = np.unique(np.round(weights / (weights.max(axis=0) + TINY), 10), axis=0, return_inverse=True)
    return np.asarray(kinds.reshape(-1, 1) == kinds.ravel())


def sample(importance: Floats, size: int, sure: Indices) -> tuple[Indices, Floats]:
    """About `size` points, each drawn in proportion to its importance, and the weights that undo that."""
    if not np.isfinite(total := importance.sum()) or total < _VANISHING:
        importance = np.nan_to_num(importance, posinf=0) + _VANISHING
    chances = np.minimum(1, importance * (size / importance.sum()))
    for _ in range(4):  # heavy points are sure to be drawn, which frees draws
        if (drawn := chances.sum()) >= _ENOUGH * min(size, len(chances)):
            break
        light = chances[chances < 1].sum()
        chances = np.minimum(1, chances * (1 + (size - drawn) / max(light, _VANISHING)))
    chances[chances.argmax()] = chances[sure] = 1
    picks = np.flatnonzero(_draws(len(chances)) < chances)
    return picks, 1 / chances[picks]


@lru_cache(maxsize=1)
def _draws(count: int) -> Floats:
    """Uniform numbers that are the same on every run. The seed is not 0, which simulated tables often use."""
    return np.asarray(np.random.default_rng(0xDEC1D51).random(count) + _LEAST_DRAW)
