"""The highest value of some curves, as far as floats tell."""

import math
from collections.abc import Sequence
from dataclasses import replace

from decidsl.base.clock import Clock, checkpoint
from decidsl.data.enclosures.balls import Balls
from decidsl.data.enclosures.bernstein import Bernstein
from decidsl.data.enclosures.constants import constant_of
from decidsl.data.enclosures.search import Enclosure, Peak, highest, shortened
from decidsl.model.functions import Function
from decidsl.model.ranges import Curve
from decidsl.model.regions import Point

_TOLERANCE = 1e-12  # of a worst case, relatively: a few thousand roundings of a float
_FAINTEST = 1e-3  # of a curve's size; a worst case nearer to 0 gets the tolerance of this


def enclosure_of(curve: Curve, *, searched: bool = True) -> Enclosure:
    checkpoint()
    if curve.function.is_polynomial:
        return Bernstein(curve)
    balls = Balls(curve, searched=searched)
    if balls.looks_constant and (constant := constant_of(curve.function)) is not None:
        return Bernstein(replace(curve, function=Function.of(constant)))
    return balls


def tolerance_at(value: float, bounds: Enclosure) -> float:
    return _TOLERANCE * max(abs(value), _FAINTEST * bounds.size)


def highest_of(
    enclosed: Sequence[tuple[Curve, Enclosure]], clock: Clock
) -> tuple[Curve, Point, float, float]:
    """The highest curve and place, a bound on all as far as floats tell, and the tolerance of that."""
    floor = max(bounds.root.best[0] for _, bounds in enclosed)
    floor = floor if math.isfinite(floor) else 0.0
    found: list[tuple[Peak, Curve, Enclosure]] = []
    for curve, bounds in sorted(enclosed, key=lambda each: -each[1].root.high):
        found.append(
            (
                highest(bounds.root, floor, tolerance_at(floor, bounds), 0, bounds.budget, clock),
                curve,
                bounds,
            )
        )
        floor = max(floor, found[-1][0].value)
    peak, curve, bounds = max(found, key=lambda each: each[0].value)
    tolerance = tolerance_at(peak.value, bounds)
    point = curve.patch.at(*shortened(bounds, peak, tolerance))
    return curve, point, max(each.high for each, _, _ in found), tolerance
