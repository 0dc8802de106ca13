"""Functions of a real ball, a complex ball or a power series alike.

The result holds the true value all over a real ball. For a complex ball or a series it is not finite unless
the function is analytic there, which the error bounds of integrals and of Taylor's theorem rest on.
"""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from flint import acb, arb, arb_series, ctx

from decidsl.model.continuous import Ball

Function = Callable[[Ball], Ball]

_FEW_TERMS, _MOST_TERMS = 4_000, 50_000  # of a series that is summed term by term
_LARGE_SHAPE = 30  # below it, a series is short wherever it is used, and Arb's own functions are quick
_NEAR = 4  # standard deviations: to take the tail there from 1 costs 15 bits
_NARROW_BITS = 40  # a ball with so many sure bits is given to Arb as it is, and a wider one by its ends


def ball(number: Any) -> Ball:
    """A fraction as a ball. Whatever is one already stays as it is."""
    return arb(number.numerator) / number.denominator if type(number) in (Fraction, int) else number


def fraction(point: Ball) -> Fraction:
    """The middle of a ball."""
    mantissa, exponent = map(int, point.mid().man_exp())
    return mantissa * Fraction(2) ** exponent


def real(z: Ball) -> Ball:
    """The real part, or a series' value."""
    return z[0] if isinstance(z, arb_series) else z.real


def unknown(like: Ball) -> Ball:
    """A ball of the same kind that holds every number."""
    if isinstance(like, arb_series):
        return arb_series([arb.nan()] * like.prec, prec=like.prec)
    return acb(arb.nan(), arb.nan()) if isinstance(like, acb) else arb.nan()


def divide(top: Ball, bottom: Ball) -> Ball:
    return unknown(bottom) if isinstance(bottom, arb_series) and bottom[0].contains(0) else top / bottom


def log(z: Ball) -> Ball:
    return z.log() if real(z) > 0 else unknown(z)


def sqrt(z: Ball) -> Ball:
    return z.sqrt() if real(z) > 0 or (isinstance(z, arb) and z >= 0) else unknown(z)


def power(base: Ball, exponent: Ball) -> Ball:
    """base^exponent. The base must be positive, unless the exponent is a whole number from 0 up."""
    if isinstance(exponent, arb) and exponent.is_exact() and exponent.is_integer() and exponent >= 0:
        whole = int(exponent.unique_fmpz())
        if isinstance(base, arb) and not base.is_exact() and base.contains(0):  # Arb's own is not finite
            return (base.abs_upper() ** whole) * arb(0, 1) if whole else arb(1)
        if not isinstance(base, arb_series):
            return base**whole
        product = arb_series([1], prec=base.prec)
        for bit in f"{whole:b}":
            product = product * product * base if bit == "1" else product * product
        return product
    return (exponent * log(base)).exp()


def _any_power(base: Ball, exponent: Ball) -> Ball:
    negative = isinstance(exponent, arb) and exponent < 0
    return divide(arb(1), power(base, -exponent)) if negative else power(base, exponent)


def larger(left: Ball, right: Ball) -> Ball:
    difference = left - right
    if real(difference) > 0 or real(difference) < 0:
        return left if real(difference) > 0 else right
    return left.max(right) if isinstance(difference, arb) else unknown(difference)


def monotone(z: Ball, at_point: Function, derivative: Function) -> Ball:
    """A monotone function, from its value on a narrow real ball and its elementary derivative."""
    if isinstance(z, arb) and z.rel_accuracy_bits() >= _NARROW_BITS and (value := at_point(z)).is_finite():
        return value
    if isinstance(z, arb_series):
        return (derivative(z) * z.derivative()).integral() + monotone(z[0], at_point, derivative)
    if not z.is_finite():
        return unknown(z)
    if isinstance(z, acb):
        middle = z.real.mid()
        reach = (z - middle).abs_upper() * derivative(z.union(acb(middle))).abs_upper()
        return acb(at_point(middle) + reach * arb(0, 1), reach * arb(0, 1))
    return at_point(z.lower()).union(at_point(z.upper()))


def normal_height(z: Ball) -> Ball:
    return (z * z / -2).exp() / (2 * arb.pi()).sqrt()


def normal_tail(z: Ball, upper: bool) -> Ball:
    return monotone(z if upper else -z, lambda z: (z / arb(2).sqrt()).erfc() / 2, lambda z: -normal_height(z))


def gamma_height(shape: Ball, z: Ball) -> Ball:
    return power(z, shape - 1) * (-z - shape.lgamma()).exp()


def gamma_tail(shape: Ball, z: Ball, upper: bool) -> Ball:
    """The regularized incomplete gamma function."""
    if isinstance(shape, acb):
        above = (
            acb(z).gamma_upper(shape, regularized=1) if real(z) > 0 and real(shape) > 0 else unknown(shape)
        )
        return above if upper else 1 - above

    def at_shape(shape: Ball) -> Ball:
        sign = -1 if upper else 1
        return monotone(z, lambda z: _gamma_tail(shape, z, upper), lambda z: sign * gamma_height(shape, z))

    return _by_ends(at_shape, shape)


