"""From the best randomized strategy on fine bins to a few intervals, whose edges are short decimals.

All of this only proposes. The rule is judged on the tables that its edges give.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise

import numpy as np

from decidsl.base import numerals
from decidsl.base.clock import checkpoint
from decidsl.base.frozen import frozen
from decidsl.base.precision import working_precision
from decidsl.data.families.special import fraction
from decidsl.model.continuous import Density
from decidsl.model.expression import ZERO, value_of
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.problem import Problem
from decidsl.solve.spaces.edges.grid import choices_of, ends_of, power_below
from decidsl.solve.spaces.edges.lines import by_point, continuous_of, edges_of, lines_of
from decidsl.solve.spaces.edges.pricing import End, mass

_PRECISION = 96  # bits: finer than the tables
_PLACES = 15  # edges are tried to so many more places than the narrowest distribution needs
_SLIGHT = Fraction(1, 10**6)  # an interval with less probability is dropped, if the limits and the gap allow
_SPENT = 8  # dropping one may use up one part in so many of what is left of the gap


@frozen
class Intervals:
    """The rule on one line. There is one more decision than there are borders."""

    borders: tuple[Fraction, ...]
    decisions: tuple[int, ...]

    def spans(self) -> Iterator[tuple[End, End, int]]:
        ends = pairwise([None, *self.borders, None])
        return ((low, high, decision) for (low, high), decision in zip(ends, self.decisions, strict=True))

    def joined(self) -> "Intervals":
        """The same rule with no empty interval, and no border between equal decisions."""
        spans = [span for span in self.spans() if span[0] is None or span[0] != span[1]]
        turns = [(low, d) for (*_, before), (low, _, d) in pairwise(spans) if d != before and low is not None]
        return Intervals(tuple(low for low, _ in turns), (spans[0][2], *(d for _, d in turns)))


Rule = tuple[Intervals, ...]  # by line


def intervals_of(task: Task, strategy: Strategy) -> Rule:
    """The strategy as intervals on each line.

    A random choice cuts its bin in proportion to its chances, with the neighbours' decisions next to them.
    """
    continuous = continuous_of(task)
    edges = edges_of(task)
    rule = []
    for row in choices_of(task, strategy).tolist():
        checkpoint()
        starts: list[Fraction] = []
        decisions: list[int] = []
        for position, choice in enumerate(row):
            if decisions and choice == decisions[-1]:
                continue
            start, end = ends_of(continuous, edges, position)
            lot, after = strategy.lot(choice), strategy.lot(row[min(position + 1, len(row) - 1)])
            for d in sorted(range(len(lot)), key=lambda d: ([d] != decisions[-1:], after[d])):
                if lot[d]:
                    starts.append(start)
                    decisions.append(d)
                    start += lot[d] * (end - ends_of(continuous, edges, position)[0])
        rule.append(Intervals(tuple(starts[1:]), tuple(decisions)).joined())
    return tuple(rule)


def borders_of(rule: Rule) -> set[Fraction]:
    return {border for line in rule for border in line.borders}


def partition_of(task: Task, rule: Rule) -> Indices:
    """The rule as a partition, for a task that has the rule's borders among its edges."""
    edges = edges_of(task)
    rows = [
        [line.decisions[0], *(line.decisions[bisect_right(line.borders, edge)] for edge in edges)]
        for line in rule
    ]
    return by_point(np.array(rows, dtype=np.int32), task.measures.shape, continuous_of(task).axis)


def most_intervals(rule: Rule) -> int:
    """The most intervals that one decision has on one line."""
    return max(max(Counter(line.decisions).values()) for line in rule)


def digits_of(rule: Rule) -> int:
    return sum(len(numerals.exact(border)) for line in rule for border in line.borders)


def shortened(task: Task, problem: Problem, rule: Rule, ceiling: Fraction) -> tuple[Rule, bool] | None:
    """A rule nearby that keeps the limits, and whether it costs at most `ceiling`; if so, the shortest."""
    with working_precision(_PRECISION):
        start = _Score(task, problem, rule)
        start.drop_slight(ceiling)
        step = power_below(continuous_of(task).spread)
        best = None
        exact = tuple(start.rule)
        for _ in range(_PLACES):
            step /= 10
            excess, cost = start.rounded(exact, step)
            if not excess and (best is None or cost < best[0]):
                best = cost, tuple(line.joined() for line in start.rule)
                if cost <= ceiling:
                    break
    return best and (best[1], best[0] <= ceiling)


