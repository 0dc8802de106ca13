"""Local search over single moves and pairs of moves, in floats: a tabu search, and a plain descent."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.rationals import Floats, Indices
from decidsl.solve.linear.matrices import TINY
from decidsl.solve.linear.program import Duals
from decidsl.solve.search.activities import RowActivities
from decidsl.solve.search.core import SearchStart, in_cost
from decidsl.solve.search.incumbent import Incumbent

_LEADS = 15  # so many of the best moves, and as many at random, are paired with every other
_STEP_ENTRIES, _DESCENT_ENTRIES = 400_000, 2_000_000  # the most pairs times rows that one step looks at
_TENURES = 2, 8  # the range of steps for which a move may not be undone
_WALK = 400  # steps with no better partition, before a walk with the next style begins
# How much reduced costs count beside broken rows, and how fast a broken row gains weight.
_STYLES = (0.3, 1.1), (1.0, 1.02), (0.1, 1.05), (1.0, 1.1), (0.3, 1.02)
_LEAST_WEIGHT = 0.1  # of a row with no multiplier, as a share of the mean
_BETTER = 1 - 1e-6  # the activity to aim for, as a share of the incumbent's
_ON_THE_LIMIT = 1e-14  # floats may put a limit that is just kept so far past its budget
_LEAST_SIZE = 1e-3  # of a row with next to no budget, as a share of its largest entry
_DESCENT_WORK, _STEP_WORK = 50_000_000, 100_000  # the entries of a whole descent, and the least of one step


class TabuSearch:
    """A tabu search. A cost below the incumbent's is one more row, and a row gains weight while it is broken.

    The maxima are held still, so that every row is linear and a broken one shows which way to go.
    """

    def __init__(self, start: SearchStart, duals: Duals, epigraphs: Floats, incumbent: Incumbent) -> None:
        self._start = start
        self._incumbent = incumbent
        self._random = np.random.default_rng(0)
        self._activities = activities = RowActivities(incumbent.program, start.region)
        self._epigraphs = epigraphs
        self._costly = in_cost(start.scaled)
        self._signs = activities.signs
        self._relaxed = to_float(start.cost - incumbent.floor) + TINY
        self._reduced = np.einsum("r,rdi->di", activities.floats(duals), activities.table) / self._relaxed
        # Rows are measured so that their weights are shares of the cost, which single precision can hold.
        sizes = np.abs(activities.budgets - self._signs @ epigraphs) + TINY
        sizes[0] = self._relaxed
        weights = activities.floats(duals) * sizes / self._relaxed
        self._weights = 2 * np.maximum(weights, _LEAST_WEIGHT * weights.mean())
        self._sizes = np.maximum(sizes, _LEAST_SIZE * activities.table.max(axis=(1, 2), initial=0))

    def steps(self) -> Iterator[None]:
        """Takes one step at a time, with no end."""
        region = self._start.region
        for walk, (pull, growth) in enumerate(itertools.cycle(_STYLES if region.moves else ())):
            # Walks take turns between a fresh start and the neighbourhood of the incumbent.
            known = self._incumbent.partition if walk % 2 else None
            choice = self._start.base if known is None else region.nearest(known[region.points])
            yield from self._walk(choice.copy(), pull, growth)

    def _walk(self, choice: Indices, pull: float, growth: float) -> Iterator[None]:
        region, activities, incumbent = self._start.region, self._activities, self._incumbent
        weights = self._weights
        step = 0
        end = _WALK
        values = activities.of(choice)
        tabu = np.zeros(region.allowed.shape, dtype=int)
        while (step := step + 1) <= end:
            targets = self._targets()
            moves = region.single_moves(choice, region.allowed & (tabu < step))
            for to, point in self._best_pair(choice, moves, values - targets, weights, pull):
                if region.space.separable or region.space.single_moves(choice, region.allowed)[to, point]:
                    values += activities.table[:, to, point] - activities.table[:, choice[point], point]
                    tabu[choice[point], point] = step + self._random.integers(*_TENURES)
                    choice[point] = to
            weights = np.where(
                values > targets, weights * growth, np.maximum(weights / growth**0.5, self._weights / 2)
            )
            weights *= self._weights.sum() / weights.sum()
            if activities.may_beat(values, incumbent.activity) and incumbent.offer(region, choice):
                end = step + _WALK
            yield

    @property
    def _most(self) -> int:
        return max(2 * _LEADS, _STEP_ENTRIES // (2 * _LEADS * len(self._weights)))

    def _targets(self) -> Floats:
        """What each row's value may be, for a partition that beats the incumbent."""
        known = self._incumbent.activity < math.inf
        activity = self._incumbent.activity * _BETTER if known else self._relaxed
        targets = -self._signs @ (self._epigraphs * np.where(self._costly, activity / self._relaxed, 1))
        targets[0] += activity / _BETTER**0.5
        return np.asarray(targets)

    def _best_pair(
        self, choice: Indices, moves: tuple[Indices, Indices], excesses: Floats, weights: Floats, pull: float
    ) -> list[tuple[int, int]]:
        to, points = moves
        factors = weights / self._sizes
        if not len(to):
            return []
        if len(to) > self._most:
            some = self._random.choice(len(to), self._most, replace=False)
            to, points = to[some], points[some]
        # A last move changes nothing, so that single moves are among the pairs.
        changes = np.zeros((len(factors), len(to) + 1), dtype=np.float32)
        changes[:, :-1] = self._activities.changes(choice, to, points) * factors[:, None]
        costs = np.zeros(len(to) + 1, dtype=np.float32)
        costs[:-1] = pull * (self._reduced[to, points] - self._reduced[choice[points], points])
        after = changes + (excesses * factors).astype(np.float32)[:, None]
        singles = (np.maximum(after, 0).sum(axis=0) + costs)[:-1]
        leads = np.append(
            np.argsort(singles, kind="stable")[:_LEADS], self._random.integers(0, len(to), _LEADS)
        )
        both = after[:, leads, None] + changes[:, None, :]
        pairs = np.maximum(both, 0, out=both).sum(axis=0) + costs[leads, None] + costs
        pairs[:, :-1][points[leads, None] == points] = np.inf
        lead, other = divmod(int(pairs.argmin()), len(to) + 1)
        return [(to[move], points[move]) for move in (leads[lead], other) if move < len(to)]


