"""Each observation by its likelihoods, in the cones of the rule that the explanation gives."""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from decidsl.explain.rules import FittedRule, Ratio, Scores, Threshold
from decidsl.model.axes import labels_at
from decidsl.model.expression import ONE, ZERO
from decidsl.model.rationals import Floats, Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import (
    ACCENT,
    GREY,
    INK,
    MINUTE,
    Picture,
    caption_of,
    clipped,
    legend,
    normal_of,
    short,
)
from decidsl.present.plots.likelihoods import given, likelihoods
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface

_MARKERS = "os^Dv"
_MOST_NAMED = 8
_MOST_VECTORS = 500
_GRAIN = 120
_TRIANGLE = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])  # equilateral
_HEADROOM = 1.1  # keeps the outermost marks off the frame
_NAME_WIDTH, _NAME_HEIGHT = 0.18, 0.04  # the room that a name needs, as shares of the frame
_NAME_FLIPS = 0.7  # further right, a name would run out of the frame

Sides = list[list[Fraction]]  # a cone is where side · likelihoods <= 0 for every side


def cones(task: Task, strategy: Strategy, rule: FittedRule | None) -> Picture | None:
    shown = likelihoods(task)
    fits = len(shown) in (2, 3) and set(task.measures_in_use) <= set(shown)
    if not (fits and rule and isinstance(rule.form, Ratio | Scores) and len(task.decisions) <= len(_MARKERS)):
        return None
    form = rule.form
    palette = Palette(task.decisions)
    flat = len(shown) == 2
    points, places = placed(task, shown)
    tops = _HEADROOM * places.max(axis=0)
    frame = np.array([[0, 0], [tops[0], 0], tops, [0, tops[1]]]) if flat else np.eye(3)

    def draw(figure: Surface) -> None:
        axes = figure.subplots()
        entries: list[tuple[Artist, str]] = []
        for decision, corners in sorted(polygons(form, shown, frame), key=lambda cone: cone[0]):
            label = f"cone of {short(task.decisions.labels[decision], 16)}"
            area = Polygon(corners if flat else corners @ _TRIANGLE, hatch=palette.hatch(decision))
            area.set(facecolor=palette.tint(decision), edgecolor=GREY)
            entries.append((axes.add_patch(area), label))
        for name, members, look in _groups(task, strategy, rule, points):
            if len(members):
                marks = _thinned(places[members], tops)
                size = {"markersize": look.pop("markersize", 6) * (1 if len(members) < 100 else 0.5)}
                line = Line2D(*marks.T, ls="", clip_on=False, rasterized=len(marks) > _MOST_VECTORS, zorder=3)
                line.set(**look, **size)
                entries.append((axes.add_line(line), name))
        if len(points) <= _MOST_NAMED:
            _name_points(axes, task, points, places / tops if flat else places, tops if flat else np.ones(2))
        names = [f"p({given(task, measure, 'x')})" for measure in shown]
        if flat:
            axes.set(xlim=(0, tops[0]), ylim=(0, tops[1]), xlabel=names[0], ylabel=names[1])
        else:
            _name_corners(axes, names)
        legend(figure, entries, 64)

    loose = isinstance(form, Ratio) and any(threshold.at is None for threshold in form.thresholds)
    notes = [
        ("Each mark is an observation, placed by its two likelihoods.", flat),
        (
            "Each mark is an observation, the nearer to a corner the more of its likelihood is there.",
            not flat,
        ),
        ("The rule gives each decision a cone.", True),
        ("A border may turn until it meets a mark.", loose),
        ("A ring marks an exception, where the strategy goes against the rule.", len(rule.exceptions)),
    ]
    return Picture(f"The likelihood {'plane' if flat else 'simplex'}", caption_of(notes), (5.4, 4.8), draw)


def placed(task: Task, shown: list[int]) -> tuple[Indices, Floats]:
    """The points that can occur, and where each is drawn."""
    logs = np.stack([task.measures.logs(measure) for measure in shown], axis=1)
    points = np.flatnonzero(np.isfinite(logs).any(axis=1))
    if len(shown) == 2:
        return points, np.exp(logs[points])
    shares = np.exp(logs[points] - logs[points].max(axis=1, keepdims=True))
    return points, shares / shares.sum(axis=1, keepdims=True) @ _TRIANGLE


