"""Two decisions under one limit, against every pair of cut-offs and a plain LP. The counts are made up."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binom

import decidsl
from decidsl.solve.linear.hull import _edge


def best_pair(costs, loads, budget):
    within, beyond = loads <= budget, loads > budget
    shares = (budget - loads[within, None]) / (loads[beyond] - loads[within, None])
    mixed = costs[within, None] + shares * (costs[beyond] - costs[within, None])
    return min(costs[within].min(), mixed.min(initial=np.inf))


@pytest.mark.parametrize("seed", range(20))
def test_the_edge_is_the_best_mix_of_two(seed):
    rng = np.random.default_rng(seed)
    costs, loads = rng.integers(0, 9 + 50 * seed, (2, 40)).astype(float)
    budget = float(rng.choice(loads))
    edge = _edge(costs, loads, budget)
    assert best_pair(costs[edge], loads[edge], budget) == pytest.approx(best_pair(costs, loads, budget))


@pytest.mark.parametrize(("way", "budget"), [("in", 0.05), ("in", 0), ("in", 1), ("de", 0.3)])
def test_a_long_axis(way, budget, tmp_path):
    rng, points = np.random.default_rng(0), 1200
    well, ill = (rng.poisson(np.linspace(*ends, points)) for ends in ((3, 0), (0, 2)))
    rows = "".join(
        f"{k} {' '.join(map(str, row))}\n" for k, row in (("k", range(points)), ("well", well), ("ill", ill))
    )
    spec = decidsl.loads(
        f"states: well, ill\nobservations: 0..{points - 1}\n"
        + f"counts p(x | k) {{\n{rows}}}\nminimize error(well)\nsubject to error(ill) <= {budget}\n"
        + f"subject to d {way}creasing in x"
    )
    cleared, missed = (
        np.append(0, own[:: 1 if way == "in" else -1].cumsum()) / own.sum() for own in (well, ill)
    )
    solution = spec.solve(randomized=True)
    assert solution.objective == solution.bound
    assert float(solution.objective) == pytest.approx(best_pair(1 - cleared, missed, budget))
    assert float(spec.solve().objective) == pytest.approx(1 - cleared[missed <= budget].max())
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec).valid


@pytest.mark.parametrize("limit", ["-1/2", "-1/10", "1e-9", "1/5", "2"])
def test_a_knapsack(limit):
    """Some points lighten the limit on one side and some on the other; many tie, or weigh nothing."""
    counts = np.random.default_rng(1).integers(0, 4, (3, 1200))
    rows = "".join(f"{k} {' '.join(map(str, own))}\n" for k, own in zip("abc", counts, strict=True))
    text = "states: a, b, c\ndecisions: no, yes\nobservations: 1..1200\nrandomized\n"
    text += f"counts p(x | k) {{\nk {' '.join(map(str, range(1, 1201)))}\n{rows}}}\n"
    text += f"maximize P(decide yes | a)\nsubject to P(decide yes | b) - P(decide yes | c) <= {limit}"
    a, b, c = counts / counts.sum(axis=1, keepdims=True)
    best = linprog(-a, [b - c], [float(Fraction(limit))], bounds=(0, 1))
    solution = decidsl.loads(text).solve()
    if best.status == 0:
        assert solution.objective == solution.bound == pytest.approx(-best.fun)
    else:
        assert solution.status == "infeasible"


def test_tied_points_share_one_lot():
    text = "states: a, b\nobservations u: 0..40\nobservations v: 0..40\nrandomized\n"
    text += "".join(f"{axis} ~ binomial(40, if a then 0.3 else 0.5)\n" for axis in "uv")
    solution = decidsl.loads(text + "minimize error(b)\nsubject to error(a) <= 5%").solve()
    border = int(binom.isf(0.05, 80, 0.3))
    share = (0.05 - binom.sf(border, 80, 0.3)) / binom.pmf(border, 80, 0.3)
    assert f"and {border - 3} more, decide at random instead: a {1 - share:.3f}" in " ".join(
        str(solution).split()
    )
