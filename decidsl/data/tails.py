"""Bin probabilities that are not rational, each correctly rounded to 64 bits.

Ball arithmetic proves each rounding, so the tables are the same on every machine.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

from flint import acb, arb, ctx, fmpq

from decidsl import ceilings
from decidsl.diagnostics import Span, error
from decidsl.model.rationals import check_size

MANTISSA = 64
_PRECISIONS = (128, 256, 512, 1024, 2048, 4096)
_MOST_TERMS = 20_000

Cut = int | Fraction
Binary = tuple[int, int]  # mantissa and exponent


def normal(scores: Sequence[Fraction], at: Span) -> list[int]:
    """The weights of the bins with these standard scores as edges."""

    def tail(score: Cut, upper: bool) -> Any:
        return (_ball(score if upper else -score) / arb(2).sqrt()).erfc() / 2

    return _weights(scores, Fraction(0), tail, at)


def poisson(cuts: Sequence[int], mean: Fraction, at: Span) -> list[int]:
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

    return _weights(cuts, mean, tail, at)


def _weights(cuts: Sequence[Cut], centre: Fraction, tail: Callable[[Cut, bool], Any], at: Span) -> list[int]:
    """`tail` is the probability from a cut outwards. Differences of tails lose no digits far out."""

    @cache
    def outwards(cut: Cut | None, _precision: int) -> Any:
        return arb(0) if cut is None else tail(cut, cut > centre)

    def cell(low: Cut | None, high: Cut | None) -> Binary:
        if low is not None and low == high:
            return 0, 0
        for precision in _PRECISIONS:
            with ctx.workprec(precision):
                first, second = outwards(low, precision), outwards(high, precision)
                if low is not None and low > centre:
                    ball = first - second
                else:
                    ball = second - first if high is not None and high <= centre else 1 - first - second
                if ball.is_finite() and (rounded := _rounded(ball.lower())) == _rounded(ball.upper()):
                    if -rounded[1] <= ceilings.BITS.most:
                        return rounded
                    break
        hint = "bring the outer edges nearer to the mean; the outer bins still hold the tails"
        raise error(at, "a bin is too far out, or too narrow, for its probability to be worked out", hint)

    ends: list[Cut | None] = [None, *cuts, None]
    cells = [cell(low, high) for low, high in pairwise(ends)]
    least = min(exponent for mantissa, exponent in cells if mantissa)
    check_size(-least, len(cells), at)
    return [mantissa and mantissa << (exponent - least) for mantissa, exponent in cells]


def _ball(number: Cut) -> Any:
    return arb(fmpq(number.numerator, number.denominator))


def _rounded(point: Any) -> Binary:
    """The nearest number of `MANTISSA` bits, with an odd mantissa."""
    mantissa, exponent = map(int, point.man_exp())
    if (spare := mantissa.bit_length() - MANTISSA) > 0:
        mantissa, exponent = (mantissa + (1 << spare - 1)) >> spare, exponent + spare
    zeros = max(0, (mantissa & -mantissa).bit_length() - 1)
    return mantissa >> zeros, exponent + zeros
