"""The core of a region: the moves from a partition near the optimum that have the least reduced costs."""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.bayes import Losses
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.linear.matrices import TINY, Cells
from decidsl.solve.linear.reduced_costs import TYPICAL_STAKE
from decidsl.solve.linear.scaling import RestrictedLP, ScaledProgram, tally
from decidsl.solve.spaces.partitions.base import Region

MOST_ENTRIES = 3_000_000  # of an LP's matrix
_MOST_MOVES = 4000  # of each kind, in a core
_TIED = 1e-12  # a margin that is only rounding


@frozen(eq=False)
class SearchStart:
    """Where a search begins: a partition near the optimum, and about what that costs."""

    scaled: ScaledProgram
    region: Region
    base: Indices
    cost: Fraction

    @property
    def entries(self) -> int:
        return self.region.allowed.size * len(self.scaled.budgets)

    def numbered(self, free: Indices) -> Indices:
        """A cell for each of these points, and -1 for the rest."""
        numbers = np.full(len(self.base), -1)
        numbers[free] = np.arange(len(free))
        return numbers

    @cached_property
    def rates(self) -> Floats:
        return self.region.settled_rates() + tally(self.region.floats, self.base, len(self.region.allowed))

    def scales(self) -> Floats:
        return self.scaled.scales(self.rates, to_float(self.cost + self.scaled.program.rows[0].budget))

    @cached_property
    def restricted(self) -> tuple[Indices, RestrictedLP]:
        """The points that may move, and the program in which they do."""
        scaled, region, allowed = self.scaled, self.region, self.region.allowed
        free = np.flatnonzero(allowed.sum(axis=0) > 1)
        mass = region.floats
        cells = Cells(
            mass[:, free], self.base[free], allowed[:, free], region.space.rows(self.numbered(free))
        )
        scales = self.scales()
        return free, scaled.restricted(cells, self.rates, scales, np.arange(1, len(scales)), binary=True)


@frozen(eq=False)
class Core:
    """The moves near a start. `ranks` orders them, the likeliest first; linked points all rank alike."""

    start: SearchStart
    ranks: Floats

    @staticmethod
    def of(start: SearchStart, losses: Losses) -> "Core":
        region = start.region
        if not region.space.separable or not region.moves:
            return Core(start, np.zeros(region.allowed.shape))
        most = min(_MOST_MOVES, MOST_ENTRIES // (3 * len(start.scaled.budgets)))
        return Core(start, _ranks(start, losses, most)).within(most)

    def within(self, rank: float) -> "Core":
        """The core with only the moves before that rank."""
        start = self.start
        allowed = self.ranks < rank
        allowed[start.base, np.arange(len(start.base))] = True
        region = start.region.within(allowed)
        assert region
        kept = np.searchsorted(start.region.points, region.points)
        return Core(replace(start, region=region, base=start.base[kept]), self.ranks[:, kept])


def _ranks(start: SearchStart, losses: Losses, most: int) -> Floats:
    """Ranks three kinds of move, which take turns, each from 0 up to `most`.

    Those that are cheap for their weight lie on a boundary. Those that are cheap outright fill the last
    of a budget. Ties can be so many that they would crowd out the rest, so they are drawn at random.
    """
    region = start.region
    typical = region.floats.mean(axis=0)
    reduced = losses.floats(region.points)
    np.putmask(reduced, ~region.allowed, np.inf)
    least = reduced.min(axis=0)
    reduced -= least
    reduced[start.base, np.arange(len(least))] = reduced[:, typical == 0] = np.inf
    margins = reduced / (least + typical * TYPICAL_STAKE * least.sum() + TINY)
    ties = np.flatnonzero(margins < _TIED)
    ranks = np.full(reduced.shape, np.inf)
    drawn = np.random.default_rng(0).choice(ties, min(most, len(ties)), replace=False)
    ranks.flat[drawn] = np.arange(len(drawn))
    for keys in (margins.ravel(), reduced.ravel()):
        keys[ties] = np.inf
        last = min(most, len(keys) - 1)
        first = np.flatnonzero((keys <= np.partition(keys, last)[last]) & (keys < np.inf))
        first = first[np.argsort(keys[first], kind="stable")[:most]]
        ranks.flat[first] = np.minimum(ranks.flat[first], np.arange(len(first)))
    return ranks


def in_cost(scaled: ScaledProgram) -> Mask:
    """Which maxima the cost has, however deep."""
    program = scaled.program
    used = np.zeros(len(program.maxima), dtype=bool)
    for r, row in enumerate(program.rows):
        if r == 0 or (row.owner is not None and used[row.owner]):
            used[list(row.uses)] = True
    return used


def held_epigraphs(scaled: ScaledProgram, rates: Floats) -> Floats:
    """Values to hold the maxima at: those for these rates, and a share of what their limits have to spare."""
    program = scaled.program
    activities, epigraphs = scaled.activities(rates)
    spare = np.full(len(epigraphs), np.inf)
    for r in program.limits:
        if uses := program.rows[r].uses:
            share = max(0, scaled.budgets[r] - activities[r]) / (
                to_float(sum(uses.values(), Fraction())) + TINY
            )
            spare[list(uses)] = np.minimum(spare[list(uses)], share)
    return np.asarray(epigraphs + np.where(np.isfinite(spare) & ~in_cost(scaled), spare, 0))
