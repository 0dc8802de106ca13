"""The functions of a table at one point, as integers over one denominator."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import arb, fmpz
from numpy.typing import NDArray

from decidsl.base.precision import working_precision
from decidsl.data.enclosures.balls import evaluator_at
from decidsl.data.families import special
from decidsl.model.functions import Atom, Function
from decidsl.model.rationals import Integers, fit
from decidsl.model.regions import Point

_PRECISIONS = 160, 640, 2560  # bits; an upper tail is a difference from 1, so a far one needs many
SURE_BITS = 72  # of each rounded number; one that never gets so many is taken as 0


class ValuesAt:
    """Evaluates functions at one point, sharing their powers. An undefined one raises `ZeroDivisionError`."""

    def __init__(self, point: Point) -> None:
        self._point = point
        self._power = cache(self._new_power)
        self._evaluators: Callable[[int], Callable[[Function], Any]] = cache(lambda _: evaluator_at(point))

    def exact(self, function: Function) -> Fraction:
        return Fraction(*map(int, self._unreduced(function)))

    def ball(self, function: Function, precision: int = _PRECISIONS[0]) -> Any:
        with working_precision(precision):
            value = self._evaluators(precision)(function)
        if not value.is_finite():
            raise ZeroDivisionError
        return value

    def integers(self, functions: NDArray[Any]) -> tuple[Integers, int]:
        """Numerators and their denominator. They are exact if the functions are rational."""
        if not all(function.is_rational for function in functions.flat):
            return self._rounded(functions)
        pairs = list(map(self._unreduced, functions.flat))
        common = math.lcm(*{int(bottom) for _, bottom in pairs})
        tops = [int(top if bottom == common else top * (common // bottom)) for top, bottom in pairs]
        return fit(np.array(tops, dtype=object).reshape(functions.shape)), common

    def _unreduced(self, function: Function) -> tuple[Any, Any]:
        """The value's numerator and denominator, unreduced: a table's are very long, and mostly alike."""
        top, bottom = fmpz(0), fmpz(1)
        for monomial, coefficient in function.terms.items():
            above, below = map(fmpz, coefficient.as_integer_ratio())
            for atom, exponent in monomial:
                numerator, denominator = self._power(atom, exponent)
                above, below = above * numerator, below * denominator
            if not top or below == bottom:
                top = top + above
                bottom = below
            else:
                common = bottom.lcm(below)
                top = top * (common // bottom) + above * (common // below)
                bottom = common
        return top, bottom

    def _new_power(self, atom: Atom, exponent: int) -> tuple[Any, Any]:
        if exponent > 1:
            top, bottom = self._power(atom, 1)
            return top**exponent, bottom**exponent
        value = Function({((atom, 1),): Fraction(1)}).at(self._point)
        return fmpz(value.numerator), fmpz(value.denominator)

    def _rounded(self, functions: NDArray[Any]) -> tuple[Integers, int]:
        """The values over a power of 2. A distribution keeps the sum 1, so that products stay short."""
        values = list(map(self._accurate, functions.flat))
        longest = max(value.denominator.bit_length() - value.numerator.bit_length() for value in values)
        bottom = 1 << (SURE_BITS + max(longest, 0))
        tops = np.array([round(value * bottom) for value in values], dtype=object).reshape(functions.shape)
        for axis in range(tops.ndim):
            lacking = bottom - tops.sum(axis=axis, keepdims=True)
            if (abs(lacking) <= tops.shape[axis] * (bottom >> SURE_BITS)).all():
                largest = tops.argmax(axis=axis, keepdims=True)
                np.put_along_axis(tops, largest, np.take_along_axis(tops, largest, axis) + lacking, axis)
                break
        return tops, bottom

    def _accurate(self, function: Function) -> Fraction:
        for precision in _PRECISIONS:
            value = self.ball(function, precision)
            if value.rel_accuracy_bits() >= SURE_BITS and value > arb(2) ** -_PRECISIONS[-1]:
                return special.fraction(value)
            if value.is_exact():
                break
        return Fraction(0)
