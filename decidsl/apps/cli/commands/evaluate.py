"""`decidsl evaluate`."""

import os
from pathlib import Path

import click

from decidsl.apps.cli import options
from decidsl.apps.cli.options import FILE, open_spec
from decidsl.apps.cli.terminal import Exit, show_json, warn, working


@click.command()
@options.spec_argument
@click.argument("saved", metavar="[RULE]", type=FILE, required=False)
@click.option("--rule", "written", metavar="TEXT", help="Stands for RULE: 'if EVENT then LABEL else LABEL'.")
@click.option("--data", type=FILE, metavar="FILE", help="Score on these new cases, with exact intervals.")
@click.option("--confidence", metavar="LEVEL", help="Test each limit on them: kept, broken or unclear.")
@options.as_json
@options.settings
@options.randomized
@options.time_limit
def evaluate(
    path: Path,
    saved: Path | None,
    written: str | None,
    data: Path | None,
    confidence: str | None,
    as_json: bool,
    settings: tuple[str, ...],
    randomized: bool,
    time_limit: float,
) -> Exit:
    """Score a given strategy against a spec.

    RULE is a file from `solve --save`, or a table of observations and decisions.
    """
    from decidsl.api import arguments, pipeline
    from decidsl.api.score import Score
    from decidsl.solve.settings import HINDSIGHT_TIME

    rule = saved or written
    if rule is None or (saved and written is not None):
        raise click.UsageError("give either a RULE file or --rule")
    if saved and str(saved).startswith(("if ", "subject to ")) and not os.path.exists(saved):
        raise click.UsageError("RULE is a file; put --rule before a rule that is written out")
    if confidence is not None and not data:
        raise click.UsageError("--confidence is for new cases, so it needs --data")
    level = arguments.confidence(confidence)
    if data and not as_json:
        time_limit = min(time_limit, HINDSIGHT_TIME)
    with working() as watcher:
        spec = open_spec(path, settings, randomized)
        evaluation = pipeline.evaluate(spec, rule, data, arguments.settings(time_limit, None, watcher), level)
    score = Score(evaluation)
    for warning in score.warnings:
        if warning not in spec.compiled.warnings:  # those have been shown
            warn(warning)
    show_json(score.to_dict()) if as_json else click.echo(score)
    return Exit.NO if evaluation.broken else Exit.TIME_OUT if evaluation.shape_kept is None else Exit.DONE
