"""The command `decidsl`: arguments in, text and an exit status out."""

from decidsl.cli.commands import decidsl
from decidsl.cli.terminal import run


def main() -> None:
    run(decidsl)
