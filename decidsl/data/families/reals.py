"""The arguments of distributions: fractions, or else formulas that give a ball at any precision."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Span, error
from decidsl.base.frozen import frozen
from decidsl.base.precision import working_precision
from decidsl.model.continuous import Ball
from decidsl.model.expression import length
from decidsl.model.provenance import MANTISSA

_OPERATIONS = ceilings.Ceiling(
    "operations on irrational or true values in one argument", 1_000, "simplify the formula"
)
_PRECISION = 1024  # bits; a number that this cannot tell from 0 is taken for 0
_DIGITS = 40  # of a fraction that stands in for an irrational number: twice as many as a table has
_RATIONAL: dict[str, Callable[..., Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "max": max,
}


@frozen
class Symbolic:
    operator: str  # + - * / ^ max sqrt exp log; none for the true value of a binned axis
    operands: tuple["Real", ...] = ()

    @cached_property
    def size(self) -> int:
        return 1 + sum(each.size for each in self.operands if isinstance(each, Symbolic))

    @cached_property
    def varies(self) -> bool:
        return not self.operator or any(map(varies, self.operands))


Real = Fraction | Symbolic
TRUE_VALUE = Symbolic("")


def varies(number: Real) -> bool:
    """Whether it has a true value in it."""
    return isinstance(number, Symbolic) and number.varies


def apply(name: str, *operands: Real, at: Span) -> Real:
    """One operation, done at once if its result is rational."""
    _check_operands(name, operands, at)
    fractions = [each for each in operands if isinstance(each, Fraction)]
    if len(fractions) == len(operands) and (result := _rational(name, fractions, at)) is not None:
        return result
    number = Symbolic(name, operands)
    _OPERATIONS.check(number.size, at)
    if not number.varies:
        _check_size(number, at)
    return number


def evaluated(number: Real, true_value: Ball = None) -> Ball:
    """A ball at the present precision. A fraction stays one."""
    from decidsl.data.families.special import OPERATIONS, ball  # ball arithmetic is slow to load

    if isinstance(number, Fraction):
        return number
    if not number.operator:
        return true_value
    return OPERATIONS[number.operator](*(ball(evaluated(each, true_value)) for each in number.operands))


def approximate(number: Real) -> Fraction:
    """The number itself if it is rational, and else the nearest of 40 digits."""
    if isinstance(number, Fraction):
        return number

    from decidsl.data.families.special import fraction

    with working_precision(_PRECISION):
        found = evaluated(number)
        return Fraction(0) if found.contains(0) else numerals.rounded(fraction(found), _DIGITS)


def binary(number: Real) -> Fraction:
    """The number itself if it is rational, and else rounded to as many bits as a distribution's table has."""
    if isinstance(number, Fraction) or not (near := approximate(number)):
        return approximate(number)
    unit = Fraction(2) ** (near.numerator.bit_length() - near.denominator.bit_length() - MANTISSA - 1)
    return round(near / unit) * unit


def line_of(number: Real) -> tuple[Fraction, Fraction] | None:
    """The intercept and the slope in the true value, if it is a line with rational ones."""
    if isinstance(number, Fraction) or not number.operator:
        return (number, Fraction(0)) if isinstance(number, Fraction) else (Fraction(0), Fraction(1))
    lines = [line for each in number.operands if (line := line_of(each))]
    if len(lines) != 2:
        return None
    (a, b), (c, d) = lines
    match number.operator:
        case "+" | "-":
            return _RATIONAL[number.operator](a, c), _RATIONAL[number.operator](b, d)
        case "*" if not b * d:
            return a * c, a * d + b * c
        case "/" if not d:
            return a / c, b / c
    return None


def _check_operands(name: str, operands: tuple[Real, ...], at: Span) -> None:
    if name not in ("/", "^", "sqrt", "log") or varies(operand := operands[name == "/"]):
        return
    number = approximate(operand)
    last = operands[-1]
    shown = numerals.figure(number)
    if not number and (name == "/" or (name == "^" and not varies(last) and approximate(last) < 0)):
        raise error(at, "this divides by zero")
    if name == "log" and number <= 0:
        raise error(at, f"a logarithm needs a number above 0, and this is of {shown}")
    if name == "sqrt" and number < 0:
        raise error(at, f"a square root needs a number from 0 up, and this is of {shown}")
    if name == "^" and number < 0 and not (isinstance(last, Fraction) and last.denominator == 1):
        raise error(at, f"only a whole power can be taken of {shown}")


def _check_size(number: Symbolic, at: Span) -> None:
    from flint import arb

    with working_precision(_PRECISION):
        size = abs(evaluated(number))
        most = arb(2) ** ceilings.BITS.default
        if not size < most or 0 < size * most < 1:
            raise error(at, "this number is too large, or too small, to be worked out")


def _rational(name: str, operands: list[Fraction], at: Span) -> Fraction | None:
    first, last = operands[0], operands[-1]
    if name in _RATIONAL:
        ceilings.BITS.check(length(first) + length(last), at)
        return _RATIONAL[name](*operands)
    if name == "^" and last.denominator == 1:
        ceilings.BITS.check((length(first) - 1) * abs(last.numerator), at)
        return first**last.numerator
    if name == "^" and first in (0, 1):
        return first
    if name == "sqrt":
        root = Fraction(math.isqrt(first.numerator), math.isqrt(first.denominator))
        return root if root * root == first else None
    return {("exp", Fraction(0)): Fraction(1), ("log", Fraction(1)): Fraction(0)}.get((name, first))
