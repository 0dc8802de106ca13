"""The joint probabilities of readings whose distributions use one true value, given the bin that it lies in.

Each is an integral over the bin. It is cut into panels, the least certain first, until the rounding is
proven. A panel is enclosed by its mass times the integrand's range, or else by Gauss-Legendre quadrature,
whose error is bounded by the integrand's size on an ellipse around the panel (Trefethen, Approximation
Theory and Approximation Practice, theorem 19.3). All cells share the panels,
and the tails at their nodes.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import count, product
from operator import mul

from flint import acb, arb

from decidsl.base import numerals
from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.base.precision import working_precision
from decidsl.data import tails
from decidsl.data.families import Family
from decidsl.data.families.readings import Chances, End, Reading, Stretch
from decidsl.data.families.reals import Real, evaluated
from decidsl.data.families.special import ball, fraction
from decidsl.model.continuous import Ball
from decidsl.model.provenance import MANTISSA

_PRECISION = 176  # bits: those of the tolerance, and nearly as many again for what cancels
_TOLERANCES = (MANTISSA + 12, MANTISSA + 40)  # bits; a cell that still rounds two ways is taken for a tie
_SHORT_BITS = 40  # of a fraction that a cell keeps, in its numerator and denominator together
_NODES = (6, 12, 18, 24, 32, 44)  # of the rules; the first that is good enough is taken
_ELLIPSE = 4  # the sum of the ellipse's half-axes, in half-widths: each node gains four bits
_FINEST = Fraction(1, 2**160)  # of a panel's distance from 0: the balls could not tell its halves apart
_DEEPEST = 1200  # halvings or doublings, as many as lead to 0 or along a heavy tail
_MOST_PANELS = 5000  # in one cell
_NEGLIGIBLE = 2.0 ** -(MANTISSA + 8)  # of a bin: so much of it may have no sound arguments
_FLOOR = -10_000  # a possible cell is at least 2 to this power, or a sharp gauge would have no table
_KEPT = 64  # tables, which a sweep would else integrate at each of its points

Cell = tuple[int, ...]  # a bin of each reading


@frozen
class Measurand:
    """The binned axis whose true value is used, in one case."""

    name: str
    family: Family
    arguments: tuple[Real, ...]
    edges: tuple[Fraction, ...]


@lru_cache(_KEPT)
def joint_rows(measurand: Measurand, readings: tuple[Reading, ...], bins: range) -> list[list[int]]:
    """For each of these bins, the weights of the cells, with the last reading changing fastest."""
    cells = list(product(*(range(len(reading.cuts) + 1) for reading in readings)))
    ends: list[End] = [None, *measurand.edges, None]
    with working_precision(_PRECISION):
        problem = _Problem(measurand, readings)
        return [_row(problem.panel(ends[n], ends[n + 1]), cells, readings[0].at) for n in bins]


def _row(whole: "_Panel | None", cells: Sequence[Cell], at: Span) -> list[int]:
    """The largest cells take up what the rounding leaves, so that every row adds up to a power of two."""
    if whole is None:  # the bin never occurs
        return [1] + [0] * (len(cells) - 1)
    one, *weights = tails.aligned([(1, 0), *(_probability(whole, cell) for cell in cells)], at)
    most = max(weights)
    largest = [place for place, weight in enumerate(weights) if weight == most]
    weights = [2 * weight for weight in weights]
    share, rest = divmod(2 * one - sum(weights), len(largest))
    for place in largest:
        weights[place] += share + rest * (place == largest[0])
    return weights


def _probability(whole: "_Panel", cell: Cell) -> tails.Rounded:
    integral = _Integral(whole, cell)
    for bits in _TOLERANCES:
        found = integral.within(bits) / whole.mass
        if found.upper() < arb(2) ** _FLOOR and not found.is_zero():
            return 1, _FLOOR
        if not found > 0:
            return 0, 0
        if tails.rounded_point(found.lower(), MANTISSA) == tails.rounded_point(found.upper(), MANTISSA):
            break
    short = tails.fraction_near(tails.rounded_point(found.mid(), _TOLERANCES[0]), _SHORT_BITS, MANTISSA + 8)
    return short or tails.proven(found.upper, MANTISSA)


class _Problem:
    def __init__(self, measurand: Measurand, readings: Sequence[Reading]) -> None:
        self.measurand = measurand
        self.readings = readings
        self.function = measurand.family.function([evaluated(argument) for argument in measurand.arguments])
        self.corners = sorted({corner for each in readings for corner in each.corners(each.cuts)})
        centre, spread = map(fraction, self.function.bulk)
        self.unit = numerals.rounded(spread, 1)
        self.origin = round(centre / self.unit) * self.unit
        self.tail: Callable[[Fraction, bool], Ball] = cache(self.function.tail)

    def panel(self, low: End, high: End) -> "_Panel | None":
        """The part of a bin that lies in the distribution's support."""
        first, last = self.function.support
        low = max((end for end in (low, first) if end is not None), default=None)
        high = min((end for end in (high, last) if end is not None), default=None)
        return None if low is not None and high is not None and low >= high else _Panel(self, low, high, 0)

    def mass(self, low: End, high: End) -> Ball:
        if low is not None and low >= self.origin:
            return self.tail(low, True) - (0 if high is None else self.tail(high, True))
        return (arb(1) if high is None else self.tail(high, False)) - (
            0 if low is None else self.tail(low, False)
        )


