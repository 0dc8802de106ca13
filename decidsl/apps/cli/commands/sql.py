"""`decidsl sql`."""

from pathlib import Path

import click

from decidsl.apps.cli.options import FILE


@click.command()
@click.argument("rule", type=FILE)
@click.option(
    "--dialect",
    default="sqlite",
    metavar="NAME",
    help="Such as duckdb, postgres or mysql.  [default: sqlite]",
)
def sql(rule: Path, dialect: str) -> None:
    """Print a saved rule as one SQL expression."""
    from decidsl.base.diagnostics import Place
    from decidsl.rules.sql import rule_sql
    from decidsl.rules.stored import read_rule

    # As bytes, since the terminal's encoding must not respell a label.
    click.echo(rule_sql(read_rule(rule).policy, dialect, Place(str(rule))).encode(errors="backslashreplace"))
