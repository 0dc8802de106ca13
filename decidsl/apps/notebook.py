"""`%%dec`, for IPython and Jupyter."""

import argparse
import base64
import json
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from IPython.core.error import UsageError
from markupsafe import Markup

from decidsl.api import arguments
from decidsl.api.solution import Solution, write_files
from decidsl.api.spec import Spec
from decidsl.base.diagnostics import SpecError, did_you_mean
from decidsl.base.files import keep_apart
from decidsl.language import loading
from decidsl.language.inputs import Inputs
from decidsl.solve.settings import TIME_LIMIT

_PICTURE = Markup(
    '<figure class="tex2jax_ignore mathjax_ignore" style="margin: 1em 0">'
    '<img src="data:image/png;base64,{}" alt="{}" width="{}"><figcaption>{}</figcaption></figure>'
)
_PIXELS = 96  # to an inch, in HTML


class _Options(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__("%%dec", add_help=False)
        self.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
        self.add_argument("--data", action="append", default=[], metavar="FILE=VARIABLE")
        self.add_argument("--time-limit", type=float, default=TIME_LIMIT, metavar="SECONDS")
        self.add_argument("--gap", metavar="RELATIVE")
        self.add_argument("--seed", type=int, default=0, metavar="N")
        for flag in "--randomized", "--working", "--json":
            self.add_argument(flag, action="store_true")
        for option in "--certificate", "--save", "--report":
            self.add_argument(option, type=Path, metavar="FILE")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage().strip()}")


def register(shell: Any) -> None:
    def dec(line: str, cell: str) -> Solution:
        """%%dec [--data FILE=VARIABLE] [the options of `decidsl solve`]

        Solves the spec in this cell, whose value is the Solution. --data stands a frame in for one of the
        spec's files.
        """
        try:
            return _solved(line, cell, shell.user_ns)
        except SpecError as caught:
            # IPython shows these lines in place of a traceback. The cell still fails, so "run all" stops.
            vars(caught)["_render_traceback_"] = str(caught).splitlines
            raise

    shell.register_magic_function(dec, "cell")
    formatters = shell.display_formatter.formatters
    formatters["text/html"].for_type(Solution, _html)
    formatters["text/plain"].for_type(Solution, _text)


def _solved(line: str, cell: str, variables: dict[str, Any]) -> Solution:
    parser = _Options()
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.escape = True, ""  # a backslash may be part of a path
    try:
        options = parser.parse_args(list(words))
    except ValueError:
        parser.error("a quote is never closed")
    params = arguments.parameters(_assignments(options.set, "NAME=VALUE"))
    names = _assignments(options.data, "FILE=VARIABLE")
    for name in (name for name in names.values() if name not in variables):
        hint = did_you_mean(name, variables)
        raise UsageError(f"there is no variable `{name}`" + (f"; {hint}" if hint else ""))
    data = {file: variables[name] for file, name in names.items()}
    # The line of `%%dec` counts, so that an error has the number that the cell shows.
    spec = Spec(loading.load("<cell>", f"\n{cell}", Inputs(Path(), params, data, options.randomized)))
    for warning in spec.warnings:
        print(warning, file=sys.stderr)
    keep_apart([options.certificate, options.save, options.report], spec._loaded.files)
    solution = spec.solve(time_limit=options.time_limit, gap=options.gap, seed=options.seed)
    write_files(solution, options.certificate, options.save, options.report, partial(print, file=sys.stderr))
    if options.json:
        print(json.dumps(solution.to_dict(), indent=2))
    if options.working:
        print(solution.working())
    return solution


def _assignments(texts: list[str], form: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = map(str.strip, text.rpartition("="))  # the name of a file may have one too
        if not (name and value):
            raise UsageError(f"`{text}` does not have the form {form}")
        if found.setdefault(name, value) != value:
            raise UsageError(f"`{name}` is given twice")
    return found


def _html(solution: Solution) -> str:
    """The tables, and the first picture of the report."""
    from decidsl.present.plots.gallery import pictures

    shown = solution._repr_html_()
    for picture in pictures(solution._task, solution._answer, solution._explanation)[:1]:
        content = base64.b64encode(picture.encoded("png")).decode()
        width = round(picture.size[0] * _PIXELS)
        shown += str(_PICTURE.format(content, picture.title, width, picture.caption))
    return shown


def _text(solution: Solution, printer: Any, _: bool) -> None:
    """The whole answer for a terminal, unless it is only an item of something."""
    printer.text(repr(solution) if len(printer.stack) > 1 else str(solution))
