"""Prediction sets on counted cases, and what is printed, saved, applied and exported of sets."""

import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import decidsl
from decidsl.apps.cli.commands import decidsl as commands
from decidsl.apps.cli.terminal import status_of
from tests.rules.databases import opened

ROOT = Path(__file__).parents[2]
STATES = np.array(["a", "b, c", "e"])
HEAD = """states: a, "b, c", e
observations x: bins -9, -1..4 step 1
decisions: subsets of k
samples p(k, x) from "cases"
minimize E(size(d))
subject to P(k in d) >= 90% for all k"""
EDGES = [-9, *range(-1, 5)]


def cases(seed, count=900):
    rng = np.random.default_rng(seed)
    k = rng.integers(0, 3, count)
    return {"k": STATES[k], "x": rng.normal(1.5 * k).round(2)}


def loaded(more="", kind="subsets", seed=0):
    return decidsl.loads(HEAD.replace("subsets", kind) + more, data={"cases": cases(seed)})


def covered(rule, data):
    sets = rule.predict({"x": data["x"]}, typed=True)
    return np.array([k in own for k, own in zip(data["k"], sets, strict=True)]), sets


def test_the_set_is_text_in_predict_and_sql_and_a_frozenset_if_typed(tmp_path):
    loaded().solve().rule.save(tmp_path / "rule.json")
    rule, values = decidsl.load_rule(tmp_path / "rule.json"), [-20.0, -0.5, 0.5, 9.0]
    texts = ['{a, "b, c", e}', "{a}", '{a, "b, c"}', "{e}"]  # no case lies below -9
    assert rule.predict({"x": values}) == texts
    assert rule.predict({"x": values[1:3]}, typed=True) == [frozenset("a"), frozenset(STATES[:2])]
    with opened("sqlite") as database:
        assert database.decisions(rule, {"x": ("real", values)}) == texts


@pytest.mark.parametrize("more", ["", "\nrandomized"])
def test_the_thresholds_are_true_of_the_sets(more):
    data, solution = cases(0), loaded(more).solve()
    bins = np.digitize(data["x"], EDGES)
    entries = solution.to_dict()["strategy"]
    for state in STATES:
        at, exceptions = re.search(rf"  {state}: ([\d.]+)(?:, with (\d+) exc)?", str(solution)).groups()
        wrong = 0
        for x in np.unique(bins):
            ratio = np.mean(bins[data["k"] == state] == x) / np.mean(bins == x)
            inside = {state in text for text in ([entries[x]] if isinstance(entries[x], str) else entries[x])}
            wrong += inside == {ratio < float(at)}
        assert wrong == int(exceptions or 0)
    assert "No table gives any probability to x <-9, so the set there holds every state." in str(solution)


def test_new_cases_are_counted_by_their_sets():
    spec, new = loaded(), cases(1)
    rule = spec.solve().rule
    hits, sets = covered(rule, new)
    score = spec.evaluate(rule, data=new)
    assert score.objective == Fraction(sum(map(len, sets)), len(sets))
    found = [limit["value"] for limit in score.to_dict()["constraints"]]
    assert found == pytest.approx([hits[new["k"] == state].mean() for state in STATES])
    assert "part" not in str(score)


@pytest.mark.parametrize("kind", ["subsets", "intervals"])
def test_validation_holds_out_each_group(kind):
    data = cases(2) | {"half": np.arange(900) % 2}
    text = HEAD.replace("subsets", kind)
    sizes = 0
    for half in (0, 1):
        fitted, held = (
            {name: column[data["half"] == h] for name, column in data.items()} for h in (half, 1 - half)
        )
        sets = decidsl.loads(text, data={"cases": fitted}).solve().rule.predict(held, typed=True)
        places = list(STATES).index
        sizes += sum(len(own) if kind == "subsets" else places(own[1]) - places(own[0]) + 1 for own in sets)
    assert decidsl.loads(text, data={"cases": data}).validate(group="half").objective == Fraction(sizes, 900)


@pytest.mark.parametrize("kind", ["subsets", "intervals"])
def test_a_coverage_with_confidence_holds_in_the_population(kind, tmp_path):
    solution = (spec := loaded(" with confidence 95%", kind)).solve()
    sets = solution.rule.predict({"x": EDGES}, typed=True)
    for k, state in enumerate(STATES):
        inside = [state in own if kind == "subsets" else own[0] <= state <= own[1] for own in sets]
        assert 0.9 <= np.diff(stats.norm.cdf([*EDGES, np.inf], 1.5 * k)) @ inside < 1
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec).valid


ROUGH = """states: a, b
observations: 0..2
decisions: subsets of k
table p(x | k) {
  k 0 1 2
  a 0.8 0.11 0.09
  b 0.02 0.08 0.9 }
interventions z: around p(x | k) by contamination(share)
param share = 5%
minimize sum over x of E(size(d))
subject to P(k in d) >= 85% for all k, z"""


def test_rough_tables_need_larger_sets(tmp_path):
    """A state's sets must cover 0.85 / (1 - share) of its stated row."""
    for share, size in {"0.05": 3, "0.06": 4, "0.1": 5, "0.14": 6}.items():
        solution = (spec := decidsl.loads(ROUGH.replace("= 5%", f"= {share}"))).solve()
        solution.certificate().save(tmp_path / "proof.json")
        assert solution.objective == size and decidsl.verify(tmp_path / "proof.json", spec).valid


@pytest.mark.parametrize(
    ("name", "title"), [("prediction_sets", "The sets"), ("shortest_interval", "The intervals")]
)
def test_the_report_draws_them(name, title, tmp_path):
    assert (
        status_of(
            commands,
            ["solve", str(ROOT / "specs" / f"{name}.dec"), "--report", str(tmp_path / "report.html")],
        )
        == 0
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert title in page and page.count("<svg") + page.count("<img") >= 1 + (name == "shortest_interval")


@pytest.mark.parametrize(
    ("name", "sets"),
    [
        ("subsets", ["{a}", "{a, b, c}", "{b, c}"]),
        ("windows", ["[a, a]", "[a, c]", "[b, c]"]),
        ("intervals", ["[0, 0.5]", "[0, 1]", "[0.5, 1]"]),
    ],
)
def test_the_frozen_samples_open(name, sets):
    proof, saved = (ROOT / "tests" / "frozen" / f"{kind}-3-{name}.json" for kind in ("certificate", "rule"))
    assert decidsl.verify(proof, rule=saved).valid
    assert decidsl.load_rule(saved).predict({"x": [0, 1, 2]}) == sets


def test_what_is_said_of_the_best_intervals_names_their_grid(tmp_path):
    solution = decidsl.loads(
        "states rate: 0..1 continuous\nobservations x: 0..3\ndecisions: intervals of rate step 0.2\n"
        "x ~ binomial(3, rate)\nminimize sum over x of E(length(d))\n"
        "subject to P(rate in d) >= 0.8 for all rate"
    ).solve()
    solution.certificate().save(tmp_path / "proof.json")
    assert "No rule on this grid within the limits does better." in str(solution)
    assert "its ends are among these 6 points: 0, 0.2, 0.4" in str(decidsl.verify(tmp_path / "proof.json"))
