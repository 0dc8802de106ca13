"""Answers on a continuous observation, against closed forms and SciPy's own search."""

import math
import os
import random
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import optimize, stats

import decidsl

HEAD = "states: a, b\nobservations x: continuous\n"
SHIFTED = HEAD + "x ~ normal(if a then 0 else 2, 1)\n"
WIDE = HEAD + "x ~ normal(if a then 0 else 2, if a then 1 else 2)\n"
POWER = "minimize error(a)\nsubject to error(b) <= 0.2\n"
WALD = "decisions: a, dontknow, b\nminimize max over k of undecided\nsubject to error <= 5% for all k\n"
A, B, WIDE_B = stats.norm(0, 1), stats.norm(2, 1), stats.norm(2, 2)
SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", "1")))


def edges(solution):
    labels = solution.to_dict()["observations"]["x"][1:]
    return [float(label.removeprefix(">=").partition("..")[0]) for label in labels]


def assert_optimum(solution, optimum, sign=1):
    """The bound and the objective enclose it, within the default gap."""
    assert solution.status == "optimal"
    bound, objective, noise = sign * solution.bound, sign * solution.objective, 1e-11 * abs(optimum)
    assert bound - noise <= sign * optimum <= objective + noise
    assert objective - bound <= Fraction(1, 10**6) * abs(objective)


def solved(text, folder, **options):
    """With its certificate verified."""
    spec = decidsl.loads(text)
    solution = spec.solve(**options)
    solution.certificate().save(folder / "proof.json")
    verdict = decidsl.verify(folder / "proof.json", spec)
    assert verdict and verdict.bound == solution.bound, verdict
    return solution


def best_interval(first, second, missed):
    """Neyman-Pearson for a narrow distribution against a wide one, whose log ratio is a parabola."""
    pulls = first.var() ** -1, -(second.var() ** -1)
    middle = (pulls[0] * first.mean() + pulls[1] * second.mean()) / sum(pulls)
    half = optimize.brentq(
        lambda h: second.cdf(middle + h) - second.cdf(middle - h) - missed, 0, 1e3, xtol=1e-14
    )
    return first.cdf(middle - half) + first.sf(middle + half)


def test_walds_task_has_the_textbooks_thresholds(tmp_path):
    solution = solved(SHIFTED + WALD, tmp_path)
    assert_optimum(solution, A.sf(B.ppf(0.05)) - 0.05)
    assert edges(solution) == [0.355146, 1.644854]
    assert solution.to_dict()["strategy"] == ["a", "dontknow", "b"]
    low, high = (f"{B.pdf(x) / A.pdf(x):.3g}" for x in (B.ppf(0.05), A.isf(0.05)))
    reason = str(solution).split("\n\n")[-2]
    assert f"p(x | b) / p(x | a) is about {low} and {high}." in reason
    assert "From low ratios to high, decide a, dontknow and b." in reason
    assert len(reason.splitlines()) <= 10


@pytest.mark.parametrize("seed", SEEDS)
def test_unequal_spreads_give_an_interval(seed, tmp_path):
    draw = random.Random(seed)
    mean, spread, missed = draw.randint(-30, 30) / 10, draw.randint(13, 40) / 10, draw.randint(1, 40) / 100
    family = f"x ~ normal(if a then 0 else {mean}, if a then 1 else {spread})\n"
    solution = solved(HEAD + family + POWER.replace("0.2", str(missed)), tmp_path)
    other = stats.norm(mean, spread)
    assert_optimum(solution, best_interval(A, other, missed))
    ends = pairwise([-math.inf, *edges(solution), math.inf])
    spans = [span for span, made in zip(ends, solution.to_dict()["strategy"], strict=True) if made == "a"]
    assert sum(other.cdf(high) - other.cdf(low) for low, high in spans) <= missed + 1e-15


