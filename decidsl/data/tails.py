"""Laws whose probabilities are not rational, as rounded tables.

The distribution function is rounded, from the nearer tail, and the bins are its differences. So a run of
bins is as accurate as its two ends, 1/2 stays 1/2, and a symmetric law stays symmetric. Ball arithmetic
proves each rounding, so the tables are the same on every machine.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise
from typing import Any

from flint import acb, arb, ctx, fmpq

from decidsl import ceilings
from decidsl.diagnostics import Span, error
from decidsl.model.provenance import MANTISSA, Rounding
from decidsl.model.rationals import check_size

_PRECISIONS = (128, 256, 512, 1024, 2048, 4096)
_MOST_TERMS = 20_000
_SURE_BITS = 32  # of each bin's probability; the ends of narrower bins are rounded to more bits

Cut = int | Fraction
Binary = tuple[int, int]  # mantissa and exponent
Tail = Callable[[Cut, bool], Any]  # a ball around the probability from a cut up, or below it


def normal(scores: Sequence[Fraction], rounding: Rounding, at: Span) -> list[int]:
    """The weights of the bins with these standard scores as edges."""

    def tail(score: Cut, upper: bool) -> Any:
        return (_ball(score if upper else -score) / arb(2).sqrt()).erfc() / 2

    return _WEIGHTS[rounding](scores, Fraction(0), tail, at)


def poisson(cuts: Sequence[int], mean: Fraction, rounding: Rounding, at: Span) -> list[int]:
    """The weights of the bins that start at these counts."""

    def tail(cut: Cut, upper: bool) -> Any:
        ball = _ball(mean)
        # Arb's own lower gamma function fails from a mean of about 1,000, so its series is summed
        # where that is short. Nearer the mean the tail is large enough to take from 1.
        if upper and (terms := ctx.prec * cut // (cut - mean) + 1) < _MOST_TERMS:
            first = (cut * ball.log() - ball - arb(cut + 1).lgamma()).exp()
            return first * acb(ball).hypgeom([1], [cut + 1], n=terms).real
        below = ball.gamma_upper(cut, regularized=1) if cut else arb(0)
        return 1 - below if upper else below

    return _WEIGHTS[rounding](cuts, mean, tail, at)


def _by_tails(cuts: Sequence[Cut], centre: Fraction, tail: Tail, at: Span) -> list[int]:
    bits = MANTISSA
    while True:
        ends = [_proven(partial(tail, cut, cut > centre), bits, at) for cut in cuts]
        one, *tails = _aligned([(1, 0), *ends], at)
        below = [one - own if cut > centre else own for cut, own in zip(cuts, tails, strict=True)]
        weights = [high - low for low, high in pairwise([0, *below, one])]
        inner = zip(pairwise(cuts), pairwise(tails), weights[1:], strict=False)
        if all(
            low == high or weight << (bits - _SURE_BITS) >= sum(own) for (low, high), own, weight in inner
        ):
            return weights
        bits *= 2


def _by_bins(cuts: Sequence[Cut], centre: Fraction, tail: Tail, at: Span) -> list[int]:
    """Each bin rounded on its own, as in the tables of certificates of version 1."""

    @cache
    def outwards(cut: Cut | None, _precision: int) -> Any:
        return arb(0) if cut is None else tail(cut, cut > centre)

    def probability(low: Cut | None, high: Cut | None) -> Any:
        first, second = outwards(low, ctx.prec), outwards(high, ctx.prec)
        if low is not None and low > centre:
            return arb(0) if low == high else first - second
        if high is not None and high <= centre:
            return arb(0) if low == high else second - first
        return 1 - first - second

    ends: list[Cut | None] = [None, *cuts, None]
    return _aligned([_proven(partial(probability, *pair), MANTISSA, at) for pair in pairwise(ends)], at)


_WEIGHTS = {Rounding.TAILS: _by_tails, Rounding.BINS: _by_bins}


def _proven(enclosure: Callable[[], Any], bits: int, at: Span) -> Binary:
    """A number correctly rounded, from balls that close in on it until both ends round alike."""
    for precision in (precision for precision in _PRECISIONS if precision > bits):
        with ctx.workprec(precision):
            ball = enclosure()
            if ball.is_finite() and (rounded := _rounded(ball.lower(), bits)) == _rounded(ball.upper(), bits):
                if -rounded[1] <= ceilings.BITS.most:
                    return rounded
                break
    hint = "bring the outer edges nearer to the mean; the outer bins still hold the tails"
    raise error(at, "a bin is too far out, or too narrow, for its probability to be worked out", hint)


def _aligned(numbers: Sequence[Binary], at: Span) -> list[int]:
    """Whole numbers in the same proportions."""
    least = min(exponent for mantissa, exponent in numbers if mantissa)
    check_size(-least, len(numbers), at)
    return [mantissa and mantissa << (exponent - least) for mantissa, exponent in numbers]


def _ball(number: Cut) -> Any:
    return arb(fmpq(number.numerator, number.denominator))


def _rounded(point: Any, bits: int) -> Binary:
    """The nearest number of so many bits, with an odd mantissa."""
    mantissa, exponent = map(int, point.man_exp())
    if (spare := mantissa.bit_length() - bits) > 0:
        mantissa, exponent = (mantissa + (1 << spare - 1)) >> spare, exponent + spare
    zeros = max(0, (mantissa & -mantissa).bit_length() - 1)
    return mantissa >> zeros, exponent + zeros
