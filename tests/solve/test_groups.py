"""Cut-offs by group on the cells that occur, against enumeration and against the same task on all of X."""

import itertools
import json
import math
import os
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import decidsl
from decidsl.language.lower import merging

SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", 12))
SPREAD = "max over site of P(decide ill | {0}) - min over site of P(decide ill | {0}) <= {1}"


def rate(rows, decide, state, site=None):
    mine = [decide[s, x] for k, s, x in rows if k == state and site in (None, s)]
    return Fraction(sum(mine), len(mine))


def spread(rows, decide, state):
    rates = [rate(rows, decide, state, site) for site in {s for _, s, _ in rows}]
    return max(rates) - min(rates)


def each_site(rows):
    return sorted({s for _, s, _ in rows})


GOALS = {
    "minimize error": lambda r, d: Fraction(sum(d[s, x] != (k == "ill") for k, s, x in r), len(r)),
    "minimize error(well)": lambda r, d: rate(r, d, "well"),
    "minimize max over site of error(well)": lambda r, d: max(rate(r, d, "well", s) for s in each_site(r)),
}
LIMITS = {
    "error(ill) <= 1/3 for all site": lambda r, d: all(3 * rate(r, d, "ill", s) >= 2 for s in each_site(r)),
    "error(well) <= 2/3 for all site": lambda r, d: all(3 * rate(r, d, "well", s) <= 2 for s in each_site(r)),
    "error(ill) <= 1/4": lambda r, d: rate(r, d, "ill") >= Fraction(3, 4),
    SPREAD.format("ill", "1/5"): lambda r, d: spread(r, d, "ill") <= Fraction(1, 5),
    SPREAD.format("well", "1/4"): lambda r, d: spread(r, d, "well") <= Fraction(1, 4),
    "P(ill | decide ill) >= 1/2 for all site": lambda r, d: all(
        sum((1 if k == "ill" else -1) * d[s, x] for k, s, x in r if s == site) >= 0 for site in each_site(r)
    ),
}


@pytest.fixture
def in_cells(monkeypatch):
    monkeypatch.setattr(merging, "_FEW_IN_LINES", 0)
    monkeypatch.setattr(merging, "_SPARSE", 0)


def draw(seed):
    rng = random.Random(seed)
    increasing = rng.random() < 0.7
    values = [*range(12), *["missing"] * rng.choice([0, 3])]
    rows = []
    for site in "ABC"[: rng.randint(2, 3)]:
        for state in ("well", "ill"):
            for _ in range(rng.randint(1, 4)):
                x = rng.choice(values)
                shift = 4 * ((state == "ill") == increasing)
                rows.append((state, site, x if x == "missing" else x + shift))
    axis = rng.choice(["bins distinct", "bins between", "bins 1..15", "0..15"])
    declared = [f"observations x: {axis}{', missing' * ('missing' in values)}", "observations site"]
    rng.shuffle(declared)
    goal, limits = rng.choice(list(GOALS)), rng.sample(list(LIMITS), rng.randint(1, 2))
    lines = [
        "states: well, ill",
        *declared,
        'samples p(x, site, k) from "cases.csv"',
        goal,
        f"subject to d {'increasing' if increasing else 'decreasing'} in x",
        *(f"subject to {limit}" for limit in limits),
        *rng.choice([[], [], ["otherwise decide ill"], ["otherwise decide well"]]),
    ]
    return rows, increasing, goal, limits, "\n".join(lines) + "\n"


def frame(rows):
    return pd.DataFrame(
        [(k, s, None if x == "missing" else x) for k, s, x in rows], columns=["k", "site", "x"]
    )


def every_rule(rows, increasing):
    by_site = []
    for site in each_site(rows):
        seen = {x for _, s, x in rows if s == site}
        line = sorted(seen - {"missing"}, reverse=not increasing)
        by_site.append(
            [
                {(site, x): int(n >= cut) for n, x in enumerate(line)} | {(site, "missing"): apart}
                for cut in range(len(line) + 1)
                for apart in range(1 + ("missing" in seen))
            ]
        )
    return ({cell: d for part in parts for cell, d in part.items()} for parts in itertools.product(*by_site))


def check_proof(solution, spec, tmp_path):
    solution.certificate().save(tmp_path / "proof.json")
    rule = {}
    if solution.objective is not None:
        solution.rule.save(tmp_path / "rule.json")
        rule = {"rule": decidsl.load_rule(tmp_path / "rule.json")}
    verdict = decidsl.verify(tmp_path / "proof.json", spec=spec, **rule)
    assert verdict.valid, str(verdict)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_cut_offs_agree_with_enumeration(seed, whole, request, tmp_path):
    if not whole:
        request.getfixturevalue("in_cells")
    rows, increasing, goal, limits, text = draw(seed)
    allowed = [d for d in every_rule(rows, increasing) if all(LIMITS[limit](rows, d) for limit in limits)]
    spec = decidsl.loads(text, data={"cases.csv": frame(rows)})
    solution = spec.solve(gap=0)
    assert solution.objective == min((GOALS[goal](rows, d) for d in allowed), default=None)
    assert solution.status == ("optimal" if allowed else "infeasible")
    assert ("site, x" in json.loads(json.dumps(solution.to_dict()))["observations"]) != whole
    assert str(solution)
    check_proof(solution, spec, tmp_path)
    if allowed:
        decided = solution.rule.predict(frame(rows))
        decide = {(s, x): int(d == "ill") for (_, s, x), d in zip(rows, decided, strict=True)}
        assert GOALS[goal](rows, decide) == solution.objective
        assert all(LIMITS[limit](rows, decide) for limit in limits)
        score = spec.evaluate(solution.rule)
        assert score.kept and score.objective == solution.objective


