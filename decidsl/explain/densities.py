"""Why the edges lie where they do, as data. The ratios of a few wide bins would say nothing of that."""

from bisect import bisect_right
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

from decidsl.base.frozen import frozen
from decidsl.data.families.special import fraction
from decidsl.explain.scale import Quotient
from decidsl.model.continuous import Edges
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.spaces.edges.grid import first_edges
from decidsl.solve.spaces.edges.intervals import Intervals, intervals_of
from decidsl.solve.spaces.edges.lines import Line, continuous_of, lines_of
from decidsl.solve.spaces.edges.pricing import height

_ALIKE = Fraction(101, 100)  # ratios within this factor are one threshold, as the edges are rounded


@frozen
class DensityRatio:
    """As top(x) / bottom(x) rises past about each threshold, the next of the decisions is made."""

    top: int
    bottom: int
    thresholds: tuple[Fraction, ...]
    decisions: tuple[int, ...]


def density_ratio(task: Task, strategy: Strategy) -> DensityRatio | None:
    """The thresholds on the ratio of a task's two densities that give its rule, if there are any."""
    if len(task.measures_in_use) != 2 or strategy.lots:
        return None
    continuous = continuous_of(task)
    bottom, top = task.measures_in_use
    lines = list(zip(lines_of(task), intervals_of(task, strategy), strict=True))
    grid = first_edges(continuous)

    def ratios(line: Line, points: list[Fraction]) -> Iterator[tuple[Fraction, Quotient]]:
        for x in points:
            above, below = (fraction(height(line, m, continuous.named, x)) for m in (top, bottom))
            if above or below:
                yield x, above / below if below else float("inf")

    at_borders = sorted(
        ratio
        for line, intervals in lines
        for _, ratio in ratios(line, [x for x in intervals.borders if x not in continuous.named])
        if isinstance(ratio, Fraction)
    )
    thresholds = at_borders[:1]
    for at in at_borders:
        thresholds += [at] if at > thresholds[-1] * _ALIKE else []
    bands: list[set[int]] = [set() for _ in range(len(thresholds) + 1)]
    fixed_edges = (*continuous.named, *sorted(grid)[:1], *sorted(grid)[-1:])
    for line, line_rule in lines:
        for x, ratio in ratios(line, [*grid, *_inside(line_rule, fixed_edges)]):
            if not any(at / _ALIKE <= ratio <= at * _ALIKE for at in thresholds):
                bands[bisect_right(thresholds, ratio)].add(
                    line_rule.decisions[bisect_right(line_rule.borders, x)]
                )
    decisions = tuple(decision for band in bands for decision in band)
    if not thresholds or any(len(band) != 1 for band in bands) or len(set(decisions)) < len(bands):
        return None
    return DensityRatio(top, bottom, tuple(thresholds), decisions)


def _inside(intervals: Intervals, edges: Edges) -> list[Fraction]:
    """A point in each bounded interval that the borders and these edges make, however narrow."""
    return [(low + high) / 2 for low, high in pairwise(sorted({*intervals.borders, *edges}))]
