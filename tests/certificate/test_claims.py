"""What `verify` says around the proof: promises, rounding, formulas, `otherwise` and saved rules."""

import json
import pickle
import re
import subprocess
import sys
from fractions import Fraction as F
from pathlib import Path

import pytest

import decidsl
from decidsl import checker
from decidsl.solve.reductions.confidence import promise

FROZEN = Path(__file__).parents[1] / "frozen"
SPECS = Path(__file__).parents[2] / "specs"
CONFIDENT = SPECS / "breast_cancer_confident.dec"
SPEC = """states: ok, bad
observations "Echo level" as x: 1..5
counts p(k, x) {
  k    1   2   3  4   5
  ok   40  25  0  6   1
  bad  2   5   0  14  20
}
minimize error(ok)
subject to missed: error(bad) <= 20%
otherwise decide bad
"""
ORDER = "subject to d increasing in x\n"


@pytest.fixture
def saved(tmp_path):
    def save(spec, **options):
        solution = (decidsl.loads(spec) if isinstance(spec, str) else decidsl.load(spec)).solve(**options)
        solution.certificate().save(tmp_path / "proof.json")
        solution.rule.save(tmp_path / "rule.json")
        return tmp_path / "proof.json"

    return save


def edited(path, change):
    record = json.loads(path.read_text(encoding="utf-8"))
    change(record)
    path.write_text(json.dumps(record), encoding="utf-8")
    return path


def own_spec(path):
    lines = json.loads(path.read_text(encoding="utf-8"))["spec"]["lines"]
    return CONFIDENT if "breast" in "".join(lines) else decidsl.loads("\n".join(lines))


def alone(path):
    return subprocess.run(
        [sys.executable, "-I", "-S", checker.__path__[0], path], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cut-off", "order-statistic bounds of the spec's cases"),
        ("split-rows", "`missed` had 1 error among 108 held-out cases"),
        ("split-counts", "`missed` had 35 errors among 491 held-out cases"),
        ("split-counts", "version 1, whose coins rest on the seed alone"),
        ("rounded", "rounded on its own, as in version 1, and is off by at most 4.9e-19"),
        ("precision", "sure: P(bad | decide bad) >= 0.8"),
    ],
)
def test_a_released_certificate_keeps_its_coins_and_its_rounding(name, words):
    path = FROZEN / f"certificate-1-{name}.json"
    verdict = decidsl.verify(path, own_spec(path))
    assert verdict.valid and words in str(verdict)


@pytest.mark.parametrize("name", ["precision", "split-rows"])
def test_a_released_rule_is_held_against_its_certificate(name):
    path, rule = FROZEN / f"certificate-1-{name}.json", FROZEN / f"rule-1-{name}.json"
    assert decidsl.verify(path, own_spec(path), rule).valid
    assert ("Not checked: the columns" in str(decidsl.verify(path, rule=rule))) == (name == "split-rows")
    assert not decidsl.verify(path, rule=FROZEN / "rule-1.json")


def test_a_hand_picked_half_of_the_cases():
    assert decidsl.verify(FROZEN / "forged-1-half.json").valid  # as a proof about its own tables
    assert "the task is not the spec's" in str(decidsl.verify(FROZEN / "forged-1-half.json", CONFIDENT))


