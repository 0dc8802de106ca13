"""Derived columns are exact, from the file to the database. All data here are made up."""

import json
import random
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

import decidsl
from decidsl.sklearn import DecisionRuleClassifier
from tests.rules.databases import DIALECTS, opened

FORMULAS = {
    "abs(b - a)": lambda a, b: abs(b - a),
    "(b - a) / a": lambda a, b: (b - a) / a,
    "a / b^2": lambda a, b: a / b**2,
    "max(a, b, 0.3) - min(a, 2 * b) / 3": lambda a, b: max(a, b, Fraction(3, 10)) - min(a, 2 * b) / 3,
    "-a * b + 0.1": lambda a, b: -a * b + Fraction(1, 10),
    "a / (b / (a - 5))": lambda a, b: a / (b / (a - 5)),
}
EDGES = Fraction(-1, 3), Fraction(1, 5), Fraction(1, 3), Fraction(1, 2)
HEAD = 'states k: no, yes\nobservations v = {}\nsamples p(k, v) from "cases" {}\nminimize error\n'
CASES = {"k": ["no", "no", "yes", "yes"], "a": [0.1, 0.5, 0.1, 1.0], "b": [0.2, 0.4, 0.3, 0.5]}


def loaded(axis, more="", clauses="", cases=CASES):
    return decidsl.loads(HEAD.format(axis, clauses) + more, data={"cases": cases})


def bins_rule(tmp_path, formula, **keys):
    """It names the bin of the value, or `m` for missing."""
    axis = {"name": "v", "formula": formula, "inputs": {"a": ["99", "NA"], "b": []}}
    axis |= {"edges": list(map(str, EDGES)), "missing": True}
    record = {"format": "decidsl rule", "version": 3, "decisions": list("pqrstmo"), "otherwise": "o"}
    (tmp_path / "rule.json").write_text(
        json.dumps(record | {"observations": [axis | keys], "strategy": list("pqrstm")})
    )
    return decidsl.load_rule(tmp_path / "rule.json")


def expected(formula, a, b):
    if a in (None, "99", "NA") or b is None:
        return "m"
    try:
        value = FORMULAS[formula](Fraction(a), Fraction(b))
    except (ZeroDivisionError, ValueError):
        return "o"
    return "pqrst"[sum(value >= edge for edge in EDGES)]


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    with opened(request.param) as found:
        yield found


@pytest.mark.filterwarnings("ignore:.*rows got")
@pytest.mark.parametrize("formula", FORMULAS)
def test_predict_is_exact_and_sql_never_differs(formula, database, tmp_path):
    rule = bins_rule(tmp_path, formula)
    tenths = [str(n / 10) for n in range(-3, 8)]
    short = [(a, b) for a in tenths for b in tenths] + [(None, "1"), ("1", None), ("99", "2")]
    rng = random.Random(0)
    long = [(repr(a := rng.random()), repr(a + 0.2)) for _ in range(20)] + [("0.1", "0.30000000000000004")]
    words = [("NA", "1"), ("<3", "1"), ("x", "2"), ("0.1", "0.29999999999999999999"), ("1e-400", "0.2")]
    for kind, convert, rows in (
        ("text", str, short + long + words),
        ("double", float, short + long),
        ("float32", np.float32, short),
        ("decimal", Decimal, short),
    ):
        if (database.dialect, kind) == ("sqlite", "float32"):
            continue
        if kind == "text" and database.dialect == "postgres":
            rows = rows[:-1]  # which it refuses as out of range
        columns = {
            name: [cell and convert(cell) for cell in cells]
            for name, cells in zip("ab", zip(*rows, strict=True), strict=True)
        }
        right = [expected(formula, *row) for row in rows]
        assert rule.predict(columns) == right
        found = database.decisions(rule, {name: (kind, cells) for name, cells in columns.items()})
        assert all(theirs in (ours, None) for theirs, ours in zip(found, right, strict=True))
        if kind in ("text", "double") and "5" not in formula:  # a value on an edge is decided too
            assert found[: len(short)] == [None if each == "o" else each for each in right[: len(short)]]


def test_the_sql_of_a_form_keeps_it_and_reads_the_raw_columns(database):
    text = "observations a: bins between, missing\nsubject to d = if a < ?p and v < ?q then no else yes"
    spec = decidsl.loads(
        HEAD.format("abs(b - a): bins 0.1, 0.2, missing", "").replace("k, v", "k, v, a") + text,
        data={"cases": CASES},
    )
    rule = spec.solve().rule
    assert str(rule) == "if a < 0.7 and v < 0.2 then no else yes\nwhere v = abs(b - a)"
    assert re.search(
        r"WHEN .*a.* < 0.7 AND ABS\(.*b.* - .*a.*\) < 0.2\s+THEN 'no'\s+ELSE 'yes'",
        rule.to_sql(database.dialect),
    )
    rows = {"a": [0.1, 0.1, 0.7, 0.65, None, 0.5], "b": [0.3, 0.25, 0.7, 0.6, 1.0, None]}
    decided = ["yes", "no", "yes", "no", "yes", "yes"]
    assert (
        rule.predict(rows) == decided == database.decisions(rule, {n: ("double", c) for n, c in rows.items()})
    )


