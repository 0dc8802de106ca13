"""The command `decidsl`: arguments in, text and an exit status out."""

from decidsl.apps.cli.commands import decidsl
from decidsl.apps.cli.terminal import run


def main() -> None:
    run(decidsl)
