"""Each kind of file since version 2 opens whole, and no change to one gives a traceback or a false claim."""

import json
import os
import random
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import decidsl
from tests.certificate.test_soundness import JUNK, places, replacements

FROZEN = Path(__file__).parent / "frozen"
ROUNDS = int(os.environ.get("DECIDSL_TEST_SEEDS", 2))
KINDS = sorted(path.stem.removeprefix("certificate-") for path in FROZEN.glob("certificate-[23]-*.json"))
KINDS.remove("3-cells")  # its spec reads a file
RULES = sorted(path.stem.removeprefix("rule-2-") for path in FROZEN.glob("rule-2-*.json"))
PAIRS = [kind for kind in KINDS if (FROZEN / f"rule-{kind}.json").exists() and kind != "2-optional"]
CASES = [{"x": [x], "y": [y]} for x, y in product([0, 1, 2, 3, 4], [0, 1, 2])]
DRAWS = [{"x": list(draws), "y": [0] * 4} for draws in product([0, 1], repeat=4)]


@cache
def opened(kind):
    certificate = json.loads((FROZEN / f"certificate-{kind}.json").read_text())
    return certificate, decidsl.loads("\n".join(certificate["spec"]["lines"]))


def upgraded(text):
    """What a rule of an earlier version holds once it is saved again."""
    return {"certificate": None} | json.loads(text) | {"version": 3}


def changed(record, rng, within=None):
    """A copy with one field changed. Each kind of field is as likely, however many there are of it."""
    copy, fields = json.loads(json.dumps(record)), {}
    for path, value in places(copy):
        if path and path[0] != "spec" and within in (None, path[0]):
            fields.setdefault(tuple(key for key in path if isinstance(key, str)), []).append((path, value))
    (*outer, last), value = rng.choice(rng.choice(list(fields.values())))
    holder = copy
    for key in outer:
        holder = holder[key]
    near = replacements(value, ["ok", "bad", "x", "y"])
    holder[last] = rng.choice(near if near and rng.random() < 0.6 else JUNK)
    print(*outer, last, "=", str(holder[last])[:200])  # shown when a test fails
    return copy


def verdict_on(certificate, spec, folder):
    (folder / "proof.json").write_text(json.dumps(certificate))
    with suppress(decidsl.SpecError):
        return decidsl.verify(folder / "proof.json", spec)
    return None


@pytest.mark.parametrize("kind", KINDS)
def test_a_certificate_verifies_with_its_spec_and_rule(kind):
    certificate, spec = opened(kind)
    rule = FROZEN / f"rule-{kind}.json" if kind in PAIRS else None
    verdict = decidsl.verify(FROZEN / f"certificate-{kind}.json", spec, rule)
    claim = certificate["claims"][0]
    assert verdict.valid
    assert [verdict.objective, verdict.bound] == [
        claim[key] and Fraction(claim[key]) for key in ("value", "bound")
    ]


@pytest.mark.parametrize("kind", RULES)
def test_a_rule_is_saved_again_as_it_was(kind, tmp_path):
    decidsl.load_rule(path := FROZEN / f"rule-2-{kind}.json").save(tmp_path / "rule.json")
    record = json.loads((tmp_path / "rule.json").read_text())
    roundings = [axis.pop("float32", None) for axis in record["observations"]]
    assert kind != "continuous" or roundings == [{repr(float(np.float32(1.4755))): 1}]
    assert record == upgraded(path.read_text())


@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_certificate_proves_nothing_false(kind, tmp_path):
    (certificate, spec), rng = opened(kind), random.Random(kind)
    claim, sign = (
        certificate["claims"][0],
        1 if certificate["task"]["objectives"][0]["goal"] == "minimize" else -1,
    )
    for _ in range(ROUNDS):
        mutant = changed(certificate, rng)
        verdict = verdict_on(mutant, rng.choice([spec, None]), tmp_path) and verdict_on(
            mutant, spec, tmp_path
        )
        if verdict and claim["value"] is None:
            assert verdict.objective is None
        elif verdict:
            assert sign * verdict.bound <= sign * Fraction(claim["value"])
            assert verdict.objective is None or sign * verdict.objective >= sign * Fraction(claim["bound"])
    if claim["value"] is not None:
        bounds = str(Fraction(claim["value"]) + sign * Fraction(1, 10**9)), None
        for bound in bounds * (ROUNDS // 3):
            lie = certificate | {"strategy": None, "claims": [claim | {"value": None, "bound": bound}]}
            verdict = verdict_on(changed(lie, rng, "claims"), spec, tmp_path)
            assert not verdict or sign * verdict.bound <= sign * Fraction(claim["value"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", PAIRS)
def test_a_changed_rule_is_refused_or_decides_alike(kind, tmp_path):
    original, path, rng = FROZEN / f"rule-{kind}.json", tmp_path / "rule.json", random.Random(kind)
    record, proof = json.loads(original.read_text()), FROZEN / f"certificate-{kind}.json"
    cases = DRAWS if "repeat" in record else CASES

    def decided(file, case):
        with suppress(decidsl.SpecError):
            return decidsl.load_rule(file).predict(case, seed=0)
        return [None]

    for _ in range(ROUNDS):
        path.write_text(json.dumps(changed(record, rng)))
        for use in (str, decidsl.Rule.to_sql, opened(kind)[1].evaluate):
            with suppress(decidsl.SpecError):
                assert str(use(decidsl.load_rule(path)))
        decided(path, rng.choice(cases))
        with suppress(decidsl.SpecError):
            for case in cases if decidsl.verify(proof, rule=path) else ():
                assert None in (expected := decided(original, case)) or decided(path, case) == expected
