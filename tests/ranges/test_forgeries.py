"""Certificates that are true at the values listed, and false between them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import decidsl
from decidsl import checker
from decidsl.base.clock import Clock
from decidsl.certificate.writer import certificate_of
from decidsl.checker import fields, kernel
from decidsl.model.answer import Answer
from decidsl.solve.problem import Problem
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.spaces.kinds import space_of

FROZEN = Path(__file__).parents[1] / "frozen"
# Deciding yes at x = 1 alone keeps the limit at the ends and in the middle, and breaks it near a third.
TEXT = """states q: 0..1 continuous
observations: {}
decisions: no, yes
maximize P(decide yes | q = 0.2)
subject to P(decide yes) <= {} for all q
"""
POLYNOMIAL = TEXT.format("0..3\nx ~ binomial(3, q)", 0.4)
ROUNDED = TEXT.format("bins 0.2, 0.46\nx ~ normal(q, 0.2)", 0.45)


def forged(text, bound):
    """The optimum at the values that the spec names, with the claim that it never passes the bound."""
    task = decidsl.loads(text)._loaded.task
    stage = space_of(task).solve(Problem.of(task, task.objectives[0].cost, SearchLimits(0)), Clock(60))
    answer = Answer("optimal", stage.member.strategy, stage.member.rates, (stage.proof,))
    certificate = certificate_of(task, answer, 0, [])
    assert certificate["strategy"]["choices"][1] == "yes"
    certificate["strategy"]["worst"] = {"0": {"bound": bound, "squares": {}}}
    return certificate


def verdict(certificate, tmp_path, spec=None):
    (tmp_path / "proof.json").write_text(json.dumps(certificate))
    return decidsl.verify(tmp_path / "proof.json", spec and decidsl.loads(spec))


@pytest.mark.parametrize(("text", "bound"), [(POLYNOMIAL, "2/5"), (ROUNDED, "9/20")])
def test_a_limit_that_is_broken_between_the_listed_values(text, bound, tmp_path):
    assert "worst case over q is not proven" in str(verdict(forged(text, bound), tmp_path))
    assert "breaks limit 1" in str(verdict(forged(text, "1/2"), tmp_path))


@pytest.mark.parametrize("square", [["-1", "3"], ["1"], ["0", "1"]])
def test_no_square_factor_hides_it(square):
    certificate = forged(POLYNOMIAL, "2/5")
    certificate["strategy"]["worst"]["0"]["squares"] = {"0": square}
    with pytest.raises(fields.Rejected):
        kernel.check(certificate)


@pytest.mark.parametrize(("text", "bound"), [(POLYNOMIAL, "2/5"), (ROUNDED, "9/20")])
def test_a_range_must_be_what_its_listed_pieces_are(text, bound, tmp_path):
    certificate = forged(text, bound)
    certificate["task"]["maxima"][0]["range"]["pieces"][0]["constant"] = [["-1/4"]]
    assert "none of its range's" in str(verdict(certificate, tmp_path))


def test_a_range_with_a_hole_is_not_the_specs(tmp_path):
    certificate = forged(POLYNOMIAL, "2/5")
    own = certificate["task"]["maxima"][0]["range"]
    [piece] = own["pieces"]
    own["pieces"] = [
        piece | {"corners": [["0", "0"]]},
        piece | {"corners": [["1/5", "0"]]},
        piece | {"corners": [["1/2", "0"], ["1", "0"]]},
    ]
    assert "for q at 0 or at 0.2 or from 0.5 to 1)" in str(verdict(certificate | {"spec": None}, tmp_path))
    assert "the task is not the spec's" in str(verdict(certificate, tmp_path))
    assert "the task is not the spec's" in str(verdict(certificate, tmp_path, POLYNOMIAL))


@pytest.mark.parametrize(
    ("name", "left_out"), [("range", False), ("range-plan", False), ("range-rounded", True)]
)
def test_frozen_samples_and_what_the_checker_alone_leaves_out(name, left_out):
    path = FROZEN / f"certificate-2-{name}.json"
    spec = decidsl.loads("\n".join(json.loads(path.read_text())["spec"]["lines"]))
    assert decidsl.verify(path, spec).valid
    run = subprocess.run([sys.executable, "-I", checker.__path__[0], path], capture_output=True, text=True)
    assert run.returncode == 4 * left_out
    assert run.stdout.startswith("Checked in part.") == ("listed values stand for" in run.stdout) == left_out
