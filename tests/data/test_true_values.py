"""Distributions that use a true value, against closed forms and SciPy's quadrature."""

from fractions import Fraction
from itertools import pairwise
from math import comb

import numpy as np
import pytest
from scipy import integrate, stats

from tests.language.compiling import task_of


def table(bins, lines):
    """p(observations | t), with a row for each bin of t."""
    task = task_of(f"states t: bins {bins}\ndecisions: a, b\n{lines}\nminimize max over t of P(decide a)")
    rows = task.measures.columns(np.arange(task.measures.points), np.arange(len(task.measures.each)))
    return [[Fraction(int(top), int(row.sum(dtype=object))) for top in row] for row in rows]


def test_a_beta_binomial_has_64_sure_bits():
    def below(j, end):
        """The integral of 6 t (1 - t) C(5, j) t^j (1 - t)^(5 - j), term by term."""
        terms = (comb(6 - j, i) * (-1) ** i * end ** (j + i + 2) / (j + i + 2) for i in range(7 - j))
        return 6 * comb(5, j) * sum(terms)

    found = table("0.1", "observations: 0..5\nt ~ beta(2, 2)\nx ~ binomial(5, t)")
    for row, (low, high) in zip(found, pairwise(map(Fraction, ("0", "0.1", "1"))), strict=True):
        exact = [below(j, high) - below(j, low) for j in range(6)]
        assert all(abs(own * sum(exact) / cell - 1) < 2**-62 for own, cell in zip(row, exact, strict=True))


def test_a_gamma_mixture_of_poisson_counts_keeps_its_far_tail():
    row, _ = table("900", "observations: bins 1, 2, 300, 301\nt ~ gamma(shape = 2, rate = 3)\nx ~ poisson(t)")
    for j, found in (0, row[0]), (1, row[1]), (300, row[3]):
        exact = (j + 1) * Fraction(3, 4) ** 2 * Fraction(1, 4) ** j
        assert abs(found / exact - 1) < 2**-62


def test_two_readings_are_not_independent_given_the_bin():
    readings = "observations u: bins 0\nobservations v: bins 0\nu ~ normal(t, 1)\nv ~ normal(t, 1)"
    low, high = table("0", f"t ~ normal(0, 1)\n{readings}")
    # Sheppard's formula for three normals, whose correlations are 1/2 and twice sqrt(1/2).
    orthant = 1 / 8 + (np.arcsin(0.5) + 2 * np.arcsin(0.5**0.5)) / (4 * np.pi)
    assert float(high[3]) == pytest.approx(2 * orthant, rel=1e-14)
    assert low == high[::-1] and high[1] == high[2]


def test_a_reading_that_cannot_occur_has_no_probability():
    found = table("1", "observations: bins 0.5, 1, 1.5\nt ~ uniform(0, 2)\nx ~ uniform(t - 0.5, t + 0.5)")
    assert found == [[Fraction(n, 8) for n in row] for row in ([4, 3, 1, 0], [0, 1, 3, 4])]


@pytest.mark.parametrize(
    ("own", "reading", "theirs", "given"),
    [
        ("normal(3, 0.2)", "normal(t, 0.1 * t)", stats.norm(3, 0.2), lambda t: stats.norm(t, 0.1 * t)),
        ("student(3, 2, 1)", "student(4, t, 0.5)", stats.t(3, 2), lambda t: stats.t(4, t, 0.5)),
        ("uniform(1, 4)", "chi_square(t)", stats.uniform(1, 3), stats.chi2),
        ("chi_square(3)", "exponential(rate = t)", stats.chi2(3), lambda t: stats.expon(scale=1 / t)),
        (
            "weibull(shape = 3, scale = 3)",
            "lognormal(meanlog = log(t), sdlog = if t < 2.5 then 0.2 else 0.4)",
            stats.weibull_min(3, scale=3),
            lambda t: stats.lognorm(np.where(t < 2.5, 0.2, 0.4), scale=t),
        ),
    ],
)
def test_against_quadrature(own, reading, theirs, given):
    found = table("2.5", f"observations: bins 2, 3\nt ~ {own}\nx ~ {reading}")
    for row, (low, high) in zip(found, pairwise([0, theirs.cdf(2.5), 1]), strict=True):
        for edge, below in (2, row[0]), (3, row[0] + row[1]):
            expected = integrate.tanhsinh(
                lambda u, x=edge: given(theirs.ppf(u)).cdf(x), max(low, 1e-15), high
            )
            assert float(below) == pytest.approx(expected.integral / (high - low), rel=1e-7)


def test_parts_and_other_axes():
    text = """states: a, b
    observations u: bins 0, missing
    observations v: bins 0
    u | a ~ normal(0, 1)
    u | b ~ uniform(-1, 1)
    v | a ~ normal(u, 1)
    v | b ~ normal(0, 1)
    minimize sum over k of error"""
    measures = task_of(text).measures
    rows = measures.columns(np.arange(6), np.arange(2))
    found = [[Fraction(int(top), int(row.sum(dtype=object))) * 8 for top in row] for row in rows]
    assert found == [[3, 1, 1, 3, 0, 0], [2, 2, 2, 2, 0, 0]]


def test_a_sharp_gauge_keeps_its_unlikely_cells_possible():
    low, high = table("1", "observations: bins 0\nt ~ normal(0, 1)\nx ~ normal(t, 1e-6)")
    assert float(low[0]) == pytest.approx(0.5 / stats.norm.cdf(1), rel=1e-14)
    assert high[0] == Fraction(1, 2**10_000)
