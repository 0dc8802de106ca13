"""The bound over all edges: it is below SciPy's integral, and forged ones are rejected."""

import copy
import json
import os
import random
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy import stats

import decidsl
from decidsl.checker import command, kernel
from decidsl.data.densities import Normal
from decidsl.model.expression import linear
from decidsl.solve.spaces.edges.lines import Line
from decidsl.solve.spaces.edges.pricing import Pricing

TEXT = """states: a, b
observations x: {}
x ~ normal(if a then 0 else 2, if a then 1 else 2)
minimize error(a)
subject to error(b) <= 0.2
"""
CONTINUOUS = TEXT.format("continuous")


@pytest.mark.parametrize("direction", [0, 1, -1])
@pytest.mark.parametrize("seed", range(int(os.environ.get("DECIDSL_TEST_SEEDS", "1"))))
def test_pricing_is_below_the_cheapest_rule_on_a_fine_grid_and_near_it(seed, direction):
    draw = random.Random(seed)
    families = [
        Normal(Fraction(draw.randint(-20, 20), 10), Fraction(draw.randint(3, 20), 10)) for _ in range(3)
    ]
    weights = {m: [Fraction(draw.randint(0, 9)) for _ in range(3)] for m in range(3)}
    named, masses = (
        (Fraction(1, 2),),
        {m: [(share := Fraction(draw.randint(0, 4), 4)), 1 - share] for m in range(3)},
    )
    grid = np.array([-np.inf, *np.arange(-30_000, 30_001) / 2000, np.inf])
    costs = 0
    for m, family in enumerate(families):
        own = stats.norm(float(family.centre), float(family.spread))
        below, above = np.diff(own.cdf(grid)) / own.cdf(0.5), -np.diff(own.sf(grid)) / own.sf(0.5)
        bins = np.where(grid[1:] <= 0.5, float(masses[m][0]) * below, float(masses[m][1]) * above)
        costs += np.outer(np.array(weights[m], dtype=float), bins)
    cheapest = costs.min(axis=0).sum()
    if direction:
        first, second, third = np.pad(costs[:, ::direction].cumsum(axis=1), [(0, 0), (1, 0)])
        cheapest = (np.minimum.accumulate(first - second) + second - third).min() + third[-1]

    pricing, lines = Pricing(families, named, direction), [Line(dict(enumerate(families)), masses)]
    rough, fine = (
        pricing.least(linear(Fraction(0), weights), lines, Fraction(1, 10**digits)).lower
        for digits in (1, 10)
    )
    assert max(rough, fine) <= cheapest + 1e-11
    assert fine == pytest.approx(cheapest, abs=1e-5)


@cache
def honest(text=CONTINUOUS):
    return json.loads(json.dumps(decidsl.loads(text).solve()._certificate))


def verdict(certificate, folder, text=None):
    (folder / "proof.json").write_text(json.dumps(certificate))
    return decidsl.verify(folder / "proof.json", text and decidsl.loads(text))


def on_listed_bins(edges, named=()):
    """A true certificate for these bins, dressed up as one for all edges."""
    forged = copy.deepcopy(honest(TEXT.format(f"bins {', '.join(edges)}") + "randomized\n"))
    ratios = [[str(Fraction(edge)) for edge in own] for own in (edges, named)]
    forged["task"]["continuous"] = {"axis": 0, "edges": ratios[0], "named": ratios[1]}
    for measure, own in zip(forged["task"]["measures"], honest()["task"]["measures"], strict=True):
        measure["laws"] = own["laws"]
    return forged


def test_each_checker_says_what_it_checked(tmp_path, capsys):
    for text in (None, CONTINUOUS):
        said = str(verdict(honest(), tmp_path, text))
        assert said.startswith("Valid. Proven, in exact arithmetic, for the listed bins of x only:")
        assert "in ball arithmetic, by decidsl and not by its stand-alone checker" in said
    assert command.main([str(tmp_path / "proof.json")]) == 4
    alone = capsys.readouterr().out
    assert "for the listed bins of x only" in alone and "ball arithmetic" not in alone
    assert "Not checked: its claim that the same holds for all other edges." in alone


