"""Scores of given rules, against sums by hand and counts of rows. The cases are made up."""

import json
from dataclasses import replace
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import decidsl
from decidsl.api import pipeline
from decidsl.api.score import Score
from decidsl.present.evaluation import evaluation_data, evaluation_text
from decidsl.solve.settings import Settings

SPECS = Path(__file__).parents[2] / "specs"
CUT_OFF = """states: ok, bad
observations x: bins distinct
samples p(x | k) from "c"
minimize error(ok)
subject to missed: error(bad) <= 10%
subject to d increasing in x
"""
SCORES = """states: ok, bad
observations x: 1..4
counts p(x | k) {
  k    1  2  3  4
  ok   4  3  2  1
  bad  0  1  3  6
}
minimize error(ok)
subject to d increasing in x
"""
BINS = SCORES.replace("1..4", "bins 2, 3, 4").replace("k    1  2  3  4", "k <2 2..3 3..4 >=4")


class Scorer:
    def __init__(self, text, data=None):
        self.spec = decidsl.loads(text, data=data)

    def score(self, rule, data=None):
        return pipeline.evaluate(self.spec._loaded, getattr(rule, "_policy", rule), data, Settings())


def cases(seed, size=150):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, size=size)
    return {"x": np.round(rng.normal(1.5 * k), 3), "k": np.array(["ok", "bad"])[k]}


def errors(rows, decisions):
    wrong = np.asarray(decisions) != rows["k"]
    return [F(int(wrong[rows["k"] == k].sum()), int((rows["k"] == k).sum())) for k in ("ok", "bad")]


def scored_errors(evaluation):
    return [evaluation.rates[0][1], evaluation.rates[1][0]]


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return write


@pytest.fixture(scope="module")
def weights():
    return Scorer((SPECS / "neyman_pearson.dec").read_text())


@pytest.mark.parametrize(
    ("female", "objective", "kept", "words"),
    [
        ("lean, light", F(1, 10), True, "The optimum is 0.1, and the rule reaches it."),
        ("lean, light, heavy", F(3, 10), True, "The optimum is 0.1; the rule is 0.2 worse."),
        ("lean", F(1, 50), False, "the rule is 0.08 better, but is not allowed."),
    ],
)
def test_a_typed_rule(weights, female, objective, kept, words):
    evaluation = weights.score(f"if weight in {{{female}}} then female else male")
    score = Score(evaluation)
    assert (score.objective, score.optimum, score.kept) == (objective, F(1, 10), kept)
    assert words in str(score)
    data = json.loads(json.dumps(score.to_dict()))
    assert (data["constraints"][0]["kept"], data["distance"]) == (kept, float(objective - F(1, 10)))


def test_a_table_with_a_lot_is_measured_against_lots(weights, table):
    rows = "lean,female,\nlight,female,80%\nLight,male,1/5\naverage,male,\nheavy,male,1\n"
    evaluation = weights.score(table("weight,decision,chance\n" + rows))
    assert [evaluation.rates[0][1], evaluation.rates[1][0]] == [F("0.084"), F("0.3")]
    assert evaluation.task.randomized and not evaluation.kept


@pytest.mark.parametrize(
    ("spec", "rows"),
    [
        (SCORES, "x,d\n1,ok\n2.0,ok\n3,bad\n4,bad"),
        (SCORES, "x;Decision\n1..2;ok\n>=2.5;bad"),
        (SCORES, "decision,x,note\nok,<3,\nbad,3..9,why not"),
        (BINS, "x,decision\n<3,ok\n3..4,bad\n>=4,bad"),
    ],
)
def test_a_table_may_hold_ranges(spec, rows, table):
    assert scored_errors(Scorer(spec).score(table(rows))) == [F(3, 10), F(1, 10)]


