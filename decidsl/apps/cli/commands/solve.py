"""`decidsl solve`."""

import time
from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import FILE, open_spec
from decidsl.apps.cli.terminal import EXIT_OF_STATUS, Exit, show_json, warn, working
from decidsl.base.files import keep_apart


@click.command()
@options.spec_argument
@options.as_json
@options.settings
@options.randomized
@options.time_limit
@options.gap
@click.option(
    "--working", "by_hand", is_flag=True, help="Also print the solution as one would work it by hand."
)
@click.option("--certificate", type=FILE, metavar="FILE", help="Write the proof, for `verify`.")
@click.option("--save", type=FILE, metavar="RULE.json", help="Write the rule, for `apply` and `evaluate`.")
@click.option("--report", type=FILE, metavar="FILE.html", help="Write a page for a reviewer.")
@options.seed("Seeds the split of the cases for `with confidence`.")
def solve(
    path: Path,
    as_json: bool,
    settings: tuple[str, ...],
    randomized: bool,
    time_limit: float,
    gap: str | None,
    by_hand: bool,
    certificate: Path | None,
    save: Path | None,
    report: Path | None,
    seed: int,
) -> Exit:
    """Print the best partition, and why it is the best."""
    started = time.monotonic()
    from decidsl.api import arguments
    from decidsl.api.solution import solution_of, write_files

    loading = time.monotonic() - started  # counts against the time limit, as reading the data does not
    with working() as watcher:
        spec = open_spec(path, settings, randomized)
        keep_apart([certificate, save, report], [path, *spec.files])
        solution = solution_of(spec, arguments.settings(time_limit, gap, watcher).after(loading), seed)
        if watcher:  # a suggestion takes solves of its own
            watcher("explaining")
            _ = solution._explanation
    try:
        if as_json:
            show_json(solution.to_dict() | ({"working": solution.working()} if by_hand else {}))
        else:
            click.echo(solution)
            if by_hand:
                click.echo(f"\n{solution.working()}")
    finally:  # a reader that has gone must not cost the files
        write_files(solution, certificate, save, report, warn)
    return EXIT_OF_STATUS[solution.status]
