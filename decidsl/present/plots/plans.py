"""The stopping boundaries of a plan on a repeated observation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from decidsl.model.plans import Move
from decidsl.model.policy import Point, Policy, Step
from decidsl.model.task import Task
from decidsl.present.plots.canvas import ACCENT, Picture, legend, short
from decidsl.present.plots.palette import MOST_KEYS, Palette
from decidsl.present.plots.surface import Surface

_MOST_PANELS = 4
_MOST_LABELLED = 36  # first counts that have their total sample written above them
_HEADROOM = 1.5  # the top of the picture, over the highest boundary
_GO_ON = "#e2e5ea"


def boundaries(task: Task, policy: Policy) -> Picture | None:
    if not policy.has_one_count:
        return _two_counts(task, policy)
    [axis] = policy.drawn
    panels: dict[tuple[int, ...], dict[Point, Step]] = {}
    for point, step in policy.steps.items():
        if point.counts:
            panels.setdefault(point.labels, {})[point] = step
    if not 0 < len(panels) <= _MOST_PANELS or len(task.decisions) > MOST_KEYS:
        return None
    palette = Palette(task.decisions)
    counted = short(f"{axis.name} = {axis.labels[1]}", 40)
    # Second batches of one size may have different cut-offs, so they stand by the first batch's count.
    by_first = policy.remembers and max(len(point.counts) for point in policy.steps) > 1
    if by_first and any(len(point.counts) > 2 for point in policy.steps):
        return None
    if by_first and any(
        len({p.size for p in points if len(p.counts) == 1}) > 1 for points in panels.values()
    ):
        return None

    randomized = any(len(step) > 1 for steps in panels.values() for step in steps.values())

    def draw(figure: Surface) -> None:
        for place, (labels, steps) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(len(panels), 1, place)
            if by_first:
                _second_batches(axes, palette, steps, counted)
            else:
                _tiles(axes, palette, {(p.size, p.totals[1]): step for p, step in steps.items()})
                _crop(axes, steps)
                axes.set(xlabel="draws so far", ylabel=f"count of {counted}")
            seen = (
                f"{task.observations[a].name} {task.observations[a].labels[labels[a]]}"
                for a in policy.first_axes
            )
            axes.set_title(short(", ".join(seen), 60))
            for scale in axes.xaxis, axes.yaxis:
                scale.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        _key(figure, palette, goes_on=not by_first, randomized=randomized)

    caption = "What the plan does at each point that it can reach."
    if by_first:
        caption = "The decision by the first batch's count and the total. The whole sample stands on top."
    return Picture("Stopping boundaries", caption, (7, 1 + 2.8 * len(panels)), draw)


def _two_counts(task: Task, policy: Policy) -> Picture | None:
    """The boundaries on two counts, with a panel for each look."""
    sizes = [size for size in policy.sizes if size]
    fits = list(map(len, policy.drawn)) == [2, 2] and not policy.remembers and not policy.first_axes
    if not fits or not 0 < len(sizes) <= _MOST_PANELS or len(task.decisions) > MOST_KEYS:
        return None
    palette = Palette(task.decisions)
    across, up = (short(f"count of {axis.name} = {axis.labels[1]}", 40) for axis in policy.drawn)

    def draw(figure: Surface) -> None:
        for place, size in enumerate(sizes, 1):
            axes = figure.add_subplot(1, len(sizes), place)
            _tiles(
                axes,
                palette,
                {(p.totals[1], p.totals[3]): step for p, step in policy.steps.items() if p.size == size},
            )
            ends = -0.5, size + 0.5
            axes.set(title=f"after {size:,}", xlabel=across, ylabel=up, xlim=ends, ylim=ends, aspect="equal")
            for scale in axes.xaxis, axes.yaxis:
                scale.set_major_locator(MaxNLocator(integer=True))
        randomized = any(len(step) > 1 for step in policy.steps.values())
        _key(figure, palette, goes_on=len(sizes) > 1, randomized=randomized)

    return Picture(
        "Stopping boundaries", "What the plan does at each pair of counts that it can reach.", (7, 4), draw
    )


def _key(figure: Surface, palette: Palette, *, goes_on: bool, randomized: bool) -> None:
    going = [(Patch(facecolor=_GO_ON), "go on")] * goes_on
    random = [(Line2D([], [], color=ACCENT, marker="o", ms=4, ls=""), "at random")] * randomized
    legend(figure, [*palette.legend_entries(), *going, *random], 100)


def _tiles(axes: Axes, palette: Palette, steps: dict[tuple[int, int], Step]) -> None:
    """A box for each run of counts at one size, so that a long plan takes few."""
    sizes = sorted({size for size, _ in steps})
    gap = min(np.diff(sizes), default=1)
    half = 0.5 if gap == 1 else min(gap / 2, sizes[-1] / 40)
    boxes: dict[int, list[list[float]]] = {}
    for (size, count), step in sorted(steps.items()):
        action = max(step, key=lambda pair: pair[1])[0]
        rectangles = boxes.setdefault(-1 if isinstance(action, Move) else action, [])
        if rectangles and rectangles[-1][0] == size - half and rectangles[-1][3] == count - 0.5:
            rectangles[-1][3] += 1
        else:
            rectangles.append([size - half, size + half, count - 0.5, count + 0.5])
    for decision, rectangles in boxes.items():
        palette.fill(axes, max(decision, 0), np.array(rectangles))
        if decision < 0:
            axes.collections[-1].set(facecolor=_GO_ON, hatch=None)
    lots = np.array([cell for cell, step in steps.items() if len(step) > 1]).reshape(-1, 2)
    axes.plot(*lots.T, "o", color=ACCENT, ms=4)
    axes.autoscale_view()
    axes.set_xlim(left=0)


def _crop(axes: Axes, steps: dict[Point, Step]) -> None:
    """Lowers the top of the picture to just above the highest boundary."""
    cells = {(point.size, point.totals[1]): step for point, step in steps.items()}
    changes = [count for (size, count), step in cells.items() if cells.get((size, count - 1), step) != step]
    if changes and (top := _HEADROOM * max(changes) + 2) < axes.get_ylim()[1]:
        axes.set_ylim(-0.5, top)


def _second_batches(axes: Axes, palette: Palette, steps: dict[Point, Step], counted: str) -> None:
    """Draws the decisions by the count of the first batch, across, and the count in all, up."""
    cells = {}
    sizes = dict[int, set[int]]()
    for point, step in steps.items():
        if decided := tuple(pair for pair in step if not isinstance(pair[0], Move)):
            cells[point.counts[0][1], point.totals[1]] = decided if len(step) == 1 else (*decided, *decided)
            sizes.setdefault(point.counts[0][1], set()).add(point.size)
    _tiles(axes, palette, cells)
    for first, second_sizes in sizes.items():
        top = max(total for count, total in cells if count == first)
        if len(sizes) <= _MOST_LABELLED:
            axes.text(first, top + 0.8, "/".join(map(str, sorted(second_sizes))), ha="center", size="small")
    size = next(iter(steps)).size
    axes.set(
        xlabel=f"count of {counted} in the first {size}", ylabel="count in all", xlim=(-0.7, max(sizes) + 0.7)
    )
