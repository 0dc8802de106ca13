"""The edges of bins that come from the data."""

import math
from collections.abc import Collection
from fractions import Fraction

import numpy as np

from decidsl.base.diagnostics import Place, Span
from decidsl.base.frozen import frozen
from decidsl.data.censored import Censored
from decidsl.model.rationals import Integers, Rationals, bits, check_size, divisor, fit, times


@frozen(eq=False)
class Seen:
    """The different numbers in a column, rising, and its censored cells."""

    values: Rationals
    censored: Collection[Censored]


def edges_of(seen: Seen, at: Span | Place, *, between: bool) -> Rationals:
    """An edge at each value but the least, or between it and the one before. None is in a censored cell."""
    values = _with_ends(seen, at) if seen.censored else seen.values
    if between:
        return _shortest_between(values, at)
    return Rationals(values.numerators[1:], values.denominator)


def _with_ends(seen: Seen, at: Span | Place) -> Rationals:
    """The values, with a bound in place of all that lie beyond it. The lower one may stand twice."""
    values = seen.values
    cells = seen.censored
    known = [cell.bound for cell in cells if cell.bound is not None]
    known += [values[0], values[-1]] if len(values) else []
    # An infinity is set apart by the next whole number.
    least, most = (
        Fraction(math.ceil(min(known, default=0)) - 1),
        Fraction(math.floor(max(known, default=0)) + 1),
    )
    lows = [(least if c.bound is None else c.bound, c.closed) for c in cells if not c.above]
    highs = [most if c.bound is None else c.bound for c in cells if c.above]
    low, closed = max(lows, default=(least, False))
    high = min(highs, default=most)
    if high < low or (closed and high == low):
        return Rationals.of([low], at)
    ends = Rationals.of([low, high], at)
    common = math.lcm(ends.denominator, values.denominator)
    first, last = ends.over(common).tolist()
    tops = values.over(common).astype(object)
    inner = tops[(tops > first if closed else tops >= first) & (tops < last)].tolist()
    kept = [first] * bool(lows) + inner + [last] * bool(highs)
    return Rationals(fit(np.array(kept, dtype=object)), common)


def _shortest_between(values: Rationals, at: Span | Place) -> Rationals:
    """The shortest decimal in the middle half of each space; of several, the nearest to the middle."""
    tops = fit(values.numerators, 1)
    spaces = np.diff(tops)
    if not spaces.any():
        return Rationals(tops[1:], values.denominator)
    # A half of each space holds a multiple of 10^power, since 2^(bits - 1) <= number < 2^bits.
    lengths = np.array([space.bit_length() for space in spaces.tolist()])
    powers = np.floor((lengths - values.denominator.bit_length() - 2) * math.log10(2)).astype(np.int64)
    finest = min(int(powers[spaces > 0].min()), 0)
    common = math.lcm(values.denominator, 10**-finest)
    check_size(bits(tops) + common.bit_length(), len(tops), at)
    tops = fit(times(tops, common // values.denominator), 8)  # room for ten times the sum of two
    powers = np.maximum(powers - finest, 0)
    steps = [common // 10**-finest * 10**power for power in range(int(powers.max()) + 1)]
    edges = _roundest(tops, np.array(steps, dtype=tops.dtype)[powers])
    shared = math.gcd(divisor(edges), common)
    return Rationals(fit(edges // shared), common // shared)


def _roundest(values: Integers, steps: Integers) -> Integers:
    """Steps grow tenfold while the multiple nearest to the middle stays in the middle half."""
    edges = values[1:].copy()
    sums = values[1:] + values[:-1]
    spaces = np.diff(values)
    left = np.flatnonzero(spaces > 0)
    steps = steps[left]
    while len(left):
        nearest = -((steps - sums[left]) // (2 * steps)) * steps  # a tie goes down
        inside = 2 * np.abs(2 * nearest - sums[left]) <= spaces[left]
        edges[left[inside]] = nearest[inside]
        going = inside & (nearest != 0)
        left = left[going]
        steps = steps[going] * 10
    return edges
