"""Numbers to and from text."""

from fractions import Fraction

import pytest

from decidsl import numerals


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
