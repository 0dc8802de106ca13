"""A rule that is random at many observations: the probability of each decision along the axis."""

import numpy as np

from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import Picture, mark_labels
from decidsl.present.plots.distributions import masses, stack
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface

_FEW_LOTS = 2
_MOST_BARS = 200
_SURE = 1 - 1e-4


def chances(task: Task, strategy: Strategy) -> Picture | None:
    if len(task.observations) != 1 or len(strategy.lots) <= _FEW_LOTS:
        return None
    [axis] = task.observations
    random = np.flatnonzero(strategy.chances().max(axis=1)[strategy.choice] < _SURE)
    first, last = (int(random[0]), int(random[-1])) if len(random) else (0, len(axis))
    margin = 2 + (last - first) // 10
    first, stop = max(first - margin, 0), min(last + 1 + margin, len(axis))
    ends = np.unique(np.linspace(first, stop, _MOST_BARS + 1).round().astype(np.int64))
    palette = Palette(task.decisions)

    def draw(figure: Surface) -> None:
        panel = figure.subplots()
        stack(panel, palette, ends, masses(strategy, ends, np.ones(len(axis))) / np.diff(ends)[:, None], 0)
        panel.set(xlim=(first, stop), ylim=(0, 1), ylabel="probability")
        mark_labels(panel.xaxis, axis, first, stop, 80)
        palette.key(figure, [panel])

    caption = "Each bar is divided by the probabilities of the decisions there."
    caption += " Beyond these labels, one decision has a probability above 0.9999." * (
        stop - first < len(axis)
    )
    return Picture("The probability of each decision", caption, (7, 3), draw)
