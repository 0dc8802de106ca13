"""Proves that a function of continuous axes is never negative, or finds where it is."""

import math
from dataclasses import dataclass
from fractions import Fraction

from decidsl.model import regions
from decidsl.model.functions import Function
from decidsl.model.ranges import Curve, Linear, Piece
from decidsl.model.regions import Corners, Point
from decidsl.optimize.clock import Clock
from decidsl.ranges.balls import enclosure
from decidsl.ranges.bernstein import without_squares
from decidsl.ranges.worst import enclosure_of, highest_of

# Balls cannot show that a function only touches 0. A table's probabilities may miss their sum by as much.
_TOUCHING = Fraction(1, 10**9)


@dataclass(frozen=True)
class Dip:
    """The lowest place found of a function whose sign could not be proven."""

    point: Point
    certain: bool  # whether the function is known to fail there


def dip_of(function: Function, corners: Corners, *, strict: bool) -> Dip | None:
    """None if the function is at least 0 all over the cell, or with `strict` above 0 inside it."""
    piece = Piece(corners, Linear(function), ())
    curves = [Curve(piece, patch, -function) for patch in regions.patches(corners)]
    _, point, _, _ = highest_of([(curve, enclosure_of(curve)) for curve in curves], Clock(math.inf))
    if (ends := enclosure(function, point)) is None:
        return Dip(point, False)
    low, high = ends
    on_border = any(regions.contains(face, point) for face in regions.faces(corners)[1:])
    if high < 0 or (strict and high == 0 and not on_border):
        return Dip(point, True)
    if strict and not (on_border and low <= 0):  # a border is a cell of its own
        negated, level = -function, -low / 2
    elif function.is_polynomial:
        negated, level = -without_squares(function), Fraction(0)
    else:
        negated, level = -function, _TOUCHING
    enclosures = (enclosure_of(Curve(piece, curve.patch, negated), searched=False) for curve in curves)
    return None if all(each.proof(level) is not None for each in enclosures) else Dip(point, False)
