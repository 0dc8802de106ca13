"""Each bad spec in errors.txt gives exactly the message written under it.

A case is `== title`, the spec, any `-- FILE` with its text, then `-->` and the message. `+NAME` stands for
the lines of that name below. DECIDSL_WRITE_GOLDEN=1 writes the messages anew, for review.
"""

import os
import re
from pathlib import Path

import pytest

from decidsl.base.diagnostics import SpecError
from tests.language.compiling import compiled

GOLDEN = Path(__file__).with_name("errors.txt")
CASES = [case.partition("-->\n") for case in re.split(r"(?m)^== ", GOLDEN.read_text(encoding="utf-8"))[1:]]
SHORTHANDS = {
    "+task": "+model\n+goal",
    "+model": "+axes\n+table",
    "+axes": "states: ok, bad\nobservations: a, b",
    "+table": "table p(x | k) {\n k a b\n ok 0.8 0.2\n bad 0.3 0.7\n}",
    "+goal": "minimize max over k of error",
    "+binned": "states: 1, 2\nobservations: bins 1, 2, missing\nx ~ normal(k, 1)\n+goal",
    "+samples": 'samples p(x | k) from "c.csv"\n+goal',
}


def said(case, folder):
    text, *files = re.split(r"(?m)^-- ", case.partition("\n")[2])
    for shorthand, lines in [*SHORTHANDS.items()] * 2:
        text = text.replace(shorthand, lines)
    for name, _, content in (file.partition("\n") for file in files):
        (folder / name).write_text(content, encoding="utf-8")
    try:
        message = "\n".join(map(str, compiled(text, folder).warnings))
    except SpecError as caught:
        message = "\n".join(map(str, caught.diagnostics))
    return message.replace(f"{folder}{os.sep}", "")


@pytest.mark.parametrize(("case", "_", "message"), CASES, ids=[case.partition("\n")[0] for case, *_ in CASES])
def test_message(case, _, message, tmp_path):
    assert said(case, tmp_path) == message.strip("\n") != ""


@pytest.fixture(scope="module", autouse=True)
def rewrite(tmp_path_factory):
    if os.environ.get("DECIDSL_WRITE_GOLDEN"):
        cases = (f"== {case}-->\n{said(case, tmp_path_factory.mktemp('case'))}\n" for case, *_ in CASES)
        GOLDEN.write_text("\n".join(cases), encoding="utf-8")
