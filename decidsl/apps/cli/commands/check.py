"""`decidsl check`."""

from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import open_spec
from decidsl.apps.cli.terminal import patience, working


@click.command()
@options.spec_argument
@options.settings
@options.randomized
def check(path: Path, settings: tuple[str, ...], randomized: bool) -> None:
    """Report every error, or the task as it was understood."""
    from decidsl import Spec

    with working("checking"), patience(f"still checking {path}"):
        text = str(Spec(open_spec(path, settings, randomized)))
    click.echo(text)
