"""Monotone strategies, for `increasing` and `decreasing`. A region's `points` are always all of X."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import sparse

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.bayes import Losses, first, last
from decidsl.model.forbidden import felt
from decidsl.model.measures import FAINT, Measures
from decidsl.model.order import Order
from decidsl.model.rationals import Floats, Indices, Integers, Mask, bits, dot, fraction, total
from decidsl.model.strategy import Mixture
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import Column, MasterSolution
from decidsl.solve.linear.program import Program, Row
from decidsl.solve.scan.layouts import Group, runs
from decidsl.solve.scan.options import Options, pooled_limits
from decidsl.solve.scan.search import Scan
from decidsl.solve.scan.windows import best_cut_offs
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.spaces.partitions.base import HUGE, Partitions, Region
from decidsl.solve.spaces.partitions.monotone import Flows, cheapest_monotone
from decidsl.solve.spaces.partitions.roc import runs_between_corners
from decidsl.solve.spaces.partitions.scanned import assembled, best_known, proven
from decidsl.solve.spaces.partitions.staircases import best_staircase, sheets_of

_COST_UNITS = 2.0**40  # float costs are priced as integers up to this, which add up in int64
_LONG_BITS = 2000  # past this, multiplying out the cost of every point is what takes the time
_FEW_COLUMNS = 4  # of the randomized optimum, that are tried as incumbents
_FEW_POINTS = 200  # up to here a minimum cut takes no time
_FEW_CELLS = 5_000_000  # of the measures over X; their randomized optimum takes about a second
_FEW_DECISIONS, _FEW_CHAINS = 4, 1000  # past these, branch and bound is the quicker search
_SCAN_STEPS, _POINT_STEPS, _CHAIN_STEPS = 30_000_000, 100, 200_000  # a scan that needs more seldom ends


@frozen(eq=False)
class OrderedPartitions(Partitions):
    order: Order
    is_ordered = True

    @property
    def prices_in_one_pass(self) -> bool:
        return len(self.order.trends) == 1

    @cached_property
    def _sheets(self) -> list[Indices] | None:
        if len(self.order.trends) != 2 or self.decisions != 2:
            return None
        lengths = [self.measures.shape[trend.axis] for trend in self.order.trends]
        return sheets_of(self.order) if self.measures.points <= _FEW_CHAINS * math.prod(lengths) else None

    def best_partition(
        self, root: MasterSolution, known: Sequence[Indices], limits: SearchLimits, clock: Clock
    ) -> Outcome | None:
        """Scans a few cut-offs on each chain, or a staircase, unless that is much work."""
        if self.shape:
            return super().best_partition(root, known, limits, clock)
        start = best_known(root, [*known, *(partition for _, partition in root.mixture[:_FEW_COLUMNS])])
        if start.cost == start.proof.bound:
            return None
        program = root.bound.program
        if (pooled := self._pooled_limits(program)) is not None:
            nodes = math.inf if limits.nodes is None else limits.nodes
            searched = best_cut_offs(program, Options(program, self.order.lines, pooled), nodes, clock)
            best = best_known(
                root, [each for each in (searched.partition, start.partition) if each is not None]
            )
            return proven(best, best.cost) if searched.complete else best
        found = (
            best_staircase(program, self._sheets, start.cost, clock)
            if self._sheets
            else self._scanned(program, start.cost, clock)
        )
        if found is None:
            return None
        best = best_known(root, found)
        return proven(best, best.cost)

    def skips_relaxation(self, program: Program) -> bool:
        """Whether groups are scanned at once. The shadow price of a pooled limit is worth a short wait."""
        pooled = self._pooled_limits(program) if self.order.cells else None
        return pooled == [] or (bool(pooled) and len(self.measures) * self.measures.points > _FEW_CELLS)

    def _pooled_limits(self, program: Program) -> list[Row] | None:
        return (
            pooled_limits(program, self.order.lines)
            if len(self.order.trends) == 1 and not self.shape
            else None
        )

    def _scanned(self, program: Program, known: Fraction | None, clock: Clock) -> list[Indices] | None:
        """The best partition, or none if the limits conflict. None if the scan does not end."""
        if len(self.order.trends) > 1 or not 1 < self.decisions <= _FEW_DECISIONS:
            return None
        if (count := len(self.order.lines)) > _FEW_CHAINS:
            return None
        steps = _SCAN_STEPS + _POINT_STEPS * self.measures.points + _CHAIN_STEPS * count
        found = Scan(program, groups := self._groups(), None, steps, clock).run(
            known, strict=False, give_up=True
        )
        if not found.complete:
            return None
        return [assembled(groups, found.rules, self.measures.points)] if found.rules else []

    def _cheapest(self, costs: Integers, allowed: Mask) -> tuple[Indices, Flows]:
        """Prices by a minimum cut, whose flows complete the dual solution, or in a large X by a staircase."""
        sheets = self._sheets if self.measures.points > _FEW_POINTS else None
        return cheapest_monotone(self.order, costs, allowed, sheets)

    def _groups(self) -> list[Group]:
        """Each chain, with the point of its line that has `missing`."""
        lines = self.order.lines
        rising = tuple(range(self.decisions))
        plain = runs([rising], missing=False)
        with_missing = runs([(*rising, d) for d in rising], missing=True)
        found = []
        for chain, missing in zip(np.split(lines.points, lines.starts[1:-1]), lines.missing, strict=True):
            points = chain if missing < 0 else np.append(chain, missing)
            ranks = np.append(np.arange(len(chain)), -1)[: len(points)]
            by_point = points.argsort()
            layouts = plain if missing < 0 else with_missing
            found.append(Group(points[by_point], ranks[None, by_point], np.array([len(chain)]), layouts))
        return found

    def price(self, region: Region, losses: Losses) -> Column:
        chain = self.single_chain(region.allowed)
        if chain is not None and bits(self.measures.totals) > _LONG_BITS:
            return self._priced_by_runs(chain, losses)
        costs = losses.exact(region.points)
        choice, flows = self._cheapest(costs, region.allowed)
        cost = fraction(
            losses.constant + int(total(np.take_along_axis(costs, choice[None], axis=0)).item()),
            losses.denominator,
        )
        return Column(cost, choice, None, {e: Fraction(f, losses.denominator) for e, f in flows.items()})

    def single_chain(self, allowed: Mask) -> Indices | None:
        is_one_chain = [chains.shape for chains in self.order.chains] == [(1, self.measures.points)]
        return self.order.chains[0][0] if is_one_chain and self.decisions == 2 and allowed.all() else None

    def _priced_by_runs(self, chain: Indices, losses: Losses) -> Column:
        """Prices one cut-off in long numbers. No best one parts neighbours that prefer the same decision."""
        signs = losses.preference()[chain]
        starts = np.flatnonzero(np.append(True, signs[1:] != signs[:-1]) | (signs == 0))
        lengths = np.diff(starts, append=len(chain))
        masses = self.measures.columns(chain, losses.rows)
        # The longest run is often nearly all of X, and is what the others leave of the total.
        longest = lengths.argmax()
        masses[:, starts[longest] : starts[longest] + lengths[longest]] = 0
        sums = np.add.reduceat(masses, starts, axis=1)
        sums[:, longest] = self.measures.totals[losses.rows] - sums.sum(axis=1)
        costs = dot(losses.weights.T, sums)
        savings = np.append(0, np.cumsum(costs[0] - costs[1]))
        choice = np.zeros(len(chain), dtype=np.int32)
        choice[chain[np.append(starts, len(chain))[savings.argmin()] :]] = 1
        return Column(fraction(losses.constant + costs[1].sum() + savings.min(), losses.denominator), choice)

    def price_floats(self, costs: Floats, allowed: Mask, known: Indices) -> Indices:
        # No cost above that of a known partition can matter, and capping them keeps the digits.
        cap = 4 * np.take_along_axis(costs, known[None], axis=0).sum()
        usable = _COST_UNITS / HUGE < cap < np.inf
        units = np.fmin(costs, cap) * (_COST_UNITS / cap) if usable else (costs > 0) * _COST_UNITS
        return self._cheapest(units.astype(np.int64), allowed)[0]

    def within_label(self, axis: int, measures: Measures, positions: Mapping[int, int]) -> Partitions | None:
        if any(trend.axis == axis for trend in self.order.trends):
            return None
        return OrderedPartitions(measures, positions, self.decisions, self.order.within_label(axis))

    @property
    def groups(self) -> Indices | None:
        return self.order.groups if self.order.cells else None

    def within_group(self, points: Indices, measures: Measures, positions: Mapping[int, int]) -> Partitions:
        order = replace(self.order, cells=tuple(labels[points] for labels in self.order.cells))
        return OrderedPartitions(measures, positions, self.decisions, order)

    def nearest(self, choice: Indices, allowed: Mask) -> Indices:
        choice = self.order.raised(np.clip(choice, first(allowed), last(allowed)))
        return choice if allowed[choice, np.arange(len(choice))].all() else first(allowed)

    def with_default(self, mixture: Mixture, task: Task) -> Mixture:
        possible = felt(task)
        otherwise = task.otherwise
        if otherwise is None or possible.all() or self.order.cells:  # the rule fills the gaps between cells
            return mixture

        def filled(partition: Indices) -> Indices:
            lowest = self.order.raised(np.where(possible, partition, 0))
            highest = self.order.lowered(np.where(possible, partition, self.decisions - 1))
            return np.asarray(np.clip(otherwise, lowest, highest))

        return [(share, filled(partition)) for share, partition in mixture]

    def propagate(self, region: Region, allowed: Mask) -> Region | None:
        order = self.order
        levels = np.arange(len(allowed))[:, None]
        while allowed.any(axis=0).all():
            between = (levels >= order.raised(first(allowed))) & (levels <= order.lowered(last(allowed)))
            if not (allowed & ~between).any():
                return replace(region, allowed=allowed)
            allowed = allowed & between
        return None

    def branching_scores(self, points: Indices, above: Floats, below: Floats) -> Floats:
        """Scores each split together with all the points that the order makes follow it."""
        mass = np.sqrt(self.mean_mass) + FAINT
        above, below = mass * above, mass * below
        for chains in self.order.chains:
            above[chains] = np.cumsum(above[chains], axis=1)
            below[chains[:, ::-1]] = np.cumsum(below[chains[:, ::-1]], axis=1)
        return above * below

    def first_cells(self) -> Indices | None:
        is_long = len(self.order.trends) == 1 and self.measures.points > _FEW_POINTS * len(self.order.lines)
        if not is_long or len(self.order.lines) == 1:
            return None
        return runs_between_corners(self.order.lines, self.measures.floats)

    def rows(self, cell_of: Indices) -> sparse.csr_array | None:
        """A row for each level and pair of neighbours: the first reaches it no more often than the second."""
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
        lowest = np.zeros_like(choice)
        highest = np.full_like(choice, self.decisions - 1)
        before, after = self.order.edges.T
        np.maximum.at(lowest, after, choice[before])
        np.minimum.at(highest, before, choice[after])
        levels = np.arange(self.decisions)[:, None]
        return np.asarray(allowed & (levels >= lowest) & (levels <= highest))

    def _neighbours(self, cell_of: Indices) -> Indices:
        before, after = (cell_of[points] for points in self.order.edges.T)
        kept = (before != after) & (before >= 0) & (after >= 0)
        count = int(cell_of.max()) + 1
        return np.column_stack(
            np.divmod(np.unique(before[kept].astype(np.int64) * count + after[kept]), max(count, 1))
        )
