"""Distributions whose probabilities are rational, as integer weights on the labels of an axis.

Each function leaves out `missing` on bins. It gives None where the table would be too long to hold exactly.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import count, islice, pairwise

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.rationals import Rationals

BINS = "cut it into bins, whose last holds the whole tail, as in `bins 1..20`"

_SEARCH = 30  # searching for one label takes as long as spelling so many


@frozen
class Site:
    """The axis that a distribution is put on, and the statement that does so."""

    axis: Axis
    at: Span


def binomial(site: Site, trials: Fraction, chance: Fraction) -> list[int] | None:
    n = int(trials)
    success = chance.numerator
    failure = chance.denominator - chance.numerator
    support = range(n + 1)
    if not fits(n * (chance.denominator - 1).bit_length(), _needed(site, support)):
        return None

    def terms() -> Iterator[int]:
        term = failure**n
        for j in support:
            yield term
            term = term * ((n - j) * success) // ((j + 1) * failure)

    return _spread(site, support, terms(), chance.denominator**n)


def hypergeometric(site: Site, *arguments: Fraction) -> list[int] | None:
    total, marked, drawn = map(int, arguments)
    drawn, marked = sorted((marked, drawn))  # it is symmetric in them, and this keeps numbers short
    support = range(max(0, drawn + marked - total), drawn + 1)
    fewer = min(drawn, total - drawn)
    if not fits(min(total, fewer * (3 * total // (fewer or 1)).bit_length()), _needed(site, support)):
        return None

    def terms() -> Iterator[int]:
        term = math.comb(marked, support.start) * math.comb(total - marked, drawn - support.start)
        for j in support:
            yield term
            term = term * ((marked - j) * (drawn - j)) // ((j + 1) * (total - marked - drawn + j + 1))

    return _spread(site, support, terms(), math.comb(total, drawn))


def negative_binomial(site: Site, successes: Fraction, chance: Fraction) -> list[int] | None:
    r = int(successes)
    last = max(0, *cuts_of(site.axis))
    whole = chance.denominator
    if r != successes or not fits((r + last) * (whole - 1).bit_length(), last):
        return None

    def terms() -> Iterator[int]:
        term = chance.numerator**r * whole**last
        for j in count():
            yield term
            term = term * ((j + r) * (whole - chance.numerator)) // ((j + 1) * whole)

    return _spread(site, range(last + 1), terms(), whole ** (r + last))


def uniform(site: Site, low: Fraction, high: Fraction) -> list[int]:
    edges = site.axis.edges
    assert edges is not None
    ends = Rationals.of([low, high], site.at)
    common = math.lcm(ends.denominator, edges.denominator)
    first, last = ends.over(common).tolist()
    inside = (min(max(edge, first), last) for edge in edges.over(common).tolist())
    return [after - before for before, after in pairwise([first, *inside, last])]


def certain(site: Site, number: int) -> list[int]:
    """The distribution that always gives this count."""
    return _spread(site, range(number, number + 1), [1], 1)


def fits(bits_each: int, cells: int) -> bool:
    """Whether such a table can be held exactly. No setting changes this, so tables never differ."""
    return bits_each <= ceilings.BITS.default and bits_each * cells <= ceilings.TABLE_BITS.default


def cuts_of(axis: Axis) -> list[int]:
    """The least whole number at or above each edge."""
    assert axis.edges is not None
    return [-(-top // axis.edges.denominator) for top in axis.edges.numerators.tolist()]


def positions_of(site: Site, support: range) -> list[int]:
    """The position of each count, on an axis without bins."""
    positions = []
    spelt = site.axis.positions if _SEARCH * len(support) > len(site.axis) else {}
    for number in support:
        label = numerals.whole(number)
        if (position := spelt[label] if label in spelt else site.axis.find(label)) is None:
            raise _outside(site, number)
        positions.append(position)
    return positions


def on_labels(site: Site, support: range, terms: Iterable[int]) -> list[int]:
    weights = [0] * len(site.axis)
    for position, term in zip(positions_of(site, support), terms, strict=True):
        weights[position] = term
    return weights


def _needed(site: Site, support: range) -> int:
    """How many terms must be worked out: the last bin is what the others leave."""
    axis = site.axis
    stop = support.stop if axis.edges is None else min(support.stop, max(cuts_of(axis), default=0))
    return max(0, stop - support.start)


def _spread(site: Site, support: range, terms: Iterable[int], total: int) -> list[int]:
    if site.axis.edges is None:
        return on_labels(site, support, terms)
    cuts = cuts_of(site.axis)
    weights = [0] * (len(cuts) + 1)
    for j, term in zip(islice(support, _needed(site, support)), terms, strict=False):
        weights[bisect_right(cuts, j)] += term
    weights[-1] = total - sum(weights)
    return weights


def _outside(site: Site, number: int) -> SpecError:
    message = f"this can give {numerals.whole(number)}, which is not a label of `{site.axis.name}`"
    return error(site.at, message, f"widen the axis, or {BINS}")
