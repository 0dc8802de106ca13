"""A strategy's worst case over a range: where it lies, and a proof of how bad it is."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.clock import Clock
from decidsl.base.diagnostics import SpecError, error
from decidsl.data.enclosures.balls import enclosure
from decidsl.data.enclosures.peaks import enclosure_of, highest_of, tolerance_at
from decidsl.data.enclosures.search import Enclosure, local_peaks, shortened
from decidsl.model import regions
from decidsl.model.expression import Maximum
from decidsl.model.ranges import Curve, Worst
from decidsl.model.regions import Corners, Point

_SHARE = 1e-3  # of its height above the listed values, by which a peak that is to be listed may be missed
_PARTS = {0: [], 1: [0] * 5, 2: [0, 1] * 3}  # the halvings that keep a patch's peaks apart, by its dimension
_MOST_PEAKS = 24  # that are listed at once
_DIGITS = 14  # of a proven bound
_SIMPLE = 10**4  # a worst value with no greater denominator may be the very peak
_RATIO_STEPS = 30  # Dinkelbach's method takes about five


Enclosed = Sequence[tuple[Curve, Enclosure]]  # a strategy's curves, each with what bounds it


def peaks(enclosed: Enclosed, floor: float, clock: Clock) -> list[tuple[Fraction, Point, Curve]]:
    """The places above the floor, with about their values, from the highest."""
    found = []
    for curve, bounds in enclosed:
        tolerance = tolerance_at(floor, bounds)
        for peak in local_peaks(bounds, _PARTS[curve.patch.dimension], floor, tolerance, _SHARE, clock):
            found.append((peak, curve, bounds))
    found.sort(key=lambda each: -each[0].value)
    places = (
        (curve, bounds, shortened(bounds, peak, _SHARE * (peak.value - floor)))
        for peak, curve, bounds in found[:_MOST_PEAKS]
    )
    return [
        (Fraction(bounds.value(*place)), curve.patch.at(*place), curve) for curve, bounds, place in places
    ]


def worst_case(maximum: Maximum, enclosed: Enclosed, levels: Sequence[Fraction], clock: Clock) -> Worst:
    """Finds the highest point and proves a bound, which is one of the levels if the curves just touch it."""
    assert maximum.range
    curves = tuple(curve for curve, _ in enclosed)
    curve, point, high, tolerance = highest_of(enclosed, clock)
    ends = enclosure(curve.function, point)
    if ends and math.isfinite(high):
        simple = ends[0] == ends[1] and all(value.denominator <= _SIMPLE for value in point)
        for level in _levels(ends[0], high, tolerance, [*levels, *([ends[0]] if simple else [])]):
            if (squares := _squares(enclosed, level, curves.index(curve))) is not None:
                flat = {bounds.constant for _, bounds in enclosed} == {level}
                jumps = _jumps(curve, point, curves, ends[0] - 2 * Fraction(tolerance))
                jumps |= any(end.holds(point, curve.piece.case) for end in maximum.range.open_ends)
                worst = Worst(ends[0], level, point, curve, curves, squares, flat, jumps)
                return _as_quotient(maximum, worst, clock)
    raise unbounded(maximum)


def unbounded(maximum: Maximum) -> SpecError:
    hint = "see that nothing in it is infinite or undefined at any value, or narrow the range"
    return error(maximum.span, "no bound on this could be proven over the whole range", hint)


def _as_quotient(maximum: Maximum, worst: Worst, clock: Clock) -> Worst:
    """Restates the worst case of a conditional probability as a ratio, by Dinkelbach's method."""
    assert maximum.range
    if maximum.range.level is None:
        return worst
    givens = {curve: curve.given for curve in worst.curves if curve.given}

    def ratio(curve: Curve, point: Point) -> Fraction | None:
        top, bottom = enclosure(curve.function, point), enclosure(givens[curve], point)
        return numerals.rounded(top[0] / bottom[1], _DIGITS) if top and bottom and bottom[0] > 0 else None

    starts = [(curve, curve.patch.at(Fraction(1, 2), Fraction(1, 2))) for curve in givens]
    found = [(value, *place) for place in starts if (value := ratio(*place)) is not None]
    if not found:
        return worst
    best = max(found, key=lambda each: each[0])
    for _ in range(_RATIO_STEPS):
        shifted = {
            replace(curve, function=curve.function - given * best[0]): curve
            for curve, given in givens.items()
        }
        curve, point, _, _ = highest_of([(each, enclosure_of(each)) for each in shifted], clock)
        if (better := ratio(shifted[curve], point)) is None or better <= best[0]:
            break
        best = better, shifted[curve], point
    quotient = maximum.range.level + maximum.sign * best[0]
    return replace(worst, quotient=quotient, at_jump=False, curve=best[1], point=best[2])


def _jumps(curve: Curve, point: Point, curves: Sequence[Curve], least: Fraction) -> bool:
    """Whether the quantity is lower there on some other cell that has the point in its border."""
    cells: dict[Corners, bool] = {}
    for other in curves:
        if other.piece.case == curve.piece.case and regions.contains(other.piece.corners, point):
            ends = enclosure(other.function, point)
            cells[other.piece.corners] = cells.get(other.piece.corners, False) or not ends or ends[1] >= least
    return not all(cells.values())


def _levels(low: Fraction, high: float, tolerance: float, touched: Sequence[Fraction]) -> Iterator[Fraction]:
    """Bounds to try, from the tightest. The looser ones are for when floats have misled the search."""
    for slack in (1, 10**3, 10**6, 10**9):
        level = numerals.rounded(max(low, Fraction(high)) + slack * Fraction(tolerance), _DIGITS, numerals.UP)
        yield from sorted({candidate for candidate in touched if low <= candidate < level})
        yield level
        touched = [candidate for candidate in touched if candidate > level]


def _squares(
    enclosed: Sequence[tuple[Curve, Enclosure]], level: Fraction, first: int
) -> Mapping[int, tuple[int, ...]] | None:
    squares = {}
    for position in dict.fromkeys([first, *range(len(enclosed))]):
        if (square := enclosed[position][1].proof(level)) is None:
            return None
        squares.update({position: square} if square else {})
    return squares