@cache
def _rule(number: int) -> list[tuple[Ball, Ball]]:
    """The nodes and weights of Gauss and Legendre on -1..1."""
    return [arb.legendre_p_root(number, k, weight=True) for k in range(number)]


class _Panel:
    def __init__(self, problem: _Problem, low: End, high: End, depth: int) -> None:
        self.problem = problem
        self.low = low
        self.high = high
        self._depth = depth
        self.mass = problem.mass(low, high)
        self.fault: tuple[Reading, str, bool] | None = None  # and whether it is so all over the panel
        self._stretches: list[Stretch] = []
        self._rules: dict[int, tuple[list[Ball], list[Chances]]] = {}
        if low is not None and high is not None:
            self._middle = ball((low + high) / 2)
            self._radius = ball((high - low) / 2)
            self._whole = ball(low).union(ball(high))
            faults = [
                (each, *fault) for each in problem.readings if (fault := each.fault(low, high, self._whole))
            ]
            self.fault = max(faults, key=lambda fault: fault[2], default=None)
            self._stretches = [] if faults else [Stretch(each, low, high) for each in problem.readings]

    def by_range(self, cell: Cell) -> Ball:
        """The integral, from the integrand's least and greatest values."""
        chance = _CHANCE if not self._stretches else _clamped(_product(self._all_over, cell)[0])
        return self.mass * chance

    def by_quadrature(self, cell: Cell, tolerance: Ball, size: Ball) -> Ball | None:
        """None unless its error is within that share of the cell's `size`, or of the panel's own."""
        if not self._stretches or not self._error.is_finite():
            return None
        bound = (self._error * abs(_product(self._around, cell)[0])).upper()
        size = size.max(self.mass * _product(self._at_middle, cell)[0])
        for number in _NODES:
            if (missed := (bound / _ELLIPSE ** (2 * number)).upper()) <= (tolerance * size).upper():
                weights, chances = self._nodes(number)
                found = sum(map(mul, weights, _product(chances, cell)), arb(0, missed))
                return found if found.is_finite() else None
        return None

    @cached_property
    def halves(self) -> "tuple[_Panel, _Panel] | None":
        """A tail is cut at twice its distance from the origin. None if there is nothing to gain."""
        problem = self.problem
        low = self.low
        high = self.high
        first = 0 if low is None else bisect_right(problem.corners, low)
        last = len(problem.corners) if high is None else bisect_left(problem.corners, high)
        if self._depth > _DEEPEST or (self.fault and self.fault[2]):
            return None
        if first < last:
            cut = problem.corners[(first + last) // 2]
        elif low is not None and high is not None:
            if high - low < _FINEST * abs(high):
                return None
            cut = (low + high) / 2
        elif low is not None:
            cut = low + max(problem.unit, abs(low - problem.origin))
        else:
            cut = problem.origin if high is None else high - max(problem.unit, abs(high - problem.origin))
        return _Panel(problem, low, cut, self._depth + 1), _Panel(problem, cut, high, self._depth + 1)

    def failure(self) -> SpecError:
        problem = self.problem
        end = self.low if self.high is None else self.high
        near = f"where `{problem.measurand.name}` is near {numerals.figure(end or Fraction(0), 3)}"
        if self.fault:
            hint = f"give `{problem.measurand.name}` a distribution that avoids that, or use `max` or `min`"
            return error(self.fault[0].at, f"this distribution fails {near}: {self.fault[1]}", hint)
        hint = f"give `{problem.measurand.name}` a grid of values instead of bins"
        return error(problem.readings[0].at, f"this cannot be integrated to {MANTISSA} bits {near}", hint)

    def _chances(self, true_values: Sequence[Ball]) -> list[Chances]:
        return [Chances(stretch, true_values) for stretch in self._stretches]

    @cached_property
    def _all_over(self) -> list[Chances]:
        return self._chances([self._whole])

    @cached_property
    def _at_middle(self) -> list[Chances]:
        return self._chances([self._middle])

    @cached_property
    def _around(self) -> list[Chances]:
        return self._chances([self._ellipse])

    @cached_property
    def _ellipse(self) -> Ball:
        """A rectangle around it."""
        wide, high = ((_ELLIPSE + sign / _ELLIPSE) / 2 for sign in (1, -1))
        return self._middle + self._radius * acb(arb(0, wide), arb(0, high))

    @cached_property
    def _error(self) -> Ball:
        """The error of n nodes is at most this, times the readings on the ellipse, over its size^2n."""
        height = abs(self.problem.function.height(self._ellipse))
        return self._radius * height * 64 * _ELLIPSE / (15 * (_ELLIPSE - 1))

    def _nodes(self, number: int) -> tuple[list[Ball], list[Chances]]:
        """The weights of a rule, with the density in them, and the readings at its nodes."""
        if number not in self._rules:
            nodes = [self._middle + self._radius * node for node, _ in _rule(number)]
            heights = zip(_rule(number), map(self.problem.function.height, nodes), strict=True)
            self._rules[number] = (
                [self._radius * w * height for (_, w), height in heights],
                self._chances(nodes),
            )
        return self._rules[number]


_CHANCE = arb(0.5, 0.5)


def _clamped(chance: Ball) -> Ball:
    return chance if chance.is_finite() and chance.rad() < 0.5 else _CHANCE


def _product(chances: Sequence[Chances], cell: Cell) -> list[Ball]:
    found = chances[0][cell[0]]
    for chance, position in zip(chances[1:], cell[1:], strict=True):
        found = list(map(mul, found, chance[position]))
    return found


class _Integral:
    """One cell's panels, with the least certain on top."""

    def __init__(self, whole: _Panel, cell: Cell) -> None:
        self._whole = whole
        self._cell = cell
        self._order = count()
        self._heap: list[tuple[Ball, int, _Panel, Ball, bool]] = []
        self._size = self._left_out = arb(0)  # about the integral; and the mass that cannot be worked out
        self._floor = whole.mass * arb(2) ** (_FLOOR - 1)
        self._add(whole, whole.by_range(cell))

    def within(self, bits: int) -> Ball:
        heap = self._heap
        tolerance = arb(2) ** -bits
        while heap and -heap[0][0] * len(heap) > tolerance * self._size.max(self._left_out):
            if self._size - 2 * heap[0][0] * len(heap) < self._floor:
                break
            _, _, panel, before, is_quadrature = heapq.heappop(heap)
            self._size = (self._size - before.lower().max(0)).mid()
            found = None if is_quadrature else panel.by_quadrature(self._cell, tolerance / 16, self._size)
            if found is not None:
                self._add(panel, found, is_quadrature=True)
            elif panel.halves and len(heap) < _MOST_PANELS:
                for half in panel.halves:
                    self._add(half, half.by_range(self._cell))
            else:
                self._left_out += before.upper()
                if panel.halves or not self._left_out < _NEGLIGIBLE * self._whole.mass:
                    raise panel.failure()
        return sum((part for *_, part, _ in heap), arb(0))

    def _add(self, panel: _Panel, found: Ball, *, is_quadrature: bool = False) -> None:
        if not found.is_finite():
            raise panel.failure()
        self._size = (self._size + found.lower().max(0)).mid()
        heapq.heappush(self._heap, (-found.rad(), next(self._order), panel, found, is_quadrature))
