"""Plans whose optimum is published or has a closed form, and the specs that are refused."""

import math
from fractions import Fraction

import pytest

import decidsl

TRIAL = """states rate: 0.1, 0.3
observations response: 0, 1
decisions: drop, pursue
response ~ binomial(1, rate)
minimize E(times(response) | rate = 0.1)
subject to size: P(decide pursue | rate = 0.1) <= 0.05
subject to miss: P(decide drop | rate = 0.3) <= 0.2
"""
RISING = "\nsubject to d increasing in response"
COIN = "states k: a, b\nobservations x: 0, 1\nx ~ binomial(1, if k = a then 1/4 else 3/4)\n"


def proven(text, folder, **options):
    spec = decidsl.loads(text)
    solution = spec.solve(**options)
    solution.certificate().save(folder / "proof.json")
    verdict = decidsl.verify(folder / "proof.json", spec)
    assert verdict.valid and (verdict.objective, verdict.bound) == (solution.objective, solution.bound)
    return solution


def at_least(count, draws, rate):
    return sum(math.comb(draws, k) * rate**k * (1 - rate) ** (draws - k) for k in range(count, draws + 1))


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ("up to 50 times in 1 batch" + RISING, 25),  # A'Hern's tables
        ("up to 29 times in 2 batches" + RISING, 14.7249762572),  # Englert and Kieser (2013)
        ("in batches of 10, 19" + RISING, 14.9830565365),  # this and the next by a MILP and an LP
        ("up to 29 times\nrandomized", 11.952480765023218),
    ],
)
def test_the_trial(plan, expected, tmp_path):
    solution = proven(f"{TRIAL}repeat response {plan}", tmp_path)
    assert solution.status == "optimal"
    assert float(solution.objective) == pytest.approx(expected, rel=1e-11)


def test_numbers_too_long_to_price_exactly(tmp_path):
    """The expected value is that of the whole LP, by HiGHS."""
    solution = proven(TRIAL + "repeat response up to 130 times\nrandomized", tmp_path)
    assert solution.status == "optimal" and solution.bound < solution.objective
    assert float(solution.objective) == pytest.approx(11.5717199, rel=1e-7)
    assert sum(isinstance(point["do"], list) for point in solution.to_dict()["plan"]) <= 2


def test_fifty_looks_with_no_lots_come_near_the_optimum_by_lot():
    spec = decidsl.loads(TRIAL + "repeat response up to 50 times")
    solution = spec.solve(gap=0.002)
    assert solution.objective <= spec.solve(randomized=True).objective * Fraction("1.002")


def test_chances_that_floats_cannot_hold():
    """The majority of 1,201 draws errs when 601 mislead."""
    text = COIN.replace("1/4", "1/100").replace("3/4", "99/100")
    solution = decidsl.loads(text + "repeat x 1201 times\nminimize sum over k of error").solve()
    assert solution.objective == solution.bound == 2 * at_least(601, 1201, Fraction(1, 100))


def test_then_stops_once_the_majority_is_sure(tmp_path):
    goals = "minimize sum over k of error\nthen minimize E(times(x) | a)\nreport P(times(x) = 2 | b)"
    data = proven(COIN + f"repeat x up to 3 times\n{goals}", tmp_path).to_dict()
    assert data["objective"] == 2 * at_least(2, 3, Fraction(1, 4))
    assert data["reports"][0]["value"] == 1 / 16 + 9 / 16


def test_least_is_over_plans():
    goal = "minimize error(a) + 2 * error(b) - least(error(a) + error(b))"
    own = min(at_least(c, 5, Fraction(1, 4)) + 2 - 2 * at_least(c, 5, Fraction(3, 4)) for c in range(7))
    solution = decidsl.loads(COIN + f"repeat x up to 5 times\n{goal}").solve()
    assert solution.objective == own - 2 * at_least(3, 5, Fraction(1, 4))


def test_a_loss_table_and_a_ratio(tmp_path):
    """Three heads in a row are the surest sign, with odds of 27 to 1."""
    goal = "prior: a 1/2, b 1/2\nrepeat x up to 3 times\nmaximize P(b | decide b)"
    assert proven(COIN + goal, tmp_path).objective == Fraction(27, 28)
    table = "table loss(k, d) {\nk a b\na 0 16\nb 16 0\n}\nprior: a 1/2, b 1/2\nrepeat x up to 1 times\n"
    assert proven(COIN + table + "minimize risk + E(times(x))", tmp_path).objective == 5


@pytest.mark.parametrize("randomized", [False, True])
def test_the_nearest_limits(randomized, tmp_path):
    """By symmetry, the majority of three draws stretches both limits least."""
    text = COIN + "repeat x up to 3 times\nminimize E(times(x) | a)\nsubject to error <= 1% for all k"
    solution = proven(text, tmp_path, randomized=randomized)
    assert solution.status == "infeasible"
    assert str(solution).count(f"{float(at_least(2, 3, Fraction(1, 4)))}") >= 2


def test_a_sweep_finds_the_least_sample():
    spec = decidsl.loads(f"{TRIAL}param n = 1\nrepeat response up to n times in 1 batch{RISING}")
    assert [row["status"] for row in spec.sweep({"n": "24..25"}).rows] == ["infeasible", "optimal"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("repeat response in batches of 3, 0", "a batch needs at least one draw"),
        ("repeat response up to 2.5 times", "a whole number from 1 up, and this is 2.5"),
        ("repeat response up to 3 times in 4 batches", "4 batches share only 3"),
        ("repeat response up to 3 times in 0 batches", "the number of batches is a whole number"),
        ("repeat response up to 2000 times", "too many points in a plan: 2,003,001"),
        ("repeat response up to 10 ^ 30 times", "too many points in a plan: over 10^18"),
        ("repeat response up to 1000000 times in 999999 batches", "too many steps between the points"),
        ("repeat response in batches of 4000, 4000", "too many steps between the points of a plan"),
        ("repeat response 100000 times", "too many bits"),
        ("randomized\nrepeat response 5 times" + RISING, "cannot be `randomized`"),
        ("optional response" + RISING, "cannot follow the order of `response`"),
        ("repeat response 5 times\nsubject to d follows likelihoods", "a plan cannot be given this shape"),
        ("repeat response 5 times\nreport times(response)", "varies with what the plan does"),
    ],
)
def test_refusal(lines, message):
    text = TRIAL.replace("E(times(response) |", "P(decide pursue |") + lines
    with pytest.raises(decidsl.SpecError) as refusal:
        decidsl.loads(text)
    [fault] = refusal.value.diagnostics
    assert message in fault.message and fault.line == len(text.splitlines())


def test_an_order_refuses_lots_that_are_asked_for_later():
    with pytest.raises(decidsl.SpecError, match="cannot be `randomized`"):
        decidsl.loads(f"{TRIAL}repeat response up to 5 times{RISING}").solve(randomized=True)
