"""Confidence intervals for a real parameter: their length, their coverage, and anyone else's."""

import os
import random
import re

import numpy as np
import pytest
from scipy import stats

import decidsl
from tests.sets.by_hand import least_coverage, shortest

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 4)))
TEN = """states rate: 0..1 continuous
observations: 0..10
decisions: intervals of rate step 0.01
x ~ binomial(10, rate)
minimize sum over x of E(length(d))
subject to P(rate in d) >= 95% for all rate
"""
COUNTS = np.arange(11)


def ten(rate):
    return stats.binom.pmf(COUNTS, 10, rate)


def capped(law, n):
    return lambda value: np.append(law(value).pmf(np.arange(n)), law(value).sf(n - 1))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_length_is_least_and_no_value_breaks_the_coverage(seed, tmp_path):
    rng = random.Random(seed)
    n, steps, level = rng.randint(2, 5), rng.choice([4, 8, 10]), rng.choice([0.7, 0.8, 0.9])
    family, low, high, law = [
        (f"binomial({n}, m)", 0, 1, lambda m: stats.binom(n, m)),
        ("poisson(m)", 0.5, 4.5, stats.poisson),
        (f"binomial({n}, 4 * m * (1 - m))", 0, 1, lambda m: stats.binom(n, 4 * m * (1 - m))),
    ][seed % 3]
    pmf, grid, rising = capped(law, n), np.linspace(low, high, steps + 1), rng.random() < 0.4
    goal, weights = rng.choice(
        [("sum over x of E(length(d))", np.ones(n + 1)), (f"E(length(d) | m = {grid[1]:g})", pmf(grid[1]))]
    )
    text = f"""states m: {low}..{high} continuous
    observations: bins 1..{n}
    decisions: intervals of m step {(high - low) / steps}
    x ~ {family}
    minimize {goal}
    subject to P(m in d) >= {level} for all m
    {"subject to d increasing in x" * rising}"""
    solution = (spec := decidsl.loads(text)).solve()
    intervals = solution.rule.predict({"x": list(range(n + 1))}, typed=True)
    assert solution.status == "optimal"
    assert least_coverage(pmf, intervals, np.linspace(low, high, 203)) >= level - 1e-12
    assert float(solution.objective) == pytest.approx(weights @ np.diff(intervals).ravel().astype(float))
    assert float(solution.objective) == pytest.approx(
        shortest(pmf, grid, level, weights, 9, rising).fun, abs=1e-6
    )
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec, rule=solution.rule).valid


def test_any_weights_are_proven_under_an_order(tmp_path):
    text = TEN.replace("0.01", "0.04").replace("sum over x of E(length(d))", "E(length(d) | rate = 0.2)")
    solution = (spec := decidsl.loads(text + "subject to d increasing in x")).solve()
    best = shortest(ten, np.linspace(0, 1, 26), 0.95, ten(0.2), rising=True)
    assert solution.status == "optimal" and float(solution.objective) == pytest.approx(best.fun, abs=1e-6)
    solution.certificate().save(tmp_path / "proof.json")
    assert "scans/intervals.py" in str(decidsl.verify(tmp_path / "proof.json", spec))


def written(folder, low, high):
    rows = "".join(f"{x},{a},{b}\n" for x, a, b in zip(COUNTS, low, high, strict=True))
    (folder / "theirs.csv").write_text("x,low,high\n" + rows)
    return folder / "theirs.csv"


@pytest.mark.parametrize("method", ["exact", "wilson"])
def test_the_least_coverage_of_a_textbook_interval(method, tmp_path):
    intervals = [tuple(stats.binomtest(int(x), 10).proportion_ci(method=method)) for x in COUNTS]
    score = decidsl.loads(TEN).evaluate(written(tmp_path, *zip(*intervals, strict=True)))
    beside = np.clip(np.add.outer(np.ravel(intervals), [-1e-12, 1e-12]).ravel(), 0, 1)
    least = least_coverage(ten, intervals, beside)
    assert score.to_dict()["constraints"][0]["value"] == pytest.approx(least, abs=1e-9)
    assert score.kept == (method == "exact") and float(score.optimum) == 5.28
    assert float(score.objective) == pytest.approx(np.diff(intervals).sum())


def test_a_coverage_that_is_only_approached_is_not_said_to_be_reached(tmp_path):
    """At the rate 0 itself, Wald's interval [0, 0] covers."""
    margins = 1.96 * np.sqrt(COUNTS * (10 - COUNTS) / 1000)
    score = decidsl.loads(TEN).evaluate(written(tmp_path, COUNTS / 10 - margins, COUNTS / 10 + margins))
    assert re.search(r"just beside rate = [01] +0 ", str(score))


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("0,0,1\n", "has no set for x = 1"),
        ("0,0,1\n0,0,1\n", "3:1: error: row 2 already decides this observation"),
        ("0,0.6,0.4\n", "needs two numbers, the lower one first"),
        ("0,,1\n", "2:2: error"),
        ("0,2,3\n", "lies outside the range of `rate`"),
        ("12,0,1\n", "2:1: error"),
    ],
)
def test_a_faulty_table_of_intervals(rows, said, tmp_path):
    (tmp_path / "theirs.csv").write_text("x,low,high\n" + rows)
    with pytest.raises(decidsl.SpecError, match=re.escape(said)):
        decidsl.loads(TEN).evaluate(tmp_path / "theirs.csv")


@pytest.mark.parametrize("more", ["", 'never decide "[0, 0]"'], ids=["unlisted", "listed"])
def test_a_table_may_have_ranges_chances_and_endless_intervals(more, tmp_path):
    (tmp_path / "t.csv").write_text("x,low,high,chance\n0..3,-Inf,0.75,1\n>=4,0.1,inf,1/4\n>=4,0,1,3/4\n")
    score = decidsl.loads(TEN.replace("0.01", "0.1") + more).evaluate(tmp_path / "t.csv")
    assert float(score.objective) == pytest.approx(4 * 0.75 + 7 * (0.9 / 4 + 3 / 4))
    least = min(1 - stats.binom.sf(3, 10, 0.1) / 4, stats.binom.sf(3, 10, 0.75))
    assert score.to_dict()["constraints"][0]["value"] == pytest.approx(least)


def test_an_end_that_where_excludes_is_not_covered_for(tmp_path):
    """The interval from 0.5 to 1 holds every rate from 0.5 on, and none below."""
    text = TEN.replace("0.01", "0.5").replace("all rate", "all rate where rate >= 0.5")
    spec = decidsl.loads(text + "subject to P(rate in d) <= 0.1 for all rate where rate < 0.5")
    solution = spec.solve()
    solution.certificate().save(tmp_path / "proof.json")
    assert (
        solution.rule.predict({"x": [10]}) == ["[0.5, 1]"]
        and decidsl.verify(tmp_path / "proof.json", spec).valid
    )


def test_sentences_speak_of_intervals_and_not_of_their_parts(tmp_path):
    text = TEN.replace("0.01", "0.1")
    assert "follows" not in str(decidsl.loads(text + "subject to P(0.1 in d | rate = 0.2) <= 0.1").solve())
    (tmp_path / "t.csv").write_text("x,low,high\n0,0,0.9\n>=1,0,1\n")
    score = decidsl.loads(text + "subject to d decreasing in x").evaluate(tmp_path / "t.csv")
    assert "not decreasing in x: x = 0 gets [0, 0.9], but x = 1 gets [0, 1]." in str(score)
    meeting = decidsl.loads(text.replace("10", "5").replace("0.1", "0.05")).solve()
    assert "just beside rate" in str(meeting)
