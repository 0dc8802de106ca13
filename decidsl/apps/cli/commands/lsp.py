"""`decidsl lsp`."""

import sys

import click


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors always pass it
def lsp() -> None:
    """Run the language server, on standard input and output."""
    from decidsl.apps.editor.server import server

    # The server closes its output as it ends, and the command has yet to flush its own.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        server.start_io(stdout=output)
