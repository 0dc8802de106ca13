"""The command: exit status, streams, and what it leaves behind when things go wrong."""

import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from decidsl.apps.cli.commands import decidsl
from decidsl.apps.cli.terminal import status_of
from tests.benchmarks.tasks import Case

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "decidsl"]
WITHOUT = "import sys; sys.modules.update(dict.fromkeys({!r})); from decidsl.apps.cli import main; main()"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("np_weight", "clashing_limits"):
        shutil.copy(ROOT / "tests" / "cases" / f"{name}.dec", tmp_path)
    Path("hard.dec").write_text(Case("Minimax", (200,)).text)
    return lambda line: (status_of(decidsl, shlex.split(line)), *capsys.readouterr())


def test_json_has_the_agreed_keys(run):
    status, out, err = run("solve np_weight.dec --json")
    answer = json.loads(out)
    assert (status, err) == (0, "")
    agreed = {"status": "optimal", "randomized": False, "objective": 0.1, "bound": 0.1, "relaxation": 0.1}
    agreed |= {"observations": {"weight": ["lean", "light", "average", "heavy"]}}
    agreed |= {"strategy": ["female", "female", "male", "male"]}
    assert {key: answer[key] for key in agreed} == agreed
    assert (
        answer["constraints"][0].items()
        >= {"name": "overlooked", "at": {}, "value": 0.2, "limit": 0.2}.items()
    )


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("solve clashing_limits.dec --save rule.json", 1, "rule.json was not written"),
        ("solve clashing_limits.dec --time-limit 0", 3, "The time ran out"),
        ("solve absent.dec", 2, "absent.dec:1:1: error: there is no file"),
        ("solve .", 2, "it is a folder"),
        ("solve np_weight.dec --set eps", 2, "NAME=VALUE"),
        ("solve np_weight.dec --set eps=1 --set eps=2", 2, "twice"),
        ("solve np_weight.dec --set eps=much", 2, "`much` is not a number"),
        ("solve np_weight.dec --set esp=0.1", 2, "did you mean `eps`"),
        ("solve np_weight.dec --gap -1", 2, "below 0"),
        ("solve np_weight.dec --time-limit nan", 2, "seconds"),
        ("solve np_weight.dec --certificate np_weight.dec", 2, "overwrite"),
        ("solve np_weight.dec --certificate a.json --save a.json", 2, "overwrite"),
        ("solve np_weight.dec --certificate absent/a.json", 2, "there is no folder"),
        ("export np_weight.dec -o task.txt", 2, ".lp or .mps"),
        ("verify np_weight.dec", 2, "not a certificate"),
        ("verify a.json --set eps=1", 2, "--spec"),
        ("evaluate np_weight.dec", 2, "RULE"),
        ("evaluate np_weight.dec 'if lean then female else male'", 2, "--rule"),
        ("sweep np_weight.dec eps=0.1 --set eps=0.2", 2, "both"),
        ("examples np_weight.dec", 2, "cannot use the folder"),
        ("nonsense", 2, "No such command"),
    ],
)
def test_exit_status_and_message(run, line, status, said):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    got, out, err = run(line)
    assert got == status and said in (out if status == 3 else err)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_proof_is_accepted_for_its_own_parameters_only(run):
    assert run("solve np_weight.dec --set eps=5% --certificate a.json")[0] == 0
    assert run("verify a.json --spec np_weight.dec")[0] == 1
    status, out, _ = run("verify a.json --spec np_weight.dec --set eps=0.05 --json")
    assert status == 0 and json.loads(out).items() >= {"valid": True, "objective": 0.8, "bound": 0.8}.items()


def test_examples_keeps_a_file_that_was_edited(run):
    assert run("examples mine")[0] == 0
    assert sorted(os.listdir("mine")) == sorted(os.listdir(ROOT / "specs"))
    Path("mine/wald.dec").write_text("my own")
    assert "wald.dec" in run("examples mine")[2] and Path("mine/wald.dec").read_text() == "my own"


@pytest.mark.parametrize(
    ("line", "absent"),
    [
        ("--help", ["numpy", "lark"]),
        ("check np_weight.dec", ["cvxpy", "highspy", "polars", "matplotlib"]),
        ("verify a.json --spec np_weight.dec", ["cvxpy", "highspy"]),
        ("apply rule.json new.csv", ["cvxpy", "highspy", "lark"]),
    ],
)
def test_no_solver_is_needed(run, line, absent):
    run("solve np_weight.dec --certificate a.json --save rule.json")
    Path("new.csv").write_text("weight\nlean\n")
    done = subprocess.run([sys.executable, "-c", WITHOUT.format(absent), *line.split()], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and done.stdout


def test_a_closed_pipe_is_silent_and_costs_no_file(run):
    reader, writer = os.pipe()
    os.close(reader)
    line = [*COMMAND, "solve", "np_weight.dec", "--certificate", "a.json"]
    done = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"") and run("verify a.json")[0] == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk(run):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "check", "np_weight.dec"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        2,
        b"decidsl: error: cannot write the output: no space left on device\n",
    )


def test_a_terminal_shows_that_a_proof_is_being_checked(run):
    """The check lasts until its certificate comes through the pipe."""
    run("solve np_weight.dec --certificate a.json")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with subprocess.Popen([*COMMAND, "verify", "/dev/stdin"], stdin=subprocess.PIPE, stderr=terminal) as own:
        os.close(terminal)
        shown = b""
        while b"checking the proof" not in shown:
            shown += os.read(screen, 1000)
        own.communicate(Path("a.json").read_bytes())
    os.close(screen)
    assert own.returncode == 0


def test_a_terminal_shows_the_gap_and_ctrl_c_leaves_nothing(run):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    line = [*COMMAND, "solve", "hard.dec", "--certificate", "a.json"]
    with subprocess.Popen(
        line, stderr=terminal, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as solving:
        os.close(terminal)
        shown = b""
        while b"gap" not in shown:
            shown += os.read(screen, 1000)
            time.sleep(0.05)
        solving.send_signal(signal.SIGINT)
    os.close(screen)
    assert solving.returncode == -signal.SIGINT and b"Traceback" not in shown and not Path("a.json").exists()
