"""A plan's operating characteristic and its expected sample size."""

import numpy as np
from scipy.special import xlog1py, xlogy

from decidsl.explain.plans.quantities import quantities_of
from decidsl.model.expression import Rates
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import logarithms
from decidsl.model.policy import Policy
from decidsl.model.rationals import Floats
from decidsl.model.task import Task
from decidsl.present.plots.canvas import BLUE, FAINT, GREY, INK, Picture, legend, short
from decidsl.present.plots.palette import MOST_KEYS, Palette
from decidsl.present.plots.surface import Surface
from decidsl.present.rates import plain_measures

_MOST_STATES = 12
_CURVE_POINTS = 401
_SETTLED = 0.002  # the curves end where no decision's chance has more than this still to change
_DASHES = "-", "--", "-.", ":"


def characteristic(task: Task, plan: Plan, policy: Policy, rates: Rates) -> Picture | None:
    """Curves if a draw has two results and nothing else is seen; otherwise bars for the states."""
    if not policy.repeated or len(task.decisions) > MOST_KEYS:
        return None
    axis = policy.drawn[0]
    palette = Palette(task.decisions)
    states, _ = plain_measures(task, _MOST_STATES)
    names = [short(task.measures.each[m].name or "nothing") for m in states]
    quantities = [quantities_of(plan, rates[m]) for m in states]
    chances = np.array([list(map(float, each.decisions)) for each in quantities]).reshape(
        -1, len(task.decisions)
    )
    samples = np.array([float(each.expected[0]) for each in quantities])

    def bars(figure: Surface) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        rows = np.arange(len(states))
        for d, ends in enumerate(chances.cumsum(axis=1).T):
            palette.fill(left, d, np.column_stack([ends - chances[:, d], ends, rows - 0.35, rows + 0.35]))
        left.set(xlim=(0, 1), xlabel="probability of each decision", ylim=(len(states) - 0.5, -0.5))
        left.set_yticks(rows, names)
        right.barh(rows, [each.greatest[0] for each in quantities], 0.7, color=FAINT)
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