def test_a_bound_that_holds_only_for_the_listed_bins_is_rejected(tmp_path):
    forged = on_listed_bins(["-2", "0.5"])
    kernel.check(forged)
    assert "do not prove the claim for all edges of `x`" in str(verdict(forged, tmp_path))
    del forged["task"]["continuous"]
    assert "all edges" not in str(verdict(forged, tmp_path))
    assert "about its own bins only" in str(verdict(forged, tmp_path, CONTINUOUS))


def test_a_slightly_better_bound_is_rejected(tmp_path):
    forged = copy.deepcopy(honest())
    [claim] = forged["claims"]
    claim["bound"] = str(Fraction(claim["bound"]) * (1 + Fraction(1, 10**7)))
    assert not verdict(forged, tmp_path)


@pytest.mark.parametrize("factor", [Fraction(99, 100), Fraction(101, 100)])
def test_other_multipliers_are_rejected(factor, tmp_path):
    forged = copy.deepcopy(honest())
    limits = forged["claims"][0]["proof"][0]["multipliers"]["limits"]
    limits["0"] = str(Fraction(limits["0"]) * factor)
    forged["claims"][0]["bound"] = str(Fraction(forged["claims"][0]["bound"]) * (1 - Fraction(1, 10**6)))
    kernel.check(forged)  # a few wide bins hardly tell them apart
    assert "for all edges" in str(verdict(forged, tmp_path))


def test_a_clash_of_the_listed_bins_is_no_clash_of_all_edges(tmp_path):
    limit = "subject to error(a) <= 0.35\n"
    forged = copy.deepcopy(honest(TEXT.format("bins 0") + limit))
    forged["task"]["continuous"] = {"axis": 0, "edges": ["0"], "named": []}
    for measure, own in zip(forged["task"]["measures"], honest()["task"]["measures"], strict=True):
        measure["laws"] = own["laws"]
    assert kernel.check(forged).claims[0].bound is None
    assert "for all edges" in str(verdict(forged, tmp_path, CONTINUOUS + limit))


def test_other_edges_are_rejected(tmp_path):
    forged = copy.deepcopy(honest())
    forged["task"]["continuous"]["edges"] = ["-2", "1/2"]
    assert "the edges are not those of the bins" in str(verdict(forged, tmp_path))
    forged["task"]["observations"][0]["labels"] = ["<-2", "-2..0.5", ">=0.5"]
    assert "is not what its distribution gives these bins" in str(verdict(forged, tmp_path))
    assert not verdict(forged, tmp_path, CONTINUOUS)


def test_other_laws_with_the_same_tables_are_not_the_specs(tmp_path):
    """With every edge named, any distribution gives the tables, and equal distributions leave nothing to gain
    by a cut."""
    forged = on_listed_bins(["-2", "0.5"], named=["-2", "0.5"])
    for measure in forged["task"]["measures"]:
        measure["laws"] = [["normal", "0", "1"]]
    assert not verdict(forged, tmp_path)
    forged["spec"] = None
    assert "normal(0, 1)" in str(verdict(forged, tmp_path)) and "-2 and 0.5" in str(verdict(forged, tmp_path))
    assert "differ in what is `continuous`" in str(verdict(forged, tmp_path, CONTINUOUS))
    events = "report P(x < -2 | a) + P(x < 0.5 | a)\n"
    assert "differ in their distributions" in str(verdict(forged, tmp_path, CONTINUOUS + events))


def test_the_spec_may_be_worded_otherwise(tmp_path):
    lines = CONTINUOUS.replace("to error(b)", "to missed: P(decide a | b)").splitlines()
    assert verdict(honest(), tmp_path, "# A comment\n" + "\n".join(lines[::-1]))


@pytest.mark.parametrize(
    "families",
    [[], [[]], [["poisson", "1"]], [["normal", "0"]], [["normal", "0", "0"]], [["normal", 0, 1]], None],
)
def test_faulty_laws_make_no_certificate(families, tmp_path):
    forged = copy.deepcopy(honest())
    forged["task"]["measures"][0]["laws"] = families
    with pytest.raises(decidsl.SpecError, match="not a certificate"):
        verdict(forged, tmp_path)
