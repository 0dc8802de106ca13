"""Solving a spec for each combination of some parameters' values."""

import itertools
import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from decidsl import ceilings, files, pipeline
from decidsl.diagnostics import Place, SpecError, error
from decidsl.explain.reasons import explain
from decidsl.language.inputs import Inputs
from decidsl.model.boxes import as_shown
from decidsl.optimize.settings import Settings
from decidsl.parallel import Portable, mapped
from decidsl.render.sweeps import Point, faulty_point, point_of
from decidsl.text.sweeps import params_text


def sweep(
    spec: pipeline.Loaded,
    values: Mapping[str, list[Fraction]],
    first: bool,
    settings: Settings,
    seed: int,
    executor: Executor | None = None,
) -> list[Point]:
    """The last parameter changes fastest. With `first`, it ends at the first point with a strategy.

    A point at which the spec has an error gets a row that says so, unless all of them do.
    """
    count, points = _count(values), []
    portable = Portable.of(replace(spec, inputs=replace(spec.inputs, swept=True)))
    job = partial(_point, portable, replace(settings, watcher=None, diagnose=False), seed)
    combinations = [dict(zip(values, own, strict=True)) for own in itertools.product(*values.values())]
    with mapped(job, combinations, executor) as results:
        for number, params in enumerate(combinations, 1):
            if settings.watcher:
                settings.watcher(f"{number:,} of {count:,}: {params_text(params)}")
            points.append(next(results))
            if first and points[-1].solved:
                break
    if (fault := points[0].fault) and all(point.fault for point in points):
        raise fault
    return points


def opened(path: Path, inputs: Inputs, values: Mapping[str, list[Fraction]]) -> pipeline.Loaded:
    """The spec at the sweep's first, last or middle point, or else at its own values: any that is sound."""
    _count(values)
    shares = 0, 1, Fraction(1, 2)
    points = [{name: own[int(share * (len(own) - 1))] for name, own in values.items()} for share in shares]
    text, faults = files.read_text(path, ceilings.SPEC_BYTES), []
    for point in (*points, {}):
        try:
            return pipeline.load(str(path), text, replace(inputs, params={**inputs.params, **point}))
        except SpecError as fault:
            faults.append(fault)
    raise faults[0] if len(set(map(str, faults))) == 1 else _at(points[0], faults[0])


def _point(spec: Portable, settings: Settings, seed: int, params: Mapping[str, Fraction]) -> Point:
    try:
        task, answer = as_shown(*pipeline.solve(spec.loaded(params, {}), settings, seed))
        return point_of(params, task, answer, explain(task, answer))
    except SpecError as faults:
        return faulty_point(params, _at(params, faults))


def _at(params: Mapping[str, Fraction], faults: SpecError) -> SpecError:
    where = params_text(params)
    return SpecError(replace(own, message=f"at {where}: {own.message}") for own in faults.diagnostics)


def _count(values: Mapping[str, list[Fraction]]) -> int:
    if not values:
        raise error(Place("sweep"), "there is no parameter to sweep", 'give one, as in {"n": "10..200"}')
    for name, own in values.items():
        if not own:
            raise error(Place(name), f"there are no values for `{name}`", "give at least one")
    count = math.prod(map(len, values.values()))
    ceilings.SWEEP.check(count, Place("sweep"))
    return count
