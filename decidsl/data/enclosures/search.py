"""Branch and bound for the greatest value of a curve, over the square that its patch is drawn from."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Protocol, Self

from decidsl.base.clock import Clock, checkpoint
from decidsl.base.frozen import frozen
from decidsl.model.regions import Interval

Sides = tuple[Interval, Interval]
WHOLE: Sides = ((Fraction(0), Fraction(1)),) * 2
_NARROWEST = Fraction(1, 2**50)  # a float tells no more
_FEWEST_BOXES = 150  # are looked at even when the time is up: a peak takes about so many
_MOST_DIGITS = 15
_SIMPLE = 200  # the greatest denominator that a peak's place is tried with


class Box(Protocol):
    @property
    def sides(self) -> Sides: ...

    @property
    def high(self) -> float: ...

    @property
    def best(self) -> tuple[float, Fraction, Fraction]:
        """A value in the box, and where."""

    def halves(self, axis: int | None = None) -> Sequence[Self]: ...


class Enclosure(Protocol):
    """A way to bound one curve."""

    @property
    def root(self) -> Box: ...

    @property
    def size(self) -> float:
        """About the largest magnitude in it, which its rounding errors scale with."""

    @property
    def budget(self) -> int:
        """The most boxes to halve. A ridge needs more with every digit."""

    @property
    def constant(self) -> Fraction | None:
        """Its value, if that is known to be the same everywhere."""

    def value(self, s: Fraction, t: Fraction) -> float: ...

    def proof(self, level: Fraction) -> tuple[int, ...] | None:
        """None unless the curve is proven to stay at or below the level."""


@frozen
class Peak:
    """Nothing in the box that was searched is above `high`, as far as floats tell."""

    value: float
    s: Fraction
    t: Fraction
    high: float


def halved(sides: Sides, axis: int) -> list[Sides]:
    low, high = sides[axis]
    halves = (low, (low + high) / 2), ((low + high) / 2, high)
    return [(half, sides[1]) if axis == 0 else (sides[0], half) for half in halves]


def highest(root: Box, floor: float, tolerance: float, share: float, budget: int, clock: Clock) -> Peak:
    """Finds the peak of a box, to within the tolerance or that share of its height above the floor."""
    best = root.best
    order = itertools.count()
    heap = [(-root.high, 0.0, next(order), root)]  # ties go to the highest value, to reach a pole soon
    for count in range(budget):
        box = heap[0][-1]
        settled = box.high <= max(floor, best[0]) + max(tolerance, share * (best[0] - floor))
        narrow = all(high - low < _NARROWEST for low, high in box.sides)
        if settled or narrow or (count > _FEWEST_BOXES and clock.expired):
            break
        checkpoint()
        heapq.heappop(heap)
        for half in box.halves():
            best = max(best, half.best, key=lambda candidate: candidate[0])
            heapq.heappush(heap, (-half.high, -half.best[0], next(order), half))
    return Peak(*best, heap[0][-1].high)


def local_peaks(
    enclosure: Enclosure, axes: Sequence[int], floor: float, tolerance: float, share: float, clock: Clock
) -> list[Peak]:
    """The highest in each part above the floor, unless it is only the foot of a neighbour's."""
    boxes: Sequence[Box] = [enclosure.root]
    for axis in axes:
        boxes = [half for box in boxes if box.high > floor + tolerance for half in box.halves(axis)]
    budget = max(enclosure.budget // (4 * len(boxes) or 1), _FEWEST_BOXES // 4)
    found = [(box, highest(box, floor, tolerance, share, budget, clock)) for box in boxes]
    return [
        peak
        for _, peak in found
        if peak.value > floor + tolerance
        and not any(other.value > peak.value and _holds(box.sides, peak) for box, other in found)
    ]


def shortened(enclosure: Enclosure, peak: Peak, loss: float) -> tuple[Fraction, Fraction]:
    """The simplest place that is within `loss` of the peak. Short values keep a task's tables short."""
    good = (place for place in _near(peak) if enclosure.value(*place) >= peak.value - loss)
    return next(good, (peak.s, peak.t))


def _near(peak: Peak) -> Iterator[tuple[Fraction, Fraction]]:
    for digits in range(_MOST_DIGITS):
        yield round(peak.s, digits), round(peak.t, digits)
        if 10**digits < _SIMPLE <= 10 ** (digits + 1):
            s, t = peak.s.limit_denominator(_SIMPLE), peak.t.limit_denominator(_SIMPLE)
            if max(abs(s - peak.s), abs(t - peak.t)) * _SIMPLE**3 < 10:
                yield s, t


def _holds(sides: Sides, peak: Peak) -> bool:
    return all(
        low <= coordinate <= high for coordinate, (low, high) in zip((peak.s, peak.t), sides, strict=True)
    )
