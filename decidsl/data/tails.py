"""Distributions whose probabilities are not rational, as rounded tables.

The distribution function is rounded, from the nearer tail, and the bins are its differences. So a run of bins
is as accurate as its two ends, 1/2 stays 1/2, and a symmetric distribution stays symmetric. Where it is a
short fraction, it is kept: a limit of 5% must allow the edge at which a uniform p-value has exactly 1/20.
Ball arithmetic proves each rounding, so the tables are the same on every machine.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import accumulate, chain
from operator import mul, sub
from typing import Any

from flint import arb, ctx, fmpq

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.base.precision import working_precision
from decidsl.data.families import FAMILIES, Family, exact
from decidsl.data.families.exact import Site
from decidsl.data.families.reals import Real, evaluated
from decidsl.model.provenance import MANTISSA
from decidsl.model.rationals import common_denominator

_PRECISIONS = (128, 256, 512, 1024, 2048, 4096)
_TIE_BITS = 400  # a ball with so many sure bits whose ends round apart is taken for a tie, and rounded up
_COUNTS = ceilings.Ceiling(
    "counts that a rounded distribution can give",
    2_000_000,
    "draw fewer items, or use `binomial` in its place",
)
_TERMS_A_TAIL = 100  # an incomplete beta function takes as long as so many steps of a recurrence
_SURE_BITS = 32  # of each bin's probability; the ends of narrower bins are rounded to more bits
_SHORT_BITS = 64  # of a short fraction's numerator and denominator together
_GUESS_BITS, _CONFIRM_BITS = 84, 300  # to find such a fraction by, and to hold it against the tail
_KEPT_FAMILIES, _KEPT_EDGES = 1000, 2000  # of a continuous observation
_KEPT_SCALES, _KEPT_TAILS = 16, 2**16  # about 20 MB for each scale that has so many scores

Binary = tuple[int, int]  # mantissa and exponent
Rounded = Binary | Fraction | None  # None is too small to be worked out
Tail = Callable[[Any, bool], Any]  # a ball around the probability from a cut up, or below it


def of_family(family: Family, site: Site, arguments: Sequence[Real]) -> list[int]:
    """The weights of the axis's labels, but for `missing`."""

    @cache
    def function(_precision: int) -> Any:
        return family.function([evaluated(argument) for argument in arguments])

    def tail(cut: Any, upper: bool) -> Any:
        return function(ctx.prec).tail(cut, upper)

    edges = site.axis.edges
    at = site.at
    with working_precision(_PRECISIONS[0]):
        counts = function(ctx.prec).counts if family.counts else None
    if edges is None:
        assert counts is not None
        exact.positions_of(site, counts)
        return exact.on_labels(site, counts, _from_median(counts[1:], _summed(function, counts, at), at))
    cuts = exact.cuts_of(site.axis) if family.counts else edges.fractions()
    if counts and (
        family.name == "hypergeometric" or counts.stop <= min(_TERMS_A_TAIL * len(cuts), _COUNTS.most)
    ):
        return _from_median(cuts, _summed(function, counts, at), at)
    return _from_median(
        cuts, tail, at, _kept_tails(family.name, tuple(arguments)) if site.axis.continuous else None
    )


@lru_cache(_KEPT_FAMILIES)
def _kept_tails(_family: str, _arguments: tuple[Real, ...]) -> dict[Any, Rounded]:
    """A cache of rounded tails, since a continuous observation is cut often at the same edges."""
    return {}


def _summed(function: Callable[[int], Any], counts: range, at: Span) -> Tail:
    """The tails of a count, from the recurrence of its probabilities."""
    _COUNTS.check(counts.stop - counts.start, at)

    @cache
    def sums(precision: int) -> tuple[list[Any], list[Any]]:
        family = function(precision)
        masses = list(accumulate(map(family.ratio, counts[:-1]), mul, initial=family.mass(counts.start)))
        below, above = (list(accumulate(each, initial=arb(0))) for each in (masses, masses[::-1]))
        return below, above[::-1]

    return lambda cut, upper: sums(ctx.prec)[upper][min(max(cut - counts.start, 0), len(counts))]


def _from_median(
    cuts: Sequence[Any], tail: Tail, at: Span, kept: dict[Any, Rounded] | None = None
) -> list[int]:
    def rounded(cut: Any, upper: bool, bits: int) -> Rounded:
        if kept is not None and (cut, upper, bits) in kept:
            return kept[cut, upper, bits]
        balls = cache(lambda _precision: tail(cut, upper))
        found = _short_fraction(lambda: balls(ctx.prec)) or proven(lambda: balls(ctx.prec), bits)
        if kept is not None and len(kept) < _KEPT_EDGES:
            kept[cut, upper, bits] = found
        return found

    def is_upper(cut: Any) -> bool:
        below = proven(partial(tail, cut, False), MANTISSA)
        return below is not None and _value(below) > Fraction(1, 2)

    lower = bisect_left(cuts, True, key=is_upper)
    centre = cuts[lower - 1] if lower else -math.inf
    aligned(
        [rounded(cut, cut > centre, MANTISSA) for cut in (*cuts[:1], *cuts[-1:])] + [(1, 0)], at, len(cuts)
    )
    return _by_tails(cuts, centre, lambda bits: (rounded(cut, cut > centre, bits) for cut in cuts), at)


