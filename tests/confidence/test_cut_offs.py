"""Random choices and precision on cut-offs, with no case held out. The cases are made up."""

import json
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import stats

import decidsl
from decidsl.solve.reductions.confidence import precision, promise

HEAD = 'states: ok, bad\nobservations x: bins distinct\nsamples p(x, k) from "c"\n'
ORDER = "subject to d increasing in x\n"
RECALL = HEAD + ORDER + "maximize P(decide bad | bad)\n"
SURE = "subject to sure: P(bad | decide bad) >= 90% with confidence 95%\n"
MISSED = "subject to P(decide ok | bad) <= 5% with confidence 95%\n"
STATED = RECALL.replace("x, k", "x | k") + "prior: ok 0.9, bad 0.1\n" + SURE.replace("90%", "50%")


def cases(seed=0, size=1000, shift=2.5):
    rng = np.random.default_rng(seed)
    bad = rng.random(size) < 0.4
    return {"x": np.round(rng.normal(shift * bad), 2), "k": np.where(bad, "bad", "ok")}


def load(text, rows):
    return decidsl.loads(text, data={"c": rows})


def counted(rows):
    """Faults and hits at or above each value, from the highest down."""
    above, bad = rows["x"] >= np.unique(rows["x"])[::-1, None], rows["k"] == "bad"
    return above[:, ~bad].sum(axis=1), above[:, bad].sum(axis=1)


def verdict(solution, spec, tmp_path, change=lambda record: None):
    solution.certificate().save(path := tmp_path / "proof.json")
    change(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))
    return decidsl.verify(path, spec)


def most_hits_in_order(rows):
    """The procedure of docs/confidence-theory.md for 1,000 cases, one cut-off at a time and in floats."""
    risks = {2: 0.045, 8: 0.0025, 32: 0.0025}
    starts = {int(np.argmax(stats.binom.cdf(k, np.arange(999), 0.1) <= r)): r for k, r in risks.items()}
    faults, hits = counted(rows)
    best, chances = 0, stats.binom.cdf(faults, faults + hits, 0.1)
    for size, risk in starts.items():
        for fault, hit, chance in zip(faults, hits, chances, strict=True):
            if fault + hit >= size and chance > risk + sum(r for s, r in starts.items() if size < s <= hit):
                break
            best = max(best, hit) if hit >= size else best
    return best


@pytest.mark.parametrize("mixed", [0, 4])
def test_precision_is_tested_in_order_on_all_the_cases(mixed, tmp_path):
    """Faults among the highest values end the first start, and a later one takes over."""
    rows = cases(shift=3.2)
    rows["k"][np.argsort(-rows["x"])[:mixed]] = "ok"
    solution = (spec := load(RECALL + SURE, rows)).solve()
    assert solution.objective * int((rows["k"] == "bad").sum()) == most_hits_in_order(rows) > 0
    assert "none held out" in " ".join(str(solution).split())
    assert verdict(solution, spec, tmp_path).valid


def test_either_end_and_either_direction():
    rows, expected = cases(), F(int(most_hits_in_order(cases())), int((cases()["k"] == "bad").sum()))
    falling = {**rows, "x": -rows["x"]}
    assert load((RECALL + SURE).replace("increasing", "decreasing"), falling).solve().objective == expected
    first = (
        (RECALL + SURE)
        .replace("ok, bad", "bad, ok")
        .replace("P(bad | decide bad) >= 90%", "P(ok | decide bad) <= 10%")
    )
    assert load(first, falling).solve().objective == expected


def test_a_precision_leaves_another_cut_off_alone():
    text = HEAD + ORDER + "decisions: ok, ask, bad\nminimize P(decide ask)\n" + SURE + MISSED
    spec, bad = load(text, cases(shift=2.2)), int((cases()["k"] == "bad").sum())
    first, second = (spec.solve(seed=seed).to_dict() for seed in (0, 1))
    assert first == second
    assert round(first["constraints"][1]["value"] * bad) <= stats.binom.ppf(0.025, bad, 0.05) - 1


def test_precision_at_a_stated_prevalence(tmp_path):
    faults, hits = counted(rows := cases())
    rates, each = np.arange(1, 20)[:, None] / 20, 0.05 / 38
    passes = (stats.binom.sf(hits - 1, hits[-1], rates) <= each) & (
        stats.binom.cdf(faults, faults[-1], rates / 9) <= each
    )
    solution = (spec := load(STATED, rows)).solve()
    assert solution.objective == F(int(hits[passes.any(axis=0)].max()), int(hits[-1]))
    assert "its two rates" in " ".join(str(solution).split())
    assert verdict(solution, spec, tmp_path).valid
    with pytest.raises(decidsl.SpecError, match="only where all limits are on cut-offs"):
        load(STATED.replace(ORDER, ""), rows).solve()


@pytest.mark.parametrize("text", [RECALL + SURE, STATED])
def test_a_refusal_names_the_limit(text):
    refusal = load(text, cases(size=200, shift=0.5)).solve()
    assert refusal.status == "infeasible"
    assert "passed at no cut-off on the 200 cases" in " ".join(str(refusal).split())


def test_verify_tests_the_cut_offs_again(tmp_path, monkeypatch):
    spec = load(RECALL + SURE, cases())
    with monkeypatch.context() as patch:
        patch.setattr(precision, "rules_out", lambda rate, faults, size, risk: faults <= rate * size)
        lax = spec.solve()
    assert not verdict(lax, spec, tmp_path).valid


@pytest.mark.parametrize("line", ["", "randomized\n", "subject to d follows likelihoods\n"])
def test_allowing_lots_does_not_make_the_answer_worse(line, tmp_path):
    text, rows = HEAD + ORDER + "minimize P(decide bad | ok)\n" + MISSED, cases(size=300)
    solution = (spec := load(text + line, rows)).solve(randomized=True)
    assert solution.partition == load(text, rows).solve().partition
    assert "Randomizing is allowed but not used" in str(solution)
    assert verdict(solution, spec, tmp_path).valid


def test_lots_at_the_order_statistic_bound_are_rejected(tmp_path, monkeypatch):
    spec = load(HEAD + ORDER + "minimize P(decide bad | ok)\n" + MISSED, cases(size=300))
    with monkeypatch.context() as patch:
        patch.setattr(
            promise,
            "within_bounds",
            lambda task, method: promise.tightened(
                task, claims := promise.claims_of(task), promise.allowed_rates(claims, method)
            ),
        )
        by_lot = spec.solve(randomized=True)
    assert "for partitions only" in str(verdict(by_lot, spec, tmp_path))
