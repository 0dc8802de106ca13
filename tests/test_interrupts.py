"""Ctrl-C works after a data file has been read, which loads libraries that may take the signal over."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

SPEC = """states: a, b
observations: low, high
samples p(x | k) from "{}"
minimize error(a)
subject to error(b) <= 0.5
"""
# Ctrl-C is pressed as soon as this function is called. Like a long call of the solver, it lets no handler of
# Python end it: only the system can.
PRESSED_IN = """
import os, pkgutil, signal, sys
def stall(*_, **__):
    assert "pyarrow" in sys.modules and "polars" not in sys.modules
    try:
        signal.raise_signal(signal.SIGINT)
    finally:
        os._exit(99)
owner, name = {!r}
setattr(pkgutil.resolve_name(owner), name, stall)
from decidsl.apps.cli import main
main()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = pd.DataFrame({"k": list("aaabbb"), "x": ["low", "low", "high", "low", "high", "high"]})
    cases.to_csv("cases.csv", index=False)
    cases.to_parquet("cases.parquet")
    cases.to_excel("cases.xlsx", index=False)
    for kind in ("csv", "parquet", "xlsx"):
        Path(f"{kind}.dec").write_text(SPEC.format(f"cases.{kind}"))


def python(code, *arguments, ctrl_c=signal.SIG_DFL):
    return subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, ctrl_c),
    )


def ending(process):
    try:
        _, errors = process.communicate(timeout=30)
    finally:
        process.kill()
    return process.returncode, errors


@pytest.mark.parametrize(
    ("line", "function"),
    [
        ("solve csv.dec", ("highspy:Highs", "run")),
        ("check parquet.dec", ("click", "echo")),
        ("check xlsx.dec", ("click", "echo")),
    ],
)
def test_a_command_ends_at_once(line, function):
    assert ending(python(PRESSED_IN.format(function), *line.split())) == (-signal.SIGINT, b"")


def test_a_command_that_was_told_to_ignore_it_does():
    code = PRESSED_IN.format(("click", "echo"))
    assert ending(python(code, "check", "csv.dec", ctrl_c=signal.SIG_IGN)) == (99, b"")


def test_it_is_not_lost_while_the_table_engine_loads():
    code = """
import os, signal, sys
sys.addaudithook(lambda kind, what: kind == "import" and what[0] == "pyarrow.lib" and signal.raise_signal(2))
from decidsl.apps.cli import main
main()
"""
    assert ending(python(code, "check", "csv.dec")) == (-signal.SIGINT, b"")


def test_no_draft_is_left_behind():
    code = "import os, signal; os.fsync = lambda _: signal.raise_signal(2)\n"
    code += "from decidsl.apps.cli import main; main()"
    assert ending(python(code, "examples", "mine")) == (-signal.SIGINT, b"")
    (first,) = Path("mine").iterdir()
    assert first.read_bytes() == (Path(__file__).parents[1] / "specs" / first.name).read_bytes()


def test_a_python_caller_that_waits_gets_keyboard_interrupt():
    code = """
import decidsl, sys, threading
decidsl.load("csv.dec")
try:
    print(flush=True)
    threading.Event().wait()
except KeyboardInterrupt:
    sys.exit(7)
"""
    caller = python(code)
    caller.stdout.readline()
    time.sleep(0.2)
    caller.send_signal(signal.SIGINT)
    assert ending(caller) == (7, b"")
