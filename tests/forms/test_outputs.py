"""A form under the other commands, at size, and in the editor. All data here are made up."""

import json
import math
from fractions import Fraction
from pathlib import Path

import pytest

import decidsl
from decidsl.apps.editor.completion import completions
from decidsl.apps.editor.document import analysed
from decidsl.apps.editor.edits import applied
from decidsl.apps.editor.rename import Refused, rename
from decidsl.language.lower import merging
from decidsl.model.features import REFUSALS, Feature
from decidsl.solve.spaces.partitions import forms
from tests.benchmarks.forms import FIVE, THREE, grid_search
from tests.forms.troponin import cases

ROOT = Path(__file__).parents[2]
ZONES = ROOT / "specs" / "three_zones.dec"
TABLE = """
states: a, b
observations x: bins 0..4
x ~ normal(if a then 1 else 3, 1)
minimize error(a) + error(b)
subject to d = if x < ?t then a else b
"""


def test_three_cut_offs_on_raw_cases_match_a_grid_search(tmp_path):
    data = cases(3000, 3)
    solution = (spec := decidsl.loads(THREE, data={"cases": data})).solve()
    assert (float(solution.objective), True) == grid_search(data, 3) and solution.bound == solution.objective
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec, rule=solution.rule).valid
    assert solution.plot().get_xlabel() == "t0"


def test_a_scan_that_is_cut_short_is_polished_and_then_proven(monkeypatch):
    spec = decidsl.loads(FIVE, data={"cases": cases(400, 2)})
    best = spec.solve().objective
    monkeypatch.setattr(forms, "_FIRST_NODES", 1)
    assert (found := spec.solve()).objective == found.bound == best


def test_each_rising_bound_can_be_verified(monkeypatch, tmp_path):
    monkeypatch.setattr(forms, "_FIRST_NODES", 1)
    monkeypatch.setattr("decidsl.solve.spaces.partitions.scanned._GAPS_LEFT", [Fraction(1, 2)])
    monkeypatch.setattr("decidsl.solve.spaces.partitions.scanned.best_by_scan", lambda root, best, *_: best)
    found = (spec := decidsl.loads(FIVE, data={"cases": cases(400, 2)})).solve()
    assert found.status == "feasible" and found.bound == found.objective / 2
    found.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec).valid


def test_a_sweep_and_a_validation_name_each_cut_off():
    spec = decidsl.load(ZONES)
    frame = spec.sweep({"miss": [0, 0.05]}).to_frame()
    for row, miss in enumerate([0, 0.05]):
        found = decidsl.load(ZONES, params={"miss": miss}).solve().to_dict()["form"]
        assert frame["rule"][row] == found["rule"]
        assert all(frame[each["name"]][row] == float(each["value"]) for each in found["cut_offs"])
    moved = spec.validate(folds=3).to_dict()["cutoffs"]
    assert [each["name"] for each in moved] == [
        "?a on t0",
        "?b on t0",
        "?c on delta",
        "?e on t0",
        "?f on delta",
    ]
    assert all(len(each["values"]) == 3 for each in moved)


def test_with_confidence_the_limit_holds_on_new_cases(tmp_path):
    text = THREE.replace("<= 2%", "<= 5% with confidence 90%")
    solution = (spec := decidsl.loads(text, data={"cases": cases(4000, 1, seed=1)})).solve()
    new = cases(100_000, 1, seed=3)
    decided = solution.rule.predict(new)
    missed = [d == "out" for d, mi in zip(decided, new["mi"], strict=True) if mi == "yes"]
    assert 0.005 < sum(missed) / len(missed) <= 0.05
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec, rule=solution.rule).valid
    assert spec.evaluate(solution.to_dict()["form"]["rule"], data=cases(2000, 1, seed=2)).to_dict()[
        "shape_kept"
    ]


def test_the_answer_says_where_missing_goes():
    data = {name: list(column) for name, column in cases(300, 0).items()}
    data["t1"][:5] = [None] * 5
    text = FIVE.replace("t0): bins between", "t0): bins between, missing")
    solution = decidsl.loads(text, data={"cases": data}).solve()
    a, _, _, e, _ = (each["value"] for each in solution.to_dict()["form"]["cut_offs"])
    said = f"so there the rule is `if t0 < {a} then out else if t0 >= {e} then admit else observe`."
    assert said in solution.to_dict()["explanation"]


def test_a_rule_of_another_form_is_not_kept():
    score = decidsl.loads(TABLE).evaluate("if x < 1 or x >= 3 then a else b")
    assert score.to_dict()["shape_kept"] is False and not score.kept


def test_a_test_that_no_case_needs_is_switched_off():
    text = TABLE.replace("x < ?t", "x < ?t or x >= ?never")
    assert str(decidsl.loads(text).solve().rule) == "if x < 2 or x >= inf then a else b"


def test_lets_comments_and_brackets_in_the_printed_line():
    rule = """
        let low = ?t > x  # turned
        let fixed = x >= 4
        subject to d = (
          if low and not fixed  # why
          then a else b
        )
    """
    solution = decidsl.loads(TABLE.rpartition("subject")[0] + rule).solve()
    assert solution.to_dict()["form"]["rule"] == "if (2 > x) and not fixed then a else b"


