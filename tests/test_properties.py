"""Random tasks of every kind, solved by decidsl and by the exact reference in tests/oracle.

DECIDSL_TEST_SEEDS sets the number of tasks in each style of figures.
"""

import os
from fractions import Fraction

import pytest

import decidsl
from tests.oracle import KINDS, STYLES, best_partition, best_randomized, dominating_partition, draw

COVERING_SEEDS = 5 * len(KINDS)
SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", len(KINDS)))
GAP = Fraction(1, 10**9)


DRAWS = [  # by default, each kind of task in one of the styles
    pytest.param(seed, style, id=f"{KINDS[seed % len(KINDS)].__name__}-{seed}-{style}")
    for seed in range(SEEDS)
    for number, style in enumerate(STYLES)
    if "DECIDSL_TEST_SEEDS" in os.environ or number == seed % len(STYLES)
]


@pytest.mark.parametrize(("seed", "style"), DRAWS)
def test_random_task(seed, style, tmp_path):
    task = draw(seed, style)
    print(task.text)  # shown when the test fails
    spec = decidsl.loads(task.text)

    lots = best_randomized(task)
    solution = spec.solve(randomized=True)
    check_answer(task, solution, lots, gap=0)
    check_certificate(task, spec, solution, lots, gap=0, path=tmp_path / "randomized.json")
    if task.needs_lots:
        return

    partition = best_partition(task)
    solution = spec.solve(randomized=False)
    check_answer(task, solution, partition, gap=GAP if style == "wide" else 0)
    check_certificate(task, spec, solution, partition, gap=GAP, path=tmp_path / "partition.json")
    if partition is not None:
        answer = solution.to_dict()
        assert all(isinstance(entry, str) for entry in answer["strategy"])
        assert dominating_partition(task, task.read_strategy(answer["strategy"])) is None
        assert answer["relaxation"] == pytest.approx(float(task.sign * task.scores(lots)[0]), rel=1e-9, abs=0)


@pytest.mark.parametrize("style", STYLES)
def test_some_task_has_an_otherwise_to_check(style):
    tasks = (draw(seed, style) for seed in range(COVERING_SEEDS))
    assert any(task.defaults and not task.order and best_randomized(task) is not None for task in tasks)


def check_answer(task, solution, best, gap):
    if best is None:
        assert solution.status == "infeasible"
        return
    assert solution.status == "optimal"
    strategy = task.read_strategy(solution.to_dict()["strategy"])
    assert task.allows(strategy)
    assert solution.objective == task.sign * task.scores(strategy)[0]
    # A stage that stops within its gap leaves the later ones more room, so they may do better than ours.
    for reached, optimum in zip(task.scores(strategy), task.scores(best), strict=True):
        assert reached <= optimum + gap * abs(optimum)
    if not task.order:  # `otherwise` yields to an order
        assert all(strategy.get(cell) == 1 for cell in task.defaults.items())


def check_certificate(task, spec, solution, best, gap, path):
    solution.certificate().save(path)
    verdict = decidsl.verify(path, spec=spec)
    assert verdict.valid
    if best is None:
        assert (verdict.objective, verdict.bound) == (None, None)
        return
    assert verdict.objective == solution.objective
    assert task.sign * verdict.bound <= task.scores(best)[0]
    assert abs(verdict.objective - verdict.bound) <= gap * abs(verdict.objective)
