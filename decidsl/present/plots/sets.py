"""The set or the interval that each observation gets."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from decidsl.model.axes import Axis
from decidsl.model.membership import ABOVE, BELOW, IN
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import BLUE, Picture, mark_labels, plotted, short
from decidsl.present.plots.surface import Surface


def set_map(task: Task, strategy: Strategy) -> Picture | None:
    sets = task.sets
    if not sets or len(task.observations) != 2:
        return None
    parts, seen = task.observations
    chances = strategy.chances()[strategy.choice].reshape(len(parts), len(seen), -1)
    points = Axis(sets.axis, "states", sets.axis, sets.points)
    places = (
        np.arange(len(points)) + 0.5 if sets.values is None else np.array(list(map(plotted, sets.values)))
    )

    def draw(figure: Surface) -> None:
        axes = figure.subplots()
        if sets.kind == "subsets":
            shades = LinearSegmentedColormap.from_list("in", ["white", BLUE])
            extent = 0, len(seen), 0, len(parts)
            axes.imshow(
                chances[..., IN], shades, vmin=0, vmax=1, origin="lower", extent=extent, aspect="auto"
            )
        else:
            low = places[(chances[..., BELOW] > 0.5).sum(axis=0)]
            high = places[(chances[..., ABOVE] < 0.5).sum(axis=0)]
            middles = np.arange(len(seen)) + 0.5
            axes.vlines(middles, low, high, BLUE, linewidth=min(4, 200 / len(seen)))
            axes.plot(
                np.tile(middles, 2), np.append(low, high), "_", color=BLUE, markersize=min(8, 300 / len(seen))
            )
        if sets.kind == "subsets" or sets.values is None:
            mark_labels(axes.yaxis, points, 0, len(points), 30)
        axes.set_ylabel(short(sets.axis, 40))
        axes.set_xlim(0, len(seen))
        mark_labels(axes.xaxis, seen, 0, len(seen), 60)

    if sets.kind == "subsets":
        return Picture("The sets", "A state is shaded by its chance of being in the set.", (6, 4), draw)
    caption = "The interval for each observation." + " Where it is random, each end is its median." * bool(
        strategy.lots
    )
    return Picture("The intervals", caption, (6, 4), draw)
