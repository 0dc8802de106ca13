"""Random small plans agree with a list of all plans, and their certificates prove it."""

import os
from fractions import Fraction
from functools import cache

import highspy
import pytest

import decidsl
from decidsl.checker import fields
from decidsl.solve.export import exported
from tests.plans.enumeration import FORMS, best_by_lot, best_without_lots, draw

ROUNDS = int(os.environ.get("DECIDSL_TEST_SEEDS", 2 * len(FORMS)))


@cache
def solved(seed, randomized):
    task = draw(seed)
    spec = decidsl.loads("\n".join(line for line in task.lines if not (randomized and "creasing" in line)))
    return spec, (best_by_lot if randomized else best_without_lots)(task)


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_optimum(seed, randomized, tmp_path):
    spec, best = solved(seed, randomized)
    solution = spec.solve(randomized=randomized, gap=0)
    assert solution.status == ("optimal" if best else "infeasible")
    solution.certificate().save(path := tmp_path / "proof.json")
    assert decidsl.verify(path, spec).valid
    claims = fields.parse(path.read_bytes())["claims"]
    proven = [(claim["value"], claim["bound"]) for claim in claims]
    assert proven == ([(str(Fraction(value)),) * 2 for value in best] if best else [(None, None)])


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("seed", range(ROUNDS // 2))
def test_the_whole_program(seed, randomized, tmp_path):
    spec, best = solved(seed, randomized)
    (path := tmp_path / "task.lp").write_bytes(exported(spec._asked(randomized).task, path))
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.setOptionValue("mip_rel_gap", 0.0)
    highs.run()
    problem = spec.to_cvxpy(randomized=randomized).problem
    problem.solve("HIGHS", mip_rel_gap=0.0)
    if best:
        assert [highs.getObjectiveValue(), problem.value] == pytest.approx([float(best[0])] * 2, abs=1e-5)
    else:
        assert (highs.getModelStatus(), problem.status) == (
            highspy.HighsModelStatus.kInfeasible,
            "infeasible",
        )
