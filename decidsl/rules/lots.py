"""Draws lots: the same for the same seed, and with exactly the stated chances."""

import math
import random
from bisect import bisect_right
from itertools import accumulate

import numpy as np

from decidsl.model.rationals import Indices, Integers
from decidsl.model.strategy import Lot, Strategy

_BITS = 63
_STREAM = 1  # keeps these draws apart from the coins that split cases under the same seed


def drawn(strategy: Strategy, choices: Indices, seed: int) -> Indices:
    """The choices with each lot drawn. A row's draw rests on the seed and its own number alone."""
    rows = np.flatnonzero(choices >= strategy.decisions)
    if not len(rows):
        return choices
    words = np.random.PCG64([abs(seed), _STREAM]).random_raw(len(choices)) >> (64 - _BITS)
    rows = rows[np.argsort(choices[rows])]
    decisions = choices.copy()
    for own in np.split(rows, np.flatnonzero(np.diff(choices[rows])) + 1):
        decisions[own] = _outcomes(strategy.lot(choices[own[0]]), words[own], own, seed)
    return decisions


def _outcomes(lot: Lot, words: Integers, rows: Indices, seed: int) -> Indices:
    """Each word is the start of a uniform number in [0, 1). More of it is drawn only if that matters."""
    common = math.lcm(*(chance.denominator for chance in lot))
    ends = [int(end * common) << _BITS for end in accumulate(lot)]
    floors = np.array([end // common for end in ends], dtype=np.uint64)
    outcomes = np.searchsorted(floors, words)
    for i in np.flatnonzero(floors[outcomes] == words).tolist():
        rest = random.Random(f"{seed} {rows[i]}").randrange(common)
        outcomes[i] = bisect_right(ends, int(words[i]) * common + rest)
    return outcomes
