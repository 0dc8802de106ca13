"""Options that several commands take, and the spec that they name."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decidsl.apps.cli.terminal import warn

if TYPE_CHECKING:
    from decidsl.language.compiler import Inputs
    from decidsl.language.loading import Loaded

FILE = click.Path(path_type=Path, readable=False)

spec_argument = click.argument("path", metavar="SPEC", type=FILE)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
settings = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="Set a parameter. Repeatable."
)
randomized = click.option("--randomized", is_flag=True, help="Allow a randomized strategy.")
time_limit = click.option(
    "--time-limit",
    type=float,
    default=60.0,
    metavar="SECONDS",
    help="Stop solving after this long.  [default: 60]",
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 1024), default=1, metavar="N", help="Solve in N processes."
)
gap = click.option(
    "--gap",
    metavar="RELATIVE",
    help="Stop this near the bound.  [default: 1e-9; 1e-4 if deterministic, on over 1,000 points; "
    "1e-6 with `continuous`]",
)


def seed(purpose: str, default: int | None = 0) -> Callable[[Any], Any]:
    return click.option(
        "--seed", type=click.IntRange(0, 2**63 - 1), default=default, metavar="N", help=purpose
    )


def assignments(texts: Sequence[str], form: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise click.UsageError(f"{text!r} does not have the form {form}")
        if found.setdefault(name, value) != value:
            raise click.UsageError(f"{name!r} is given twice")
    return found


def open_spec(path: Path, settings: Sequence[str], randomized: bool = False) -> "Loaded":
    from decidsl.language.loading import read

    spec = read(path, inputs_of(path, settings, randomized))
    show_warnings(spec)
    return spec


def inputs_of(path: Path, settings: Sequence[str], randomized: bool) -> "Inputs":
    from decidsl.api.arguments import parameters
    from decidsl.language.compiler import Inputs

    return Inputs(path.parent, parameters(assignments(settings, "NAME=VALUE")), randomized=randomized)


def show_warnings(spec: "Loaded") -> None:
    for warning in spec.compiled.warnings:
        warn(warning)
