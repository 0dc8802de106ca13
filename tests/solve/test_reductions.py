"""Ratios, `then` and conflicts wrap any space and any uncertainty set."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import binom, norm

import decidsl
from decidsl.checker import kernel

FROZEN = Path(__file__).parents[1] / "frozen"
NORMALS = """states: well, ill
prior k: well 0.9, ill 0.1
observations x: continuous
x ~ normal(if ill then 2 else 0, 1)
"""
F1 = "maximize 2 * P(ill and decide ill) / (P(ill) + P(decide ill))\n"


def verdict(spec, solution, tmp_path):
    solution.certificate().save(tmp_path / "proof.json")
    return decidsl.verify(tmp_path / "proof.json", spec)


def f1_at(cut):
    hits = 0.1 * norm.sf(cut - 2)
    return 2 * hits / (0.1 + hits + 0.9 * norm.sf(cut))


@pytest.mark.parametrize(
    "more", ["", "randomized", "subject to d increasing in x", "then minimize error(ill)"]
)
def test_the_best_f1_over_all_edges(more, tmp_path):
    best = -minimize_scalar(lambda cut: -f1_at(cut), bounds=(0, 4), options={"xatol": 1e-9}).fun
    solution = (spec := decidsl.loads(NORMALS + F1 + more)).solve()
    assert solution.status == "optimal" and solution.objective == pytest.approx(best, rel=1e-6)
    assert solution.objective <= best + 1e-12 <= solution.bound + 2e-12
    assert verdict(spec, solution, tmp_path).valid


def test_the_best_precision_at_a_recall(tmp_path):
    spec = decidsl.loads(NORMALS + "maximize P(ill | decide ill)\nsubject to error(ill) <= 20%")
    solution, alarms = spec.solve(), 0.9 * norm.sf(2 + norm.ppf(0.2))
    assert solution.status == "optimal" and solution.objective == pytest.approx(
        0.08 / (0.08 + alarms), rel=1e-6
    )
    assert verdict(spec, solution, tmp_path).valid


def test_a_ratio_bound_that_holds_only_on_the_listed_bins_is_rejected(tmp_path):
    solution = decidsl.loads(NORMALS + F1).solve(gap="0.01")
    solution.certificate().save(path := tmp_path / "proof.json")
    certificate = json.loads(path.read_text())
    certificate["claims"][0]["bound"] = certificate["claims"][0]["value"]
    path.write_text(json.dumps(certificate))
    assert "for all edges" in str(decidsl.verify(path))


def test_a_denominator_that_other_edges_could_make_negative():
    with pytest.raises(decidsl.SpecError, match="could be negative at some edges"):
        decidsl.loads(
            NORMALS + "maximize P(decide ill | ill) / (0.8 + P(decide ill | well) - P(decide ill | ill))"
        )


def test_only_the_limits_that_clash_over_all_edges_are_named(tmp_path):
    """The errors can both be 0.1587 at best, at the cut 1."""
    limits = "subject to error <= 10% for all k\nsubject to P(decide ill) <= 90%"
    solution = (spec := decidsl.loads(f"{NORMALS}minimize error\n{limits}")).solve()
    conflict = solution._answer.conflict
    assert conflict.limits == (0, 1) and conflict.smallest and verdict(spec, solution, tmp_path).valid
    assert max(conflict.deterministic.bounds.values()) == pytest.approx(norm.sf(1), rel=1e-5)


def test_only_the_limits_that_clash_over_a_range_are_named(tmp_path):
    spec = decidsl.loads(
        """states q: 0..1 continuous
        observations x: 0..5
        decisions: no, yes
        x ~ binomial(5, q)
        maximize P(decide yes | q = 0.9)
        subject to P(decide yes) <= 5% for all q where q <= 0.3
        subject to P(decide yes) >= 90% for all q where q >= 0.5
        subject to P(decide yes | q = 0.4) <= 99%"""
    )
    assert binom.sf(2, 5, 0.3) > 0.05 and binom.sf(2, 5, 0.5) < 0.9  # so no test keeps both
    conflict = (solution := spec.solve())._answer.conflict
    assert conflict.limits == (0, 1) and conflict.smallest and verdict(spec, solution, tmp_path).valid


@pytest.mark.parametrize(("shift", "is_valid"), [(Fraction(1, 2**66), True), (Fraction(1, 10**15), False)])
def test_an_earlier_version_may_differ_from_the_spec_only_by_rounding(shift, is_valid, tmp_path):
    spec = decidsl.loads(
        NORMALS.replace("continuous", "bins 1") + "minimize error(ill)\nsubject to error(well) <= 1%"
    )
    spec.solve(randomized=True).certificate().save(path := tmp_path / "proof.json")
    certificate = json.loads(path.read_text())
    [factor] = certificate["task"]["measures"][0]["factors"]
    low, high = (int(str(value), 0) << 80 for value in factor["values"])
    moved = int(shift * (low + high))
    factor["values"] = [str(low - moved), str(high + moved)]
    certificate |= {"strategy": None, "claims": [certificate["claims"][0] | {"value": None, "bound": "1/2"}]}
    for version, expected in (2, is_valid), (3, False):
        path.write_text(json.dumps(certificate | {"version": version}))
        assert kernel.check(certificate).claims[0].bound == Fraction(1, 2)
        assert decidsl.verify(path).valid == decidsl.verify(path, spec).valid == expected


def test_the_frozen_samples_of_version_3():
    path = FROZEN / "certificate-3-continuous-ratio.json"
    assert decidsl.verify(path, decidsl.loads(NORMALS + F1), FROZEN / "rule-3-continuous-ratio.json").valid


def test_a_conflict_with_a_conditional_limit_over_a_range_is_stated_in_excesses():
    """As plain probabilities, the weighted sum would be untrue of the cut-off at 6."""
    text = "states: well, ill\ninterventions q: 0.1..0.4 continuous\nprior: ill q, well 1 - q\n"
    text += "observations x: 0..6\nx ~ binomial(6, if ill then 0.7 else 0.3)\nminimize error(q = 0.2)\n"
    text += "subject to ppv: P(ill | decide ill) >= 90% for all q\nsubject to error(ill) <= 30% for all q"
    printed = " ".join(str(decidsl.loads(text).solve()).split())
    assert "excess(`ppv`)" in printed and "times the probability of its condition" in printed


UNIFORMS = (
    "states: well, ill\nprior: well 0.8, ill 0.2\nobservations x: continuous\nx | well ~ uniform(0, 2)\n"
)


def test_a_ratio_that_the_earlier_objective_leaves_no_value():
    text = UNIFORMS.replace("uniform(0, 2)", "normal(0, 1)") + "x | ill ~ normal(2, 1)\n"
    with pytest.raises(decidsl.SpecError, match="is 0/0 for every rule found"):
        decidsl.loads(text + "minimize error(well)\nthen maximize P(ill | decide ill)").solve()


def test_a_limit_on_the_denominator_closes_the_gap_as_advised():
    """Below 1, the densities are 0.2 and 0.4, so no precision is above 1/3."""
    text = UNIFORMS + "x | ill ~ uniform(0, 1)\nmaximize P(ill | decide ill)\n"
    assert "keeps the denominator above 0" in " ".join(str(decidsl.loads(text).solve()).split())
    solution = decidsl.loads(text + "subject to P(decide ill) >= 1%").solve()
    assert solution.status == "optimal" and solution.objective == Fraction(1, 3)


@pytest.mark.parametrize(("goal", "best"), [("maximize", 1), ("minimize", 0)])
def test_the_bound_on_a_precision_is_a_probability(goal, best):
    text = UNIFORMS + f"x | ill ~ uniform(1, 3)\n{goal} P(ill | decide ill)\nsubject to P(decide ill) >= 5%"
    solution = decidsl.loads(text).solve()
    assert solution.objective == solution.bound == best
