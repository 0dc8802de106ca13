"""The commands. Each imports what it needs as it runs, so that `--help` is instant."""

import os
from importlib import resources
from pathlib import Path

import click

from decidsl.cli import options
from decidsl.cli.options import FILE, open_spec
from decidsl.cli.terminal import Exit, keep_apart, show_json, warn, working
from decidsl.diagnostics import Place, counted, error, listed

_STATUS = {"optimal": Exit.DONE, "feasible": Exit.DONE, "infeasible": Exit.NO, "unknown": Exit.TIME_OUT}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="decidsl", message="decidsl %(version)s")
def decidsl() -> None:
    """Solve a statistical decision task, written as a .dec file, exactly.

    \b
    To start:
      decidsl examples specs
      decidsl solve specs/neyman_pearson.dec

    Exit status: 0 done, 1 the answer is no, 2 bad input, 3 no answer in time.
    """


@decidsl.command()
@options.spec_argument
@options.as_json
@options.settings
@options.randomized
@options.time_limit
@options.gap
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
    certificate: Path | None,
    save: Path | None,
    report: Path | None,
    seed: int,
) -> Exit:
    """Print the best partition, and why it is the best."""
    from decidsl import arguments

    with working() as watcher:
        spec = open_spec(path, settings, randomized)
        keep_apart([certificate, save, report], [path, *spec._files])
        solution = spec._solve(arguments.settings(time_limit, gap, watcher), seed)
    try:
        show_json(solution.to_dict()) if as_json else click.echo(solution)
    finally:  # a reader that has gone must not cost the files
        if certificate and solution._answer.proofs:
            solution.certificate().save(certificate)
        elif certificate:
            warn(f"{certificate} was not written: there is nothing to prove")
        if save and solution.objective is not None:
            solution.rule.save(save)
        elif save:
            warn(f"{save} was not written: there is no rule")
        if report:
            solution.save_report(report)
    return _STATUS[solution.status]


@decidsl.command()
@options.spec_argument
@options.settings
@options.randomized
def check(path: Path, settings: tuple[str, ...], randomized: bool) -> None:
    """Report every error, or the task as it was understood."""
    click.echo(open_spec(path, settings, randomized))


@decidsl.command()
@options.spec_argument
@click.option(
    "-o", "--output", type=FILE, metavar="FILE", required=True, help="A file ending in .lp or .mps."
)
@options.settings
@options.randomized
def export(path: Path, output: Path, settings: tuple[str, ...], randomized: bool) -> None:
    """Write the linear program for another solver."""
    from decidsl import files
    from decidsl.optimize.export import exported

    spec = open_spec(path, settings, randomized)
    keep_apart([output], [path, *spec._files])
    task = spec._compile().task
    files.write_whole(output, exported(task, output))
    if len(task.objectives) > 1:
        warn(f"{output} has the first objective only")
    if any(limit.confidence for limit in task.limits):
        warn(f"{output} has the limits as stated, without their confidence")


@decidsl.command()
@click.argument("certificate", type=FILE)
@click.option("--spec", "path", type=FILE, metavar="SPEC", help="Also check that the task is this spec's.")
@options.settings
@options.randomized
@options.as_json
def verify(
    certificate: Path, path: Path | None, settings: tuple[str, ...], randomized: bool, as_json: bool
) -> Exit:
    """Check a certificate, with no solver."""
    from decidsl import spec

    if (settings or randomized) and not path:
        raise click.UsageError("--set and --randomized need --spec")
    verdict = spec.verify(certificate, open_spec(path, settings, randomized) if path else None)
    show_json(verdict.to_dict()) if as_json else click.echo(verdict)
    return Exit.DONE if verdict.valid else Exit.NO


