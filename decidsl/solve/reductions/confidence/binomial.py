"""Exact one-sided binomial tests."""

import math
from bisect import bisect_left
from fractions import Fraction

from decidsl.base.precision import working_precision

_FEW_BITS = 40_000  # up to here whole numbers are quick
_MOST_TERMS = 20_000


def rules_out(rate: Fraction, errors: int, cases: int, risk: Fraction) -> bool:
    """Whether P(Binomial(cases, rate) <= errors) <= risk, so that a rate above `rate` is rejected."""
    if rate >= 1:
        return True
    if rate <= 0 or errors >= cases:
        return False
    if cases * rate.denominator.bit_length() > _FEW_BITS:
        return _surely_rules_out(rate, errors, cases, risk)
    hit = rate.numerator
    miss = rate.denominator - rate.numerator
    term = tail = miss**cases
    for count in range(errors):
        term = term * (cases - count) * hit // ((count + 1) * miss)
        tail += term
    return bool(tail * risk.denominator <= risk.numerator * rate.denominator**cases)


def most_errors(rate: Fraction, cases: int, risk: Fraction) -> int:
    """The most errors among so many cases that still rule the rate out; -1 if even none do not."""
    return bisect_left(range(cases + 1), True, key=lambda k: not rules_out(rate, k, cases, risk)) - 1


def fewest_cases(rate: Fraction, errors: int, risk: Fraction) -> int | None:
    """The fewest cases among which so many errors rule the rate out; None if over 10^18."""
    most = 1
    while not rules_out(rate, errors, most, risk):
        if (most := 2 * most) > 10**18:
            return None
    return bisect_left(range(most), True, key=lambda cases: rules_out(rate, errors, cases, risk))


def _surely_rules_out(rate: Fraction, errors: int, cases: int, risk: Fraction) -> bool:
    """The same sum in intervals that enclose it, from its last term down. In doubt, the answer is no."""
    from flint import arb, fmpq

    if errors >= math.ceil(rate * cases) and 2 * risk < 1:  # at the median or past it
        return False
    with working_precision(256):
        hit, miss, most = (arb(fmpq(n.numerator, n.denominator)) for n in (rate, 1 - rate, risk))
        ways = arb(cases + 1).lgamma() - arb(errors + 1).lgamma() - arb(cases - errors + 1).lgamma()
        term = (ways + errors * hit.log() + (cases - errors) * miss.log()).exp()
        tail = arb(0)
        odds = miss / hit
        for count in range(errors, max(errors - _MOST_TERMS, -1), -1):
            # The ratios only fall from here, so a geometric series bounds what is left.
            ratio = odds * count / (cases - count + 1)
            if ratio < 1 and tail + term / (1 - ratio) <= most:
                return True
            tail += term
            if tail > most:
                break
            term *= ratio
    return False
