"""The strategy's own chances and index variables, against a plain LP."""

from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import binom

import decidsl

PRIVATE = """
param n = 10
param eps = 1
param delta = 0
states rate: 0.4, 0.5
observations: 0..n
decisions: keep, reject
x ~ binomial(n, rate)
randomized
maximize P(decide reject | rate = 0.5)
subject to P(decide reject | rate = 0.4) <= 5%
let here = P(d = j | x = i)
let next = P(d = j | x = i + 1)
subject to here <= exp(eps) * next + delta for all i in 0..n - 1, j in {keep, reject}
subject to next <= exp(eps) * here + delta for all i in 0..n - 1, j in {keep, reject}
"""
TABLE = "states: a, b\nobservations: 0..3\ntable p(x | k) {\nk 0 1 2 3\na 0.6 0.3 0 0.1\nb 0.1 0.2 0 0.7\n}\n"


def most_powerful(n, eps, delta):
    null, other = (binom.pmf(range(n + 1), n, rate) for rate in (0.4, 0.5))
    here, after, e = sparse.eye(n, n + 1), sparse.eye(n, n + 1, 1), np.exp(eps)
    rows = sparse.vstack([here - e * after, after - e * here, e * after - here, e * here - after, null])
    right = np.concatenate([np.full(2 * n, delta), np.full(2 * n, e - 1 + delta), [0.05]])
    return -linprog(-other, rows, right, bounds=(0, 1)).fun


@pytest.mark.parametrize(
    ("n", "eps", "delta"),
    [
        (6, "1", "0"),
        (20, "0.3", "0.01"),
        (60, "0.5", "0"),
        (60, "0.02", "0"),
        (300, "2", "0.001"),
        (80, "0", "0.02"),
    ],
)
def test_the_most_powerful_private_test(n, eps, delta, tmp_path):
    spec = decidsl.loads(PRIVATE, params={"n": n, "eps": eps, "delta": delta})
    solution = spec.solve()
    assert solution.status == "optimal"
    assert float(solution.objective) == pytest.approx(most_powerful(n, float(eps), float(delta)), abs=1e-6)
    strategy = solution._answer.strategy
    factor = Fraction(Decimal(eps).exp()) * (1 + Fraction(1, 2**62))
    for before, after in pairwise(map(strategy.lot, strategy.choice.tolist())):
        for p, q in zip(before, after, strict=True):
            assert p <= factor * q + Fraction(delta) and q <= factor * p + Fraction(delta)
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec)


def test_many_chances_and_cases_print_short_and_are_drawn(tmp_path):
    solution = decidsl.loads(PRIVATE, params={"n": 200, "eps": "0.02"}).solve()
    text = str(solution)
    assert len(text.splitlines()) < 70
    assert (
        "rows are left out" in text and "worst of 400;" in text and "`exp(eps)` is rounded to 64 bits" in text
    )
    solution.save_report(tmp_path / "report.html")
    assert "The probability of each decision" in (tmp_path / "report.html").read_text()


def test_many_limits_that_conflict_are_refuted():
    text = PRIVATE + "subject to P(decide reject | rate = 0.5) >= 0.9"
    assert decidsl.loads(text, params={"n": 60, "eps": "0.1"}).solve(time_limit=3).status == "infeasible"


def test_a_later_objective_is_met_too():
    text = PRIVATE.replace(
        "maximize P(decide reject | rate = 0.5)",
        "maximize P(decide reject | x = 0)\nthen maximize P(decide reject | rate = 0.5)",
    )
    solution = decidsl.loads(text, params={"n": 40, "eps": "1"}).solve()
    alone = decidsl.loads(text.replace("then", "# then"), params={"n": 40, "eps": "1"}).solve()
    assert float(solution.objective) == pytest.approx(float(alone.objective), abs=1e-9)


def test_it_holds_at_an_observation_that_cannot_occur():
    spec = decidsl.loads(
        TABLE + "minimize error(a) + error(b)\nsubject to P(decide b | x = 2) >= 1\notherwise decide a"
    )
    assert list(spec.solve().rule.predict({"x": [2]})) == ["b"]


def test_a_sum_over_x_counts_observations_in_one_term():
    spec = decidsl.loads(
        TABLE + "minimize error(a) + 3 * error(b)\nsubject to sum over x of P(decide b) <= 1"
    )
    assert spec.solve().objective == Fraction(1, 10) + 3 * Fraction(3, 10)
    assert len(spec._loaded.task.limits[0].quantity.expression.weights) == 1


@pytest.mark.parametrize(
    ("quantity", "value"),
    [
        ("sum over i in 0..3 of i * P(decide b | x = i)", 2 + 3),
        ("sum over i in 0..1, j in {a, b} of P(d = j | x = 2 * i + 1)", 2),
        ("sum over j in {a, b} of P(d != j | k = j)", Fraction(1, 10) + Fraction(3, 10)),
        ("sum over i in 0..3 where i > 0 of P(x < i | a)", Fraction(6 + 9 + 9, 10)),
        ("max over i in 0..1 of sum over j in 1..2 of P(decide b | x = i + j)", 2),
        ("sum over x in 2..3 of E(if decide b then x else 0)", 5),
        ("sum over i in 1..2 of error(k = a, x < i + 2)", Fraction(1, 10)),
        ("4 ^ 0.5 * error(a)", Fraction(1, 5)),
    ],
)
def test_index_variables_are_values(quantity, value):
    spec = decidsl.loads(TABLE + f"minimize error(a) + error(b)\nreport {quantity}")
    [report] = spec.evaluate("if x >= 2 then b else a").to_dict()["reports"]
    assert report["value"] == float(value)


def test_an_irrational_constant_in_a_let_is_rounded():
    spec = decidsl.loads(TABLE + "let c = log(3) * 2 ^ 0.5\nminimize c * error(a) + error(b)")
    assert float(spec.solve().objective) == pytest.approx(np.log(3) * 2**0.5 * 0.1 + 0.3, rel=1e-15)
