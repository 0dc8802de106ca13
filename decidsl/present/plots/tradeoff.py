"""The trade-off between the two errors of a task with two distributions and two decisions."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.explain.spaces import space_of
from decidsl.model.expression import ZERO, Expression, Rates, terms_within
from decidsl.model.rationals import Floats, Indices
from decidsl.model.task import Task
from decidsl.present.plots.canvas import (
    ACCENT,
    BLUE,
    FAINT,
    GREY,
    INK,
    Picture,
    caption_of,
    clipped,
    legend,
    normal_of,
    short,
)
from decidsl.present.plots.likelihoods import given, likelihoods
from decidsl.present.plots.surface import Surface
from decidsl.present.sentences.spaces import shape_text

_MOST_CORNERS = 400
_MOST_DOTS = 40
_MOST_LIMITS = 4
_TINY = 1e-100  # the measures' floats cannot trace a curve much below this


@frozen
class Error:
    """The rate of a decision under a measure."""

    measure: int
    decision: int


def tradeoff(task: Task, rates: Rates | None) -> Picture | None:
    errors = _errors(task)
    if errors is None:
        return None
    lines = [
        (limit.quantity.title, _line(excess, errors))
        for limit in task.limits
        for excess in limit.excesses
        if excess.weights and not excess.parts
    ][:_MOST_LIMITS]
    chosen = [rates[error.measure][error.decision] for error in errors] if rates else []
    corners = curve(task, errors, by_ratio(task, errors))
    chain = by_cut_off(task, errors)
    tops = _window(corners, np.array(chosen, dtype=float), [line for _, line in lines])

    def draw(figure: Surface) -> None:
        axes = figure.subplots()
        entries = [(_trace(axes, corners, tops, BLUE, "-"), "best randomized")]
        if chain is not None:
            entries.append((_trace(axes, curve(task, errors, chain), tops, INK, ":"), "the cut-offs"))
        for (title, line), hatch in zip(lines, ("///", "\\\\\\", "|||", "---"), strict=False):
            if (area := _shade(axes, line, tops, hatch)) is not None:
                entries.append((area, f"breaks “{short(title, 30)}”"))
        if chosen:
            star = axes.plot(*map(float, chosen), "*", color=ACCENT, mec=INK, markersize=14, clip_on=False)
            entries.append((star[0], f"chosen: {', '.join(numerals.figure(rate, 4) for rate in chosen)}"))
        names = [
            f"P({given(task, e.measure, 'decide ' + short(task.decisions.labels[e.decision], 16))})"
            for e in errors
        ]
        axes.set(xlim=(0, tops[0]), ylim=(0, tops[1]), xlabel=names[0], ylabel=names[1])
        legend(figure, entries, 64)

    shape = shape_text(task, space_of(task).restrictions)
    notes = [
        ("No strategy lies below the solid curve. Its corners are thresholds on the likelihood ratio.", True),
        ("Between them it is randomized, so the best partition may lie above it.", not task.randomized),
        (f"It ignores {shape} that the spec asks for.", shape),
        ("The dotted curve joins the cut-offs, which keep the order.", chain is not None),
        ("A hatched area breaks a limit.", lines),
        ("Not every limit is drawn.", len(lines) < len(task.excesses)),
    ]
    return Picture("The trade-off between the errors", caption_of(notes), (5.4, 4.4), draw)


def curve(task: Task, errors: tuple[Error, Error], points: Indices) -> Floats:
    """The two errors as these points are given the first error's decision, one by one."""
    across, up = (task.measures.floats[error.measure, points] for error in errors)
    # Each sum starts from its own small end, or rounding would swamp a rate in ppm.
    return np.stack([np.append(0, across.cumsum()), np.append(up[::-1].cumsum()[::-1], 0)], axis=1)


def by_ratio(task: Task, errors: tuple[Error, Error]) -> Indices:
    across, up = (task.measures.logs(error.measure) for error in errors)
    points = np.flatnonzero(np.isfinite(across) | np.isfinite(up))
    return points[np.argsort(across[points] - up[points], kind="stable")]


def by_cut_off(task: Task, errors: tuple[Error, Error]) -> Indices | None:
    """The points as a cut-off passes them, if the task's order lines them all up."""
    chain = next((rows[0] for rows in task.order.chains if rows.shape[1] == task.measures.points), None)
    return chain if chain is None or errors[0].decision == 0 else chain[::-1]


def _errors(task: Task) -> tuple[Error, Error] | None:
    """The decision that the task counts against each distribution, if they are opposite."""
    pair = likelihoods(task)
    if len(pair) != 2 or len(task.decisions) != 2 or task.measures_in_use != pair:
        return None
    terms = terms_within([objective.cost for objective in task.objectives] + task.excesses)
    first, second = (
        Error(m, next(int(term.weights[m][1] > 0) for term in terms if m in term.weights)) for m in pair
    )
    return None if first.decision == second.decision else (first, second)


def _line(excess: Expression, errors: tuple[Error, Error]) -> Floats:
    """The coefficients (a, b, c) for which the excess is a multiple of a x + b y + c."""
    rows = [(excess.weights.get(error.measure, (ZERO, ZERO)), error.decision) for error in errors]
    line = [row[d] - row[1 - d] for row, d in rows] + [excess.constant + sum(row[1 - d] for row, d in rows)]
    return normal_of(line)


def _window(corners: Floats, chosen: Floats, lines: list[Floats]) -> Floats:
    """How far each axis runs: well past the chosen point, the limits and where they cut the curve."""
    marks = [chosen] if len(chosen) else []
    for line in lines:
        if not line[:2].all():
            side = int(line[0] == 0)
            path = corners[::-1] if side else corners
            bound = -line[2] / line[side]
            other = np.interp(bound, path[:, side], path[:, 1 - side])
            marks.append(np.array([other, bound] if side else [bound, other]))
    farthest = np.max(marks, axis=0) if marks else np.ones(2)
    return np.where(farthest > _TINY, np.minimum(3 * farthest, 1), 1)


def _within(corners: Floats, tops: Floats) -> tuple[Floats, bool]:
    """The stretch of the curve in view, thinned by length if it is long; and whether it is unthinned."""
    first = max(int((corners[:, 1] > tops[1]).sum()) - 1, 0)
    shown = corners[first : int((corners[:, 0] <= tops[0]).sum()) + 1]
    if len(shown) <= _MOST_CORNERS:
        return shown, True
    inside = np.minimum(shown / tops, 1)
    steps = ((inside[:, 0] - inside[:, 1]) * _MOST_CORNERS / 2).round()
    moves = np.diff(steps) != 0
    return shown[np.append(True, moves) | np.append(moves, True)], False


def _trace(axes: Axes, corners: Floats, tops: Floats, colour: str, dashes: str) -> Artist:
    shown, unthinned = _within(corners, tops)
    dots = "o" if unthinned and len(shown) <= _MOST_DOTS else ""
    return axes.plot(*shown.T, color=colour, linestyle=dashes, marker=dots, markersize=3.5)[0]


def _shade(axes: Axes, line: Floats, tops: Floats, hatch: str) -> Artist | None:
    window = np.array([[0, 0, 1], [tops[0], 0, 1], [*tops, 1], [0, tops[1], 1]])
    area = clipped(window, -line)[:, :2]
    if len(area) < 3:
        return None
    hatching = axes.add_patch(Polygon(area, fill=False, edgecolor=FAINT, hatch=hatch))
    axes.add_patch(Polygon(area, fill=False, edgecolor=GREY, linewidth=1.2, zorder=1.5))
    return hatching
