"""The binomial tests, against sums written out and against SciPy."""

import itertools
from fractions import Fraction as F
from math import comb

import pytest
from scipy import stats

from decidsl.solve.reductions.confidence import binomial
from decidsl.solve.reductions.confidence.binomial import fewest_cases, most_errors, rules_out


def tail(rate, faults, cases):
    return sum(comb(cases, k) * rate**k * (1 - rate) ** (cases - k) for k in range(faults + 1))


def test_the_test_turns_exactly_at_the_tail():
    for rate, cases in itertools.product([F(1, 20), F(1, 2), F(6, 7)], [1, 2, 9, 60]):
        for faults in range(cases):
            edge = tail(rate, faults, cases)
            assert rules_out(rate, faults, cases, edge)
            assert not rules_out(rate, faults, cases, edge - F(1, 10**200))


def test_the_enclosure_turns_there_too(monkeypatch):
    monkeypatch.setattr(binomial, "_FEW_BITS", 0)
    for rate, faults in itertools.product([F(1, 20), F(1, 2)], [0, 1, 7, 30]):
        edge = tail(rate, faults, 90)
        assert rules_out(rate, faults, 90, edge * (1 + F(1, 10**40)))
        assert not rules_out(rate, faults, 90, edge * (1 - F(1, 10**40)))


@pytest.mark.parametrize("cases", [58, 59, 212, 8001, 10**5, 10**7])
@pytest.mark.parametrize("rate", [F(1, 20), F(1, 10**4), F(9, 10)])
def test_the_most_errors(cases, rate):
    most = most_errors(rate, cases, F(1, 20))
    assert stats.binom.cdf(most, cases, float(rate)) <= 0.05 < stats.binom.cdf(most + 1, cases, float(rate))


def test_the_fewest_cases():
    assert [fewest_cases(F(1, 20), faults, F(1, 20)) for faults in range(3)] == [59, 93, 124]  # Wilks's
    assert fewest_cases(F(1, 10**6), 0, F(1, 20)) == 2_995_731  # ln 0.05 / ln 0.999999, rounded up
    assert fewest_cases(F(0), 0, F(1, 20)) is None
    assert fewest_cases(F(1), 0, F(1, 20)) == 0
