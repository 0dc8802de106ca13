"""Random small forms: the optimum, the printed line, its ranges, the proof, the saved rule and its SQL."""

import math
import os

import pytest

import decidsl
from decidsl.language.lower import merging
from tests.forms.drawn import WORDS, drawn
from tests.rules.databases import opened

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 20)))


def number(value):
    return WORDS.index(value) if value in WORDS else float(value)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_form_agrees_with_enumeration(seed, tmp_path, monkeypatch):
    if seed % 2:  # only the cells that occur are held
        monkeypatch.setattr(merging, "_FEW_POINTS", 0)
        monkeypatch.setattr(merging, "_SPARSE", 0)
    task = drawn(seed)
    spec = decidsl.loads(task.text, data=task.data)
    solution, best = spec.solve(), task.best()
    solution.certificate().save(proof := tmp_path / "proof.json")
    assert str(solution)
    if best is None:
        assert solution.status == "infeasible" and decidsl.verify(proof, spec).valid
        return
    assert (solution.status, solution.objective) == ("optimal", abs(best[0]))

    form = solution.to_dict()["form"]
    values = {each["name"][1:]: number(each["value"]) for each in form["cut_offs"]}
    assert task.costs(rule := task.rule(values)) == best
    for each in form["cut_offs"]:
        check_range(task, values, each)
    assert f"  subject to d = {form['rule']}\n" in str(solution)
    score = spec.evaluate("subject to d = " * (seed % 3 > 0) + form["rule"])
    assert score.objective == solution.objective and score.kept

    solution.rule.save(tmp_path / "rule.json")
    saved = decidsl.load_rule(tmp_path / "rule.json")
    verdict = decidsl.verify(proof, spec, rule=saved)
    assert verdict.valid, str(verdict)
    seen = {axis.name for axis in saved._policy.observations}
    table = {axis: cells for axis, cells in task.table(task.grid).items() if axis in seen}
    assert saved.predict(table) == solution.rule.predict(table) == list(map(rule, task.grid))
    with opened("sqlite") as database:
        columns = {
            axis: ("text" if task.kinds[axis] == "words" else "integer", table[axis]) for axis in table
        }
        assert database.decisions(saved, columns) == list(map(rule, task.grid))


def check_range(task, values, found):
    """No case changes within the range. Just outside it, one does, unless a line on the strategy ends it."""
    name = found["name"][1:]
    low = number(found["from"]) if "from" in found else number(found["above"]) + 0.25
    high = number(found["to"])

    def made(value):
        return [task.rule(values | {name: value})(row) for _, row in task.rows]

    assert low <= values[name] <= high
    assert made(low) == made(values[name]) == made(high)
    assert all(task.costs(task.rule(values | {name: end})) is not None for end in (low, high))
    if not (task.never or task.trend or task.goal == "rough"):
        below = (
            number(found["above"]) if "above" in found else math.ceil(low) - 1 if math.isfinite(low) else low
        )
        assert all(made(end) != made(values[name]) for end in (below, high + 1) if math.isfinite(end))