def test_a_worst_case_over_a_range():
    text = """
        states rate: 0..1 continuous
        observations x: 0..20
        decisions: keep, reject
        x ~ binomial(20, rate)
        maximize P(decide reject | rate = 0.8)
        subject to P(decide reject) <= 5% for all rate where rate >= 0.4 and rate <= 0.5
        subject to d = if x < ?low or x >= ?high then reject else keep
    """
    power = sum(
        math.comb(20, x) * Fraction(4, 5) ** x * Fraction(1, 5) ** (20 - x)
        for x in [*range(4), *range(15, 21)]
    )
    assert decidsl.loads(text).solve().objective == power


def test_never_between_cut_offs_on_two_axes_needs_all_cells(monkeypatch):
    monkeypatch.setenv("DECIDSL_MAX_POINTS", "5000")
    monkeypatch.setattr(merging, "_FEW_POINTS", 0)
    data = {"cases": cases(300, 2)}
    with pytest.raises(decidsl.SpecError, match="between cut-offs on several axes"):
        decidsl.loads(FIVE + "never decide observe where t0 >= 90", data=data)
    rule = decidsl.loads(FIVE + "always decide admit where t0 >= 90", data=data).solve().rule
    assert rule.predict({"t0": [90, 1e6], "t1": [90, 1e6]}) == ["admit", "admit"]


@pytest.mark.parametrize(
    ("line", "other"),
    [
        ("randomized", Feature.RANDOMIZED),
        ("subject to d has at most 1 cut in x", Feature.CUTS),
        ("subject to d follows likelihoods", Feature.LIKELIHOODS),
        ("optional x", Feature.PLAN),
        ("observations y: continuous\ny ~ normal(0, 1)", Feature.CONTINUOUS),
    ],
)
def test_what_a_form_cannot_go_with(line, other):
    [refusal] = (each for each in REFUSALS if each.features == (Feature.FORM, other))
    with pytest.raises(decidsl.SpecError) as caught:
        decidsl.loads(TABLE + line)
    assert refusal.reason in str(caught.value)


def test_the_frozen_samples(tmp_path):
    proof, saved = (ROOT / "tests" / "frozen" / f"{kind}-3-form.json" for kind in ("certificate", "rule"))
    assert decidsl.verify(proof, rule=saved).valid
    record = json.loads(saved.read_text())
    for form, said in (
        (record["form"].replace(">=", "<"), "decides differently"),
        ("if x < 77 then a else b", "edges"),
    ):
        (tmp_path / "rule.json").write_text(json.dumps(record | {"form": form}))
        try:
            assert said in str(decidsl.verify(proof, rule=tmp_path / "rule.json"))
        except decidsl.SpecError as fault:
            assert said in str(fault)


def offered(text):
    span, offers = completions(analysed(text.replace("¦", ""), None), text.index("¦"))
    return span.text, [offer.label for offer in offers]


def test_the_editor_completes_cut_offs_and_decisions():
    start = THREE.rpartition("subject")[0] + "subject to d = if t0 < ?a or delta < ?low or "
    assert offered(start + "t0 >= ?¦") == ("?", ["?a", "?b"])
    assert offered(start + "delta < ?l¦ then out else observe") == ("?l", ["?low", "?b"])
    assert offered(start + "t0 < ?b then ¦")[1][:2] == ["out", "observe"]


def test_the_editor_renames_cut_offs_and_follows_formulas():
    def renamed(text, at, name):
        return applied(text, rename(analysed(text, None), text.index(at) + 1, name))

    text = THREE.replace("t0 < ?b", "t0 >= ?a and t0 < ?b")
    assert renamed(text, "?a", "low") == renamed(text, "?a", "?low") == text.replace("?a", "?low")
    assert renamed(text, "?a", "delta") == text.replace("?a", "?delta")
    with pytest.raises(Refused, match="already has"):
        renamed(text, "?a", "?b")
    assert renamed(text, "delta", "change") == text.replace("delta", "change")
    assert renamed(text, "t0:", "first") == text.replace("t0", "first").replace(
        "ions first", 'ions "t0" as first'
    )


def test_the_verdict_shows_the_certificates_own_formula_and_takes_no_number_for_a_name(tmp_path):
    text = (
        'states k\nobservations v = b - a: bins between\nsamples p(v | k) from "cases"\n'
        "minimize error(no) + error(yes)\nsubject to d = if v < ?cut then no else yes"
    )
    path, cases = tmp_path / "proof.json", {"k": ["no", "yes"], "a": [1, 1], "b": [2, 5]}
    decidsl.loads(text, data={"cases": cases}).solve().certificate().save(path)
    written = path.read_text()
    path.write_text(written.replace('"= b - a"', '"= a - b"'))
    assert "- Here v = a - b." in str(decidsl.verify(path))
    path.write_text(written.replace('"?cut"', '"6.5"'))
    with pytest.raises(decidsl.SpecError, match="a cut-off needs a name"):
        decidsl.verify(path)
