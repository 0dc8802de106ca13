"""A strategy's worst cases: where it does worse than at the listed values, and a proof of how much."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.clock import Clock
from decidsl.base.diagnostics import error
from decidsl.data.enclosures.balls import enclosure
from decidsl.data.enclosures.peaks import enclosure_of, highest_of, tolerance_at
from decidsl.data.enclosures.search import Enclosure, local_peaks, shortened
from decidsl.model import regions
from decidsl.model.expression import Expression, Maximum, RangeRates, Rates, ranged_within, value_of
from decidsl.model.ranges import Curve, Worst
from decidsl.model.regions import Corners, Point
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.uncertainty.ranges.curves import Curves, ends_of

_SHARE = 1e-3  # of its height above the listed values, by which a peak that is to be listed may be missed
_PARTS = {0: [], 1: [0] * 5, 2: [0, 1] * 3}  # the halvings that keep a patch's peaks apart, by its dimension
_MOST_PEAKS = 24  # that are listed at once
_DIGITS = 14  # of a proven bound
_SIMPLE = 10**4  # a worst value with no greater denominator may be the very peak
_RATIO_STEPS = 30  # Dinkelbach's method takes about five


class Survey:
    """Of one strategy. Maxima are told apart by `Range.key`, so it serves the task at any listed values."""

    def __init__(self, strategy: Strategy, clock: Clock) -> None:
        self.strategy, self._clock, self._curves = strategy, clock, Curves(ends_of(strategy))
        self._enclosures: dict[object, list[tuple[Curve, Enclosure]]] = {}
        self._worst: dict[object, Worst] = {}

    def peaks(self, maximum: Maximum, rates: Rates) -> list[tuple[Fraction, Point, Curve]]:
        """The places where the strategy does worse than at any listed value, from the worst."""
        floor, found = numerals.to_float(max(value_of(piece, rates) for piece in maximum.pieces)), []
        for curve, own in self._enclosed(maximum):
            tolerance = tolerance_at(floor, own)
            for peak in local_peaks(
                own, _PARTS[curve.patch.dimension], floor, tolerance, _SHARE, self._clock
            ):
                found.append((peak, curve, own))
        found.sort(key=lambda each: -each[0].value)
        places = (
            (curve, own, shortened(own, peak, _SHARE * (peak.value - floor)))
            for peak, curve, own in found[:_MOST_PEAKS]
        )
        return [(Fraction(own.value(*place)), curve.patch.at(*place), curve) for curve, own, place in places]

    def rates(
        self, task: Task, expressions: Sequence[Expression], limited: Sequence[Expression]
    ) -> RangeRates:
        """With the worst cases in the expressions. Each of `limited` is to be at most 0, and may touch it."""
        levels: dict[Maximum, list[Fraction]] = {}
        for excess in limited:
            if len(excess.parts) == 1 and not excess.weights:
                [(maximum, coefficient)] = excess.maxima
                levels.setdefault(maximum, []).append(-excess.constant / coefficient)
        worst = {own: self._proven(own, levels.get(own, [])) for own in ranged_within(expressions)}
        return RangeRates(self.strategy.rates(task.measures), worst)

    def _enclosed(self, maximum: Maximum) -> list[tuple[Curve, Enclosure]]:
        assert maximum.range
        if (key := maximum.range.key) not in self._enclosures:
            self._enclosures[key] = [(curve, enclosure_of(curve)) for curve in self._curves.of(maximum.range)]
        return self._enclosures[key]

    def _proven(self, maximum: Maximum, levels: Sequence[Fraction]) -> Worst:
        assert maximum.range
        known = self._worst.get(maximum.range.key)
        if known is None or any(known.low <= level < known.high for level in levels):
            known = self._worst[maximum.range.key] = self._worst_case(maximum, levels)
        return known

    def _worst_case(self, maximum: Maximum, levels: Sequence[Fraction]) -> Worst:
        assert maximum.range
        enclosed = self._enclosed(maximum)
        curves = tuple(curve for curve, _ in enclosed)
        curve, point, high, tolerance = highest_of(enclosed, self._clock)
        ends = enclosure(curve.function, point)
        if ends and math.isfinite(high):
            simple = ends[0] == ends[1] and all(own.denominator <= _SIMPLE for own in point)
            for level in _levels(ends[0], high, tolerance, [*levels, *([ends[0]] if simple else [])]):
                if (squares := _squares(enclosed, level, curves.index(curve))) is not None:
                    flat = {own.constant for _, own in enclosed} == {level}
                    jumps = _jumps(curve, point, curves, ends[0] - 2 * Fraction(tolerance))
                    jumps |= any(end.holds(point, curve.piece.case) for end in maximum.range.open_ends)
                    worst = Worst(ends[0], level, point, curve, curves, squares, flat, jumps)
                    return self._as_quotient(maximum, worst)
        hint = "see that nothing in it is infinite or undefined at any value, or narrow the range"
        raise error(maximum.span, "no bound on this could be proven over the whole range", hint)

    def _as_quotient(self, maximum: Maximum, worst: Worst) -> Worst:
        """A conditional probability is worst where its excess per chance of the condition is greatest."""
        assert maximum.range
        if maximum.range.level is None:
            return worst
        givens = {own: own.given for own in worst.curves if own.given}

        def ratio(curve: Curve, point: Point) -> Fraction | None:
            top, bottom = enclosure(curve.function, point), enclosure(givens[curve], point)
            return numerals.rounded(top[0] / bottom[1], _DIGITS) if top and bottom and bottom[0] > 0 else None

        starts = [(curve, curve.patch.at(Fraction(1, 2), Fraction(1, 2))) for curve in givens]
        found = [(own, *place) for place in starts if (own := ratio(*place)) is not None]
        if not found:
            return worst
        best = max(found, key=lambda each: each[0])
        for _ in range(_RATIO_STEPS):
            shifted = {
                replace(own, function=own.function - given * best[0]): own for own, given in givens.items()
            }
            curve, point, _, _ = highest_of([(own, enclosure_of(own)) for own in shifted], self._clock)
            if (better := ratio(shifted[curve], point)) is None or better <= best[0]:
                break
            best = better, shifted[curve], point
        quotient = maximum.range.level + maximum.sign * best[0]
        return replace(worst, quotient=quotient, at_jump=False, curve=best[1], point=best[2])


def worst_rates(task: Task, survey: Survey) -> RangeRates:
    """With the worst case of every objective, limit and report."""
    figures = [*(own.figure for own in task.objectives), *task.reports]
    return survey.rates(task, [*(own.expression for own in figures), *task.excesses], task.excesses)


def _jumps(curve: Curve, point: Point, curves: Sequence[Curve], least: Fraction) -> bool:
    """Whether the figure is lower there on some other cell that has the point in its border."""
    cells: dict[Corners, bool] = {}
    for own in curves:
        if own.piece.case == curve.piece.case and regions.contains(own.piece.corners, point):
            ends = enclosure(own.function, point)
            cells[own.piece.corners] = cells.get(own.piece.corners, False) or not ends or ends[1] >= least
    return not all(cells.values())


def _levels(low: Fraction, high: float, tolerance: float, touched: Sequence[Fraction]) -> Iterator[Fraction]:
    """Bounds to try, from the tightest. The looser ones are for when floats have misled the search."""
    for slack in (1, 10**3, 10**6, 10**9):
        level = numerals.rounded(max(low, Fraction(high)) + slack * Fraction(tolerance), _DIGITS, numerals.UP)
        yield from sorted({own for own in touched if low <= own < level})
        yield level
        touched = [own for own in touched if own > level]


def _squares(
    enclosed: Sequence[tuple[Curve, Enclosure]], level: Fraction, first: int
) -> Mapping[int, tuple[int, ...]] | None:
    squares = {}
    for position in dict.fromkeys([first, *range(len(enclosed))]):
        if (square := enclosed[position][1].proof(level)) is None:
            return None
        squares.update({position: square} if square else {})
    return squares
