"""Held-out figures, against a count by hand. All data here are made up."""

import json
from collections import Counter
from fractions import Fraction as F

import numpy as np
import polars as pl
import pytest
from scipy import stats

import decidsl
from decidsl.studies.validation import resampling
from tests.test_docs import output_of

HEAD = "states k: well, ill\n"
SCORE = HEAD + 'observations x: bins distinct\nsamples p(x | k) from "d"\nsubject to d increasing in x\n'
CUT_OFF = SCORE + "minimize error(well)\nsubject to missed: error(ill) <= 20%\n"


def cases(count=60, seed=0, groups=4):
    draws = np.random.default_rng(seed)
    ill = np.arange(count) // groups % 3 == 0
    return {
        "k": np.where(ill, "ill", "well"),
        "x": np.round(draws.normal(1.2 * ill), 3),
        "y": (draws.random(count) < 0.3 + 0.4 * ill).astype(int),
        "site": draws.choice(["north", "south"], count),
        "n": draws.integers(1, 5, count),
        "ward": np.arange(count) % groups,
    }


def only(data, kept):
    return {name: column[kept] for name, column in data.items()}


def validated(text, data, **options):
    return decidsl.loads(text, data={"d": data}).validate(**options).to_dict()


def by_ward(text, data):
    """Each case's decision under the rule that `solve` gives for the other wards."""
    decided = np.empty(len(data["k"]), dtype=object)
    for held in (data["ward"] == ward for ward in set(data["ward"])):
        rule = decidsl.loads(text, data={"d": only(data, ~held)}).solve().rule
        decided[held] = rule.predict(only(data, held))
    return decided


