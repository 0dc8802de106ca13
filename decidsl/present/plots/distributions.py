"""The distributions along one axis, each bar filled by the decision that is made there."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from decidsl.model.axes import Axis
from decidsl.model.rationals import Floats, Indices
from decidsl.model.runs import run_starts
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION, grounded
from decidsl.present.plots.canvas import Picture, caption_of, evenly_spaced, mark_labels, short
from decidsl.present.plots.likelihoods import given, likelihoods
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface

_MOST_ROWS = 8
_MOST_BARS = 100
_UNSEEN = 1e-6  # the mass of a tail that a long axis leaves out
_GAP = 0.08  # on each side of a bar, in labels, while the bars are wide enough to show it


def distributions(task: Task, strategy: Strategy) -> Picture | None:
    every = likelihoods(task)
    if len(task.observations) != 1 or not every:
        return None
    strategy = replace(strategy, choice=grounded(task, strategy))
    axis = task.observations[0]
    palette = Palette(task.decisions)
    rows = [every[i] for i in evenly_spaced(len(every), _MOST_ROWS)]
    table = task.measures.floats[rows]
    cuts = bar_ends(axis, table)
    first = int(cuts[0])
    stop = int(cuts[-1])
    widths = np.diff(cuts)

    def draw(figure: Surface) -> None:
        strip, *panels = figure.subplots(
            len(rows) + 1, sharex=True, squeeze=False, height_ratios=[0.3] + [1] * len(rows)
        )[:, 0]
        runs = np.union1d(run_starts(axis, strategy.choice).clip(first, stop), stop)
        runs = runs if len(runs) <= _MOST_BARS else cuts
        stack(strip, palette, runs, masses(strategy, runs, np.ones(len(axis))) / np.diff(runs)[:, None], 0)
        strip.set(yticks=[], ylim=(0, 1), xlim=(first, stop), title="decision")
        strip.spines[:].set_visible(False)
        strip.tick_params(bottom=False)
        for panel, measure, row in zip(panels, rows, table, strict=True):
            heights = masses(strategy, cuts, row)
            stack(panel, palette, cuts, heights, _GAP if len(widths) <= 50 else 0)
            panel.set(ylim=(0, 1.05 * heights.sum(axis=1).max()))
            panel.set_title(f"p({given(task, measure, short(axis.name))})")
        mark_labels(panels[-1].xaxis, axis, first, stop, 80)
        palette.key(figure, [strip, *panels])

    notes = [
        ("Each bar is filled by the decision made there, so a fill's total is that decision's rate.", True),
        ("A random choice divides its bar by its probabilities.", strategy.lots),
        ("The rule decides nothing where the strip is blank.", NO_DECISION in strategy.choice[first:stop]),
        (f"A bar adds up as many as {widths.max():,} neighbouring labels.", widths.max() > 1),
        ("The labels are drawn evenly spaced, though their values are not.", _uneven(axis)),
        ("Tails of under one in a million are left out.", stop - first < len(axis)),
        (f"These are {len(rows)} of the {len(every):,} distributions.", len(rows) < len(every)),
    ]
    height = 1.3 + len(rows) * (1.15 if len(rows) <= 3 else 0.8)
    height += 0.8 * (not axis.is_scale and len(axis) > _MOST_ROWS)  # for labels that stand on end
    return Picture("The distributions and the decision regions", caption_of(notes), (7, height), draw)


def masses(strategy: Strategy, cuts: Indices, weights: Floats) -> Floats:
    """The weight that goes to each decision, a row for each stretch between two cuts."""
    chances = strategy.chances()
    shown = slice(cuts[0], cuts[-1])
    bars = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
    decided = strategy.choice[shown] != NO_DECISION
    cells = (bars * len(chances) + strategy.choice[shown])[decided]
    sums = np.bincount(cells, weights[shown][decided], (len(cuts) - 1) * len(chances))
    return sums.reshape(-1, len(chances)) @ chances


def bar_ends(axis: Axis, table: Floats) -> Indices:
    """Where the bars start and end. `missing` has a bar to itself."""
    if len(axis) <= _MOST_BARS:
        return np.arange(len(axis) + 1)
    rising = table.cumsum(axis=1)
    falling = table[:, ::-1].cumsum(axis=1)[:, ::-1]
    seen = np.flatnonzero((np.minimum(rising, falling) >= _UNSEEN).any(axis=0))
    first = seen[0]
    stop = seen[-1] + 1
    apart = [] if axis.missing is None else [axis.missing, axis.missing + 1]
    step = -((first - stop) // _MOST_BARS)
    return np.unique(np.clip([*range(first, stop, step), stop, *apart], first, stop))


def _uneven(axis: Axis) -> bool:
    scale = axis.values if axis.edges is None else axis.edges
    steps = np.diff(scale.numerators) if scale else np.zeros(0)
    return bool((steps != steps[:1]).any())


def stack(axes: Axes, palette: Palette, cuts: Indices, heights: Floats, gap: float) -> None:
    tops = heights.cumsum(axis=1)
    for decision in np.flatnonzero(heights.any(axis=0)).tolist():
        top, height = tops[:, decision], heights[:, decision]
        boxes = np.stack([cuts[:-1] + gap, cuts[1:] - gap, top - height, top], axis=1)
        palette.fill(axes, decision, boxes[height > 0])
