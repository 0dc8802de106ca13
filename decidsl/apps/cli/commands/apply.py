"""`decidsl apply`."""

from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import FILE
from decidsl.apps.cli.terminal import warn
from decidsl.base.files import keep_apart


@click.command()
@click.argument("rule", type=FILE)
@click.argument("data", type=FILE)
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write the CSV here instead of printing it.")
@click.option("--key", metavar="COLUMN", help="Make each random choice from this cell, the same every time.")
@options.seed("Seeds the random choices. With neither this nor --key, they differ each time.", default=None)
def apply(rule: Path, data: Path, output: Path | None, key: str | None, seed: int | None) -> None:
    """Add a `decision` column to DATA's rows."""
    from decidsl.base import files
    from decidsl.rules.apply import apply_rule
    from decidsl.rules.stored import read_rule

    keep_apart([output], [rule, data])
    applied = apply_rule(read_rule(rule).policy, data, seed, key)
    files.write_whole(output, applied.csv) if output else click.echo(applied.csv, nl=False)
    for warning in applied.warnings:
        warn(warning)
