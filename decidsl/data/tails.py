"""Laws whose probabilities are not rational, as rounded tables.

The distribution function is rounded, from the nearer tail, and the bins are its differences. So a run of
bins is as accurate as its two ends, 1/2 stays 1/2, and a symmetric law stays symmetric. Ball arithmetic
proves each rounding, so the tables are the same on every machine.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import chain, pairwise, repeat
from operator import sub
from typing import Any

from flint import acb, arb, ctx, fmpq

from decidsl import ceilings
from decidsl.diagnostics import Span, error
from decidsl.model.provenance import MANTISSA, Rounding
from decidsl.model.rationals import check_size

_PRECISIONS = (128, 256, 512, 1024, 2048, 4096)
_MOST_TERMS = 20_000
_SURE_BITS = 32  # of each bin's probability; the ends of narrower bins are rounded to more bits
_KEPT_TAILS = 2**16  # about 20 MB

Binary = tuple[int, int]  # mantissa and exponent
Tail = Callable[[int, bool], Any]  # a ball around the probability from a cut up, or below it


def normal(scores: Sequence[int], denominator: int, rounding: Rounding, at: Span) -> list[int]:
    """The weights of the bins whose edges are these standard scores, over one denominator."""
    if rounding is Rounding.BINS:
        return _by_bins(scores, 0, lambda score, _: _beyond(abs(score), denominator), at)

    def rounded(score: int, bits: int) -> Binary | None:
        shared = math.gcd(score, denominator)
        return _rounded_beyond(abs(score) // shared, denominator // shared, bits)

    return _by_tails(scores, 0, rounded, at)


def _beyond(top: int, bottom: int) -> Any:
    return (arb(fmpq(top, bottom)) / arb(2).sqrt()).erfc() / 2


@lru_cache(_KEPT_TAILS)
def _rounded_beyond(top: int, bottom: int, bits: int) -> Binary | None:
    """Where means and edges lie on grids, a few scores come again and again."""
    return _proven(partial(_beyond, top, bottom), bits)


def poisson(cuts: Sequence[int], mean: Fraction, rounding: Rounding, at: Span) -> list[int]:
    """The weights of the bins that start at these counts."""

    def tail(cut: int, upper: bool) -> Any:
        ball = _ball(mean)
        # Arb's own lower gamma function fails from a mean of about 1,000, so its series is summed
        # where that is short. Nearer the mean the tail is large enough to take from 1.
        if upper and (terms := ctx.prec * cut // (cut - mean) + 1) < _MOST_TERMS:
            first = (cut * ball.log() - ball - arb(cut + 1).lgamma()).exp()
            return first * acb(ball).hypgeom([1], [cut + 1], n=terms).real
        below = ball.gamma_upper(cut, regularized=1) if cut else arb(0)
        return 1 - below if upper else below

    if rounding is Rounding.BINS:
        return _by_bins(cuts, mean, tail, at)
    return _by_tails(cuts, mean // 1, lambda cut, bits: _proven(partial(tail, cut, cut > mean), bits), at)


def _by_tails(
    cuts: Sequence[int], centre: int, rounded: Callable[[int, int], Binary | None], at: Span
) -> list[int]:
    """`rounded` gives a cut's nearer tail, to so many bits."""
    bits = MANTISSA
    while True:
        one, *tails = _aligned(chain([(1, 0)], map(rounded, cuts, repeat(bits))), at)
        lower = bisect_right(cuts, centre)
        rising, falling = [0, *tails[:lower]], [*tails[lower:], 0]
        weights = [
            *map(sub, rising[1:], rising),
            one - rising[-1] - falling[0],
            *map(sub, falling, falling[1:]),
        ]
        spare = bits - _SURE_BITS
        inner = zip(cuts, cuts[1:], tails, tails[1:], weights[1:], strict=False)
        if all(low == high or weight << spare >= left + right for low, high, left, right, weight in inner):
            return weights
        bits *= 2


def _by_bins(cuts: Sequence[int], centre: Fraction | int, tail: Tail, at: Span) -> list[int]:
    """Each bin rounded on its own, as in the tables of certificates of version 1."""

    @cache
    def outwards(cut: int | None, _precision: int) -> Any:
        return arb(0) if cut is None else tail(cut, cut > centre)

    def probability(low: int | None, high: int | None) -> Any:
        first, second = outwards(low, ctx.prec), outwards(high, ctx.prec)
        if low is not None and low > centre:
            return arb(0) if low == high else first - second
        if high is not None and high <= centre:
            return arb(0) if low == high else second - first
        return 1 - first - second

    ends: list[int | None] = [None, *cuts, None]
    return _aligned((_proven(partial(probability, *pair), MANTISSA) for pair in pairwise(ends)), at)


def _proven(enclosure: Callable[[], Any], bits: int) -> Binary | None:
    """A number correctly rounded, from balls that close in on it until both ends round alike."""
    for precision in (precision for precision in _PRECISIONS if precision > bits):
        with ctx.workprec(precision):
            ball = enclosure()
            if ball.is_finite() and (rounded := _rounded(ball.lower(), bits)) == _rounded(ball.upper(), bits):
                return rounded if -rounded[1] <= ceilings.BITS.default else None
    return None


def _aligned(proven: Iterable[Binary | None], at: Span) -> list[int]:
    """Whole numbers in the same proportions."""
    numbers = []
    for number in proven:
        if number is None:
            hint = "bring the outer edges nearer to the mean; the outer bins still hold the tails"
            raise error(at, "a bin is too far out, or too narrow, for its probability to be worked out", hint)
        numbers.append(number)
    least = min([exponent for mantissa, exponent in numbers if mantissa])
    check_size(-least, len(numbers), at)
    return [mantissa and mantissa << (exponent - least) for mantissa, exponent in numbers]


def _ball(number: Fraction) -> Any:
    return arb(fmpq(number.numerator, number.denominator))


def _rounded(point: Any, bits: int) -> Binary:
    """The nearest number of so many bits, with an odd mantissa."""
    mantissa, exponent = map(int, point.man_exp())
    if (spare := mantissa.bit_length() - bits) > 0:
        mantissa, exponent = (mantissa + (1 << spare - 1)) >> spare, exponent + spare
    zeros = max(0, (mantissa & -mantissa).bit_length() - 1)
    return mantissa >> zeros, exponent + zeros
