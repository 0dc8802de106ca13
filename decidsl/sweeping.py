"""Solving a spec for each combination of some parameters' values."""

import itertools
import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from functools import partial

from decidsl import ceilings, pipeline
from decidsl.diagnostics import Place, SpecError, error
from decidsl.explain.reasons import explain
from decidsl.model.boxes import as_shown
from decidsl.optimize.settings import Settings
from decidsl.parallel import Portable, mapped
from decidsl.render.sweeps import Point, point_of
from decidsl.text.sweeps import params_text


def sweep(
    spec: pipeline.Loaded,
    values: Mapping[str, list[Fraction]],
    first: bool,
    settings: Settings,
    seed: int,
    executor: Executor | None = None,
) -> list[Point]:
    """The last parameter changes fastest. With `first`, it ends at the first point with a strategy."""
    count, points = _count(values), []
    job = partial(_point, Portable.of(spec), replace(settings, watcher=None, diagnose=False), seed)
    combinations = [dict(zip(values, own, strict=True)) for own in itertools.product(*values.values())]
    with mapped(job, combinations, executor) as results:
        for number, params in enumerate(combinations, 1):
            if settings.watcher:
                settings.watcher(f"{number:,} of {count:,}: {params_text(params)}")
            points.append(next(results))
            if first and points[-1].solved:
                break
    return points


def _point(spec: Portable, settings: Settings, seed: int, params: Mapping[str, Fraction]) -> Point:
    try:
        task, answer = as_shown(*pipeline.solve(spec.loaded(params, {}), settings, seed))
        return point_of(params, task, answer, explain(task, answer))
    except SpecError as faults:
        where = params_text(params)
        raise SpecError(
            replace(own, message=f"at {where}: {own.message}") for own in faults.diagnostics
        ) from None


def _count(values: Mapping[str, list[Fraction]]) -> int:
    if not values:
        raise error(Place("sweep"), "there is no parameter to sweep", 'give one, as in {"n": "10..200"}')
    for name, own in values.items():
        if not own:
            raise error(Place(name), f"there are no values for `{name}`", "give at least one")
    count = math.prod(map(len, values.values()))
    ceilings.SWEEP.check(count, Place("sweep"))
    return count
