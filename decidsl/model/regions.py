"""Convex sets of values of two axes: a point, a segment or a polygon. With one axis, the second is 0."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from decidsl.base.frozen import frozen

Point = tuple[Fraction, Fraction]
Corners = tuple[Point, ...]  # anticlockwise
Interval = tuple[Fraction, Fraction]
_ORIGIN = Fraction(0), Fraction(0)


@frozen
class Patch:
    """The points start + s · along + t · across + s · t · twist, for s and t from 0 to 1."""

    start: Point
    along: Point = _ORIGIN
    across: Point = _ORIGIN
    twist: Point = _ORIGIN

    @property
    def dimension(self) -> int:
        return any(self.along) + any((*self.across, *self.twist))

    def at(self, s: Any, t: Any, number: Any = Fraction) -> tuple[Any, Any]:
        """In the arithmetic of `s` and `t`, into which `number` takes a fraction."""
        first, second = (
            number(a) + s * number(b) + t * (number(c) + s * number(d))
            for a, b, c, d in zip(self.start, self.along, self.across, self.twist, strict=True)
        )
        return first, second


def box(first: Interval, second: Interval) -> Corners:
    (left, right), (low, high) = first, second
    return tuple(dict.fromkeys([(left, low), (right, low), (right, high), (left, high)]))


def faces(corners: Corners) -> list[Corners]:
    """The set itself, its edges and its corners. Without their borders, they cover it once."""
    edges = [tuple(sorted(edge)) for edge in _edges(corners)] if len(corners) > 2 else []
    return list(dict.fromkeys([corners, *edges, *((corner,) for corner in corners)]))


def split(corners: Corners, heights: Sequence[Fraction]) -> list[Corners]:
    """The parts below, on and above a line, by the heights of a linear function at the corners."""
    marked: list[tuple[Point, Fraction]] = []
    for (a, b), (g, h) in zip(_edges(corners), _edges(heights), strict=True):
        marked.append((a, g))
        if g * h < 0:
            marked.append((between(a, b, g / (g - h)), Fraction(0)))
    sides = [h <= 0 for _, h in marked], [h == 0 for _, h in marked], [h >= 0 for _, h in marked]
    return [
        _from_least([point for (point, _), kept in zip(marked, side, strict=True) if kept]) for side in sides
    ]


def contains(corners: Corners, point: Point) -> bool:
    within = all(
        min(coordinates) <= value <= max(coordinates)
        for value, *coordinates in zip(point, *corners, strict=True)
    )
    return within and all(
        (b[0] - a[0]) * (point[1] - a[1]) >= (b[1] - a[1]) * (point[0] - a[0]) for a, b in _edges(corners)
    )


def is_border(corners: Corners, of: Corners) -> bool:
    """Whether the first set lies in the border of the second. Their insides must not meet."""
    return len(corners) < min(len(of), 3) and all(contains(of, point) for point in corners)


def outermost(sets: Sequence[Corners]) -> list[Corners]:
    """The sets that do not lie in the border of another."""
    return [candidate for candidate in sets if not any(is_border(candidate, other) for other in sets)]


def centre(corners: Corners) -> Point:
    first, second = (
        sum(coordinates, Fraction(0)) / len(corners) for coordinates in zip(*corners, strict=True)
    )
    return first, second


def between(a: Point, b: Point, share: Fraction) -> Point:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])


def patches(corners: Corners) -> Iterator[Patch]:
    """Covers a set: a parallelogram with one patch, and any other polygon with a fan of triangles."""
    first = corners[0]
    if len(corners) < 3:
        yield Patch(first, _step(first, corners[-1]))
    elif len(corners) == 4 and _step(first, corners[1]) == _step(corners[3], corners[2]):
        yield Patch(first, _step(first, corners[1]), _step(first, corners[3]))
    else:
        for a, b in pairwise(corners[1:]):
            yield Patch(first, _step(first, a), twist=_step(a, b))


def _edges(ring: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    return zip(ring, [*ring[1:], ring[0]], strict=True)


def _step(a: Point, b: Point) -> Point:
    return b[0] - a[0], b[1] - a[1]


def _from_least(ring: Sequence[Point]) -> Corners:
    distinct = list(dict.fromkeys(ring))
    first = distinct.index(min(distinct))
    return (*distinct[first:], *distinct[:first])
