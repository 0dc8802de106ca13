"""Cut-offs in groups that maxima link. Once each maximum has a value, every group has its own options.

So the search halves the range of a maximum. For a limit on the spread of a rate, that slides a window over
the rate, and every group takes its best cut-off inside it. A pooled limit makes that choice a knapsack.
"""

import heapq
import itertools
import math
from bisect import bisect_right
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices
from decidsl.solve.linear.program import Program, Row
from decidsl.solve.scan.multiple_choice import KnapsackBound, best_choice, cheapest, lagrangian_bound
from decidsl.solve.scan.options import Options


@frozen(eq=False)
class Window:
    """The rules in which each maximum reaches its floor, and which take only these options."""

    options: Indices
    floors: tuple[int, ...]  # ranks among the levels
    best: Indices  # an option of each group, within the pooled limit
    bound: Fraction
    knapsack: KnapsackBound | None = None  # unless `best` is known to be the cheapest


@frozen(eq=False)
class CutOffResult:
    partition: Indices | None
    complete: bool  # whether no other beats it


def best_cut_offs(program: Program, options: Options, nodes: float, clock: Clock) -> CutOffResult:
    """Searches the windows, least bound first, after one dive for a rule to fall back on."""
    search = _Search(program, options)
    window = search.window(np.flatnonzero(options.allowed), (0,) * len(options.levels))
    numbers = itertools.count()
    pending: list[tuple[Fraction, int, Window]] = []
    best: Indices | None = None
    least: Fraction | None = None
    complete = True
    while window and (least is None or window.bound < least):
        cost = search.cost_of(window)
        if cost is not None and (least is None or cost < least):
            best, least = window.best, cost
        if cost != window.bound and (clock.expired or (nodes := nodes - 1) < 0):
            complete = False
            break
        clock.tell("scanning the cut-offs")
        parts = [] if cost == window.bound else search.parts(window)
        complete &= parts is not None
        rest = sorted(parts or (), key=lambda part: part.bound)
        window = rest.pop(0) if rest and least is None else None
        for part in rest:
            heapq.heappush(pending, (part.bound, next(numbers), part))
        window = window or (heapq.heappop(pending)[2] if pending else None)
    return CutOffResult(None if best is None else options.partition(best), complete)


class _Search:
    def __init__(self, program: Program, options: Options) -> None:
        self._options, self._levels = options, options.levels
        self._cost = program.rows[0]
        self._limits = [row for row in program.rows[1 : program.limits.stop] if row.uses]

    def window(self, options: Indices, floors: tuple[int, ...]) -> Window | None:
        """The window of these options, less those that the limits rule out. None if a group has none."""
        while (starts := self._starts(options)) is not None:
            ranks = [levels.ranks[options] for levels in self._levels]
            forced = (int(np.minimum.reduceat(each, starts).max()) for each in ranks)
            floors = tuple(map(max, floors, forced))
            kept = np.ones(len(options), dtype=bool)
            for limit in self._limits:
                spare = -self._value(limit, floors)
                for j, weight in limit.uses.items():
                    levels = self._levels[j]
                    most = levels.value(floors[j]) + spare / weight
                    kept &= ranks[j] < bisect_right(range(len(levels.tops)), most, key=levels.value)
                if spare < 0:
                    return None
            if kept.all():
                return self._bounded(options, starts, floors)
            options = options[kept]
        return None

    def cost_of(self, window: Window) -> Fraction | None:
        """The cost of the window's best options, no maximum below its floor. None if it breaks a limit."""
        heights = self._heights(window)
        if any(self._value(limit, heights) > 0 for limit in self._limits):
            return None
        return Fraction(int(self._options.costs[window.best].sum()), self._options.scale) + self._value(
            self._cost, heights
        )

    def parts(self, window: Window) -> list[Window] | None:
        """The window's two halves, or itself with its knapsack solved. None if that is too large."""
        options = window.options
        floors = window.floors
        heights = self._heights(window)
        if heights == floors:
            return self._solved(window)
        j = max(range(len(floors)), key=lambda j: heights[j] - floors[j])
        middle = (floors[j] + heights[j] + 1) // 2
        below = self.window(options[self._levels[j].ranks[options] < middle], floors)
        above = self.window(options, (*floors[:j], middle, *floors[j + 1 :]))
        return [half for half in (below, above) if half]

    def _heights(self, window: Window) -> tuple[int, ...]:
        reached = (int(levels.ranks[window.best].max()) for levels in self._levels)
        return tuple(map(max, window.floors, reached))

    def _bounded(self, options: Indices, starts: Indices, floors: tuple[int, ...]) -> Window | None:
        every = self._options
        costs = every.costs[options]
        rest = self._value(self._cost, floors)
        if every.pooled_weights is None:  # of tied options, the one that adds least to the other rows
            best = cheapest([costs, every.ties[options]], starts)
            return Window(
                options, floors, options[best], Fraction(int(costs[best].sum()), every.scale) + rest
            )
        if not (found := lagrangian_bound(costs, every.pooled_weights[options], starts, every.budget)):
            return None
        return Window(
            options,
            floors,
            options[found.choice],
            Fraction(math.ceil(found.bound), every.scale) + rest,
            found,
        )

    def _solved(self, window: Window) -> list[Window] | None:
        every, options = self._options, window.options
        starts = self._starts(options)
        assert window.knapsack and every.pooled_weights is not None and starts is not None
        choice = best_choice(
            every.costs[options], every.pooled_weights[options], starts, every.budget, window.knapsack
        )
        if choice is None:
            return None
        cost = Fraction(int(every.costs[options[choice]].sum()), every.scale)
        return [
            Window(options, window.floors, options[choice], cost + self._value(self._cost, window.floors))
        ]

    def _value(self, row: Row, ranks: tuple[int, ...]) -> Fraction:
        """The row's excess without its rates, and with the maxima at these levels."""
        return sum((weight * self._levels[j].value(ranks[j]) for j, weight in row.uses.items()), -row.budget)

    def _starts(self, options: Indices) -> Indices | None:
        """Where each group's options begin among these. None if a group has none."""
        ends = options.searchsorted(self._options.starts)
        return ends[:-1] if np.diff(ends).all() else None
