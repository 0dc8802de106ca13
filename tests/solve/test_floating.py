"""HiGHS does the solving, and the exact step is right without it."""

import pytest

import decidsl
from decidsl.solve.linear import highs
from tests.benchmarks.tasks import Case, only_confirmed
from tests.oracle import KINDS, best_randomized, draw


def test_highs_answers_mostly_need_only_confirming():
    confirmed = [only_confirmed(draw(seed, "decimals").text) for seed in range(2 * len(KINDS))]
    assert sum(confirmed) >= 0.95 * len(confirmed)


def test_an_answer_on_aggregated_cells_needs_only_confirming():
    assert only_confirmed(Case("Neyman-Pearson", (10, 10, 10, 5)).text)


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_column_generation_repairs_a_failure_of_highs(seed, monkeypatch):
    monkeypatch.setattr(highs, "best_vertex", lambda lp, clock: None)
    task = draw(seed, "decimals")
    best, solution = best_randomized(task), decidsl.loads(task.text).solve(randomized=True)
    assert solution.objective == (None if best is None else task.sign * task.scores(best)[0])
