"""Plans with picked sizes, two counts and idle batches agree with a list of all plans."""

import os

import pytest

import decidsl
from decidsl.model import plans
from decidsl.solve.spaces.plans import generation
from tests.plans.trials import drawn

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 8)))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_trial_agrees_with_enumeration(seed, tmp_path, monkeypatch):
    if seed // 8 % 2:  # as if it were large
        monkeypatch.setattr(plans, "LISTED_POINTS", 0)
        monkeypatch.setattr(generation, "_RARE", 0)
    trial = drawn(seed)
    print(trial.text)
    solution, best = (spec := decidsl.loads(trial.text)).solve(), trial.best()
    solution.certificate().save(proof := tmp_path / "proof.json")
    assert str(solution)
    if best is None:
        assert solution.status == "infeasible" and decidsl.verify(proof, spec).valid
        return
    assert (solution.status, solution.objective) == ("optimal", best[0])
    assert [each["value"] for each in solution.to_dict()["then"]] == pytest.approx(best[1:])
    solution.rule.save(tmp_path / "rule.json")
    verdict = decidsl.verify(proof, spec, rule=(saved := decidsl.load_rule(tmp_path / "rule.json")))
    assert verdict.valid, str(verdict)
    score = spec.evaluate(saved)
    assert score.kept and score.objective == best[0]
    if "creasing" not in trial.text:
        mixed = spec.solve(randomized=True)
        mixed.certificate().save(proof)
        assert mixed.status == "optimal" and mixed.objective <= best[0] and decidsl.verify(proof, spec).valid
