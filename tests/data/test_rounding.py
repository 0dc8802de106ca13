"""A distribution's distribution function is what is rounded."""

from fractions import Fraction
from itertools import accumulate

import pytest
from flint import arb, ctx
from scipy import stats

import decidsl
from tests.data.test_families import chances

NORMALS = "states: a, b\nobservations: bins -2..4 step 1\nx ~ normal(if a then 0 else 2, 1)\n"


@pytest.mark.parametrize("randomized", [False, True])
def test_a_limit_of_one_half_allows_the_cut_at_the_mean(randomized):
    text = NORMALS + "minimize error(b)\nsubject to error(a) <= 50%\nsubject to d increasing in x"
    solution = decidsl.loads(text).solve(randomized=randomized)
    assert float(solution.objective) == pytest.approx(stats.norm.cdf(-2), rel=1e-14)
    assert not solution.lots


def test_a_symmetric_task_has_no_lot_and_equal_errors():
    text = (
        NORMALS.replace("-2..4 step 1", "-3..4 step 0.25")
        + "minimize max over k of error\nreport error for all k"
    )
    solution = decidsl.loads(text).solve(randomized=True)
    assert not solution.lots and solution._answer.rates[0][1] == solution._answer.rates[1][0]


def test_every_edge_is_within_the_stated_error():
    found = list(accumulate(chances("bins -9..9 step 0.25", "normal(0, 1)")))
    with ctx.workprec(300):
        for step, below in enumerate(found[:-1]):
            tail = (arb(abs(step - 36)) / 4 / arb(2).sqrt()).erfc() / 2
            own = min(below, 1 - below)
            assert abs(arb(own.numerator) / own.denominator / tail - 1) < arb(2) ** -64
    assert found[36] == Fraction(1, 2) and found[-1] == 1


def test_a_narrow_bin_keeps_its_digits():
    _, narrow, _ = chances("bins 1, 1.000000000000000000000000000001", "normal(0, 1)")
    assert float(narrow) == pytest.approx(stats.norm.pdf(1) * 1e-30, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("edge", "family", "below"),
    [
        ("0.05", "beta(1, 1)", Fraction(1, 20)),
        ("0.95", "beta(1, 1)", Fraction(19, 20)),
        ("5e-8", "beta(1, 1)", Fraction(5, 10**8)),
        ("0.1", "beta(2, 2)", Fraction(3, 100) - Fraction(2, 1000)),
        ("0.01", "beta(0.5, 1)", Fraction(1, 10)),
        ("0.5", "student(2)", Fraction(2, 3)),
        ("2", "exponential(rate = log(10))", Fraction(99, 100)),
        ("1", "negative_binomial(0.5, 0.09)", Fraction(3, 10)),
    ],
)
def test_a_short_fraction_is_kept(edge, family, below):
    assert sum(chances(f"bins 1e-9, {edge}, 7.3", family)[:2]) == below


def test_a_short_fraction_is_kept_in_an_integral():
    text = """states: u
    decisions: u, v
    observations size: bins 0
    observations read: bins 0.1
    size ~ uniform(0, 1)
    read ~ uniform(size - 0.1, size + 0.1)
    minimize undecided
    report P(read < 0.1 | u)"""
    assert decidsl.loads(text)._loaded.task.reports[0].expression.constant == Fraction(1, 10)
