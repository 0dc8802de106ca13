"""`verify`: against a spec, on files from other people, and with nothing installed."""

import json
import random
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import decidsl
from decidsl import checker
from decidsl.checker import fields, kernel
from tests.certificate.meaning import is_true
from tests.certificate.test_soundness import JUNK, mutants

FROZEN = Path(__file__).parents[1] / "frozen"
SPECS = Path(__file__).parents[2] / "specs"
SPEC = """states: ok, bad
observations: a, b, c
table p(x | k) {
  k    a    b    c
  ok   0.7  0.2  0.1
  bad  0.1  0.3  0.6
}
param eps = 20%
minimize error(ok)
subject to missed: error(bad) <= eps
subject to max over k of error <= 0.9
"""


@pytest.fixture
def proof(tmp_path):
    decidsl.loads(SPEC).solve().certificate().save(tmp_path / "proof.json")
    return tmp_path / "proof.json"


def test_the_same_task_in_other_words(proof):
    reworded = """# a comment
    subject to max(error(bad), error(ok)) <= 90%
    subject to P(decide bad | bad) >= 4/5
    minimize   P(decide bad | ok)
    counts p(x | k) {
      x  bad  ok
      c  12   1
      b  6    2
      a  2    7
    }
    observations: a, b, c
    states: ok, bad"""
    verdict = decidsl.verify(proof, decidsl.loads(reworded))
    assert (verdict.valid, verdict.objective, verdict.bound) == (True, Fraction(3, 10), Fraction(3, 10))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("20%", "25%", "`missed` on line 10 is 0.2 in the certificate, and 0.25 in the spec"),
        ("20%", "25%", "--set eps=0.2"),
        ("0.7  0.2", "0.6  0.3", "p(a | ok) is 0.7 in the certificate, and 0.6 in the spec"),
        ("minimize error(ok)", "minimize 2 * error(ok)", "objective is not"),
        ("minimize error(ok)", "maximize -error(ok)", "objective is not"),
        ("minimize error(ok)", "minimize error(ok)\nthen minimize error(bad)", "objectives"),
        ("subject to max over k of error <= 0.9", "", "a limit that the spec has not"),
        ("param", "subject to low: error(ok) <= 0.5\nparam", "lacks the limit `low`"),
        ("param", "subject to d increasing in x\nparam", "only the spec has the decision increasing in `x`"),
        ("param", "randomized\nparam", "the spec allows randomized"),
        ("a, b, c", "a, c, b", "`b` in the certificate, and `c` in the spec"),
        ("param", "decisions: ok, bad, pass\nparam", "the decisions is 2 in the certificate, and 3"),
    ],
)
def test_another_task_is_rejected_by_name(proof, old, new, named):
    verdict = decidsl.verify(proof, decidsl.loads(SPEC.replace(old, new)))
    assert not verdict.valid and verdict.objective is None
    assert named in str(verdict)


def test_a_set_parameter_must_be_given_again(tmp_path):
    spec = decidsl.loads(SPEC, {"eps": "50%"})
    spec.solve().certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec).objective == Fraction(1, 10)
    assert not decidsl.verify(tmp_path / "proof.json", decidsl.loads(SPEC))