def polygons(form: Ratio | Scores, shown: list[int], frame: Floats) -> Iterator[tuple[int, Floats]]:
    """Each decision that has a cone, with the corners of the cone's part of the frame."""
    for decision, sides in _bands(form, shown) if isinstance(form, Ratio) else _wins(form, shown):
        normals = [normal_of(side) for side in sides if any(side)]
        if len(corners := reduce(clipped, normals, frame)) > 2:
            yield decision, corners


def _bands(form: Ratio, shown: list[int]) -> Iterator[tuple[int, Sides]]:
    borders = [
        [form.top.get(m, ZERO) - _inside(threshold) * form.bottom.get(m, ZERO) for m in shown]
        for threshold in form.thresholds
    ]
    for band, decision in enumerate(form.decisions):
        yield decision, [[-w for w in border] for border in borders[:band]] + borders[band:]


def _inside(threshold: Threshold) -> Fraction:
    low, high = threshold.low, threshold.high
    if threshold.at is not None:
        return threshold.at
    if high is None:
        return 2 * low + ONE
    # The ray through (low, 1) / (1 + low) + (high, 1) / (1 + high), which about halves the angle.
    return (low + high + 2 * low * high) / (2 + low + high)


def _wins(form: Scores, shown: list[int]) -> Iterator[tuple[int, Sides]]:
    sign = -1 if form.highest else 1
    decisions = range(len(next(iter(form.weights.values()), ())))
    costs = [[sign * form.weights[m][d] if m in form.weights else ZERO for m in shown] for d in decisions]
    for decision, cost in enumerate(costs):
        yield decision, [[a - b for a, b in zip(cost, other, strict=True)] for other in costs]


def _groups(
    task: Task, strategy: Strategy, rule: FittedRule, points: Indices
) -> Iterator[tuple[str, Indices, dict[str, Any]]]:
    """Each kind of mark: its name, its places among the points, and its look."""
    choice = strategy.choice[points]
    palette = Palette(task.decisions)
    for decision, label in enumerate(task.decisions.labels):
        look = {"marker": _MARKERS[decision], "mfc": palette.colour(decision), "mec": INK, "mew": 0.7}
        yield f"decided {short(label, 16)}", np.flatnonzero(choice == decision), look
    lots = np.flatnonzero(choice >= strategy.decisions)
    yield "decided at random", lots, {"marker": "*", "mfc": "white", "mec": INK, "markersize": 11}
    ring = {"marker": "o", "mfc": "none", "mec": ACCENT, "mew": 1.5, "markersize": 14}
    yield "exception", np.flatnonzero(np.isin(points, rule.exceptions)), ring


def _thinned(places: Floats, tops: Floats) -> Floats:
    """One of the marks that would cover each other."""
    cells = (places / np.maximum(tops, MINUTE) * _GRAIN).astype(int) @ [_GRAIN + 1, 1]
    return places[np.unique(cells, return_index=True)[1]]


def _name_points(axes: Axes, task: Task, points: Indices, shares: Floats, scale: Floats) -> None:
    """Names the marks that have room for it. `shares` are their places in a unit square."""
    for point, place in zip(points.tolist(), shares, strict=True):
        inward = -1 if place[0] > _NAME_FLIPS else 1
        ahead = (shares - place) * [inward, 1]
        if ((ahead[:, 0] >= 0) & (ahead[:, 0] < _NAME_WIDTH) & (abs(ahead[:, 1]) < _NAME_HEIGHT)).sum() == 1:
            name = short(", ".join(labels_at(task.observations, point)), 18)
            side = "left" if inward > 0 else "right"
            spot = tuple(place * scale)
            text = axes.annotate(name, spot, (9 * inward, 2), textcoords="offset points", ha=side, fontsize=8)
            text.set_bbox({"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1})


def _name_corners(axes: Axes, names: list[str]) -> None:
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.08, 0.95), aspect="equal")
    axes.set_axis_off()
    for name, (x, y), side in zip(names, _TRIANGLE, ("left", "right", "center"), strict=True):
        axes.text(x, y + (0.04 if y else -0.05), name, ha=side, va="center")
