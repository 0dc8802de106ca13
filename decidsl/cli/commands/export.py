"""`decidsl export`."""

from pathlib import Path

import click

from decidsl.cli import options
from decidsl.cli.options import FILE, open_spec
from decidsl.cli.terminal import keep_apart, warn


@click.command()
@options.spec_argument
@click.option(
    "-o", "--output", type=FILE, metavar="FILE", required=True, help="A file ending in .lp or .mps."
)
@options.settings
@options.randomized
@click.option("--portable", is_flag=True, help="Write a maximized objective as its negative, minimized.")
def export(path: Path, output: Path, settings: tuple[str, ...], randomized: bool, portable: bool) -> None:
    """Write the linear program for another solver."""
    from decidsl import files, pipeline
    from decidsl.optimize.export import exported
    from decidsl.text.ranges import export_note

    spec = open_spec(path, settings, randomized)
    keep_apart([output], [path, *spec.files])
    task = pipeline.exported(spec)
    files.write_whole(output, exported(task, output, portable))
    maximized = task.objectives[0].sign < 0
    if maximized and portable:
        warn(f"{output} minimizes the negative of the objective: change the sign of its optimum")
    elif maximized and output.suffix.lower() == ".mps":
        warn(
            f"{output} maximizes with OBJSENSE, which GLPK refuses and CBC ignores: "
            "for those, add --portable or write an .lp file"
        )
    if task.ranged:
        warn(f"{output} {export_note(task)}")
    if len(task.objectives) > 1:
        warn(f"{output} has the first objective only")
    if any(limit.confidence for limit in task.limits):
        warn(f"{output} has the limits as stated, without their confidence")