def _short_fraction(enclosure: Callable[[], Any]) -> Fraction | None:
    """The short fraction that agrees with the number to 300 bits, if any. That is a sound rounding."""
    guess = proven(enclosure, _GUESS_BITS)
    if not guess or not (short := fraction_near(guess, _SHORT_BITS, _GUESS_BITS)):
        return None
    closer = proven(enclosure, _CONFIRM_BITS)
    return short if closer and fraction_near(closer, _SHORT_BITS, _CONFIRM_BITS) else None


def fraction_near(number: Binary, length: int, bits: int) -> Fraction | None:
    """The fraction that agrees with a probability to so many bits, if its two parts multiply to that length.

    Such a fraction is a convergent of the continued fraction. `limit_denominator` is ten times as slow.
    """
    mantissa, exponent = number
    if mantissa <= 0 or not 0 <= -exponent <= mantissa.bit_length() + length:
        return None
    rest = mantissa
    divisor = 1 << -exponent
    top, bottom, earlier_top, earlier_bottom = 1, 0, 0, 1
    while divisor:
        quotient, remainder = divmod(rest, divisor)
        top, earlier_top = quotient * top + earlier_top, top
        bottom, earlier_bottom = quotient * bottom + earlier_bottom, bottom
        if (top * bottom).bit_length() > length:
            break
        # The remainder is its error, times both denominators.
        if remainder << (bits - 1) <= mantissa * bottom:
            return Fraction(top, bottom)
        rest, divisor = divisor, remainder
    return None


def _value(number: Binary) -> Fraction:
    return number[0] * Fraction(2) ** number[1]


def normal(site: Site, mean: Fraction, deviation: Fraction) -> list[int]:
    """The weights of the bins of a normal distribution, from the standard scores of their edges."""
    edges = site.axis.edges
    at = site.at
    assert edges is not None
    common = math.lcm(edges.denominator, mean.denominator)
    scale = common // edges.denominator
    centre = int(mean * common)
    scores = [(edge * scale - centre) * deviation.denominator for edge in edges.numerators.tolist()]
    denominator = common * deviation.numerator
    return _by_tails(scores, 0, lambda bits: map(_rounded_beyond(denominator, bits), map(abs, scores)), at)


def _beyond(top: int, bottom: int) -> Any:
    return (arb(fmpq(top, bottom)) / arb(2).sqrt()).erfc() / 2


@lru_cache(_KEPT_SCALES)
def _rounded_beyond(bottom: int, bits: int) -> Callable[[int], Binary | None]:
    """Where means and edges lie on grids, a few scores come again and again."""
    return lru_cache(_KEPT_TAILS)(lambda top: proven(partial(_beyond, top, bottom), bits))


def poisson(cuts: Sequence[int], mean: Fraction, at: Span) -> list[int]:
    """The weights of the bins that start at these counts."""

    def tail(cut: int, upper: bool) -> Any:
        return FAMILIES["poisson"].tail(cut, upper, mean)

    return _by_tails(
        cuts, mean // 1, lambda bits: (proven(partial(tail, cut, cut > mean), bits) for cut in cuts), at
    )


def _by_tails(
    cuts: Sequence[Any], centre: Any, rounded: Callable[[int], Iterable[Rounded]], at: Span
) -> list[int]:
    """The weights of the bins, from `rounded`, which gives each cut's nearer tail to so many bits."""
    bits = MANTISSA
    while True:
        one, *tails = aligned(chain([(1, 0)], rounded(bits)), at)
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


def proven(enclosure: Callable[[], Any], bits: int) -> Binary | None:
    """A number correctly rounded, from balls that close in on it until both ends round alike."""
    for precision in (precision for precision in _PRECISIONS if precision > bits):
        with working_precision(precision):
            ball = enclosure()
            if not ball.is_finite():
                continue
            rounded = rounded_point(ball.upper(), bits)
            if -rounded[1] > ceilings.BITS.default + precision:
                return None
            if rounded == rounded_point(ball.lower(), bits) or ball.rel_accuracy_bits() > bits + _TIE_BITS:
                return rounded if -rounded[1] <= ceilings.BITS.default else None
    return None


def aligned(rounded: Iterable[Rounded], at: Span, cells: int = 0) -> list[int]:
    """Whole numbers in the same proportions, unless they, or so many cells like them, are too long."""
    given: list[Binary | Fraction] = []
    for number in rounded:
        if number is None:
            hint = "bring the outer edges nearer to the mean; the outer bins still hold the tails"
            raise error(at, "a bin is too far out, or too narrow, for its probability to be worked out", hint)
        given.append(number)
    common = common_denominator((n.denominator for n in given if isinstance(n, Fraction)), len(given), at)
    numbers = [(int(n * common), 0) if isinstance(n, Fraction) else (n[0] * common, n[1]) for n in given]
    least = min([exponent for mantissa, exponent in numbers if mantissa])
    if -least * (cells := max(cells, len(numbers))) > ceilings.TABLE_BITS.most:
        message = f"its far tails make this table too long: {cells:,} numbers of {-least:,} bits"
        hint = f"end the axis in bins nearer to the mean, or set {ceilings.TABLE_BITS.variable} higher"
        raise error(at, message, hint)
    return [mantissa and mantissa << (exponent - least) for mantissa, exponent in numbers]


def rounded_point(point: Any, bits: int) -> Binary:
    """The nearest number of so many bits, with an odd mantissa."""
    mantissa, exponent = map(int, point.man_exp())
    if (spare := mantissa.bit_length() - bits) > 0:
        mantissa, exponent = (mantissa + (1 << spare - 1)) >> spare, exponent + spare
    zeros = max(0, (mantissa & -mantissa).bit_length() - 1)
    return mantissa >> zeros, exponent + zeros
