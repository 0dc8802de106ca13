"""A rule on a batch of new cases: verdicts with confidence, and batches that lack something."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import decidsl
from decidsl.apps.cli.commands import decidsl as command_line
from decidsl.apps.cli.terminal import status_of

SPEC = """states: well, ill
observations x: bins between
samples p({}) from "cases.csv"
minimize error(well)
subject to d increasing in x
"""
LIMIT = "subject to error(ill) <= 10%\n"
RULE = "if x >= 1 then ill else well"


def batch(missed, ill, alarms=5, well=50):
    scores = [0] * missed + [2] * (ill - missed) + [2] * alarms + [0] * (well - alarms)
    return pd.DataFrame({"k": ["ill"] * ill + ["well"] * well, "x": np.array(scores, dtype=float)})


def scored(cases, lines=LIMIT, head="x | k", **options):
    spec = decidsl.loads(SPEC.format(head) + lines, data={"cases.csv": batch(1, 20)})
    return spec.evaluate(
        decidsl.loads(SPEC.format(head) + LIMIT, data={"cases.csv": batch(1, 20)}).solve().rule,
        data=cases,
        **options,
    )


@pytest.mark.parametrize("missed", [0, 4, 5, 10, 15, 16, 30])
def test_verdicts_are_those_of_exact_binomial_tests(missed):
    below, above = (stats.binomtest(missed, 100, 0.1, side).pvalue for side in ("less", "greater"))
    expected = "kept" if below <= 0.05 else "broken" if above <= 0.05 else "unclear"
    score = scored(batch(missed, 100), confidence="95%")
    assert score.to_dict()["constraints"][0]["verdict"] == expected
    assert score.kept == (expected == "kept") and f"  {expected}\n" in str(score)


def test_the_risk_of_a_false_alarm_is_shared_among_the_limits():
    assert 0.025 < stats.binom.sf(15, 100, 0.1) < 0.05
    found = scored(batch(16, 100), LIMIT + "subject to error(well) <= 50%", confidence=0.95).to_dict()
    assert [limit["verdict"] for limit in found["constraints"]] == ["unclear", "kept"]


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ("abs(error(ill) - error(well)) <= 5%", "broken"),
        ("abs(error(ill) - error(well)) <= 30%", "unclear"),
        ("abs(error(ill) - error(well)) <= 45%", "kept"),
        ("error(well) <= error(ill)", "kept"),
        ("error(ill) <= error(well)", "broken"),
        ("P(ill | decide ill) >= 70%", "kept"),
        ("P(ill | decide ill) >= 90%", "broken"),
        ("E(if ill and decide well then 10 else 0) <= 1", "broken"),
    ],
)
def test_other_quantities_get_verdicts(limit, verdict):
    """The rule misses 40% and raises 10% false alarms, on 400 and 400 cases."""
    score = scored(batch(160, 400, 40, 400), f"subject to {limit}", "x, k", confidence=0.95)
    assert score.to_dict()["constraints"][0]["verdict"] == verdict


@pytest.mark.parametrize("head", ["x | k", "x, k"])
@pytest.mark.parametrize("confidence", [None, 0.95])
def test_a_batch_with_no_ill_case_gives_the_rest(head, confidence):
    score = scored(batch(0, 0), LIMIT + "subject to error(well) <= 50%", head, confidence=confidence)
    found = score.to_dict()
    assert score.objective == Fraction(1, 10) and score.optimum is None and not score.kept
    assert [(c["value"], c["kept"], c["verdict"]) for c in found["constraints"]] == [
        (None, None, "unclear"),
        (0.1, True, "kept"),
    ]
    assert "`error(ill)` is undefined, as this batch has no case of ill" in str(score)


def test_a_prior_never_stands_for_cases_that_a_batch_lacks():
    score = scored(batch(3, 20, 0, 0), LIMIT + "prior: well 0.5, ill 0.5\nreport error")
    found = score.to_dict()
    assert (found["objective"], found["reports"][0]["value"], found["constraints"][0]["value"]) == (
        None,
        None,
        0.15,
    )
    assert "error(well) is undefined" in str(score)


def test_missing_scores_are_left_out_and_counted():
    cases = batch(2, 40)
    cases.loc[[0, 5, 60], "x"] = np.nan
    score = scored(cases)
    assert score.to_dict()["constraints"][0]["value"] == 1 / 38 and score.objective == Fraction(5, 49)
    assert "`x` is missing in 3 of the 90 cases" in str(score.warnings[0]) and "3 of the 90" in str(score)


@pytest.mark.parametrize(("missed", "ill", "status"), [(12, 100, 0), (30, 100, 1), (0, 0, 0)])
def test_only_broken_exits_with_1(missed, ill, status, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.dec").write_text(SPEC.format("x | k") + LIMIT)
    batch(1, 20).to_csv("cases.csv", index=False)
    cases = batch(missed, ill).astype({"x": object})
    cases.loc[len(cases)] = "well", "NA"
    cases.to_csv("new.csv", index=False)
    command = ["evaluate", "task.dec", "--rule", RULE, "--confidence", "95%"]
    assert status_of(command_line, [*command, "--data", "new.csv", "--json"]) == status
    assert json.loads(capsys.readouterr().out)["constraints"][0]["verdict"] == (
        "broken" if status else "unclear"
    )
    assert status_of(command_line, command) == 2 and "needs --data" in capsys.readouterr().err
    assert status_of(command_line, [*command[:-1], "95", "--data", "new.csv"]) == 2
    assert "like 95%" in capsys.readouterr().err


@pytest.mark.parametrize("listed", ["", ": a, b"])
def test_a_site_that_a_batch_lacks_leaves_its_limits_unclear(listed):
    text = (
        SPEC.format("x, site, k") + f"observations site{listed}\nsubject to error(ill) <= 10% for all site\n"
    )
    text += "subject to max over site of error(ill) - min over site of error(ill) <= 15%"
    own = pd.concat([batch(1, 20).assign(site=site) for site in "ab"])
    spec = decidsl.loads(text, data={"cases.csv": own})
    new = pd.concat([batch(0, 100).assign(site="b"), *[batch(0, 3, 0, 0).assign(site="new")] * (not listed)])
    score = spec.evaluate(spec.solve().rule, data=new, confidence=0.95)
    assert [limit["verdict"] for limit in score.to_dict()["constraints"]] == ["unclear", "kept", "unclear"]
    assert listed or "`site` has a label that the spec's own cases lack in 3 of the 153" in str(score)