def test_a_difference_of_decimals_is_not_that_of_floats():
    assert 0.3 - 0.1 < 0.2
    assert loaded("abs(b - a): bins 0.2").solve().objective == 0


@pytest.mark.parametrize("axis", ["b / a", "b / a: bins between", "b / a: bins 2/3, 5/2, 3"])
def test_quotients_keep_their_order_and_their_ties(axis):
    cases = {"k": ["no", "no", "yes", "yes", "yes"], "a": [3, 6, 1, 2, 0.1], "b": [1, 2, 3, 6, 0.3]}
    solution = (spec := loaded(axis, "subject to d increasing in v", cases=cases)).solve()
    assert solution.objective == 0 and solution.rule.predict({"a": [9, 7], "b": [3, 21]}) == ["no", "yes"]
    assert spec.evaluate("if v >= 3 then yes else no").objective == 0


def test_many_different_divisors_need_no_common_denominator():
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 20_000)).round(9)
    spec = loaded(
        "b / a: bins between",
        "subject to d increasing in v",
        cases={"k": np.where(b > a, "yes", "no"), "a": a, "b": b},
    )
    assert spec.evaluate("if v < 1 then no else yes").objective == 0


def test_names_parameters_and_other_formulas(tmp_path):
    (tmp_path / "cases.csv").write_text(
        "k;first (ng/L);b;v\nmI;ng/L;ng/L;-\nno;1,5;2,625;9\nyes;1,5;4,125;0\n"
    )
    text = """
        states k: no, yes
        param scale = 2
        let rise = b - first
        observations "first (ng/L)" as first: bins between
        observations v = scale * rise: bins between
        observations b = v / 2 + "b": bins between
        samples p(k, first, v) from "cases.csv"
        minimize error
    """
    (tmp_path / "task.dec").write_text(text.replace('observations b = v / 2 + "b": bins between', ""))
    solution = (spec := decidsl.load(tmp_path / "task.dec")).solve()
    assert "units" in str(spec.warnings[0])
    assert solution.to_dict()["observations"]["v"] == ["<4", ">=4"]  # between 2.25 and 5.25
    assert str(solution.rule).endswith('where v = 2 * (b - "first (ng/L)")')
    (tmp_path / "task.dec").write_text(text)
    with pytest.raises(decidsl.SpecError, match="defined by itself"):
        decidsl.load(tmp_path / "task.dec")


@pytest.mark.parametrize(
    ("axis", "clauses", "cell", "said"),
    [
        ("b / a: bins between", "", 0, "3:2: error: `v` divides by zero in this row"),
        ("b - a: bins between", "", "<3", "3:2: error: `<3` is only a bound, so `v` cannot be worked out"),
        ("b - a: bins between", "", "high", "`high` is not a number, so `v` cannot be worked out"),
        ("b - a: bins between", "", None, "this value is missing, and `v` has no label `missing`"),
        ("b - c: bins between", "", 1, "there is no column `c`"),
        ("b - a: bins between", 'missing "99"', 99, "`99` could be a value of `v`, or missing"),
    ],
)
def test_a_row_with_no_value_is_an_error(axis, clauses, cell, said):
    with pytest.raises(decidsl.SpecError, match=re.escape(said)):
        loaded(axis, clauses=clauses, cases=CASES | {"a": [0.1, cell, 0.1, 1]})


@pytest.mark.parametrize(
    ("axis", "clauses", "cell", "counted"),
    [
        ("b / a: bins between", "where a != 0", 0, 3),
        ("b - a: bins between", "where v != missing", None, 3),
        ("b - a: bins between, missing", 'missing "<3" in v', "<3", 4),
        ("b - a + 98.9: bins between, missing", 'missing "99"', 99, 4),
        ("b / a: bins between", "where v > 1/3", 1.2, 3),
    ],
)
def test_such_rows_can_be_left_out_or_counted_as_missing(axis, clauses, cell, counted):
    spec = loaded(axis, clauses=clauses, cases=CASES | {"a": [0.1, cell, 0.1, 1]})
    solution = spec.solve()
    assert (
        sum(rate["cases"] for rate in spec.evaluate(solution.rule).to_dict()["rates"] if rate["given"])
        == counted
    )
    assert len(solution.to_dict()["observations"]["v"]) == counted


