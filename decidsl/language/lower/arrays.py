"""Values and events as exact arrays, with a dimension for each axis."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.resolve.names import Fixing
from decidsl.model.rationals import Integers, Mask, bits, check_size, common_denominator, divisor, fit, times

_SURE_BITS = 50  # of the 64 that a rounded number has, some arithmetic leaves so many
TESTS: dict[str, Callable[[Any, Any], Mask]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


@frozen
class Gap:
    """Why a value is lacking somewhere. That is an error only where the value is needed."""

    span: Span
    missing_axis: str | None = None  # else it divides by zero
    hint: str | None = None

    def error(self) -> SpecError:
        if self.missing_axis is None:
            what = "zero by zero, or compares two infinite ratios" if self.hint else "by zero"
            return error(self.span, f"this divides {what}", self.hint)
        hint = f"give it one: `if {self.missing_axis} = missing then 0 else {self.missing_axis}`"
        return error(self.span, f"`{self.missing_axis}` has no value where it is missing", hint)


@frozen(eq=False)
class Value:
    """Integers over one denominator; for an event, truth values. Unmentioned axes have length one."""

    numerators: Integers
    denominator: int = 1
    axes: frozenset[int] = frozenset()
    gaps: Mapping[Gap, Mask] = field(default_factory=dict)

    @property
    def is_event(self) -> bool:
        return bool(self.numerators.dtype == bool)

    def known(self, fixing: Fixing) -> Integers:
        """The numerators at the fixed labels, where none may be lacking."""
        for gap, where in self.gaps.items():
            if at(where, fixing).any():
                raise gap.error()
        return at(self.numerators, fixing)

    def number(self, fixing: Fixing) -> Fraction:
        return Fraction(int(self.known(fixing).item()), self.denominator)


def at(array: Integers, fixing: Fixing) -> Integers:
    """The array at the fixed labels, with every dimension kept."""
    shape = array.shape
    index = [slice(None)] * array.ndim
    for axis, position in fixing.items():
        if shape[axis] > 1:
            index[axis] = slice(position, position + 1)
    return array[tuple(index)]


def first_case(where: Mask, axes: Iterable[int]) -> dict[int, int]:
    """The positions on these axes of the first cell that is true."""
    index = np.unravel_index(where.argmax(), where.shape)
    return {axis: int(index[axis]) for axis in axes}


def fixed(value: Value, fixing: Fixing) -> Value:
    gaps = {gap: at(where, fixing) for gap, where in value.gaps.items()}
    return replace(value, numerators=at(value.numerators, fixing), gaps=gaps)


def cells_of(arrays: Iterable[Integers], span: Span) -> int:
    """How many cells the arrays span together, unless that is too many."""
    cells = math.prod(map(max, zip(*(array.shape for array in arrays), strict=True)))
    if cells > 1000:
        ceilings.CELLS.check(cells, span)
    return cells


def product(left: Integers, right: Integers, span: Span) -> Integers:
    check_size(bits(left) + bits(right), cells_of((left, right), span), span)
    return times(left, right)


def constant(number: Fraction, dimensions: int) -> Value:
    return Value(fit(np.full((1,) * dimensions, number.numerator, dtype=object)), number.denominator)


def add(left: Value, right: Value, span: Span) -> Value:
    first, second, common = _alike(left, right, span)
    return _reduced(fit(first, 1) + fit(second, 1), common, left, right)


def negate(value: Value) -> Value:
    return replace(value, numerators=-value.numerators)


def multiply(left: Value, right: Value, span: Span) -> Value:
    ceilings.BITS.check(left.denominator.bit_length() + right.denominator.bit_length(), span)
    numerators = product(left.numerators, right.numerators, span)
    return _reduced(numerators, left.denominator * right.denominator, left, right)


def reciprocal(value: Value, span: Span) -> Value:
    zero = value.numerators == 0
    bottoms = np.where(zero, 1, value.numerators).astype(object)
    common = common_denominator(np.abs(bottoms).ravel().tolist(), bottoms.size, span)
    gaps = {Gap(span): zero} if zero.any() else {}
    inverse = Value(fit(common // bottoms * value.denominator), common, gaps=gaps)
    return _reduced(inverse.numerators, common, value, inverse)


def power(base: Value, exponent: Value, span: Span) -> Value:
    if (exponent.numerators.astype(object) % exponent.denominator).any():
        raise error(span, "this power is not a whole number", "only whole powers are exact")
    powers = exponent.numerators.astype(object) // exponent.denominator
    cells = cells_of((base.numerators, powers), span)
    if (powers < 0).any():
        base = choose(Value(powers < 0), reciprocal(base, span), base, span)
    powers = np.abs(powers)
    most = int(powers.max())
    largest = max(int(np.abs(base.numerators).max()), base.denominator)
    check_size((largest - 1).bit_length() * most, cells, span)
    numerators = base.numerators.astype(object) ** powers * base.denominator ** (most - powers)
    return _reduced(numerators, base.denominator**most, base, exponent)


def larger(left: Value, right: Value, span: Span) -> Value:
    first, second, common = _alike(left, right, span)
    return _reduced(np.maximum(first, second), common, left, right)


def choose(event: Value, then: Value, otherwise: Value, span: Span) -> Value:
    holds = event.numerators
    cells_of((holds, then.numerators, otherwise.numerators), span)
    first, second, common = _alike(then, otherwise, span)
    return _reduced(
        np.where(holds, first, second), common, event, _only(then, holds), _only(otherwise, ~holds)
    )


def compare(left: Value, sign: str, right: Value, span: Span) -> Value:
    """A missing value is unequal to every number, and neither above nor below it."""
    first, second, _ = _alike(left, right, span)
    event = _joined(TESTS[sign](first, second), 1, left, right)
    holds = event.numerators
    for gap, where in event.gaps.items():
        if gap.missing_axis is not None:
            holds = holds | where if sign == "!=" else holds & ~where
    return Value(
        holds, 1, event.axes, {gap: where for gap, where in event.gaps.items() if not gap.missing_axis}
    )


def nearly_tie(left: Value, right: Value, span: Span) -> bool:
    """Whether they agree somewhere in nearly all the bits that a rounded number has."""
    first, second, common = (np.asarray(part, dtype=object) for part in _alike(left, right, span))
    return bool(
        (
            abs(first - second) << _SURE_BITS <= np.maximum(abs(first) + abs(second), common >> _SURE_BITS)
        ).any()
    )


def both(left: Value, right: Value, span: Span) -> Value:
    cells_of((left.numerators, right.numerators), span)
    return _joined(left.numerators & right.numerators, 1, left, _only(right, left.numerators))


def opposite(event: Value) -> Value:
    return replace(event, numerators=~event.numerators)


def _alike(left: Value, right: Value, span: Span) -> tuple[Integers, Integers, int]:
    """Both numerators over one denominator."""
    cells = cells_of((left.numerators, right.numerators), span)
    common = math.lcm(left.denominator, right.denominator)
    scales = [(value.numerators, common // value.denominator) for value in (left, right)]
    longest = max(bits(tops) + scale.bit_length() for tops, scale in scales)
    check_size(max(longest, common.bit_length()), cells, span)
    first, second = (tops if scale == 1 else times(tops, scale) for tops, scale in scales)
    return first, second, common


def _only(value: Value, needed: Mask) -> Value:
    return replace(value, gaps={gap: where & needed for gap, where in value.gaps.items()})


def _reduced(numerators: Integers, denominator: int, *operands: Value) -> Value:
    shared = math.gcd(denominator, divisor(numerators)) if denominator > 1 else 1
    if shared > 1:
        numerators = numerators.astype(object) // shared
    return _joined(fit(numerators), denominator // shared, *operands)


def _joined(numerators: Integers, denominator: int, *operands: Value) -> Value:
    gaps: dict[Gap, Mask] = {}
    for operand in operands:
        for gap, where in operand.gaps.items():
            gaps[gap] = gaps[gap] | where if gap in gaps else where
    return Value(numerators, denominator, frozenset().union(*(operand.axes for operand in operands)), gaps)