@decidsl.command()
@options.spec_argument
@click.argument("saved", metavar="[RULE]", type=FILE, required=False)
@click.option("--rule", "written", metavar="TEXT", help="Stands for RULE: 'if EVENT then LABEL else LABEL'.")
@click.option("--data", type=FILE, metavar="FILE", help="Score on these new cases, with exact intervals.")
@options.as_json
@options.settings
@options.randomized
@options.time_limit
def evaluate(
    path: Path,
    saved: Path | None,
    written: str | None,
    data: Path | None,
    as_json: bool,
    settings: tuple[str, ...],
    randomized: bool,
    time_limit: float,
) -> Exit:
    """Score a given strategy against a spec.

    RULE is a file from `solve --save`, or a table of observations and decisions.
    """
    from decidsl import arguments
    from decidsl.render.evaluation import evaluation_data, evaluation_text

    rule = saved or written
    if rule is None or (saved and written is not None):
        raise click.UsageError("give either a RULE file or --rule")
    if saved and str(saved).startswith("if ") and not os.path.exists(saved):
        raise click.UsageError("RULE is a file; put --rule before a rule that is written out")
    with working() as watcher:
        spec = open_spec(path, settings, randomized)
        evaluation = spec._evaluate(rule, data, arguments.settings(time_limit, None, watcher))
    show_json(evaluation_data(evaluation)) if as_json else click.echo(evaluation_text(evaluation))
    return Exit.DONE if evaluation.kept else Exit.NO


@decidsl.command()
@click.argument("rule", type=FILE)
@click.argument("data", type=FILE)
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write the CSV here instead of printing it.")
@options.seed("Seeds the lots.")
def apply(rule: Path, data: Path, output: Path | None, seed: int) -> None:
    """Add a `decision` column to DATA's rows."""
    from decidsl import files
    from decidsl.rules.apply import apply_rule
    from decidsl.rules.rule import load_rule

    keep_apart([output], [rule, data])
    applied = apply_rule(load_rule(rule), data, seed)
    files.write_whole(output, applied.csv) if output else click.echo(applied.csv, nl=False)
    for warning in applied.warnings:
        warn(warning)


@decidsl.command()
@options.spec_argument
@click.argument("ranges", metavar="NAME=LABELS...", nargs=-1, required=True)
@options.as_json
@click.option("-o", "--output", type=FILE, metavar="FILE.csv", help="Write the table as CSV.")
@click.option("--plot", type=FILE, metavar="FILE", help="Draw it, as .png, .svg or .pdf.")
@click.option("--first", is_flag=True, help="Stop at the first point that has a strategy.")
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
    settings: tuple[str, ...],
    randomized: bool,
    time_limit: float,
    gap: str | None,
    seed: int,
) -> Exit:
    """Solve for each value of some parameters.

    For example eps="0.01..0.3 step 0.01", or n=10..200. The time limit is for each point.
    """
    from decidsl import arguments
    from decidsl.sweep import check_plot_name

    values = options.assignments(ranges, "NAME=LABELS")
    if both := values.keys() & options.assignments(settings, "NAME=VALUE"):
        raise click.UsageError(f"{min(both)!r} is both set and swept")
    if plot:
        check_plot_name(plot)
    with working() as watcher:
        spec = open_spec(path, settings, randomized)
        keep_apart([output, plot], [path, *spec._files])
        swept = spec._sweep(values, first, arguments.settings(time_limit, gap, watcher), seed, randomized)
    try:
        show_json(swept.to_dicts()) if as_json else click.echo(swept)
    finally:
        if output:
            swept.save(output)
        if plot:
            swept.save_plot(plot)
    return _STATUS[swept.rows[-1]["status"]] if first else Exit.DONE


@decidsl.command()
@click.argument("folder", metavar="[DIR]", type=FILE, required=False)
def examples(folder: Path | None) -> None:
    """List the shipped specs, or copy them to DIR."""
    from tabulate import tabulate

    from decidsl import files

    shipped = {
        file.name: file.read_bytes() for file in resources.files("decidsl").joinpath("specs").iterdir()
    }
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
