"""Samples are drawn from known distributions, and the true rates of the rules returned are worked out.

DECIDSL_TEST_ROUNDS multiplies the number of samples; `pytest -s` prints the counts.
"""

import os
from dataclasses import dataclass
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import stats

import decidsl
from decidsl.solve.reductions.confidence import promise

ROUNDS = int(os.environ.get("DECIDSL_TEST_ROUNDS", 1))
RISK = 0.2  # high, so that few samples can show a breach of it
VALUES = np.arange(-80, 121) / 20
HEAD = 'states: ok, bad\nobservations x: bins {}\nsamples p({}) from "c"\n'
SITES = "observations site: n, s\n"
ORDER = "subject to d increasing in x\n"


def family(mean):
    weights = stats.norm.pdf(VALUES, mean)
    return weights / weights.sum()


FAMILIES = {
    ("ok", "n"): family(0),
    ("bad", "n"): family(2),
    ("ok", "s"): family(0.5),
    ("bad", "s"): family(2.7),
}


@dataclass(frozen=True)
class World:
    spec: str
    size: int  # cases of each state at each site
    samples: int
    broken: object  # from the true chance of `bad` for each state and site
    sites: str = "n"


WORLDS = {
    "a cut-off": World(
        HEAD.format("distinct", "x | k") + ORDER + "minimize error(ok)\nsubject to error(bad) <= 10% $",
        60,
        40,
        lambda p: p["bad", "n"] < 0.9,
    ),
    "cut-offs for two limits at two sites": World(
        HEAD.format("distinct", "x | k, site")
        + f"{SITES}{ORDER}"
        + "minimize sum over site of error(ok)\nsubject to error(bad) <= 10% for all site $\n"
        + "subject to error(ok) <= 55% for all site $",
        80,
        20,
        lambda p: any(p["bad", s] < 0.9 or p["ok", s] > 0.55 for s in "ns"),
        "ns",
    ),
    "a free partition for two limits at two sites": World(
        HEAD.format("-0.5..2.5 step 0.5", "x | k, site")
        + f"{SITES}otherwise decide bad\n"
        + "minimize sum over site of error(ok)\nsubject to error(bad) <= 15% for all site $\n"
        + "subject to error(ok) <= 60% for all site $",
        150,
        6,
        lambda p: any(p["bad", s] < 0.85 or p["ok", s] > 0.6 for s in "ns"),
        "ns",
    ),
    "lots": World(
        HEAD.format("0, 1, 2", "x | k") + "randomized\nminimize error(ok)\nsubject to error(bad) <= 10% $",
        150,
        10,
        lambda p: p["bad", "n"] < 0.9,
    ),
    "precision of a cut-off": World(
        HEAD.format("distinct", "x, k")
        + f"{ORDER}minimize error(bad)\nsubject to P(bad | decide bad) >= 80% $",
        150,
        20,
        lambda p: p["bad", "n"] < 0.8 * (p["bad", "n"] + p["ok", "n"]),
    ),
    "precision at a stated prevalence": World(
        HEAD.format("distinct", "x | k")
        + f"{ORDER}prior: ok 0.8, bad 0.2\nminimize error(bad)\nsubject to P(bad | decide bad) >= 50% $",
        150,
        6,
        lambda p: 0.2 * p["bad", "n"] < 0.8 * p["ok", "n"],
    ),
    "precision of a free partition": World(
        HEAD.format("-0.5..2.5 step 0.5", "x, k")
        + "otherwise decide ok\nminimize error(bad)\nsubject to P(bad | decide bad) >= 80% $",
        150,
        4,
        lambda p: p["bad", "n"] < 0.8 * (p["bad", "n"] + p["ok", "n"]),
    ),
}


def true_rates(solution, sites):
    """Read from the JSON answer, with no help from the code that applies rules."""
    answer = solution.to_dict()
    entries = [e if isinstance(e, dict) else {e: "1"} for e in answer["strategy"]]
    chances = np.array([float(F(entry.get("bad", "0"))) for entry in entries]).reshape(-1, len(sites))
    edges = [float(label.removeprefix(">=").split("..")[0]) for label in answer["observations"]["x"][1:]]
    bins = np.searchsorted(edges, VALUES, side="right")
    return {(k, s): FAMILIES[k, s] @ chances[bins, i] for k in ("ok", "bad") for i, s in enumerate(sites)}


