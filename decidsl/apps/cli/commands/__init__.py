"""The commands. Each imports what it needs as it runs, so that `--help` is instant."""

import click

from decidsl.apps.cli.commands.apply import apply
from decidsl.apps.cli.commands.check import check
from decidsl.apps.cli.commands.evaluate import evaluate
from decidsl.apps.cli.commands.examples import examples
from decidsl.apps.cli.commands.export import export
from decidsl.apps.cli.commands.lsp import lsp
from decidsl.apps.cli.commands.solve import solve
from decidsl.apps.cli.commands.sql import sql
from decidsl.apps.cli.commands.sweep import sweep
from decidsl.apps.cli.commands.validate import validate
from decidsl.apps.cli.commands.verify import verify


@click.group(
    commands=[solve, check, export, verify, evaluate, validate, apply, sql, sweep, examples, lsp],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="decidsl", message="decidsl %(version)s")
def decidsl() -> None:
    """Solve a statistical decision task, written as a .dec file, exactly.

    \b
    To start:
      decidsl examples specs
      decidsl solve specs/neyman_pearson.dec

    Exit status: 0 done, 1 the answer is no, 2 bad input, 3 no answer in time, 70 internal error.
    """
