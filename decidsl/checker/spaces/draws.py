"""What a plan can see that draws some axes again and again, in batches."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, product
from operator import mul
from typing import Any

from ..fields import check_memory, common_multiple, expect, get, index, require, row_of
from ..model import Model
from .lines import is_product
from .plans import Open, Plans, Seen


class Draws(Plans):
    """The digits of a cell are the count of each label of each axis, and the number of draws.

    Fixed batches are those of one choice of sizes. A region may have two numbers under the key -k: the
    least number of draws that is still open for the first k of them, and the first that is not.
    """

    def __init__(self, data: Any, model: Model) -> None:
        form = data["plan"]
        written = get(form, "axes", list) if "axes" in form else [get(form, "axis", int)]
        self.axes = [index(axis, len(model.axes)) for axis in written]
        expect(self.axes and self.axes == sorted(set(self.axes)), "the repeated axes must rise")
        self.repeated = self.axes
        self.labels = dict(list(model.axes.items())[axis] for axis in self.axes)
        self.lengths = list(map(len, self.labels.values()))
        self.most: int = get(form, "most", int)
        self.layers = get(form, "batches", int)
        self.forced: bool = get(form, "forced", bool)
        self.is_fixed, self.counts_batches = (form.get(key) is True for key in ("fixed", "counts_batches"))
        expect(0 < self.layers <= self.most, "a plan needs a batch, and a draw for each")
        check_memory(4 * self.most * (self.layers if self.counts_batches else 1), 0)
        sizes = get(form, "sizes", list | None)
        self.sizes = [] if sizes is None else [index(n, self.most + 1) for n in row_of(sizes, self.layers)]
        self.remembers = not self.sizes and not self.is_fixed
        fits = not self.sizes or (all(self.sizes) and sum(self.sizes) == self.most and not self.is_fixed)
        expect(fits, "the sizes of the batches must be above 0 and sum to `most`")
        expect(not self.forced or self.sizes == [self.most], "only one fixed batch can be forced")
        self.move_names = sorted(set(self.sizes or range(1, self.most + 1)))
        self.ends_at = list(accumulate(self.sizes or [1] * self.most, initial=0))
        looks: list[tuple[int, ...]] = [(n,) for n in self.ends_at[self.forced :]]
        if self.counts_batches:
            looks = [(0, 0), *((n, k) for k in range(1, self.layers + 1) for n in range(k, self.most + 1))]
        self.tallies = [(*[size] * len(self.axes), *rest) for size, *rest in looks]
        super().__init__(data, model, [self.most + 1] * (sum(self.lengths) + 1))
        self.modules += ("spaces/draws.py",)
        self.known = dict[int, tuple[list[int], list[int]]]()
        self.root = {start: list(self.moves(start, 0)) for start in range(len(self.parts)) if self.forced}
        # By measure: a start has the probability `masses / total`, and each draw after it `draws / common`.
        self.masses: list[list[int]] = []
        self.draws: list[list[list[int]]] = []
        self.common: list[int] = []
        for measure in model.measures:
            rows = [list(map(measure.at, part)) for part in self.parts]
            require(
                all(is_product(row, self.lengths, mul) for row in rows),
                "the repeated axes are not independent",
            )
            common = common_multiple(sum(row) // math.gcd(*row) for row in rows if any(row))
            self.masses.append(list(map(sum, rows)))
            self.draws.append([[n * common // (sum(row) or 1) for n in row] for row in rows])
            self.common.append(common)
        check_memory(1000 * len(self.common), self.most * max(self.common, default=0).bit_length())
        self.totals = [each.total * n**self.most for each, n in zip(model.measures, self.common, strict=True)]

    def size(self, point: int) -> int:
        return int(point % self.cells // self.tally_unit)

    def move(self, size: int) -> int:
        return self.count + bisect_left(self.move_names, size)

    def moves(self, point: int, layer: int) -> Sequence[int]:
        if layer >= self.layers:
            return ()
        if self.sizes:
            return [self.move(self.sizes[layer])]
        return range(self.count, self.count + self.most - self.size(point))

    def results(self, action: int) -> tuple[list[int], list[int]]:
        if action not in self.known:
            self.known[action] = self.outcomes_of(self.move_names[action - self.count])
        return self.known[action]

    def outcomes_of(self, size: int) -> tuple[list[int], list[int]]:
        """The counts of so many draws as digits, and in how many orders each can come about."""
        found = [(0, size * self.tally_unit, 1)]  # the draws left over, the digits so far, the orders
        for first, last in pairwise(accumulate(self.lengths, initial=0)):
            found = [(size, digits, orders) for _, digits, orders in found]
            for unit in self.units[first : last - 1]:
                check_memory(3 * sum(left + 1 for left, _, _ in found), size * len(self.units).bit_length())
                found = [
                    (left - count, digits + count * unit, orders * ways)
                    for left, digits, orders in found
                    for count, ways in enumerate(binomials(left))
                ]
            found = [(0, digits + left * self.units[last - 1], orders) for left, digits, orders in found]
        return [digits for _, digits, _ in found], [orders for *_, orders in found]

    def tally(self, cell: int, layer: int) -> int:
        return self.tally_positions[(self.size(cell),) * len(self.axes) + (layer,) * self.counts_batches]

    def chance(self, cell: int, m: int) -> int:
        start = cell % len(self.parts)
        undrawn = self.common[m] ** (self.most - self.size(cell))
        drawn: int = math.prod(map(pow, self.draws[m][start], self.seen_at(cell)[1]))
        return drawn * int(undrawn) * self.masses[m][start]

    def counts(self, cell: int) -> list[int]:
        return [cell // unit % (self.most + 1) for unit in self.units]

    def by_axis(self, counts: Sequence[int]) -> list[Sequence[int]]:
        return [counts[first:last] for first, last in pairwise(accumulate(self.lengths, initial=0))]

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        """The cell's points of X and their counts. Any pairing of independent axes' draws will do."""
        paired, *others = map(list, self.by_axis(self.counts(cell)))
        for other in others:
            pairs = product(*(pairwise(accumulate(each, initial=0)) for each in (paired, other)))
            paired = [max(min(b, d) - max(a, c), 0) for (a, b), (c, d) in pairs]
        return self.parts[cell % len(self.parts)], paired

    def read_point(self, data: list[Any]) -> Seen:
        blocks = tuple(tuple(index(n, self.most + 1) for n in row_of(b, len(self.units))) for b in data[1:])
        sizes = [set(map(sum, self.by_axis(block))) for block in blocks]
        fits = len(blocks) <= (self.layers if self.remembers else 1) and all(
            len(n) == 1 and any(n) for n in sizes
        )
        expect(fits and sum(map(max, sizes)) in self.ends_at, "a point is none of the plan's")
        return index(data[0], len(self.parts)), blocks

    def point(self, seen: Seen) -> int:
        point = cell = seen[0]
        for counts in seen[1]:
            cell += sum(map(mul, counts, self.units)) + sum(counts) // len(self.axes) * self.tally_unit
            point = (point + 1) * self.cells * self.remembers + cell
        return point

    def layer(self, seen: Seen, region: Open) -> int:
        if self.remembers or not seen[1]:
            return len(seen[1])
        ends, size = self.settled(region), self.size(self.point(seen))
        require(size in ends, "a split needs a point of batches whose sizes are settled")
        return ends.index(size)

    def open_at(self, region: Open, point: int, layer: int) -> list[int]:
        actions = super().open_at(region, point, layer)
        if not self.is_fixed or not (ends := self.settled(region)):
            return actions
        return [
            a
            for a in actions
            if a < self.count or self.size(point) + a - self.count + 1 in ends[layer + 1 : layer + 2]
        ]

    def settled(self, region: Open) -> list[int]:
        """The draws in all after each batch, from 0; none unless the region has just one choice of them."""
        if not self.is_fixed:
            return self.ends_at
        ends = self.fixed_sizes(region)
        return [sizes[0] for sizes in ends] if all(len(sizes) == 1 for sizes in ends) else []

    def fixed_sizes(self, region: Open) -> list[range]:
        """For each number of batches from 0, the numbers of draws that are open. Each batch has at least
        one."""
        lows, stops = zip(
            [0, 1], *(region.get(-k, [1, self.most + 1]) for k in range(1, self.layers + 1)), strict=True
        )
        rising = accumulate(lows, lambda before, low: max(before + 1, low))
        falling = list(accumulate(stops[::-1], lambda after, stop: min(after - 1, stop)))
        return list(map(range, rising, falling[::-1]))

    def open_sizes(self, region: Open) -> Sequence[Sequence[int]]:
        """The same for any plan: rising, and with all that a plan of the region can then have."""
        if not self.remembers:
            return self.fixed_sizes(region) if self.is_fixed else [[size] for size in self.ends_at]
        actions = {a for start in range(len(self.parts)) for a in self.open_at(region, start, 0)}
        firsts = sorted(a - self.count + 1 for a in actions if a >= self.count)
        return [
            [0],
            firsts,
            *(range(min(firsts, default=self.most) + k, self.most + 1) for k in range(1, self.layers)),
        ]


def binomials(n: int) -> Iterator[int]:
    return accumulate(range(n), lambda before, k: before * (n - k) // (k + 1), initial=1)