def test_a_bound_leaves_a_row_undecided_only_if_the_value_matters():
    text = "observations a: bins 0.3\nsubject to d = if a < 0.3 then no else if v < ?c then no else yes"
    rule = (
        decidsl.loads(
            HEAD.format("abs(b - a): bins between", "").replace("k, v", "k, v, a") + text,
            data={"cases": CASES},
        )
        .solve()
        .rule
    )
    with pytest.warns(UserWarning, match="1 of 3 rows got no decision; in the first, `<5` is only a bound"):
        assert rule.predict({"a": ["<0.2", "1", "1"], "b": ["1", ">5", "<5"]}) == ["no", "yes", None]


def test_lazy_frames_the_classifier_and_new_cases():
    more = "subject to d increasing in v"
    assert loaded("abs(b - a): bins 0.2", more, cases=pl.LazyFrame(CASES)).solve().objective == 0
    frame = pd.DataFrame(CASES)
    model = DecisionRuleClassifier(HEAD.format("abs(b - a): bins between", "") + more).fit(
        frame[["a", "b"]], frame["k"]
    )
    assert list(model.predict(frame[["a", "b"]])) == CASES["k"]
    spec = loaded("abs(b - a): bins between", more)
    assert spec.evaluate(model.rule_, data=CASES | {"b": [0.1, 5, 5, 5]}).objective == Fraction(1, 4)
    with pytest.raises(
        decidsl.SpecError, match=r"`v` is `abs\(b - a\)` in the rule, and `b - a` in the spec"
    ):
        loaded("b - a: bins between").evaluate(model.rule_)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"formula": "a - c"}, "`inputs` must list the columns"),
        ({"formula": "a -"}, "expected an expression"),
        ({"formula": "log(a) + b"}, "cannot be worked out exactly"),
        ({"formula": "a^99 + b"}, "from 1 to 8"),
        ({"column": "a"}, "`column` does not belong here"),
    ],
)
def test_a_saved_formula_is_not_trusted(keys, said, tmp_path):
    with pytest.raises(decidsl.SpecError, match=said):
        bins_rule(tmp_path, keys.pop("formula", "a - b"), **keys)


D_DIMER = """states pe: no, yes
decisions: home, scan
observations r = dd / max(age, 50): bins {}
samples p(r, pe) from "cases" {}
maximize P(decide home | no)
subject to P(decide home | yes) <= 0
subject to d increasing in r
"""
READINGS = {
    "pe": ["no"] * 5 + ["yes"] * 3,
    "dd": ["<150", "<150", "400", "600", "900", "1000", "2000", ">5000"],
    "age": [40, 80, 50, 75, 50, 40, 60, 90],
}


@pytest.mark.parametrize("bins", ["between", "10"])
def test_samples_carry_a_bound_through_the_formula(bins):
    """The well have at most 3, at most 1.875, 8, 8 and 18, and the ill have 20 or more."""
    solution = decidsl.loads(D_DIMER.format(bins, ""), data={"cases": READINGS}).solve()
    assert solution.objective == (1 if bins == "between" else Fraction(4, 5))
    assert solution.rule.predict({"dd": ["<150", ">5000"], "age": [70, 70]}) == ["home", "scan"]


def test_a_bound_that_counts_as_missing_is_said_to():
    text = D_DIMER.format("between, missing", 'missing "<150" in r')
    assert "`r` is missing for a cell `<150`" in str(decidsl.loads(text, data={"cases": READINGS}).solve())


def test_the_answer_says_where_a_bound_keeps_cut_offs_from_being_tried():
    text = D_DIMER.replace(" = dd / max(age, 50)", "").format("between", "")
    cases = {"pe": ["no", "no", "no", "yes", "yes"], "r": ["<14", "4", "6", "12", "30"]}
    assert "no cut-off below 14 was tried" in str(decidsl.loads(text, data={"cases": cases}).solve())


@pytest.mark.parametrize(
    ("form", "has_cut_offs"),
    [
        ("if a < ?u then no else yes", True),
        ("if a < ?u or (a < ?v and b < ?w) then no else yes", True),
        ("if a < ?u and b < 3 then no else yes", False),
    ],
)
def test_a_form_with_confidence_falls_back_on_one_cut_off(form, has_cut_offs, tmp_path):
    """With 200 ill cases, no error keeps 5% at a far smaller risk than this family gets. b is noise."""
    cases = {
        "k": ["no", "yes"] * 200,
        "a": [v for i in range(200) for v in (i, 100 + i)],
        "b": [1, 2, 4, 5] * 100,
    }
    spec = decidsl.loads(
        "states k\nobservations a: bins between\nobservations b: bins between\n"
        'samples p(a, b | k) from "cases"\n'
        f"minimize error(no)\nsubject to error(yes) <= 2.5% with confidence 95%\nsubject to d = {form}",
        data={"cases": cases},
    )
    solution = spec.solve()
    assert (solution.objective is not None and solution.objective <= Fraction(1, 2)) == has_cut_offs
    if has_cut_offs:
        solution.certificate().save(tmp_path / "proof.json")
        assert decidsl.verify(tmp_path / "proof.json", spec, solution.rule).valid
