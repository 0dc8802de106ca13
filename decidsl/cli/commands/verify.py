"""`decidsl verify`."""

from pathlib import Path

import click

from decidsl.cli import options
from decidsl.cli.options import FILE, open_spec
from decidsl.cli.terminal import Exit, show_json


@click.command()
@click.argument("certificate", type=FILE)
@click.option("--spec", "path", type=FILE, metavar="SPEC", help="Also check that the task is this spec's.")
@options.settings
@options.randomized
@options.as_json
def verify(
    certificate: Path, path: Path | None, settings: tuple[str, ...], randomized: bool, as_json: bool
) -> Exit:
    """Check a certificate, with no solver."""
    from decidsl import spec

    if (settings or randomized) and not path:
        raise click.UsageError("--set and --randomized need --spec")
    verdict = spec.verify(certificate, open_spec(path, settings, randomized) if path else None)
    show_json(verdict.to_dict()) if as_json else click.echo(verdict)
    return Exit.DONE if verdict.valid else Exit.NO