def test_a_table_need_not_look_at_every_axis(table):
    spec = Scorer(SCORES + "observations y: a, b\nprior y: a 0.5, b 0.5")
    for rows in "x,decision\n<3,ok\n>=3,bad", "x,y,decision\n<3,any,ok\n>=3,a,bad\n>=3,b,bad":
        assert spec.score(table(rows)).objective == F(3, 10)
    with pytest.raises(decidsl.SpecError, match="`why` is not an observation"):
        spec.score(table("x,why,decision\nany,a,ok"))


@pytest.mark.parametrize(
    ("spec", "rows", "message"),
    [
        (SCORES, "x,decision\n<4,ok", "no decision for 1 observation that can occur: x = 4"),
        (SCORES, "x,decision\n<4,ok\n3..4,bad", "3:1: error: row 2 already decides"),
        (SCORES, "x,decision\nany,ok\nany,ok", "3:1: error: row 2 already decides"),
        (SCORES, "x,decision\n5,ok\n6,ok\n7,ok\n8,ok\n9,ok", "2:1: error: `5` is not a label of `x`"),
        (SCORES, "x,decision\nany,good", "2:2: error: `good` is not a label"),
        (SCORES, "x,verdict\nany,ok", "there is no column `decision`"),
        (SCORES, "x,decision\n", "no decision for 4 observations"),
        (SCORES, "x,decision,chance\nany,ok,0.33\nany,bad,0.66", "add up to 0.99, not 1"),
        (SCORES, "x,decision,chance\nany,ok,2\nany,bad,-1", "`2` is not a probability"),
        (BINS, "x,decision\n<2.5,ok\n>=2.5,bad", "`<2.5` is not made of whole bins"),
    ],
)
def test_a_faulty_table_is_refused(spec, rows, message, table):
    with pytest.raises(decidsl.SpecError, match=message):
        Scorer(spec).score(table(rows))


def test_the_order_is_checked_for_partitions_and_lots(table):
    spec = Scorer(SCORES)
    evaluation = spec.score("if x = 2 or x = 4 then bad else ok")
    assert not evaluation.kept
    assert "not increasing in x: x = 2 gets bad, but x = 3 gets ok" in evaluation_text(evaluation)
    for chance, kept in (F(1, 2), True), (F(1, 3), True), (F(1, 4), False):
        rows = f"x,decision,chance\n<3,ok,2/3\n<3,bad,1/3\n>=3,bad,{chance}\n>=3,ok,{1 - chance}"
        assert spec.score(table(rows)).kept == kept


def test_an_impossible_observation_needs_no_row_and_breaks_no_order(table):
    spec = Scorer(SCORES.replace("3  2  1", "3  0  1").replace("1  3  6", "1  0  6"))
    assert spec.score(table("x,decision\n1,ok\n2,bad\n4,bad")).kept


@pytest.mark.parametrize("seed", range(4))
def test_rules_from_other_data_are_scored_exactly(seed, table, tmp_path):
    own, other, new = (cases(3 * seed + i) for i in range(3))
    spec = Scorer(CUT_OFF, data={"c": own})
    decidsl.loads(CUT_OFF, data={"c": other}).solve().rule.save(saved := tmp_path / "saved")
    cut = json.loads(saved.read_text())["observations"][0]["edges"][0]
    for rule in saved, f"if x >= {cut} then bad else ok", table(f"x,decision\n<{cut},ok\n>={cut},bad"):
        for rows, data in (own, None), (new, new):
            expected = errors(rows, np.where(rows["x"] >= float(cut), "bad", "ok"))
            assert scored_errors(spec.score(rule, data=data)) == expected


def test_a_new_value_between_two_old_ones_is_on_its_own_side_of_the_cut():
    old, new = {"x": [1, 5], "k": ["ok", "bad"]}, {"x": [2, 4], "k": ["ok", "bad"]}
    rule = "if x >= 3 then bad else ok"
    assert scored_errors(Scorer(CUT_OFF, data={"c": old}).score(rule, data=new)) == [0, 0]
    # A goal that names an old edge keeps the old bins, and this rule cuts through one.
    tied = Scorer(CUT_OFF + "report P(x >= 5 | bad)", data={"c": old})
    with pytest.raises(decidsl.SpecError, match="edge"):
        tied.score(rule, data=new)
    assert scored_errors(tied.score("if x >= 5 then bad else ok", data=new)) == [0, 1]


