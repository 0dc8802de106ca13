"""From chances in floats, as HiGHS gives them, to an exact mixture of a space's partitions."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np

from decidsl.model.rationals import Floats, Integers
from decidsl.model.strategy import Mixture
from decidsl.solve.spaces.partitions.base import Partitions


def in_decimals(space: Partitions, chances: Floats, digits: int) -> Mixture:
    """The mixture for chances rounded to so many digits. `chances` are by point and decision."""
    return _mixture(space, np.round(_ends(chances) * 10**digits).astype(np.int64), 10**digits)


def in_fractions(space: Partitions, chances: Floats, largest: int) -> Mixture:
    """The mixture for the nearest fractions with no larger denominator, as short tables mostly have."""
    values, which = np.unique(ends := _ends(chances), return_inverse=True)
    fractions = [Fraction(value).limit_denominator(largest) for value in values.tolist()]
    parts = math.lcm(*(fraction.denominator for fraction in fractions))
    tops = np.array([int(fraction * parts) for fraction in fractions], dtype=object)
    return _mixture(space, tops[which].reshape(ends.shape), parts)


def _ends(chances: Floats) -> Floats:
    return np.asarray(np.cumsum(chances.clip(0, 1), axis=1)[:, :-1].clip(0, 1))


def _mixture(space: Partitions, ends: Integers, parts: int) -> Mixture:
    """Threshold rounding: one draw from the parts picks, at each point, the decision after so many ends."""
    starts = sorted({0, *np.unique(ends).tolist()} - {parts})
    everything = np.ones((space.decisions, len(ends)), dtype=bool)
    partitions = ((ends <= start).sum(axis=1, dtype=np.min_scalar_type(-space.decisions)) for start in starts)
    members = (space.nearest(partition, everything) for partition in partitions)
    shares = (Fraction(stop - start, parts) for start, stop in pairwise([*starts, parts]))
    return sorted(zip(shares, members, strict=True), key=lambda pair: -pair[0])