def _gamma_tail(shape: Ball, z: Ball, upper: bool) -> Ball:
    if z <= 0:
        return arb(int(upper))
    # Arb's own lower gamma function fails from a shape of some hundreds, so its series is summed.
    # Near the mean that is long, and the tail is large enough to take from 1.
    is_far = shape < _LARGE_SHAPE or (shape - z) ** 2 > _NEAR**2 * shape
    if z < shape and is_far and (series := _series(lambda n: z / (shape + n), arb(0))) is not None:
        below = (shape * z.log() - z - (shape + 1).lgamma()).exp() * series
        return 1 - below if upper else below
    above = z.gamma_upper(shape, regularized=1)
    return above if upper else 1 - above


def _series(ratio: Callable[[int], Ball], limit: Ball) -> Ball | None:
    """1 + r(1) + r(1) r(2) + ..., for ratios below 1 that move steadily to a limit. None if too long."""
    total = arb(0)
    term = arb(1)
    small = arb(2) ** -ctx.prec
    for n in range(1, _MOST_TERMS):
        if not term > small:
            largest = ratio(n).max(limit)
            return total + (term / (1 - largest)).union(arb(0)) if largest < 1 else None
        total, term = total + term, term * ratio(n)
    return None


def beta_height(a: Ball, b: Ball, z: Ball) -> Ball:
    return power(z, a - 1) * power(1 - z, b - 1) * ((a + b).lgamma() - a.lgamma() - b.lgamma()).exp()


def beta_tail(a: Ball, b: Ball, z: Ball, upper: bool) -> Ball:
    """The regularized incomplete beta function."""
    if isinstance(a + b, acb):
        inside = real(a) > 0 and real(b) > 0 and 0 < real(z) < 1
        below = acb(z).beta_lower(acb(a), acb(b), regularized=1) if inside else unknown(a + b)
        return 1 - below if upper else below

    def at_shapes(a: Ball, b: Ball) -> Ball:
        sign = -1 if upper else 1
        return monotone(z, lambda z: _beta_tail(a, b, z, 1 - z, upper), lambda z: sign * beta_height(a, b, z))

    return _by_ends(lambda a: _by_ends(lambda b: at_shapes(a, b), b), a)


def _beta_tail(a: Ball, b: Ball, z: Ball, rest: Ball, upper: bool) -> Ball:
    """`rest` is 1 - z, which the caller may know to more digits."""
    if z * b > rest * a:
        a, b, z, rest, upper = b, a, rest, z, not upper
    if z <= 0:
        return arb(int(upper))
    # Arb takes a hundred times longer over whole shapes than this series does, unless it is long.
    top = a + b - 1
    series = None
    if b.is_integer() and b > _LARGE_SHAPE and (ctx.prec + (ctx.prec * a * rest).sqrt()) < _FEW_TERMS * rest:
        series = _series(lambda n: (top + n) * z / (a + n), z)
    below = (
        z.beta_lower(a, b, regularized=1) if series is None else beta_height(a, b, z) * z * rest / a * series
    )
    return 1 - below if upper else below


def student_height(df: Ball, z: Ball) -> Ball:
    scale = (((df + 1) / 2).lgamma() - (df / 2).lgamma()).exp() / sqrt(df * arb.pi())
    return scale * (log(1 + z * z / df) * (df + 1) / -2).exp()


def student_tail(df: Ball, z: Ball, upper: bool) -> Ball:
    z = z if upper else -z
    if isinstance(df, acb):
        if not (real(z) > 0 or real(z) < 0 or z == 0):
            return unknown(df)
        beyond = arb(0.5) if z == 0 else beta_tail(df / 2, arb(0.5), df / (df + z * z), upper=False) / 2
        return beyond if real(z) > 0 else 1 - beyond

    def at_point(df: Ball, z: Ball) -> Ball:
        if not (z >= 0 or z <= 0):
            return arb.nan()
        beyond = _beta_tail(df / 2, arb(0.5), df / (df + z * z), z * z / (df + z * z), upper=False) / 2
        return beyond if z >= 0 else 1 - beyond

    return _by_ends(lambda df: monotone(z, lambda z: at_point(df, z), lambda z: -student_height(df, z)), df)


def _by_ends(function: Function, shape: Ball) -> Ball:
    """A tail for a wide ball of shapes, from its two ends: it is monotone in each shape parameter."""
    if not shape > 0:
        return arb.nan()
    if shape.rel_accuracy_bits() >= _NARROW_BITS:
        return function(shape)
    low, high = function(shape.lower()), function(shape.upper())
    if isinstance(low, arb):
        return low.union(high)
    return function(shape)  # no more than the value of a series is monotone


OPERATIONS: dict[str, Callable[..., Ball]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divide,
    "^": _any_power,
    "max": larger,
    "sqrt": sqrt,
    "exp": lambda z: z.exp(),
    "log": log,
}
