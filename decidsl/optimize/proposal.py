"""A near-optimal randomized strategy from small LPs, however large X is.

The optimum is Bayesian, so only points near a boundary between decisions matter. Samples drawn ever
nearer to the boundaries locate them. Then the nearest points stand alone, the rest are merged into
a few cells, and a cell is split whenever the multipliers would decide its points differently.
"""

from dataclasses import dataclass

import numpy as np

from decidsl.model.bayes import first
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.optimize import highs
from decidsl.optimize.boundaries import Standing, alike_decisions, cheapest, sample
from decidsl.optimize.clock import Clock
from decidsl.optimize.monotone import cheapest_monotone
from decidsl.optimize.program import Duals
from decidsl.optimize.region import Region
from decidsl.optimize.rounding import level_sets
from decidsl.optimize.sketch import Cells, Sketch, tally

_FEW_MOVES = 2500  # a program this small is solved whole
_FEW_ROWS = 60  # past this, a row is left out until it is broken
_TIE_CELLS = 400
_SAMPLES, _SPLITS = 12, 60  # the most rounds of each kind; the exact phase finishes whatever is left
NO_EDGES = np.empty((0, 2), dtype=int)


@dataclass(frozen=True, eq=False)
class Guess:
    """Partitions that should mix to the optimum, and rows that should bind; the likeliest first."""

    choices: list[Indices]
    rows: list[int]
    duals: Duals | None = None  # for a bound, should time run out


@dataclass(frozen=True, eq=False)
class _Round:
    chances: Floats
    duals: Floats
    binding: list[int]
    final: bool  # no row was missing, and none was badly scaled


def propose(sketch: Sketch, region: Region, clock: Clock) -> Guess:
    return _Proposer(sketch, region, clock).guess()


