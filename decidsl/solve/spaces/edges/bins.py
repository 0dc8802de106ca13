"""A task with a continuous observation, cut at other edges.

Between two named edges, each measure is a multiple of one distribution on each line. So its mass there is
only dealt out anew, and every expression of the task stays as it is.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache, reduce

import numpy as np

from decidsl.base import ceilings
from decidsl.base.clock import checkpoint
from decidsl.data.families import FAMILIES, tables
from decidsl.data.families.exact import Site
from decidsl.model.axes import Axis, BinLabels
from decidsl.model.continuous import Density, Edges
from decidsl.model.measures import Measure, Measures, mass
from decidsl.model.order import Order
from decidsl.model.rationals import Integers, Rationals, check_size, fit, times
from decidsl.model.spaces import AtMostCuts
from decidsl.model.task import Task
from decidsl.solve.spaces.edges.lines import by_point, continuous_of, edges_of


def at_edges(task: Task, edges: Iterable[Fraction]) -> Task:
    """The task at these edges and the named ones. With none at all, it keeps those that it has."""
    continuous = continuous_of(task)
    chosen = tuple(sorted({*continuous.named, *edges}))
    if not chosen or chosen == edges_of(task):
        return task
    numbers = Rationals.of(chosen, continuous.span)
    old = task.observations[continuous.axis]
    ceilings.LABELS.check(len(chosen) + 1, continuous.span)
    axis = replace(old, labels=BinLabels(numbers, missing=False), edges=numbers)
    observations = tuple(axis if other is old else other for other in task.observations)
    shape = tuple(map(len, observations))
    ceilings.POINTS.check(math.prod(shape), continuous.span)
    ceilings.CELLS.check(math.prod(shape) * len(task.measures), continuous.span)
    dealer = _Dealer(task, axis, chosen)
    supports = [
        np.any([dealer.weights(family) > 0 for family in families], axis=0)
        for families in continuous.occurring
    ]
    possible = np.array([np.broadcast_to(support, len(axis)) for support in supports])
    cuts = task.shape
    if isinstance(cuts, AtMostCuts):
        cuts = replace(cuts, axes=tuple(replace(c, axis=observations[c.along]) for c in cuts.axes))
    axes = tuple(axis if other.name == axis.name else other for other in task.provenance.axes)
    return replace(
        task,
        observations=observations,
        measures=Measures(shape, list(map(dealer.measure, task.measures.each))),
        order=Order(observations, task.order.trends),
        possible=by_point(possible, shape, continuous.axis),
        provenance=replace(task.provenance, axes=axes),
        shape=cuts,
    )


class _Dealer:
    """Deals the mass between each two named edges out to the new bins."""

    def __init__(self, task: Task, axis: Axis, edges: Edges) -> None:
        self._task = task
        self._continuous = continuous_of(task)
        self._site = Site(axis, self._continuous.span)
        self._old_starts, self._starts = (self._first_bins(each) for each in (edges_of(task), edges))
        self._lengths = np.diff(self._starts, append=len(axis))
        self.weights = cache(self._weights)

    def measure(self, measure: Measure) -> Measure:
        along, shape = self._continuous.axis, self._task.measures.shape
        kept = [factor for factor in measure.factors if factor.shape[along] == 1]
        varying = reduce(times, (factor for factor in measure.factors if factor.shape[along] > 1))
        masses = np.add.reduceat(varying.astype(object), self._old_starts, axis=along)
        families = self._continuous.densities_given(measure.given, self._task.observations)
        grid = np.fromiter(families, dtype=object).reshape(
            [1 if a == along else n for a, n in enumerate(shape)]
        )
        parents = [axis.name in self._continuous.parents for axis in self._task.observations]
        grid = grid[tuple(slice(None if parent else 1) for parent in parents)]
        masses, grid = (np.moveaxis(each, along, -1) for each in np.broadcast_arrays(masses, grid))
        lines = list(np.ndindex(*masses.shape[:-1]))
        weights = [self.weights(grid[line][0]) for line in lines]
        shares = [
            list(map(_share, masses[line], np.add.reduceat(row, self._starts)))
            for line, row in zip(lines, weights, strict=True)
        ]
        scales = Rationals.of([share for row in shares for share in row], self._site.at).numerators
        scales = scales.astype(object).reshape(len(lines), -1) // math.gcd(*scales.tolist())
        table = (np.array(weights) * scales.repeat(self._lengths, axis=1)).reshape(*masses.shape[:-1], -1)
        factors = (*kept, fit(np.moveaxis(table, -1, along)))
        return replace(measure, factors=factors, total=mass(factors))

    def _weights(self, density: Density) -> Integers:
        checkpoint()
        family = FAMILIES[density.family]
        arguments = density.arguments
        exact = tables.exact_weights(family, self._site, arguments)
        row = exact or tables.rounded_weights(family, self._site, arguments)
        check_size(max(row).bit_length(), len(row) * len(self._continuous.densities), self._site.at)
        return np.array(row, dtype=object)

    def _first_bins(self, edges: Edges) -> list[int]:
        return [0, *(bisect_left(edges, edge) + 1 for edge in self._continuous.named)]


def _share(whole: int, weight: int) -> Fraction:
    return Fraction(whole, weight) if weight else Fraction(0)
