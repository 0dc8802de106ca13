"""`decidsl sweep`."""

from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import FILE
from decidsl.apps.cli.terminal import EXIT_OF_STATUS, Exit, show_json, working
from decidsl.base.files import keep_apart


@click.command()
@options.spec_argument
@click.argument("ranges", metavar="NAME=LABELS...", nargs=-1, required=True)
@options.as_json
@click.option("-o", "--output", type=FILE, metavar="FILE.csv", help="Write the table as CSV.")
@click.option("--plot", type=FILE, metavar="FILE", help="Draw it, as .png, .svg or .pdf.")
@click.option("--first", is_flag=True, help="Stop at the first point that has a strategy.")
@options.jobs
@options.settings
@options.randomized
@options.time_limit
@options.gap
@options.seed("Seeds the split of the cases for `with confidence`.")
def sweep(
    path: Path,
    ranges: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    plot: Path | None,
    first: bool,
    jobs: int,
    settings: tuple[str, ...],
    randomized: bool,
    time_limit: float,
    gap: str | None,
    seed: int,
) -> Exit:
    """Solve for each value of some parameters.

    For example eps="0.01..0.3 step 0.01", or n=10..200. The time limit is for each point.
    """
    from decidsl.api import arguments, studies
    from decidsl.api.sweep import Sweep, check_plot_name
    from decidsl.studies import parallel, sweeping

    values = options.assignments(ranges, "NAME=LABELS")
    if both := values.keys() & options.assignments(settings, "NAME=VALUE"):
        raise click.UsageError(f"{min(both)!r} is both set and swept")
    if plot:
        check_plot_name(plot)
    with working() as watcher, parallel.processes(jobs) as executor:
        swept_values = arguments.swept(values)
        spec = sweeping.opened(path, options.inputs_of(path, settings, randomized), swept_values)
        options.show_warnings(spec)
        keep_apart([output, plot], [path, *spec.files])
        solving = arguments.settings(time_limit, gap, watcher)
        points = studies.sweep(spec, swept_values, first, solving, seed, executor)
    swept = Sweep(points)
    try:
        show_json(swept.to_dicts()) if as_json else click.echo(swept)
    finally:
        if output:
            swept.save(output)
        if plot:
            swept.save_plot(plot)
    if fault := next((point.fault for point in points if point.fault), None):
        raise fault
    return EXIT_OF_STATUS[swept.rows[-1]["status"]] if first else Exit.DONE
