"""The search for a partition: its proofs, its incumbents, and what it does when time is short."""

import threading
from fractions import Fraction
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import decidsl
from decidsl.base.clock import Clock
from decidsl.model.expression import value_of
from decidsl.model.strategy import Strategy
from decidsl.solve import driver as solver
from decidsl.solve import restricted
from decidsl.solve.linear import highs
from decidsl.solve.linear.program import Program
from decidsl.solve.search import branch_and_bound, partitions
from decidsl.solve.search.activities import FloatDuals, RowActivities
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.kinds import space_of
from decidsl.solve.spaces.partitions.base import Region
from tests.benchmarks import hard
from tests.oracle import KINDS, STYLES, draw
from tests.solve.test_at_size import proven


def task_of(text):
    return decidsl.loads(text)._loaded.task


@pytest.mark.parametrize(
    "text",
    [hard.minimax(20, 5), hard.wald(16, 4), hard.equalized_odds(2, 20), hard.two_samples(9)],
    ids=["minimax", "wald", "odds", "order"],
)
def test_the_optimum_that_highs_finds_is_proven(text, tmp_path):
    solution = decidsl.loads(text).solve()
    assert proven(solution, tmp_path).bound == solution.objective
    assert solution.objective == pytest.approx(hard.with_highs(text, 60)[0], abs=1e-5)


@pytest.mark.parametrize("style", STYLES)
def test_a_safe_bound_is_just_below_the_exact_one(style):
    random, checked = np.random.default_rng(0), 0
    for seed in range(len(KINDS)):
        task = task_of(draw(seed, style).text)
        program = Program(space_of(task), task.objectives[0].cost, task.excesses)
        region = Region.root(space_of(task).partitions)
        activities = RowActivities(program, region)
        rough = 10 ** random.uniform(-8, 8, len(program.rows))
        rough[0] = 1
        if (rows := activities.balanced(rough)) is not None:
            duals = FloatDuals(program, rows)
            losses = region.bound(program, duals.exact()).losses
            exact = region.price_pointwise(losses).cost + program.rows[0].budget
            size = rows @ (np.abs(activities.budgets) + activities.table.max(axis=1).sum(axis=1))
            assert 0 <= exact - Fraction(activities.bound(duals, region.allowed).value) <= 1e-9 * size + 1e-50
            checked += 1
    assert checked


def test_a_search_with_highs_beside_it_gives_the_same_answer_and_stops_it(monkeypatch):
    monkeypatch.setattr(partitions, "_FIRST_NODES", 5)
    runs = [decidsl.loads(hard.wald(16, 4)).solve().to_dict() for _ in range(2)]
    assert runs[0] == runs[1] and runs[0]["status"] == "optimal"
    for thread in threading.enumerate():
        if thread.name == "HiGHS":
            thread.join(30)
            assert not thread.is_alive()


def test_blocks_that_only_a_range_links_come_near_the_optimum_by_lot(monkeypatch):
    monkeypatch.setattr(partitions, "_FIRST_NODES", 5)
    monkeypatch.setattr(restricted, "tie_nodes", lambda *_: 0)
    spec = decidsl.loads(hard.equalized_odds(4, 100))
    assert spec.solve(gap="0.005").objective >= 0.995 * spec.solve(randomized=True).objective


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("text", [hard.wald(30, 5), hard.equalized_odds(3, 20), hard.two_samples(8)])
def test_with_no_time_a_constant_strategy_is_still_found(text, randomized, tmp_path):
    solution = decidsl.loads(text).solve(time_limit=0, randomized=randomized)
    assert solution.status == "feasible" and proven(solution, tmp_path)


def test_with_no_time_a_constant_lot_is_found():
    text = hard.skewed(30, 3, 1) + "minimize error(s0)\nsubject to error <= 2/3 for all k\nrandomized"
    assert decidsl.loads(text).solve(time_limit=0).objective <= Fraction(2, 3)


@pytest.mark.parametrize("order", ["", "\nsubject to d increasing in x"])
def test_with_no_time_no_swap_beats_the_partition(order):
    task = task_of(hard.wald(10, 2) + order)
    answer, (low, high) = solver.solve(task, Settings(time_limit=0))[1], task.order.edges.T
    cost, count = task.objectives[0].cost, len(task.decisions)
    for moves in combinations_with_replacement(product(range(10), range(count)), 2):
        choice = answer.strategy.choice.copy()
        for point, decision in moves:
            choice[point] = decision
        rates = Strategy.mixing(count, [(Fraction(1), choice)]).rates(task.measures)
        near = all(np.abs(choice - answer.strategy.choice)[[low, high]].min(axis=0) == 0)
        if near and (choice[low] <= choice[high]).all() and all(lim.is_kept(rates) for lim in task.limits):
            assert value_of(cost, rates) >= value_of(cost, answer.rates)


def test_when_time_ends_highs_gives_its_partition_and_its_claim(monkeypatch, tmp_path):
    start = highs.BackgroundMILP.__init__

    def to_the_end(*arguments):
        start(*arguments)
        for thread in threading.enumerate():
            if thread.name == "HiGHS":
                thread.join()
        monkeypatch.setattr(Clock, "left", 0.0)

    monkeypatch.setattr(highs.BackgroundMILP, "__init__", to_the_end)
    monkeypatch.setattr(partitions, "_FIRST_NODES", 1)
    monkeypatch.setattr(partitions, "_FIRST_STEPS", 0)
    monkeypatch.setattr(branch_and_bound, "_DEEPEST", 1)
    text = hard.minimax(20, 5)
    solution = decidsl.loads(text).solve()
    assert solution.status == "feasible" and proven(solution, tmp_path).bound < solution.objective
    assert solution.objective == pytest.approx(hard.with_highs(text, 60)[0], abs=1e-6)
    assert "HiGHS claims that no partition does better" in " ".join(str(solution).split())


def test_blas_has_one_thread_beside_highs_and_gets_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during, step = [], branch_and_bound.TreeSearch.step
    monkeypatch.setattr(branch_and_bound.TreeSearch, "step", lambda *a: (during.append(threads()), step(*a)))
    monkeypatch.setattr(partitions, "_FIRST_NODES", 1)
    monkeypatch.setattr(branch_and_bound, "_DEEPEST", 1)
    with threadpool_limits(2, "blas"):
        before = threads()
        solver.solve(task_of(hard.minimax(20, 5)), Settings())
        assert threads() == before and {1} in during


def test_progress_names_the_phase_the_best_value_and_the_gap():
    news, task = [], task_of(hard.two_samples(9))
    answer = solver.solve(task, Settings(watcher=news.append))[1]
    values = [float(line.split(", ")[1].removeprefix("best ")) for line in news if "partition, best" in line]
    best = float(value_of(task.objectives[0].quantity.expression, answer.rates))
    assert values == sorted(values) and values[-1] == pytest.approx(best, rel=1e-5)
    assert any(", gap " in line for line in news)
