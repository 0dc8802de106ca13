"""The regions of a form on two observations, drawn over the cases."""

from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axis import Axis as Scale
from matplotlib.patches import Patch

from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis, ranks_of
from decidsl.model.measures import quotients
from decidsl.model.rationals import Floats, Rationals
from decidsl.model.spaces import Form, positions_along
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import INK, Picture, legend, plotted, short
from decidsl.present.plots.likelihoods import likelihoods
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface

_MARKS = (("o", "#6b7280"), ("x", "#b3261e"), ("^", INK), ("+", "#6a3d9a"))
_MOST_DRAWN = 1500  # of each distribution
_SKEWED = 12  # where the greatest value is so many times the first cut-off, the scale turns logarithmic


@frozen(eq=False)
class _Side:
    """An axis on the page."""

    axis: Axis
    places: Floats  # of each label that has an order
    borders: Floats  # of the merged bins, with both ends


def form_regions(task: Task, strategy: Strategy) -> Picture | None:
    form = task.shape
    if not isinstance(form, Form) or not form.fitted or len(task.observations) != 2:
        return None
    fitted = form.fitted
    fine = [next(each for each in fitted.axes if each.axis.name == axis.name) for axis in task.observations]
    across, up = (_side(each.axis, axis) for each, axis in zip(fine, task.observations, strict=True))
    listed = np.ix_(*(axis.in_order() for axis in task.observations))
    grid = strategy.choice.reshape(task.measures.shape)[listed]
    shown = [m for m in likelihoods(task) if m in task.measures_shown][: len(_MARKS)]
    palette = Palette(task.decisions)

    def draw(figure: Surface) -> None:
        axes = figure.subplots()
        entries: list[tuple[Artist, str]] = []
        for (i, j), decision in np.ndenumerate(grid):
            tint = palette.tint(int(decision))
            axes.fill_between(across.borders[i : i + 2], *up.borders[j : j + 2], color=tint, linewidth=0)
        for decision in np.unique(grid).tolist():
            entries.append(
                (Patch(color=palette.tint(decision)), f"decide {short(task.decisions.labels[decision])}")
            )
        for measure, (marker, colour) in zip(shown, _MARKS, strict=False):
            points, masses = fitted.measures.entries(measure)
            x, y = (ranks_of(e.axis)[positions_along(e, fitted.measures.shape, points)] for e in fine)
            drawn = np.flatnonzero((x >= 0) & (y >= 0) & (masses > 0))
            drawn = drawn[:: len(drawn) // _MOST_DRAWN + 1]
            shares = quotients(masses[drawn], masses[drawn].max(initial=1, keepdims=True))
            sizes = 60 * np.sqrt(shares) if len(set(shares.tolist())) > 1 else 9
            marks = axes.scatter(
                across.places[x[drawn]],
                up.places[y[drawn]],
                sizes,
                colour,
                marker=marker,
                linewidths=0.6,
                alpha=0.6,
            )
            entries.append((marks, short(task.measures.each[measure].name or "all", 30)))
        for side, scale, set_scale in (
            (across, axes.xaxis, axes.set_xscale),
            (up, axes.yaxis, axes.set_yscale),
        ):
            if side.places[0] >= 0 and side.places[-1] > _SKEWED * (first := side.borders[1]) > 0:
                set_scale("symlog", linthresh=10 ** np.ceil(np.log10(first)), linscale=1)
            _label(scale, side)
        axes.set(xlim=across.borders[[0, -1]], ylim=up.borders[[0, -1]])
        legend(figure, entries)

    caption = (
        "A larger mark has more probability. Missing values are left out, "
        f"and at most {_MOST_DRAWN:,} marks of each kind are drawn."
    )
    return Picture("The rule's regions", caption, (6, 4.6), draw)


def _side(fine: Axis, merged: Axis) -> _Side:
    """A bin stands at the value seen in it, or else at its middle."""
    if fine.edges is None or merged.edges is None or not len(fine.edges):
        places = np.arange(len(fine.in_order()), dtype=float)
        return _Side(fine, places, np.append(places, len(places))[: len(merged.in_order()) + 1] - 0.5)
    edges = _floats(fine.edges)
    if fine.least is None:
        half = (edges[-1] - edges[0]) / (2 * len(edges)) or 0.5
        places = np.array([edges[0] - half, *((a + b) / 2 for a, b in pairwise(edges)), edges[-1] + half])
    else:
        places = np.append(plotted(fine.least), edges if fine.later is None else _floats(fine.later))
    low, high = places[0] - (edges[0] - places[0]), places[-1] + (places[-1] - places[0]) / 20
    return _Side(fine, places, np.array([low, *_floats(merged.edges), high]))


def _floats(numbers: Rationals) -> Floats:
    return np.array(list(map(plotted, numbers.fractions())), dtype=float)


def _label(scale: Scale, side: _Side) -> None:
    axis = side.axis
    scale.set_label_text(short(f"{axis.name} {axis.column}" if axis.derived else axis.name, 50))
    if axis.edges is None:
        ticks = np.arange(len(side.places))[:: len(side.places) // 12 + 1]
        scale.set_ticks(
            ticks, [short(axis.labels[position], 12) for position in axis.in_order()[ticks].tolist()]
        )
    elif scale.get_scale() != "linear":
        scale.set_major_formatter("{x:g}")
