"""Cut-offs in groups that only maxima link. Once each maximum has a value, every group chooses alone.

So the search halves the range of a maximum. For a limit on the spread of a rate, that slides a window over
the rate, and every group takes its best cut-off inside it.
"""

import heapq
import itertools
from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.rationals import Indices
from decidsl.solve.linear.program import Program, Row
from decidsl.solve.scan.options import Options


@dataclass(frozen=True, eq=False)
class Window:
    """The rules in which each maximum reaches its floor, and which take only these options."""

    options: Indices
    floors: tuple[int, ...]  # ranks among the levels
    best: Indices  # the cheapest option of each group
    bound: Fraction


@dataclass(frozen=True, eq=False)
class Searched:
    partition: Indices | None
    complete: bool  # whether no other beats it


def best_cut_offs(program: Program, options: Options, nodes: float, clock: Clock) -> Searched:
    """The window with the least bound goes first, after one dive for a rule to fall back on."""
    search = _Search(program, options)
    root = search.window(np.flatnonzero(options.allowed), (0,) * len(options.levels))
    numbers = itertools.count()
    pending: list[tuple[Fraction, int, Window]] = []
    found: Window | None = None
    window = root
    while window and not (found and found.bound <= window.bound):
        halves = search.halves(window)
        if halves is None:
            found = window
        elif clock.expired or (nodes := nodes - 1) < 0:
            return Searched(options.partition(found.best) if found else None, False)
        clock.tell("scanning the cut-offs")
        rest = sorted(halves or (), key=lambda half: half.bound)
        window = rest.pop(0) if rest and not found else None
        for half in rest:
            heapq.heappush(pending, (half.bound, next(numbers), half))
        window = window or (heapq.heappop(pending)[2] if pending else None)
    return Searched(options.partition(found.best) if found else None, True)


class _Search:
    def __init__(self, program: Program, options: Options) -> None:
        self._options, self._levels = options, options.levels
        self._cost = program.rows[0]
        self._limits = [row for row in program.rows[1 : program.limits.stop] if row.uses]

    def window(self, options: Indices, floors: tuple[int, ...]) -> Window | None:
        """With the floors as high as the options force them, and only the options that the limits leave."""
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
                best = self._cheapest(options, starts)
                cost = Fraction(int(self._options.costs[best].sum()), self._options.scale)
                return Window(options, floors, best, cost + self._value(self._cost, floors))
            options = options[kept]
        return None

    def halves(self, window: Window) -> list[Window] | None:
        """None if its cheapest options keep the limits, and cost no more than its bound."""
        options, floors = window.options, window.floors
        reached = [int(levels.ranks[window.best].max()) for levels in self._levels]
        heights = tuple(map(max, floors, reached))
        is_kept = all(self._value(limit, heights) <= 0 for limit in self._limits)
        if is_kept and self._value(self._cost, heights) == self._value(self._cost, floors):
            return None
        j = max(range(len(floors)), key=lambda j: heights[j] - floors[j])
        middle = (floors[j] + heights[j] + 1) // 2
        below = self.window(options[self._levels[j].ranks[options] < middle], floors)
        above = self.window(options, (*floors[:j], middle, *floors[j + 1 :]))
        return [half for half in (below, above) if half]

    def _value(self, row: Row, ranks: tuple[int, ...]) -> Fraction:
        """Without its rates, and with the maxima at these levels."""
        return sum((weight * self._levels[j].value(ranks[j]) for j, weight in row.uses.items()), -row.budget)

    def _starts(self, options: Indices) -> Indices | None:
        """Where each group's options begin among these. None if a group has none."""
        ends = options.searchsorted(self._options.starts)
        return ends[:-1] if np.diff(ends).all() else None

    def _cheapest(self, options: Indices, starts: Indices) -> Indices:
        """Of tied options, the one that adds least to the other rows."""
        for keys in (self._options.costs, self._options.ties):
            values = keys[options]
            least = np.minimum.reduceat(values, starts)
            options = options[values == least.repeat(np.diff(starts, append=len(options)))]
            starts = options.searchsorted(self._options.starts[:-1])
        return np.asarray(options[starts])
