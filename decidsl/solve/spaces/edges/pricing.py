"""The least Bayesian cost over all edges, bounded from below in ball arithmetic.

A bin in which one decision is cheapest throughout loses nothing by not being cut. Any other is halved,
until the most that a cut could gain in it is within the tolerance, and that much is taken off the bound.
docs/algorithms.md says why this is sound.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property
from itertools import combinations, pairwise

from flint import arb

from decidsl.base import numerals
from decidsl.base.clock import checkpoint
from decidsl.base.frozen import frozen
from decidsl.base.precision import working_precision
from decidsl.data.families.special import ball, fraction
from decidsl.model.continuous import Ball, Density, Edges
from decidsl.model.expression import ZERO, Expression
from decidsl.solve.spaces.edges.lines import Line

PRECISION = 192  # bits: three times the tables', so that the balls' own width never shows
_MOST_BINS = 20_000  # on one piece of a line; those that are left then are charged as they are

End = Fraction | None  # None is no end
Sum = Sequence[tuple[int, Ball]]  # Σ weight · density, with the densities by their numbers


@frozen
class LeastCost:
    lower: Fraction  # no rule costs less, whatever its edges
    charged: Fraction  # how much of that may be owed to the tolerance
    borders: frozenset[Fraction]  # about where the cheapest rule changes its decision


class Pricing:
    """Keeps the bins and their balls, which all lines and all costs share."""

    def __init__(self, densities: Sequence[Density], named: Edges, direction: int) -> None:
        self.densities = list(dict.fromkeys(densities))
        self._direction = direction
        self._numbers = {density: number for number, density in enumerate(self.densities)}
        self.unit = numerals.rounded(min(density.spread for density in self.densities), 1)
        self.origin = round(self.densities[0].centre / self.unit) * self.unit
        self._pieces = [_Bin(self, low, high) for low, high in pairwise([None, *named, None])]

    def least(self, cost: Expression, lines: Sequence[Line], tolerance: Fraction) -> LeastCost:
        """Bounds a linear cost from below over all rules. `tolerance` is the most that one bin is charged."""
        lower = cost.constant
        charged = ZERO
        borders = set[Fraction]()
        with working_precision(PRECISION):
            for line in lines if cost.weights else ():
                leaves: list[_Leaf] = []
                for number, piece in enumerate(self._pieces):
                    constant, costs = self._costs(cost.weights, line, number)
                    leaves += costs.leaves(piece, ball(tolerance), ordered=bool(self._direction))
                    lower += constant
                leaves = leaves[:: self._direction or 1]
                least, choices = _cheapest_rising(leaves) if self._direction else _cheapest(leaves)
                charge = sum((leaf.charge for leaf in leaves), arb(0))
                lower, charged = lower + _bound(least - charge), charged - _bound(-charge)
                for (leaf, before), (_, after) in pairwise(zip(leaves, choices, strict=True)):
                    border = leaf.bin.low if self._direction < 0 else leaf.bin.high
                    borders.update([border] if before != after and border is not None else ())
        return LeastCost(lower, charged, frozenset(borders))

    def _costs(
        self, weights: Mapping[int, Sequence[Fraction]], line: Line, piece: int
    ) -> tuple[Fraction, "_Costs"]:
        """The costs on one piece. Measures with one density are added exactly, so that what cancels is 0."""
        rows: dict[int, list[Fraction]] = {}
        for m, row in weights.items():
            number = self._numbers[line.densities[m]]
            before = rows.get(number, [ZERO] * len(row))
            rows[number] = [a + b * line.masses[m][piece] for a, b in zip(before, row, strict=True)]
        floors = {number: min(row) for number, row in rows.items()}
        above = {number: [weight - floors[number] for weight in row] for number, row in rows.items()}
        return sum(floors.values(), ZERO), _Costs(above, self._pieces[piece].mass)


def mass(density: Density, low: End, high: End) -> Ball:
    """The probability between two ends, from the nearer tail."""
    if low is not None and low >= density.centre:
        return density.tail(low, True) - (0 if high is None else density.tail(high, True))
    below = 0 if low is None else density.tail(low, False)
    if high is not None and high <= density.centre:
        return density.tail(high, False) - below
    return arb(1) - below - (0 if high is None else density.tail(high, True))


def height(line: Line, measure: int, named: Edges, x: Fraction) -> Ball:
    """The measure's density at a point of the line. It is 0 at the ends of its distribution's support."""
    piece = bisect_right(named, x)
    density = line.densities[measure]
    low, high = [None, *named, None][piece : piece + 2]
    share = line.masses[measure][piece]
    found = ball(share) * density.height(ball(x)) / mass(density, low, high)
    return found if found.is_finite() else arb(0)


def _bound(value: Ball) -> Fraction:
    """A number that is not above the ball. One that would be very long is rounded down."""
    lowest = value.lower()
    tiny = arb(2) ** -100_000
    return fraction(lowest) if abs(lowest) > tiny else ZERO if lowest >= 0 else -fraction(tiny)


class _Bin:
    def __init__(self, pricing: Pricing, low: End, high: End) -> None:
        self._pricing, self.low, self.high = pricing, low, high
        self._masses: dict[int, Ball] = {}
        self._tangents: dict[int, tuple[Ball, Ball]] = {}

    def mass(self, density: int) -> Ball:
        if density not in self._masses:
            self._masses[density] = mass(self._pricing.densities[density], self.low, self.high)
        return self._masses[density]

    def gain(self, difference: Sum) -> Ball:
        """An exact number that is at least the integral, over the bin, of the sum's positive part."""
        total = sum((w * self.mass(density) for density, w in difference if w > 0), arb(0)).upper()
        if total == 0 or self.low is None or self.high is None:
            return total
        # The mean value theorem, which keeps most of what cancels between the densities.
        height = arb(0)
        slope = arb(0)
        width = self._span[2]
        for density, weight in difference:
            tangent = self._tangent(density)
            height, slope = height + weight * tangent[0], slope + weight * tangent[1]
        peak = (width * (height + slope.abs_upper() * width / 2)).upper()
        return max(peak, arb(0)) if peak < total else total

    @cached_property
    def halves(self) -> tuple["_Bin", "_Bin"]:
        """The bin's two halves. A tail is cut at twice its distance from the origin."""
        low, high, origin, unit = self.low, self.high, self._pricing.origin, self._pricing.unit
        if low is not None:
            cut = low + max(unit, abs(low - origin)) if high is None else (low + high) / 2
        else:
            cut = origin if high is None else high - max(unit, abs(high - origin))
        return _Bin(self._pricing, low, cut), _Bin(self._pricing, cut, high)

    @cached_property
    def _span(self) -> tuple[Ball, Ball, Ball]:
        """The middle, a ball around all of the bin, and its width."""
        assert self.low is not None and self.high is not None
        return (
            ball((self.low + self.high) / 2),
            ball(self.low).union(ball(self.high)),
            ball(self.high - self.low),
        )

    def _tangent(self, density: int) -> tuple[Ball, Ball]:
        if density not in self._tangents:
            family = self._pricing.densities[density]
            middle, everywhere, _ = self._span
            self._tangents[density] = family.height(middle), family.slope(everywhere)
        return self._tangents[density]


