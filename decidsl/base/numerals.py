"""Exact numbers to and from text."""

import decimal
import math
import re
import sys
from decimal import Decimal
from fractions import Fraction

from decidsl.base import ceilings

_DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(rf"([-+]?{_DECIMAL})(?:\s*/\s*({_DECIMAL}))?\s*(%|ppm)?")
_UNITS = {None: 1, "%": 100, "ppm": 1_000_000}
_TRUTHS = {"true": "1", "false": "0"}
_PLAIN = re.compile(rf"[-+]?{_DECIMAL}")
_CODE = re.compile(r"0[0-9]+")
_LONG = 1000  # bits from which it is slow to make a Decimal of every digit

DOWN, NEAREST, UP = decimal.ROUND_FLOOR, decimal.ROUND_HALF_EVEN, decimal.ROUND_CEILING
TOO_LONG = f"a number may have up to {ceilings.DIGITS.default:,} digits, its exponent included"


def parse(text: str) -> Fraction | None:
    """The value of `0.2`, `1e-6`, `1/3`, `20%` or `50 ppm`; None for other text, or past `TOO_LONG`."""
    most = ceilings.DIGITS.default
    match = _NUMBER.fullmatch(text.strip().replace("−", "-")) if len(text) <= most else None
    if not match:
        return None
    parts = match[1], match[2] or "1"
    if any(abs(int(part.lower().partition("e")[2] or 0)) > most for part in parts):
        return None
    top, bottom = (Fraction(Decimal(part)) for part in parts)
    return top / bottom / _UNITS[match[3]] if bottom else None


def label_value(text: str) -> Fraction | None:
    """A label's value. Leading zeros mark a code such as `007`, which is text."""
    return None if is_code(text) else parse(text)


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


def truth(text: str) -> str | None:
    """`1` for `true` and `0` for `false`, in any letter case."""
    return _TRUTHS.get(text.lower())


def parse_cell(text: str) -> Fraction | None:
    """As `parse`, with `true` as 1 and `false` as 0."""
    return parse(truth(text) or text)


def double(text: str) -> float | None:
    """The float nearest to a cell's number. It is far quicker than the exact value."""
    if _PLAIN.fullmatch(text):
        return float(text)
    return float_or_none(parse_cell(text))


def whole(number: int) -> str:
    """The digits of an integer of any length; `str` stops at 4,300."""
    return str(number) if number.bit_length() < 10_000 else str(Decimal(number))


def ratio(number: Fraction) -> str:
    """`2/3`, or `2`."""
    top = whole(number.numerator)
    return top if number.denominator == 1 else f"{top}/{whole(number.denominator)}"


def exact(number: Fraction) -> str:
    """The number with no rounding: a decimal if it has one, else a ratio."""
    bottom = number.denominator
    places = bottom.bit_length()
    if bottom == 1 or pow(10, places, bottom):
        return ratio(number)
    digits = whole(abs(number.numerator) * 10**places // bottom).rjust(places + 1, "0")
    return f"{'-' if number < 0 else ''}{digits[:-places]}.{digits[-places:].rstrip('0')}"


def rounded(number: Fraction, digits: int, rounding: str = NEAREST) -> Fraction:
    """The number to that many significant digits."""
    return Fraction(_significant(number, digits, rounding))


def figure(number: Fraction, digits: int = 5, rounding: str = NEAREST) -> str:
    """A short figure for a reader. It shows 1 only for exactly 1, as it shows 0 only for 0."""
    short = _significant(number, digits, rounding)
    while short == 1 and number != 1:
        if digits > 14:
            return f"1 {'+' if number > 1 else '-'} {figure(abs(number - 1), 3)}"
        digits += 1
        short = _significant(number, digits, rounding)
    # Zeros that stand for rounded digits would pass for exact ones.
    plain = -5 < short.adjusted() < (12 if Fraction(short) == number else digits)
    return format(short, "f" if plain else "e").replace("e+", "e")


def apart(number: Fraction, other: Fraction, digits: int = 5) -> int:
    """The fewest digits, from `digits` up, that show two unequal numbers as unequal."""
    while digits < 40 and number != other and rounded(number, digits) == rounded(other, digits):
        digits += 1
    return digits


def to_float(number: Fraction) -> float:
    """The nearest finite float."""
    try:
        return float(number)
    except OverflowError:
        return sys.float_info.max if number > 0 else -sys.float_info.max


def float_or_none(number: Fraction | None) -> float | None:
    """A figure for JSON or a data frame, where it may not exist."""
    return None if number is None else to_float(number)


def logarithm(number: Fraction) -> float:
    """The natural logarithm, also of a number that no float holds."""
    return math.log(number.numerator) - math.log(number.denominator) if number else -math.inf


def _significant(number: Fraction, digits: int, rounding: str) -> Decimal:
    context = decimal.Context(prec=digits, rounding=rounding, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    top = abs(number.numerator)
    bottom = number.denominator
    if not top or top.bit_length() + bottom.bit_length() < _LONG:
        return context.divide(Decimal(number.numerator), Decimal(bottom)).normalize(context)
    # A few more digits than are asked for, and a last one that tells if any are left, round as all would.
    places = digits + 3 - math.floor(math.log10(top) - math.log10(bottom))
    leading, rest = divmod(top * 10 ** max(places, 0), bottom * 10 ** max(-places, 0))
    short = (10 * leading + bool(rest)) * (-1 if number < 0 else 1)
    return context.scaleb(Decimal(short), -places - 1).normalize(context)
