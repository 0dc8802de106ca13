"""No change to a certificate makes the checker accept a false claim, or fail without a reason."""

import copy
import json
import os
import random
from fractions import Fraction
from pathlib import Path

import pytest

import decidsl
from decidsl.checker import fields, kernel
from tests.certificate.meaning import is_true, number
from tests.oracle import KINDS, draw

CASES = Path(__file__).parents[1] / "cases"
ROUNDS = int(os.environ.get("DECIDSL_TEST_SEEDS", len(KINDS)))
SHARE = 1 if "DECIDSL_TEST_SEEDS" in os.environ else 0.4  # of the changes to each field that are tried
TWINS = """states: ok, bad
observations: 1..6
counts p(x | k) {
  k    1  2  3  4  5  6
  ok   8  8  8  1  5  9
  bad  8  8  8  8  7  5
}
minimize max over k of error
"""
GRID = """states: ok, bad
observations a: 1..2
observations b: 1..3
counts p(a, b | k) {
  k    a  1  2  3
  ok   1  9  1  6
  ok   2  2  7  1
  bad  1  1  8  2
  bad  2  6  2  9
}
minimize error(ok)
subject to error(bad) <= 30%
subject to d increasing in a, b
"""
JUNK = [None, True, -1, 0, 1, 2, 10**30, 0.5, "", "x", "1/0", "-0", "1e999999999", [], [[]], {}, {"0": "1"}]


def certificate_of(text, randomized, folder):
    decidsl.loads(text).solve(randomized=randomized).certificate().save(folder / "proof.json")
    return json.loads((folder / "proof.json").read_text(encoding="utf-8"))


def accepted(certificate):
    try:
        kernel.check(certificate)
    except (fields.Rejected, fields.Malformed):
        return False
    return True


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


def replacements(value, labels):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1, 2 * value]
    if isinstance(value, list) and value:
        return [value[1:], value[:-1], value[::-1], value + value[-1:]]
    if isinstance(value, dict):
        return [{key: item for key, item in value.items() if key != gone} for gone in value]
    if isinstance(value, str) and value.lstrip("-").replace("/", "").isdigit() and value not in labels:
        exact = number(value)
        return list(
            map(str, [-exact, 2 * exact, exact / 2, exact + Fraction(1, 10**30), exact - Fraction(1, 50)])
        )
    return [*labels, "minimize", "maximize", "<=", ">="] if isinstance(value, str) else []


def mutants(certificate, within, chance, rng):
    for path, value in places(certificate):
        if path and path[0] in within and path[-1] not in ("name", "line"):
            for other in [*replacements(value, certificate["task"]["decisions"]), *rng.sample(JUNK, 2)]:
                if other != value and rng.random() < chance:
                    mutant = holder = copy.deepcopy(certificate)
                    for key in path[:-1]:
                        holder = holder[key]
                    holder[path[-1]] = other
                    yield mutant


def try_to_cheat(certificate, chance, rng):
    certificate["spec"] = None
    assert accepted(certificate) and is_true(certificate)
    for mutant in mutants(certificate, ("task", "strategy", "claims"), chance, rng):
        if accepted(mutant) and without_proofs(mutant) != without_proofs(certificate):
            assert is_true(mutant), json.dumps(mutant)
    if certificate["strategy"] is None:
        return
    # Now claim a hair more than is true, or that nothing is feasible, and look for a proof of that.
    claim, goal = certificate["claims"][0], certificate["task"]["objectives"][0]["goal"]
    hair = Fraction(1 if goal == "minimize" else -1, 10**40)
    for bound in (str(number(claim["value"]) + hair), None):
        lie = certificate | {"strategy": None, "claims": [claim | {"value": None, "bound": bound}]}
        assert not accepted(lie)
        for mutant in mutants(lie, ("claims",), chance, rng):
            assert not accepted(mutant) or (without_proofs(mutant) != without_proofs(lie) and is_true(mutant))


def without_proofs(certificate):
    return certificate | {"claims": [(claim["value"], claim["bound"]) for claim in certificate["claims"]]}


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize(
    "name", ["wald_weight", "not_a_threshold", "only_by_lot", "clashing_limits", "then", "twins", "grid"]
)
def test_every_field_changed(name, randomized, tmp_path):
    text = {"twins": TWINS, "grid": GRID}.get(name) or (CASES / f"{name}.dec").read_text(encoding="utf-8")
    try_to_cheat(certificate_of(text, randomized, tmp_path), SHARE, random.Random(0))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_tasks_changed(seed, tmp_path):
    task = draw(seed, "counts")
    try_to_cheat(
        certificate_of(task.text, task.needs_lots or seed % 3 == 0, tmp_path), 0.04, random.Random(seed)
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda c: c["strategy"]["choices"].__setitem__(2, "male"), "breaks limit"),
        (lambda c: c["claims"][0].update(value="1/2"), "claimed value"),
        (lambda c: c["claims"][0].update(bound="3/4"), "do not prove"),
        (lambda c: c["claims"][0]["proof"].pop(), "branch of the proof is missing"),
        (lambda c: c["claims"][0]["proof"][0]["multipliers"].update(limits={"0": "-1"}), "negative"),
        (lambda c: c["claims"][0]["proof"][0]["multipliers"].update(maxima={"0": {"0": "2"}}), "sum to 1"),
        (lambda c: c["claims"][0].update(twins=[[0, 1]]), "twins differ"),
        (lambda c: c["task"]["measures"][0]["factors"][0]["values"].__setitem__(2, 71), "claimed value"),
    ],
)
def test_a_rejection_says_why(change, reason, tmp_path):
    certificate = certificate_of((CASES / "wald_weight.dec").read_text(encoding="utf-8"), False, tmp_path)
    change(certificate)
    with pytest.raises(fields.Rejected, match=reason):
        kernel.check(certificate)
