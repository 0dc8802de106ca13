"""Random combinations of statements agree with a list of all strategies, under every command.

DECIDSL_TEST_SEEDS sets the number of tasks, and has some write their reports too.
"""

import csv
import io
import json
import os
import random
import re
import shlex
import sqlite3
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from pathlib import Path

import highspy
import pytest

from decidsl import SpecError, loads, verify
from decidsl.apps.cli.commands import decidsl
from decidsl.apps.cli.terminal import status_of
from decidsl.model.features import REFUSALS, Feature
from tests.language.test_any_input import mutated
from tests.oracle.combined import draw, with_features

WIDE = "DECIDSL_TEST_SEEDS" in os.environ
QUICK = 102, 103, 106, 112, 133, 135, 164, 169, 205, 209, 238, 11235, 19866  # these cover each statement
SEEDS = range(int(os.environ["DECIDSL_TEST_SEEDS"])) if WIDE else QUICK
NEAR = 2e-5  # covers the gap of a range or a continuous observation, and the reference's grid
FEATURES = {
    "lots": Feature.RANDOMIZED,
    "increasing": Feature.ORDER,
    "cuts": Feature.CUTS,
    "follows": Feature.LIKELIHOODS,
    "then": Feature.THEN,
    "ratio": Feature.RATIO,
    "plan": Feature.PLAN,
    "continuous": Feature.CONTINUOUS,
    "range": Feature.RANGE,
}
WORDS = [
    *("times(x)", "batches(x)", "after", "repeat", "optional", "fixed", "continuous", "least", "sqrt(2)"),
    *("z", "y", "0", "1", "1e9", "?u", "never", "always", "where", "abs(x - y)", "bins between"),
    *("around", "by", "nominal", "shift(2)", "subsets of k", "intervals of k", "size(d)", "in d"),
]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command. It gives its output, or None where it should refuse and does."""
    monkeypatch.chdir(tmp_path)

    def run(line, statuses=(0,), refused=False):
        capsys.readouterr()
        status, (out, err) = status_of(decidsl, shlex.split(line)), capsys.readouterr()
        assert status in ((2,) if refused else statuses), f"{line}\n{out}{err}"
        assert status != 2 or re.search(r"^\S+:\d+:\d+: error: ", err, re.MULTILINE), f"{line}\n{err}"
        return None if refused else out

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_combination(seed, run):
    check_combination(draw(seed), seed, run)


PAIRS = list(combinations(FEATURES, 2))


@pytest.mark.parametrize("pair", PAIRS, ids="+".join)
def test_every_pair_of_features_works_or_is_refused_from_the_table(pair, run):
    task = with_features(pair, seed := PAIRS.index(pair))
    listed = [refusal for refusal in REFUSALS if set(refusal.features) == {FEATURES[name] for name in pair}]
    assert bool(listed) == task.is_refused
    if not listed:
        check_combination(task, seed, run)
        return
    with pytest.raises(SpecError) as caught:
        loads(task.text)
    assert listed[0].reason in str(caught.value)


COUNTED = """states: a, b
observations x: bins distinct
samples p(x | k) from "cases"
prior k: a 1/2, b 1/2
subject to error(a) <= 30% with confidence 80%
"""
BESIDE_CONFIDENCE = {
    "lots": "minimize error(b)\nrandomized",
    "increasing": "minimize error(b)\nsubject to d increasing in x",
    "cuts": "minimize error(b)\nsubject to d has at most 1 cut in x",
    "follows": "minimize error(b)\nsubject to d follows likelihoods",
    "then": "minimize error(b)\nthen minimize error(a)",
    "ratio": "maximize P(b and decide b) / (1/2 + P(decide b))",
    "plan": "minimize error(b)\noptional x",
    "continuous": "minimize error(b)\nobservations y: continuous\ny ~ normal(if a then 0 else 1, 1)",
    "range": "interventions z: 0..1 continuous\nobservations y: 0, 1\ny ~ binomial(1, z)\n"
    "minimize max over z of error(b)",
}


@pytest.mark.parametrize("feature", FEATURES)
def test_every_feature_beside_confidence(feature, tmp_path):
    """State a has the values 0 to 2, and b has 2 to 4. So the limit leaves 2 to a, and b's error is 1/3."""
    cases = {"k": ["a", "b"] * 600, "x": [value for i in range(600) for value in (i % 3, 2 + i % 3)]}
    pair, text = {Feature.CONFIDENCE, FEATURES[feature]}, COUNTED + BESIDE_CONFIDENCE[feature]
    if listed := [refusal for refusal in REFUSALS if set(refusal.features) == pair]:
        with pytest.raises(SpecError) as caught:
            loads(text, data={"cases": cases})
        assert listed[0].reason in str(caught.value)
        return
    solution = (spec := loads(text, data={"cases": cases})).solve()
    decided = solution.rule.predict({"x": [0, 1, 2, 3, 4]}, key="x")
    assert decided[:2] + decided[3:] == ["a", "a", "b", "b"] and (feature == "lots" or decided[2] == "a")
    solution.certificate().save(tmp_path / "proof.json")
    assert verify(tmp_path / "proof.json", spec).valid


