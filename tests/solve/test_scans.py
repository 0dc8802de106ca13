"""Cut-offs by site and staircases, against enumeration and plain dynamic programs. The cases are made up."""

import random
from fractions import Fraction as F
from itertools import groupby, product

import numpy as np
import pytest

import decidsl
from decidsl.solve.scan.segmentation import cheapest_runs
from decidsl.solve.spaces.partitions import ordered, staircases
from tests.benchmarks import everyday
from tests.solve.test_shapes import SEEDS, check_proof

GOALS = {
    "minimize error(ok)\nsubject to error(bad) <= 30%": lambda ok, bad: ok if bad <= F(3, 10) else None,
    "minimize error(bad)\nsubject to error(ok) <= 15%": lambda ok, bad: bad if ok <= F(3, 20) else None,
    "minimize error(ok)\nsubject to P(decide bad | bad) <= 30%": lambda ok, bad: (
        ok if bad >= F(7, 10) else None
    ),
    "minimize max over k of error": max,
    "minimize error(bad)\nsubject to error(bad) + error(ok) / 2 <= 45%": lambda ok, bad: (
        bad if bad + ok / 2 <= F(9, 20) else None
    ),
}


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_a_staircase(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(ordered, "_FEW_POINTS", 0)
    rng = random.Random(seed)
    goal, ways = rng.choice(list(GOALS)), [rng.choice([1, -1]) for _ in "ab"]
    axes = rng.choice([([0, 1, 2], [0, 1, 2, 3]), ([0, 1, None], [0, 1, 2]), ([0, 1, None], [0, 1, None])])
    cells = list(product(*axes))
    counts = {k: [rng.randint(1 if i == 0 else 0, 6) for i in range(len(cells))] for k in ("ok", "bad")}
    text = ["states: ok, bad", goal, "counts p(a, b | k) {\nk a b n"]
    text += [f"{k} {a} {b} {n}" for k in counts for (a, b), n in zip(cells, counts[k], strict=True)] + ["}"]
    for name, own, way in zip("ab", axes, ways, strict=True):
        text += [
            f"observations {name}: {str(own)[1:-1]}",
            f"subject to d {'in' if way > 0 else 'de'}creasing in {name}",
        ]
    pairs = [
        (i, j)[:: ways[place]]
        for (i, x), (j, y), place in product(enumerate(cells), enumerate(cells), (0, 1))
        if x[1 - place] == y[1 - place] and None not in (x[place], y[place]) and y[place] - x[place] == 1
    ]
    rules = np.array(list(product((0, 1), repeat=len(cells))))
    rules = rules[np.all([rules[:, i] <= rules[:, j] for i, j in pairs], axis=0)]
    errors = zip((rules @ counts["ok"]).tolist(), ((1 - rules) @ counts["bad"]).tolist(), strict=True)
    values = (GOALS[goal](F(ok, sum(counts["ok"])), F(bad, sum(counts["bad"]))) for ok, bad in errors)
    spec = decidsl.loads("\n".join(text).replace("None", "missing"))
    solution = spec.solve()
    assert solution.objective == min((value for value in values if value is not None), default=None)
    check_proof(spec, solution, tmp_path)
    spec.solve(randomized=True).certificate().save(tmp_path / "lots.json")
    assert decidsl.verify(tmp_path / "lots.json").valid


def test_a_long_staircase_keeps_only_the_cut_offs_that_matter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(staircases, "_MOST_ENTRIES", 100_000)  # a row for every score would take 1,500,000
    monkeypatch.setenv("DECIDSL_MAX_SCAN_STEPS", "200000")
    text, by_hand = everyday.staircase(1200)
    solution = decidsl.loads(text).solve()
    assert solution.status == "optimal" and float(solution.objective) == pytest.approx(by_hand())
    solution.certificate().save("proof.json")
    assert decidsl.verify("proof.json").valid


def test_the_answer_lists_the_cut_offs_of_sixty_sites():
    rows = [(s + cut, f"s{s}", k) for s in range(60) for cut, k in ((0, "well"), (1, "ill"))]
    text = 'states: well, ill\nobservations x: 0..60\nobservations site\nsamples p(x, site | k) from "rows"\n'
    text += "minimize error(well)\nsubject to d increasing in x\nsubject to error(ill) <= 0"
    table = dict(zip(("x", "site", "k"), zip(*rows, strict=True), strict=True))
    lines = [line.split() for line in str(decidsl.loads(text, data={"rows": table}).solve()).splitlines()]
    assert all([f"s{s}", f"0..{s}", f"{s + 1}..60"] in lines for s in range(2, 58))


@pytest.mark.parametrize("shared", [False, True], ids=["a limit at each site", "one limit across them"])
def test_cut_offs_at_many_sites_are_exact(shared, tmp_path):
    rng = np.random.default_rng(0)
    ill, site = rng.random(1500) < 0.4, rng.integers(12, size=1500)
    rows = {"x": rng.normal(2 * ill).round(2), "site": site, "k": np.where(ill, "ill", "well")}
    cleared = np.zeros(1, dtype=int)  # the most well cases cleared, by the misses allowed so far
    for own in (site == s for s in range(12)):
        cuts = np.sort(rows["x"][own & ill])
        gains = (rows["x"][own & ~ill, None] < np.append(cuts, np.inf)).sum(axis=0)
        gains = gains if shared else gains[[len(cuts) // 20]]
        joined = np.zeros(len(cleared) + len(gains) - 1, dtype=int)
        for misses, gain in enumerate(gains):
            joined[misses : misses + len(cleared)] = np.maximum(
                joined[misses : misses + len(cleared)], cleared + gain
            )
        cleared = joined
    text = "states: well, ill\nobservations x: bins distinct\nobservations site\n"
    text += 'samples p(x, site, k) from "c"\n'
    text += "minimize error(well)\nsubject to d increasing in x\nsubject to error(ill) <= 5%"
    text += "" if shared else " for all site"
    spec = decidsl.loads(text, data={"c": rows})
    solution = spec.solve()
    assert (
        solution.objective
        == solution.bound
        == 1 - F(int(cleared[: ill.sum() // 20 + 1].max()), int((~ill).sum()))
    )
    check_proof(spec, solution, tmp_path)


@pytest.mark.parametrize("cuts", range(4))
def test_the_cheapest_runs(cuts):
    costs = np.random.default_rng(cuts).integers(0, 9, (3, 6)).astype(float)
    rules = [
        (costs[rule, range(6)].sum(), runs)
        for rule in product(range(3), repeat=6)
        if len(runs := [decision for decision, _ in groupby(rule)]) <= cuts + 1
    ]
    found = cheapest_runs(costs, cuts)
    assert found in rules and found[0] == min(rules)[0]