class _Proposer:
    def __init__(self, sketch: Sketch, region: Region, clock: Clock) -> None:
        self._sketch, self._region, self._clock = sketch, region, clock
        self._mass, self._order = region.floats, region.space.order
        self._forbidden = None if region.allowed.all() else ~region.allowed
        # On the face of an earlier optimum, a decision may be left to a few points that must not be missed.
        self._rare = np.flatnonzero(region.allowed[region.allowed.sum(axis=1) <= _FEW_ROWS].any(axis=0))
        self._settled = region.settled_rates()
        even = np.full(self._settled.shape, 1 / sketch.decisions)
        self._aim = float(sketch.loads(even)[0][0])
        self._duals = 1 / sketch.scales(np.zeros_like(even), self._aim)
        self._rows = np.arange(1, len(sketch.budgets))
        if len(self._rows) > _FEW_ROWS:
            self._rows = np.unique(np.linspace(1, len(self._rows), _FEW_ROWS // 2).astype(int))
        # Each binding row needs points of its own on a boundary.
        self._size = 300 + 100 * min(len(sketch.budgets), 8) + 3 * min(len(sketch.budgets), 1000)

    def guess(self) -> Guess:
        count = len(self._region.points)
        if not count:
            return Guess([first(self._region.allowed)], [])
        cell_of, base, allowed = self._first_cells()
        found = None
        for _ in range(_SPLITS):
            self._clock.tell(f"solving for {len(base):,} cells of {count:,} observations")
            mass = tally(self._mass, cell_of, len(base))
            rates = self._settled + tally(mass, base, len(allowed))
            if not (latest := self._solve(Cells(mass, base, allowed, rates, self._edges(cell_of)))):
                break
            found = latest, cell_of, allowed, self._sketch.weights(latest.duals) @ mass
            cell_of, base, allowed, changed = self._split(cell_of, latest.chances.argmax(axis=0), allowed)
            if latest.final and not changed:
                break
        if not found:
            return Guess([self._region.nearest(base[cell_of])], [])
        latest, cell_of, allowed, costs = found
        support = (latest.chances > 0) | _spare_ties(latest, costs, allowed)
        partitions = level_sets(latest.chances, support, bool(self._order))
        choices = [self._region.nearest(choice[cell_of]) for _, choice in partitions]
        duals = self._sketch.exact(latest.duals) if np.isfinite(latest.duals).all() else None
        return Guess(choices, latest.binding, duals)

    def _solve(self, cells: Cells) -> _Round | None:
        sketch = self._sketch
        scales = sketch.scales(cells.rates, self._aim)
        restricted = sketch.restricted(cells, scales, self._rows)
        if self._clock.expired or not (vertex := highs.best_vertex(restricted, self._clock)):
            return None
        levels = sketch.levels(restricted, vertex.solution)

        def outcome(chances: Floats) -> tuple[Floats, Floats]:
            moved = chances - (np.arange(len(chances))[:, None] == cells.base)
            rates = np.maximum(cells.rates + cells.mass @ moved.T, 0)
            return rates, sketch.excesses(rates, levels) / scales

        chances, self._duals = restricted.chances(vertex.solution), restricted.duals(vertex.duals)
        rates, excesses = outcome(chances)
        if not self._order and not vertex.overdrawn:
            # HiGHS decides far tails at random, which can fill limits that have no reason to bind.
            felt = np.where(self._duals * scales > 1e-9 * scales[0], self._duals, 0)
            plain = _bayesian(chances, np.where(cells.allowed, sketch.weights(felt) @ cells.mass, np.inf))
            if (tidier := outcome(plain))[1][self._rows].max(initial=0) <= 1e-8:
                chances, self._duals, (rates, excesses) = plain, felt, tidier

        broken = np.setdiff1d(np.flatnonzero(excesses[1:] > 1e-9) + 1, self._rows)
        worst = broken[np.argsort(-excesses[broken])[: max(_FEW_ROWS // 2, len(self._rows) // 2)]]
        binding = self._rows[(self._duals[self._rows] > 0) | (excesses[self._rows] > -1e-9)]
        self._rows = np.union1d(self._rows, worst)
        if not vertex.overdrawn and (cost := sketch.loads(rates)[0][0]) > 0:
            self._aim = max(cost, 1e-6 * scales[0])
        rescaled = (np.abs(np.log10(sketch.scales(rates, self._aim) / scales)) > 2).any()
        binding = binding[np.argsort(-self._duals[binding] * scales[binding], kind="stable")]
        return _Round(chances, self._duals, binding.tolist(), not len(worst) and not rescaled)

    def _costs(self, weights: Floats | None = None) -> Floats:
        costs = (self._sketch.weights(self._duals) if weights is None else weights) @ self._mass
        if self._forbidden is not None:
            np.putmask(costs, self._forbidden, np.inf)
        return costs

    def _first_cells(self) -> tuple[Indices, Indices, Mask]:
        """Each point's cell, then each cell's base and allowed decisions."""
        allowed = self._region.allowed
        decisions, count = allowed.shape
        small = count * (decisions - 1) <= _FEW_MOVES or count <= 100
        if self._order:
            base = self._monotone(self._costs(), first(allowed))
            cell_of, members = _numbered(np.arange(count) if small else base)
            return cell_of, base[members], self._common(cell_of)
        if small:
            return np.arange(count), cheapest(self._costs())[0], allowed
        near = self._locate_boundaries()
        alone = np.argpartition(near.margin, min(self._size, count - 1))[: self._size]
        alone = np.union1d(alone, self._rare)
        groups = near.best.astype(np.int64) * decisions + near.second
        if len(alike := alike_decisions(self._sketch.weights(self._duals))) < alike.sum():
            # A tie is shared out by the limits that have no price, and they need to tell its points apart.
            bands = max(1, _TIE_CELLS // decisions**2)
            groups = groups * bands + (bands * np.fmin(near.margin / (1 + near.margin), 0.999)).astype(int)
        groups[alone] = groups.max() + 1 + np.arange(len(alone))
        cell_of, members = _numbered(groups)
        return (
            cell_of,
            near.best[members],
            near.options(members, 0) | (allowed[:, members] & np.isin(members, self._rare)),
        )

    def _locate_boundaries(self) -> Standing:
        """Improves the multipliers on samples, each drawn nearer to the boundaries than the last."""
        typical, decisions = self._mass.mean(axis=0), self._sketch.decisions
        picks, weights = sample(typical, max(100, min(self._size, _FEW_MOVES // decisions)), self._rare)
        mass = self._mass[:, picks] * weights
        mass *= (self._mass.sum(axis=1) / (mass.sum(axis=1) + 1e-300))[:, None]
        base = np.where(
            self._region.allowed[:, picks], self._sketch.weights(self._duals) @ mass, np.inf
        ).argmin(axis=0)
        rates = self._settled + tally(mass, base, decisions)
        self._solve(Cells(mass, base, self._region.allowed[:, picks], rates, NO_EDGES))
        standing, width = self._standing(typical), 0.3
        for _ in range(_SAMPLES):
            self._clock.tell("locating the boundaries")
            picks, weights = sample(
                standing.stake / (1 + (standing.margin / width) ** 2), self._size, self._rare
            )
            # The rates are those of all points; the sample only stands in for the changes to them.
            rates = self._settled + tally(self._mass, standing.best, decisions)
            mass, options = self._mass[:, picks] * weights, standing.options(picks, 2 * width)
            before, known = standing, self._duals
            if not self._solve(Cells(mass, before.best[picks], options, rates, NO_EDGES)):
                break
            standing = self._standing(typical)
            moved = np.flatnonzero(before.best != standing.best)
            if len(moved) < self._size:
                break
            if standing.value < before.value:  # the sample overshot
                self._duals = (3 * known + self._duals) / 4
                if (standing := self._standing(typical)).value < before.value:
                    self._duals, standing, width = known, before, 3 * width
                continue
            shift = np.average(np.minimum(before.margin[moved], 3), weights=before.stake[moved])
            width = min(1.0, shift / 2) + 1e-12
        return standing

    def _standing(self, typical: Floats) -> Standing:
        weights = self._sketch.weights(self._duals)
        alike = alike_decisions(weights)
        constant = self._sketch.constant(self._duals) + (weights.T * self._settled).sum()
        return Standing.of(self._costs(weights[alike.argmax(axis=0)]), constant, alike, typical)

    def _split(self, cell_of: Indices, base: Indices, allowed: Mask) -> tuple[Indices, Indices, Mask, bool]:
        """Parts the points that the multipliers would decide differently from their cells."""
        costs, current = self._costs(), base[cell_of]
        if self._order:
            best = self._monotone(costs, current)
            finer, members = _numbered(cell_of * len(allowed) + best)
            return finer, current[members], self._common(finer), len(members) > len(base)
        best, least = cheapest(costs)
        unlike = np.flatnonzero(best != current)
        gains = costs[current[unlike], unlike] - least[unlike]
        movers = unlike[gains > 1e-9 * least[unlike] + 1e-16 * least.sum()]
        keys = cell_of.copy()
        if len(movers) <= self._size:
            keys[movers] = len(base) + np.arange(len(movers))
        else:
            keys[movers] = len(base) + cell_of[movers] * len(allowed) + best[movers]
        finer, members = _numbered(keys)
        wider = allowed[:, cell_of[members]] & self._common(finer)
        changed = len(members) > len(base) or not wider[best[movers], finer[movers]].all()
        wider[best[movers], finer[movers]] = True
        return finer, current[members], wider, changed

    def _monotone(self, costs: Floats, known: Indices) -> Indices:
        # No cost above that of a known partition can matter, and capping them keeps the digits.
        cap = 4 * costs[known, np.arange(len(known))].sum()
        whole = np.nan_to_num(np.minimum(costs / cap, 1), nan=0) * 2.0**40
        return cheapest_monotone(self._order, whole.astype(np.int64), self._region.allowed)[0]

    def _common(self, cell_of: Indices) -> Mask:
        """The decisions that all points of a cell may take."""
        common = np.ones((self._sketch.decisions, cell_of.max() + 1), dtype=bool)
        if self._forbidden is not None:
            decision, point = np.nonzero(self._forbidden)
            common[decision, cell_of[point]] = False
        return common

    def _edges(self, cell_of: Indices) -> Indices:
        pairs = cell_of[self._order.edges]
        return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _bayesian(chances: Floats, costs: Floats) -> Floats:
    """The chances, with each decision that is clearly not the cheapest moved to the one that is."""
    best, least = cheapest(costs)
    plain = np.where(costs > least * (1 + 1e-5), 0, chances)
    plain[best, np.arange(len(best))] += (chances - plain).sum(axis=0)
    return plain


def _numbered(keys: Indices) -> tuple[Indices, Indices]:
    """Numbers the distinct small keys from 0, and names a member of each."""
    members = np.full(keys.max() + 1, -1)
    members[keys] = np.arange(len(keys))
    return (np.cumsum(members >= 0) - 1)[keys], members[members >= 0]


def _spare_ties(latest: _Round, costs: Floats, allowed: Mask) -> Mask:
    """Unused decisions that cost no more than the used ones. A degenerate basis holds a few."""
    least = np.where(allowed, costs, np.inf).min(axis=0)
    spare = allowed & (latest.chances == 0) & (costs <= least * (1 + 1e-10)) & (least > 0)
    spare.flat[np.flatnonzero(spare)[len(latest.binding) + 2 :]] = False
    return np.asarray(spare)