def test_a_split_where_the_spec_takes_the_order_statistic_bound(saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(promise, "on_all_cases", lambda task: None)
        proof = saved(CONFIDENT)
    assert decidsl.verify(proof).valid and not decidsl.verify(proof, CONFIDENT)


@pytest.fixture
def always_split(monkeypatch):
    monkeypatch.setattr(promise, "on_all_cases", lambda task: None)


def test_a_strategy_that_fails_its_test(saved, monkeypatch, always_split):
    with monkeypatch.context() as patch:
        patch.setattr(promise, "passes", lambda *arguments: True)
        proof = saved(CONFIDENT, randomized=True)
    assert "fails on the held-out cases" in str(decidsl.verify(proof, CONFIDENT))


def test_honest_splits_are_accepted_in_verifys_own_words(saved, tmp_path, always_split):
    spec, found = decidsl.load(CONFIDENT), 0
    for seed in range(6, 12):
        if (solution := spec.solve(randomized=True, seed=seed)).status == "optimal":
            solution.certificate().save(proof := tmp_path / "proof.json")
            edited(proof, lambda record: record["promise"].pop("statements"))
            said, found = str(decidsl.verify(proof, spec)), found + 1
            assert f"seed {seed} " in said and "the earlier candidates" in said
            assert re.search(r"had \d+ errors? among \d+", said)[0] in " ".join(str(solution).split())
            assert "tight enough for new cases" in str(decidsl.verify(proof))
            assert not decidsl.verify(edited(proof, lambda record: record["promise"].update(seed=99)), spec)
    assert found > 2


def test_rounding_is_named_with_its_size(saved):
    text = "states: a, b\nobservations: bins -2..4 step 1\nx ~ normal(if a then 0 else 2, 1)\n"
    proof = saved(text := text + "minimize error(b)\nsubject to error(a) <= 50%")
    said = str(decidsl.verify(proof, decidsl.loads(text)))
    assert "Rounded: `normal` for x (line 3)" in said and "off by at most 5.5e-20" in said
    assert "true distributions" not in said + str(decidsl.verify(proof))


def test_padding_does_not_change_a_formula(saved):
    def pad(record):
        task = record["task"]
        task["maxima"] += [{"pieces": [task["limits"][0]["term"].copy()]} for _ in range(9)]
        task["limits"][0]["term"] = {
            "constant": "-3",
            "rates": [["3", "ok", "ok"], ["3", "ok", "bad"], ["1", "bad", "ok"], ["0", "bad", "bad"]],
            "maxima": [["0", j] for j in range(9)],
        }

    line = "    missed: P(decide ok | bad) <= 0.2\n"
    assert line in str(decidsl.verify(proof := saved(SPEC)))
    assert line in str(decidsl.verify(edited(proof, pad), None))
    assert decidsl.verify(proof, decidsl.loads(SPEC)).valid


def test_a_name_never_stands_without_its_numbers(saved):
    text = "states: 1..20\nobservations: 0..3\nx ~ binomial(3, k / 21)\ndecisions: no, yes\n"
    proof = saved(
        text + "minimize sum over k of P(decide no)\nsubject to all: max over k of P(decide yes) <= 0.5"
    )
    assert "all: max(P(decide yes | k = 1), " in (said := str(decidsl.verify(proof)))
    assert "+ (12 more)" in said


def test_precision_is_shown_as_its_ratio(saved):
    proof = saved(SPEC + "subject to sure: P(bad | decide bad) >= 80%")
    for said in str(decidsl.verify(proof)), alone(proof).stdout.replace("4/5", "0.8"):
        assert "sure: P(bad | decide bad) >= 0.8, multiplied out: " in said
    shown = (
        "41/113 * P(decide bad | bad) >= 4/5 * (72/113 * P(decide bad | ok) + 41/113 * P(decide bad | bad))"
    )
    assert shown in alone(proof).stdout
    negative = edited(proof, lambda record: record["task"]["limits"][1]["given"].update(constant="-1"))
    assert "could be negative" in str(decidsl.verify(negative))


def test_alone_it_prints_the_limits_the_strategy_and_no_more_than_is_proven(saved):
    said = alone(saved(SPEC + "then minimize error(bad)")).stdout
    assert "missed: P(decide ok | bad) <= 1/5" in said
    assert "ok from `1` through `2`\n    bad from `3` through `5`" in said
    assert (
        "It reaches 7/41. No partition that keeps the limits and is as good on the goals above does" in said
    )


@pytest.mark.parametrize("order", ["", ORDER])
def test_otherwise_is_checked(order, saved):
    proof = saved(SPEC + order)
    assert "At the 1 of them that no listed table allows, it decides bad" in str(decidsl.verify(proof))
    for other in ("otherwise decide ok", ""):
        spec = decidsl.loads(SPEC.replace("otherwise decide bad", other) + order)
        assert "differ in `otherwise`" in str(decidsl.verify(proof, spec))
    edited(proof, lambda record: record["strategy"]["choices"].__setitem__(2, "ok"))
    assert "ignores `otherwise`" in str(decidsl.verify(proof))
    edited(proof, lambda record: record["task"]["otherwise"].update(points=[[3, 4]]))
    assert "an observation that can occur" in str(decidsl.verify(proof))


def test_version_1_must_follow_otherwise_too():
    path = FROZEN / "certificate-1-precision.json"
    text = "\n".join(json.loads(path.read_text())["spec"]["lines"]).replace(
        "otherwise decide bad", "otherwise decide ok"
    )
    assert "ignores `otherwise`" in str(decidsl.verify(path, decidsl.loads(text)))


def test_the_report_and_the_rule_name_their_certificate(tmp_path):
    solution = decidsl.loads(SPEC).solve()
    solution.certificate().save(proof := tmp_path / "proof.json")
    solution.save_report(tmp_path / "report.html")
    pickle.loads(pickle.dumps(solution.rule)).save(tmp_path / "rule.json")
    [digest] = re.findall("sha256:[0-9a-f]{64}", str(decidsl.verify(proof)))
    assert digest in (tmp_path / "report.html").read_text(encoding="utf-8") and digest in alone(proof).stdout
    assert json.loads((tmp_path / "rule.json").read_text())["certificate"] == digest
    assert digest in str(decidsl.verify(edited(proof, lambda record: None)))  # spaced otherwise
    edited(proof, lambda record: record["spec"].update(name="other"))
    assert f"saved with another certificate: {digest}" in str(decidsl.verify(proof, rule=solution.rule))


@pytest.mark.parametrize(
    ("order", "old", "new", "why"),
    [
        ("", '    "ok",\n    "bad"', '    "bad",\n    "bad"', "decides differently at `2`"),
        ("", '    "ok",\n    "bad"', '    null,\n    "bad"', "decides differently at `2`"),
        ("", '"otherwise": "bad"', '"otherwise": "ok"', "another `otherwise`"),
        ("", "Echo level", "Noise", "reads the column `Noise`"),
        ("", '"5"]', '"5"], "missing_spellings": ["1"]', "for missing"),
        ("", '"5"]', '"6"]', "other labels"),
        (ORDER, '["3"]', '["4"]', "decides differently at `3`"),
        (ORDER, '["3"]', '["2.5"]', "other labels or edges"),
    ],
)
def test_a_changed_rule_is_rejected(order, old, new, why, saved):
    proof = saved(SPEC + order)
    rule, spec = proof.with_name("rule.json"), decidsl.loads(SPEC + order)
    assert (
        decidsl.verify(proof, rule=rule).objective == decidsl.verify(proof, spec, rule).objective == F(7, 72)
    )
    rule.write_text(rule.read_text().replace(old, new, 1))
    assert why in str(decidsl.verify(proof, rule=rule)) and why in str(decidsl.verify(proof, spec, rule))


@pytest.mark.parametrize("name", ["breast_cancer", "grey_zone", "np_height_weight", "minimax_estimation"])
@pytest.mark.parametrize("randomized", [False, True])
def test_a_shipped_specs_rule_is_its_certificates(name, randomized, saved):
    proof = saved(SPECS / f"{name}.dec", randomized=randomized)
    assert "The rule decides as" in str(decidsl.verify(proof, rule=proof.with_name("rule.json")))


def test_a_released_split_is_redone_from_a_lazy_frame():
    import polars as pl

    path, cases = FROZEN / "certificate-1-split-rows.json", SPECS / "breast_cancer.csv"
    spec = decidsl.load(CONFIDENT, data={cases.name: pl.scan_csv(cases)})
    verdict = decidsl.verify(path, spec)
    assert verdict.valid and "1 error among 108 held-out cases" in str(verdict)
