"""Plans that draw one axis again and again, in batches."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from operator import mul
from typing import Any

from ..fields import check_memory, common_multiple, expect, get, index, require, row_of
from ..model import Model
from ..style import Style, counted
from ..task import Task
from .plans import Open, Plan, Plans, Seen


class Repeat(Plans):
    """The digits of a cell are the count of each label, and the number of draws."""

    repeats = True

    def __init__(self, data: Any, model: Model) -> None:
        form = data["plan"]
        self.axis = index(get(form, "axis", int), len(model.axes))
        self.name, self.labels = list(model.axes.items())[self.axis]
        self.most: int = get(form, "most", int)
        self.layers = get(form, "batches", int)
        self.forced: bool = get(form, "forced", bool)
        expect(0 < self.layers <= self.most, "a plan needs a batch, and a draw for each")
        check_memory(4 * self.most, 0)
        sizes = get(form, "sizes", list | None)
        self.remembers = sizes is None  # a plan that picks its sizes knows the counts of each batch
        self.sizes = [] if self.remembers else [index(n, self.most + 1) for n in row_of(sizes, self.layers)]
        fits = self.remembers or (all(self.sizes) and sum(self.sizes) == self.most)
        expect(fits, "the sizes of the batches must be above 0 and sum to `most`")
        expect(not self.forced or self.sizes == [self.most], "only one fixed batch can be forced")
        self.axes = [self.axis]
        self.move_names = sorted(set(self.sizes or range(1, self.most + 1)))
        self.tallies = [(n,) for n in accumulate(self.sizes or [1] * self.most, initial=0)][self.forced :]
        super().__init__(data, model, [self.most + 1] * (len(self.labels) + 1))
        self.modules += ("spaces/repeat.py",)
        self.order = [(get(t, "axis", int), get(t, "increasing", bool)) for t in get(data, "order", list)]
        fits = [axis for axis, _ in self.order] == self.axes and len(self.labels) == 2 and not self.randomized
        expect(fits or not self.order, "an order needs a deterministic plan, and draws of two labels")
        self.known = dict[int, tuple[list[int], list[int]]]()
        self.tally_of = {size: t for t, (size,) in enumerate(self.tallies)}
        self.fixed = [[self.count + bisect_left(self.move_names, size)] for size in self.sizes]
        self.root = dict.fromkeys(range(len(self.parts)), self.fixed[0]) if self.forced else {}
        # By measure: a start has the probability `masses / total`, and each draw after it `draws / common`.
        self.masses: list[list[int]] = []
        self.draws: list[list[list[int]]] = []
        self.common: list[int] = []
        for measure in model.measures:
            rows = [list(map(measure.at, part)) for part in self.parts]
            common = common_multiple(sum(row) // math.gcd(*row) for row in rows if any(row))
            self.masses.append(list(map(sum, rows)))
            self.draws.append([[n * common // (sum(row) or 1) for n in row] for row in rows])
            self.common.append(common)
        check_memory(1000 * len(self.common), self.most * max(self.common).bit_length())
        self.totals = [each.total * n**self.most for each, n in zip(model.measures, self.common, strict=True)]

    def moves(self, point: int, layer: int) -> Sequence[int]:
        if layer >= self.layers:
            return ()
        left = self.most - point % self.cells // self.tally_unit
        return self.fixed[layer] if self.fixed else range(self.count, self.count + left)

    def results(self, action: int) -> tuple[list[int], list[int]]:
        if action not in self.known:
            size = self.move_names[action - self.count]
            found = [(size, size * self.tally_unit, 1)]  # the draws left over, the digits so far, the orders
            for unit in self.units[:-1]:
                check_memory(3 * sum(left + 1 for left, _, _ in found), size * len(self.units).bit_length())
                found = [
                    (left - count, digits + count * unit, orders * ways)
                    for left, digits, orders in found
                    for count, ways in enumerate(binomials(left))
                ]
            self.known[action] = [n + left * self.units[-1] for left, n, _ in found], [n for *_, n in found]
        return self.known[action]

    def chances(self, cells: list[int], m: int, factor: int, later: dict[int, int]) -> list[int]:
        """A path goes on with one label or another, so its chance is the sum of theirs, if those are
        known."""
        nexts = [list(map(later.get, map((self.tally_unit + unit).__add__, cells))) for unit in self.units]
        return [
            self.chance(cell, m) * factor if None in longer else sum(longer)
            for cell, longer in zip(cells, zip(*nexts, strict=True), strict=True)
        ]

    def chance(self, cell: int, m: int) -> int:
        start = cell % len(self.parts)
        counts = self.seen_at(cell)[1]
        undrawn = self.common[m] ** (self.most - sum(counts))
        drawn: int = math.prod(map(pow, self.draws[m][start], counts))
        return drawn * int(undrawn) * self.masses[m][start]

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        return self.parts[cell % len(self.parts)], [cell // unit % (self.most + 1) for unit in self.units]

    def read_point(self, data: list[Any]) -> Seen:
        blocks = tuple(tuple(index(n, self.most + 1) for n in row_of(b, len(self.units))) for b in data[1:])
        sizes = list(map(sum, blocks))
        fits = len(blocks) <= (self.layers if self.remembers else 1) and all(sizes)
        expect(fits and (not blocks or sum(sizes) in self.tally_of), "a point is none of the plan's")
        return index(data[0], len(self.parts)), blocks

    def point(self, seen: Seen) -> int:
        point = cell = seen[0]
        for counts in seen[1]:
            cell += sum(map(mul, counts, self.units)) + sum(counts) * self.tally_unit
            point = (point + 1) * self.cells * self.remembers + cell
        return point

    def layer(self, seen: Seen) -> int:
        if self.remembers or not seen[1]:
            return len(seen[1])
        return self.tally_of[sum(seen[1][0])] + self.forced

    def member(self, task: Task, data: Any) -> Plan:
        """A *look* is the points that differ only in the last count of the second label. Along each look that
        the plan reaches, its decisions never fall, and its moves fit between two neighbouring decisions."""
        plan = super().member(task, data)
        looks: dict[Any, list[tuple[int, list[int]]]] = {}
        for (start, blocks), step in plan.items() if self.order else ():
            if blocks:
                looks.setdefault((start, blocks[:-1], sum(blocks[-1])), []).append(
                    (blocks[-1][1], list(step))
                )
        for look in looks.values():
            kept = self.rising([actions for _, actions in sorted(look)])
            require(all(kept), "the strategy breaks `increasing` or `decreasing`")
        return plan

    def sorting(self, region: Open, seen: Seen) -> Open:
        """A point that a plan does not reach can copy a neighbour, with no change to any rate. So if there is
        a rival, one keeps the order at all points, and an action that no such line has can be closed."""
        start, blocks = seen
        if not self.order or not blocks:
            return region
        size = sum(blocks[-1])
        layer = self.layer(seen)
        points = [self.point((start, (*blocks[:-1], (size - count, count)))) for count in range(size + 1)]
        kept = self.rising([self.open_at(region, point, layer) for point in points])
        return region | dict(zip(points, kept, strict=True))

    def rising(self, line: list[list[int]]) -> list[list[int]]:
        """Of the actions at each point of a look, those that some line in order can take."""
        kept = [set[int]() for _ in line]
        sign = 1 if self.order[0][1] else -1
        for level in range(1, max(self.count, 2)):  # moves lie between this decision and the one before
            ranks = [
                {a: sign * (2 * a if a < self.count else 2 * level - 1) for a in place} for place in line
            ]
            lowest = list(never_falling([rank.values() for rank in ranks]))
            highest = list(never_falling([[-r for r in rank.values()] for rank in reversed(ranks)]))[::-1]
            for found, line_ranks, low, high in zip(kept, ranks, lowest, highest, strict=True):
                found.update(a for a, rank in line_ranks.items() if low <= rank <= -high)
        return list(map(sorted, kept))

    def scope(self) -> str:
        draws = f"{counted(self.most, 'independent draw')} of {self.name}"
        if self.forced:
            return f"{super().scope()}the counts of {draws}"
        if self.remembers:
            batches = (
                f"up to {self.layers:,} batches whose sizes" if self.layers > 1 else "one batch whose size"
            )
            return f"{super().scope()}the counts of up to {draws}, in {batches} it picks"
        runs = [(size, len(list(run))) for size, run in groupby(self.sizes)]
        sizes = ", ".join(
            f"{size} ({times:,} times)" if times > 2 else ", ".join([str(size)] * times)
            for size, times in runs
        )
        batches = "one at a time" if self.layers == self.most else f"in batches of {sizes}"
        return f"{super().scope()}the counts of up to {draws}, {batches}"

    def conditions(self, style: Style) -> Iterator[str]:
        for _, increasing in self.order:
            along = f"the count of `{self.labels[1]}` at a look, and it goes on only between decisions"
            yield f"the decision never {'falls' if increasing else 'rises'} along {along}"

    def seen_text(self, seen: Seen) -> str:
        batches = (
            ", ".join(
                f"{n} with {self.name} = `{label}`" for n, label in zip(counts, self.labels, strict=True)
            )
            for counts in seen[1]
        )
        return f"after {'; then '.join(batches)}" if seen[1] else "at first"

    def move_text(self, name: int) -> str:
        return f"draw {name:,}"


def binomials(n: int) -> Iterator[int]:
    return accumulate(range(n), lambda before, k: before * (n - k) // (k + 1), initial=1)


def never_falling(ranks: Iterable[Iterable[int]]) -> Iterator[float]:
    """The lowest rank that a line which never falls can have at each point."""
    lowest = -math.inf
    for line_ranks in ranks:
        yield (lowest := min((rank for rank in line_ranks if rank >= lowest), default=math.inf))
