"""Random choices drawn by key, and decisions as numbers. All data here are made up."""

import hashlib
import warnings
from dataclasses import replace
from fractions import Fraction as F
from itertools import product

import pandas as pd
import polars as pl
import pytest

import decidsl
from tests.rules.test_rule import rule_for
from tests.test_docs import output_of
from tests.test_frozen import FROZEN

TABLE = "observations x: 0, 1\nx ~ binomial(1, 0.5)"


@pytest.fixture
def rule():
    return rule_for(TABLE, [0, 2], ((F(1, 4), F(3, 4)),))


def test_a_key_draws_alike_alone_in_a_batch_and_from_a_file(rule, tmp_path):
    ids = range(40)
    expected = ["ok" if hashlib.sha256(f"5 {i}".encode()).digest()[0] < 64 else "bad" for i in ids]
    with warnings.catch_warnings(action="error"):
        assert [rule.predict([{"id": i, "x": 1}], key="id", seed=5)[0] for i in ids] == expected
        assert rule.predict([[1, float(i)] for i in ids[::-1]], key="id", seed=5) == expected[::-1]
    rule.save(tmp_path / "rule.json")
    (tmp_path / "rows.csv").write_text("id,x\n" + "".join(f" {i}.0,1\n" for i in ids))
    command = f"decidsl apply {tmp_path}/rule.json {tmp_path}/rows.csv --seed 5"
    assert [line.split(",")[-1] for line in output_of(f"{command} --key ID").splitlines()[1:]] == expected
    assert "warning: 40 rows got a random choice from the seed and the position" in output_of(command)


@pytest.mark.filterwarnings("error")
def test_rows_that_come_one_at_a_time_draw_afresh(rule, tmp_path):
    """Each bound is missed by chance less than once in 10^9 runs."""
    assert 45 < [rule.predict({"x": [1]})[0] for _ in range(400)].count("ok") < 160
    rule.save(tmp_path / "rule.json")
    (tmp_path / "rows.csv").write_text("x\n" + "1\n" * 100)
    first, second = (output_of(f"decidsl apply {tmp_path}/rule.json {tmp_path}/rows.csv") for _ in "12")
    assert first != second and "warning" not in first


def test_a_plan_with_lots_needs_a_key_or_a_seed():
    plan, rows = decidsl.load_rule(FROZEN / "rule-2-plan-lots.json"), {"x": [0, 1, 0, 1], "y": [0] * 4}
    cases = [rows | {"x": list(draws)} for draws in product([0, 1], repeat=4)]
    with (
        pytest.raises(decidsl.SpecError, match="neither a key nor a seed"),
        warnings.catch_warnings(action="ignore"),
    ):
        list(map(plan.predict, cases))
    with warnings.catch_warnings(action="ignore"):
        assert all(plan.predict(case, seed=3) == plan.predict(case, seed=3) for case in cases)


def test_a_lot_needs_a_key(rule):
    with pytest.warns(UserWarning, match="pass `key=`"):
        rule.predict({"x": [1]}, seed=0)
    with pytest.raises(decidsl.SpecError, match=r"rows:4:1: .* its key is missing"):
        rule.predict({"id": [None, "a", " "], "x": [0, 1, 1]}, key="id")
    with pytest.raises(decidsl.SpecError, match="no column `id`"):
        rule.predict({"x": [0]}, key="id")


@pytest.mark.parametrize(
    ("labels", "expected"), [("0, 1", [0, 1]), ("0.5, 2", [0.5, 2.0]), ('1, "007"', [1, "007"])]
)
def test_typed(labels, expected):
    rule, rows = rule_for(f"decisions: ok, bad\n{TABLE}", [0, 1]), {"x": [0, 1, 9]}
    rule = decidsl.Rule(replace(rule._policy, decisions=tuple(labels.replace('"', "").split(", "))))
    for found in rule.predict(rows, typed=True), rule.predict(pl.DataFrame(rows), typed=True).to_list():
        assert repr(found) == repr([*expected, None])
    series = rule.predict(pd.DataFrame(rows, index=[7, 8, 9]), typed=True)
    assert repr(series.loc[[7, 8]].tolist()) == repr(expected) and pd.isna(series[9])
