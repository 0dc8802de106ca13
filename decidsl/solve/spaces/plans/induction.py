"""Backward induction, and a plan's rates, in floats.

A path's chance underflows within a few hundred draws. So each point's chances are divided by their largest,
and an arc carries the ratio of those divisors, which is at most 1.
"""

from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.plan_likelihoods import PathLikelihoods, logarithms
from decidsl.model.plans import Actions
from decidsl.model.rationals import Floats, Indices, Mask

_TIE = 1 - 1e-14  # going on must save more than roundings could, so that a plan stops where nothing is gained
BANNED = 1e100
_ROUNDINGS = 4  # for each operation counted, to be on the safe side


class ScaledChances:
    """The chances at all points. `error` bounds the relative error of any cost that is summed from them."""

    def __init__(self, likelihoods: PathLikelihoods) -> None:
        self.plans, points = likelihoods.plans, likelihoods.plans.points
        self.likelihoods = likelihoods
        members, cell = points.cells
        logs = likelihoods.logs(members)
        lengths = np.diff(points.arcs)
        peaks = logs.max(axis=0)
        self.chances: Floats = np.nan_to_num(np.exp(logs - peaks).astype(float))  # by measure and cell
        steps = peaks[cell[points.target]] - peaks[cell[points.source]].repeat(lengths)
        steps += logarithms(points.orders)[points.result]
        self.carried: Floats = np.nan_to_num(np.exp(steps).astype(float))
        self.entering: Floats = np.exp(peaks[cell[: self.plans.starts]]).astype(float)
        operations = len(logs) + len(self.entering) + len(points.layers) * (lengths.max(initial=0) + 4)
        longest = np.abs(logs[np.isfinite(logs)]).max(initial=0) + len(points.layers)
        self.error = _ROUNDINGS * float(operations * np.finfo(float).eps + longest * np.finfo(logs.dtype).eps)

    @cached_property
    def whole(self) -> "Induction":
        return Induction(self, self.plans.allowed())


@frozen(eq=False)
class Cheapest:
    """The cheapest plan, with an action at each point of an induction."""

    cost: float
    choice: Indices
    induction: "Induction"


class Pricing(Protocol):
    def cheapest(self, weights: Floats, banned: Mask) -> Cheapest:
        """The cheapest plan for weights by measure and outcome. A banned outcome adds up to `BANNED`."""


@frozen(eq=False)
class CostsToGo(Cheapest):
    """The cheapest plan, with the costs from each point on, for each unit of flow there."""

    values: Floats  # by point
    stopping: Floats  # by decision and cell
    going: Floats  # by move


@frozen(eq=False)
class _Layer:
    """The moves from one layer, cut out once."""

    moves: slice
    sources: slice | Indices
    firsts: Indices | None  # where each source's moves start, if any has several
    arcs: Indices
    target: Indices
    carried: Floats


