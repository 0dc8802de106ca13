"""A set of partitions, given by the decisions that each point may still take."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from decidsl import numerals
from decidsl.model.bayes import Losses, first, last
from decidsl.model.rationals import Floats, Indices, Integers, Mask
from decidsl.optimize.monotone import cheapest_monotone
from decidsl.optimize.program import Space


@dataclass(frozen=True, eq=False)
class Response:
    """A region's cheapest partition for some losses. `ties` marks all equally cheap decisions."""

    cost: Fraction
    choice: Indices
    ties: Mask | None = None  # None under an order, where points do not choose alone
    flows: Mapping[tuple[int, int, int], Fraction] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Settled:
    """Points with one decision left. Regions share these lists with their ancestors."""

    points: Indices
    choice: Indices
    earlier: "Settled | None"


@dataclass(frozen=True, eq=False)
class Region:
    """`allowed[d, i]` is for `points[i]`, and so is a choice. Under an order, `points` is all of X."""

    space: Space
    points: Indices
    allowed: Mask
    settled_sums: Integers
    settled: Settled | None = None

    @staticmethod
    def whole(space: Space) -> "Region":
        count, sums = space.measures.points, np.zeros((len(space.measures), space.decisions), dtype=object)
        return Region(space, np.arange(count), np.ones((space.decisions, count), dtype=bool), sums)

    @property
    def floats(self) -> Floats:
        table = self.space.measures.floats
        return table if self.settled is None else table[:, self.points]

    def settled_rates(self) -> Floats:
        rates: Floats = (self.settled_sums / self.space.measures.totals[:, None]).astype(float)
        return rates

    def sums(self, choice: Indices) -> Integers:
        sums: Integers = self.settled_sums + self.space.measures.sums(
            self.points, choice, self.space.decisions
        )
        return sums

    def partition(self, choice: Indices) -> Indices:
        """A decision for every point of X."""
        partition = np.empty(self.space.measures.points, dtype=np.int32)
        partition[self.points] = choice
        for settled in self.settled_since(None):
            partition[settled.points] = settled.choice
        return partition

    def settled_since(self, ancestor: "Region | None") -> Iterator[Settled]:
        settled = self.settled
        while settled and settled is not (ancestor and ancestor.settled):
            yield settled
            settled = settled.earlier

    def nearest(self, choice: Indices) -> Indices:
        """A choice that lies in the region, with few changes."""
        if self.space.order:
            choice = self.space.order.raised(np.clip(choice, first(self.allowed), last(self.allowed)))
        fits = self.allowed[choice, np.arange(len(choice))]
        if fits.all():
            return choice
        return first(self.allowed) if self.space.order else np.where(fits, choice, first(self.allowed))

    def respond(self, losses: Losses) -> Response:
        if not self.space.order:
            return self.respond_freely(losses)
        costs = losses.exact(self.points)
        choice, flows = cheapest_monotone(self.space.order, costs, self.allowed)
        cost = Fraction(losses.constant + costs[choice, self.points].sum(), losses.denominator)
        return Response(cost, choice, None, {e: Fraction(f, losses.denominator) for e, f in flows.items()})

    def respond_freely(self, losses: Losses) -> Response:
        """As if there were no order."""
        ties = losses.cheapest(self.points, None if self.allowed.all() else self.allowed)
        choice = first(ties)
        return Response(losses.total(self.sums(choice)), choice, ties)

    def within(self, allowed: Mask) -> "Region | None":
        """The part that keeps to these decisions, if there is one."""
        allowed = allowed & self.allowed
        if self.space.order:
            consistent = self._consistent(allowed)
            return (
                None if consistent is None else Region(self.space, self.points, consistent, self.settled_sums)
            )
        options = allowed.sum(axis=0, dtype=np.int32)
        if not options.all():
            return None
        done = options == 1
        if not done.any():
            return Region(self.space, self.points, allowed, self.settled_sums, self.settled)
        settled = Settled(self.points[done], first(allowed[:, done]), self.settled)
        sums = self.settled_sums + self.space.measures.sums(
            settled.points, settled.choice, self.space.decisions
        )
        return Region(self.space, self.points[~done], allowed[:, ~done], sums, settled)

    def affordable(self, losses: Losses, room: Fraction) -> Mask:
        """Drops decisions that surely cost over `room` more than the cheapest at their point."""
        costs = losses.floats(self.points)
        least = np.where(self.allowed, costs, np.inf).min(axis=0)
        most = min(numerals.to_float(room / losses.unit), 1e300) * (1 + 1e-12)
        return np.asarray(self.allowed & (costs - 2 * losses.error(costs) - least <= most))

    def _consistent(self, allowed: Mask) -> Mask | None:
        """Without the decisions that the order rules out, given the others."""
        order, levels = self.space.order, np.arange(len(allowed))[:, None]
        while allowed.any(axis=0).all():
            kept = (
                allowed & (levels >= order.raised(first(allowed))) & (levels <= order.lowered(last(allowed)))
            )
            if np.array_equal(kept, allowed):
                return allowed
            allowed = kept
        return None
