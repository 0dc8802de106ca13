"""Solving a spec for each combination of some parameters' values."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Literal

from decidsl.base import ceilings, files, numerals
from decidsl.base.clock import Watcher
from decidsl.base.diagnostics import Place, SpecError, error, printable
from decidsl.base.frozen import frozen
from decidsl.language import loading
from decidsl.language.inputs import Inputs
from decidsl.language.loading import Loaded
from decidsl.model.answer import Status
from decidsl.model.axes import Case
from decidsl.studies.parallel import Portable, mapped

Kind = Literal["objective", "then", "limit", "price", "line price", "report"]


@frozen
class Column:
    kind: Kind
    title: str
    repeat: int = 0  # how many earlier quantities have this title too

    @property
    def name(self) -> str:
        if self.kind == "then":
            return f"then {self.title}"
        return f"{self.title} price" if self.kind.endswith("price") else self.title


OBJECTIVE = Column("objective", "objective")


@frozen
class Point:
    """What is kept of one solved task. A quantity is None where it does not exist."""

    params: Mapping[str, Fraction]
    status: Status | Literal["error"]
    goal: str
    quantities: Mapping[Column, Fraction | None]
    bounds: Mapping[Column, Fraction | None]
    rule: str | None
    data: Mapping[str, Any]
    fault: SpecError | None = None  # what is wrong with the spec at these values
    # By axis and group.
    cut_offs: Mapping[tuple[str, Case], Sequence[Fraction | float]] = field(default_factory=dict)

    @property
    def solved(self) -> bool:
        return self.quantities[OBJECTIVE] is not None


SolvePoint = Callable[[Loaded, Mapping[str, Fraction]], Point]  # it is sent to other processes


def sweep(
    spec: Loaded,
    values: Mapping[str, list[Fraction]],
    first: bool,
    solve: SolvePoint,
    watcher: Watcher | None,
    executor: Executor | None = None,
) -> list[Point]:
    """Solves at each combination, the last parameter changing fastest.

    With `first`, it ends at the first point with a strategy. A point at which the spec has an error gets a
    row that says so, unless all of them do.
    """
    count = _count(values)
    points = []
    portable = Portable.of(replace(spec, inputs=replace(spec.inputs, swept=True)))
    job = partial(_point, portable, solve)
    combinations = [
        dict(zip(values, combination, strict=True)) for combination in itertools.product(*values.values())
    ]
    with mapped(job, combinations, executor) as results:
        for number, params in enumerate(combinations, 1):
            if watcher:
                watcher(f"{number:,} of {count:,}: {params_text(params)}")
            points.append(next(results))
            if first and points[-1].solved:
                break
    if (fault := points[0].fault) and all(point.fault for point in points):
        raise fault
    return points


def opened(path: Path, inputs: Inputs, values: Mapping[str, list[Fraction]]) -> Loaded:
    """The spec at the sweep's first, last or middle point, or else at its own values: any that is sound."""
    _count(values)
    shares = 0, 1, Fraction(1, 2)
    points = [
        {name: options[int(share * (len(options) - 1))] for name, options in values.items()}
        for share in shares
    ]
    text = files.read_text(path, ceilings.SPEC_BYTES)
    faults = []
    for point in (*points, {}):
        try:
            return loading.load(str(path), text, replace(inputs, params={**inputs.params, **point}))
        except SpecError as fault:
            faults.append(fault)
    raise faults[0] if len(set(map(str, faults))) == 1 else _at(points[0], faults[0])


def params_text(params: Mapping[str, Fraction]) -> str:
    return printable(", ".join(f"{name} = {numerals.exact(value)}" for name, value in params.items()))


def _point(spec: Portable, solve: SolvePoint, params: Mapping[str, Fraction]) -> Point:
    try:
        return solve(spec.loaded(params, {}), params)
    except SpecError as faults:
        return _faulty_point(params, _at(params, faults))


def _faulty_point(params: Mapping[str, Fraction], fault: SpecError) -> Point:
    data = {"status": "error", "errors": [each.message for each in fault.diagnostics]}
    return Point(params, "error", "", {OBJECTIVE: None}, {}, None, data, fault)


def _at(params: Mapping[str, Fraction], faults: SpecError) -> SpecError:
    where = params_text(params)
    return SpecError(
        replace(diagnostic, message=f"at {where}: {diagnostic.message}") for diagnostic in faults.diagnostics
    )


def _count(values: Mapping[str, list[Fraction]]) -> int:
    if not values:
        raise error(Place("sweep"), "there is no parameter to sweep", 'give one, as in {"n": "10..200"}')
    for name, options in values.items():
        if not options:
            raise error(Place(name), f"there are no values for `{name}`", "give at least one")
    count = math.prod(map(len, values.values()))
    ceilings.SWEEP.check(count, Place("sweep"))
    return count
