"""Bounds on any function over a box, by ball arithmetic: the mean value form, and a monotonicity test."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

from flint import arb, arb_series

from decidsl.base.precision import working_precision
from decidsl.data.enclosures.search import WHOLE, Sides, halved
from decidsl.data.families import FAMILIES, special
from decidsl.model.continuous import Ball
from decidsl.model.functions import BRACKET, INVERSE, LARGER, VARIABLE_NAMES, Atom, Function
from decidsl.model.ranges import Curve
from decidsl.model.regions import Point

_PRECISION = 160  # bits: far tails are differences from 1
_BOXES = 3000
_NARROWEST = Fraction(1, 2**60)  # of a box in a proof; the search stops sooner
_NEAR_ZERO = 1e-30  # above the rounding errors of balls
_SAMPLES = [Fraction(i, 4) for i in range(5)]


class Balls:
    budget = _BOXES
    constant = None

    def __init__(self, curve: Curve, *, searched: bool) -> None:
        """After a search, a proof needs few boxes that it has not seen."""
        self._curve = curve
        self._new_boxes = _BOXES // 10 if searched else 10 * _BOXES

    @cached_property
    def root(self) -> "Box":
        count = self._curve.patch.dimension
        first, second = (side if axis < count else (side[0], side[0]) for axis, side in enumerate(WHOLE))
        return Box(self._curve, (first, second))

    @cached_property
    def _samples(self) -> list[float]:
        return [self.value(s, s) for s in _SAMPLES]

    @cached_property
    def size(self) -> float:
        return max(map(abs, filter(math.isfinite, self._samples)), default=1.0)

    @property
    def looks_constant(self) -> bool:
        return math.isclose(min(self._samples), max(self._samples), abs_tol=_NEAR_ZERO)

    def value(self, s: Fraction, t: Fraction) -> float:
        ends = enclosure(self._curve.function, self._curve.patch.at(s, t))
        return float(ends[0]) if ends else -math.inf

    def proof(self, level: Fraction) -> tuple[int, ...] | None:
        pending = [self.root]
        left = self._new_boxes
        while pending:
            box = pending.pop()
            if box.bound is None or box.bound > level:
                left -= not box.is_halved
                narrow = all(high - low < _NARROWEST for low, high in box.sides)
                if narrow or left < 0 or box.best[0] > float(level):
                    return None
                pending += sorted(box.halves(), key=lambda half: half.high)  # a touch shows soonest so
        return ()


class Box:
    """A side along which the function only rises, or only falls, is narrowed to its worse end."""

    def __init__(self, curve: Curve, sides: Sides) -> None:
        self._curve = curve
        self.sides = sides
        self._halves: dict[int, list[Box]] = {}
        with working_precision(_PRECISION):
            slopes = self._slopes()
            while (narrow := _narrowed(self.sides, slopes)) != self.sides:
                self.sides = narrow
                slopes = self._slopes()
            s, t = (sum(side, Fraction(0)) / 2 for side in self.sides)
            middle = enclosure(curve.function, curve.patch.at(s, t))
            reaches = [
                abs(slope) * special.ball((b - a) / 2)
                for slope, (a, b) in zip(slopes, self.sides, strict=True)
            ]
            bounds = [middle[1] + reach[1]] if middle and (reach := _ends(sum(reaches))) else []
            bounds += [plain[1]] if not self.is_point and (plain := _ends(self._over(self.sides))) else []
            weights = [float(each.upper()) for each in reaches]
        self.bound = min(bounds, default=None)
        self.high = math.inf if self.bound is None else float(self.bound)
        self.best = float(middle[0]) if middle else -math.inf, s, t
        self._weights = weights if all(map(math.isfinite, weights)) else [b - a for a, b in self.sides]

    @property
    def is_point(self) -> bool:
        return all(low == high for low, high in self.sides)

    @property
    def is_halved(self) -> bool:
        return bool(self._halves)

    def halves(self, axis: int | None = None) -> list["Box"]:
        """Its two halves. They are kept, since the proof walks the boxes that the search has seen."""
        axis = int(self._weights[1] > self._weights[0]) if axis is None else axis
        if axis not in self._halves:
            self._halves[axis] = [
                Box(self._curve, half_sides) for half_sides in dict.fromkeys(halved(self.sides, axis))
            ]
        return self._halves[axis]

    def _slopes(self) -> list[Ball]:
        wide = [axis for axis, (low, high) in enumerate(self.sides) if low < high]
        slopes = [arb(0), arb(0)]
        for axis in wide:
            slopes[axis], bend = _derivatives(self._over(self.sides, axis, 3 if len(wide) == 1 else 2))
            if len(wide) == 1 and slopes[axis].contains(0):  # the same form for the slope is far tighter
                first, second = ((middle := sum(side, Fraction(0)) / 2, middle) for side in self.sides)
                low, high = self.sides[axis]
                there = _derivatives(self._over((first, second), axis, 2))[0]
                around = there + bend * special.ball(high - low) * arb(0, 1)
                slopes[axis] = around if around.rad() < slopes[axis].rad() else slopes[axis]
        return slopes

    def _over(self, sides: Sides, direction: int | None = None, terms: int = 1) -> Ball:
        """The function all over those sides; with a direction, as a Taylor series in it."""
        place = [special.ball(low).union(special.ball(high)) for low, high in sides]
        if direction is not None:
            place[direction] = arb_series([place[direction], 1], prec=terms)
        return _evaluated(self._curve.function, self._curve.patch.at(place[0], place[1], special.ball))


def _derivatives(series: Ball) -> tuple[Ball, Ball]:
    """A series' first derivative, and half of its second."""
    if not isinstance(series, arb_series):
        return (arb(0), arb(0)) if series.is_finite() else (series, series)
    first, second = (series[n] if n < series.prec else arb.nan() for n in (1, 2))
    return first, second


