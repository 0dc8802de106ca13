"""Any decision at any point. Pricing is Bayes' rule: the least cost at each point."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from decidsl.model.bayes import Losses, cheapest, first
from decidsl.model.forbidden import forbidden, has_never, needing_decision
from decidsl.model.measures import Measures
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.model.strategy import Mixture, Strategy
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import Column
from decidsl.solve.spaces.partitions.base import Partitions, Region, threshold_partitions


class FreePartitions(Partitions):
    separable = True

    def price(self, region: Region, losses: Losses) -> Column:
        return region.price_pointwise(losses)

    def price_floats(self, costs: Floats, allowed: Mask, known: Indices) -> Indices:
        return cheapest(costs)[0]

    def within_label(self, axis: int, measures: Measures, positions: Mapping[int, int]) -> Partitions:
        return FreePartitions(measures, positions, self.decisions)

    def nearest(self, choice: Indices, allowed: Mask) -> Indices:
        fits = allowed[choice, np.arange(len(choice))]
        return choice if fits.all() else np.where(fits, choice, first(allowed))

    def with_default(self, mixture: Mixture, task: Task) -> Mixture:
        idle = ~self.measures.anywhere
        default = np.where(task.possible, mixture[0][1], task.otherwise or 0)
        if task.otherwise is not None and has_never(task):  # a line that leaves `otherwise` open leaves it be
            idle |= ~(needing_decision(replace(task, otherwise=None)) | forbidden(task)[task.otherwise])
        return [(share, np.where(idle, default, partition)) for share, partition in mixture]

    def propagate(self, region: Region, allowed: Mask) -> Region | None:
        return region.settling(allowed) if allowed.any(axis=0).all() else None

    def decompose(self, chances: Floats, support: Mask) -> list[tuple[float, Indices]]:
        # Points cross over one by one, so that the master problem can move each on its own.
        return threshold_partitions(chances, support, together=-np.inf)

    def rounded(self, mixture: Mixture) -> Indices:
        """Deals out the points that share a random choice in its proportions, by mass."""
        strategy = Strategy.mixing(self.decisions, mixture)
        lots = strategy.chances()
        partition = strategy.choice.copy()
        mass = self.mean_mass
        for lot in range(self.decisions, len(lots)):
            members = np.flatnonzero(strategy.choice == lot)
            middles = np.cumsum(mass[members]) - mass[members] / 2
            options = np.flatnonzero(lots[lot])
            ends = np.cumsum(lots[lot, options])[:-1] * mass[members].sum()
            partition[members] = options[np.searchsorted(ends, middles)]
        return partition
