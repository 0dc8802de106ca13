"""Makes random choices with exactly the stated chances: afresh, or the same for the same seed and key."""

import hashlib
import math
import random
import secrets
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np

from decidsl.model.rationals import Indices, Integers
from decidsl.model.strategy import Lot, Strategy

_BITS = 63
_SPARE_BYTES = 16  # a plan's random choice keeps each chance to within 2^-120 of its value
_STREAM = 1  # keeps these draws apart from the coins that split cases under the same seed


def drawn(
    strategy: Strategy, choices: Indices, seed: int | None, keys: Sequence[str] | None = None
) -> Indices:
    """The choices with each random choice drawn. `keys` has one for each row that is decided at random.

    A row's draw rests on the seed and its key alone, or else on the seed and its own number. With
    neither, the seed is new on every call: rows that come one at a time must not all draw the same.
    """
    rows = np.flatnonzero(choices >= strategy.decisions)
    if not len(rows):
        return choices
    if seed is None:
        seed = secrets.randbits(128) if keys is None else 0
    if keys is None:
        names = rows
        words = np.random.PCG64([abs(seed), _STREAM]).random_raw(len(choices))[rows]
    else:
        texts = (f"{seed} {key}".encode(errors="surrogatepass") for key in keys)
        digests = b"".join(hashlib.sha256(text).digest()[:8] for text in texts)
        names = np.array(keys, dtype=object)
        words = np.frombuffer(digests, dtype=">u8").astype(np.uint64)
    lots = choices[rows]
    starts = words >> (64 - _BITS)
    order = np.argsort(lots)
    decisions = choices.copy()
    for members in np.split(order, np.flatnonzero(np.diff(lots[order])) + 1):
        decisions[rows[members]] = _outcomes(
            strategy.lot(lots[members[0]]), starts[members], names[members], seed
        )
    return decisions


def _outcomes(lot: Lot, words: Integers, names: Integers, seed: int) -> Indices:
    """The decision that each word draws. A word starts a uniform number, which is extended if need be."""
    common = math.lcm(*(chance.denominator for chance in lot))
    ends = [int(end * common) << _BITS for end in accumulate(lot)]
    floors = np.array([end // common for end in ends], dtype=np.uint64)
    outcomes = np.searchsorted(floors, words)
    for i in np.flatnonzero(floors[outcomes] == words).tolist():
        rest = random.Random(f"{seed} {names[i]}").randrange(common)
        outcomes[i] = bisect_right(ends, int(words[i]) * common + rest)
    return outcomes


def drawn_once(chances: Sequence[Fraction], name: str) -> int:
    """The position of one random choice's outcome, which rests on the name alone."""
    common = math.lcm(*(chance.denominator for chance in chances))
    # With far more bits than the chances have, and no library's generator, whose stream may change.
    length = common.bit_length() // 8 + _SPARE_BYTES
    number = int.from_bytes(hashlib.shake_256(name.encode(errors="surrogatepass")).digest(length))
    return bisect_right(list(accumulate(chances)), Fraction(number, 256**length))
