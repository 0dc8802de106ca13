"""The densities along a continuous observation, filled by the decision that is made there."""

from fractions import Fraction

import numpy as np

from decidsl.model.axes import case_text
from decidsl.model.continuous import other_cases
from decidsl.model.rationals import Floats
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import INK, Picture, caption_of, evenly_spaced, plotted, short
from decidsl.present.plots.likelihoods import given, likelihoods
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface
from decidsl.solve.spaces.edges.grid import choices_of
from decidsl.solve.spaces.edges.lines import Line, continuous_of, edges_of, lines_of
from decidsl.solve.spaces.edges.pricing import height

_MOST_ROWS = 6
_MOST_COLUMNS = 3
_SPREADS, _POINTS = 4, 120  # each density is drawn so far around its centre, at so many points


def densities(task: Task, strategy: Strategy) -> Picture | None:
    if not (every := likelihoods(task)):
        return None
    continuous = continuous_of(task)
    cases = other_cases(task.observations)
    palette = Palette(task.decisions)
    rows = [every[i] for i in evenly_spaced(len(every), _MOST_ROWS)]
    columns = evenly_spaced(len(cases), _MOST_COLUMNS)
    lines = lines_of(task, rows)
    name = short(task.observations[continuous.axis].name)
    families = {lines[column].densities[m] for column in columns for m in rows}
    scores = np.linspace(-_SPREADS, _SPREADS, _POINTS)
    grid = np.concatenate([plotted(family.centre) + plotted(family.spread) * scores for family in families])
    edges = np.array([plotted(edge) for edge in edges_of(task)])
    shown = edges[(edges > grid.min()) & (edges < grid.max())]
    xs = np.unique([*grid, *shown, *np.nextafter(shown, -np.inf)])
    bins = np.searchsorted(edges, xs, side="right")
    chances = strategy.chances()

    def draw(figure: Surface) -> None:
        panels = figure.subplots(len(rows), len(columns), sharex=True, sharey="row", squeeze=False)
        for measure, row_panels in zip(rows, panels, strict=True):
            for column, panel in zip(columns, row_panels, strict=True):
                curve = _curve(task, lines[column], measure, xs)
                parts = chances[choices_of(task, strategy)[column, bins]] * curve[:, None]
                for d, (part, top) in enumerate(zip(parts.T, parts.cumsum(axis=1).T, strict=True)):
                    style = {"facecolor": palette.colour(d), "edgecolor": palette.ink(d), "linewidth": 0}
                    panel.fill_between(xs, top - part, top, where=part > 0, hatch=palette.hatch(d), **style)
                panel.plot(xs, curve, color=INK, linewidth=0.8)
                event = ", ".join(filter(None, [name, short(case_text(cases[column]))]))
                panel.set_title(f"p({given(task, measure, event)})")
            row_panels[0].set(xlim=(xs[0], xs[-1]), ylim=(0, None))
        for panel in panels[-1]:
            panel.set_xlabel(name)
        palette.key(figure, list(panels.ravel()))

    others = "labellings of the other observations"
    notes = [
        (
            "Each density is filled by the decision made there, so a fill's area is that decision's rate.",
            True,
        ),
        ("A random choice divides its area by its probabilities.", strategy.lots),
        ("Edges far out in the tails are left out.", len(shown) < len(edges)),
        (f"These are {len(rows)} of the {len(every):,} distributions.", len(rows) < len(every)),
        (f"These are {len(columns)} of the {len(cases):,} {others}.", len(columns) < len(cases)),
    ]
    return Picture(
        "The densities and the decision regions", caption_of(notes), (7, 1 + 1.2 * len(rows)), draw
    )


def _curve(task: Task, line: Line, measure: int, xs: Floats) -> Floats:
    named = continuous_of(task).named
    return np.array([float(height(line, measure, named, Fraction(x))) for x in xs.tolist()])
