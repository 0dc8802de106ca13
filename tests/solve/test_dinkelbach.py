"""Objectives that are ratios, against the enumeration of all partitions. The counts are made up."""

import copy
import itertools
import os
from fractions import Fraction as F

import numpy as np
import pytest

import decidsl
from decidsl.checker import fields, kernel, terms
from decidsl.solve.reductions import ratio as dinkelbach

SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", 1))
TP, FP = "P(ill and decide ill)", "P(well and decide ill)"
# The objective, and its two sides from the shares of true positives, false positives and the ill.
GOALS = {
    "F1": (f"maximize 2 * {TP} / (P(ill) + P(decide ill))", lambda t, f, p: (2 * t, p + t + f)),
    "precision": ("maximize P(ill | decide ill)", lambda t, f, p: (t, t + f)),
    "scaled": ("minimize 100 - 100 * P(well | decide well)", lambda t, f, p: (100 * (p - t), 1 - t - f)),
}
SHAPES = {
    "": lambda own: True,
    "subject to d increasing in x": lambda own: list(own) == sorted(own),
    "subject to d has at most 2 cuts in x": lambda own: np.count_nonzero(np.diff(own)) <= 2,
}
COUNTS = [[9, 7, 3, 2, 0, 0], [1, 2, 4, 3, 2, 1]]
F1, PRECISION = GOALS["F1"][0], GOALS["precision"][0]


def spec(counts, *lines):
    rows = "\n".join(f"{k} {' '.join(map(str, row))}" for k, row in zip(("well", "ill"), counts, strict=True))
    labels = " ".join(map(str, range(1, len(counts[0]) + 1)))
    head = f"states: well, ill\nobservations: 1..{len(counts[0])}\ncounts p(k, x) {{\nk {labels}\n{rows}\n}}"
    return decidsl.loads("\n".join([head, *lines]))


def shares(counts, allowed=lambda own: True):
    well, ill = np.array(counts)
    total = int(well.sum() + ill.sum())
    for own in filter(allowed, itertools.product((0, 1), repeat=len(well))):
        yield F(int(ill @ own), total), F(int(well @ own), total), F(int(ill.sum()), total)


def proven(solution):
    """The certificate holds, and no longer does with the first bound moved past the value."""
    record = solution.certificate()._record
    checked = kernel.check(record)
    assert (checked.claims[0].value, checked.claims[0].bound) == (solution.objective, solution.bound)
    forged, sign = copy.deepcopy(record), terms.SIGNS[checked.task.objectives[0].sense]
    for bound in (str(solution.objective + sign * F(1, 10**12)), None):
        forged["claims"][0]["bound"] = bound
        with pytest.raises(fields.Rejected):
            kernel.check(forged)
    return checked


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("goal", GOALS)
def test_against_enumeration(goal, shape, seed):
    rng = np.random.default_rng([seed, len(goal), len(shape)])
    counts, (line, sides) = (rng.integers(0, 30, (2, 7)) + np.eye(2, 7, dtype=int)).tolist(), GOALS[goal]
    limits = [f"subject to {TP} >= 15%", f"subject to {FP} <= 25%"][: (seed + 1) % 3]
    kept = [
        sides(t, f, p)
        for t, f, p in shares(counts, SHAPES[shape])
        if all([t >= F(15, 100), f <= F(1, 4)][: len(limits)])
    ]
    values = [top / bottom for top, bottom in kept if bottom]
    solution = spec(counts, line, shape, *limits).solve()
    assert str(solution) and solution.working()
    if not values:
        assert solution.status == "infeasible"
        assert kernel.check(solution.certificate()._record).claims[0].bound is None
        return
    best = (max if line.startswith("max") else min)(values)
    assert (solution.status, solution.objective, solution.bound) == ("optimal", best, best)
    proven(solution)


def test_by_lot():
    """The two pure labels, and then 1.4 of the 3 ill cases at 4, with 14/15 of a well one."""
    limit = "subject to P(decide ill | ill) >= 44 / 130"
    solution = spec(COUNTS, PRECISION, limit).solve(randomized=True)
    assert solution.objective == solution.bound == F(44, 10) / (F(44, 10) + F(14, 15))
    proven(solution)
    partition = spec(COUNTS, PRECISION, limit).solve()
    assert partition.to_dict()["relaxation"] == float(solution.objective)
    assert partition.to_dict()["constraints"][0]["price"] is None


