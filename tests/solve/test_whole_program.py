"""The exported files and the cvxpy model have the optimum that the reference finds."""

import cvxpy as cp
import highspy
import pytest

import decidsl
from decidsl.solve.export import exported
from tests.oracle import KINDS, best_partition, best_randomized, draw


def read_back(task, path):
    path.write_bytes(exported(task, path))
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", 0.0)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.run()
    return highs


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_the_same_optimum(seed, randomized, tmp_path):
    task = draw(seed, "counts")
    spec, randomized = decidsl.loads(task.text), randomized or task.needs_lots
    best = (best_randomized if randomized else best_partition)(task)
    optimum = None if best is None else pytest.approx(float(task.sign * task.scores(best)[0]), abs=1e-6)

    for name in ("task.lp", "task.mps"):
        highs = read_back(spec._asked(randomized).task, tmp_path / name)
        solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        sign = task.sign if name == "task.mps" else 1  # which always minimizes
        assert (sign * highs.getObjectiveValue() if solved else None) == optimum
    problem = spec.to_cvxpy(randomized=randomized).problem
    problem.solve(cp.HIGHS, mip_rel_gap=0.0)
    assert (problem.value if problem.status == cp.OPTIMAL else None) == optimum


AWKWARD = """states: "é b", "e b"
observations: "<b>", "日本", "中国", -1
counts p(x | k) {
  k      "<b>"  "日本"  "中国"  -1
  "é b"  4      3      2      1
  "e b"  1      2      3      4
}
minimize error(k = "é b")
subject to missed: error(k = "e b") <= 0.3
"""


@pytest.mark.parametrize("name", ["task.lp", "task.mps"])
def test_names_are_readable_and_distinct(name, tmp_path):
    highs = read_back(decidsl.loads(AWKWARD)._loaded.task, tmp_path / name)
    program = highs.getLp()
    assert len(set(program.col_names_)) == 8 and "decide_e_b_at_minus_1" in program.col_names_
    assert "limit_missed" in program.row_names_
    assert highs.getObjectiveValue() == pytest.approx(0.3)


def test_a_constraint_added_by_hand():
    model = decidsl.loads(AWKWARD).to_cvxpy()
    problem = cp.Problem(model.problem.objective, [*model.problem.constraints, model.strategy[1, 1] == 1])
    assert problem.solve(cp.HIGHS) == pytest.approx(0.6)  # only the first point still fits the limit
