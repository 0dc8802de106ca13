"""The laws, against their formulas and against scipy."""

from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise
from math import comb, factorial

import numpy as np
import pytest
from scipy import stats

from tests.language.compiling import task_of


def chances(labels, law):
    task = task_of(f"states: u\ndecisions: u, v\nobservations: {labels}\nx ~ {law}\nminimize undecided")
    [measure] = task.measures.each
    return [Fraction(int(top), measure.total) for top in measure.factors[0]]


def test_binomial():
    exact = [comb(9, j) * Fraction(2, 7) ** j * Fraction(5, 7) ** (9 - j) for j in range(10)]
    assert chances("10..0 step -1, missing", "binomial(9, 2/7)") == [0, *exact[::-1], 0]
    assert chances("bins -1, 2.5, 3, 8", "binomial(9, 2/7)") == [
        0,
        sum(exact[:3]),
        0,
        sum(exact[3:8]),
        sum(exact[8:]),
    ]
    assert chances("0, 9", "binomial(9, 1)") == [0, 1]


@pytest.mark.parametrize(("total", "marked", "drawn"), [(20, 7, 12), (10, 8, 6), (5, 0, 3), (5, 5, 5)])
def test_hypergeometric(total, marked, drawn):
    ways = [comb(marked, j) * comb(total - marked, drawn - j) for j in range(drawn + 1)]
    expected = [Fraction(way, comb(total, drawn)) for way in ways]
    assert chances(f"0..{drawn}", f"hypergeometric({total}, {marked}, {drawn})") == expected


def test_poisson_to_64_bits_far_into_the_tail():
    with localcontext(prec=60):
        exact = [Fraction(Decimal(-3).exp()) * 3**j / factorial(j) for j in range(400)]
    for found, expected in zip(
        chances("bins 1..200", "poisson(3)"), [*exact[:200], sum(exact[200:])], strict=True
    ):
        assert abs(found / expected - 1) < Fraction(1, 2**63)


@pytest.mark.parametrize("mean", [1e3, 1e4, 1e6])
def test_poisson_with_a_large_mean(mean):
    cuts = [int(mean + z * mean**0.5) for z in (-20, -3, -0.5, 0.5, 3, 10, 20, 30)]
    found = chances(f"bins {', '.join(map(str, cuts))}", f"poisson({mean})")
    expected = [stats.poisson.pmf(np.arange(low, high), mean).sum() for low, high in pairwise(cuts)]
    assert list(map(float, found[1:-1])) == pytest.approx(expected, rel=1e-7, abs=0)


def test_normal_tails():
    found = chances("bins -59..61 step 4, missing", "normal(1, 2)")
    upper = -np.diff([*stats.norm.sf(np.arange(0, 31, 2)), 0])
    assert list(map(float, found)) == pytest.approx([*upper[::-1], *upper, 0], rel=1e-12, abs=0)
    assert chances("bins 1", "normal(1, 2)") == [Fraction(1, 2)] * 2
