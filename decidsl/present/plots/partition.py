"""The partition as a map over two observations axes."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from decidsl.model.rationals import Floats, Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION, grounded
from decidsl.present.plots.canvas import Picture, caption_of, mark_labels, short
from decidsl.present.plots.likelihoods import given, likelihoods
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface

_MOST_SIDE = 150
_MOST_RULED = 40
_WORDED = 8, 5  # up to this many rows and columns, cells are written in
_TINY = 1e-99  # a longer exponent does not fit in a cell


def partition_map(task: Task, strategy: Strategy) -> Picture | None:
    if len(task.observations) != 2:
        return None
    strategy = replace(strategy, choice=grounded(task, strategy))
    up, across = task.observations
    palette = Palette(task.decisions)
    pair = likelihoods(task)
    worded = len(up) <= _WORDED[0] and len(across) <= _WORDED[1]
    pair = pair if worded and len(pair) == 2 else []

    def draw(figure: Surface) -> None:
        axes = figure.subplots()
        for decision, boxes in regions(strategy, len(up), len(across)).items():
            palette.fill(axes, decision, boxes)
        if max(len(up), len(across)) <= _MOST_RULED:
            axes.hlines(range(1, len(up)), 0, len(across), "white", linewidth=1.5)
            axes.vlines(range(1, len(across)), 0, len(up), "white", linewidth=1.5)
        if worded:
            _write(axes, task, strategy, palette, pair)
        if pair:
            axes.set_title(" : ".join(f"p({given(task, measure, 'x')})" for measure in pair), loc="center")
        axes.set(xlim=(0, len(across)), ylim=(0, len(up)))
        axes.spines[:].set_visible(False)
        mark_labels(axes.xaxis, across, 0, len(across), 60)
        mark_labels(axes.yaxis, up, 0, len(up), 14)
        palette.key(figure, [axes])

    notes = [
        ("The decision for each pair of labels.", True),
        ("Under it are that observation's two probabilities.", pair),
        ("A random choice divides its cell by its probabilities.", strategy.lots),
        ("The rule decides nothing in a blank cell.", (strategy.choice == NO_DECISION).any()),
        (
            f"Only {_MOST_SIDE} evenly spread labels of a long axis are drawn, so finer detail is lost.",
            max(len(up), len(across)) > _MOST_SIDE,
        ),
    ]
    return Picture("The partition as a map", caption_of(notes), (6, min(4.6, 1.5 + 0.7 * len(up))), draw)


def regions(strategy: Strategy, rows: int, columns: int) -> dict[int, Floats]:
    """For each decision, the boxes that it fills: left, right, bottom and top."""
    ys, xs = _cuts(rows), _cuts(columns)
    choice = strategy.choice.reshape(rows, columns)[np.ix_((ys[:-1] + ys[1:]) // 2, (xs[:-1] + xs[1:]) // 2)]
    chances = strategy.chances()
    boxes: dict[int, list[tuple[float, ...]]] = {}
    for bottom, top, row in zip(ys, ys[1:], choice, strict=False):
        starts = np.flatnonzero((np.diff(row, prepend=NO_DECISION - 1) != 0) | (row >= strategy.decisions))
        for start, stop in zip(starts, [*starts[1:], len(row)], strict=True):
            if row[start] == NO_DECISION:
                continue
            left = xs[start]
            for decision in np.flatnonzero(chances[row[start]]).tolist():
                right = left + chances[row[start], decision] * (xs[stop] - xs[start])
                boxes.setdefault(decision, []).append((left, right, bottom, top))
                left = right
    return {decision: np.array(rectangles) for decision, rectangles in boxes.items()}


def _cuts(length: int) -> Indices:
    return np.linspace(0, length, min(length, _MOST_SIDE) + 1).round().astype(int)


def _write(axes: Axes, task: Task, strategy: Strategy, palette: Palette, pair: list[int]) -> None:
    for point, choice in enumerate(strategy.choice.tolist()):
        if choice == NO_DECISION:
            continue
        row, column = divmod(point, len(task.observations[1]))
        randomized = choice >= strategy.decisions
        lines = ["at random" if randomized else short(task.decisions.labels[choice], 12)]
        if pair:
            lines.append(" : ".join(_chance(p) for p in task.measures.floats[pair, point]))
        behind = "white" if randomized else palette.colour(choice)
        axes.text(
            column + 0.5,
            row + 0.5,
            "\n".join(lines),
            ha="center",
            va="center",
            fontsize=8,
            linespacing=1.5,
            color="black" if randomized else palette.ink(choice),
            bbox={"facecolor": behind, "linewidth": 0, "pad": 1.5},
        )


def _chance(probability: float) -> str:
    return "≈0" if 0 < probability < _TINY else f"{probability:.3g}"