def descend(start: SearchStart, duals: Duals, incumbent: Incumbent, clock: Clock) -> None:
    """From the base, makes the best move or pair of moves that keeps the limits, while one gains.

    Where moves are many, only those with the least reduced costs are paired.
    """
    region = start.region
    activities = RowActivities(incumbent.program, start.region)
    choice = start.base
    costs = np.einsum("r,rdi->di", activities.floats(duals), activities.table)
    passes = 1 + len(incumbent.program.maxima)
    most = math.isqrt(_DESCENT_ENTRIES // (len(activities.table) * passes))
    work = 0
    while work < _DESCENT_WORK and not clock.expired:
        to, points = region.single_moves(choice, region.allowed)
        changes = activities.changes(choice, to, points)
        values = activities.of(choice)
        best = _kept_activities(activities, values[:, None] + changes).argsort(kind="stable")[:1]
        cheap = np.argsort(costs[to, points] - costs[choice[points], points], kind="stable")[:most]
        few = np.union1d(best, cheap)
        few_changes = np.column_stack([changes[:, few], np.zeros(len(values))])
        pairs = _kept_activities(
            activities, (values[:, None] + few_changes)[:, :, None] + few_changes[:, None, :]
        )
        pairs[:-1, :-1][points[few, None] == points[few]] = np.inf
        moves = few[[move for move in divmod(int(pairs.argmin()), len(few) + 1) if move < len(few)]]
        choice = choice.copy()
        choice[points[moves]] = to[moves]
        if not incumbent.offer(region, choice := region.nearest(choice)):
            return
        work += _STEP_WORK + passes * (start.entries + pairs.size * len(values))


def _kept_activities(activities: RowActivities, values: Floats) -> Floats:
    """The activities for such values of the rows; infinite where a limit is broken."""
    totals = activities.with_maxima(values)[: activities.program.limits.stop]
    spare = _ON_THE_LIMIT * np.abs(activities.budgets[1 : len(totals)])
    return np.where((spare >= totals[1:].T).all(axis=-1).T, totals[0], np.inf)