def simulate(world, confidence, samples):
    returned = broken = 0
    for seed in range(samples):
        rng, groups = np.random.default_rng(seed), [key for key in FAMILIES if key[1] in world.sites]
        drawn = rng.integers(len(groups), size=world.size * len(groups))
        values = np.array([rng.choice(VALUES, len(drawn), p=FAMILIES[group]) for group in groups])
        rows = {"x": values[drawn, np.arange(len(drawn))], "k": [groups[g][0] for g in drawn]}
        rows["site"] = [groups[g][1] for g in drawn]
        solution = decidsl.loads(world.spec.replace("$", confidence), data={"c": rows}).solve()
        if solution.status == "optimal":
            returned += 1
            broken += bool(world.broken(true_rates(solution, world.sites)))
    return returned, broken


@pytest.mark.parametrize("name", WORLDS)
def test_the_promise_holds(name):
    samples = WORLDS[name].samples * ROUNDS
    returned, broken = simulate(WORLDS[name], f"with confidence {1 - RISK}", samples)
    print(f"\n{name}: {samples} samples, {returned} rules, {broken} break a limit")
    assert returned > samples / 3
    assert stats.binomtest(broken, samples, RISK, alternative="greater").pvalue > 0.05


def test_without_the_promise_the_same_check_fails():
    samples = WORLDS["a cut-off"].samples * ROUNDS
    returned, broken = simulate(WORLDS["a cut-off"], "", samples)
    print(f"\na cut-off, with no confidence: {samples} samples, {returned} rules, {broken} break a limit")
    assert stats.binomtest(broken, samples, RISK, alternative="greater").pvalue < 0.01


def precise(rows, confidence):
    goal = f"minimize error(bad)\nsubject to P(bad | decide bad) >= 90% with confidence {confidence}"
    return decidsl.loads(HEAD.format("distinct", "x, k") + ORDER + goal, data={"c": rows}).solve()


def test_the_promise_holds_where_every_cut_off_just_misses_its_precision():
    """The worst case: x says nothing, and 89.9% of the cases are bad."""
    samples, rng = 20 * ROUNDS, np.random.default_rng(0)
    drawn = (
        {"x": np.arange(200), "k": rng.choice(["ok", "bad"], 200, p=[0.101, 0.899])} for _ in range(samples)
    )
    broken = sum(precise(rows, 1 - RISK).status == "optimal" for rows in drawn)
    print(f"\nevery cut-off just misses its precision: {samples} samples, {broken} rules, which all break it")
    assert stats.binomtest(broken, samples, RISK, alternative="greater").pvalue > 0.05


def recalls(samples):
    """The true recall at a precision of 90% on 1,000 cases, of which 30% are bad; 0 for no rule."""
    for seed in range(samples):
        rng = np.random.default_rng(seed)
        bad = rng.random(1000) < 0.3
        x = np.where(bad, *(rng.choice(VALUES, 1000, p=family(mean)) for mean in (2.3, 0)))
        solution = precise({"x": x, "k": np.where(bad, "bad", "ok")}, 0.95)
        found = solution.status == "optimal"
        yield family(2.3) @ (np.array(solution.rule.predict({"x": VALUES})) == "bad") if found else 0


@pytest.mark.parametrize("held_out", [False, True][: min(ROUNDS, 2)])
def test_the_power_for_a_precision(held_out, monkeypatch):
    """Holding cases out is slow, and is run only for comparison."""
    if held_out:
        monkeypatch.setattr(promise, "on_all_cases", lambda task: None)
    found = np.array(list(recalls((5 if held_out else 20) * ROUNDS)))
    print(
        f"\nheld out {held_out}: {len(found)} samples, recall {found.mean():.3f}, no rule {sum(found == 0)}"
    )
    assert (found.mean() > 0.4) != held_out


def counts_of(missed, alarms):
    table = f"counts p(x | k) {{\nk neg pos\nwell {300 - alarms} {alarms}\nill {missed} {300 - missed}\n}}\n"
    goal = "minimize error(well)\nsubject to error(ill) <= 10% with confidence 80%"
    return decidsl.loads("states: well, ill\nobservations: neg, pos\n" + table + goal)


def test_the_promise_holds_for_counts():
    """Only the rule that trusts `neg` breaks the limit: it misses 10.1%."""
    samples = np.random.default_rng(0).binomial(300, (0.101, 0.35), (20 * ROUNDS, 2))
    solutions = [counts_of(*sample).solve() for sample in samples]
    returned = [solution for solution in solutions if solution.status == "optimal"]
    broken = sum(bool(solution.partition["well"]) for solution in returned)
    print(f"\ncounts: {len(samples)} samples, {len(returned)} rules, {broken} break a limit")
    assert len(returned) > len(samples) / 3
    assert stats.binomtest(broken, len(samples), RISK, alternative="greater").pvalue > 0.05
