"""Branch and bound on many nodes at a time: its LPs, its optima and its proofs. The figures are made up."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

import decidsl
from decidsl.base.clock import Clock
from decidsl.solve.linear.program import Program
from decidsl.solve.search import partitions
from decidsl.solve.search.activities import RowActivities
from decidsl.solve.search.batch.search import Batches
from decidsl.solve.search.batch.simplex import DualSimplex
from decidsl.solve.spaces.kinds import space_of
from decidsl.solve.spaces.partitions.base import Region
from tests import test_properties
from tests.benchmarks import hard
from tests.oracle import KINDS, STYLES, best_partition, draw
from tests.solve.test_at_size import proven

SPLIT_IN_HALF = "minimize error(s0)\nsubject to abs(P(decide s0) - 1/2) <= 1e-9 for all k"
TWINS = """states: a, b, c
observations: 0..11
counts p(x | k) {
k  0   1   2   3   4  5  6   7   8  9   10  11
a  91  91  91  40  13 77 25  160 58 7   33  102
b  85  85  85  120 64 19 143 31  52 88  11  70
c  97  97  97  22  81 50 66  105 9  131 74  38
}
minimize max over k of error"""


@pytest.fixture
def visits(monkeypatch):
    """Batches do the whole search, with no help from heuristics. This counts them."""
    counted, visit = [], Batches.visit
    monkeypatch.setattr(partitions, "_ALONE", 0)
    monkeypatch.setattr(partitions, "_FIRST_STEPS", 0)
    monkeypatch.setattr(partitions, "_FIRST_NODES", 10**6)
    monkeypatch.setattr(Batches, "visit", lambda *arguments: counted.append(visit(*arguments)))
    return counted


@pytest.mark.parametrize("text", [hard.minimax(12, 4), hard.wald(12, 3), hard.equalized_odds(2, 8)])
def test_each_node_has_the_optimum_that_scipy_finds(text):
    task = decidsl.loads(text)._loaded.task
    program = Program(space_of(task), task.objectives[0].cost, task.excesses)
    activities, clock = RowActivities(program, Region.root(space_of(task).partitions)), Clock(math.inf)
    (rows, decisions, points), random = activities.table.shape, np.random.default_rng(0)
    simplex = DualSimplex(activities, np.ones(rows))
    root = simplex.solve(np.ones((1, decisions, points), bool), simplex.slack_basis[None], math.inf, clock)
    allowed = random.random((12, decisions, points)) < np.linspace(0.2, 1, 12)[:, None, None]
    allowed |= np.arange(decisions)[:, None] == random.integers(0, decisions, (12, 1, points))
    with np.errstate(all="ignore"):
        found = simplex.solve(allowed, root.basis.repeat(12, axis=0), math.inf, clock)
    bounds, _ = activities.bounds(activities.each_balanced(found.duals)[0], allowed)

    matrix, maxima = np.hstack([activities.table.reshape(rows, -1), activities.signs]), len(program.maxima)
    one_each = np.hstack([np.tile(np.eye(points), decisions), np.zeros((points, maxima))])
    for own, activity, bound in zip(allowed, found.activity, bounds, strict=True):
        ranges = [(0, int(open_)) for open_ in own.ravel()] + [(0, None)] * maxima
        best = linprog(matrix[0], matrix[1:], activities.budgets[1:], one_each, np.ones(points), ranges)
        if best.success:
            assert (activity, bound) == pytest.approx((best.fun, best.fun), abs=1e-7)
        else:
            assert activity == math.inf and bound > 0


@pytest.mark.parametrize(
    "text",
    [hard.minimax(16, 5), hard.wald(14, 3), hard.equalized_odds(2, 12), TWINS],
    ids=["minimax", "wald", "odds", "twins"],
)
def test_the_optimum_that_highs_finds_is_proven(text, visits, tmp_path):
    solution = pickle.loads(pickle.dumps(decidsl.loads(text).solve()))
    assert visits and proven(solution, tmp_path).bound == solution.objective
    assert solution.objective == pytest.approx(hard.with_highs(text, 60)[0], abs=1e-6)


def test_limits_that_only_lots_can_keep_are_refuted(visits, tmp_path):
    spec = decidsl.loads(hard.skewed(9, 2, 1) + SPLIT_IN_HALF)
    solution = spec.solve()
    assert visits and solution.status == "infeasible" and proven(solution, tmp_path)


@pytest.mark.parametrize("seed", range(test_properties.SEEDS))
def test_random_task(seed, visits, tmp_path):
    task = draw(seed + len(KINDS), STYLES[seed % len(STYLES)])
    if not task.needs_lots:
        spec, best, gap = decidsl.loads(task.text), best_partition(task), test_properties.GAP
        test_properties.check_answer(task, solution := spec.solve(), best, gap)
        test_properties.check_certificate(task, spec, solution, best, gap, tmp_path / "proof.json")


def test_a_search_that_is_cut_short_keeps_its_proof_short(visits, monkeypatch, tmp_path):
    monkeypatch.setattr(partitions, "_PROOF_STEPS", 60)
    monkeypatch.setattr(partitions, "_STEPS_A_SECOND", 0)
    monkeypatch.setattr(Clock, "expired", property(lambda _: len(visits) >= 10))
    spec = decidsl.loads(hard.minimax(30, 10, seed=2))
    solution = spec.solve()
    assert solution.status == "feasible" and len(solution._certificate["claims"][0]["proof"]) <= 2 * 60 + 10
    by_lot = Fraction(solution._answer.relaxation.cost)
    assert by_lot < proven(solution, tmp_path).bound < solution.objective
