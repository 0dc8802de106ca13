"""`decidsl validate`."""

from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import open_spec
from decidsl.apps.cli.terminal import EXIT_OF_STATUS, Exit, show_json, working


@click.command()
@options.spec_argument
@click.option("--folds", type=int, metavar="N", help="Hold out each of N parts in turn.  [default: 10]")
@click.option(
    "--bootstrap", type=int, metavar="N", help="Fit N resamples, and score on what each leaves out."
)
@click.option("--group", metavar="COLUMN", help="Keep together the cases that share this cell.")
@options.as_json
@options.jobs
@options.settings
@options.randomized
@options.time_limit
@options.gap
@options.seed("Seeds the folds or resamples.")
def validate(
    path: Path,
    folds: int | None,
    bootstrap: int | None,
    group: str | None,
    as_json: bool,
    jobs: int,
    settings: tuple[str, ...],
    randomized: bool,
    time_limit: float,
    gap: str | None,
    seed: int,
) -> Exit:
    """Solve on part of the cases, and score on the rest.

    The time limit is for each fit.
    """
    from decidsl.api import arguments, studies
    from decidsl.api.validation import Validation
    from decidsl.studies import parallel, validating

    design = validating.design_of(folds, bootstrap, group, seed)
    with working() as watcher, parallel.processes(jobs) as executor:
        spec = open_spec(path, settings, randomized)
        report = studies.validate(spec, design, arguments.settings(time_limit, gap, watcher), executor)
    show_json(Validation(report).to_dict()) if as_json else click.echo(Validation(report))
    return EXIT_OF_STATUS[report.whole.status or "unknown"] or (Exit.DONE if report.kept else Exit.NO)