@pytest.mark.parametrize(
    ("text", "optimum", "sign", "count"),
    [
        (SHIFTED + "minimize max over k of error\n", A.sf(1), 1, 1),
        (SHIFTED + "maximize P(decide b | b)\nsubject to error(a) <= 1e-12\n", B.sf(A.isf(1e-12)), -1, 1),
        (SHIFTED + POWER + "randomized\n", A.sf(B.ppf(0.2)), 1, 1),
        (SHIFTED + "minimize error(a)\nsubject to error(b) = 0.2\nrandomized\n", A.sf(B.ppf(0.2)), 1, 2),
        (WIDE + POWER + "subject to d increasing in x\n", A.sf(WIDE_B.ppf(0.2)), 1, 1),
        (
            HEAD
            + "x ~ normal(if a then 5000.002 else 5000, 0.001)\n"
            + POWER
            + "subject to d decreasing in x\n",
            A.sf(B.ppf(0.2)),
            1,
            1,
        ),
        (
            SHIFTED + POWER + "subject to P(decide a and x > 0.5 | b) <= 5%\n",
            A.sf(B.ppf(B.cdf(0.5) + 0.05)),
            1,
            2,
        ),
        (
            HEAD + "interventions z: 1, 2\nx ~ normal(if a then 0 else 2, z)\n"
            "minimize max over z of error(a)\nsubject to error(b) <= 0.2 for all z\n"
            "subject to d increasing in x\n",
            stats.norm(0, 2).sf(WIDE_B.ppf(0.2)),
            1,
            1,
        ),
        (SHIFTED + "maximize P(decide a | a)\nsubject to P(decide a | a) <= 0.3\n", 0.3, -1, 1),
    ],
    ids=["minimax", "far tail", "lots", "equality", "cut-off", "units", "event", "intervention", "ties"],
)
def test_closed_forms(text, optimum, sign, count, tmp_path):
    solution = solved(text, tmp_path)
    assert_optimum(solution, optimum, sign)
    assert len(edges(solution)) == count


def test_each_label_of_another_observation_gets_its_own_edge(tmp_path):
    text = HEAD + "observations y: 0, 1\ny ~ binomial(1, if a then 0.3 else 0.6)\n"
    solution = solved(text + "x ~ normal(if a then 0 else 1 + y, 1)\n" + POWER, tmp_path)
    first, second, shifts = np.array([0.7, 0.3]), np.array([0.4, 0.6]), np.array([1, 2])

    def cuts(level):
        return (level - np.log(second / first)) / shifts + shifts / 2

    level = optimize.brentq(lambda level: second @ A.cdf(cuts(level) - shifts) - 0.2, -9, 9, xtol=1e-14)
    assert_optimum(solution, first @ A.sf(cuts(level)))
    assert edges(solution) == pytest.approx(sorted(cuts(level)), abs=3e-3)
    assert "The rule depends on y:" in str(solution)


def test_then_settles_what_the_first_objective_leaves_open(tmp_path):
    solution = solved(SHIFTED + WALD.replace("5%", "30%") + "then minimize error(a)\n", tmp_path)
    [later], optimum = solution.to_dict()["then"], A.sf(B.ppf(0.3))
    assert (solution.status, solution.objective) == ("optimal", 0)
    assert later["bound"] <= optimum <= later["value"] <= later["bound"] * (1 + 1.1e-6)


def test_a_cut_off_that_lots_would_beat_is_not_called_optimal(tmp_path):
    solution = solved(WIDE + POWER.replace("0.2", "0.03") + "subject to d increasing in x\n", tmp_path)
    optimum = A.sf(WIDE_B.ppf(0.03))
    assert solution.status == "feasible"
    assert solution.bound < optimum <= solution.objective < optimum * (1 + 1e-6)


@pytest.mark.parametrize("shape", ["follows likelihoods", "has at most 2 cuts in x"])
def test_a_shape_that_the_best_rule_has_costs_nothing(shape, tmp_path):
    assert_optimum(solved(f"{WIDE}{POWER}subject to d {shape}\n", tmp_path), best_interval(A, WIDE_B, 0.2))


FOLLOWS, RISES = "subject to d follows likelihoods\n", "subject to d increasing in x\n"
SIZE = "maximize P(decide b | b)\nsubject to P(decide b | a) <= 10%\n"


@pytest.mark.parametrize("third", ["", ", c"])
def test_no_cut_off_follows_a_ratio_that_rises_on_both_sides(third, tmp_path):
    """The wide state is likeliest in both tails, so only a constant rule has both shapes."""
    text = f"states: a, b{third}\ndecisions: a, b\nobservations x: continuous\n"
    text += "x ~ normal(if b then 1 else 0, if b then 3 else if a then 1 else 2)\n"
    text += SIZE + "subject to P(decide b | c) <= 30%\n" * bool(third)
    assert solved(text + FOLLOWS + RISES, tmp_path).objective == 0


@pytest.mark.parametrize("order", ["", RISES])
def test_a_stretch_of_equal_ratios_may_be_cut(order, tmp_path):
    text = HEAD + "x ~ uniform(if a then 0 else 0.2, if a then 1 else 1.2)\n" + SIZE + FOLLOWS + order
    assert_optimum(solution := solved(text, tmp_path), 0.2 + 0.1, -1)
    spec = decidsl.loads(text)
    assert spec.evaluate(solution.rule).kept
    assert not spec.evaluate("if x >= 0.9 and x < 1 then b else a").kept


