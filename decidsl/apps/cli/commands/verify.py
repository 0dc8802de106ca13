"""`decidsl verify`."""

from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import FILE, open_spec
from decidsl.apps.cli.terminal import Exit, show_json, working


@click.command()
@click.argument("certificate", type=FILE)
@click.option("--spec", "path", type=FILE, metavar="SPEC", help="Also check that the task is this spec's.")
@click.option("--rule", type=FILE, metavar="FILE", help="Also check that this saved rule is the strategy.")
@click.option("--full", is_flag=True, help="Print the whole task, with nothing cut.")
@options.settings
@options.randomized
@options.as_json
def verify(
    certificate: Path,
    path: Path | None,
    rule: Path | None,
    full: bool,
    settings: tuple[str, ...],
    randomized: bool,
    as_json: bool,
) -> Exit:
    """Check a certificate, with no solver."""
    from decidsl.api import pipeline
    from decidsl.api.verdict import verdict_of
    from decidsl.rules.stored import read_rule

    if (settings or randomized) and not path:
        raise click.UsageError("--set and --randomized need --spec")
    spec = open_spec(path, settings, randomized) if path else None
    with working("checking the proof"):
        verdict = verdict_of(pipeline.verify(certificate, spec, read_rule(rule) if rule else None), full=full)
    show_json(verdict.to_dict()) if as_json else click.echo(verdict)
    return Exit.DONE if verdict.valid else Exit.NO
