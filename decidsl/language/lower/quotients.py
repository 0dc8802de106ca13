"""Values that are kept as a top and a bottom in each cell, as a likelihood ratio is.

One denominator for all cells would be far too long. The bottom is never negative, and where it is 0 the
quotient is infinite, or has no value if the top is 0 too.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Gap, Value, multiply

_NO_VALUE = "compare products, as in `p(x | a) > 2 * p(x | b)`, or test `p(x | b) > 0` first"


@frozen(eq=False)
class Quotient:
    top: Value
    bottom: Value


def whole(value: Value) -> Quotient:
    return Quotient(value, arrays.constant(Fraction(1), value.numerators.ndim))


def negate(quotient: Quotient) -> Quotient:
    return replace(quotient, top=arrays.negate(quotient.top))


def add(left: Quotient, right: Quotient, span: Span) -> Quotient:
    top = arrays.add(multiply(left.top, right.bottom, span), multiply(right.top, left.bottom, span), span)
    return Quotient(top, multiply(left.bottom, right.bottom, span))


def times(left: Quotient, right: Quotient, span: Span) -> Quotient:
    return Quotient(multiply(left.top, right.top, span), multiply(left.bottom, right.bottom, span))


def inverse(quotient: Quotient, span: Span) -> Quotient:
    signs = Value(np.where(quotient.top.numerators < 0, -1, 1))
    return Quotient(multiply(quotient.bottom, signs, span), multiply(quotient.top, signs, span))


def power(base: Quotient, exponent: Fraction, span: Span) -> Quotient:
    base = inverse(base, span) if exponent < 0 else base
    size = arrays.constant(abs(exponent), base.top.numerators.ndim)
    return Quotient(arrays.power(base.top, size, span), arrays.power(base.bottom, size, span))


def choose(event: Value, then: Quotient, otherwise: Quotient, span: Span) -> Quotient:
    top = arrays.choose(event, then.top, otherwise.top, span)
    return Quotient(top, arrays.choose(event, then.bottom, otherwise.bottom, span))


def larger(left: Quotient, right: Quotient, span: Span) -> Quotient:
    return choose(compare(left, ">=", right, span), left, right, span)


def compare(left: Quotient, sign: str, right: Quotient, span: Span) -> Value:
    """It has a gap at 0/0, and where both sides are infinite."""
    first, second = multiply(left.top, right.bottom, span), multiply(right.top, left.bottom, span)
    event = arrays.compare(first, sign, second, span)
    unbounded = (left.bottom.numerators == 0) | (right.bottom.numerators == 0)
    lacking = unbounded & (first.numerators == 0) & (second.numerators == 0)
    return replace(event, gaps={**event.gaps, Gap(span, hint=_NO_VALUE): lacking})
