"""No change to a plan's certificate makes the checker accept a false claim, or fail without a reason."""

import json
import os
import random
from fractions import Fraction
from pathlib import Path

import pytest

import decidsl
from decidsl.checker import fields, kernel
from tests.certificate.test_soundness import accepted, certificate_of, mutants
from tests.plans.enumeration import FORMS, best_by_lot, best_without_lots, draw
from tests.plans.test_known import COIN

FROZEN = Path(__file__).parents[1] / "frozen"
ROUNDS = int(os.environ.get("DECIDSL_TEST_SEEDS", len(FORMS)))
TESTS = COIN + "observations y: 0, 1\ny ~ binomial(1, if k = a then 0.1 else 0.9)\n"


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_changed_certificate_stays_true(seed, tmp_path):
    task, rng = draw(seed), random.Random(seed)
    randomized = not task.trend and seed % 3 == 2
    best = (best_by_lot if randomized else best_without_lots)(task)
    certificate = certificate_of("\n".join(task.lines), randomized, tmp_path) | {"spec": None}
    for mutant in mutants(certificate, ("task",), 0.03, rng):
        accepted(mutant)  # it raises nothing but a verdict
    for mutant in filter(accepted, mutants(certificate, ("strategy", "claims"), 0.2, rng)):
        claim = kernel.read_claim(mutant["claims"][0])
        assert claim.value is None or (best and claim.value >= best[0])
        assert not best or (claim.bound is not None and claim.bound <= best[0])
    for bound in [str(best[0] + Fraction(1, 10**40)), None] if best else ():
        claim = certificate["claims"][0] | {"value": None, "bound": bound}
        lie = certificate | {"strategy": None, "claims": [claim]}
        assert not accepted(lie)
        for mutant in filter(accepted, mutants(lie, ("claims",), 0.2, rng)):
            assert kernel.read_claim(mutant["claims"][0]).bound <= best[0]


ONE = [[[0], 1], [[0, [1, 0]], "a"], [[0, [0, 1]], "b"]]


@pytest.mark.parametrize(
    ("plan", "steps", "reason"),
    [
        ("repeat x up to 2 times", ONE[:2], "no step for a point"),
        ("repeat x up to 2 times", [*ONE, [[0, [0, 2]], "b"]], "a point that it cannot reach"),
        ("repeat x up to 2 times", [[[0], [["a", "1/2"], ["b", "1/2"]]]], "is randomized"),
        ("repeat x 1 times", [[[0], "a"]], "a step that it may not"),
        ("repeat x in batches of 2, 1", [[[0], 1]], "a step that it may not"),
        ("repeat x up to 2 times in 1 batch", [*ONE[:2], [[0, [0, 1]], 1]], "a step that it may not"),
        ("repeat x up to 2 times in 2 batches", [*ONE[:2], [[0, [0, 1]], 2]], "a step that it may not"),
        ("optional x\noptional y after x", [[[0, [None, None]], 1]], "a step that it may not"),
        ("repeat x 1 times\nsubject to d decreasing in x", ONE, "breaks `increasing`"),
        (
            "repeat x up to 2 times\nsubject to d increasing in x",
            [ONE[0], [[0, [1, 0]], "b"], [[0, [0, 1]], 1], [[0, [1, 1]], "b"], [[0, [0, 2]], "b"]],
            "breaks `increasing`",
        ),
    ],
)
def test_a_plan_that_is_not_allowed(plan, steps, reason, tmp_path):
    text = f"{TESTS if 'optional' in plan else COIN}{plan}\nminimize error(a) + error(b)"
    certificate = certificate_of(text, False, tmp_path) | {"strategy": {"steps": steps}}
    with pytest.raises(fields.Rejected, match=reason):
        kernel.check(certificate)


def test_another_plan_is_not_the_specs(tmp_path):
    text = COIN + "minimize error(a) + error(b)\nrepeat x up to 3 times"
    certificate_of(text, False, tmp_path)
    verdict = decidsl.verify(tmp_path / "proof.json", decidsl.loads(text + " in 3 batches"))
    assert not verdict.valid and "what a plan may observe" in str(verdict)


@pytest.mark.parametrize(
    ("name", "objective", "term"),
    [
        ("draws-by-lot", 7.093026803460955, "minimize E(times(response) | rate = 0.1)."),
        ("chosen-batches", 25, "minimize E(times(response) | rate = 0.1)."),
        ("optional", 3.5, "E(times(echo) | sound) + 10 * E(times(xray) | sound)."),
    ],
)
def test_a_frozen_certificate_still_verifies(name, objective, term):
    path = FROZEN / f"certificate-2-{name}.json"
    lines = json.loads(path.read_text(encoding="utf-8"))["spec"]["lines"]
    verdict = decidsl.verify(path, decidsl.loads("\n".join(lines)))
    assert verdict.valid and verdict.objective == verdict.bound
    assert float(verdict.objective) == pytest.approx(objective, rel=1e-12) and term in str(verdict)


@pytest.mark.parametrize("batches", ["2 batches", "2 fixed batches"])
@pytest.mark.parametrize("most", [1000, 30_000])
def test_a_certificate_with_more_draws_than_any_spec_is_refused_at_once(batches, most, tmp_path):
    text = f"""states rate: 0.2, 0.8
observations x: 0, 1
x ~ binomial(1, rate)
repeat x up to 4 times in {batches}
minimize max over rate of error"""
    decidsl.loads(text).solve().certificate().save(path := tmp_path / "proof.json")
    certificate = json.loads(path.read_text(encoding="utf-8"))
    certificate["task"]["plan"]["most"] = most
    with pytest.raises(fields.TooLarge, match="DECIDSL_MAX_PLAN_STEPS"):
        kernel.check(certificate)
