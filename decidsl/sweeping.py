"""Solving a spec for each combination of some parameters' values."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from decidsl import ceilings, pipeline
from decidsl.diagnostics import Place, SpecError, error
from decidsl.explain.reasons import explain
from decidsl.model.boxes import as_shown
from decidsl.optimize.settings import Settings
from decidsl.render.sweeps import Point, point_of
from decidsl.text.sweeps import params_text


def sweep(
    spec: pipeline.Loaded, values: Mapping[str, list[Fraction]], first: bool, settings: Settings, seed: int
) -> list[Point]:
    """The last parameter changes fastest. With `first`, it ends at the first point with a strategy."""
    count, points, brief = _count(values), [], replace(settings, watcher=None, diagnose=False)
    for number, combination in enumerate(itertools.product(*values.values()), 1):
        params = dict(zip(values, combination, strict=True))
        where = params_text(params)
        if settings.watcher:
            settings.watcher(f"{number:,} of {count:,}: {where}")
        try:
            task, answer = as_shown(*pipeline.solve(pipeline.with_params(spec, params), brief, seed))
            points.append(point_of(params, task, answer, explain(task, answer)))
        except SpecError as faults:
            placed = (replace(fault, message=f"at {where}: {fault.message}") for fault in faults.diagnostics)
            raise SpecError(placed) from None
        if first and points[-1].solved:
            break
    return points


def _count(values: Mapping[str, list[Fraction]]) -> int:
    if not values:
        raise error(Place("sweep"), "there is no parameter to sweep", 'give one, as in {"n": "10..200"}')
    for name, own in values.items():
        if not own:
            raise error(Place(name), f"there are no values for `{name}`", "give at least one")
    count = math.prod(map(len, values.values()))
    ceilings.SWEEP.check(count, Place("sweep"))
    return count
