"""Pricing over all the sizes that may be picked, in floats. Only the plan that it finds gets its points."""

from collections.abc import Sequence

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.measures import Measure
from decidsl.model.plan_lattice import Lattice, Table
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Actions, Plans
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.spaces.plans.induction import BANNED, Cheapest, Induction, ScaledChances

_LEAST = 1e-290  # a smaller chance counts as 0, which only lowers a cost
_ROUNDINGS = 8 * float(np.finfo(float).eps)


@frozen(eq=False)
class CaseCosts:
    """The least cost of each *case*, which is a choice of the sizes that are picked at first."""

    table: Table
    costs: Floats


@frozen(eq=False)
class SizePricing:
    """Prices all sizes at once, or one `case`. `direction` is that of an order at the first look, or 0."""

    lattice: Lattice
    measures: Sequence[Measure]
    chances: Sequence[Floats]  # of one path, by size, measure and cell
    orders: Sequence[Floats]
    may_stop: bool = True  # at once
    direction: int = 0
    case: int | None = None

    @staticmethod
    def of(lattice: Lattice, measures: Sequence[Measure]) -> "SizePricing":
        counts = lattice.plans.counts
        starts, rows = zip(*map(lattice.counts, range(counts.most + 1)), strict=True)
        logs = PathLikelihoods(lattice.plans, measures).logs_at_counts(
            np.concatenate(starts), np.vstack(rows)
        )
        chances = np.exp(logs).astype(float)
        by_size = np.split(
            np.where(chances < _LEAST, 0, chances), np.cumsum(list(map(len, starts)))[:-1], axis=1
        )
        return SizePricing(lattice, measures, by_size, [each.astype(float) for each in lattice.orders])

    @property
    def error(self) -> float:
        counts = self.lattice.plans.counts
        return _ROUNDINGS * float(
            counts.most * counts.widths[1] + len(self.chances[-1].T) + len(self.measures) + 100
        )

    def bounded(self, weights: Floats, banned: Mask) -> CaseCosts:
        plans = self.lattice.plans
        by_tally = weights.reshape(len(weights), -1, plans.decisions)
        bans = BANNED * banned.reshape(-1, plans.decisions, 1)

        def stopping(layer: int, size: int) -> Floats:
            tally = plans.tally_at(layer, size)
            return np.asarray(
                by_tally[:, tally].T @ self.chances[size] + bans[tally] * self.chances[size].max(axis=0)
            )

        table = self.lattice.table(stopping, self.orders, self._in_order if self.direction else None)
        stops = stopping(0, 0).min(axis=0)[:, None] if self.may_stop else np.inf
        return CaseCosts(table, np.minimum(table.costs, stops).sum(axis=0))

    def cheapest(self, weights: Floats, banned: Mask) -> Cheapest:
        found = self.bounded(weights, banned)
        case = int(found.costs.argmin()) if self.case is None else self.case
        scaled = ScaledChances(PathLikelihoods(self.plans_of(found, case, 1), self.measures))
        allowed = scaled.plans.allowed()
        allowed.decisions[:, : scaled.plans.starts] = self.may_stop
        induction = Induction(scaled, allowed)
        if self.direction:
            self._keep_order(allowed, induction, weights, banned)
            induction = Induction(scaled, allowed)
        return Cheapest(float(found.costs[case]), induction.cheapest(weights, banned).choice, induction)

    def plans_of(self, found: CaseCosts, case: int, most: int) -> Plans:
        """The plans of a case. Where they choose a later size, they have only so many of the cheapest."""
        plans = self.lattice.plans
        if plans.is_fixed:
            return plans.with_sizes(found.table.totals[case].tolist())

        def moves(layer: int, size: int, places: Indices) -> Mask:
            if not layer:
                return np.eye(1, plans.counts.most, case, dtype=bool)
            going = found.table.going[layer, size][places]
            return np.asarray(going.argsort(axis=1, kind="stable").argsort(axis=1) < most)

        return plans.with_chosen(moves)

    def _in_order(self, stops: Floats, going: Floats) -> Floats:
        opening, closing, slack = line_ends(stops[:, :: self.direction], going[:: self.direction].T)
        return np.asarray((np.minimum.accumulate(opening, axis=1) + closing).min(axis=1) - slack)

    def _keep_order(self, allowed: Actions, induction: Induction, weights: Floats, banned: Mask) -> None:
        """Closes all actions at the first look but those of the cheapest line."""
        graph = induction.plans.points
        look = np.arange(*graph.layers[1:3])[:: self.direction]
        flow = induction.flow(np.full(len(graph), graph.action[0]))
        costs = induction.options(induction.cheapest(weights, banned))[0][:, look] * flow[look]
        opening, closing, _ = line_ends(costs[:2], costs[2])
        stop = int((np.minimum.accumulate(opening) + closing).argmin())
        ranks = np.searchsorted([int(opening[: stop + 1].argmin()), stop], np.arange(len(look)), side="right")
        allowed.decisions[:, look] = ranks == np.array([[0], [2]])
        allowed.moves[graph.moves[look]] = ranks == 1


def line_ends(stops: Floats, going: Floats) -> tuple[Floats, Floats, Floats]:
    """Prefix costs of a line: the first decision below a, going on below b, and the second from there.

    It costs `opening[a] + closing[b]`, less at most the third result for roundings. The counts are the last
    axis.
    """

    def sums(costs: Floats) -> Floats:
        found = np.zeros((*costs.shape[:-1], costs.shape[-1] + 1))
        np.cumsum(costs, axis=-1, out=found[..., 1:])
        return found

    gone = sums(going)
    slack = _ROUNDINGS * gone.shape[-1] * gone[..., -1]
    return sums(stops[0]) - gone, gone + sums(stops[1][..., ::-1])[..., ::-1], slack
