"""The manual's examples are run, page by page, in a folder that has the shipped specs.

A `console` block holds commands after `$ ` with their output, in which `...` stands for any text. A
`pycon` block is a doctest. A `dec` block must compile. After `<!-- file: NAME -->`, a block is that file.
"""

import doctest
import io
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

import decidsl
from decidsl.apps.cli.commands import decidsl as commands
from decidsl.apps.cli.terminal import status_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\s*)?^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def output_of(command):
    program, *arguments = shlex.split(command, comments=True)
    if program == "cat":
        return Path(*arguments).read_text(encoding="utf-8")
    assert program == "decidsl"
    screen = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(screen), redirect_stderr(screen):
        status_of(commands, arguments)
    return screen.buffer.getvalue().decode()


def trimmed(text):
    return "".join(f"{line.rstrip()}\n" for line in text.rstrip().splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "specs", "specs")
    names = {}
    for name, kind, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            Path(name).write_text(body, encoding="utf-8")
        elif kind == "dec":
            assert decidsl.loads(body).warnings == ()
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False).failed
            names = test.globs
        elif kind == "console":
            for example in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                command, _, shown = example.partition("\n")
                printed, shown = (
                    trimmed(output_of(command)),
                    re.sub(r"(?m)^ *\.\.\.\n", "...", trimmed(shown)),
                )
                if not doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS):
                    assert printed == shown, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8") for page in PAGES[1:])
