"""What holds wherever the time limit falls. The clock here moves on whenever it is read, so no test waits."""

import itertools
import os
import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

import decidsl
from decidsl.apps.cli import terminal
from decidsl.base import clock
from decidsl.solve import driver as solver
from decidsl.solve import trials
from decidsl.solve.scan.frontier import Criteria
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.partitions.space import PartitionSpace
from tests.benchmarks import hard
from tests.solve.test_at_size import proven

SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", 12))
PRECISION = "maximize P(decide s0 | s0) / (P(decide s0 | s0) + P(decide s0 | s1))"
ODDS = "minimize (1/10 + P(decide s0 | s1)) / (1/20 + P(decide s0 | s0))"
LINEAR = ["minimize max over k of error", "minimize P(decide s0 | s1)"]
SPACES = ["", "", "subject to d increasing in x", "subject to d has at most 2 cuts in x", "randomized"]


@pytest.fixture
def now(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: next(ticks) / 100))
    return clock.time.monotonic


@pytest.mark.parametrize("seed", range(SEEDS))
def test_there_is_a_proven_answer_while_a_constant_keeps_the_limits(seed, now, tmp_path):
    """That covers a ratio whose gap stays open, and which a later objective then improves."""
    pick = random.Random(seed).choice
    goals = f"{pick([PRECISION, ODDS, LINEAR[0]])}\nthen {pick([ODDS, *LINEAR])}"
    text = f"{hard.skewed(12, 3, seed)}{goals}\nsubject to error(s0) <= 40%\n{pick(SPACES)}"
    solution = decidsl.loads(text).solve(time_limit=pick([0, 0.3, 1, 3]), gap=pick([None, "0.2"]))
    assert solution.objective is not None and proven(solution, tmp_path)


def test_every_objective_and_the_suggestion_fit_in_the_limit(now):
    spec, start = decidsl.loads(hard.wald(60, 5) + "\nthen minimize error(s0)"), now()
    answer = spec.solve(time_limit=6).to_dict()
    assert answer["status"] == "feasible" and answer["simple"] and 5.5 < now() - start < 7


def test_progress_on_a_ratio_shows_the_ratio():
    news, spec = [], decidsl.loads(f"{hard.skewed(14, 3, 1)}{PRECISION}\nsubject to error <= 60% for all k")
    solver.solve(spec._loaded.task, Settings(watcher=news.append))
    values = [float(line.split(", ")[1].removeprefix("best ")) for line in news if ", gap " in line]
    assert values == sorted(values) and values[-1] == pytest.approx(spec.solve().objective, rel=1e-5)


SIX = "states: 0..5\nobservations x: bins -2..8 step 0.5\nx ~ normal(k, 1)\nminimize max over k of error\n"
SIX += "subject to d has at most 5 cuts in x\n"


def test_each_group_may_need_a_constant_of_its_own(now, tmp_path):
    text = SIX + "observations site: 0, 1\ntable p(site) = 1/2\n"
    text += "".join(f"subject to P(decide {5 * s} | site = {s}, k = {5 * s}) >= 99%\n" for s in (0, 1))
    solution = decidsl.loads(text).solve(time_limit=1)
    assert solution.objective is not None and proven(solution, tmp_path)


def test_too_many_labellings_still_give_the_plain_rule(now):
    """Cuts halfway between the means."""
    assert decidsl.loads(SIX).solve(time_limit=2).objective <= 2 * norm.sf(0.5) + 1e-12


def test_a_long_frontier_is_not_sifted_once_the_time_is_up():
    keys = np.column_stack([np.arange(2000)] * 4)  # the first beats all others
    assert Criteria(None, None, None, clock.Clock(60)).undominated(keys)[0].tolist() == [0]
    assert len(Criteria(None, None, None, clock.Clock(0)).undominated(keys)[0]) == 2000


ESTIMATE = """states p: 0..1 continuous
observations x: 0..10
decisions: 0..1 step 0.1
x ~ binomial(10, p)
minimize max over p of E((d - p)^2)
"""


def test_a_range_gives_a_simple_rule_when_its_rounds_are_slow(now, tmp_path):
    """Always 0.5 has the worst squared error 1/4."""
    start = now()
    solution = decidsl.loads(ESTIMATE).solve(time_limit=3)
    assert solution.objective <= 0.25 and proven(solution, tmp_path) and now() - start < 4.3


def test_the_randomized_optimum_is_rounded_where_the_search_finds_no_partition(monkeypatch, tmp_path):
    """No constant keeps the limit, and x / 10 does."""
    monkeypatch.setattr(PartitionSpace, "branch", lambda space, relaxed, *_: relaxed.with_strategy(None))
    monkeypatch.setattr(trials, "_SLOW", 2)
    solution = decidsl.loads(ESTIMATE + "subject to abs(E(d - p)) <= 0.06 for all p").solve()
    assert solution.objective is not None and proven(solution, tmp_path)


def test_a_continuous_observation_keeps_the_limit_and_still_gives_a_rule(now, tmp_path):
    text = "states: a, b\nobservations x: continuous\nx ~ student(3, if a then 0 else 1, 1)\n"
    spec, start = decidsl.loads(text + "minimize error(a)\nsubject to error(b) <= 5%"), now()
    solution = spec.solve(time_limit=1)
    assert solution.objective < 1 and proven(solution, tmp_path) and now() - start < 2.1


def test_a_long_check_says_that_it_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_PATIENCE", 0)
    with terminal.patience("still checking"):
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.join()
    assert capsys.readouterr().err == "still checking\n"