def test_leaving_one_out_agrees_with_a_sort():
    data = cases(16)
    x, ill = data["x"], data["k"] == "ill"
    spec = SCORE + "minimize error(well)\nthen maximize P(decide well | ill)\nsubject to error(ill) <= 25%"
    others = [np.sort(x[ill & (np.arange(16) != case)]) for case in range(16)]
    cuts = np.array([own[len(own) // 4] for own in others])
    found = validated(spec, data, folds=16)
    [limit], missed = found["constraints"], int((x < cuts)[ill].sum())
    assert found["objective"] == (x >= cuts)[~ill].mean()
    assert (limit["count"], limit["cases"], limit["broken"], limit["judged"]) == (missed, 8, missed, 8)
    assert limit["interval"] == pytest.approx(stats.binomtest(missed, 8).proportion_ci())
    assert found["cutoffs"] == [{"name": "x", "at": {}, "value": np.sort(x[ill])[2], "values": sorted(cuts)}]
    assert found["in_sample"]["constraints"][0]["count"] == 2


def share(truth, among, weights=1):
    return (truth * among * weights).sum() / (among * weights).sum()


BINS = HEAD + "observations x: bins 0, 0.5, 1\nsubject to d increasing in x\n"
QUANTITIES = {
    "joint": (
        BINS + 'samples p(k, x) from "d"\nminimize error\nreport P(ill | decide ill)',
        lambda d, ill, said: [(ill != said).mean(), share(ill, said)],
    ),
    "prior and weights": (
        BINS + 'samples p(x | k) from "d" weight n\nprior: well 0.6, ill 0.4\nminimize error',
        lambda d, ill, said: [0.6 * share(said, ~ill, d["n"]) + 0.4 * share(~said, ill, d["n"])],
    ),
    "fitted as independent": (
        BINS + 'observations y: 0, 1\nsamples p(x | k) from "d"\nsamples p(y | k) from "d"\n'
        "minimize error(ill) + error(well)\nreport P(decide ill and y = 1 | ill)",
        lambda d, ill, said: [share(said, ~ill) + share(~said, ill), share(said & (d["y"] == 1), ill)],
    ),
    "the worst site": (
        BINS + 'interventions site\nsamples p(x | k, site) from "d"\nminimize max over k, site of error',
        lambda d, ill, said: [
            max(share(ill != said, (ill == k) & (d["site"] == s)) for k in (0, 1) for s in ("north", "south"))
        ],
    ),
    "a site that is seen": (
        BINS + 'observations site\nsamples p(x | k, site) from "d"\n'
        "minimize P(decide ill | well, north) + P(decide well | ill, north)",
        lambda d, ill, said: [sum(share(ill != said, (ill == k) & (d["site"] == "north")) for k in (0, 1))],
    ),
    "a statement for each state": (
        BINS
        + 'samples p(x | ill) from "d" where k = ill\nsamples p(x | well) from "d" where k = well and n > 1\n'
        "minimize error(ill) + error(well)",
        lambda d, ill, said: [share(said, ~ill & (d["n"] > 1)) + share(~said, ill)],
    ),
    "amounts by row": (
        BINS + 'samples p(k, x) from "d" values n\n'
        "maximize E(if decide ill then (if ill then 9 * n else -n) else 0)",
        lambda d, ill, said: [(said * np.where(ill, 9, -1) * d["n"]).mean()],
    ),
    "a ratio": (
        BINS + 'samples p(k, x) from "d"\nmaximize 2 * P(ill and decide ill) / (P(ill) + P(decide ill))',
        lambda d, ill, said: [2 * (ill & said).sum() / (ill.sum() + said.sum())],
    ),
    "a few cuts": (
        HEAD + 'observations x: bins distinct\nobservations n: 1..4\nsamples p(k, x, n) from "d"\n'
        "minimize error\nsubject to d has at most 1 cut in x, n",
        lambda d, ill, said: [(ill != said).mean()],
    ),
    "a promise": (
        SCORE + "minimize error(well)\nsubject to error(ill) <= 30% with confidence 80%",
        lambda d, ill, said: [share(said, ~ill)],
    ),
}


@pytest.mark.parametrize("kind", QUANTITIES)
def test_figures_are_those_of_the_pooled_decisions(kind):
    (text, quantities), data = QUANTITIES[kind], cases(90, groups=3)
    found = validated(text, data, group="ward")
    values = [found["objective"], *(report["value"] for report in found["reports"])]
    assert values == pytest.approx(quantities(data, data["k"] == "ill", by_ward(text, data) == "ill"))
    low, high = found["objectives"][0]["interval"]
    assert 0 <= low < found["objective"] < high and (found["fits"], found["no_decision"]) == (3, 0)


@pytest.mark.parametrize("options", [{"folds": 4}, {"bootstrap": 4}])
def test_memorised_noise_is_wrong_half_the_time(options):
    data = {"k": np.tile(["well", "ill"], 200), "x": np.random.default_rng(1).random(400)}
    found = validated(
        HEAD + 'observations x: bins distinct\nsamples p(k, x) from "d"\nminimize error', data, **options
    )
    assert found["in_sample"]["objective"] == 0 and 0.42 < found["objective"] < 0.58
    assert found["objectives"][0]["cases"] == 400


def test_thin_cells_point_here():
    text = HEAD + 'observations x: bins distinct\nsamples p(k, x) from "d"\nminimize error'
    assert "`decidsl validate`" in str(decidsl.loads(text, data={"d": cases()}).solve())


def test_a_group_is_never_on_both_sides():
    """Each patient's rows are alike, so a rule that has seen one knows the others."""
    patient = np.arange(240) // 4
    data = {"k": np.where(patient % 2, "ill", "well"), "x": np.random.default_rng(2).random(60)[patient]}
    text = HEAD + 'observations x: bins distinct\nsamples p(k, x) from "d"\nminimize error'
    assert validated(text, data, folds=4)["objective"] < 0.05
    spelt = [f" P{n}" if row % 2 else f"p{n}" for row, n in enumerate(patient)]
    found = validated(text, data | {"patient": spelt}, folds=4, group="patient")
    assert found["groups"] == 60 and found["objective"] > 0.3
    of_patients = stats.binomtest(found["objectives"][0]["count"] // 4, 60).proportion_ci()
    assert found["objectives"][0]["interval"] == pytest.approx(of_patients, abs=0.01)


def test_a_case_with_no_decision_gets_the_worst():
    data = {"k": ["ill", "well"] * 4, "x": [*"ababab", "c", "d"], "ward": [0, 0, 1, 1, 2, 2, 2, 2]}
    text = HEAD + 'decisions: well, ill, refer\nobservations x\nsamples p(k, x) from "d"\n'
    text += "minimize max(P(not decide ill | ill), 2 * P(not decide well | well))\n"
    text += "subject to P(ill | decide ill) >= 90%\nsubject to P(decide refer) <= 10%\n"
    found = validated(text, data, group="ward")
    assert (found["no_decision"], found["objective"], found["kept"]) == (2, 0.5, False)
    assert [(own["count"], own["cases"], own["broken"]) for own in found["constraints"]] == [
        (3, 4, 1),
        (2, 8, 1),
    ]
    assert validated(text + "otherwise decide ill", data, group="ward")["no_decision"] == 0


def test_a_ratio_gets_the_worst_too():
    data = {"k": ["ill", "well"] * 4, "x": [*"ababab", "c", "d"], "ward": [0, 0, 1, 1, 2, 2, 2, 2]}
    text = HEAD + 'observations x\nsamples p(k, x) from "d"\n'
    text += "maximize 2 * P(ill and decide ill) / (P(ill) + P(decide ill))"
    assert validated(text, data, group="ward")["objective"] == 2 * 3 / (4 + 4)


def test_lots_count_by_their_chances():
    data = {"k": ["ill", "well"] * 6, "x": ["same"] * 12}
    text = (
        HEAD + 'observations x\nsamples p(x | k) from "d"\nminimize error(well)\nsubject to error(ill) <= 1/3'
    )
    result = decidsl.loads(text, data={"d": data}).validate(bootstrap=3, randomized=True)
    assert (result.objective, result.kept) == (F(2, 3), True)


def test_a_fold_that_gives_no_rule():
    data = {"k": ["ill", "well", "well", "well"], "x": [3, 0, 1, 2]}
    result = decidsl.loads(CUT_OFF, data={"d": data}).validate()
    assert result.to_dict()["constraints"][0]["value"] == 1
    assert (
        "1 of the 4 fits there was no rule, since there are no cases for k = ill"
        in result.to_dict()["explanation"]
    )


def test_folds_and_resamples_keep_the_strata():
    strata = np.repeat([0, 1], [10, 37])
    units = resampling.Units.of(np.arange(47), np.arange(47), strata)
    folds = np.array(list(resampling.folds(units, 5, 0)))
    assert ((folds == 0).sum(axis=0) == 1).all()
    assert {tuple(np.bincount(strata[fold == 0])) for fold in folds} == {(2, 7), (2, 8)}
    assert (folds != list(resampling.folds(units, 5, 1))).any()
    *drawn, last = resampling.resamples(units, 3, 0)
    assert all(Counter(np.repeat(strata, times)) == {0: 10, 1: 37} for times in drawn)
    assert ((last == 0) == (np.min(drawn, axis=0) > 0)).all()


def test_the_command_reads_a_file_for_each_state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = cases()
    for state in ("ill", "well"):
        own = only(data, data["k"] == state)
        rows = (f"{ward};{str(x).replace('.', ',')}\n" for ward, x in zip(own["ward"], own["x"], strict=True))
        (tmp_path / f"{state}.csv").write_text("Ward;x\n" + "".join(rows))
    lines = 'samples p(x | ill) from "ill.csv"\nsamples p(x | well) from "well.csv"'
    (tmp_path / "a.dec").write_text(CUT_OFF.replace('samples p(x | k) from "d"', lines))
    assert json.loads(output_of("decidsl validate a.dec --group ward --json")) == validated(
        CUT_OFF, data, group="ward"
    )


def test_a_row_of_totals_no_header_and_a_lazy_frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = cases(36, groups=3)
    rows = [
        ",".join(map(str, row)) for row in zip(data["k"], data["x"], data["n"], data["ward"], strict=True)
    ]
    (tmp_path / "d").write_text("\n".join([*rows, f"Total,,{data['n'].sum()},"]))
    text = CUT_OFF.replace('"d"', '"d" weight n')
    found = decidsl.loads(text.replace("weight n", "weight n columns k, x, n, ward")).validate(group="ward")
    assert (
        found.to_dict()
        == validated(text, pl.LazyFrame(data), group="ward")
        == validated(text, data, group="ward")
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CUT_OFF, {"folds": 1}, "not a whole number from 2 up"),
        (CUT_OFF, {"folds": 5, "bootstrap": 5}, "not both"),
        (CUT_OFF, {"folds": 5, "group": "ward"}, "too few to fill 5 folds: 4 groups"),
        (CUT_OFF, {"bootstrap": 10**9}, "too many folds or resamples"),
        (CUT_OFF, {"group": "wards"}, "no column `wards`"),
        (CUT_OFF, {"group": "k"}, "once cases are held out, there are no cases"),
        (CUT_OFF, {"executor": 2}, "is no executor"),
        (CUT_OFF + "observations t: 0, 1\nt ~ binomial(1, if ill then 0.7 else 0.2)", {}, "lack `?t"),
    ],
)
def test_what_is_refused(text, options, message):
    with pytest.raises(decidsl.SpecError, match=message):
        validated(text, cases(), **options)