def test_a_saved_rule_is_matched_by_meaning_or_refused():
    limit = "subject to error(bad) <= 0.1"
    rule = decidsl.loads(SCORES + limit).solve().rule
    swapped = BINS.replace("subject to d increasing in x", "decisions: bad, ok")
    assert Scorer(swapped).score(rule).objective == F(3, 10)
    for spec, message in (
        (BINS.replace("2, 3, 4", "2, 3.5, 4").replace("3 3", "3.5 3.5"), "cuts `x` at 3, inside"),
        (SCORES.replace("x", "y"), "looks at `x`, which the spec does not observe"),
        (SCORES.replace("bad", "ill"), "`bad` is not a label"),
    ):
        with pytest.raises(decidsl.SpecError, match=message):
            Scorer(spec).score(rule)


def test_intervals_on_new_cases_are_clopper_pearson():
    new = cases(7, 400)
    text = CUT_OFF.replace("x | k", "x, k") + "report precision: P(bad | decide bad)"
    evaluation = Scorer(text, data={"c": cases(0)}).score("if x >= 1 then bad else ok", data=new)
    data, alarm, bad = evaluation_data(evaluation), new["x"] >= 1, new["k"] == "bad"
    for interval, hits, among in (
        (data["constraints"][0]["interval"], ~alarm, bad),
        (data["reports"][0]["interval"], bad, alarm),
        (data["rates"][0]["intervals"]["bad"], alarm, ~bad),
    ):
        k, n = int((hits & among).sum()), int(among.sum())
        assert interval == pytest.approx(list(stats.binomtest(k, n).proportion_ci(method="exact")))
        assert f"{k} of {n}" in evaluation_text(evaluation)


def test_no_interval_is_given_for_a_product_of_counts():
    text = CUT_OFF + 'observations y: 0, 1\nsamples p(y | k) from "c"'
    rows = cases(0, 30) | {"y": [0, 1] * 15}
    evaluation = Scorer(text, data={"c": rows}).score("if x > y then bad else ok", data=rows)
    assert "interval" not in json.dumps(evaluation_data(evaluation))


def test_a_task_with_no_allowed_strategy_has_no_optimum():
    spec = Scorer(SCORES + "subject to error <= 0.01 for all k")
    evaluation = spec.score("if x > 2 then bad else ok")
    assert (evaluation.optimum, evaluation.kept) == (None, False)
    assert evaluation_text(evaluation).startswith("The rule breaks 2 limits")


def test_only_the_optimum_of_new_cases_waits_for_the_search(monkeypatch):
    limits, real = [], pipeline.solve_task

    def unfinished(task, settings):
        limits.append(settings.time_limit)
        return task, replace(real(task, Settings())[1], status="feasible")

    monkeypatch.setattr(pipeline, "solve_task", unfinished)
    score = decidsl.loads(CUT_OFF, data={"c": cases(0)}).evaluate(
        "if x >= 0.5 then bad else ok", data=cases(1)
    )
    assert "found in time" in str(score) and limits == [1]
    assert score.to_dict()["optimum"] == float(score.optimum) and limits == [1, 60]


def test_a_rule_that_cannot_be_scored_is_told_why(tmp_path):
    (tmp_path / "c").write_text("k,x\nok,<3\nok,4\nbad,6\nbad,9\n")
    spec = decidsl.loads(CUT_OFF, data={"c": tmp_path / "c"})
    assert spec.evaluate("if x >= 5 then bad else ok").objective == 0
    with pytest.raises(decidsl.SpecError, match="<3"):
        spec.evaluate("if x >= 2 then bad else ok")
    text = "states: 1, 2\nobservations: continuous\nx ~ normal(0, k)\nminimize max over k of error"
    with pytest.raises(decidsl.SpecError, match="x < -2 or x >= 2"):
        decidsl.loads(text).evaluate("if abs(x) > 1.96 then 2 else 1")
