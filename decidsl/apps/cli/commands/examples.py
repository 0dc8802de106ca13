"""`decidsl examples`."""

from pathlib import Path

import click

from decidsl.apps.cli.options import FILE
from decidsl.apps.cli.terminal import warn
from decidsl.base.diagnostics import Place, counted, error, listed


@click.command()
@click.argument("folder", metavar="[DIR]", type=FILE, required=False)
def examples(folder: Path | None) -> None:
    """List the shipped specs, or copy them to DIR."""
    from tabulate import tabulate

    from decidsl.base import files

    shipped = {file.name: file.read_bytes() for file in files.shipped("specs").iterdir()}
    specs = sorted(name for name in shipped if name.endswith(".dec"))
    if folder is None:
        click.echo(
            tabulate(
                [(name, shipped[name].decode().splitlines()[0].lstrip("# ")) for name in specs],
                tablefmt="plain",
            )
        )
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        edited = [
            name
            for name in shipped
            if (folder / name).exists() and (folder / name).read_bytes() != shipped[name]
        ]
    except OSError as failure:
        raise error(
            Place(str(folder)), f"cannot use the folder `{folder}`: {str(failure.strerror).lower()}"
        ) from None
    for name in shipped.keys() - edited:
        files.write_whole(folder / name, shipped[name])
    click.echo(f"Copied {counted(len(set(specs) - set(edited)), 'spec')} to {folder}.")
    if edited:
        warn(f"kept your own {listed(sorted(edited))}")
