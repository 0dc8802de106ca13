"""Monotone strategies, for `increasing` and `decreasing`. A region's `points` are always all of X."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from scipy import sparse

from decidsl.model.bayes import Losses, first, last
from decidsl.model.measures import FAINT
from decidsl.model.order import Order
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.model.strategy import Mixture
from decidsl.optimize.spaces.base import Column, Region, Space
from decidsl.optimize.spaces.monotone import cheapest_monotone

_COST_UNITS = 2.0**40  # float costs are priced as integers up to this, which add up in int64


@dataclass(frozen=True, eq=False)
class OrderedSpace(Space):
    order: Order

    @property
    def prices_in_one_pass(self) -> bool:
        return len(self.order.trends) == 1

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
