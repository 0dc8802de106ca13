"""The edges to try: short decimals, coarse at first, and then finer around the borders of an optimum."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.data.densities import FamilyDensity
from decidsl.model.continuous import Continuous, Edges
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.spaces.edges.lines import by_line, continuous_of, edges_of

_SPREADS = 4  # the first edges lie this far around each centre; pricing finds any border beyond
_STEPS = 5  # at least so many of them to a spread
_MOST_TAILS = 10_000  # that the first grid works out over all distributions, which takes up to a second
_FINER = 4  # a bin is cut at least so many times finer
_FINEST = Fraction(1, 10**15)  # of a spread: the tables hardly tell nearer edges apart


def power_below(number: Fraction) -> Fraction:
    """The greatest power of ten that is at most the number."""
    first = numerals.rounded(number, 1, numerals.DOWN)
    return Fraction(10) ** math.floor(numerals.logarithm(first) / math.log(10) + 0.01)  # 0.01 < log10(10/9)


def first_edges(continuous: Continuous) -> set[Fraction]:
    edges: set[Fraction] = set()
    densities = {each for each in continuous.densities.values() if isinstance(each, FamilyDensity)}
    for density in densities:
        unit = power_below(density.spread / _STEPS)
        step = max(multiple for multiple in (unit, 2 * unit, 5 * unit) if multiple <= density.spread / _STEPS)
        ends = ((density.centre + side * _SPREADS * density.spread) / step for side in (-1, 1))
        first, last = density.support
        multiples = (step * n for n in range(*map(round, ends)))
        edges.update(e for e in multiples if (first is None or e > first) and (last is None or e < last))
        edges.update(end for end in density.support if end is not None)
    lows, highs = zip(*(density.near for density in densities), strict=True)
    low, high = continuous.reach
    lowest = max(lows)
    highest = min(highs)
    near = {edge for edge in edges if lowest <= edge <= highest}
    rising = sorted(near or {edge for edge in edges if low <= edge <= high})
    jumps = {edge for edge in rising if any(edge in density.support for density in densities)}
    return set(rising[:: 1 + len(rising) * len(densities) // _MOST_TAILS]) | jumps


def around(task: Task, targets: Iterable[Fraction]) -> set[Fraction]:
    """Two edges on each side of each target, finer than the task's bin there."""
    continuous = continuous_of(task)
    edges = edges_of(task)
    found = set[Fraction]()
    low, high = continuous.reach
    finest = _FINEST * continuous.spread
    for target in targets:
        start, end = ends_of(continuous, edges, bisect_right(edges, target))
        step = power_below((end - start) / _FINER)
        if step >= finest:
            found.update((target // step + n) * step for n in range(-1, 3))
    return {edge for edge in found if low <= edge <= high}


def ends_of(continuous: Continuous, edges: Edges, position: int) -> tuple[Fraction, Fraction]:
    """The two ends of a bin. A tail stands for its first spread."""
    if 0 < position < len(edges):
        return edges[position - 1], edges[position]
    spread = continuous.spread
    return (edges[-1], edges[-1] + spread) if position else (edges[0] - spread, edges[0])


def choices_of(task: Task, strategy: Strategy) -> Indices:
    return by_line(strategy.choice, task.measures.shape, continuous_of(task).axis)


def edges_in_use(task: Task, strategy: Strategy) -> set[Fraction]:
    edges = edges_of(task)
    return {edges[i] for i in np.flatnonzero(np.diff(choices_of(task, strategy)).any(axis=0))}
