"""What a start may not depend on: a sound cache, a home folder, symbolic links, or being the only thread."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import flint
import platformdirs
import pytest

import decidsl
from decidsl.apps.cli.terminal import status_of
from decidsl.language.syntax import grammar

ROOT = Path(__file__).parents[1]
build = grammar.lalr_parser.__wrapped__


def test_a_damaged_cache_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path)
    rules = build().rules
    [path] = tmp_path.iterdir()
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert build().rules == rules and path.read_bytes() != damaged
    monkeypatch.setattr(grammar.Lark, "__init__", None)  # the mended cache is enough
    assert build().rules == rules


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no `pwd`")
def test_a_user_with_no_home(tmp_path):
    homeless = "import pwd; pwd.getpwuid = lambda _: {}['nobody']; from decidsl.apps.cli import main; main()"
    command = [sys.executable, "-c", homeless, "check", str(ROOT / "specs/neyman_pearson.dec")]
    environment = {key: value for key, value in os.environ.items() if key not in ("HOME", "XDG_CACHE_HOME")}
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, b"", [])


def test_the_project_has_no_symbolic_link():
    folders = "decidsl", "grammar", "specs", "docs", "tests"
    assert [path for name in folders for path in (ROOT / name).rglob("*") if path.is_symlink()] == []


def test_an_internal_error_asks_for_a_report(capsys):
    group = click.Group(commands=[click.Command("fail", callback=lambda: 1 / 0)])
    assert status_of(group, ["fail"]) == 70
    [line] = capsys.readouterr().err.splitlines()
    assert "internal error" in line and "ZeroDivisionError" in line and "please report it" in line


BALLS = [
    """states: a, b
    observations x: continuous
    x ~ gamma(shape = if a then 2 else 5, scale = 1)
    minimize error(a)
    subject to error(b) <= 10%""",
    """states m: -1..2 continuous
    observations x: bins -1..3 step 0.5
    decisions: low, high
    x ~ normal(m, sqrt(1 + m^2))
    maximize P(decide high | m = 2)
    subject to P(decide high) <= 20% for all m where m <= 0""",
    """states: a, b
    observations size: bins 1
    observations read: bins 0, 1
    size ~ normal(if a then 0 else sqrt(2), 1)
    read ~ normal(size, 0.5)
    minimize max over k of error""",
]


def proof_of(text, path):
    decidsl.loads(text).solve().certificate().save(path)
    assert decidsl.verify(path).valid
    return path.read_text()


def test_threads_and_the_process_keep_their_precision(tmp_path):
    paths, before = [tmp_path / f"{n}.json" for n in range(len(BALLS))], flint.ctx.prec
    with flint.ctx.workprec(2):  # whatever is worked out with no precision of its own would be useless
        alone = list(map(proof_of, BALLS, paths))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(BALLS)) as threads:
            assert list(threads.map(proof_of, BALLS, paths)) == alone
    finally:
        sys.setswitchinterval(interval)
    assert flint.ctx.prec == before
