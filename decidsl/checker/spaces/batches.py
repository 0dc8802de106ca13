"""Backward induction over batches of draws.

Where a region leaves every action open, the least cost from a point on rests only on its cell and its layer.
A path goes on with one result of a draw or another, so the cost of a batch is carried back one draw at a
time.
"""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import repeat
from operator import add, itemgetter, mul
from typing import Any

from ..fields import TooLarge, check_memory, get, index, require, whole
from ..model import Model
from ..task import Inequality
from .draws import Draws
from .plans import Losses, Open

Row = list[int]  # a number for each cell of one size: by start, and then in the order of `outcomes_of`
Ahead = dict[
    tuple[int, ...], Row
]  # the cost of going on, by the draws in all after the next batch or batches


class Batches(Draws):
    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        self.modules += ("spaces/batches.py",)
        if not self.sizes:
            self.check_steps()
        self.places = cache(self._places)
        self.children = cache(self._children)
        self.last_chances = cache(self._last_chances)
        self.orders = cache(lambda size: self.outcomes_of(size)[1])
        self.ancestry = cache(self._ancestry)

    def check_steps(self) -> None:
        """Refuses more draws than the solver takes. Each cell has a cost for each size of the next batch."""
        most = whole(os.environ.get("DECIDSL_MAX_PLAN_STEPS", 10_000_000))
        steps = 0
        for size in range(self.most + 1):
            cells = len(self.parts) * math.prod(math.comb(size + n - 1, size) for n in self.lengths)
            steps += cells * (1 + (self.most - size) * (self.layers > 1))
            if steps > most:
                raise TooLarge(f"its plans have over {most} steps; raise DECIDSL_MAX_PLAN_STEPS to go on")

    def may_split(self, node: Any) -> bool:
        """Fixed sizes are not left to chance."""
        return not self.randomized or "batch" in node

    def split(self, region: Open, node: Any) -> list[Open | None]:
        if "batch" not in node:
            return super().split(region, node)
        require(self.is_fixed, "only fixed batches can be split by their sizes")
        batch, level = 1 + index(get(node, "batch", int) - 1, self.layers), get(node, "level", int)
        sizes = self.fixed_sizes(region)[batch]
        return [
            region | {-batch: ends}
            for ends in ([sizes.start, min(level, sizes.stop)], [max(level, sizes.start), sizes.stop])
        ]

    def induction(self, inequality: Inequality, region: Open) -> Fraction | None:
        losses = self.losses(inequality)
        layers = defaultdict(list)
        for layer, sizes in enumerate(ends := self.open_sizes(region)):
            for size in sizes:
                layers[size].append(layer)
        narrowed = self.narrowed_points(region)
        extras: dict[tuple[int, int], int] = defaultdict(
            int
        )  # what narrowed points add to a move before them
        ahead: dict[int, Ahead] = defaultdict(dict)
        values: Ahead = {}
        for size, chances in self.chances(losses):
            for layer in [layer for layer in ahead if layer]:
                is_needed = ends[layer] and size >= ends[layer][0]
                ahead[layer] = {
                    key: self.back(row, size) for key, row in ahead.pop(layer).items() if is_needed
                }
                if not ahead[layer]:
                    del ahead[layer]
            check_memory(len(self.places(size)) * (len(chances) + sum(map(len, ahead.values()))), losses.bits)
            for layer in layers[size]:
                stops = self.stopping(losses, chances, size, layer)
                values = self.cheapest(stops, ahead.get(layer, {}), layer)
                for point, actions in narrowed.get((size, layer * self.remembers), {}).items():
                    place = self.places(size)[point % self.cells]
                    going = {
                        key: row[place] + extras.get((point, self.move(key[0] - size)), 0)
                        for key, row in ahead.get(layer, {}).items()
                    }
                    for d in region.get(self.idle_key(point), ()):
                        actions = [a for a in actions if a == d or a >= self.count]
                        path_chances = [row[place] for row in chances]
                        for key in going:
                            idle = losses.weights[
                                self.tally(key[0] * self.tally_unit, layer + 1) * self.count + d
                            ]
                            going[key] = max(going[key], sum(map(mul, idle, path_chances)))
                    if rise := self.narrow(point, actions, stops, going, values):
                        parent, move, orders, _ = self.ancestry(point)
                        extras[parent, move] += orders * rise
                for key, row in values.items() if layer else ():
                    ahead[layer - 1][size, *key] = row if layer > 1 else self.by_start(row, size)
        least = min(map(sum, values.values()), default=None)
        return None if least is None else inequality.constant + Fraction(least, losses.scale)

    def cheapest(self, stops: list[Row], ahead: Ahead, layer: int) -> Ahead:
        """The least cost from each cell on; for fixed batches, by the sizes that follow."""
        if self.is_fixed and layer < self.layers:
            return {key: list(map(min, row, *stops)) for key, row in ahead.items()}
        return {(): list(map(min, stops[0], *stops, *ahead.values()))}

    def narrow(
        self,
        point: int,
        actions: list[int],
        stops: list[Row],
        going: dict[tuple[int, ...], int],
        values: Ahead,
    ) -> int:
        """Gives a point the least cost of its own actions. If other points share its cell, returns the
        rise."""
        size, is_open = self.size(point), set(actions)
        place = self.places(size)[point % self.cells]
        for key, row in list(values.items()):
            costs = [stops[d][place] for d in is_open.intersection(range(self.count))]
            costs += [
                going[later] for later in ([key] if key else going) if self.move(later[0] - size) in is_open
            ]
            if self.remembers and size:
                return min(costs, default=row[place]) - row[place]
            if costs:
                row[place] = min(costs)
            else:
                del values[key]
        return 0

    def idle_key(self, point: int) -> int:
        """The key for the one decision that a point must make, at once or after one batch, in a region."""
        return -1 - self.layers - point

    def narrowed_points(self, region: Open) -> dict[tuple[int, int], Open]:
        """The narrowed points and those that lead to them, by size and any remembered layer."""
        found: dict[tuple[int, int], Open] = defaultdict(dict)
        keys = (key for key in region if key not in range(-self.layers, 0))
        for point in (key if key >= 0 else self.idle_key(key) for key in keys):
            if not self.remembers:
                found[self.size(point), 0][point] = region[point]
                continue
            layer = self.ancestry(point)[3] if self.size(point) else 0
            while layer >= 0 and point not in found[self.size(point), layer]:
                found[self.size(point), layer][point] = self.open_at(region, point, layer)
                point, layer = point // self.cells - 1, layer - 1
        return found

    def _ancestry(self, point: int) -> tuple[int, int, int, int]:
        """The point before it, the move from there, the orders of its last batch, and its layer."""
        parent = point // self.cells - 1
        size = self.size(point) - self.size(parent)
        orders = self.orders(size)[self.places(size)[point % self.cells - parent % self.cells]]
        return parent, self.move(size), orders, 1 + (self.ancestry(parent)[3] if self.size(parent) else 0)

    def stopping(self, losses: Losses, chances: Sequence[Row], size: int, layer: int) -> list[Row]:
        """The cost of stopping at each cell of that size, by decision."""
        first = self.tally(size * self.tally_unit, layer) * self.count if size or not self.forced else 0
        nothing = [0] * len(self.places(size))
        return [
            summed(
                [map(mul, row, repeat(w)) for w, row in zip(weights, chances, strict=True) if w] or [nothing]
            )
            for weights in losses.weights[first : first + self.count]
        ]

    def chances(self, losses: Losses) -> Iterator[tuple[int, list[Row]]]:
        """For each size from the greatest, the chances of one path times the factor, by measure."""
        check_memory(len(self.places(self.most)) * (self.most + len(losses.factors)), 0)
        rows = [[chance * factor for chance in self.last_chances(m)] for m, factor in losses.factors.items()]
        for size in range(self.most, -1, -1):
            yield size, rows
            rows = [self.back(row, size - 1) for row in rows if size]

    def back(self, row: Row, size: int) -> Row:
        """For each cell of that size, the sum over the results of one more draw."""
        return summed([child(row)[:-1] for child in self.children(size)])

    def by_start(self, row: Row, size: int) -> Row:
        """The sum over all paths."""
        orders = self.orders(size)
        return [
            sum(map(mul, orders, row[first : first + len(orders)]))
            for first in range(0, len(row), len(orders))
        ]

    def _places(self, size: int) -> dict[int, int]:
        digits = self.outcomes_of(size)[0]
        check_memory(2 * len(digits) * len(self.parts), 0)
        cells = (start + each for start in range(len(self.parts)) for each in digits)
        return {cell: place for place, cell in enumerate(cells)}

    def _children(self, size: int) -> list[Any]:
        """For each result of a draw, a getter of the next cells. It picks one more, to give a tuple."""
        later = self.places(size + 1)
        return [
            itemgetter(*[later[cell + one] for cell in self.places(size)], 0)
            for one in self.outcomes_of(1)[0]
        ]

    def _last_chances(self, m: int) -> Row:
        return [self.chance(cell, m) for cell in self.places(self.most)]


def summed(rows: Sequence[Any]) -> Row:
    return list(reduce(lambda left, right: map(add, left, right), rows))
