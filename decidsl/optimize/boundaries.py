"""Which points lie near a boundary between decisions, in floats."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from decidsl.model.bayes import first
from decidsl.model.rationals import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Standing:
    """How each point stands under some multipliers, whose bound is about `value`.

    `margin` is the runner-up's extra cost over `stake`. A decision that costs the same as the best
    one everywhere is no runner-up: no boundary parts them.
    """

    costs: Floats
    value: float
    best: Indices
    second: Indices
    stake: Floats
    margin: Floats

    @staticmethod
    def of(costs: Floats, constant: float, alike: Mask, typical: Floats) -> "Standing":
        best, least = cheapest(costs)
        if len(costs) == 2:
            second, next_least = 1 - best, costs.max(axis=0)
        else:
            second, next_least = cheapest(np.where(alike.take(best, axis=1), np.inf, costs))
        total = least.sum()
        stake = least + typical * (0.05 * total or 1) + 1e-300
        # Points that tie come last among the near ones if they weigh nothing at all.
        return Standing(costs, constant + total, best, second, stake, (next_least - least + 1e-300) / stake)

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
    _, kinds = np.unique(np.round(weights / (weights.max(axis=0) + 1e-300), 10), axis=0, return_inverse=True)
    return np.asarray(kinds.reshape(-1, 1) == kinds.ravel())


def cheapest(costs: Floats) -> tuple[Indices, Floats]:
    least = costs.min(axis=0)
    return np.minimum(first(costs == least), len(costs) - 1), least


def sample(importance: Floats, size: int, sure: Indices) -> tuple[Indices, Floats]:
    """About `size` points, each drawn in proportion to its importance, and the weights that undo that."""
    if not np.isfinite(total := importance.sum()) or total < 1e-250:
        importance = np.nan_to_num(importance, posinf=0) + 1e-250
    chances = np.minimum(1, importance * (size / importance.sum()))
    for _ in range(4):  # heavy points are sure to be drawn, which frees draws
        if (drawn := chances.sum()) >= 0.8 * min(size, len(chances)):
            break
        light = chances[chances < 1].sum()
        chances = np.minimum(1, chances * (1 + (size - drawn) / max(light, 1e-200)))
    chances[chances.argmax()] = chances[sure] = 1
    picks = np.flatnonzero(_draws(len(chances)) < chances)
    return picks, 1 / chances[picks]


@lru_cache(maxsize=1)
def _draws(count: int) -> Floats:
    """Seeded, so every run is the same; but not by 0, which simulated tables often share."""
    return np.asarray(np.random.default_rng(0xDEC1D51).random(count) + 1e-9)
