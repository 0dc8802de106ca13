"""Named distributions, as integer weights on the labels of an axis."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from decidsl import numerals
from decidsl.diagnostics import Span, SpecError, error
from decidsl.model.axes import Axis
from decidsl.model.continuous import Density
from decidsl.model.provenance import Rounding
from decidsl.model.rationals import check_size

_BINS = "cut it into bins, whose last holds the whole tail, as in `bins 1..20`"


@dataclass(frozen=True)
class Site:
    """The axis that a law is put on, and the statement that does so."""

    axis: Axis
    at: Span
    rounding: Rounding


@dataclass(frozen=True)
class Law:
    """`weights` takes a `Site` and the arguments. It leaves out `missing` on bins."""

    parameters: tuple[str, ...]
    weights: Callable[..., list[int]]
    rounded: bool = False
    density: Callable[..., Density] | None = None  # from the arguments; with one, `continuous` works


def _binomial(site: Site, trials: Fraction, chance: Fraction) -> list[int]:
    axis, at = site.axis, site.at
    n = _whole(trials, "the number of trials", at)
    if not 0 <= chance <= 1:
        raise error(at, f"the chance must lie from 0 to 1, and is {numerals.figure(chance)}")
    if chance in (0, 1):
        return _spread(axis, at, range(int(n * chance), int(n * chance) + 1), [1], 1)
    hit, miss = chance.numerator, chance.denominator - chance.numerator
    support = range(n + 1)
    _check(axis, at, support, n * (chance.denominator - 1).bit_length())

    def terms() -> Iterator[int]:
        term = miss**n
        for j in support:
            yield term
            term = term * ((n - j) * hit) // ((j + 1) * miss)

    return _spread(axis, at, support, terms(), chance.denominator**n)


def _hypergeometric(site: Site, *arguments: Fraction) -> list[int]:
    axis, at = site.axis, site.at
    nouns = "the total", "the number marked", "the number drawn"
    total, marked, drawn = (_whole(number, noun, at) for number, noun in zip(arguments, nouns, strict=True))
    if max(marked, drawn) > total:
        raise error(at, f"{numerals.whole(max(marked, drawn))} cannot be taken from {numerals.whole(total)}")
    drawn, marked = sorted((marked, drawn))  # the law is symmetric in them, and this keeps numbers short
    support = range(max(0, drawn + marked - total), drawn + 1)
    fewer = min(drawn, total - drawn)
    _check(axis, at, support, min(total, fewer * (3 * total // (fewer or 1)).bit_length()))

    def terms() -> Iterator[int]:
        term = math.comb(marked, support.start) * math.comb(total - marked, drawn - support.start)
        for j in support:
            yield term
            term = term * ((marked - j) * (drawn - j)) // ((j + 1) * (total - marked - drawn + j + 1))

    return _spread(axis, at, support, terms(), math.comb(total, drawn))


def _poisson(site: Site, mean: Fraction) -> list[int]:
    axis, at = site.axis, site.at
    if mean < 0:
        raise error(at, f"the mean must be 0 or more, and is {numerals.figure(mean)}")
    if not mean:
        return _spread(axis, at, range(1), [1], 1)
    if axis.edges is None:
        raise error(at, f"a Poisson count has no upper end, so some would fall outside `{axis.name}`", _BINS)
    from decidsl.data import tails

    return tails.poisson([max(0, cut) for cut in _cuts(axis)], mean, site.rounding, at)


def _normal(site: Site, mean: Fraction, deviation: Fraction) -> list[int]:
    axis, at = site.axis, site.at
    if axis.edges is None:
        hint = f"cut `{axis.name}` into bins, as in `bins -5..5 step 0.1`"
        raise error(at, "a normal measurement takes no single value with any probability", hint)
    if deviation <= 0:
        raise error(at, f"the standard deviation must be above 0, and is {numerals.figure(deviation)}")
    from decidsl.data import tails

    common = math.lcm(axis.edges.denominator, mean.denominator)
    scale, centre = common // axis.edges.denominator, int(mean * common)
    scores = [(edge * scale - centre) * deviation.denominator for edge in axis.edges.numerators.tolist()]
    return tails.normal(scores, common * deviation.numerator, site.rounding, at)


def _normal_density(mean: Fraction, deviation: Fraction) -> Density:
    from decidsl.data.densities import Normal

    return Normal(mean, deviation)


LAWS = {
    "binomial": Law(("n", "q"), _binomial),
    "hypergeometric": Law(("total", "marked", "drawn"), _hypergeometric),
    "poisson": Law(("mean",), _poisson, rounded=True),
    "normal": Law(("mean", "sd"), _normal, rounded=True, density=_normal_density),
}


def _whole(number: Fraction, noun: str, at: Span) -> int:
    if number.denominator != 1 or number < 0:
        raise error(at, f"{noun} must be a whole number from 0 up, and is {numerals.figure(number)}")
    return number.numerator


def _cuts(axis: Axis) -> list[int]:
    """The least whole number at or above each edge."""
    assert axis.edges is not None
    return [-(-top // axis.edges.denominator) for top in axis.edges.numerators.tolist()]


def _needed(axis: Axis, support: range) -> int:
    """How many terms must be worked out: the last bin is what the others leave."""
    stop = support.stop if axis.edges is None else min(support.stop, max(_cuts(axis), default=0))
    return max(0, stop - support.start)


def _check(axis: Axis, at: Span, support: range, bits: int) -> None:
    if axis.edges is None and _needed(axis, support) > len(axis):
        raise _outside(axis, at, next(j for j in support if axis.find(numerals.whole(j)) is None))
    check_size(bits, _needed(axis, support), at)


def _spread(axis: Axis, at: Span, support: range, terms: Iterable[int], total: int) -> list[int]:
    if axis.edges is not None:
        cuts = _cuts(axis)
        weights = [0] * (len(cuts) + 1)
        for j, term in zip(islice(support, _needed(axis, support)), terms, strict=False):
            weights[bisect_right(cuts, j)] += term
        weights[-1] = total - sum(weights)
        return weights
    weights = [0] * len(axis)
    for j, term in zip(support, terms, strict=True):
        if (position := axis.positions.get(numerals.whole(j))) is None:
            raise _outside(axis, at, j)
        weights[position] = term
    return weights


def _outside(axis: Axis, at: Span, count: int) -> SpecError:
    message = f"this can give {numerals.whole(count)}, which is not a label of `{axis.name}`"
    return error(at, message, f"widen the axis, or {_BINS}")
