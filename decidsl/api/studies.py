"""Sweeps and validation, joined to the pipeline that solves each of their tasks."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from functools import partial

from decidsl.api import pipeline
from decidsl.explain.reasons import explain
from decidsl.language.loading import Loaded
from decidsl.model.boxes import as_shown
from decidsl.present.sweeps import point_of
from decidsl.solve.settings import Settings
from decidsl.studies import sweeping, validating
from decidsl.studies.sweeping import Point
from decidsl.studies.validation.report import Design, Report


def sweep(
    spec: Loaded,
    values: Mapping[str, list[Fraction]],
    first: bool,
    settings: Settings,
    seed: int,
    executor: Executor | None = None,
) -> list[Point]:
    solve = partial(_point, _quiet(settings), seed)
    return sweeping.sweep(spec, values, first, solve, settings.watcher, executor)


def validate(spec: Loaded, design: Design, settings: Settings, executor: Executor | None) -> Report:
    solve = partial(pipeline.solve, settings=_quiet(settings), seed=design.seed)
    return validating.validate(spec, design, solve, settings.watcher, executor)


def _quiet(settings: Settings) -> Settings:
    return replace(settings, watcher=None, diagnose=False)


def _point(settings: Settings, seed: int, spec: Loaded, params: Mapping[str, Fraction]) -> Point:
    task, answer = as_shown(*pipeline.solve(spec, settings, seed))
    return point_of(params, task, answer, explain(task, answer))