@pytest.mark.parametrize(
    "content", [b"", b"\0\1\2", b"[]", b"{", b"[" * 100_000, b'{"version": 1, "version": 1}', b"9" * 10_000]
)
def test_a_file_that_is_no_certificate(content, tmp_path):
    (tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(decidsl.SpecError, match=r"odd.json:\d+:\d+: error: "):
        decidsl.verify(tmp_path / "odd.json")


def test_a_newer_version_is_named(proof):
    proof.write_text(proof.read_text().replace('"version": 3', '"version": 4'))
    with pytest.raises(decidsl.SpecError, match="versions up to 3"):
        decidsl.verify(proof)


def test_a_small_file_that_would_fill_the_memory(proof):
    certificate = json.loads(proof.read_text())
    certificate["task"]["observations"] *= 30
    with pytest.raises(fields.Malformed, match="DECIDSL_MAX_PROOF_MB"):
        kernel.check(certificate)


def test_any_change_ends_in_a_verdict_or_an_error(proof):
    certificate, rng, spec, outcomes = (
        json.loads(proof.read_text()),
        random.Random(0),
        decidsl.loads(SPEC),
        set(),
    )
    changed = [certificate | {key: junk} for key in certificate for junk in JUNK]
    for mutant in [*changed, *mutants(certificate, certificate, 0.3, rng)]:
        proof.write_text(json.dumps(mutant))
        try:
            outcomes.add(decidsl.verify(proof, rng.choice([None, spec])).valid)
        except decidsl.SpecError:
            outcomes.add("error")
    assert outcomes == {True, False, "error"}


def test_names_cannot_steer_a_terminal(proof):
    proof.write_text(proof.read_text().replace('"missed"', '"\\u001b[2Jgone\\nValid."'))
    assert "gone" not in str(decidsl.verify(proof))  # the names are taken from the text
    proof.write_text(json.dumps(json.loads(proof.read_text()) | {"spec": None}))
    assert "\\x1b[2Jgone\\nValid." in str(decidsl.verify(proof))


def test_saved_on_windows(proof):
    proof.write_bytes(proof.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert decidsl.verify(proof).objective == Fraction(3, 10)


def test_the_checker_runs_alone(proof, tmp_path):
    shutil.copytree(checker.__path__[0], tmp_path / "a copy")
    command = [sys.executable, "-I", "-S", tmp_path / "a copy", proof]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0 and "reaches 3/10" in run.stdout
    proof.write_text(proof.read_text().replace('"value": "3/10"', '"value": "1/10"'))
    assert subprocess.run(command, capture_output=True).returncode == 1


@pytest.mark.parametrize("name", ["tree", "lots", "infeasible", "promise"])
def test_a_released_certificate_still_verifies(name):
    path = FROZEN / f"certificate-1-{name}.json"
    certificate = json.loads(path.read_text(encoding="utf-8"))
    verdict = decidsl.verify(path, decidsl.loads("\n".join(certificate["spec"]["lines"])))
    assert verdict.valid and is_true(certificate)
    value = certificate["claims"][0]["value"]
    assert verdict.objective == verdict.bound == (value and Fraction(value))


@pytest.mark.parametrize("order", ["", "subject to d increasing in x"])
def test_limits_with_confidence(order, tmp_path):
    text = "states: ok, bad\nobservations: a, b, c\ncounts p(x | k) {\nk a b c\n"
    text += "ok 700 200 100\nbad 30 300 670\n}\n"
    text += f"minimize error(ok)\nsubject to error(bad) <= 10% with confidence 95%\n{order}"
    solution = decidsl.loads(text).solve(seed=3)
    solution.certificate().save(path := tmp_path / "proof.json")
    verdict = decidsl.verify(path, decidsl.loads("# a comment\n\n" + text))
    assert verdict.objective == solution.objective and "guarantee, which is not proven" in str(verdict)
    assert "guarantee, which is not proven" in str(decidsl.verify(path))
    (bare := tmp_path / "bare.json").write_text(json.dumps(json.loads(path.read_text()) | {"spec": None}))
    assert "Not checked: that the bounds" in str(decidsl.verify(bare))
    assert not decidsl.verify(path, decidsl.loads(text.replace("with confidence 95%", "")))
    assert "is looser than" in str(decidsl.verify(path, decidsl.loads(text.replace("10%", "1%"))))
    assert not decidsl.verify(path, decidsl.loads(text.replace("700", "750")))


def test_a_cut_off_that_was_not_tightened_for_its_confidence(tmp_path):
    decidsl.load(SPECS / "breast_cancer.dec").solve().certificate().save(path := tmp_path / "proof.json")
    promise = {"statements": ["It holds on new cases."], "bounds": ["1/20"], "seed": 0}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"promise": promise}))
    assert "`missed` is looser than" in str(decidsl.verify(path, SPECS / "breast_cancer_confident.dec"))


def test_other_text_inside_a_certificate_is_pointed_out(proof):
    assert "worded differently" not in str(decidsl.verify(proof, decidsl.loads(SPEC)))
    proof.write_text(proof.read_text().replace("ok   0.7  0.2", "ok   0.8  0.1"))
    assert "worded differently" in str(decidsl.verify(proof, decidsl.loads(SPEC)))
