"""Proofs by trying every rule of a few cuts: rules 9 and 10."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import (
    accumulate,
    compress,
    product,
    repeat,
)
from operator import add, and_, le
from typing import Any

from .arithmetic import ONE, check_memory, common_step, setting
from .errors import TooLarge, require
from .records import Group, Layout, Loads, Region, Sheet, canonical, plus
from .spaces.cuts import LAYOUT_STEPS, settled
from .spaces.ordered import by_cut_off
from .trees import Rivals, sorting


def scanning(rivals: Rivals) -> None:
    """Rule 9. Finds each group's rules that could be a rival's, and tries to join them into one."""
    scan = Scan(rivals)
    groups = rivals.space.groups()
    scan.include(set(range(rivals.task.points)).difference(*(group.points for group in groups)))
    loaded = [scan.rows_loaded(group) for group in groups]
    users = Counter(row for rows in loaded for row in rows)
    options = []
    for group, rows in zip(groups, loaded, strict=True):
        compared = [r for r in rows if users[r] > 1 or not scan.is_plain[r]]
        found: list[tuple[Loads, Region]] = []
        for option in scan.rules(group, lambda loads: scan.is_beaten(loads, found, compared)):  # noqa: B023
            require(len(groups) > 1, "a scan finds a better rule than the bound")
            found.append(option)
        if not found:
            return
        options.append(scan.undominated(found, compared))
    joined = [(scan.nothing, scan.open)] if scan.is_possible(scan.nothing) else []
    for group_options, rows in zip(options, loaded, strict=True):
        users.subtract(rows)
        scan.spend(len(joined) * len(group_options) * (len(scan.nothing) + len(scan.open)))
        pairs = (
            (tuple(map(add, a, b)), list(map(and_, p, q)))
            for (a, p), (b, q) in product(joined, group_options)
        )
        kept = [
            (loads, region) for loads, region in pairs if scan.is_possible(loads) and scan.keeps_order(region)
        ]
        joined = scan.undominated(kept, [r for r, plain in enumerate(scan.is_plain) if users[r] or not plain])
    require(not joined, "a scan finds a better rule than the bound")


def counting(rivals: Rivals, sheets: list[Sheet]) -> None:
    """Rule 10. For each number of one measure's faults, the fewest of the other's that a staircase has."""
    scan = Scan(rivals)
    tables = rivals.tables.values
    cells = sorted({cell for weights in scan.weights for cell in weights})
    require(len(cells) == 2, "a staircase's terms must rest on two rates")
    units = [math.gcd(*tables[m]) for m, _ in cells]

    def is_possible(*counts: int) -> bool:
        parts = list(zip(cells, units, counts, strict=True))
        return scan.is_possible(
            tuple(sum(weight.get(c, 0) * u * n for c, u, n in parts) for weight in scan.weights)
        )

    widths = [
        bisect_left(range(min(sum(tables[m]) // unit, 2**60) + 1), True, key=key)
        for (m, _), unit, key in zip(
            cells, units, (lambda n: not is_possible(n, 0), lambda n: not is_possible(0, n)), strict=True
        )
    ]
    if widths[1] < widths[0]:
        cells, units = cells[::-1], units[::-1]
    width = min(widths)
    dear = sum(tables[cells[1][0]]) + 1
    if not width:
        return
    require(cells[0][1] != cells[1][1], "a constant rule is better than the bound")
    fewest = [0, *[dear] * (width - 1)]
    for sheet in sheets:
        end = len(sheet[0])
        cuts = [end]
        table = [fewest]
        so_far = [0] * (end + 1)
        # The sheet is turned round if need be, so that the counted faults lie below the cut-offs.
        for line in [line_points[::-1] for line_points in sheet[::-1]] if cells[0][1] else sheet:
            counts, faults = (
                by_cut_off([tables[cells[side][0]][x] // units[side] for x in line], side) for side in (0, 1)
            )
            # A cut-off may as well rise to the next counted case on this line or an earlier one.
            # All such cases below it are faults, since the cut-offs only fall.
            so_far = list(map(add, so_far, counts))
            earlier = cuts
            cuts = [c for c in range(bisect_left(so_far, width)) if c == end or so_far[c + 1] > so_far[c]]
            scan.spend(end + width * len(cuts))
            check_memory(width * len(cuts), dear.bit_length())
            before = list(accumulate(reversed(table), lambda a, b: list(map(min, a, b))))[::-1]
            rows = (before[bisect_left(earlier, cut)] for cut in cuts)
            table = [
                [dear] * counts[cut] + list(map(add, row[: width - counts[cut]], repeat(faults[cut])))
                for cut, row in zip(cuts, rows, strict=True)
            ]
        fewest = list(map(min, zip(*table, strict=True)))
    rival = any(fault < dear and is_possible(count, fault) for count, fault in enumerate(fewest))
    require(not rival, "a scan finds a better rule than the bound")


class Scan:
    """The rows are the excesses, the cost's excess over its ceiling, and the pieces of the maxima.

    They are whole numbers over one denominator, and no load is negative. Regions are kept, and no rule is
    dropped for another, only where the layouts do not keep the order by themselves.
    """

    def __init__(self, rivals: Rivals) -> None:
        task, self.tables, self.space = rivals.task, rivals.tables, rivals.space
        outer = rivals.excesses + ([] if rivals.ceiling is None else [plus(rivals.cost, -rivals.ceiling)])
        terms = [canonical(term, task) for term in (*outer, *(p for pieces in task.maxima for p in pieces))]
        shares = [{cell: c / self.tables.totals[cell[0]] for cell, c in t.rates.items()} for t in terms]
        scale = common_step(
            [ONE, *(t.constant for t in terms), *(c for share in shares for c in share.values())]
        ).denominator
        check_memory(len(terms) * len(task.measures) * len(task.decisions), scale.bit_length())
        self.weights = [{cell: int(c * scale) for cell, c in share.items()} for share in shares]
        self.constants = [int(term.constant * scale) for term in terms]
        self.uses = [
            [(j, c if c.denominator > 1 else c.numerator) for j, c in t.maxima.items()] for t in terms
        ]
        ends = list(accumulate(map(len, task.maxima), initial=len(outer)))
        self.pieces = list(map(range, ends, ends[1:]))
        self.outer = range(len(outer))
        self.strict_row = len(outer) - 1 if rivals.ceiling is not None and rivals.strict else None
        self.is_plain = [r in self.outer and not uses for r, uses in enumerate(self.uses)]
        self.decisions = range(len(task.decisions))
        self.nothing = (0,) * len(terms)
        self.open = [(1 << len(task.decisions)) - 1] * task.points if self.space.is_tied else []
        self.chains = self.space.chains() if self.open else []
        self.steps = setting("DECIDSL_MAX_SCAN_STEPS", 10**9)

    def include(self, points: set[int]) -> None:
        """Adds the loads of points at which all decisions load the same."""
        masses = [sum(map(table.__getitem__, points)) for table in self.tables.values]
        for r, weights in enumerate(self.weights):
            self.constants[r] += sum(weight * masses[m] for (m, d), weight in weights.items() if d == 0)

    def is_possible(self, loads: Loads) -> bool:
        """Whether a rival can have these loads or greater ones."""
        values: list[Any] = list(map(add, loads, self.constants))
        largest: list[Any] = []
        for rows in (*self.pieces, self.outer):
            for r in rows:
                for j, c in self.uses[r]:
                    values[r] += c * largest[j]
            largest.append(max(values[rows.start : rows.stop], default=0))
        return largest[-1] <= 0 and (self.strict_row is None or values[self.strict_row] < 0)

    def keeps_order(self, region: Region) -> bool:
        self.spend(len(region))
        return all(sorting(self.chains, region))

    def is_beaten(self, loads: Loads, others: list[tuple[Loads, Region]], rows: list[int]) -> bool:
        row_loads = [loads[r] for r in rows]
        for other, _ in () if self.open else reversed(others):
            self.spend(1)
            if all(map(le, map(other.__getitem__, rows), row_loads)):
                return True
        return False

    def undominated(self, options: list[tuple[Loads, Region]], rows: list[int]) -> list[tuple[Loads, Region]]:
        kept: list[tuple[Loads, Region]] = []
        for option in sorted(options, key=lambda option: [option[0][r] for r in rows]):
            if not self.is_beaten(option[0], kept, rows):
                kept.append(option)
        return kept

    def rows_loaded(self, group: Group) -> list[int]:
        present = {
            m for m, table in enumerate(self.tables.values) if any(map(table.__getitem__, group.points))
        }
        return [r for r, weights in enumerate(self.weights) if any(m in present for m, _ in weights)]

    def rules(self, group: Group, is_beaten: Callable[[Loads], bool]) -> Iterator[tuple[Loads, Region]]:
        """Halves the ranges of the cuts. The points whose box is settled bound all the rules of a node."""
        tables = {m: list(map(table.__getitem__, group.points)) for m, table in enumerate(self.tables.values)}
        tables = {m: table for m, table in tables.items() if any(table)}
        weights = [
            [
                (r, m, weight[m, d])
                for r, weight in enumerate(self.weights)
                for m in tables
                if (m, d) in weight
            ]
            for d in self.decisions
        ]
        felt = [i for i in range(len(group.points)) if self.open or any(t[i] for t in tables.values())]
        for layout in group.layouts:
            self.spend(LAYOUT_STEPS)
            empty = [dict.fromkeys(tables, 0)] * len(layout.labellings[0]) if layout.labellings else []
            pending = [(layout.ranges, felt, empty, layout.labellings)] if empty else []
            while pending:
                ranges, points, sums, labellings = pending.pop()
                self.spend(len(points) + (len(labellings) + len(sums)) * len(self.nothing))
                members, points = settled(layout, ranges, points)
                sums = [
                    {m: before[m] + sum(map(table.__getitem__, member)) for m, table in tables.items()}
                    for before, member in zip(sums, members, strict=True)
                ]
                by_box = [[self.loads(masses, weight) for weight in weights] for masses in sums]
                boxes = settled(layout, ranges, felt)[0] if self.open else []
                alive = []
                for labelling in labellings:
                    loads = tuple(map(sum, zip(*map(list.__getitem__, by_box, labelling), strict=True)))
                    if self.is_possible(loads) and not is_beaten(loads):
                        region = self.region(group, boxes, labelling)
                        if self.keeps_order(region):
                            alive.append(labelling)
                            yield from [] if points else [(loads, region)]
                if alive and points:
                    pending += [(half, points, sums, alive) for half in halves(layout, ranges)]

    def loads(self, masses: dict[int, int], weights: list[tuple[int, int, int]]) -> list[int]:
        loads = list(self.nothing)
        for r, m, weight in weights:
            loads[r] += weight * masses[m]
        return loads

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


def halves(layout: Layout, ranges: list[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
    """The widest range in two, with the others narrowed so that cuts along the same ranks can rise."""
    cut = max(range(len(ranges)), key=lambda cut: ranges[cut][1] - ranges[cut][0])
    middle = sum(ranges[cut]) // 2
    for half in (ranges[cut][0], middle), (middle + 1, ranges[cut][1]):
        lows, highs = map(list, zip(*ranges[:cut], half, *ranges[cut + 1 :], strict=True))
        later = list(compress(range(len(ranges)), layout.follows))
        for i in later:
            lows[i] = max(lows[i], lows[i - 1])
        for i in reversed(later):
            highs[i - 1] = min(highs[i - 1], highs[i])
        yield list(zip(lows, highs, strict=True))
