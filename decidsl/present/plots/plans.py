"""A plan on a repeated observation: its boundaries, its operating characteristic and its expected sample."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.special import xlog1py, xlogy

from decidsl.explain.plans.quantities import quantities_of
from decidsl.model.expression import Rates
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import logarithms
from decidsl.model.plans import Move
from decidsl.model.policy import Point, Policy, Step
from decidsl.model.rationals import Floats
from decidsl.model.task import Task
from decidsl.present.plots.canvas import ACCENT, BLUE, FAINT, GREY, INK, Picture, legend, short
from decidsl.present.plots.palette import MOST_KEYS, Palette
from decidsl.present.plots.surface import Surface
from decidsl.present.tables import plain_measures

_MOST_PANELS, _MOST_STATES = 4, 12
_CURVE_POINTS = 401
_SETTLED = 0.002  # the curves end where no decision's chance has more than this still to change
_HEADROOM = 1.5  # the top of the picture, over the highest boundary
_DASHES = "-", "--", "-.", ":"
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
        len({p.size for p in panel_points if len(p.counts) == 1}) > 1 for panel_points in panels.values()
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
        _key(figure, task, palette, goes_on=not by_first, randomized=randomized)

    caption = "What the plan does at each point that it can reach."
    if by_first:
        caption = "The decision by the first batch's count and the total. The whole sample stands on top."
    return Picture("Stopping boundaries", caption, (7, 1 + 2.8 * len(panels)), draw)


def _two_counts(task: Task, policy: Policy) -> Picture | None:
    """A panel for each look."""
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
        _key(
            figure,
            task,
            palette,
            goes_on=len(sizes) > 1,
            randomized=any(len(step) > 1 for step in policy.steps.values()),
        )

    return Picture(
        "Stopping boundaries", "What the plan does at each pair of counts that it can reach.", (7, 4), draw
    )


def _key(figure: Surface, task: Task, palette: Palette, *, goes_on: bool, randomized: bool) -> None:
    keys = [
        (
            Patch(facecolor=palette.colour(d), edgecolor=palette.ink(d), hatch=palette.hatch(d), linewidth=0),
            f"decide {short(label)}",
        )
        for d, label in enumerate(task.decisions.labels)
    ]
    lot = [(Line2D([], [], color=ACCENT, marker="o", ms=4, ls=""), "at random")] * randomized
    legend(figure, [*keys, *[(Patch(facecolor=_GO_ON), "go on")] * goes_on, *lot], 100)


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
    """A large batch can reach counts far above any boundary."""
    cells = {(point.size, point.totals[1]): step for point, step in steps.items()}
    changes = [count for (size, count), step in cells.items() if cells.get((size, count - 1), step) != step]
    if changes and (top := _HEADROOM * max(changes) + 2) < axes.get_ylim()[1]:
        axes.set_ylim(-0.5, top)


def _second_batches(axes: Axes, palette: Palette, steps: dict[Point, Step], counted: str) -> None:
    """Across is the count of the first batch, and up the count in all."""
    cells = {}
    sizes = dict[int, set[int]]()
    for point, step in steps.items():
        if decided := tuple(pair for pair in step if not isinstance(pair[0], Move)):
            cells[point.counts[0][1], point.totals[1]] = decided if len(step) == 1 else (*decided, *decided)
            sizes.setdefault(point.counts[0][1], set()).add(point.size)
    _tiles(axes, palette, cells)
    for first, second_sizes in sizes.items():
        top = max(total for count, total in cells if count == first)
        if len(sizes) <= 3 * _MOST_STATES:
            axes.text(first, top + 0.8, "/".join(map(str, sorted(second_sizes))), ha="center", size="small")
    size = next(iter(steps)).size
    axes.set(
        xlabel=f"count of {counted} in the first {size}", ylabel="count in all", xlim=(-0.7, max(sizes) + 0.7)
    )


def characteristic(task: Task, plan: Plan, policy: Policy, rates: Rates) -> Picture | None:
    """As curves, if one chance says all about a draw; else as bars for the states."""
    if not policy.repeated or len(task.decisions) > MOST_KEYS:
        return None
    axis = policy.drawn[0]
    palette = Palette(task.decisions)
    states, _ = plain_measures(task, _MOST_STATES)
    names = [short(task.measures.each[m].name or "nothing") for m in states]
    quantities = [quantities_of(plan, rates[m]) for m in states]
    chances = np.array([list(map(float, figure.decisions)) for figure in quantities]).reshape(
        -1, len(task.decisions)
    )
    samples = np.array([float(figure.expected[0]) for figure in quantities])

    def bars(figure: Surface) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        rows = np.arange(len(states))
        for d, ends in enumerate(chances.cumsum(axis=1).T):
            palette.fill(left, d, np.column_stack([ends - chances[:, d], ends, rows - 0.35, rows + 0.35]))
        left.set(xlim=(0, 1), xlabel="probability of each decision", ylim=(len(states) - 0.5, -0.5))
        left.set_yticks(rows, names)
        right.barh(rows, [figure.greatest[0] for figure in quantities], 0.7, color=FAINT)
        right.barh(rows, samples, 0.7, color=GREY)
        right.set_xlabel("expected sample (dark), and greatest")
        palette.key(figure, [left])

    def curves(figure: Surface) -> None:
        marked = task.measures.floats[states][:, 1]
        grid = _grid(plan, marked)
        decided, expected = _curves(plan, grid)
        left, right = figure.subplots(1, 2, sharex=True)
        lines = [
            left.plot(grid, curve, color=palette.colour(d), ls=_DASHES[d % 4], lw=2)[0]
            for d, curve in enumerate(decided)
        ]
        left.plot(marked.repeat(chances.shape[1]), chances.ravel(), "o", color=INK, ms=3.5)
        right.plot(grid, expected, color=BLUE, lw=2)
        dots = right.plot(marked, samples, "o", color=INK, ms=3.5)[0]
        most = right.axhline(max(policy.sizes), color=GREY, lw=0.9, ls=(0, (6, 3)))
        left.set(title="Operating characteristic", ylabel="probability of each decision", ylim=(-0.03, 1.03))
        right.set(title="Expected sample size", ylabel="draws", ylim=(0, 1.08 * max(policy.sizes) or 1))
        for axes in left, right:
            axes.set(
                xlabel=short(f"probability that {axis.name} = {axis.labels[1]}", 44), xlim=(grid[0], grid[-1])
            )
        keys = [
            (line, f"decide {short(label)}") for line, label in zip(lines, task.decisions.labels, strict=True)
        ]
        legend(figure, [*keys, (dots, "the spec's states"), (most, "greatest sample")], 100)

    title = "Decisions and sample size"
    if not policy.has_one_count or policy.first_axes:
        return Picture(title, "In each state.", (7, 1.4 + 0.35 * len(states)), bars) if states else None
    caption = "The curves are worked out in floats. Only the spec's own values are proven."
    return Picture(title, caption, (7, 3.3), curves)


def _grid(plan: Plan, marked: Floats) -> Floats:
    """The chances over which the decisions change, with the states and some room around them."""
    whole = np.union1d(np.linspace(0, 1, _CURVE_POINTS), np.clip(np.outer(marked, [0.5, 1, 1.5, 2, 3]), 0, 1))
    decided, _ = _curves(plan, whole)
    changing = [np.abs(decided - decided[:, [end]]).max(axis=0) > _SETTLED for end in (0, -1)]
    inside = np.append(whole[changing[0] & changing[1]], marked)
    if not len(inside):
        return whole
    room = max(float(np.ptp(inside)), _SETTLED * float(inside.max()), _SETTLED**4) / 5
    return np.linspace(max(inside.min() - room, 0), min(inside.max() + room, 1), _CURVE_POINTS)


def _curves(plan: Plan, grid: Floats) -> tuple[Floats, Floats]:
    """The chance of each decision, and the expected sample, at each chance of the second label."""
    flow, plans = plan.flow, plan.plans
    stops = flow.actions < plans.decisions
    counts = plans.counts_at(flow.points[stops])
    scale = logarithms(np.array([flow.scale], dtype=object))
    paths = (logarithms(flow.paths[stops]) - scale).astype(float)
    weights = np.vstack([flow.actions[stops] == np.arange(plans.decisions)[:, None], counts.sum(axis=1)])
    sums = np.array(
        [weights @ np.exp(paths + xlogy(counts[:, 1], p) + xlog1py(counts[:, 0], -p)) for p in grid]
    ).T
    return sums[:-1], sums[-1]