def test_a_rule_that_follows_the_likelihoods():
    solution = spec(COUNTS, F1, "subject to d follows likelihoods").solve()
    assert solution.objective == max(2 * t / (p + t + f) for t, f, p in shares(COUNTS))
    proven(solution)


def test_a_gap_is_proven_where_a_few_nodes_do_not_close_it(monkeypatch):
    monkeypatch.setattr(dinkelbach, "TIE_NODES", 1)
    counts = np.random.default_rng(1).integers(50, 99, (2, 11)).tolist()
    solution = spec(counts, F1, f"subject to {FP} <= 20%").solve(gap="1%")
    best = max(2 * t / (p + t + f) for t, f, p in shares(counts) if f <= F(1, 5))
    assert solution.objective <= best <= solution.bound <= solution.objective * F(101, 100)
    proven(solution)


@pytest.mark.parametrize("lots", [False, True])
def test_then(lots):
    after = spec(COUNTS, PRECISION, f"then maximize {TP}").solve(randomized=lots)
    assert [claim.bound for claim in proven(after).claims] == [1, F(3, 34)]
    before = spec(COUNTS, f"minimize {FP}", f"then {F1}").solve(randomized=lots)
    assert [claim.bound for claim in proven(before).claims] == [0, F(6, 16)]
    tied = spec(COUNTS, PRECISION, f"then minimize {FP}").solve(randomized=lots)
    assert tied.partition["ill"] == ["5", "6"]
    assert str(after) and str(before) and str(tied)


@pytest.mark.parametrize("lots", [False, True])
def test_strategies_that_give_nothing_over_nothing_are_left_out(lots):
    solution = spec(COUNTS, PRECISION, "subject to P(decide ill) <= 0").solve(randomized=lots)
    assert solution.status == "infeasible"
    assert "a value other than 0/0" in str(solution)
    assert kernel.check(solution.certificate()._record).claims[0].bound is None


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([f"maximize {TP} / {FP}"], "divides by zero for a strategy"),
        ([f"minimize {TP} / {FP}"], "divides by zero for a strategy"),
        ([f"minimize {TP} / ({FP} - 0.1)"], "negative for some strategies"),
        ([f"minimize max({TP}, {FP}) / (1 + {FP})"], "not linear"),
        (["minimize P(decide ill)", f"then {PRECISION}"], "wherever the objectives before it are best"),
        ([PRECISION, "then minimize P(decide ill)"], "where the objectives after it are best"),
    ],
)
def test_errors(lines, words):
    with pytest.raises(decidsl.SpecError, match=words):
        spec(COUNTS, *lines).solve()


def test_a_limit_can_keep_the_denominator_from_zero():
    solution = spec(COUNTS, f"maximize {TP} / {FP}", f"subject to {TP} >= 4 / 34").solve()
    assert solution.objective == max(t / f for t, f, _ in shares(COUNTS) if t >= F(4, 34))


def test_a_forged_denominator_is_rejected(tmp_path):
    task = spec(COUNTS, F1)
    record = copy.deepcopy((solution := task.solve()).certificate()._record)
    record["task"]["objectives"][0]["given"]["constant"] = "-1/100"
    with pytest.raises(fields.Rejected, match="could be negative"):
        kernel.check(record)
    solution.certificate().save(path := tmp_path / "proof.json")
    assert decidsl.verify(path, task).valid
    assert not decidsl.verify(path, spec(COUNTS, F1.replace("(P(ill) +", "(2 * P(ill) +"))).valid


def test_the_other_commands(tmp_path):
    task = spec(COUNTS, "param least = 0", PRECISION, f"subject to {TP} >= least")
    assert [row["objective"] for row in task.sweep({"least": ["0", "13/34"]}).to_dicts()] == [1, 13 / 34]
    score = task.evaluate("if x >= 4 then ill else well")
    assert (score.objective, score.optimum) == (F(6, 8), 1)
    task.solve().save_report(tmp_path / "report.html")
    assert "Dinkelbach" in (tmp_path / "report.html").read_text()
    with pytest.raises(decidsl.SpecError, match="no value for this rule"):
        task.evaluate("if x >= 9 then ill else well")
    with pytest.raises(decidsl.SpecError, match="series of linear programs"):
        task.to_cvxpy()
