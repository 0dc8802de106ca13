"""Monotone strategies, for `increasing` and `decreasing`. A region's `points` are always all of X."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from decidsl.model.bayes import Losses, first, last
from decidsl.model.boxes import ranks_of
from decidsl.model.measures import FAINT
from decidsl.model.order import Order
from decidsl.model.planes import groups
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.model.strategy import Mixture
from decidsl.optimize.clock import Clock
from decidsl.optimize.integer.scan.layouts import Group, runs
from decidsl.optimize.integer.scan.search import Scan
from decidsl.optimize.spaces.base import Column, Effort, Outcome, Region, Space
from decidsl.optimize.spaces.monotone import cheapest_monotone
from decidsl.optimize.spaces.scanned import assembled, best_known, proven

if TYPE_CHECKING:
    from decidsl.optimize.exact.column_generation import Relaxed

_COST_UNITS = 2.0**40  # float costs are priced as integers up to this, which add up in int64
_FEW_DECISIONS, _FEW_CHAINS = 4, 1000  # past these, branch and bound is the quicker search
_SCAN_STEPS, _POINT_STEPS, _CHAIN_STEPS = 30_000_000, 100, 200_000  # a scan that needs more seldom ends


@dataclass(frozen=True, eq=False)
class OrderedSpace(Space):
    order: Order

    @property
    def prices_in_one_pass(self) -> bool:
        return len(self.order.trends) == 1

    def best_partition(
        self, root: "Relaxed", known: Sequence[Indices], effort: Effort, clock: Clock
    ) -> Outcome | None:
        """A few cut-offs on each chain are scanned, unless that turns out to be more than a little work."""
        chains = self.order.chains[0]
        few = self.decisions <= _FEW_DECISIONS and len(chains) <= _FEW_CHAINS and chains.size
        if self.shape or len(self.order.trends) > 1 or not few or self.decisions == 1:
            return super().best_partition(root, known, effort, clock)
        start = best_known(root, [*known, *(partition for _, partition in root.mixture)])
        if start.cost == start.proof.bound:
            return None
        steps, groups = (
            _SCAN_STEPS + _POINT_STEPS * self.measures.points + _CHAIN_STEPS * len(chains),
            self._groups(),
        )
        found = Scan(root.bound.program, groups, None, steps, clock).run(
            start.cost, strict=False, give_up=True
        )
        if not found.complete:
            return None
        partition = assembled(groups, found.rules, self.measures.points) if found.rules else None
        return proven(replace(start, partition=partition, cost=found.cost), found.cost)

    def _groups(self) -> list[Group]:
        """Each chain, with the point of its line that has `missing`."""
        [trend], shape = self.order.trends, self.measures.shape
        axis = self.order.observations[trend.axis]
        ranks, size = ranks_of(axis), len(axis.in_order())
        ranks = ranks if trend.increasing else np.where(ranks < 0, ranks, size - 1 - ranks)
        rising, missing = tuple(range(self.decisions)), axis.missing is not None
        layouts = runs([(*rising, d) for d in rising] if missing else [rising], missing=missing)
        lines = groups(shape, [other for other in range(len(shape)) if other != trend.axis])
        return [Group(points, ranks[None], np.array([size]), layouts) for points in lines]

    def price(self, region: Region, losses: Losses) -> Column:
        costs = losses.exact(region.points)
        choice, flows = cheapest_monotone(self.order, costs, region.allowed)
        cost = Fraction(losses.constant + costs[choice, region.points].sum(), losses.denominator)
        return Column(cost, choice, None, {e: Fraction(f, losses.denominator) for e, f in flows.items()})

    def price_floats(self, costs: Floats, allowed: Mask, known: Indices) -> Indices:
        # No cost above that of a known partition can matter, and capping them keeps the digits.
        cap = 4 * costs[known, np.arange(len(known))].sum()
        units = np.nan_to_num(np.minimum(costs / cap, 1), nan=0) * _COST_UNITS
        return cheapest_monotone(self.order, units.astype(np.int64), allowed)[0]

    def nearest(self, choice: Indices, allowed: Mask) -> Indices:
        choice = self.order.raised(np.clip(choice, first(allowed), last(allowed)))
        return choice if allowed[choice, np.arange(len(choice))].all() else first(allowed)

    def with_default(self, mixture: Mixture, possible: Mask, otherwise: int | None) -> Mixture:
        if otherwise is None or possible.all():
            return mixture

        def filled(partition: Indices) -> Indices:
            lowest = self.order.raised(np.where(possible, partition, 0))
            highest = self.order.lowered(np.where(possible, partition, self.decisions - 1))
            return np.asarray(np.clip(otherwise, lowest, highest))

        return [(share, filled(partition)) for share, partition in mixture]

    def propagate(self, region: Region, allowed: Mask) -> Region | None:
        order, levels = self.order, np.arange(len(allowed))[:, None]
        while allowed.any(axis=0).all():
            between = (levels >= order.raised(first(allowed))) & (levels <= order.lowered(last(allowed)))
            if not (allowed & ~between).any():
                return replace(region, allowed=allowed)
            allowed = allowed & between
        return None

    def branching_scores(self, points: Indices, above: Floats, below: Floats) -> Floats:
        """A point drags along all that the order makes follow it."""
        mass = np.sqrt(self.mean_mass) + FAINT
        above, below = mass * above, mass * below
        for chains in self.order.chains:
            above[chains] = np.cumsum(above[chains], axis=1)
            below[chains[:, ::-1]] = np.cumsum(below[chains[:, ::-1]], axis=1)
        return above * below

    def rows(self, cell_of: Indices) -> sparse.csr_array | None:
        """For each level and pair of neighbours, the first reaches it no more often than the second."""
        pairs = self._neighbours(cell_of)
        if not len(pairs):
            return None
        each = sparse.eye_array(cell_of.max() + 1, format="csr")
        reaches = np.triu(np.ones((self.decisions, self.decisions)))[1:]
        return sparse.kron(reaches, each[pairs[:, 0]] - each[pairs[:, 1]], format="csr")

    def row_names(self, places: Sequence[str], labels: Sequence[str]) -> list[str]:
        pairs = self._neighbours(np.arange(len(places))).tolist()
        return [f"order_{label}_{places[a]}_then_{places[b]}" for label in labels[1:] for a, b in pairs]

    def row_flows(self, cell_of: Indices) -> Indices | None:
        pairs = np.flatnonzero(cell_of >= 0)[self._neighbours(cell_of)]
        levels = np.repeat(np.arange(1, self.decisions), len(pairs))
        return np.column_stack([np.tile(pairs, (self.decisions - 1, 1)), levels])

    def single_moves(self, choice: Indices, allowed: Mask) -> Mask:
        lowest, highest = np.zeros_like(choice), np.full_like(choice, self.decisions - 1)
        before, after = self.order.edges.T
        np.maximum.at(lowest, after, choice[before])
        np.minimum.at(highest, before, choice[after])
        levels = np.arange(self.decisions)[:, None]
        return np.asarray(allowed & (levels >= lowest) & (levels <= highest))

    def _neighbours(self, cell_of: Indices) -> Indices:
        pairs = cell_of[self.order.edges]
        return np.unique(pairs[(pairs[:, 0] != pairs[:, 1]) & (pairs >= 0).all(axis=1)], axis=0)