def test_the_manual_has_each_refusal_and_every_feature_is_paired():
    manual = (Path(__file__).parents[1] / "docs" / "limits.md").read_text()
    assert all(
        f"| {' with '.join(each.value for each in refusal.features)} |" in manual for refusal in REFUSALS
    )
    uses = {Feature.EXPORT, Feature.VALIDATE, Feature.NEW_CASES, Feature.CLASSIFIER}
    rough = {Feature.ROUGH, Feature.ROUGH_OBSERVATION, Feature.REPEAT}  # tests/rough pairs these
    forms = {Feature.FORM, Feature.DERIVED}  # and tests/forms these
    plans = {Feature.FIXED_BATCHES}  # and tests/plans this
    assert {*FEATURES.values(), Feature.CONFIDENCE, *rough, *forms, *plans} == set(Feature) - uses


def check_combination(task, seed, run):
    for name, text in (task.files | {"task.dec": task.text}).items():
        Path(name).write_text(text)
    if not run("check task.dec", refused=task.is_refused):
        run("solve task.dec", refused=True)
        return
    options = "--certificate proof.json --save rule.json" + " --report report.html" * (WIDE and seed % 7 == 0)
    answer = json.loads(run(f"solve task.dec --json {options}", (0, 1)))
    check_optimum(task, answer)
    solved = answer["status"] != "infeasible"
    verdict = json.loads(run("verify proof.json --json --spec task.dec" + " --rule rule.json" * solved))
    assert verdict["objective"] == answer["objective"]
    [check_working, check_sweep, check_export, check_score][seed % 4](task, answer, run)  # each solves again
    counted = (
        "samples" in task.features and not {"plan", "range", "rough"} & task.features and task.others == 1
    )
    run("validate task.dec --folds 2", (0, 1), refused=not counted)
    if solved:
        check_rule(task, answer, run)


def check_optimum(task, answer):
    best = task.optimum()
    # The reference has fewer edges than a continuous observation, and more rules than follow the likelihoods.
    may_beat = "continuous" in task.features
    may_trail = "follows" in task.features and "lots" not in task.features
    if answer["status"] == "infeasible":
        assert best is None or may_trail
        return
    value, excess = task.score(strategy := strategy_of(task, answer), edges_of(task, answer))
    assert may_beat or not any(map(task.is_forbidden, strategy))
    assert excess <= 1e-12 and value == pytest.approx(answer["objective"], abs=NEAR)
    if may_beat or may_trail:
        lead = (
            task.objectives[0].sign * (best[0] - answer["bound" if may_beat else "objective"]) if best else 0
        )
        assert may_trail or lead >= -NEAR
        assert may_beat or (best and lead <= NEAR)
        return
    assert answer["status"] == "optimal" and best and best[0] == pytest.approx(answer["objective"], abs=NEAR)
    later = [own["value"] for own in answer["then"]]
    assert later == pytest.approx(best[1:], abs=100 * NEAR)  # it gains from all slack in the first


def edges_of(task, answer):
    """An answer has only the edges that it picked, or cut at."""
    return [float(re.sub(r"^>=|\.\..*", "", label)) for label in answer["observations"].get("x", [])[1:]]


def choices_of(task, answer):
    """The decision or random choice at each point, also where the answer leaves out a `y` that it does not
    cut."""
    return [
        own for own in answer["strategy"] for _ in range(1 if "y" in answer["observations"] else task.others)
    ]


