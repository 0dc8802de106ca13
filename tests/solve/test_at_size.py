"""Tasks too large for enumeration, against methods that know one task each."""

import random
from bisect import bisect_left
from fractions import Fraction
from itertools import accumulate
from math import comb

import cvxpy as cp
import numpy as np
import pytest

import decidsl
from decidsl.model.strategy import Strategy
from tests.benchmarks.tasks import GOALS, Case


def two_states(ok, bad, *lines):
    rows = [f"{x} {a} {b}" for x, (a, b) in enumerate(zip(ok, bad, strict=True))]
    head = ["states: ok, bad", f"observations: 0..{len(ok) - 1}", "counts p(x | k) {", "x ok bad"]
    return decidsl.loads("\n".join([*head, *rows, "}", *lines]))


def proven(solution, folder):
    solution.certificate().save(folder / "proof.json")
    verdict = decidsl.verify(folder / "proof.json")
    assert verdict.valid and (verdict.objective, verdict.bound) == (solution.objective, solution.bound)
    return verdict


@pytest.mark.parametrize("seed", range(8))
def test_a_hundred_observations_against_the_knapsack_recursion(seed, tmp_path):
    rng = random.Random(seed)
    ok, bad = ([rng.randint(1, 1000) for _ in range(100)] for _ in range(2))
    best = np.zeros(sum(bad) // 10 + 1, dtype=int)
    for gain, weight in zip(ok, bad, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + gain)
    solution = two_states(ok, bad, "minimize error(ok)", "subject to error(bad) <= 10%").solve()
    assert proven(solution, tmp_path).bound == solution.objective == 1 - Fraction(int(best[-1]), sum(ok))


@pytest.mark.parametrize("limit", ["0", "1e-12", "1e-6", "0.3"])
def test_many_observations_of_every_size_against_sorting(limit, tmp_path):
    rng = random.Random(limit)
    ok, bad = ([rng.randint(0, 99) * 10 ** rng.randint(0, 14) for _ in range(5000)] for _ in range(2))
    room, passed = Fraction(limit) * sum(bad), Fraction(0)
    for a, b in sorted(
        (pair for pair in zip(ok, bad, strict=True) if pair[0]), key=lambda p: Fraction(p[1], p[0])
    ):
        share = min(1, room / b) if b else 1
        room, passed = room - share * b, passed + share * a
    spec = two_states(ok, bad, "minimize error(ok)", f"subject to error(bad) <= {limit}")
    assert proven(spec.solve(randomized=True), tmp_path).bound == 1 - passed / sum(ok)
    partition = spec.solve()
    assert partition.status == "optimal" and proven(partition, tmp_path).bound >= 1 - passed / sum(ok)


@pytest.mark.parametrize(("goal", "lengths"), list(zip(GOALS, [(10, 10, 10, 3), (2500,)] * 2, strict=False)))
def test_merged_cells_against_the_whole_program(goal, lengths, tmp_path):
    case = Case(goal, lengths, seed=1)
    spec, optimum = decidsl.loads(case.text), case.by_hand().solve(cp.HIGHS, highs_options={"solver": "ipm"})
    lots, partition = spec.solve(randomized=True), spec.solve(gap="1e-3")
    assert proven(lots, tmp_path).bound == lots.objective == pytest.approx(optimum, rel=1e-6)
    assert lots.objective <= proven(partition, tmp_path).bound <= partition.objective <= 1.0011 * optimum


def test_a_cut_off_on_ten_thousand_levels(tmp_path):
    rng = random.Random(0)
    ok, bad = ([rng.randint(0, 20 + abs(end - x) // 100) for x in range(10_000)] for end in (10_000, 0))
    cut = sum(missed * 20 <= sum(bad) for missed in accumulate(bad))
    lines = "minimize error(ok)", "subject to error(bad) <= 5%", "subject to d increasing in x"
    solution = two_states(ok, bad, *lines).solve(gap=0)
    assert proven(solution, tmp_path).bound == solution.objective == Fraction(sum(ok[cut:]), sum(ok))


def test_far_tails_follow_the_likelihood_ratio():
    text = "states q: 0.3, 0.5\nobservations x: 0..1000\ndecisions: pass, fail\nx ~ binomial(1000, q)\n"
    text += "minimize P(decide fail | q = 0.3)\nsubject to P(decide pass | q = 0.5) <= 1e-6"
    cut = sum(tail * 10**6 <= 2**1000 for tail in accumulate(comb(1000, x) for x in range(1001)))
    for randomized in (True, False):
        choices = decidsl.loads(text).solve(randomized=randomized).to_dict()["strategy"]
        assert set(choices[: cut - 60]) == {"pass"} and set(choices[cut + 160 :]) == {"fail"}


def test_a_search_that_is_cut_short_proves_the_gap_that_it_reached(tmp_path):
    solution = decidsl.loads(Case("Minimax", (200,)).text).solve(time_limit=1, gap=0)
    assert solution.status == "feasible" and solution.bound < solution.objective
    assert "not proven to be the very best" in str(proven(solution, tmp_path))


@pytest.mark.parametrize("randomized", [True, False])
def test_with_no_time_nothing_false_is_said(randomized, tmp_path):
    spec = decidsl.loads(Case("Wald", (10, 10)).text)
    solution = spec.solve(randomized=randomized, time_limit=0)
    assert solution.status in ("unknown", "feasible")
    assert proven(solution, tmp_path).bound <= spec.solve(randomized=True).objective


def test_every_run_gives_the_same_strategy():
    runs = [decidsl.loads(Case("Wald", (10, 10, 10, 4)).text).solve(gap="1e-3").to_dict() for _ in range(2)]
    assert runs[0] == runs[1]


def binomial(n, rates, decisions, *lines):
    head = f"states q: {rates}\nobservations x: 0..{n}\ndecisions: {decisions}\nx ~ binomial({n}, q)\n"
    return decidsl.loads(head + "\n".join(lines))


def tail(n, rate, start):
    return sum(comb(n, x) * rate**x * (1 - rate) ** (n - x) for x in range(start, n + 1))


def most_power(n, null, other, level):
    """Of the randomized one-sided test, which is the most powerful."""
    cut = bisect_left(range(n + 1), True, key=lambda start: tail(n, null, start) <= level)
    (size, wider), (power, more) = ((tail(n, q, cut), tail(n, q, cut - 1)) for q in (null, other))
    return power + (more - power) * (level - size) / (wider - size)


def test_hundreds_of_limits_that_the_tails_could_fill():
    lines = "maximize P(decide yes | q = 0.7)", "subject to P(decide yes) <= 1e-6 for all q where q <= 0.5"
    solution = binomial(200, "0.004..0.7 step 0.004", "no, yes", *lines).solve(randomized=True)
    assert (
        solution.bound
        == solution.objective
        == most_power(200, Fraction(1, 2), Fraction(7, 10), Fraction(1, 10**6))
    )


@pytest.mark.parametrize("level", ["1e-6", "1e-300"])
def test_optima_beyond_the_range_of_floats(level):
    lines = "minimize P(decide no | q = 0.9)", f"subject to P(decide yes | q = 0.1) <= {level}"
    solution = binomial(600, "0.1, 0.9", "no, yes", *lines).solve(randomized=True)
    assert (
        solution.bound
        == solution.objective
        == 1 - most_power(600, Fraction(1, 10), Fraction(9, 10), Fraction(level))
    )


def test_a_partition_gains_nothing_from_absurd_observations():
    lines = "minimize P(decide yes | q = 0.5)", "subject to P(decide no | q = 0.51) <= 5%"
    choices = binomial(1000, "0.5, 0.51", "no, yes", *lines).solve().to_dict()["strategy"]
    assert set(choices[:400]) == {"no"} and set(choices[600:]) == {"yes"}


def test_of_many_tied_partitions_the_one_with_the_least_errors():
    lines = ["minimize max over q of P(decide open)", "subject to P(decide yes | q = 0.1) <= 1e-12"]
    solution = binomial(
        1001, "0.1, 0.9", "no, open, yes", *lines, "subject to P(decide no | q = 0.9) <= 1e-12"
    ).solve()
    assert solution.to_dict()["strategy"] == ["no"] * 501 + ["yes"] * 501


def test_exact_rates_need_no_table_of_decisions_by_decisions():
    lot = tuple(Fraction(d in (0, 9_999), 2) for d in range(10_000))
    rows, numerators, common = Strategy(10_000, np.array([7, 10_000, 7]), (lot,)).whole_chances()
    assert numerators.shape == (2, 10_000) and common == 2
    assert [np.flatnonzero(numerators[row]).tolist() for row in rows] == [[7], [0, 9_999], [7]]
