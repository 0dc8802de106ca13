"""Which argument is used, and what it gives. All data but the breast cancer cases are made up."""

from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import precision_recall_curve

import decidsl
from decidsl.api import pipeline
from decidsl.model.answer import Answer
from decidsl.present.sentences.promise import promise_sentences

SPECS = Path(__file__).parents[2] / "specs"
HEAD = 'states: ok, bad\nobservations x: bins distinct\nsamples p(x | k) from "c"\nminimize error(ok)\n'
ORDER = "subject to d increasing in x\n"
LIMIT = "subject to error(bad) <= 5% with confidence 95%\n"
CUT_OFF = HEAD + ORDER + LIMIT


def cases(bad, ok=40, shift=2.0, seed=0):
    rng = np.random.default_rng(seed)
    x = np.round(np.append(rng.normal(0, 1, ok), rng.normal(shift, 1, bad)), 4)
    return {"x": x, "k": np.array(["ok"] * ok + ["bad"] * bad), "site": rng.choice(["n", "s"], ok + bad)}


def solved(text, rows, **options):
    return decidsl.loads(text, data={"c": rows}).solve(**options)


def said(solution):
    return " ".join(promise_sentences(solution._task, solution._answer.promise))


def test_breast_cancer():
    data = load_breast_cancer()
    x, ill = data.data[:, list(data.feature_names).index("worst concave points")], data.target == 0
    ranked = np.sort(x[ill])
    misses = max(k for k in range(212) if stats.binom.cdf(k, 212, 0.05) <= 0.05)
    precision, recall, cuts = precision_recall_curve(ill, x)
    best = np.flatnonzero(precision >= 0.95)[0]
    expected = {
        "": ((x[~ill] < ranked[10]).mean(), 0.8459383754, None),
        "_confident": ((x[~ill] < ranked[misses]).mean(), 0.6722689076, ranked[misses]),
        "_precision": (recall[best], 0.820754717, cuts[best]),
    }
    assert (misses, ranked[misses], cuts[best]) == (5, 0.08737, 0.1456)
    for suffix, (value, published, cut) in expected.items():
        solution = decidsl.load(SPECS / f"breast_cancer{suffix}.dec").solve()
        assert float(solution.objective) == value == pytest.approx(published, abs=1e-10)
        assert cut is None or f"if points >= {cut}: malignant" in str(solution.rule)


def test_59_cases_are_enough_and_58_are_not():
    rows = cases(59)
    solution = solved(CUT_OFF, rows)
    [limit] = solution._task.limits
    assert (limit.bound.constant, limit.stated) == (0, F(1, 20))
    assert set(solution.rule.predict(rows)[40:]) == {"bad"}
    refusal = solved(CUT_OFF, cases(58))
    assert (refusal.status, refusal._answer.proofs, refusal._answer.conflict) == ("infeasible", (), None)
    assert "at least 59 cases with no error among them, and there are 58" in said(refusal)


@pytest.mark.parametrize(
    ("text", "risk", "size"),
    [
        (CUT_OFF, 0.05, 1),
        (HEAD + ORDER + "subject to P(decide bad | bad) >= 95% with confidence 95%", 0.05, 1),
        (CUT_OFF.replace("distinct", "distinct, missing"), 0.05, 2),
        (CUT_OFF + "subject to error(ok) <= 90% with confidence 99.9%", 0.001, 2),
        (CUT_OFF.replace("p(x | k)", "p(x, k)"), 0.05, 1),
    ],
)
def test_the_risk_is_shared_among_families_at_the_highest_confidence(text, risk, size):
    limit = solved(text, cases(1000))._task.limits[0]
    share = limit.bound.constant if limit.operator == "<=" else 1 - limit.bound.constant
    assert share * 1000 == max(k for k in range(99) if stats.binom.cdf(k, 1000, 0.05) <= risk / size)


def test_each_site_has_its_own_cut_off_and_its_share_of_the_risk():
    rows = cases(700)
    text = CUT_OFF.replace("| k)", "| k, site)").replace("5% with", "5% for all site with")
    solution = solved(text.replace("minimize", "observations site: n, s\nminimize sum over site of"), rows)
    for site, limit in zip("ns", solution._task.limits, strict=True):
        size = int(((rows["site"] == site) & (rows["k"] == "bad")).sum())
        assert limit.bound.constant * size == stats.binom.ppf(0.025, size, 0.05) - 1


def test_a_random_site_needs_no_cases_held_out_though_the_objective_pools_the_sites():
    rows = cases(700)
    text = CUT_OFF.replace("p(x | k)", "p(x, site | k)").replace("5% with", "5% for all site with")
    solution = solved(text + "observations site: n, s", rows)
    for site, limit in zip("ns", solution._task.limits, strict=True):
        size = int(((rows["site"] == site) & (rows["k"] == "bad")).sum())
        assert limit.bound.constant * size == stats.binom.ppf(0.025, size, 0.05) - 1