def strategy_of(task, answer):
    """How many sequences of draws stop at each point with each decision, as the JSON says."""
    if not task.plan:
        points = product(range(len(edges_of(task, answer)) + 1), range(task.others))
        lots = [own if isinstance(own, dict) else {own: 1} for own in choices_of(task, answer)]
        return {
            (point, task.decisions.index(d)): float(Fraction(chance))
            for point, lot in zip(points, lots, strict=True)
            for d, chance in lot.items()
        }
    if task.schedules:
        sizes = {sum(point_of(task, answer, each)[1][0]) for each in answer["plan"] if each["batches"]}
        first, total = [*sorted(sizes), max(sizes, default=1) + 1, 2][:2] if sizes else (1, 2)
        task.plan = replace(task.plan, sizes=[first, total - first])
    steps = {point_of(task, answer, own): own["do"] for own in answer["plan"]}
    stops, paths = Counter(), [(root, 1) for root in task.plan.roots()]
    for point, mass in paths:
        step = steps[point]
        for own in step if isinstance(step, list) else [{"chance": 1, "do": step}]:
            share, do = mass * float(Fraction(own["chance"])), own["do"]
            if isinstance(do, str):
                stops[point, task.decisions.index(do)] += share
                continue
            times = task.plan.times(point)
            times["xy".index(do["observe"])] += do.get("times", 1)
            moves = [move for move in task.plan.actions(point) if isinstance(move, tuple)]
            [move] = [move for move in moves if task.plan.times(move[0]) == times]
            paths += [(child, share) for child in move]
    return stops


def point_of(task, answer, entry):
    seen, labels = entry["seen"], answer["observations"]
    if task.plan.is_optional:
        return 0, tuple(labels[name].index(seen[name]) if name in seen else None for name in "xy")
    batches = entry.get("by_batch", [seen.get("x", {})])
    counts = [tuple(own.get(label, 0) for label in labels["x"]) for own in batches]
    return int(seen.get("y", 0)), tuple(filter(any, counts))


def check_working(task, answer, run):
    assert "\nWorking\n" in run("solve task.dec --working", (0, 1))


def check_sweep(task, answer, run):
    [point] = json.loads(run(f"sweep task.dec level={task.limits[0][1]} --json", (0, 1)))
    assert point["objective"] == pytest.approx(answer["objective"], abs=NEAR)


def check_score(task, answer, run):
    if answer["objective"] is not None:
        score = json.loads(run("evaluate task.dec rule.json --json"))
        assert score["objective"] == pytest.approx(answer["objective"], abs=1e-9)


def check_export(task, answer, run):
    shapes = {"cuts", "continuous", "form"} | (set() if "lots" in task.features else {"follows"})
    refused = bool(shapes & task.features) or bool(task.objectives[0].denominator or task.schedules)
    if run("export task.dec -o task.lp", refused=refused) is None:
        return
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel("task.lp")
    highs.run()
    solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    assert (highs.getObjectiveValue() if solved else None) == pytest.approx(answer["objective"], abs=1e-3)


def check_rule(task, answer, run):
    """`apply` and the SQL decide as the JSON says."""
    edges = edges_of(task, answer)
    rows = list(product([edges[0] - 1, *edges] if edges else [0], range(task.others)))
    Path("rows.csv").write_text("id,x,y\n" + "".join(f"{i},{x},{y}\n" for i, (x, y) in enumerate(rows)))
    applied = [
        row["decision"] for row in csv.DictReader(io.StringIO(run("apply rule.json rows.csv --key id")))
    ]
    lots = not task.plan and any(isinstance(own, dict) for own in answer["strategy"])
    sql = run("sql rule.json", refused=bool(task.plan) or lots)
    if task.plan:
        assert len(applied) == len(rows) and set(applied) <= {*task.decisions, "observe x", "observe y"}
        return
    assert all(d in own for d, own in zip(applied, choices_of(task, answer), strict=True))
    if sql:
        database = sqlite3.connect(":memory:")
        query = f"select {sql} from (select ? as x, ? as y)"
        assert [database.execute(query, row).fetchone()[0] or "" for row in rows] == applied
        database.close()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_changed_spec_gets_an_answer_or_a_located_error(seed, run):
    task, rng = draw(seed), random.Random(seed)
    for name, text in task.files.items():
        Path(name).write_text(text)
    for _ in range(2):
        Path("task.dec").write_text(text := mutated(task.text, WORDS, rng), errors="replace")
        print(ascii(text))  # shown when the test fails
        is_sound = run("check task.dec", (0, 2))
        if is_sound and WIDE:
            run("solve task.dec --time-limit 2 --certificate proof.json", (0, 1, 2, 3))
        if (proof := Path("proof.json")).exists():
            run("verify proof.json --spec task.dec")
            proof.unlink()
