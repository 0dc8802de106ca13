"""Proves that a function of continuous axes is never negative, or finds where it is."""

import math
from collections.abc import Sequence
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.data.enclosures.balls import enclosure
from decidsl.data.enclosures.bernstein import same_sign
from decidsl.data.enclosures.peaks import enclosure_of, highest_of
from decidsl.model import regions
from decidsl.model.functions import Function
from decidsl.model.ranges import Curve, Linear, Piece
from decidsl.model.regions import Corners, Point

# Balls cannot show that a function only touches 0. A table's probabilities may miss their sum by as much.
_TOUCHING = Fraction(1, 10**9)
_ABOVE = Fraction(1, 10**30)  # a first try at proving a function positive


@frozen
class Dip:
    """The lowest place found of a function whose sign could not be proven."""

    point: Point
    certain: bool  # whether the function is known to fail there


def dip_of(function: Function, corners: Corners, *, strict: bool) -> Dip | None:
    """None if the function is at least 0 all over the cell, or with `strict` above 0 inside it."""
    polynomial = same_sign(function, squares=strict)
    proxy = function if polynomial is None else polynomial
    piece = Piece(corners, Linear(proxy), ())
    curves = [Curve(piece, patch, -proxy) for patch in regions.patches(corners)]
    slack = _TOUCHING if polynomial is None else Fraction(0)
    if _stay_below(curves, -_ABOVE if strict else slack, briefly=True):
        return None
    _, point, _, _ = highest_of([(curve, enclosure_of(curve)) for curve in curves], Clock(math.inf))
    if (ends := enclosure(proxy, point)) is None:
        return Dip(point, False)
    low, high = ends
    on_border = any(regions.contains(face, point) for face in regions.faces(corners)[1:])
    if high < 0 or (strict and high == 0 and not on_border):
        return Dip(point, True)
    level = -low / 2 if strict and low > 0 else slack  # a border is a cell of its own
    return None if (low > 0 or on_border or not strict) and _stay_below(curves, level) else Dip(point, False)


def _stay_below(curves: Sequence[Curve], level: Fraction, *, briefly: bool = False) -> bool:
    return all(enclosure_of(curve, searched=briefly).proof(level) is not None for curve in curves)
