"""Iterative aggregation and disaggregation, with row generation: small LPs solve a large one in floats.

The optimum is Bayesian, so only points near a boundary between decisions matter. Samples drawn ever
nearer to the boundaries locate them. Then the nearest points stand alone, the rest are merged into
a few cells, and a cell is split whenever pricing would decide its points differently.
"""

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.bayes import cheapest, first
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.linear import highs
from decidsl.solve.linear.column_generation import WarmStart
from decidsl.solve.linear.highs import SLACK
from decidsl.solve.linear.matrices import TINY, Cells
from decidsl.solve.linear.reduced_costs import ReducedCosts, alike_decisions, sample
from decidsl.solve.linear.refinement import refined
from decidsl.solve.linear.scaling import LEAST_UNIT, ScaledProgram, tally
from decidsl.solve.spaces.partitions.base import Region

_FEW_MOVES = 2500  # a program this small is solved unaggregated
_FEW_ROWS = 60  # past this, a row is left out until it is broken
_POINTS_EACH = 30  # with fewer points for each decision, nearly all are near a boundary
_FIRST_OPTIONS = 4  # the fewest decisions that such a point starts with
_TIE_CELLS = 400  # how many cells tied decisions are shared out among
_SAMPLES, _SPLITS = 12, 60  # the most rounds of each kind; the exact phase finishes whatever is left
_FIRST_WIDTH = 0.3  # the margin within which the first sample is drawn
_LEAST_WIDTH = 1e-12  # margins below this are rounding
_UNFELT = float(np.finfo(float).eps) / 2  # a smaller share of the total cost is lost in rounding
_CLEARLY_DEARER = 1 + 1e-5  # far beyond what the error in HiGHS's multipliers can do to a cost
_NUDGES = 1 / _CLEARLY_DEARER, _CLEARLY_DEARER  # enough to break a tie either way
_FINER = 1000  # a cost so many times larger makes HiGHS's dual tolerance so many times tighter
_TIED = 1 + 1e-10  # costs within HiGHS's dual tolerance


@frozen(eq=False)
class _Round:
    chances: Floats
    duals: Floats
    binding: list[int]
    final: bool  # no row was missing, and none was badly scaled


def solve_in_floats(scaled: ScaledProgram, region: Region, clock: Clock, aim: float = 0) -> WarmStart:
    """Proposes an optimum. With `aim`, about the cost's least activity, it is as accurate as floats get."""
    return _Aggregation(scaled, region, clock, aim).run()


