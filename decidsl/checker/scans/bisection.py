"""Proofs by trying every rule of a few cuts."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import accumulate, compress, product
from operator import add, and_, le
from typing import Any

from ..fields import TooLarge, check_memory, common_multiple, require, whole
from ..spaces.lines import Group, Layout, Ranges
from ..spaces.ordered import Ordered
from ..spaces.partitions import Region, propagate_order
from ..task import Rivals, Task
from ..terms import Rates, Term

LAYOUT_STEPS = 1000  # to set a layout up
Weights = list[list[tuple[int, int, int]]]  # by decision: a row, a measure and its weight there
Activities = tuple[int, ...]  # what some points add to each row


def check_by_bisection(space: Ordered, rivals: Rivals) -> None:
    """Finds each group's rules that could be part of a rival, and tries to join them into one.

    Of two rules for the same points, one may be dropped if the other is as good on every row that is not yet
    a finished limit: a rival with the one is a rival with the other.
    """
    scan = Scan(space, rivals)
    groups = space.groups(rivals.task)
    scan.include(set(range(space.model.points)).difference(*(group.points for group in groups)))
    tables = scan.tables(groups)
    touched = [scan.rows_touched(group_tables) for group_tables in tables]
    users = Counter(row for rows in touched for row in rows)
    options = []
    for group, group_tables, rows in zip(groups, tables, touched, strict=True):
        compared = [r for r in rows if users[r] > 1 or not scan.is_plain[r]]
        found: list[tuple[Activities, Region]] = []
        for option in scan.rules(group, group_tables, partial(scan.is_beaten, others=found, rows=compared)):
            require(len(groups) > 1, "a scan finds a rule that beats the bound")
            found.append(option)
        if not found:
            return
        options.append(scan.undominated(found, compared))
    joined = [(scan.nothing, scan.open)] if scan.is_possible(scan.nothing) else []
    for group_options, rows in zip(options, touched, strict=True):
        users.subtract(rows)
        scan.spend(len(joined) * len(group_options) * (len(scan.nothing) + len(scan.open)))
        pairs = (
            (tuple(map(add, a, b)), list(map(and_, p, q)))
            for (a, p), (b, q) in product(joined, group_options)
        )
        kept = [
            (activities, region)
            for activities, region in pairs
            if scan.is_possible(activities) and scan.keeps_order(region)
        ]
        joined = scan.undominated(kept, [r for r, plain in enumerate(scan.is_plain) if users[r] or not plain])
    require(not joined, "a scan finds rules that together beat the bound")


class Scan:
    """Tries rules against some rows, which are the excesses, the goal, and the pieces of the maxima.

    A row's activity is what some points add to it. All are whole numbers over one denominator, and no
    activity is negative. Regions are kept, and no rule is dropped for another, only where the layouts do not
    keep the order by themselves.
    """

    def __init__(self, space: Ordered, rivals: Rivals) -> None:
        task = rivals.task
        self.model = task.model
        outer = rivals.excesses + ([rivals.goal] if rivals.goal else [])
        terms = [
            with_nonnegative_weights(term, task)
            for term in (*outer, *(p for pieces in task.maxima for p in pieces))
        ]
        totals = [measure.total for measure in task.model.measures]
        shares = [{rate: c / totals[rate[0]] for rate, c in term.rates.items()} for term in terms]
        numbers = [*(term.constant for term in terms), *(c for share in shares for c in share.values())]
        scale = common_multiple(n.denominator for n in numbers)
        check_memory(len(numbers), scale.bit_length())
        self.weights = [{rate: int(c * scale) for rate, c in share.items()} for share in shares]
        self.constants = [int(term.constant * scale) for term in terms]
        self.uses = [
            [(j, c if c.denominator > 1 else c.numerator) for j, c in t.maxima.items()] for t in terms
        ]
        ends = list(accumulate(map(len, task.maxima), initial=len(outer)))
        self.pieces = list(map(range, ends, ends[1:]))
        self.outer = range(len(outer))
        self.strict_row = len(outer) - 1 if rivals.goal and rivals.strict else None
        self.is_plain = [r in self.outer and not uses for r, uses in enumerate(self.uses)]
        self.decisions = range(space.outcomes)
        self.nothing = (0,) * len(terms)
        self.open = space.root if space.is_tied else []
        self.chains = space.chains if self.open else []
        self.steps = whole(os.environ.get("DECIDSL_MAX_SCAN_STEPS", 10**10))

    def include(self, points: set[int]) -> None:
        """Adds the activities of points at which all decisions add the same."""
        masses = [sum(map(measure.at, points)) for measure in self.model.measures]
        for r, weights in enumerate(self.weights):
            self.constants[r] += sum(weight * masses[m] for (m, d), weight in weights.items() if d == 0)

    def is_possible(self, activities: Activities) -> bool:
        """Whether a rival can have these activities or greater ones."""
        values: list[Any] = list(map(add, activities, self.constants))
        largest: list[Any] = []
        for rows in (*self.pieces, self.outer):
            for r in rows:
                for j, c in self.uses[r]:
                    values[r] += c * largest[j]
            largest.append(max(values[rows.start : rows.stop], default=0))
        return largest[-1] <= 0 and (self.strict_row is None or values[self.strict_row] < 0)

    def keeps_order(self, region: Region) -> bool:
        self.spend(len(region))
        return propagate_order(self.chains, region) is not None

    def is_beaten(
        self, activities: Activities, others: list[tuple[Activities, Region]], rows: list[int]
    ) -> bool:
        compared = [activities[r] for r in rows]
        for other, _ in () if self.open else reversed(others):
            self.spend(30)
            if all(map(le, map(other.__getitem__, rows), compared)):
                return True
        return False

    def undominated(
        self, options: list[tuple[Activities, Region]], rows: list[int]
    ) -> list[tuple[Activities, Region]]:
        kept: list[tuple[Activities, Region]] = []
        for option in sorted(options, key=lambda option: [option[0][r] for r in rows]):
            if not self.is_beaten(option[0], kept, rows):
                kept.append(option)
        return kept

    def tables(self, groups: list[Group]) -> list[dict[int, list[int]]]:
        """For each group, the weights at its points of the measures that have any there."""
        present: list[list[int]] = [[] for _ in groups]
        group_of = {x: g for g, group in enumerate(groups) for x in group.points} if groups[1:] else {}
        for m, measure in enumerate(self.model.measures):
            occur = compress(measure.support, measure.weights)
            for g in set(map(group_of.get, occur)) if group_of else range(len(groups)):
                if g is not None:
                    present[g].append(m)
        return [
            {m: list(map(self.model.measures[m].at, group.points)) for m in measures}
            for group, measures in zip(groups, present, strict=True)
        ]

    def rows_touched(self, tables: dict[int, list[int]]) -> list[int]:
        return [r for r, weights in enumerate(self.weights) if any(m in tables for m, _ in weights)]

    def rules(
        self, group: Group, tables: dict[int, list[int]], is_beaten: Callable[[Activities], bool]
    ) -> Iterator[tuple[Activities, Region]]:
        """Halves the ranges of the cuts. No point lowers a row, so the points whose box is settled bound all
        the rules within the ranges."""
        weights = [
            [
                (r, m, weight[m, d])
                for r, weight in enumerate(self.weights)
                for m in tables
                if (m, d) in weight
            ]
            for d in self.decisions
        ]
        occurring = list(range(len(group.points)))
        if not self.open:
            occurring = list(compress(occurring, map(any, zip(*tables.values(), strict=True))))
        for layout in group.layouts:
            self.spend(LAYOUT_STEPS)
            empty = [dict.fromkeys(tables, 0)] * len(layout.labellings[0]) if layout.labellings else []
            pending = [(layout.ranges, occurring, empty, layout.labellings)] if empty else []
            while pending:
                ranges, points, sums, labellings = pending.pop()
                self.spend(len(points) + (len(labellings) + len(sums)) * len(self.nothing))
                found = layout.place(ranges, points)
                members, points = found.boxes, found.rest
                sums = [
                    {m: before[m] + sum(map(table.__getitem__, member)) for m, table in tables.items()}
                    for before, member in zip(sums, members, strict=True)
                ]
                by_box = [[self.activities(masses, weight) for weight in weights] for masses in sums]
                boxes = layout.place(ranges, occurring).boxes if self.open else []
                floors = [self.least(tables, weights, *stopped) for stopped in found.stopped]
                alive = []
                for labelling in labellings:
                    activities = tuple(
                        map(sum, zip(*map(list.__getitem__, by_box, labelling), *floors, strict=True))
                    )
                    if self.is_possible(activities) and not is_beaten(activities):
                        region = self.region(group, boxes, labelling)
                        if self.keeps_order(region):
                            alive.append(labelling)
                            yield from [] if points else [(activities, region)]
                if alive and points:
                    pending += [(half, points, sums, alive) for half in halves(layout, ranges, found.widest)]

    def activities(self, masses: dict[int, int], weights: list[tuple[int, int, int]]) -> list[int]:
        activities = list(self.nothing)
        for r, m, weight in weights:
            activities[r] += weight * masses[m]
        return activities

    def least(
        self, tables: dict[int, list[int]], weights: Weights, decisions: set[int], points: list[int]
    ) -> list[int]:
        """The least activities of points that each get one of these decisions."""
        activities = list(self.nothing)
        for r, m, _ in weights[min(decisions)] if points else ():
            if weight := min(self.weights[r].get((m, d), 0) for d in decisions):
                activities[r] += weight * sum(map(tables[m].__getitem__, points))
        return activities

    def region(self, group: Group, boxes: list[list[int]], labelling: tuple[int, ...]) -> Region:
        region = self.open.copy()
        for members, d in zip(boxes, labelling, strict=False):
            for i in members:
                region[group.points[i]] = 1 << d
        return region

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooLarge("its scan takes too long; to wait for it, raise DECIDSL_MAX_SCAN_STEPS")


def with_nonnegative_weights(term: Term, task: Task) -> Term:
    """The same term with each measure's least weight in its constant, so that no point lowers it."""
    constant = term.constant
    rates: Rates = {}
    for m in {m for m, _ in term.rates}:
        row = [term.rates.get((m, d), Fraction(0)) for d in range(task.space.outcomes)]
        least = min(row)
        constant += least
        rates |= {(m, d): c - least for d, c in enumerate(row) if c != least}
    return Term(constant, rates, {j: c for j, c in term.maxima.items() if c})


def halves(layout: Layout, ranges: Ranges, cut: int) -> Iterator[Ranges]:
    """One range in two, with the others narrowed so that cuts along the same ranks can rise."""
    middle = sum(ranges[cut]) // 2
    for half in (ranges[cut][0], middle), (middle + 1, ranges[cut][1]):
        lows, highs = map(list, zip(*ranges[:cut], half, *ranges[cut + 1 :], strict=True))
        later = list(compress(range(len(ranges)), layout.follows))
        for i in later:
            lows[i] = max(lows[i], lows[i - 1])
        for i in reversed(later):
            highs[i - 1] = min(highs[i - 1], highs[i])
        yield list(zip(lows, highs, strict=True))
