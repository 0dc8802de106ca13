"""A quantity for each intervention or state, with the worst marked."""

from fractions import Fraction
from itertools import groupby

from matplotlib.artist import Artist
from matplotlib.patches import Patch

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.model.axes import case_text
from decidsl.model.expression import Maximum, Rates, maxima_within, value_of
from decidsl.model.task import Limit, Task
from decidsl.present.plots.canvas import ACCENT, FAINT, INK, Picture, caption_of, legend, plotted, short
from decidsl.present.plots.surface import Surface

_MOST_BARS = 12
_MOST_PANELS = 4


@frozen
class Bar:
    name: str
    value: Fraction
    harm: Fraction  # the worst bar has the most
    bound: Fraction | None = None


def worst_cases(task: Task, rates: Rates) -> Picture | None:
    every = families(task, rates)
    if not every:
        return None
    panels = [(title, _worst_of(bars)) for title, bars in every[:_MOST_PANELS]]
    heights = [0.65 + 0.24 * len(bars) for _, bars in panels]
    limited = any(bar.bound is not None for _, bars in panels for bar in bars)

    def draw(figure: Surface) -> None:
        entries: dict[str, Artist] = {"worst": Patch(color=ACCENT)}
        column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (title, bars) in zip(column, panels, strict=True):
            most = max(bar.harm for bar in bars)
            rows = range(len(bars))
            colours = [ACCENT if bar.harm == most else FAINT for bar in bars]
            axes.barh(rows, [plotted(bar.value) for bar in bars], 0.65, color=colours)
            for row, bar in enumerate(bars):
                if bar.bound is not None:
                    ends = [row - 0.5, row + 0.5]
                    entries["limit"] = axes.plot([plotted(bar.bound)] * 2, ends, "--", color=INK)[0]
            axes.set_yticks(rows, [short(bar.name, 34) for bar in bars])
            axes.set(ylim=(len(bars) - 0.5, -0.5), title=short(title, 64))
            values = axes.secondary_yaxis("right")
            values.set_yticks(rows, [numerals.figure(bar.value, 4) for bar in bars])
            values.tick_params(length=0)
            values.spines[:].set_visible(False)
        legend(figure, [(handle, text) for text, handle in entries.items()])

    notes = [
        ("The strategy's value in each case. The worst is dark.", True),
        ("A dashed line is a limit.", limited),
        (f"At most the {_MOST_BARS} worst cases are drawn.", any(len(b) > _MOST_BARS for _, b in every)),
        (f"These are the first {_MOST_PANELS} of {len(every):,} quantities.", len(every) > _MOST_PANELS),
    ]
    return Picture("Case by case", caption_of(notes), (7, 0.4 + sum(heights)), draw)


def families(task: Task, rates: Rates) -> list[tuple[str, list[Bar]]]:
    """Each `max over` or `min over`, and each limit `for all`, with its cases."""
    single = [limit.quantity.expression for limit in task.limits if not limit.quantity.at]
    maxima = maxima_within([objective.cost for objective in task.objectives] + single)
    found = [
        (maximum.span.text, _pieces(maximum, rates))
        for maximum in maxima
        if maximum.over and not maximum.range
    ]
    for _, group in groupby(task.limits, lambda limit: limit.quantity.span):
        limits = list(group)
        bars = [bar for limit in limits if (bar := _limited(limit, rates))]
        if len(bars) > 1:
            found.append((limits[0].quantity.name, bars))
    # A maximum inside another comes once for each outer case, and has no name to tell them apart.
    titles = [title for title, _ in found]
    return [family for family in found if titles.count(family[0]) == 1]


def _pieces(maximum: Maximum, rates: Rates) -> list[Bar]:
    harms = (value_of(piece, rates) for piece in maximum.pieces)
    return [Bar(name, maximum.sign * harm, harm) for name, harm in zip(maximum.names, harms, strict=True)]


def _limited(limit: Limit, rates: Rates) -> Bar | None:
    value = limit.quantity.reading(rates).value
    bound = value_of(limit.bound, rates)
    if value is None or limit.operator == "=":
        return None
    return Bar(case_text(limit.quantity.at), value, limit.signs[0] * (value - bound), bound)


def _worst_of(bars: list[Bar]) -> list[Bar]:
    kept = sorted(range(len(bars)), key=lambda i: -bars[i].harm)[:_MOST_BARS]
    return [bars[i] for i in sorted(kept)]