VARIANTS = [
    "randomized",
    "decisions: well, review, ill\nsubject to P(decide review) <= 1/4",
    "then minimize P(decide ill)",
    "subject to P(decide ill | site != A) <= 3/4\nreport P(decide ill | x = missing or site = B)",
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_other_features_give_the_optimum_of_the_whole(seed, request, tmp_path):
    rows, *_, text = draw(seed)
    text += VARIANTS[seed % len(VARIANTS)].replace("x = missing or ", "x = missing or " * ("missing" in text))
    if seed % 3 == 0:
        text = text.replace("p(x, site, k)", "p(x | site, k)").split("minimize")[0]
        text += "minimize sum over site of error(well)\nsubject to d increasing in x\n"
        text += "subject to error(ill) <= 1/3 for all site"
    whole = decidsl.loads(text, data={"cases.csv": frame(rows)}).solve(gap=0)
    request.getfixturevalue("in_cells")
    spec = decidsl.loads(text, data={"cases.csv": frame(rows)})
    solution = spec.solve(gap=0)
    assert (solution.status, solution.objective) == (whole.status, whole.objective)
    assert "site, x" in solution.to_dict()["observations"] and str(solution)
    check_proof(solution, spec, tmp_path)
    check_proof(whole, spec, tmp_path)


def sites(count, rows, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.3
    x = rng.normal(2 * ill, 1).round(7)
    return pd.DataFrame({"k": np.where(ill, "ill", "well"), "x": x, "site": rng.integers(0, count, rows)})


BY_SITE = """states: well, ill
observations x: bins distinct
observations site
samples p(x, site, k) from "cases.csv"
minimize error(well)
subject to d increasing in x
subject to error(ill) <= 5% for all site
"""


def test_thousands_of_sites_give_a_short_answer_and_a_rule_of_their_size(tmp_path):
    cases = sites(2500, 150_000)
    solution = decidsl.loads(BY_SITE, data={"cases.csv": cases}).solve()
    cuts = cases[cases.k == "ill"].groupby("site").x.agg(lambda x: np.sort(x)[len(x) // 20])
    flagged = cases.x >= cases.site.map(cuts)
    assert solution.objective == Fraction(
        int(flagged[cases.k == "well"].sum()), int((cases.k == "well").sum())
    )
    assert len(str(solution).splitlines()) < 70 and "2,500 groups" in str(solution)
    assert len(solution.rule.to_frame().query("decision == 'ill'")) == 2500
    decidsl.Rule(solution.rule._policy).save(tmp_path / "rule.json")
    assert (tmp_path / "rule.json").stat().st_size < 500_000
    decided = decidsl.load_rule(tmp_path / "rule.json").predict(cases)
    assert ((decided == "ill") == flagged)[cases.k == "well"].all()


def test_a_conflict_at_one_of_many_sites_names_it():
    cases = sites(300, 120_000)
    cases.loc[cases.site == 123, "x"] *= -1
    spec = decidsl.loads(BY_SITE + "subject to error(well) <= 90% for all site", data={"cases.csv": cases})
    found = spec.solve().to_dict()
    assert found["status"] == "infeasible"
    assert [found["constraints"][n]["at"] for n in found["clash"]["constraints"]] == [{"site": "123"}] * 2
    assert "No fewer limits conflict." in found["explanation"]


def test_unseen_values_get_otherwise_as_far_as_the_order_allows(in_cells):
    cases = frame([("well", "A", 1), ("ill", "A", 5), ("well", "B", 3), ("ill", "B", 8)])
    new = frame([("", "A", 0), ("", "A", 3), ("", "A", 9), ("", "B", 5), ("", "B", 3), ("", "C", 0)])
    usual = decidsl.loads(BY_SITE + "otherwise decide well", data={"cases.csv": cases}).solve()
    assert list(usual.rule.predict(new)) == ["well", "well", "ill", "well", "well", "well"]
    wary = decidsl.loads(BY_SITE + "otherwise decide ill", data={"cases.csv": cases}).solve()
    assert list(wary.rule.predict(new)) == ["well", "ill", "ill", "ill", "well", "ill"]


def test_every_output_works_on_cells(in_cells, tmp_path):
    cases = sites(3, 300)
    spec = decidsl.loads("param most = 5%\n" + BY_SITE.replace("<= 5%", "<= most"), data={"cases.csv": cases})
    solution = spec.solve()
    solution.save_report(tmp_path / "report.html")
    assert "The cut-offs by group" in (tmp_path / "report.html").read_text()
    assert "no working" in solution.working() and "CASE" in solution.rule.to_sql() and "x" in str(spec)
    assert sum(map(len, solution.partition.values())) == 300
    assert spec.evaluate(solution.rule, data=cases).objective == solution.objective
    wells = cases[cases.k == "well"]
    assert spec.evaluate("if x >= 1 then ill else well").objective == Fraction(
        int((wells.x >= 1).sum()), len(wells)
    )
    assert "not increasing in x" in str(spec.evaluate("if x >= 1 then well else ill"))
    assert "error(well)" in str(spec.validate(folds=2)) and "error(well)" in str(
        spec.sweep({"most": [0.1, 0.2]})
    )
    assert spec.to_cvxpy(randomized=True).problem.solve("HIGHS") <= solution.objective + 1e-9


def test_the_frozen_sample_opens():
    frozen = Path(__file__).parents[1] / "frozen"
    verdict = decidsl.verify(frozen / "certificate-3-cells.json", rule=frozen / "rule-3-cells.json")
    assert verdict.valid and "scans/windows.py" in str(verdict)


@pytest.mark.parametrize("runs", [["ill", "well", "ill"], [None, "well", "ill"]])
def test_a_rule_that_differs_only_between_cells_is_rejected(in_cells, runs, tmp_path):
    cases = frame([("well", "A", 5), ("ill", "A", 7), ("well", "B", 1), ("ill", "B", 3)])
    solution = decidsl.loads(BY_SITE, data={"cases.csv": cases}).solve()
    solution.certificate().save(tmp_path / "proof.json")
    solution.rule.save(tmp_path / "rule.json")
    record = json.loads((tmp_path / "rule.json").read_text())
    assert record["strategy"] == ["well", "well", "ill", "well", "ill", "ill"]
    (tmp_path / "rule.json").write_text(json.dumps(record | {"strategy": [*runs, "well", "ill", "ill"]}))
    verdict = decidsl.verify(tmp_path / "proof.json", rule=tmp_path / "rule.json")
    assert not verdict.valid and "cells" in str(verdict)


def test_a_reversed_trend_is_noticed(in_cells):
    text = BY_SITE.replace("increasing", "decreasing")
    assert "d increasing in x" in str(decidsl.loads(text, data={"cases.csv": sites(3, 300)}).solve())


def test_a_site_with_no_case_of_a_state_is_named(in_cells):
    cases = frame([("well", "A", 1), ("ill", "A", 5), ("well", "B", 3)])
    with pytest.raises(decidsl.SpecError, match="no cases for k = ill, site = B"):
        decidsl.loads(BY_SITE.replace("p(x, site, k)", "p(x | site, k)"), data={"cases.csv": cases})
    with pytest.raises(decidsl.SpecError, match=r"probability zero for .*site = B"):
        decidsl.loads(BY_SITE, data={"cases.csv": cases})


@pytest.mark.parametrize("randomized", [False, True])
def test_three_decisions_at_many_sites_are_solved_site_by_site(randomized):
    cases = sites(30, 3000)
    cases["x"] -= cases.k == "ill"
    text = BY_SITE.replace("minimize error(well)", "decisions: well, review, ill\nminimize P(decide review)")
    text = text.replace("error(ill) <= 5% for all site", "error <= 10% for all site, k")
    solution = decidsl.loads(text, data={"cases.csv": cases}).solve(randomized=randomized, time_limit=20)
    reviewed = 0
    for _, group in cases.groupby("site"):
        ill, well = (np.sort(group.x[group.k == state]) for state in ("ill", "well"))
        reviewed += int(group.x.between(ill[len(ill) // 10], well[-1 - len(well) // 10]).sum())
    assert solution.status == "optimal"
    assert (
        reviewed * 0.8 < solution.objective * 3000 < reviewed
        if randomized
        else solution.objective * 3000 == reviewed
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_pooled_limit_beside_a_gap_agrees_with_highs(seed, in_cells, tmp_path):
    limits = f"{SPREAD.format('ill', '10%')}\nsubject to error(ill) <= 12%\n"
    limits += "subject to error(well) <= 40% for all site"
    spec = decidsl.loads(
        BY_SITE.replace("error(ill) <= 5% for all site", limits), data={"cases.csv": sites(4, 240, seed)}
    )
    solution = spec.solve(gap=0)
    optimum = spec.to_cvxpy().problem.solve("HIGHS", mip_rel_gap=0)
    assert (math.inf if solution.objective is None else solution.objective) == pytest.approx(optimum)
    check_proof(solution, spec, tmp_path)
    if solution.objective is not None:
        proof = json.loads((tmp_path / "proof.json").read_text())
        proof["claims"][0] |= {"bound": str(solution.objective + Fraction(1, 10**6)), "scan": True}
        (tmp_path / "proof.json").write_text(json.dumps(proof))
        assert "a scan finds" in str(decidsl.verify(tmp_path / "proof.json"))
