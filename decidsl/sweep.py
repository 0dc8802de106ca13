"""Solving a spec for each combination of some parameters' values."""

import copy
import itertools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decidsl import ceilings, files
from decidsl.diagnostics import Place, SpecError, counted, error, listed
from decidsl.render import sweeps
from decidsl.text.sweeps import params_text

if TYPE_CHECKING:
    from decidsl.solution import Solution

_PLOT_ENDINGS = (".png", ".svg", ".pdf")


class Sweep:
    """A spec's answers over some parameters, in the order that they were solved."""

    def __init__(self, points: Sequence[sweeps.Point]) -> None:
        self._points = tuple(points)

    def __str__(self) -> str:
        return sweeps.sweep_text(self._points)

    def __repr__(self) -> str:
        names = listed(list(self._points[0].params))
        return f"<Sweep over {names}: {counted(len(self._points), 'point')}>"

    def _repr_html_(self) -> str:
        from decidsl.render.report import sweep_view

        return sweep_view(self._points)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A flat record for each point, ready for a data frame. Figures are floats, or None."""
        return sweeps.sweep_rows(self._points)

    def to_dicts(self) -> list[dict[str, Any]]:
        """What `decidsl sweep --json` prints."""
        return [
            {"params": sweeps.plain_params(point.params), **copy.deepcopy(point.data)}
            for point in self._points
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `rows` as CSV."""
        files.write_whole(Path(path), sweeps.sweep_csv(self._points))

    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """Draws the figures against the first parameter, as .png, .svg or .pdf."""
        check_plot_name(target := Path(path))
        from decidsl.render.plots.curves import curves

        files.write_whole(target, curves(self._points).encoded(target.suffix[1:].lower()))


def check_plot_name(path: Path) -> None:
    if path.suffix.lower() not in _PLOT_ENDINGS:
        hint = f"end the name in {listed(_PLOT_ENDINGS, joint='or')}"
        raise error(Place(str(path)), f"cannot tell what kind of picture `{path}` is to be", hint)


def run_sweep(
    solve: "Callable[[Mapping[str, Fraction]], Solution]",
    values: Mapping[str, list[Fraction]],
    first: bool,
    watcher: Callable[[str], None] | None,
) -> Sweep:
    """The last parameter changes fastest. With `first`, it ends at the first point with a strategy."""
    count, points = _count(values), []
    for number, combination in enumerate(itertools.product(*values.values()), 1):
        params = dict(zip(values, combination, strict=True))
        where = params_text(params)
        if watcher:
            watcher(f"{number:,} of {count:,}: {where}")
        try:
            solution = solve(params)
            points.append(sweeps.point_of(params, solution._task, solution._answer, solution._explanation))
        except SpecError as faults:
            placed = (replace(fault, message=f"at {where}: {fault.message}") for fault in faults.diagnostics)
            raise SpecError(placed) from None
        if first and points[-1].solved:
            break
    return Sweep(points)


def _count(values: Mapping[str, list[Fraction]]) -> int:
    if not values:
        raise error(Place("sweep"), "there is no parameter to sweep", 'give one, as in {"n": "10..200"}')
    for name, own in values.items():
        if not own:
            raise error(Place(name), f"there are no values for `{name}`", "give at least one")
    count = math.prod(map(len, values.values()))
    ceilings.SWEEP.check(count, Place("sweep"))
    return count
