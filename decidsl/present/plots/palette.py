"""A fill for each decision, from light to dark, so that they differ in greyscale too."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Patch

from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.rationals import Floats
from decidsl.present.plots.canvas import INK, legend, short
from decidsl.present.plots.surface import Surface

RAMP = LinearSegmentedColormap.from_list("decisions", ["#f1d482", "#7fbcae", "#2d6498", "#18213f"])
MOST_KEYS = 8
_HATCHES = ("///", "\\\\\\", "|||", "xxx")
_MOST_VECTORS = 1500
_WHITENED = 0.62  # the share of white in a background, on which even the darkest mark shows
_DEEPEST = {2: 0.7, 3: 0.8}  # a few decisions differ enough without the near-black end of the ramp

Colour = tuple[float, float, float, float]


@frozen
class Palette:
    decisions: Axis

    def colour(self, decision: int) -> Colour:
        return RAMP(self._depth(decision))

    def tint(self, decision: int) -> Colour:
        """The pale colour for a background. It is opaque, as SVG would fade the hatching too."""
        red, green, blue = (_WHITENED + (1 - _WHITENED) * part for part in self.colour(decision)[:3])
        return red, green, blue, 1

    def ink(self, decision: int) -> str:
        """The colour for writing on the fill."""
        return INK if self._depth(decision) < 0.5 else "white"

    def hatch(self, decision: int) -> str | None:
        """A pattern for every other decision, where over three shades would be too alike in grey."""
        return _HATCHES[decision // 2] if 3 < len(self.decisions) <= MOST_KEYS and decision % 2 else None

    def fill(self, axes: Axes, decision: int, boxes: Floats) -> None:
        """Fills boxes in the decision's colour. Each is a row of left, right, bottom and top."""
        corners = boxes[:, [[0, 2], [1, 2], [1, 3], [0, 3]]]
        collection = PolyCollection(
            list(corners),
            facecolor=self.colour(decision),
            edgecolor=self.ink(decision),
            hatch=self.hatch(decision),
            linewidth=0,
            antialiased=False,
            rasterized=len(boxes) > _MOST_VECTORS,
        )
        axes.add_collection(collection)

    def legend_entries(self) -> list[tuple[Patch, str]]:
        return [(self._patch(d), f"decide {short(label)}") for d, label in enumerate(self.decisions.labels)]

    def key(self, figure: Surface, panels: list[Axes]) -> None:
        labels = self.decisions.labels
        if len(labels) <= MOST_KEYS:
            legend(figure, self.legend_entries())
            return
        shades = ScalarMappable(Normalize(0, len(labels) - 1), RAMP)
        bar = figure.colorbar(shades, ax=panels, label="decision", aspect=30)
        ticks = np.linspace(0, len(labels) - 1, MOST_KEYS + 1).round().astype(int).tolist()
        bar.set_ticks(ticks, labels=[short(labels[d], 14) for d in ticks])

    def _patch(self, d: int) -> Patch:
        return Patch(facecolor=self.colour(d), edgecolor=self.ink(d), hatch=self.hatch(d), linewidth=0)

    def _depth(self, decision: int) -> float:
        count = len(self.decisions)
        return decision / max(count - 1, 1) * _DEEPEST.get(count, 1)
