"""A law's distribution function is what is rounded."""

from fractions import Fraction
from itertools import accumulate

import pytest
from flint import arb, ctx
from scipy import stats

import decidsl
from tests.data.test_laws import chances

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
