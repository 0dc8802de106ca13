"""The reference is only worth trusting if its two solvers agree with each other and with scipy."""

from fractions import Fraction
from itertools import product

import pytest
from scipy.optimize import linprog

from tests.oracle import KINDS, STYLES, best_partition, best_randomized, dominating_partition, draw
from tests.oracle.quantities import write
from tests.oracle.solvers import linear_program

ONE_OF_EACH = range(len(KINDS))


@pytest.mark.parametrize("style", STYLES)
def test_simplex_agrees_with_enumeration(style):
    feasible = 0
    for seed in ONE_OF_EACH:
        task = draw(seed, style)
        partition, lots = best_partition(task), best_randomized(task)
        assert lots is None or task.allows(lots), task.text
        if partition is not None:
            feasible += 1
            assert task.allows(partition), task.text
            assert task.scores(lots) <= task.scores(partition), task.text

        # With one linear objective and no limits, random choices gain nothing, even under an order.
        task.objectives, task.limits = [[[piece]] for piece in task.pieces()[:2]], []
        assert task.scores(best_randomized(task)) == task.scores(best_partition(task)), task.text
    assert feasible > len(ONE_OF_EACH) / 2


@pytest.mark.parametrize("style", ["counts", "decimals"])
def test_simplex_agrees_with_scipy(style):
    for seed in ONE_OF_EACH:
        task = draw(seed, style)
        costs, rows = linear_program(task)
        points, decisions = range(len(task.points)), range(len(task.decisions))
        variables = list({*product(points, decisions)}.union(*costs, *rows))

        def dense(row, variables=variables):
            return [float(row.get(variable, 0)) for variable in variables]

        result = linprog(
            dense(costs[0]),
            A_ub=[dense(row) for row in [*rows, {}]],
            b_ub=[0] * (len(rows) + 1),
            A_eq=[dense({(x, d): 1 for d in decisions}) for x in points],
            b_eq=[1] * len(points),
        )
        lots = best_randomized(task)
        assert result.success == (lots is not None), task.text
        if result.success:
            assert result.fun == pytest.approx(float(task.scores(lots)[0]), abs=1e-6), task.text


def test_the_worst_partition_is_dominated_and_the_best_is_not():
    task = draw(0, "decimals")
    assert len(task.pieces()) == 1
    assert dominating_partition(task, max(task.partitions(), key=task.scores)) is not None
    assert dominating_partition(task, best_partition(task)) is None


def test_a_seed_always_gives_the_same_task():
    assert draw(7, "wide").text == draw(7, "wide").text != draw(7 + len(KINDS), "wide").text


@pytest.mark.parametrize("text", ["0", "-3", "0.25", "-0.05", "1.5", "1/3", "7e-12", "0.999999999999"])
def test_numbers_are_written_exactly(text):
    assert write(Fraction(text)) == text
