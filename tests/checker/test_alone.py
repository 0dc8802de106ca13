"""The checker as a folder that is copied out: what it needs, what it refuses, and what it prints."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import decidsl
from decidsl.checker import command, words
from tests.checker.mutation import FOLDER, FROZEN

SAMPLES = ["2-plain", "2-lots", "2-cuts", "2-likelihoods", "2-staircase", "2-optional", "2-range-plan"]


def alone(certificate, tmp_path, capsys, *options):
    (tmp_path / "proof.json").write_text(json.dumps(certificate))
    return command.main([str(tmp_path / "proof.json"), *options]), capsys.readouterr().out


def forged(name, *, text=True, decoys=True):
    certificate = json.loads((FROZEN / f"forged-2-{name}.json").read_text())
    if not decoys:
        measures = certificate["task"]["measures"]
        measures[:] = [each for each in measures if each["name"] in ("r = 0", "r = 0.5", "r = 1")]
    return certificate if text else certificate | {"spec": None}


@pytest.mark.parametrize("name", [*SAMPLES, "3-sparse", "3-flows", "3-two-axes"])
def test_a_proof_needs_only_the_modules_that_the_verdict_names(name, tmp_path):
    path = FROZEN / f"certificate-{name}.json"
    named = re.search("modules of the checker: (.*)\\.\n", str(decidsl.verify(path)))[1].split(", ")
    empty = ["__init__.py", "spaces/__init__.py", "sets/__init__.py"]
    for file in ["__main__.py", "command.py", *empty, *words.WORDING, *named]:
        (tmp_path / "copy" / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(FOLDER / file, tmp_path / "copy" / file)
    assert all((FOLDER / file).read_text().count('"""') == 2 for file in empty)
    run = subprocess.run(
        [sys.executable, "-I", "-S", tmp_path / "copy", path], capture_output=True, text=True
    )
    assert run.returncode == 0 and ", ".join(named) in run.stdout, run.stderr


def test_the_solver_shares_no_code_with_it():
    package = Path(decidsl.__file__).parent
    users = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        if "decidsl.checker" in path.read_text(encoding="utf-8")
    }
    assert users == {"api", "certificate", "present"}


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize("name", ["hidden-term", "near-piece", "zero-atom"])
def test_a_forgery_is_rejected(name, text, tmp_path, capsys):
    assert alone(forged(name, text=text), tmp_path, capsys)[0] == 1
    assert not decidsl.verify(tmp_path / "proof.json")


def test_a_term_that_vanishes_at_the_listed_values_is_printed(tmp_path, capsys):
    """Without the tables that nothing uses, it is a true claim about another limit."""
    status, printed = alone(forged("hidden-term", text=False, decoys=False), tmp_path, capsys)
    limit = "size: max(-9 * r + 9 * r^2 + P(decide b | table 1) for r from 0 to 1)"
    assert status == 0 and limit in printed and limit in str(decidsl.verify(tmp_path / "proof.json"))
    assert "`2`: 6 * (1 - r)^2 * r^2" in printed
    alone(forged("hidden-term", decoys=False), tmp_path, capsys)
    assert "`size` on line 6 has other terms" in str(decidsl.verify(tmp_path / "proof.json"))


@pytest.mark.parametrize(
    ("constant", "status"),
    [
        ([["0", 2, 1]], 1),
        ([["1", 2, 0], ["-1"]], 1),
        ([["1", 2, 1], ["-1", 2, 1]], 1),
        ([["1/999", 2, 1]], 4),
    ],
)
def test_no_atom_makes_the_worst_case_pass_unchecked(constant, status, tmp_path, capsys):
    certificate = forged("zero-atom", text=False, decoys=False)
    certificate["task"]["maxima"][0]["range"]["pieces"][0]["constant"] = constant
    found, printed = alone(certificate, tmp_path, capsys)
    assert found == status and not printed.startswith("Valid")
    assert not decidsl.verify(tmp_path / "proof.json")


@pytest.mark.parametrize("name", [*SAMPLES, "2-chosen-batches", "2-likelihood-weights", "3-long-tails"])
def test_in_full_nothing_is_cut(name, tmp_path, capsys):
    certificate = json.loads((FROZEN / f"certificate-{name}.json").read_text())
    status, printed = alone(certificate, tmp_path, capsys, "--full")
    assert status == 0 and not re.search(r"\d more|--full", printed)
    assert all(
        f"p(x | {measure['name']}) is 0, except at:" in printed for measure in certificate["task"]["measures"]
    )
    steps = certificate["strategy"].get("steps", [])
    assert len(re.findall("^    .*: (decide|draw|observe|at random)", printed, re.M)) == len(steps)