class _Aggregation:
    def __init__(self, scaled: ScaledProgram, region: Region, clock: Clock, aim: float) -> None:
        self._scaled, self._region, self._clock = scaled, region, clock
        self._mass, self._space = region.floats, region.space
        self._forbidden = None if region.allowed.all() else ~region.allowed
        # On the face of an earlier optimum, a decision may be left to a few points that must not be missed.
        self._rare = np.flatnonzero(region.allowed[region.allowed.sum(axis=1) <= _FEW_ROWS].any(axis=0))
        self._settled = region.settled_rates()
        even = np.full(self._settled.shape, 1 / scaled.decisions)
        self._aim = float(scaled.activities(even)[0][0])
        self._duals = 1 / scaled.scales(np.zeros_like(even), self._aim)
        self._fine = aim > 0
        self._aim = aim if aim > 0 else self._aim
        self._rows = np.arange(1, len(scaled.budgets))
        # With a row for each decision, one that is left out is soon broken.
        if len(self._rows) > max(_FEW_ROWS, 2 * scaled.decisions):
            self._rows = np.unique(np.linspace(1, len(self._rows), _FEW_ROWS // 2).astype(int))
        # Each binding row needs points of its own on a boundary.
        self._size = 300 + 100 * min(len(scaled.budgets), 8) + 3 * min(len(scaled.budgets), 1000)

    def run(self) -> WarmStart:
        count = len(self._region.points)
        if not count:
            return WarmStart([first(self._region.allowed)], [])
        if self._forbidden is None and (runs := self._space.first_cells()) is not None:
            self._rows = np.arange(1, len(self._scaled.budgets))  # one round may then do
            cell_of, base, allowed = runs, np.zeros(runs.max() + 1, dtype=np.int32), self._common(runs)
        else:
            cell_of, base, allowed = self._first_cells()
        found = None
        for _ in range(_SPLITS):
            self._clock.tell(f"solving for {len(base):,} cells of {count:,} observations")
            mass = tally(self._mass, cell_of, len(base))
            rates = self._settled + tally(mass, base, len(allowed))
            if not (latest := self._solve(Cells(mass, base, allowed, self._space.rows(cell_of)), rates)):
                break
            found = latest, cell_of, allowed, self._scaled.weights(latest.duals) @ mass
            cell_of, base, allowed, changed = self._split(cell_of, latest.chances.argmax(axis=0), allowed)
            if latest.final and not changed:
                break
        if not found:
            return WarmStart([self._region.nearest(base[cell_of])], [])
        latest, cell_of, allowed, costs = found
        support = (latest.chances > 0) | _spare_ties(latest, costs, allowed)
        partitions = self._space.decompose(latest.chances, support)
        choices = [self._region.nearest(choice[cell_of]) for _, choice in partitions]
        # A degenerate vertex has too few partitions to fix its multipliers. Those tied with them do.
        needed = np.count_nonzero(latest.duals) - len(self._scaled.program.maxima)
        if len(choices) < needed and not self._space.separable:
            choices += [self._tied(choices[0], latest.duals, factor) for factor in _NUDGES]
        duals = self._scaled.program.exact_duals(latest.duals) if np.isfinite(latest.duals).all() else None
        return WarmStart(choices, latest.binding, duals, [share for share, _ in partitions])

    def _solve(self, cells: Cells, start: Floats) -> _Round | None:
        scaled = self._scaled
        scales = scaled.scales(start, self._aim)
        zoom = _FINER if self._fine else 1
        restricted = scaled.restricted(cells, start, scales, self._rows, zoom=zoom)
        if self._clock.expired or not restricted.formulation:
            return None
        if not (vertex := highs.best_vertex(restricted.formulation, self._clock)):
            return None
        vertex = refined(restricted, vertex, self._clock)
        epigraphs = scaled.epigraphs(restricted, vertex.solution)

        def outcome(chances: Floats) -> tuple[Floats, Floats]:
            moved = chances - (np.arange(len(chances))[:, None] == cells.base)
            rates = np.maximum(start + cells.mass @ moved.T, 0)
            return rates, scaled.excesses(rates, epigraphs) / scales

        chances = restricted.chances(vertex.solution)
        self._duals = restricted.duals(vertex.duals / zoom)
        rates, excesses = outcome(chances)
        if self._space.separable and not vertex.infeasible and not self._fine:
            # HiGHS decides far tails at random, which can fill limits that have no reason to bind.
            felt = np.where(self._duals * scales > SLACK * scales[0], self._duals, 0)
            plain = _bayesian(chances, np.where(cells.allowed, scaled.weights(felt) @ cells.mass, np.inf))
            if (tidier := outcome(plain))[1][self._rows].max(initial=0) <= 10 * SLACK:
                chances, self._duals, (rates, excesses) = plain, felt, tidier

        broken = np.setdiff1d(np.flatnonzero(excesses[1:] > SLACK) + 1, self._rows)
        worst = broken[np.argsort(-excesses[broken])[: max(_FEW_ROWS // 2, len(self._rows) // 2)]]
        binding = self._rows[(self._duals[self._rows] > 0) | (excesses[self._rows] > -SLACK)]
        self._rows = np.union1d(self._rows, worst)
        if not vertex.infeasible and (cost := scaled.activities(rates)[0][0]) > 0:
            self._aim = max(cost, LEAST_UNIT * scales[0])
        rescaled = (np.abs(np.log10(scaled.scales(rates, self._aim) / scales)) > 2).any()
        binding = binding[np.argsort(-self._duals[binding] * scales[binding], kind="stable")]
        return _Round(chances, self._duals, binding.tolist(), not len(worst) and not rescaled)

    def _costs(self, weights: Floats | None = None) -> Floats:
        costs = (self._scaled.weights(self._duals) if weights is None else weights) @ self._mass
        if self._forbidden is not None:
            np.putmask(costs, self._forbidden, np.inf)
        return costs

    def _tied(self, choice: Indices, duals: Floats, factor: float) -> Indices:
        """The cheapest partition once the limits' multipliers are nudged by this factor."""
        nudged = duals.copy()
        nudged[self._scaled.program.limits] *= factor
        costs = self._costs(self._scaled.weights(nudged))
        return self._space.price_floats(costs, self._region.allowed, choice)

    def _first_cells(self) -> tuple[Indices, Indices, Mask]:
        """Each point's cell, then each cell's base and allowed decisions."""
        allowed = self._region.allowed
        decisions, count = allowed.shape
        small = count * (decisions - 1) <= _FEW_MOVES or count <= 100
        if (
            self._space.separable
            and count * (decisions - 1) > _FEW_MOVES
            and count <= max(100, _POINTS_EACH * decisions)
        ):
            return self._single_points()
        if small or not self._space.separable:
            base = self._space.price_floats(self._costs(), allowed, first(allowed))
            cell_of, members = _numbered(np.arange(count) if small else base)
            return cell_of, base[members], self._common(cell_of)
        near = self._locate_boundaries()
        alone = np.argpartition(near.margin, min(self._size, count - 1))[: self._size]
        alone = np.union1d(alone, self._rare)
        groups = near.best.astype(np.int64) * decisions + near.second
        if len(alike := alike_decisions(self._scaled.weights(self._duals))) < alike.sum():
            # A tie is shared out by the limits that have no price, and they need to tell its points apart.
            bands = max(1, _TIE_CELLS // decisions**2)
            groups = groups * bands + np.fmin(bands * (near.margin / (1 + near.margin)), bands - 1).astype(
                int
            )
        groups[alone] = groups.max() + 1 + np.arange(len(alone))
        cell_of, members = _numbered(groups)
        rare = allowed[:, members] & np.isin(members, self._rare)
        return cell_of, near.best[members], near.options(members, 0) | rare

    def _single_points(self) -> tuple[Indices, Indices, Mask]:
        """Makes each point a cell, which starts with its cheapest few decisions and may be given more."""
        costs = self._costs()
        points = np.arange(len(self._region.points))
        ranked = np.argsort(costs, axis=0, kind="stable")[: max(_FIRST_OPTIONS, _FEW_MOVES // len(points))]
        options = np.zeros(costs.shape, dtype=bool)
        options[ranked, points] = True
        return points, ranked[0], options & self._region.allowed

    def _locate_boundaries(self) -> ReducedCosts:
        """Improves the multipliers on samples, each drawn nearer to the boundaries than the last."""
        typical = self._mass.mean(axis=0)
        decisions = self._scaled.decisions
        picks, weights = sample(typical, max(100, min(self._size, _FEW_MOVES // decisions)), self._rare)
        mass = self._mass[:, picks] * weights
        mass *= (self._mass.sum(axis=1) / (mass.sum(axis=1) + TINY))[:, None]
        base = np.where(
            self._region.allowed[:, picks], self._scaled.weights(self._duals) @ mass, np.inf
        ).argmin(axis=0)
        rates = self._settled + tally(mass, base, decisions)
        self._solve(Cells(mass, base, self._region.allowed[:, picks]), rates)
        reduced = self._reduced_costs(typical)
        width = _FIRST_WIDTH
        for _ in range(_SAMPLES):
            self._clock.tell("locating the boundaries")
            picks, weights = sample(
                reduced.stake / (1 + (reduced.margin / width) ** 2), self._size, self._rare
            )
            # The rates are those of all points; the sample only stands in for the changes to them.
            rates = self._settled + tally(self._mass, reduced.best, decisions)
            mass = self._mass[:, picks] * weights
            options = reduced.options(picks, 2 * width)
            before, known = reduced, self._duals
            if not self._solve(Cells(mass, before.best[picks], options), rates):
                break
            reduced = self._reduced_costs(typical)
            moved = np.flatnonzero(before.best != reduced.best)
            if len(moved) < self._size:
                break
            if reduced.value < before.value:  # the sample overshot
                self._duals = (3 * known + self._duals) / 4
                if (reduced := self._reduced_costs(typical)).value < before.value:
                    self._duals = known
                    reduced = before
                    width = 3 * width
                continue
            shift = np.average(np.minimum(before.margin[moved], 3), weights=before.stake[moved])
            width = min(1.0, shift / 2) + _LEAST_WIDTH
        return reduced

    def _reduced_costs(self, typical: Floats) -> ReducedCosts:
        weights = self._scaled.weights(self._duals)
        alike = alike_decisions(weights)
        constant = self._scaled.constant(self._duals) + (weights.T * self._settled).sum()
        return ReducedCosts.of(self._costs(weights[alike.argmax(axis=0)]), constant, alike, typical)

    def _split(self, cell_of: Indices, base: Indices, allowed: Mask) -> tuple[Indices, Indices, Mask, bool]:
        """Parts the points that the multipliers would decide differently from their cells."""
        costs = self._costs()
        current = base[cell_of]
        if not self._space.separable:
            best = self._space.price_floats(costs, self._region.allowed, current)
            finer, members = _numbered(cell_of * len(allowed) + best)
            return finer, current[members], self._common(finer), len(members) > len(base)
        best, least = cheapest(costs)
        unlike = np.flatnonzero(best != current)
        gains = costs[current[unlike], unlike] - least[unlike]
        movers = unlike[
            gains > (SLACK / _FINER if self._fine else SLACK) * least[unlike] + _UNFELT * least.sum()
        ]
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

    def _common(self, cell_of: Indices) -> Mask:
        """The decisions that all points of a cell may take."""
        common = np.ones((self._scaled.decisions, cell_of.max() + 1), dtype=bool)
        if self._forbidden is not None:
            decision, point = np.nonzero(self._forbidden)
            common[decision, cell_of[point]] = False
        return common


def _bayesian(chances: Floats, costs: Floats) -> Floats:
    """The chances, with each decision that is clearly not the cheapest moved to the one that is."""
    best, least = cheapest(costs)
    plain = np.where(costs > least * _CLEARLY_DEARER, 0, chances)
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
    spare = allowed & (latest.chances == 0) & (costs <= least * _TIED) & (least > 0)
    spare.flat[np.flatnonzero(spare)[len(latest.binding) + 2 :]] = False
    return np.asarray(spare)
