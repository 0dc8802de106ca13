"""From the probabilities of some classes of cells to those of each cell.

Within a class, the strategy decides alike. Nature does best there by making the distributions as hard to tell
apart as its sets allow: each is a multiple of the others, cut off at its bounds. For two distributions under
contamination, that is Huber's clipped likelihood ratio.
"""

from collections.abc import Sequence

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices

_NEWTON_STEPS = 80
_EXACT = 1e-14  # of a class's probability
_SETTLED = 1e-13  # in total variation
_TINY = 1e-200


@frozen(eq=False)
class Spread:
    """One distribution: its probability of each class, the bounds on each cell, and a first guess."""

    sums: Floats
    low: Floats
    high: Floats
    guess: Floats
    weight: float


def spread(sets: Sequence[Spread], fixed: Floats, classes: Indices, rounds: int) -> list[Floats]:
    """Spreads each distribution over its cells. `fixed` is the weighted sum of those known exactly."""
    found = [each.guess for each in sets]
    for _ in range(rounds):
        change = 0.0
        for position, each in enumerate(sets):
            others = (other.weight * q for other, q in zip(sets, found, strict=True) if other is not each)
            latest = _clipped(sum(others, fixed + _TINY * each.high), each, classes)
            change = max(change, float(np.abs(latest - found[position]).sum()))
            found[position] = latest
        if change < _SETTLED:
            break
    return found


def _clipped(profile: Floats, target: Spread, classes: Indices) -> Floats:
    """The clipped multiple of the profile that has each class's sum, by Newton's method in a bracket."""
    count = len(target.sums)
    least, most = (np.bincount(classes, bound, count) for bound in (target.low, target.high))
    is_low, is_high = target.sums <= least * (1 + _EXACT), target.sums >= most * (1 - _EXACT)
    found = np.where(is_high[classes], target.high, target.low)
    cells = np.flatnonzero(~(is_low | is_high)[classes])
    factors = target.sums / (np.bincount(classes, profile, count) + _TINY)
    below, above = np.full(count, _TINY), np.full(count, 1 / _TINY**1.5)
    for _ in range(_NEWTON_STEPS):
        if not len(cells):
            break
        owners, shape = classes[cells], profile[cells]
        found[cells] = values = np.clip(raw := factors[owners] * shape, target.low[cells], target.high[cells])
        lacking = target.sums - np.bincount(owners, values, count)
        below, above = np.where(lacking > 0, factors, below), np.where(lacking > 0, above, factors)
        steps = factors + lacking / np.bincount(owners, shape * (values == raw), count)
        factors = np.where((below < steps) & (steps < above), steps, np.sqrt(below) * np.sqrt(above))
        is_open = (np.abs(lacking) > _EXACT * target.sums) & (above > below * (1 + _EXACT))
        cells = cells[is_open[owners]]
    return found
