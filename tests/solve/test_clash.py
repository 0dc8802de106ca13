"""What is said of an infeasible task holds for the reference too."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest

import decidsl
from tests.oracle import Task, best_partition, best_randomized, worst
from tests.oracle.task import Linear

CASES = Path(__file__).parents[1] / "cases"


def test_the_nearest_limits_by_lot():
    # Passing `a` with chance t misses 0.3 t and alarms 1 - 0.8 t, which meet at 3/11.
    conflict = decidsl.load(CASES / "clashing_limits.dec").solve()._answer.conflict
    assert conflict.randomized.bounds == {0: Fraction(3, 11), 1: Fraction(3, 11)}


@pytest.mark.parametrize("seed", range(20))
def test_random_limits(seed):
    rng = random.Random(seed)
    counts = [[rng.randint(1, 9) for _ in range(4)] for _ in range(3)]
    cells = [(x, d) for x in range(4) for d in range(2)]
    drawn = [(rng.randrange(3), i % 2, Fraction(rng.randint(0, 55), 100)) for i in range(rng.randint(2, 5))]
    rates = [
        Linear({(x, d): Fraction(counts[k][x] * (d == own), sum(counts[k])) for x, d in cells})
        for k, own, _ in drawn
    ]
    bounds = dict(enumerate(bound for _, _, bound in drawn))
    lines = ["states: 0..2", "observations: 0..3", "decisions: 0, 1", "counts p(x | k) {", "k 0 1 2 3"]
    lines += [" ".join(map(str, [k, *row])) for k, row in enumerate(counts)]
    lines += [
        "}",
        "minimize P(decide 0 | k = 0)",
        *(f"subject to P(decide {d} | k = {k}) <= {b}" for k, d, b in drawn),
    ]
    answer = decidsl.loads("\n".join(lines)).solve()._answer
    empty = Task(list(range(4)), [0, 1], [worst([rates[0]])])

    def feasible(best, limits):
        return (
            best(replace(empty, limits=[worst([rates[i] - bound]) for i, bound in limits.items()]))
            is not None
        )

    assert (answer.status == "optimal") == feasible(best_partition, bounds)
    if not (conflict := answer.conflict):
        return
    assert (conflict.excess is None) == feasible(best_randomized, bounds)
    best = best_partition if conflict.excess is None else best_randomized
    assert not feasible(best, {i: bounds[i] for i in conflict.limits}) and conflict.smallest
    assert all(
        feasible(best, dict(fewer)) for fewer in combinations(bounds.items(), len(conflict.limits) - 1)
    )
    assert feasible(best_partition, bounds | conflict.deterministic.bounds)
    if conflict.excess is not None:
        assert feasible(best_randomized, bounds | conflict.randomized.bounds)
        weighted = sum(
            (weight * (rates[i] - bounds[i]) for i, weight in conflict.weights.items()), 0 * rates[0]
        )
        assert weighted.least() >= conflict.excess > 0