@frozen(eq=False)
class _Leaf:
    bin: _Bin
    costs: list[Ball]  # for each decision, an exact number that is at most its cost on the whole bin
    charge: Ball  # at least what changing the decision within the bin could save


class _Costs:
    """What each decision costs on one piece of a line, as a sum of densities."""

    def __init__(self, rows: Mapping[int, Sequence[Fraction]], scale: Callable[[int], Ball]) -> None:
        @cache
        def difference(first: int, second: int | None) -> Sum:
            weights = ((n, row[first] - (0 if second is None else row[second])) for n, row in rows.items())
            return [(number, ball(weight) / scale(number)) for number, weight in weights if weight]

        self._difference = difference
        self._decisions = range(len(next(iter(rows.values()))))

    def leaves(self, piece: _Bin, tolerance: Ball, *, ordered: bool) -> Iterator[_Leaf]:
        """Halves the piece until each bin's charge is within the tolerance, and yields the bins, rising."""
        pending = [piece]
        count = 1
        while pending:
            checkpoint()
            leaf = self._leaf(pending.pop(), ordered)
            if leaf.charge <= tolerance or count >= _MOST_BINS:
                yield leaf
            else:
                pending += reversed(leaf.bin.halves)
                count += 1

    def _leaf(self, bin: _Bin, ordered: bool) -> _Leaf:
        sums = (self._difference(d, None) for d in self._decisions)
        costs = [sum((w * bin.mass(density) for density, w in weights), arb(0)).lower() for weights in sums]

        def gain(made: int, other: int) -> Ball:
            return bin.gain(self._difference(made, other))

        if ordered:  # any decision may be ruled out, so each pair must keep its ranking
            gains = [min(gain(d, e), gain(e, d)) for d, e in combinations(self._decisions, 2)]
        else:
            best = costs.index(min(costs))
            gains = [gain(best, other) for other in self._decisions if other != best]
        return _Leaf(bin, costs, sum(gains, arb(0)))


def _cheapest(leaves: Sequence[_Leaf]) -> tuple[Ball, list[int]]:
    choices = [leaf.costs.index(min(leaf.costs)) for leaf in leaves]
    return sum((min(leaf.costs) for leaf in leaves), arb(0)), choices


def _cheapest_rising(leaves: Sequence[_Leaf]) -> tuple[Ball, list[int]]:
    """The cheapest decisions that never fall, with their cost, by dynamic programming."""
    best = [arb(0)] * len(leaves[0].costs)
    steps = []
    for leaf in leaves:
        steps.append([best.index(min(best[: d + 1])) for d in range(len(best))])
        best = [(best[before] + cost).lower() for before, cost in zip(steps[-1], leaf.costs, strict=True)]
    choices = [best.index(min(best))]
    for step in steps[:0:-1]:
        choices.append(step[choices[-1]])
    return min(best), choices[::-1]
