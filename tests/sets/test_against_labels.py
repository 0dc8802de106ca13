"""Sets that are never listed have the optimum of the same task with every set as a label."""

import os
from fractions import Fraction

import numpy as np
import pytest

import decidsl
from decidsl.solve.reductions.blocks import apart
from tests.sets.drawn import drawn

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 24)))


def chances_of(task, answer, labels):
    """By observation and set, from the texts of the JSON."""
    chances = np.zeros((len(task.table[0]), len(task.sets)), dtype=object)
    for x, entry in enumerate(answer["strategy"]):
        for text, chance in (entry if isinstance(entry, dict) else {entry: 1}).items() if entry else ():
            members = [labels.index(each) for each in text[1:-1].split(", ") if each]
            members = range(members[0], members[1] + 1) if text[0] == "[" else members
            chances[x, task.sets.index(frozenset(members))] = Fraction(chance)
    return chances


@pytest.mark.parametrize("seed", SEEDS)
def test_sets_agree_with_labels(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(apart, "_FEW_BLOCKS", seed % 4 // 2 * 100)
    task = drawn(seed)
    spec = decidsl.loads(task.text)
    solution, best = spec.solve(), task.best()
    solution.certificate().save(proof := tmp_path / "proof.json")
    assert str(solution)
    if task.listed:
        labelled = decidsl.loads(task.listed).solve()
        assert (labelled.status, labelled.objective) == (solution.status, solution.objective)
    if best is None:
        assert solution.status == "infeasible" and decidsl.verify(proof, spec).valid
        return
    labels = task.text.partition("\n")[0].removeprefix("states: ").split(", ")
    values, kept = task.value(chances_of(task, solution.to_dict(), labels))
    assert solution.status == "optimal" and kept and values[0] == solution.objective
    assert list(map(float, values)) == pytest.approx(best, abs=1e-5)

    solution.rule.save(tmp_path / "rule.json")
    verdict = decidsl.verify(proof, spec, rule=decidsl.load_rule(tmp_path / "rule.json"))
    assert verdict.valid, str(verdict)
    score = spec.evaluate(solution.rule)
    assert score.kept and score.objective == solution.objective
