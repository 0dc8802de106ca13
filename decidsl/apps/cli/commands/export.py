"""`decidsl export`."""

from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import FILE, open_spec
from decidsl.apps.cli.terminal import warn
from decidsl.base.files import keep_apart


@click.command()
@options.spec_argument
@click.option(
    "-o", "--output", type=FILE, metavar="FILE", required=True, help="A file ending in .lp or .mps."
)
@options.settings
@options.randomized
@click.option("--portable", is_flag=True, help="Negate a maximized objective, as MPS always does.")
def export(path: Path, output: Path, settings: tuple[str, ...], randomized: bool, portable: bool) -> None:
    """Write the linear program for another solver."""
    from decidsl.api import pipeline
    from decidsl.base import files
    from decidsl.present.sentences.ranges import export_note
    from decidsl.solve.export import exported, is_negated

    spec = open_spec(path, settings, randomized)
    keep_apart([output], [path, *spec.files])
    task = pipeline.exported(spec)
    files.write_whole(output, exported(task, output, portable))
    if is_negated(task, output, portable):
        warn(f"{output} minimizes the negative of the objective: change the sign of its optimum")
    if task.ranged:
        warn(f"{output} {export_note(task)}")
    if len(task.objectives) > 1:
        warn(f"{output} has the first objective only")
    if any(limit.confidence for limit in task.limits):
        warn(f"{output} has the limits as stated, without their confidence")