def enclosure(function: Function, point: Point) -> tuple[Fraction, Fraction] | None:
    """A lower and an upper bound on the function's value at a point. None if it may not be finite."""
    if function.is_rational:
        try:
            return (value := function.at(point)), value
        except ZeroDivisionError:
            return None
    with working_precision(_PRECISION):
        return _ends(_evaluated(function, list(map(special.ball, point)), point))


def evaluator_at(point: Point) -> Callable[[Function], Ball]:
    """Balls of the present precision around functions' values. The functions share their atoms."""
    power = _powers(list(map(special.ball, point)), point)
    return lambda function: function.evaluated(special.ball, power)


def _evaluated(function: Function, variables: Sequence[Ball], point: Point | None = None) -> Ball:
    return function.evaluated(special.ball, _powers(variables, point))


def _powers(variables: Sequence[Ball], point: Point | None) -> Callable[[Atom, int], Ball]:
    """A function that gives powers of atoms. At a `point`, distributions get rational arguments exactly."""

    def operand(function: Function) -> Any:
        if function.number is not None or (point and function.is_polynomial):
            return function.number if point is None else function.at(point)
        return function.evaluated(special.ball, power)

    @cache
    def power(atom: Atom, exponent: int) -> Ball:
        if exponent > 1:
            return special.power(power(atom, 1), arb(exponent))
        if not atom.operands:
            return variables[atom.variable]
        operands = list(map(operand, atom.operands))
        if atom.name not in FAMILIES:
            return _OPERATIONS[atom.name](*map(special.ball, operands))
        family = FAMILIES[atom.name]
        edge, *arguments = operands
        for n, (parameter, argument) in enumerate(zip(family.parameters, arguments, strict=True)):
            if isinstance(argument, arb_series) and not parameter.in_series:
                if not all(coefficient.is_zero() for coefficient in argument.coeffs()[1:]):
                    return special.unknown(argument)
                arguments[n] = argument[0]
        return family.tail(edge, False, *arguments)

    return power


def _power(base: Ball, exponent: Ball) -> Ball:
    """A root is finite where its base comes down to 0."""
    if (
        isinstance(base, arb)
        and isinstance(exponent, arb)
        and base.contains(0)
        and exponent > 0
        and not exponent.contains_integer()
    ):
        return arb(0) if base.is_zero() else arb(0).union(base.abs_upper() ** exponent)
    return special.OPERATIONS["^"](base, exponent)


OPERANDS = (
    dict.fromkeys(VARIABLE_NAMES, 0)
    | dict.fromkeys([BRACKET, INVERSE, "sqrt", "exp", "log"], 1)
    | {"^": 2, LARGER: 2}
)
_OPERATIONS: dict[str, Callable[..., Ball]] = special.OPERATIONS | {
    BRACKET: lambda operand: operand,
    "^": _power,
    INVERSE: lambda operand: special.divide(arb(1), operand),
    "sqrt": lambda operand: special.sqrt(
        operand.nonnegative_part() if isinstance(operand, arb) and not operand < 0 else operand
    ),
}


def _ends(ball: Ball) -> tuple[Fraction, Fraction] | None:
    if not ball.is_finite():
        return None
    tiny = arb(2) ** -(20 * _PRECISION)  # a far tail would be too long as a fraction
    wider = ball if ball.is_exact() or abs(ball) > tiny else ball.union(tiny).union(-tiny)
    return special.fraction(wider.lower()), special.fraction(wider.upper())


def _narrowed(sides: Sides, slopes: Sequence[Ball]) -> Sides:
    first, second = (
        (high, high) if slope >= 0 else (low, low) if slope <= 0 else (low, high)
        for (low, high), slope in zip(sides, slopes, strict=True)
    )
    return first, second
