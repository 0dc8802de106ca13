"""Of many optimal multipliers and random choices, those that explain."""

import random
from fractions import Fraction

import pytest

import decidsl
from decidsl.explain.duals import bayesian_costs
from decidsl.model.bayes import least_cost
from tests.explain.test_shapes import counts
from tests.explain.test_truth import check

NORMALS = "states: a, b\nobservations: bins -4..6 step 0.1\nx ~ normal(if a then 0 else 2, 1)\n"
THREE = "states: a, b, c\nobservations: u, v, w\ncounts p(x | k) {\nk u v w\na 8 1 1\nb 1 8 1\nc 1 1 8\n}\n"
MINIMAX = "minimize max over k of error\n"
WALD = "decisions: a, b, pass\nminimize max over k of undecided\nsubject to error <= 5% for all k\n"


@pytest.mark.parametrize(
    ("text", "states"),
    [(NORMALS + WALD, 2), (NORMALS + MINIMAX, 2), (THREE + MINIMAX, 3)],
    ids=["wald", "minimax", "three"],
)
def test_a_symmetric_task_has_a_symmetric_prior_and_prices(text, states):
    solution = decidsl.loads(text).solve(randomized=True)
    task, explanation = solution._task, solution._explanation
    [worst] = explanation.least_favourable
    assert list(worst.weights.values()) == [Fraction(1, states)] * states
    assert len(set(explanation.prices)) <= 1
    assert not explanation.rule.unexplained
    # No strategy has a Bayesian cost below the optimum, so these multipliers prove it too.
    budgets = sum(
        price * limit.bound.constant for price, limit in zip(explanation.prices, task.limits, strict=True)
    )
    assert (
        least_cost(task.measures, next(bayesian_costs(task, solution._answer))) - budgets
        == solution.objective
    )
    check(solution)


@pytest.mark.parametrize("seed", range(3))
def test_tied_optima_by_lot_give_one_with_thresholds(seed):
    # Under a, `b` and `pass` may be swapped at any two points, as long as 20% of the mass keeps `b`.
    goal = "decisions: a, b, pass\nminimize undecided(a)\nsubject to error <= 20% for all k\nrandomized"
    solution = decidsl.loads(counts(random.Random(seed), "ab", x=range(4), y=range(5)) + goal).solve()
    rule = solution._explanation.rule
    assert solution.objective == solution.bound
    assert rule.form.decisions == (1, 2, 0)
    assert not len(rule.exceptions)
    check(solution)