class _Score:
    """A rule's rates, kept up as its lines change."""

    def __init__(self, task: Task, problem: Problem, rule: Rule) -> None:
        self._cost = problem.cost
        self._task = task
        self._lines = lines_of(task)
        self._named = continuous_of(task).named
        self._excesses = problem.excesses
        self._pieces = list(pairwise([None, *self._named, None]))
        self._mass = cache(_mass)
        self._rates = [[ZERO] * len(task.decisions) for _ in task.measures.each]
        self.rule = list(rule)
        for line, intervals in enumerate(rule):
            self._count(line, set(intervals.spans()), 1)

    def drop_slight(self, ceiling: Fraction) -> None:
        for line in range(len(self.rule)):
            for low, high, _ in list(self.rule[line].spans()):
                intervals = self.rule[line]
                masses = self._masses(line, low, high)
                if not intervals.borders or max(masses.values()) > _SLIGHT:
                    continue
                place = 0 if low is None else bisect_right(intervals.borders, low)
                excess, cost = self._quantities()
                for other in [n for n in (place - 1, place + 1) if 0 <= n < len(intervals.decisions)]:
                    decisions = (
                        *intervals.decisions[:place],
                        intervals.decisions[other],
                        *intervals.decisions[place + 1 :],
                    )
                    now = self._put(line, replace(intervals, decisions=decisions).joined())
                    if now[0] <= excess and now[1] <= cost + max(ZERO, ceiling - cost) / _SPENT:
                        break
                    self._put(line, intervals)

    def rounded(self, exact: Rule, step: Fraction) -> tuple[Fraction, Fraction]:
        """Rounds each border in turn up or down to a multiple of the step, whichever does better."""
        for line, intervals in enumerate(exact):
            self._put(line, intervals)
        places = [
            (line, n, border)
            for line, line_rule in enumerate(exact)
            for n, border in enumerate(line_rule.borders)
        ]
        for line, place, border in places * 2:
            intervals = self.rule[line]
            trials = [
                replace(
                    intervals, borders=(*intervals.borders[:place], option, *intervals.borders[place + 1 :])
                )
                for option in self._options(intervals.borders, place, border, step)
            ]
            self._put(line, min(trials, key=lambda trial: self._put(line, trial)))
        return self._quantities()

    def _options(
        self, borders: Sequence[Fraction], place: int, border: Fraction, step: Fraction
    ) -> list[Fraction]:
        """The roundings of a border, the nearer first. None passes a named edge, or one already rounded."""
        named, (low, high) = self._named, continuous_of(self._task).reach
        below, above = named[: bisect_right(named, border)], named[bisect_left(named, border) :]
        floor = max([low, *borders[:place], *below])
        top = min([high, *above])
        ends = sorted({border // step * step, -(-border // step) * step}, key=lambda end: abs(end - border))
        options = [max(floor, min(top, end)) for end in ends]
        return [option for option in options if option <= min(borders[place + 1 :], default=top)] or options

    def _put(self, line: int, intervals: Intervals) -> tuple[Fraction, Fraction]:
        before, after = set(self.rule[line].spans()), set(intervals.spans())
        self._count(line, before - after, -1)
        self._count(line, after - before, 1)
        self.rule[line] = intervals
        return self._quantities()

    def _quantities(self) -> tuple[Fraction, Fraction]:
        """How far the limits are broken, and the cost."""
        excess = (max(ZERO, value_of(excess, self._rates)) / excess.size for excess in self._excesses)
        return sum(excess, ZERO), value_of(self._cost, self._rates)

    def _count(self, line: int, spans: set[tuple[End, End, int]], sign: int) -> None:
        checkpoint()
        for low, high, decision in spans:
            for m, share in self._masses(line, low, high).items():
                self._rates[m][decision] += sign * share

    def _masses(self, line: int, low: End, high: End) -> dict[int, Fraction]:
        return {
            m: self._below(line, m, high, 1) - self._below(line, m, low, 0) for m in self._lines[line].masses
        }

    def _below(self, line: int, m: int, end: End, share: int) -> Fraction:
        """The measure's mass on the line, up to that end; `share` of it if there is none."""
        masses, density = self._lines[line].masses[m], self._lines[line].densities[m]
        if end is None:
            return share * sum(masses, ZERO)
        piece = bisect_right(self._named, end)
        low, high = self._pieces[piece]
        total = self._mass(density, low, high) or 1  # the piece may lie outside the distribution's support
        if end > density.centre:
            return sum(masses[: piece + 1], ZERO) - masses[piece] * self._mass(density, end, high) / total
        return sum(masses[:piece], ZERO) + masses[piece] * self._mass(density, low, end) / total


def _mass(density: Density, low: End, high: End) -> Fraction:
    return fraction(mass(density, low, high))
