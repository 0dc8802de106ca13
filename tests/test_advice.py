"""A suggested line gives what is said of it. The figures are made up, but for the breast cancer cases."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import decidsl
from decidsl.explain import suggestions as advice

SPECS = Path(__file__).parents[1] / "specs"
NORMALS = "states: a, b\nobservations: bins -4..6 step 0.25\nx ~ normal(if a then 0 else 2, 1)\n"
CASES = 'states: well, ill\nobservations x: bins distinct\nsamples p(x | k) from "c"\nminimize error(well)\n'
TABLE = "states: a, b\nobservations: u, v, w\ncounts p(x | k) {\nk u v w\na 1 3 6\nb 6 3 1\n}\n"


def said(solution):
    return " ".join(str(solution).split())


def both_tails():
    rng = np.random.default_rng(0)
    ill = rng.random(400) < 0.5
    return {"x": rng.normal(ill * rng.choice([-3, 3], 400)).round(2), "k": np.where(ill, "ill", "well")}


@pytest.fixture(autouse=True)
def on_any_machine(monkeypatch):
    monkeypatch.setattr(advice, "_LEAST_TIME", 60)
    monkeypatch.setattr(advice, "_MORE_TIME", 60)


def test_two_thresholds_are_offered_even_when_time_runs_out():
    text = (SPECS / "wald_thresholds.dec").read_text().replace("subject to d follows likelihoods", "")
    simple = decidsl.loads(text).solve(time_limit=0).to_dict()["simple"]
    between = stats.norm.cdf(1.7) - stats.norm.cdf(0.3)
    assert simple == {"objective": pytest.approx(between), "line": "subject to d follows likelihoods"}


def test_where_both_tails_are_abnormal_a_range_is_offered_and_no_order():
    text, data = CASES + "subject to error(ill) <= 10%\n", {"c": both_tails()}
    solution = decidsl.loads(text, data=data).solve()
    simple = solution.to_dict()["simple"]
    assert simple["line"] == "subject to d has at most 2 cuts in x" and "add `subject to d in" not in said(
        solution
    )
    again = decidsl.loads(text + simple["line"], data=data).solve()
    assert float(again.objective) == simple["objective"] and again.to_dict()["simple"] is None


def test_a_usable_optimum_gets_no_suggestion():
    solution = decidsl.loads(NORMALS + "minimize max over k of error").solve()
    assert solution.to_dict()["simple"] is None and "no exception" not in said(solution)


def test_it_is_said_when_no_such_rule_keeps_the_limits():
    solution = decidsl.loads(
        TABLE + "minimize error(a)\nsubject to abs(P(decide a | a) - 0.3) <= 0.01"
    ).solve()
    assert solution.partition["a"] == ["v"] and solution.to_dict()["simple"] is None
    assert "follows likelihoods`, which would leave no exception, no rule keeps the limits" in said(solution)


def test_a_plan_whose_order_points_the_wrong_way():
    text = (
        "states: a, b\nobservations: 0, 1\nx ~ binomial(1, if a then 0.2 else 0.8)\nrepeat x up to 3 times\n"
    )
    text += "minimize max over k of error\nsubject to d decreasing in x\n"
    majority = stats.binom.sf(1, 3, 0.2)
    words = said(decidsl.loads(text).solve())
    assert f"`subject to d increasing in x` would reach {majority:.3}" in words
    assert (
        f"Randomizing, with no cut-offs required, would reach {majority:.3}, and nothing does better" in words
    )
    assert "wrong way" not in said(decidsl.loads(text.replace("decreasing", "increasing")).solve())


def test_an_order_that_points_the_wrong_way():
    text = NORMALS + "minimize error(a)\nsubject to error(b) <= 10%\nsubject to d decreasing in x\n"
    assert f"`subject to d increasing in x` would reach {stats.norm.sf(0.5):.5}" in said(
        decidsl.loads(text).solve()
    )
    assert "wrong way" not in said(decidsl.loads(text.replace("decreasing", "increasing")).solve())
    conflict = decidsl.loads(text + "subject to error(a) <= 50%").solve()
    assert conflict.status == "infeasible" and "increasing in x` can keep the limits" in said(conflict)


def test_under_confidence_a_suggestion_carries_no_promise():
    text = (SPECS / "breast_cancer_confident.dec").read_text().replace("increasing", "decreasing")
    text = text.replace('"breast', f'"{SPECS}/breast')
    assert "would reach 0.67227. That is on the cases fitted" in said(decidsl.loads(text).solve())


def test_a_ratio_rule_with_no_cut_is_not_put_in_units():
    text = "states: a, b\nobservations x: 1..3\ncounts p(x | k) {\nk 1 2 3\na 4 2 14\nb 7 2 11\n}\n"
    solution = decidsl.loads(text + "minimize error(a)\nsubject to error(b) <= 15%").solve()
    assert solution.partition["a"] == ["2"] and "The ratio rises" not in said(solution)


def test_a_continuous_order_that_points_the_wrong_way():
    text = "states: a, b\nobservations x: continuous\nx ~ normal(if a then 0 else 2, 1)\nminimize error(b)\n"
    text += "subject to error(a) <= 5%\nsubject to d decreasing in x"
    reached = stats.norm.cdf(stats.norm.isf(0.05) - 2)
    assert f"`subject to d increasing in x` would reach {reached:.5}" in said(decidsl.loads(text).solve())
