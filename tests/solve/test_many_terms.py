"""Many states or decisions, and long numbers. SciPy gives the expected values."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import binom, norm

import decidsl

STATES = 26
NORMALS = f"states: 1..{STATES}\nobservations: bins 0..{STATES} step 0.25\nx ~ normal(k, 0.2)\n"
EDGES = np.r_[-np.inf, np.arange(4 * STATES + 1) / 4, np.inf]
P = np.diff(norm.cdf(EDGES, np.arange(1, STATES + 1)[:, None], 0.2))


def least_worst(p, loss, scored, budget=0):
    """The least greatest risk of the scored states, while that of the others is within the budget."""
    (states, points), decisions = p.shape, loss.shape[1]
    risks = sparse.vstack([sparse.kron(p[[k]], loss[[k]]) for k in range(states)])
    sums = sparse.hstack([sparse.kron(sparse.eye(points), np.ones((1, decisions))), np.zeros((points, 1))])
    cost = np.eye(1, points * decisions + 1, points * decisions)[0]
    rows = sparse.hstack([risks, -1.0 * scored[:, None]])
    return linprog(cost, rows, budget * ~scored, sums, np.ones(points)).fun


def proven(text, tmp_path):
    solution = decidsl.loads(text).solve()
    assert solution.status == "optimal"
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json")
    return solution


def test_least_total_error_is_exact(tmp_path):
    solution = proven(NORMALS + "minimize sum over k of error", tmp_path)
    assert solution.objective == solution.bound == pytest.approx(STATES - P.max(axis=0).sum())


@pytest.mark.parametrize(
    ("goal", "scored"),
    [
        ("minimize max over k of error", STATES),
        ("minimize max over k where k <= 13 of error\nsubject to error <= 1.3% for all k where k > 13", 13),
    ],
)
def test_a_long_basis_is_rounded_within_the_gap(goal, scored, tmp_path):
    solution = proven(f"{NORMALS}{goal}\nrandomized", tmp_path)
    best = least_worst(P, 1 - np.eye(STATES), np.arange(STATES) < scored, 0.013)
    assert solution.objective == pytest.approx(best, rel=1e-4)
    assert 0 < solution.objective - solution.bound <= solution.objective * Fraction(1, 10**9)
    assert solution.to_dict()["relaxation"] is None
    assert "does better" not in str(solution)


def test_many_decisions_stay_exact(tmp_path):
    solution = proven(
        "states: 0..1 step 1/10\nobservations: 0..9\ndecisions: 0..1 step 1/400\nx ~ binomial(9, k)\n"
        "minimize max over k of E(abs(d - k))\nrandomized",
        tmp_path,
    )
    bias = np.arange(11)[:, None] / 10
    best = least_worst(binom.pmf(np.arange(10), 9, bias), abs(np.arange(401) / 400 - bias), np.full(11, True))
    assert solution.objective == solution.bound == pytest.approx(best)
