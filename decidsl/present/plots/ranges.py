"""Each quantity over its continuous range, with its limit and its worst point."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from decidsl.base.frozen import frozen
from decidsl.data.enclosures.peaks import enclosure_of
from decidsl.model.axes import case_text
from decidsl.model.expression import Maximum, Rates, worst_in_ranges
from decidsl.model.ranges import Curve, Worst
from decidsl.model.rationals import Floats
from decidsl.model.regions import Patch
from decidsl.model.task import Quantity, Task
from decidsl.present.plots.canvas import ACCENT, BLUE, INK, Picture, legend, plotted, short
from decidsl.present.plots.surface import Surface

_MOST_PANELS = 4
_MOST_CURVES = 400
_POINTS, _SIDE = 240, 28  # that are drawn along all the lines of a panel, and along each side of a region


@frozen(eq=False)
class Panel:
    title: str
    maximum: Maximum
    worst: Worst
    bound: Fraction | None


def over_ranges(task: Task, rates: Rates) -> Picture | None:
    every = _panels(task, rates)
    if not (panels := every[:_MOST_PANELS]):
        return None

    def draw(figure: Surface) -> None:
        entries: dict[str, Artist] = {}
        for axes, panel in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
            entries |= _region(figure, axes, panel) if _is_region(panel) else _lines(axes, panel)
            axes.set_title(short(panel.title, 70))
        legend(figure, [(handle, text) for text, handle in entries.items()])

    more = f" These are the first {_MOST_PANELS} of {len(every):,} quantities." * (len(every) > _MOST_PANELS)
    caption = f"The strategy's value at every value that is covered. A dot marks the worst.{more}"
    return Picture(
        "Over the range", caption, (7, 0.4 + sum(3.6 if _is_region(p) else 2.3 for p in panels)), draw
    )


def _panels(task: Task, rates: Rates) -> list[Panel]:
    quantities: list[tuple[Quantity, Fraction | None]] = [
        *(
            (limit.quantity, limit.bound.constant if limit.bound.is_constant else None)
            for limit in task.limits
        ),
        *(
            (quantity, None)
            for quantity in (*(objective.quantity for objective in task.objectives), *task.reports)
        ),
    ]
    panels: dict[Maximum, Panel] = {}
    for quantity, bound in quantities:
        for maximum, coefficient in quantity.expression.maxima:
            if maximum.range and (worst := worst_in_ranges(rates).get(maximum)):
                whole = (
                    len(quantity.expression.parts) == 1
                    and not quantity.expression.weights
                    and abs(coefficient) == 1
                )
                level = (
                    None
                    if bound is None or not whole
                    else bound - quantity.expression.constant + (maximum.range.level or 0)
                )
                title = quantity.title if whole else maximum.span.text
                panels.setdefault(maximum, Panel(title, maximum, worst, level))
    return list(panels.values())


def _is_region(panel: Panel) -> bool:
    return any(curve.patch.dimension == 2 for curve in panel.worst.curves)


def _sampled(panel: Panel, curve: Curve, places: Sequence[tuple[Fraction, Fraction]]) -> Floats:
    """The curve at these places: a row for each of the two axes, and one for the quantity."""
    assert panel.maximum.range
    bounds = enclosure_of(curve)
    level = plotted(panel.maximum.range.level or 0)
    given = curve.given and enclosure_of(replace(curve, function=curve.given))
    values = (bounds.value(s, t) / ((given.value(s, t) or np.nan) if given else 1) for s, t in places)
    rows = [
        (*map(plotted, curve.patch.at(*place)), level + panel.maximum.sign * value)
        for place, value in zip(places, values, strict=True)
    ]
    return np.array(rows).T


def _lines(axes: Axes, panel: Panel) -> dict[str, Artist]:
    assert panel.maximum.range
    worst = panel.worst
    entries = dict[str, Artist]()
    along = int(not any(curve.patch.along[0] for curve in worst.curves) and len(panel.maximum.range.axes) > 1)
    steps = max(_POINTS // len(worst.curves), 6)
    for curve in worst.curves[:_MOST_CURVES]:
        places = [(Fraction(i, steps), Fraction(0)) for i in range(steps * curve.patch.dimension + 1)]
        rows = _sampled(panel, curve, places)
        axes.plot(rows[along], rows[2], color=BLUE, marker="" if curve.patch.dimension else ".")
        if curve.piece.case and len(worst.curves) <= _MOST_PANELS:
            axes.annotate(
                short(case_text(curve.piece.case)), tuple(rows[[along, 2], len(places) // 6]), color=INK
            )
    if panel.bound is not None:
        entries["limit"] = axes.axhline(plotted(panel.bound), linestyle="--", color=INK, linewidth=1)
    [height] = _sampled(panel, replace(worst.curve, patch=Patch(worst.point)), [(Fraction(0), Fraction(0))])[
        2
    ]
    entries["worst"] = axes.plot(plotted(worst.point[along]), height, "o", color=ACCENT)[0]
    names = panel.maximum.range.axes
    axes.set_xlabel(
        short(names[along], 40)
        + "".join(f", with {short(name)} as selected" for name in names if name != names[along])
    )
    return entries


def _region(figure: Surface, axes: Axes, panel: Panel) -> dict[str, Artist]:
    assert panel.maximum.range
    worst = panel.worst
    sign = panel.maximum.sign
    curves = [
        curve
        for curve in worst.curves
        if curve.patch.dimension == 2 and curve.piece.case == worst.curve.piece.case
    ]
    side = max(round(_SIDE / len(curves or [0]) ** 0.5), 3)
    places = [(Fraction(i, side), Fraction(j, side)) for i in range(side + 1) for j in range(side + 1)]
    grids = {curve: _sampled(panel, curve, places) for curve in curves[:_MOST_CURVES]}
    tops: dict[Patch, Floats] = {}  # pieces on one patch, as for `abs`, show the worst of them
    for curve, rows in grids.items():
        before = tops.setdefault(curve.patch, rows)
        before[2] = sign * np.maximum(sign * before[2], sign * rows[2])
    values = [
        *(value for rows in tops.values() for value in rows[2] if np.isfinite(value)),
        *([] if panel.bound is None else [plotted(panel.bound)]),
    ]
    entries: dict[str, Artist] = {}
    for rows in tops.values():
        first, second, heights = rows.reshape(3, side + 1, side + 1)
        colours = "Blues" if sign > 0 else "Blues_r"
        mesh = axes.pcolormesh(
            first,
            second,
            heights,
            shading="gouraud",
            cmap=colours,
            vmin=min(values),
            vmax=max(values),
            rasterized=True,
        )
    if tops:
        bar = figure.colorbar(mesh, ax=axes)
        if panel.bound is not None:
            entries["limit"] = bar.ax.axhline(plotted(panel.bound), linestyle="--", color=ACCENT, linewidth=3)
    entries["worst"] = axes.plot(*map(plotted, worst.point), "o", color=ACCENT, clip_on=False)[0]
    axes.set(xlabel=short(panel.maximum.range.axes[0], 40), ylabel=short(panel.maximum.range.axes[1], 40))
    return entries
