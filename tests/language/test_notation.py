"""Formulas and the textbooks' notation mean the same as the longer ways to write them."""

import math

import pytest

import decidsl

MODEL = """states y: 1, 2, 3
interventions z: on, off
observations x: 0..2
decisions: normal, danger
x ~ binomial(2, y / (if on then 4 else 5))
randomized
"""
ALARMS = "minimize P(decide danger | y = 1 and on)\n"
MISSES = "subject to P(decide normal) <= 0.3 for all y, z where y > 1\n"
TABLE = "table W(y, d) {\n y normal danger\n 1 0 1\n 2 4 1\n 3 9 1\n}\n"


def answer(text):
    solution = decidsl.loads(text).solve()
    return solution.objective, solution.to_dict()["strategy"]


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (ALARMS + "subject to P(decide normal | y, z) <= 0.3 for all y in {2, 3}, z", ALARMS + MISSES),
        (
            ALARMS + "let miss = P(decide normal | y)\nsubject to max over y in {2, 3}, z of miss <= 0.3",
            ALARMS + MISSES,
        ),
        (
            ALARMS + "subject to P(decide normal | y and on) <= 0.3 for all y in {1, 3} where y > 1",
            ALARMS + "subject to P(decide normal | y = 3 and on) <= 0.3",
        ),
        (
            ALARMS + "let m = P(decide normal)\nsubject to m(y = 2, on) <= 0.5 and m(y = 3, off) <= 0.2",
            ALARMS + "subject to P(decide normal | y = 2, on) <= 0.5\n"
            "subject to P(decide normal | y = 3, off) <= 0.2",
        ),
        (
            "table W(y, d) = if decide danger then 1 else V - (if y = 1 then 1 else 0)\n"
            "table V(y) = y^2\nminimize sum over y, z of E(W(y, d) | y)",
            TABLE + "minimize sum over y, z of E(W)",
        ),
    ],
)
def test_the_short_way_is_the_long_way(short, long):
    assert answer(MODEL + short) == answer(MODEL + long)


@pytest.mark.parametrize(
    "lines",
    [
        "table p(x | k) = (if x = 1 then 2 else 1) * q^x * (1 - q)^(2 - x)",
        "counts p(x | a) = 1 + x * (2 - x)\nx | b ~ binomial(q = q, n = 2)",
        "x | k = a ~ binomial(2, 1/2)\ncounts p(x | k = b) = if x = 0 then 9 else 11 - 5 * x",
    ],
)
def test_a_distribution_from_formulas_and_parts(lines):
    task = "states: a, b\nobservations: 0..2\nlet q = if a then 1/2 else 1/4\nminimize sum over k of error\n"
    assert answer(task + lines) == answer(task + "x ~ binomial(2, q)")


def test_an_irrational_formula_is_rounded_and_says_so():
    text = "states: 1, 2\nobservations: 0..1\ncounts p(x | k) = exp(-k * x)\nminimize sum over k of error"
    solution = decidsl.loads(text).solve()
    assert float(solution.objective) == pytest.approx(
        1 / (1 + math.exp(-1)) + 1 / (1 + math.exp(2)), rel=1e-15
    )
    assert "The `p(x | k)` probabilities are rounded to 64 bits" in str(solution)


def test_a_specs_own_names_win_over_newer_words():
    text = """states process: batch, continuous, repeat, optional
    observations times: 0..2
    observations repeat_: after, up
    param exp = 2
    param mean = 0.2
    let log = P(decide batch)
    times ~ binomial(exp, if continuous then mean else 0.5)
    prior repeat_: after 0.5, up 0.5
    minimize log(continuous) + error(batch) + P(times = 0 and up | optional)"""
    assert answer(text)[0] == pytest.approx(0.32 + 0.04 + 0.25 + 0.125)
