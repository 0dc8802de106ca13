"""Solving a spec on parts of its cases, and trying each rule on the rest."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import chain
from numbers import Integral

from decidsl.base.ceilings import Ceiling
from decidsl.base.clock import Watcher
from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.language.loading import Loaded
from decidsl.model.answer import Answer
from decidsl.model.boxes import as_shown
from decidsl.model.features import Feature, reject_unsupported
from decidsl.model.rationals import Indices
from decidsl.model.task import Task
from decidsl.rules.policies import policy_of
from decidsl.studies.parallel import Portable, mapped
from decidsl.studies.validation.cases import File, data_of
from decidsl.studies.validation.report import Design, Fit, Report
from decidsl.studies.validation.study import Study

FITS = Ceiling(
    "folds or resamples", 10_000, "ask for fewer with `--folds` or `--bootstrap`", "DECIDSL_MAX_FITS"
)

Solve = Callable[[Loaded], tuple[Task, Answer]]  # it is sent to other processes


def design_of(folds: object, bootstrap: object, group: str | None, seed: int) -> Design:
    if folds is not None and bootstrap is not None:
        raise error(Place("bootstrap"), "ask for either folds or the bootstrap, not both")
    name, count = ("folds", folds) if bootstrap is None else ("bootstrap", bootstrap)
    if count is None:
        return Design(False, None, group, seed)
    if not isinstance(count, Integral) or int(count) < 2:
        raise error(Place(name), f"`{count}` is not a whole number from 2 up")
    FITS.check(int(count), Place(name))
    return Design(bootstrap is not None, int(count), group, seed)


def validate(
    spec: Loaded, design: Design, solve: Solve, watcher: Watcher | None, executor: Executor | None
) -> Report:
    reject_unsupported(spec.task, Feature.VALIDATE)
    if ranges := [axis.name for axis in spec.task.provenance.axes if axis.ranges]:
        message = f"`validate` counts held-out cases, and no case has a value of the continuous `{ranges[0]}`"
        raise error(spec.task.objectives[0].quantity.span, message, "list a few of its values instead")
    study = Study(spec.compiled, spec.inputs, design)
    inputs = replace(spec.inputs, data={**spec.inputs.data, **study.data})
    job = partial(_fit, Portable(spec.source, inputs, spec.lines), study.files, solve)
    fits, trials = [], []
    with mapped(job, chain([None], map(study.rows, study.splits())), executor) as results:
        whole = next(results)
        for fit, times in zip(results, study.splits(), strict=True):
            fits.append(fit)
            trials.append(study.trial(fit, times))
            if watcher:
                watcher(f"{min(len(fits), study.count):,} of {study.count:,} fitted")
    if all(fit.fault for fit in fits):
        raise _no_task(spec, design, fits[0])
    return study.report(whole, fits, trials)


def _fit(spec: Portable, files: Sequence[File], solve: Solve, rows: Indices | None) -> Fit:
    """The rule that a user with only these rows would get: bins, labels and promises are all made anew."""
    try:
        loaded = spec.loaded({}, {} if rows is None else data_of(files, rows))
        task, answer = as_shown(*solve(loaded))
    except SpecError as faults:
        if rows is None:
            raise
        return Fit(None, fault=faults.diagnostics[0].message)
    return Fit(answer.status, None if answer.strategy is None else policy_of(task, answer.strategy))


def _no_task(spec: Loaded, design: Design, fit: Fit) -> SpecError:
    hint = None
    if design.group is not None:
        hint = "a label that only one group has is gone once it is held out: let the data give such labels"
    return error(Place(spec.source.name), f"once cases are held out, {fit.fault}", hint)
