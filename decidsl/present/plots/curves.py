"""A sweep's quantities against its first parameter, with a line for each value of the others."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from decidsl.present.plots.canvas import ACCENT, INK, MINUTE, Picture, legend, plotted, short
from decidsl.present.plots.palette import MOST_KEYS, RAMP
from decidsl.present.plots.surface import Surface
from decidsl.present.sweeps import chosen_columns, goal_of
from decidsl.studies.sweeping import Column, Point, params_text

_MOST_PANELS = 9
_MOST_DOTS = 120
_DECADES = 1000  # values further apart than this factor get a logarithmic scale
_DASHES = ("-", "--", "-.", ":")
_PALEST, _LONE = 0.35, 0.7  # places on the ramp: the first line that shows on white, and a sole line
_FLOOR, _ROW, _ROWS = 0.025, 0.04, 0.12  # marks of gaps keep to the foot of a panel, in shares of its height
_GAPS = {"infeasible": "x", "unknown": "+"}


def curves(points: Sequence[Point], panels: int = _MOST_PANELS) -> Picture:
    names = list(points[0].params)
    across = next((name for name in names if len({p.params[name] for p in points}) > 1), names[0])
    others = [name for name in names if name != across and len({p.params[name] for p in points}) > 1]
    lines: dict[str, list[Point]] = {}
    for point in sorted(points, key=lambda point: [point.params[name] for name in [*others, across]]):
        lines.setdefault(params_text({name: point.params[name] for name in others}), []).append(point)
    columns, hidden = chosen_columns(points, panels)
    width = 1 if len(columns) == 1 else 2 if len(columns) <= 4 else 3
    height = math.ceil(len(columns) / width)

    def draw(figure: Surface) -> None:
        entries: dict[str, Artist] = {}
        first = None
        for place, column in enumerate(columns, 1):
            axes = figure.add_subplot(height, width, place, sharex=first, xlabel=short(across))
            first = first or axes
            entries |= _panel(axes, column, lines, across)
        if hidden:
            figure.suptitle(f"{len(columns)} of {len(columns) + hidden:,} quantities", size="medium")
        if entries:
            lines_first = sorted(entries, key=lambda text: text in (*_GAPS, "limit"))
            legend(figure, [(entries[text], text) for text in lines_first], 45 + 20 * width)

    return Picture("The sweep", "", (3 + 2.2 * width, 1.2 + 2.2 * height), draw)


def _panel(axes: Axes, column: Column, lines: dict[str, list[Point]], across: str) -> dict[str, Artist]:
    """Draws one quantity, and returns what the legend needs."""
    entries: dict[str, Artist] = {}
    keyed = math.ceil(len(lines) / MOST_KEYS)
    for number, (name, points) in enumerate(lines.items()):
        xs = [plotted(point.params[across]) for point in points]
        colour = RAMP(_PALEST + (1 - _PALEST) * number / (len(lines) - 1) if len(lines) > 1 else _LONE)
        # Lines that overlap must still be told apart in grey.
        marker = "os^Dv<>p"[number % 8] if len(points) <= _MOST_DOTS else "."
        look = {"color": colour, "ls": _DASHES[number % 4], "marker": marker}
        line = axes.plot(xs, [_height(point.quantities.get(column)) for point in points], ms=3)[0]
        line.set(**look)
        entries |= {short(name, 40): line} if name and number % keyed == 0 else {}
        if any(column in point.bounds for point in points):
            bounds = [_height(point.bounds.get(column)) for point in points]
            entries["limit"] = axes.plot(xs, bounds, color=ACCENT, lw=0.9, ls=(0, (6, 3)), zorder=1)[0]
        for status, sign in _GAPS.items():
            if gaps := [x for x, point in zip(xs, points, strict=True) if point.status == status]:
                # On the floor, where they stand for no value: a row for each line.
                floor = [_FLOOR + number * min(_ROW, _ROWS / len(lines))] * len(gaps)
                marks = axes.plot(gaps, floor, sign, ms=4, transform=axes.get_xaxis_transform())[0]
                marks.set_color(colour if name else INK)
                entries.setdefault(status, marks)
    every = [point for points in lines.values() for point in points]
    _scale(axes, column, every, across)
    goal = f": {goal_of(every)}" if column.kind == "objective" else ""
    axes.set_title(short(column.name + goal, 46))
    return entries


def _scale(axes: Axes, column: Column, points: Sequence[Point], across: str) -> None:
    xs = [point.params[across] for point in points]
    ys = [y for point in points if (y := point.quantities.get(column)) is not None]
    steps = {after - before for before, after in pairwise(sorted(set(xs)))}
    for scale, values, set_scale in (axes.xaxis, xs, axes.set_xscale), (axes.yaxis, ys, axes.set_yscale):
        even = scale is axes.xaxis and len(steps) == 1
        if values and not even and MINUTE < min(values) < max(values) / _DECADES:
            set_scale("log")
            scale.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            scale.set_minor_formatter(NullFormatter())
        else:
            whole = scale is axes.xaxis and all(x.denominator == 1 for x in xs)
            scale.set_major_locator(MaxNLocator(5, integer=whole, steps=[1, 2, 5, 10]))
    axes.margins(y=0.05 if len(ys) == len(points) else 0.22)
    if not ys:
        axes.set_yticks([])


def _height(value: Fraction | None) -> float:
    return math.nan if value is None else plotted(value)
