"""What a picture is drawn on: a figure of its own, or the room that a user's axes take in theirs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.gridspec import GridSpec

_TITLE_ROOM = 0.7  # between panels, as a share of their mean height


class Within:
    """Stands in for a figure within a user's axes, which become the tallest panel."""

    def __init__(self, axes: Axes) -> None:
        self._axes = axes
        self._panels: list[Axes] = []
        figure: Any = axes.figure
        box = axes.get_position()
        whole = GridSpec(1, 1, figure, left=box.x0, right=box.x1, bottom=box.y0, top=box.y1)
        self._figure = figure
        self._spacing = None if figure.figure.get_layout_engine() else _TITLE_ROOM
        self._room = axes.get_subplotspec() or whole[0]

    def subplots(
        self,
        rows: int = 1,
        columns: int = 1,
        *,
        sharex: bool = False,
        sharey: bool | str = False,
        squeeze: bool = True,
        height_ratios: Sequence[float] | None = None,
    ) -> Any:
        grid = self._room.subgridspec(rows, columns, height_ratios=height_ratios, hspace=self._spacing)
        main = int(np.argmax(height_ratios or [1])), 0
        panels = np.empty((rows, columns), dtype=object)
        for row, column in np.ndindex(rows, columns):
            shared = {"sharex": self._axes if sharex else None, "sharey": panels[row, 0] if sharey else None}
            panels[row, column] = self._panel(grid[row, column], (row, column) == main, **shared)
        for panel in panels[:-1].flat if sharex else ():
            panel.tick_params(labelbottom=False)
        return panels.squeeze()[()] if squeeze else panels

    def add_subplot(self, rows: int = 1, columns: int = 1, place: int = 1, **options: Any) -> Axes:
        panel = self._panel(
            self._room.subgridspec(rows, columns, hspace=self._spacing)[place - 1], place == 1
        )
        if shared := options.pop("sharex", None):
            panel.sharex(shared)
        panel.set(**options)
        return panel

    def legend(self, handles: Any, labels: Any, **_: Any) -> Any:
        """Puts the legend over the highest panel and its title, where it hides nothing."""
        highest = max(self._panels, key=lambda panel: panel.get_position().y1)
        place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 2}
        return highest.legend(handles, labels, ncols=3, **place)

    def colorbar(self, *arguments: Any, **options: Any) -> Any:
        return self._figure.colorbar(*arguments, **options)

    def suptitle(self, text: str, **_: Any) -> None:
        """Does nothing, since the figure's title is the user's."""

    def _panel(self, room: Any, is_main: bool, **shared: Axes | None) -> Axes:
        if is_main and room.get_geometry()[:2] != (1, 1):
            self._axes.set_subplotspec(room)
        panel: Axes = self._axes if is_main else self._figure.add_subplot(room, **shared)
        self._panels.append(panel)
        return panel


Surface = FigureBase | Within
