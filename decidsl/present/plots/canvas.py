"""What every picture shares: the style, text that stays text, and the way to a file's bytes."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import numpy as np
from matplotlib import rc_context, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Scale
from matplotlib.axis import YAxis
from matplotlib.figure import Figure

from decidsl.base.diagnostics import printable
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.rationals import Floats
from decidsl.present.plots.surface import Surface, Within

INK, GREY, FAINT, BLUE, ACCENT = "#1c2330", "#8b939f", "#c9ced6", "#2d6498", "#b3401f"

_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # a browser has fonts for scripts that matplotlib lacks
    "svg.hashsalt": "decidsl",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
    "legend.frameon": False,
    "hatch.linewidth": 0.6,
}
_HUGE = 1e300  # leaves matplotlib room to add margins without overflow
MINUTE = 1 / _HUGE  # the least that it can divide by, or put on a logarithmic scale
_SLANTED = 1.8  # the room that a label on end takes, in characters
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@frozen
class Picture:
    """A picture that is drawn only when asked for. `size` is in inches."""

    title: str
    caption: str
    size: tuple[float, float]
    draw: Callable[[Surface], None]

    def encoded(self, ending: str) -> bytes:
        """The picture as `png`, `svg` or `pdf`: the same bytes each time, whatever the caller's style."""
        content = io.BytesIO()
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = Figure(self.size, layout="constrained")
            self.draw(figure)
            figure.savefig(content, format=ending, dpi=130, metadata=_UNDATED[ending])
        return content.getvalue()

    def drawn_on(self, axes: Axes | None) -> Axes:
        """Draws it in the caller's style, on their axes or on those of a new figure."""
        if axes is None:
            from matplotlib import pyplot  # which picks a backend

            axes = pyplot.figure(figsize=self.size, layout="constrained").add_subplot()
        with rc_context({"text.parse_math": False, "axes.titlesize": "small", "legend.fontsize": "small"}):
            self.draw(Within(axes))
        return axes


def short(text: str, most: int = 24) -> str:
    """A user's text, cut in the middle: labels tend to differ at their ends."""
    text = printable(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")  # XML has neither
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def plotted(number: Fraction | float) -> float:
    return float(max(-_HUGE, min(number, _HUGE)))


def normal_of(weights: Sequence[Fraction]) -> Floats:
    """The same direction in floats. It is scaled first, since a weight may be beyond any float."""
    largest = max(abs(weight) for weight in weights)
    return np.array([float(weight / largest) for weight in weights])


def legend(figure: Surface, entries: Sequence[tuple[Artist, str]], width: int = 80) -> None:
    """Puts a legend under the figure, in as many columns as fit in `width` characters."""
    columns = max(1, width // (max(len(text) for _, text in entries) + 7))
    # matplotlib would drop a label that starts with `_`.
    box = figure.legend(
        [handle for handle, _ in entries], ["-"] * len(entries), loc="outside lower center", ncols=columns
    )
    for shown, (_, text) in zip(box.get_texts(), entries, strict=True):
        shown.set_text(text)


def mark_labels(scale: Scale, axis: Axis, first: int, stop: int, room: int) -> None:
    """Ticks where label i stretches from i to i + 1. `room` is in characters, or upright in lines."""
    upright = isinstance(scale, YAxis)
    positions = np.arange(first, stop)
    at_edges = axis.edges is not None and stop - first > 6
    if at_edges:
        positions = positions[(positions > 0) & (positions != axis.missing)]

    def text(position: int) -> str:
        label = axis.labels[position]
        return short(label.removeprefix(">=").partition("..")[0] if at_edges else label, 16)

    longest = 1 if upright else 2 + max(len(text(p)) for p in positions[:: 1 + len(positions) // 50])
    slanted = not upright and not axis.is_scale and longest * len(positions) > room
    step = _round_step(len(positions) * (_SLANTED if slanted else longest) / room)
    marked = positions[(positions - at_edges) % step == 0]  # the first edge starts the second bin
    ticks = {p + (0 if at_edges else 0.5): text(p) for p in marked.tolist()}
    if axis.missing is not None and first <= axis.missing < stop and axis.missing + 0.5 not in ticks:
        ticks = {at: label for at, label in ticks.items() if abs(at - axis.missing - 0.5) >= step}
        ticks[axis.missing + 0.5] = axis.labels[axis.missing]
    scale.set_ticks(list(ticks), list(ticks.values()))
    if slanted:
        scale.set_tick_params(labelrotation=90)
    scale.set_label_text(short(axis.name, 40))


def clipped(corners: Floats, normal: Floats) -> Floats:
    """The part of a convex polygon where normal · corner <= 0."""
    kept = []
    heights = corners @ normal
    for i, (corner, height) in enumerate(zip(corners, heights, strict=True)):
        if (before := heights[i - 1]) < 0 < height or height < 0 < before:
            kept.append((corner * before - corners[i - 1] * height) / (before - height))
        if height <= 0:
            kept.append(corner)
    return np.array(kept).reshape(-1, corners.shape[1])


def _round_step(least: float) -> int:
    steps: list[int] = [m * 10**n for n in range(12) for m in (1, 2, 5)]
    return next(step for step in steps if step >= least)


def caption_of(notes: Iterable[tuple[str, object]]) -> str:
    """Joins the sentences whose condition is true."""
    return " ".join(sentence for sentence, holds in notes if holds)


def evenly_spaced(count: int, most: int) -> list[int]:
    """Up to `most` positions among `count`, with both ends."""
    return [round(position) for position in np.linspace(0, count - 1, min(count, most)).tolist()]
