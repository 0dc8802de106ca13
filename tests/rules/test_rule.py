"""A rule decides as its strategy does, before and after it is saved. All data here are made up."""

import itertools
import json
import random
import subprocess
import sys
from collections import Counter
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import decidsl
from decidsl import Rule, load_rule
from decidsl.model.strategy import Strategy
from decidsl.rules import lots
from decidsl.rules.policies import policy_of
from tests.language.compiling import task_of
from tests.test_frozen import upgraded

ROOT = Path(__file__).parents[2]
FROZEN = ROOT / "tests/frozen/rule-1.json"
GOAL = "minimize error(ok)\n"


def rule_for(text, choice, lots=(), **inputs):
    task = task_of(f"states: ok, bad\n{text}\n{GOAL}", **inputs)
    return Rule(policy_of(task, Strategy(len(task.decisions), np.array(choice), lots)))


def reloaded(rule, tmp_path):
    rule.save(tmp_path / "rule.json")
    return load_rule(tmp_path / "rule.json")


def counts(labels, empty=()):
    rows = "".join(f"{label} {int(label not in empty)} {int(label not in empty)}\n" for label in labels)
    return f"counts p(x | k) {{\nx ok bad\n{rows}}}\n"


def test_a_cut_off_holds_between_and_beyond_the_values_seen(tmp_path):
    rule = reloaded(decidsl.load(ROOT / "specs/breast_cancer.dec").solve().rule, tmp_path)
    assert json.loads((tmp_path / "rule.json").read_text())["observations"][0]["edges"] == ["0.1096"]
    assert str(rule) == "if points < 0.1096: benign\nif points >= 0.1096: malignant\notherwise: no decision"
    low = ["-1e300", "0", "0.1095999", "0.10959999999999999999999", "10.9%"]
    high = ["0.1096", "0.10960", "1096e-4", "137/1250", "0.10960000000000000000001", "1e400"]
    found = rule.predict({"worst concave points": [*low, *high, "", "high", "inf", "> 0.1"]})
    assert found == ["benign"] * len(low) + ["malignant"] * len(high) + [None, None, "malignant", None]
    floats = [np.nextafter(0.1096, 0), 0.1096, np.nan]
    assert rule.predict(np.array(floats)) == ["benign", "malignant", None]
    assert rule.predict({"points": np.array([0.1096], dtype=np.float32)}) == ["malignant"]


@pytest.mark.parametrize("seed", range(25))
def test_any_strategy_is_decided_the_same_after_merging_and_saving(seed, tmp_path):
    rng = random.Random(seed)
    edges = sorted(rng.sample(range(-5, 6), rng.randint(1, 5)))
    words, missing = ["u", "v", "w"][: rng.randint(1, 3)], rng.random() < 0.5
    lines = [f"observations a: bins {', '.join(map(str, edges))}{', missing' * missing}", "observations b: "]
    lines[1] += ", ".join(words)
    values = [edges[0] - 1, *edges] + [None] * missing
    cases = list(itertools.product(values, words, ["ok", "bad"]))
    grid = np.array([[rng.random() < 0.25 for _ in words] for _ in values]).astype(int)
    flipped = rng.random() < 0.5
    text = "\n".join(lines[:: -1 if flipped else 1]) + '\nsamples p(a, b | k) from "c"'
    data = {"c": dict(zip("abk", zip(*cases, strict=True), strict=True))}
    rule = reloaded(rule_for(text, (grid.T if flipped else grid).ravel(), data=data), tmp_path)

    rows = list(itertools.product([n / 2 for n in range(-14, 14)] + [None] * missing, words))
    expected = [
        ["ok", "bad"][grid[-1 if a is None else sum(a >= edge for edge in edges), words.index(b)]]
        for a, b in rows
    ]
    assert rule.predict([{"a": a, "b": b} for a, b in rows]) == expected
    stored = json.loads((tmp_path / "rule.json").read_text())["observations"][flipped]["edges"]
    assert stored == [str(edge) for i, edge in enumerate(edges) if (grid[i] != grid[i + 1]).any()]


@pytest.mark.parametrize(
    ("labels", "trend", "choice", "expected"),
    [
        ([1, 2, 5], "increasing", [0, 0, 1], ["ok", "ok", "ok", "bad", "bad"]),
        ([5, 2, 1], "decreasing", [1, 0, 0], ["ok", "ok", "ok", "bad", "bad"]),
        ([1, 2, 5], "decreasing", [1, 1, 0], ["bad", "bad", "bad", "ok", "ok"]),
        ([2, 1, 5], "increasing", [0, 0, 1], [None, "ok", None, "bad", None]),
        ([1, 2, 5], None, [0, 0, 1], [None, "ok", None, "bad", None]),
    ],
)
def test_numeric_labels_make_a_cut_off_only_under_an_order(labels, trend, choice, expected):
    order = f"subject to d {trend} in x" if trend else ""
    rule = rule_for(f"observations: {str(labels)[1:-1]}\n{counts(labels)}{order}", choice)
    assert rule.predict([-3, 2, 4.99, 5, 70]) == expected


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("", ["ok", None, "bad", None, None]),
        ("otherwise decide bad", ["ok", "bad", "bad", "bad", "bad"]),
        ("subject to d increasing in x", ["ok", "ok", "bad", None, None]),
    ],
)
def test_an_impossible_observation_is_never_guessed(extra, expected, tmp_path):
    table = counts(["a", "b", "c", "missing"], empty=["b", "missing"])
    rule = reloaded(rule_for(f"observations: a, b, c, missing\n{table}{extra}", [0, 0, 1, 0]), tmp_path)
    assert rule.predict(["a", "b", "c", None, "z"]) == expected


