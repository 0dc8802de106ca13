"""What `Spec.sweep` returns."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from decidsl.api.frames import frame_of
from decidsl.base import files
from decidsl.base.diagnostics import Place, counted, error, listed
from decidsl.present import sweeps
from decidsl.studies.sweeping import Point

_PLOT_ENDINGS = (".png", ".svg", ".pdf")


class Sweep:
    """A spec's answers over some parameters, in the order that they were solved."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = tuple(points)

    def __str__(self) -> str:
        return sweeps.sweep_text(self._points)

    def __repr__(self) -> str:
        names = listed(list(self._points[0].params))
        return f"<Sweep over {names}: {counted(len(self._points), 'point')}>"

    def _repr_html_(self) -> str:
        from decidsl.present.report import sweep_view

        return sweep_view(self._points)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A flat record for each point, ready for a data frame. Numbers are floats, or None."""
        return sweeps.sweep_rows(self._points)

    def to_frame(self) -> Any:
        """`rows` as a pandas frame, with each cut-off as a number."""
        return frame_of(
            [row | more for row, more in zip(self.rows, sweeps.cut_off_rows(self._points), strict=True)]
        )

    def plot(self, ax: Any = None) -> Any:
        """Draws the objective against the first parameter on these axes, or on new ones, and returns them."""
        from decidsl.present.plots.curves import curves

        return curves(self._points, panels=1).drawn_on(ax)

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
        """Draws the quantities against the first parameter, as .png, .svg or .pdf."""
        check_plot_name(target := Path(path))
        from decidsl.present.plots.curves import curves

        files.write_whole(target, curves(self._points).encoded(target.suffix[1:].lower()))


def check_plot_name(path: Path) -> None:
    if path.suffix.lower() not in _PLOT_ENDINGS:
        hint = f"end the name in {listed(_PLOT_ENDINGS, joint='or')}"
        raise error(Place(str(path)), f"cannot tell what kind of picture `{path}` is to be", hint)
