"""Short decimals that stand for exact numbers."""

from fractions import Fraction

from decidsl.base import numerals

DIGITS = 3  # of a rate or a weight


def rounded_between(value: Fraction, low: Fraction, high: Fraction | None) -> Fraction:
    """A short decimal near `value` that lies, as it does, strictly between the two ends."""
    digits = DIGITS
    while (short := numerals.rounded(value, digits)) <= low or (high is not None and short >= high):
        digits += 1 + digits // 16
    return short


def rounded_inward(low: Fraction, high: Fraction) -> tuple[Fraction, Fraction]:
    """The ends of an interval as short decimals inside it, and still apart."""
    digits = DIGITS
    while True:
        ends = numerals.rounded(low, digits, numerals.UP), numerals.rounded(high, digits, numerals.DOWN)
        if ends[0] < ends[1]:
            return ends
        digits += 1 + digits // 16