def test_with_too_few_cuts_the_gap_stays_open(tmp_path):
    solution = solved(WIDE + POWER + "subject to d has at most 1 cut in x\n", tmp_path)
    assert solution.status == "feasible"
    assert float(solution.bound) == pytest.approx(best_interval(A, WIDE_B, 0.2), rel=1e-6)
    assert edges(solution) == pytest.approx([WIDE_B.ppf(0.2)], abs=1e-5)


def test_infeasible_is_said_of_all_edges(tmp_path):
    text = SHIFTED + "minimize error(a)\nsubject to error <= {} for all k\n"
    assert 0.158655 < A.sf(1) < 0.1586553
    solution = solved(text.format(0.158655), tmp_path)
    assert solution.status == "infeasible"
    nearest = solution.to_dict()["clash"]["nearest"]["partition"]
    assert [each["limit"] for each in nearest] == pytest.approx([A.sf(1)] * 2, rel=1e-6)


def test_limits_that_no_first_edge_keeps_are_still_kept(tmp_path):
    family, least = HEAD + "x ~ normal(if a then 0 else 2.123457, 1)\n", A.sf(2.123457 / 2)
    solution = solved(family + f"minimize error(a)\nsubject to error <= {least + 1e-6} for all k\n", tmp_path)
    assert_optimum(solution, A.sf(2.123457 + A.ppf(least + 1e-6)))


def test_with_no_time_the_bound_still_holds(tmp_path):
    solution = solved(WIDE + POWER, tmp_path, time_limit=1e-9)
    assert solution.status in ("feasible", "unknown")
    assert solution.bound <= best_interval(A, WIDE_B, 0.2)


def test_a_sweep_picks_edges_at_each_point():
    spec = decidsl.loads("param missed = 0.2\n" + SHIFTED + POWER.replace("0.2", "missed"))
    found = [point["objective"] for point in spec.sweep({"missed": [0.01, 0.1]}).to_dicts()]
    assert found == pytest.approx(A.sf(B.ppf([0.01, 0.1])), rel=1.1e-6)


def test_a_given_rule_is_scored_at_its_own_edges(tmp_path):
    spec, table = decidsl.loads(SHIFTED + POWER), tmp_path / "rule.csv"
    table.write_text("x,decision\n<1.0375,a\n>=1.0375,b\n")
    decidsl.loads(SHIFTED + POWER.replace("0.2", "0.1")).solve().rule.save(tmp_path / "rule.json")
    for rule, edge in (
        ("if x > 1.0375 then b else a", 1.0375),
        (table, 1.0375),
        (tmp_path / "rule.json", B.ppf(0.1)),
    ):
        score = spec.evaluate(rule).to_dict()
        assert (score["objective"], score["optimum"]) == pytest.approx(A.sf([edge, B.ppf(0.2)]), rel=1.1e-6)


def test_the_report_draws_densities(tmp_path):
    decidsl.loads(SHIFTED + POWER).solve().save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The densities and the decision regions" in page and "holds for all edges of x" in page


@pytest.mark.parametrize(
    "text",
    [
        "states: batch, continuous\nobservations: 0, 1\nx ~ binomial(1, if batch then 0.2 else 0.7)\n",
        "states: batch, other\nobservations: continuous\n"
        "table p(x | k) {\nk continuous\nbatch 1\nother 1\n}\n",
    ],
)
def test_elsewhere_the_word_is_a_label(text):
    solution = decidsl.loads(text + "minimize error(batch)\n").solve()
    assert "continuous" in (*solution.partition, *solution.to_dict()["observations"]["x"])
    assert solution.objective == solution.bound == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("report E(x | a)", "`x` is continuous"),
        ("subject to error(a) <= 0.9 for all x", "`x` is continuous"),
        ("table cost(x, d) {\nx a b\n<0 1 2\n>=0 2 1\n}", "`x` is continuous"),
        ("report least(error(a) + error(b))", "`least` would change with the edges"),
        ("observations y: continuous\ny ~ normal(0, 1)", "only one observation"),
        ("subject to error(b) <= 0.3 with confidence 95%", "counted cases"),
    ],
)
def test_what_would_change_with_the_edges_is_an_error(line, words):
    with pytest.raises(decidsl.SpecError) as caught:
        decidsl.loads(SHIFTED + POWER + line + "\n")
    [fault] = caught.value.diagnostics
    assert fault.line == 6 and words in fault.message


def test_there_is_no_program_to_export_and_no_edge_for_a_ratio():
    spec = decidsl.loads(SHIFTED + POWER)
    assert "x: continuous" in str(spec)
    with pytest.raises(decidsl.SpecError, match=r"2:1: error: .* no one program"):
        spec.to_cvxpy()
    with pytest.raises(decidsl.SpecError, match="no exact edge"):
        spec.evaluate("if p(x | b) / p(x | a) > 1 then b else a")