@pytest.mark.parametrize(
    "text",
    [
        HEAD.replace("distinct", "0, 1, 2") + LIMIT,
        CUT_OFF + "randomized\nsubject to error(ok) = 10%",
        HEAD.replace("x | k", "x, k").replace("distinct", "distinct, missing")
        + ORDER
        + "subject to P(bad | decide bad) >= 80% with confidence 95%",
    ],
    ids=["free", "lots", "precision"],
)
def test_cases_are_held_out_where_the_rule_is_no_cut_off(text, tmp_path):
    spec = decidsl.loads(text, data={"c": cases(500, 300, shift=4)})
    solution = spec.solve(seed=3)
    assert solution.status == "optimal"
    assert "held out (seed 3)" in said(solution)
    assert sum(m.cases for m in solution._task.measures.each if len(m.given) == 1) < 480
    solution.certificate().save(tmp_path / "c.json")
    assert decidsl.verify(tmp_path / "c.json", spec).valid


def test_a_state_with_no_cases_does_not_make_two_states_look_like_one():
    text = HEAD.replace("x | k", "x, k") + ORDER + "subject to error <= 5% with confidence 95%"
    assert "held out" in said(solved(text, cases(0, 300)))


def test_the_counts_that_are_reported_are_those_of_the_rule():
    rows = cases(900, 300)
    solution = solved(HEAD.replace("distinct", "-1..4 step 0.5") + LIMIT + "otherwise decide bad", rows)
    missed = solution.rule.predict(rows)[300:].count("ok")
    training = solution._task.measures.each[1].cases
    faults, held = int(missed - solution._answer.rates[1][0] * training), 900 - training
    assert f"had {faults} errors among {held} held-out cases" in said(solution)
    assert stats.binom.cdf(faults, held, 0.05) <= 0.05


def test_a_partition_that_memorises_is_not_returned():
    refusal = solved(HEAD + LIMIT, cases(300, 300, shift=0))
    assert refusal.status == "infeasible"
    assert "the first candidate failed" in said(refusal)


def test_a_case_with_no_decision_counts_as_a_fault():
    rows = {"x": [f"v{i}" for i in range(400)] + ["w"] * 50, "k": ["bad"] * 400 + ["ok"] * 50}
    text = HEAD.replace("ok, bad", "bad, ok").replace(": bins distinct", "") + LIMIT
    assert solved(text, rows).status == "infeasible"
    assert solved(text + "otherwise decide bad", rows).objective == 0


def test_no_cut_off_falls_on_a_value_that_was_only_held_out():
    text = CUT_OFF.replace(": bins distinct", "") + "randomized\nsubject to error(ok) = 60%"
    for seed in range(4):
        solution = solved(text, cases(300, 100, shift=3, seed=seed), seed=seed)
        changes = np.flatnonzero(np.diff(solution._answer.strategy.choice)) + 1
        assert len(changes) and solution._task.possible[changes].all()


@pytest.mark.parametrize(
    ("text", "bad", "words"),
    [
        (CUT_OFF.replace("5% with", "0 with"), 80, "No number of cases can show"),
        (HEAD + LIMIT, 40, "at least 59 cases held out, so about 118 in all"),
        (CUT_OFF + "subject to error(ok) <= 0.1%", 200, "even on these cases"),
        (CUT_OFF + "subject to error(ok) <= 45%", 80, "To allow 1 takes at least 93 cases"),
        (
            CUT_OFF + "subject to error(ok) = 0.1%\nrandomized",
            200,
            "even on the cases that are not held out",
        ),
    ],
)
def test_a_refusal_says_why(text, bad, words):
    refusal = solved(text, cases(bad, 400))
    assert refusal.status == "infeasible"
    assert words in said(refusal)
    assert "confidence is not reached" in str(refusal)


@pytest.mark.parametrize("text", [CUT_OFF, HEAD + LIMIT])
def test_running_out_of_time_is_not_a_refusal(text, monkeypatch):
    monkeypatch.setattr(pipeline, "solve_task", lambda task, settings: (task, Answer("unknown")))
    assert solved(text, cases(200)).status == "unknown"


def test_a_billion_counted_cases_lose_little_to_the_promise():
    rows = "".join(f"{x} {(50 - x) * 10**6} {x * 10**6}\n" for x in range(1, 50))
    text = (
        f"states: ok, bad\nobservations: 1..49\ncounts p(x | k) {{\nx ok bad\n{rows}}}\nminimize error(ok)\n"
    )
    promised = decidsl.loads(text + LIMIT + "randomized").solve().objective
    plain = decidsl.loads(text + "subject to error(bad) <= 5%\nrandomized").solve().objective
    assert abs(promised - plain) < 0.001
