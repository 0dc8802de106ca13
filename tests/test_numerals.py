"""Numbers to and from text."""

import decimal
from fractions import Fraction
from itertools import product

import pytest

from decidsl.base import numerals


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("50 ppm", Fraction(1, 20_000)),
        ("1/3", Fraction(1, 3)),
        ("-.5e1%", Fraction(-1, 20)),
        ("1/0", None),
        ("nan", None),
    ],
)
def test_parse(text, value):
    assert numerals.parse(text) == value


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Fraction(5 * 10**12, 11), "4.5455e11"),
        (Fraction(2_500_000), "2500000"),
        (Fraction(123_456, 10), "12346"),
        (1 - Fraction(1, 10**7), "0.9999999"),
        (1 - Fraction(1, 10**40), "1 - 1e-40"),
        (Fraction(1, 10**400), "1e-400"),
    ],
)
def test_a_rounded_figure_does_not_pass_for_an_exact_one(value, text):
    assert numerals.figure(value) == text


@pytest.mark.parametrize("rounding", [numerals.DOWN, numerals.NEAREST, numerals.UP])
@pytest.mark.parametrize("power", [-700, 0, 700])
def test_long_numbers_round_as_decimal_does(rounding, power):
    context = decimal.Context(prec=3, rounding=rounding)
    for short, nudge in product(
        [1, -1, Fraction(1235, 1000), Fraction(-9995, 1000), Fraction(2, 3)], [-1, 0, 1]
    ):
        number = (short + Fraction(nudge, 7**500)) * Fraction(10) ** power
        assert numerals.rounded(number, 3, rounding) == context.divide(number.numerator, number.denominator)