def test_an_order_does_not_reach_a_site_with_no_cases():
    text = 'observations site: n, s\nobservations x: bins 1, 2\nsamples p(site, x | k) from "c"\n'
    data = {"c": {"site": ["n", "n"], "x": [0, 5], "k": ["ok", "bad"]}}
    rule = rule_for(text + "subject to d increasing in x", [0, 1, 1, 0, 0, 0], data=data)
    assert rule.predict({"site": ["n", "s"], "x": [1.5, 1.5]}) == ["bad", None]


def test_a_cell_may_name_a_bin_that_the_rule_has_merged():
    rule = rule_for("observations: bins 1, 2, 3\nx ~ normal(0, 1)", [0, 0, 1, 1])
    assert rule.predict(["<1", "1..2", "2..3", ">=3", "1..3", "3..1"]) == [
        "ok",
        "ok",
        "bad",
        "bad",
        None,
        None,
    ]


def test_each_library_gets_its_own_series():
    rule = load_rule(FROZEN)
    columns = {"Gap (mm)": [0.0, 20.0, None], "line": ["north", "north", "007"], "other": [1, 2, 3]}
    series = rule.predict(pd.DataFrame(columns, index=[7, 3, 3]))
    assert (series.name, list(series.index), list(series)) == (
        "decision",
        [7, 3, 3],
        ["pass", "fail", "retest"],
    )
    assert rule.predict(pl.DataFrame(columns)).equals(pl.Series(["pass", "fail", "retest"]))
    assert len(rule.predict(pd.DataFrame(columns).head(0))) == 0
    with pytest.raises(decidsl.SpecError, match="there is no column `line`"):
        rule.predict({"gap": [1]})


def test_the_first_version_of_the_format_is_read_for_good_and_loses_nothing(tmp_path):
    rule = load_rule(FROZEN)
    rows = {
        ("north", "-0.51"): "fail",
        ("north", "-0.5"): "pass",
        ("north", "0.3333333333333333333"): "pass",
        ("north", "12"): "fail",
        ("north", "-999.0"): "fail",
        ("007", "-7"): "pass",
        ("007", "NA"): "retest",
        ("7", "0"): "retest",
        ("2.50", "0"): "fail",
    }
    assert rule.predict(list(rows)) == list(rows.values())
    rule.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == upgraded(FROZEN.read_text())


def test_a_large_rule_is_stored_in_runs(tmp_path):
    text = "observations a: 0..499\nobservations b: 0..499\nlet q = 0.5\n"
    choice = np.add.outer(np.arange(500), np.arange(500)).ravel() >= 500
    rule = reloaded(
        rule_for(text + "a ~ binomial(499, q)\nb ~ binomial(499, q)", choice.astype(int)), tmp_path
    )
    assert (tmp_path / "rule.json").stat().st_size < 30_000
    assert rule.predict([(250, 249), (250, 250)]) == ["ok", "bad"]
    assert str(rule).splitlines()[-2] == "... and 959 more lines"


@pytest.mark.filterwarnings("ignore:.*from the seed and the position")
def test_lots_are_seeded_and_fair():
    rule, rows = load_rule(FROZEN), [("north", 5)] * 30_000
    drawn = rule.predict(rows, seed=4)
    assert drawn == rule.predict(rows, seed=4) != rule.predict(rows, seed=5)
    assert drawn[1:50] == rule.predict([("007", 0), *rows[:49]], seed=4)[1:]
    assert set(drawn) == {"pass", "fail"}
    assert stats.binomtest(drawn.count("fail"), len(rows), 1 / 3).pvalue > 0.001


def test_lots_are_exact_beyond_the_bits_first_drawn(monkeypatch):
    monkeypatch.setattr(lots, "_BITS", 1)  # so that most draws need more bits
    lot = (F(1, 7), F(0), F(2, 7), F(4, 7))
    seen = Counter(lots.drawn(Strategy(4, np.array([4]), (lot,)), np.full(7000, 4), 1).tolist())
    assert set(seen) == {0, 2, 3}
    assert stats.chisquare([seen[0], seen[2], seen[3]], [1000, 2000, 4000]).pvalue > 0.001


@pytest.mark.filterwarnings("ignore:.*from the seed and the position")
def test_a_chance_may_have_more_digits_than_a_spec_may_write(tmp_path):
    lot = (F(1, 7**6000), 1 - F(1, 7**6000))
    rule = reloaded(rule_for(f"observations: a, b\n{counts('ab')}", [2, 0], (lot,)), tmp_path)
    assert rule._policy.table.runs.lots == (lot,)
    assert rule.predict(["a"]) == ["bad"]


def test_using_a_rule_loads_no_solver_and_no_parser():
    code = (
        f"import sys, decidsl; decidsl.load_rule({str(FROZEN)!r}).predict([('north', 1)]);"
        "print([name for name in ('cvxpy', 'highspy', 'lark') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
