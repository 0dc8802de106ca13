"""Every kind of set, with every goal and shape, against enumeration and a plain LP."""

import os
import re
from fractions import Fraction

import numpy as np
import pytest

import decidsl
from tests.rough.reference import draw

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 14)))


def chances_of(solution, drawn):
    strategy = solution._answer.strategy
    return strategy.chances()[strategy.choice].reshape(drawn.points, drawn.decisions)


def check_thresholds(solution):
    """A rule in words on the least favourable ratio is the strategy, wherever that is not at a threshold."""
    pattern = r"Decide (\w+) where (?:that ratio|q\(.*?\) / q\(.*?\)) is below (\S+), and (\w+) above that"
    if found := re.search(pattern, " ".join(str(solution).split())):
        bottom, top = (each["probabilities"] for each in solution.to_dict()["least_favourable"][-2:])
        for q0, q1, choice in zip(bottom, top, solution.to_dict()["strategy"], strict=True):
            level = float(Fraction(found[2])) * q0
            assert q1 == pytest.approx(level, rel=6e-3) or choice == found[1 if q1 < level else 3]


def check_outputs(spec, solution, drawn, folder):
    """Its words, proof, saved rule and score all stand."""
    check_thresholds(solution)
    solution.certificate().save(folder / "proof.json")
    if solution.status == "infeasible":
        assert decidsl.verify(folder / "proof.json", spec=spec)
        return
    assert drawn.keeps(chances_of(solution, drawn))
    assert drawn.values(chances_of(solution, drawn))[0] == pytest.approx(float(solution.objective), abs=1e-8)
    solution.rule.save(folder / "rule.json")
    assert decidsl.verify(folder / "proof.json", spec=spec, rule=folder / "rule.json")
    score = spec.evaluate(solution.rule)
    assert score.kept and score.objective == solution.objective


@pytest.mark.parametrize("seed", SEEDS)
def test_the_best_partition(seed, tmp_path):
    drawn = draw(seed)
    spec = decidsl.loads(drawn.text)
    solution = spec.solve()
    expected = drawn.best_partition()
    assert solution.status == ("infeasible" if expected is None else "optimal")
    if expected is not None:
        assert np.allclose(drawn.values(chances_of(solution, drawn)), expected, atol=1e-8)
    check_outputs(spec, solution, drawn, tmp_path)


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if draw(seed).most_cuts is None])
def test_the_best_randomized_strategy(seed, tmp_path):
    drawn = draw(seed)
    spec = decidsl.loads(drawn.text + "randomized\n")
    solution = spec.solve()
    expected = drawn.best_randomized()
    assert solution.status == ("infeasible" if expected is None else "optimal")
    check_outputs(spec, solution, drawn, tmp_path)
    problem = spec.to_cvxpy().problem
    problem.solve("HIGHS")
    if expected is None:
        assert problem.status == "infeasible"
    else:
        assert float(solution.objective) == pytest.approx(expected, abs=3e-6)
        assert problem.value == pytest.approx(expected, abs=3e-6)
