"""Whatever stops a write, no command cuts its output or a file short and calls it done."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import decidsl

SPEC = Path(__file__).parent / "cases" / "np_weight.dec"
ROOM = 100  # bytes that a file may have, fewer than any output here


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SPEC, "task.dec")
    decidsl.load(SPEC).solve().rule.save("rule.json")
    Path("new.csv").write_text("weight\n" + "lean\n" * 200_000)


def little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, ROOM))


def run(line, unbuffered="1", **options):
    # With little room, Python would leave its own compiled files cut off.
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "decidsl", *line.split()]
    return subprocess.run(command, env=environment, **{"stderr": subprocess.PIPE, **options})


def test_an_export_with_no_room_keeps_the_old_file():
    name = "task.lp"
    Path(name).write_text("old")
    before = sorted(os.listdir())
    done = run(f"export task.dec -o {name}", preexec_fn=little_room)
    assert done.returncode == 2 and f"cannot write `{name}`".encode() in done.stderr
    assert (Path(name).read_text(), sorted(os.listdir())) == ("old", before)


@pytest.mark.parametrize(
    ("line", "unbuffered"),
    [("--help", "1"), ("--help", ""), ("apply rule.json new.csv", "1")],
)
def test_a_short_write_is_an_error(line, unbuffered):
    with open("out", "wb") as out:
        done = run(line, unbuffered, stdout=out, preexec_fn=little_room)
    assert (done.returncode, done.stderr) == (2, b"decidsl: error: cannot write the output: file too large\n")


def test_a_pipe_that_takes_only_a_part_is_an_error():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    done = run("apply rule.json new.csv", stdout=writer)
    os.close(reader)
    os.close(writer)
    assert done.returncode == 2 and b"cannot write the output" in done.stderr


def test_a_closed_output_is_an_error():
    done = run("--help", preexec_fn=lambda: os.close(1))
    assert done.returncode == 2 and b"cannot write the output" in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(("line", "unbuffered"), [("--help", "1"), ("--help", ""), ("nonsense", "")])
def test_no_room_for_the_error_either(line, unbuffered):
    with open("/dev/full", "wb") as full:
        assert run(line, unbuffered, stdout=full, stderr=full).returncode == 2
