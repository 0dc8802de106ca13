"""The reason in an answer: shadow prices as the limits were written, and rules that can be read."""

import random
import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import decidsl
from decidsl.explain.reasons import explain
from decidsl.explain.rules import Ratio
from decidsl.present.sentences.answer import sentences

SPECS = Path(__file__).parents[2] / "specs"


def said(solution):
    return " ".join(str(solution).split())


def optimum(path, **params):
    return decidsl.load(path, params).solve(randomized=True)


def test_a_for_all_line_has_the_price_of_editing_it():
    before, after = (optimum(SPECS / "wald.dec", eps=eps) for eps in ("10%", "10.01%"))
    slope = (before.objective - after.objective) * 10_000
    constraints = before.to_dict()["constraints"]
    assert [each["line_price"] for each in constraints] == [pytest.approx(slope)] * 2
    assert sum(each["price"] for each in constraints) == pytest.approx(slope)
    assert "each 0.01 added to the limit `wrong` (for all sex) saves up to 0.057." in said(before)
    [row] = decidsl.load(SPECS / "wald.dec").sweep({"eps": ["10%"]}, randomized=True).rows
    assert row["wrong price"] == pytest.approx(slope)


def test_a_limit_on_a_conditional_probability_has_a_price():
    text = "states: well, ill\nprior: well 0.8, ill 0.2\nobservations: 0..6\n"
    text += "x ~ binomial(6, if ill then 0.7 else 0.3)\n"
    text += "maximize P(decide ill | ill)\nsubject to sure: P(ill | decide ill) >= {}\nrandomized"
    before, after = (decidsl.loads(text.format(bound)).solve() for bound in ("0.8", "0.799999"))
    slope = (after.objective - before.objective) * 10**6
    assert before.to_dict()["constraints"][0]["price"] == pytest.approx(slope, rel=1e-4)
    assert "each 0.01 taken from the limit `sure` gains about" in said(before)


@pytest.mark.parametrize("seed", range(10))
def test_a_stated_ratio_has_every_decision_that_is_made_on_its_border(seed):
    chance = random.Random(seed)
    rows = "".join(
        f"{k} {' '.join(str(chance.choice([0, 0, 1, 3, 7]) + (x == i)) for x in range(7))}\n"
        for i, k in enumerate("abcd")
    )
    text = f"states: a, b, c, d\nobservations: 0..6\ncounts p(x | k) {{\nk 0 1 2 3 4 5 6\n{rows}}}\n"
    solution = decidsl.loads(
        text.replace("c, d", "c, e").replace("\nd ", "\ne ") + "minimize max over k of error"
    ).solve()
    rule = solution._explanation.rule
    if rule and isinstance(rule.form, Ratio):
        assert set(solution._answer.strategy.choice[rule.ties]) <= set(rule.form.decisions)
    elif "No short rule" not in said(solution):
        reason = solution.to_dict()["explanation"].split("On the border")[0]
        assert all(
            re.search(rf"\b{label}\b", reason) for label, points in solution.partition.items() if points
        )


def test_a_ratio_of_many_terms_is_left_out():
    text = "states: well, ill\ninterventions: 1..12\nobservations u: 0..5\nobservations v: 0..5\n"
    text += "u ~ binomial(5, if ill then z / 13 else 0.5)\nv ~ binomial(5, if ill then 0.8 else 0.3)\n"
    text += (
        "minimize sum over z of z * error(ill)\nsubject to alarms: error(well and z = 1) <= 5%\nrandomized"
    )
    printed = said(decidsl.loads(text).solve())
    assert "p(x |" not in printed and "No short rule" in printed and "the limit `alarms`" in printed


@pytest.mark.parametrize("seed", range(12))
def test_threshold_strategies_are_those_that_follow_the_likelihoods(seed):
    chance = random.Random(seed)
    rows = "".join(f"{k} {' '.join(str(chance.randint(1, 9)) for _ in range(4))}\n" for k in "ab")
    text = (
        f"states: a, b\nobservations: 1..4\ndecisions: a, b, pass\ncounts p(x | k) {{\nk 1 2 3 4\n{rows}}}\n"
    )
    text += "minimize max over k of undecided\nsubject to error <= 30% for all k\n"
    text = text if seed else (SPECS / "wald.dec").read_text(encoding="utf-8")
    working = " ".join(decidsl.loads(text).solve().working().split())
    best = re.search(r"The best of those has `[^`]*` = ([0-9./]*[0-9])\. No other order", working)[1]
    assert Fraction(best) == decidsl.loads(text + "subject to d follows likelihoods").solve().objective


def test_randomized_is_not_suggested_where_it_is_refused():
    text = "states r: 0.2, 0.4\nobservations: 0, 1\ndecisions: no, yes\nx ~ binomial(1, r)\n"
    text += "repeat x up to 9 times\nsubject to d increasing in x\nminimize E(times(x) | r = 0.2)\n"
    with pytest.raises(decidsl.SpecError) as caught:
        decidsl.loads(text + "subject to P(decide yes | r = 0.2) = 5%")
    assert caught.value.diagnostics[0].hint.startswith("allow a tolerance")
    solution = decidsl.loads(
        text + "subject to P(decide no | r = 0.4) <= 30%\nsubject to P(decide yes | r = 0.2) <= 30%"
    ).solve()
    unknown = replace(solution._answer, status="unknown", strategy=None, rates=None)
    lines = sentences(solution._task, unknown, explain(solution._task, unknown))
    assert "A longer `--time-limit` may give an answer." in lines
