"""The least favourable distributions over the stated ones, and their likelihood ratio."""

import numpy as np
from matplotlib.axes import Axes

from decidsl.explain.rough import Rough, WorstRatio, WorstTable
from decidsl.model.rationals import Floats, Indices
from decidsl.present.plots.canvas import ACCENT, FAINT, GREY, Picture, caption_of, legend, mark_labels, short
from decidsl.present.plots.distributions import bar_ends
from decidsl.present.plots.surface import Surface
from decidsl.present.sentences.rough import kind_text, ratio_text

_MOST_PANELS = 4
_BEYOND = 30  # the stated ratio is drawn up to so many times beyond the other


def least_favourable(rough: Rough) -> Picture | None:
    every = [table for table in rough.tables if len(table.row.axes) == 1]
    if not every:
        return None
    tables = every[:_MOST_PANELS]
    ratio = rough.ratio if rough.ratio and rough.ratio.top in tables else None

    def ends_of(table: WorstTable) -> Indices:
        alike = [each for each in tables if each.row.axes == table.row.axes]
        return bar_ends(
            table.row.axes[0], np.array([row for each in alike for row in (each.stated, each.worst)])
        )

    def draw(figure: Surface) -> None:
        panels = figure.subplots(len(tables) + bool(ratio), squeeze=False)[:, 0]
        for panel, table in zip(panels, tables, strict=False):
            ends = ends_of(table)
            stated = panel.stairs(_bars(table.stated, ends), ends, fill=True, color=FAINT)
            worst = panel.stairs(_bars(table.worst, ends), ends, color=ACCENT, linewidth=1.4)
            _finish(panel, table, ends, f"p{table.row.title}")
        if ratio:
            _ratios(panels[-1], ratio, ends_of(ratio.top))
        legend(figure, [(stated, "stated"), (worst, kind_text(rough))])

    notes = [
        (
            "No strategy does better against these than the best one does against the whole set.",
            rough.is_saddle,
        ),
        ("The last panel has the likelihood ratio of each pair, on a logarithmic scale.", ratio),
        ("A dashed line is a threshold of the rule.", ratio and ratio.borders),
        (f"These are {len(tables)} of the {len(every):,} distributions.", len(tables) < len(every)),
    ]
    title = (
        "The least favourable distributions" if rough.is_saddle else "The worst distributions for this rule"
    )
    height = 0.7 + 1.5 * (len(tables) + bool(ratio))
    return Picture(title, caption_of(notes), (7, height), draw)


def _bars(probabilities: Floats, ends: Indices) -> Floats:
    return np.asarray(np.add.reduceat(probabilities[: ends[-1]], ends[:-1]))


def _ratios(panel: Axes, ratio: WorstRatio, ends: Indices) -> None:
    with np.errstate(all="ignore"):
        stated = _bars(ratio.top.stated, ends) / _bars(ratio.bottom.stated, ends)
        worst = _bars(ratio.top.worst, ends) / _bars(ratio.bottom.worst, ends)
    drawn = worst[np.isfinite(worst) & (worst > 0)]
    low, high = drawn.min(initial=1) / _BEYOND, drawn.max(initial=1) * _BEYOND
    for values, colour in (stated, GREY), (worst, ACCENT):
        panel.stairs(values.clip(low / 2, high * 2), ends, baseline=None, color=colour, linewidth=1.4)
    for border in ratio.borders:
        panel.axhline(border.ratio, color=GREY, linestyle="--", linewidth=0.8)
    panel.set(yscale="log", ylim=(low, high))
    panel.yaxis.set_major_formatter("{x:g}")
    panel.minorticks_off()
    _finish(panel, ratio.top, ends, ratio_text(ratio))


def _finish(panel: Axes, table: WorstTable, ends: Indices, title: str) -> None:
    panel.set(xlim=(ends[0], ends[-1]), title=short(title, 70))
    mark_labels(panel.xaxis, table.row.axes[0], int(ends[0]), int(ends[-1]), 80)