class Induction:
    """Backward induction on the points that the allowed actions reach, with all their parts numbered anew."""

    def __init__(self, scaled: ScaledChances, allowed: Actions) -> None:
        self.scaled, self.allowed, self.plans = scaled, allowed, scaled.plans
        graph = self.plans.points
        self.points, moves = allowed.reachable()
        numbers = np.empty(len(graph), dtype=np.int64)
        numbers[self.points] = np.arange(len(self.points))
        arcs, self._lengths = graph.arcs_of(moves)
        self._source, self._action = numbers[graph.source[moves]], graph.action[moves]
        self._origin = self._source.repeat(self._lengths)
        self._target = numbers[graph.target[arcs]]
        self._carried = scaled.carried[arcs]
        self._ends = np.searchsorted(self.points, graph.layers).tolist()
        present = np.bincount(cell := graph.cells[1][self.points]) > 0
        cells = np.flatnonzero(present)
        self._cell = (np.cumsum(present) - 1)[cell]
        self._chances = scaled.chances[:, cells]
        self._tally = graph.tally[graph.cells[0][cells]]
        self._limited = np.flatnonzero(~allowed.decisions[:, self.points].all(axis=0))
        self._closed = np.where(allowed.decisions[:, self.points[self._limited]], 0, np.inf)
        self._layers = self._cut()

    def cheapest(self, weights: Floats, banned: Mask) -> CostsToGo:
        stopping = np.zeros((self.plans.decisions, len(self._tally)))
        if banned.any():
            stopping += BANNED * banned.reshape(-1, len(stopping))[self._tally].T
        by_tally = weights.reshape(len(weights), -1, len(stopping))
        for m, d in zip(*np.nonzero(by_tally.any(axis=1)), strict=True):
            stopping[d] += by_tally[m, :, d][self._tally] * self._chances[m]
        least, choice = (by_cell[self._cell] for by_cell in self._least(stopping))
        if len(self._limited):
            costs = stopping[:, self._cell[self._limited]] + self._closed
            least[self._limited], choice[self._limited] = self._least(costs)
        values = least.copy()
        going = np.empty(len(self._source))
        for layer in reversed(self._layers):
            move_costs = np.add.reduceat(
                layer.carried * values[layer.target], layer.arcs, out=going[layer.moves]
            )
            best = move_costs if layer.firsts is None else np.minimum.reduceat(move_costs, layer.firsts)
            values[layer.sources] = np.minimum(least[layer.sources], best)
        taken = np.flatnonzero((going == values[self._source]) & (going < least[self._source] * _TIE))[::-1]
        choice[self._source[taken]] = self._action[taken]
        cost = float(self.scaled.entering @ values[: self._ends[1]])
        return CostsToGo(cost, choice, self, values, stopping, going)

    def flow(self, choice: Indices) -> Floats:
        """About the greatest chance, over the measures, that the plan comes to each point."""
        flow = np.zeros(len(self.points))
        flow[: self._ends[1]] = self.scaled.entering
        taken = np.flatnonzero((choice[self._source] == self._action).repeat(self._lengths))
        origin, target, carried = self._origin[taken], self._target[taken], self._carried[taken]
        for first, last in pairwise(np.searchsorted(origin, self._ends[:-1]).tolist()):
            np.add.at(flow, target[first:last], flow[origin[first:last]] * carried[first:last])
        return flow

    def rates(self, points: Indices, actions: Indices, flow: Floats) -> Floats:
        """The rates of a plan that takes these actions, by outcome and measure as one row."""
        stops = actions < self.plans.decisions
        measures = len(self._chances)
        cells = self._cell[points[stops]]
        outcomes = self._tally[cells] * self.plans.decisions + actions[stops]
        places = outcomes * measures + np.arange(measures)[:, None]
        masses = self._chances[:, cells] * flow[stops]
        return np.asarray(np.bincount(places.ravel(), masses.ravel(), self.plans.outcomes * measures), float)

    def costs_of(self, priced: CostsToGo, choice: Indices) -> Floats:
        """At each point, the cost of this action, with the cheapest plan after it."""
        costs: Floats = priced.stopping[np.minimum(choice, self.plans.decisions - 1), self._cell]
        taken = choice[self._source] == self._action
        costs[self._source[taken]] = priced.going[taken]
        return costs

    def options(self, priced: CostsToGo) -> tuple[Floats, Indices]:
        """The least cost of each decision and then of going on, by point; and the cheapest move at each."""
        costs = np.vstack([priced.stopping[:, self._cell], np.full(len(self.points), np.inf)])
        costs[:-1, self._limited] += self._closed
        np.minimum.at(costs[-1], self._source, priced.going)
        moves = np.zeros(len(self.points), dtype=int)
        best = priced.going == costs[-1, self._source]
        moves[self._source[best]] = self._action[best]
        return costs, moves

    def everywhere(self, choice: Indices) -> Indices:
        """The same plan, with an action at all points."""
        whole = np.zeros(len(self.plans.points), dtype=choice.dtype)
        whole[self.points] = choice
        return whole

    def _least(self, costs: Floats) -> tuple[Floats, Indices]:
        least = costs[0].copy()
        choice = np.zeros(costs.shape[1], np.min_scalar_type(self.plans.actions))
        for d in range(1, len(costs)):
            choice[costs[d] < least] = d
            np.minimum(least, costs[d], out=least)
        return least, choice

    def _cut(self) -> list[_Layer]:
        arcs = np.append(0, np.cumsum(self._lengths))
        layers = []
        bounds = pairwise(np.searchsorted(self._source, self._ends).tolist())
        for (first, last), (low, high) in zip(bounds, pairwise(self._ends), strict=True):
            if first < last:
                source = self._source[first:last]
                layer_arcs = slice(arcs[first], arcs[last])
                firsts = np.flatnonzero(np.append(True, source[1:] != source[:-1]))
                sources = slice(low, high) if len(firsts) == high - low else source[firsts]
                several = firsts if len(firsts) < len(source) else None
                starts = arcs[first:last] - layer_arcs.start
                target = self._target[layer_arcs]
                carried = self._carried[layer_arcs]
                layers.append(_Layer(slice(first, last), sources, several, starts, target, carried))
        return layers
