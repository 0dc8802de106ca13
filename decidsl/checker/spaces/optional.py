"""Plans that pick which of some optional observations to make, and in what order."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import compress, groupby, product, repeat
from operator import add, mul
from typing import Any

from ..fields import check_memory, expect, get, index, row_of
from ..model import Model
from ..style import Style
from ..task import Inequality
from .plans import Open, Plans, Seen


class Optionals(Plans):
    """The digits of a cell are each axis's label from 1, or 0 while it is not seen, and a bit for each
    axis."""

    def __init__(self, data: Any, model: Model) -> None:
        self.axes = self.move_names = [
            index(axis, len(model.axes)) for axis in get(data["plan"], "axes", list)
        ]
        expect(self.axes and self.axes == sorted(set(self.axes)), "the optional axes must rise")
        expect(not get(data, "order", list), "optional observations allow no order")
        self.layers = len(self.axes)
        check_memory(2**self.layers, 64 * self.layers)
        after = row_of(get(data["plan"], "after", list), self.layers)
        expect(all(isinstance(earlier, list) for earlier in after), "`after` needs a list for each axis")
        self.waits = [[index(b, self.layers) for b in earlier] for earlier in after]
        self.tallies = [
            tally
            for tally in (bits[::-1] for bits in product((0, 1), repeat=self.layers))
            if all(tally[b] for earlier in compress(self.waits, tally) for b in earlier)
        ]
        self.lengths = [len(list(model.axes.values())[axis]) for axis in self.axes]
        super().__init__(data, model, [*(n + 1 for n in self.lengths), 2**self.layers])
        self.modules += ("spaces/optional.py",)
        self.totals = [measure.total for measure in model.measures]
        self.tally_of = {
            sum(bit << i for i, bit in enumerate(tally)): t for t, tally in enumerate(self.tallies)
        }
        check_memory(self.tally_unit * (len(self.totals) + 4), max(self.totals, default=0).bit_length())
        self.added = [
            [(label + 1) * unit + (self.tally_unit << i) for label in range(length)]
            for i, (unit, length) in enumerate(zip(self.units, self.lengths, strict=True))
        ]
        self.masses = {
            start + sum(digits): [measure.at(x) for measure in model.measures]
            for start, part in enumerate(self.parts)
            for x, digits in zip(part, product(*self.added), strict=True)
        }
        for unit, length, batch in zip(self.units, self.lengths, self.added, strict=True):
            for cell in [cell - batch[0] for cell in self.masses if cell // unit % (length + 1) == 1]:
                self.masses[cell] = list(map(sum, zip(*(self.masses[cell + n] for n in batch), strict=True)))

    def moves(self, point: int, layer: int) -> Sequence[int]:
        seen = point // self.tally_unit
        return [
            self.count + i
            for i, earlier in enumerate(self.waits)
            if not seen >> i & 1 and all(seen >> b & 1 for b in earlier)
        ]

    def results(self, action: int) -> tuple[list[int], list[int]]:
        return self.added[action - self.count], [1] * self.lengths[action - self.count]

    def chance(self, cell: int, m: int) -> int:
        return self.masses[cell][m]

    def tally(self, cell: int, layer: int) -> int:
        return self.tally_of[cell // self.tally_unit]

    def induction(self, inequality: Inequality, region: Open) -> Fraction:
        factors, weights, scale, bits = self.losses(inequality)
        layers, going = self.reachable(region)
        values: dict[int, int] = {}
        for points, moves in zip(reversed(layers), reversed(going), strict=True):
            cells = sorted({point % self.cells for point in points})
            check_memory(len(cells) * (len(factors) + self.count) + len(moves), bits)
            chances = [
                {cell: self.chance(cell, m) * factor for cell in cells} for m, factor in factors.items()
            ]
            costs = self.stopping_costs(cells, chances, weights)
            later_value = values.__getitem__
            values = {point: min(costs[point % self.cells]) for point in points}
            for point, actions in moves.items():
                stops = region.get(point)
                options = (
                    [values[point]]
                    if stops is None
                    else [costs[point % self.cells][d] for d in stops if d < self.count]
                )
                for action in actions:
                    options.append(sum(map(later_value, self.after(point, action))))
                values[point] = min(options)
        return inequality.constant + Fraction(sum(values.values()), scale)

    def stopping_costs(
        self, cells: list[int], chances: list[dict[int, int]], weights: list[list[int]]
    ) -> dict[int, tuple[int, ...]]:
        """What each decision costs at each cell. `weights` are by outcome, and then like `chances` by
        measure."""
        costs: dict[int, tuple[int, ...]] = {}
        for digit, run in groupby(cells, lambda cell: cell // self.tally_unit):
            alike = list(run)
            first = self.tally_of[digit] * self.count
            columns = []
            for row in weights[first : first + self.count]:
                column = [0] * len(alike)
                for weight, known in compress(zip(row, chances, strict=True), row):
                    column = list(map(add, column, map(mul, map(known.__getitem__, alike), repeat(weight))))
                columns.append(column)
            costs.update(zip(alike, zip(*columns, strict=True), strict=True))
        return costs

    def reachable(self, region: Open) -> tuple[list[set[int]], list[dict[int, Sequence[int]]]]:
        """The points of each layer; and the open moves of those that have any, or have lost any action."""
        layers = [set(range(len(self.parts)))]
        going = list[dict[int, Sequence[int]]]()
        held = 0
        while points := layers[-1]:
            layer = len(going)
            reached = set[int]()
            moves = {point: self.moves(point, layer) for point in points} if layer < self.layers else {}
            moves |= {
                point: [a for a in region[point] if a >= self.count] for point in points & region.keys()
            }
            for point, actions in moves.items():
                for action in actions:
                    reached.update(self.after(point, action))
                if len(reached) > 1_000_000:
                    check_memory(held + 4 * len(reached), point.bit_length())
            check_memory(held := held + 4 * len(reached), max(points).bit_length())
            layers.append(reached)
            going.append(moves)
        return layers[:-1], going

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        digits = [cell // unit % (length + 1) for unit, length in zip(self.units, self.lengths, strict=True)]
        labellings = product(*(range(1, length + 1) for length in self.lengths))
        agree = (all(a in (0, b) for a, b in zip(digits, labelling, strict=True)) for labelling in labellings)
        return list(compress(self.parts[cell % len(self.parts)], agree)), []

    def read_point(self, data: list[Any]) -> Seen:
        start, labels = row_of(data, 2)
        pairs = zip(row_of(labels, len(self.lengths)), self.lengths, strict=True)
        return index(start, len(self.parts)), (tuple(-1 if a is None else index(a, n) for a, n in pairs),)

    def point(self, seen: Seen) -> int:
        return seen[0] + sum(
            batch[label] for batch, label in zip(self.added, seen[1][0], strict=True) if label >= 0
        )

    def layer(self, seen: Seen, region: Open) -> int:
        return sum(label >= 0 for label in seen[1][0])

    def scope(self) -> str:
        names = [list(self.model.axes)[axis] for axis in self.axes]
        waits = (
            " after " * bool(earlier) + " and ".join(names[b] for b in earlier) for earlier in self.waits
        )
        listed = "; ".join(name + wait for name, wait in zip(names, waits, strict=True))
        return f"{super().scope()}any of these observations, in an order that it picks ({listed})"

    def conditions(self, style: Style) -> Iterator[str]:
        yield from ()

    def seen_text(self, seen: Seen) -> str:
        axes = list(self.model.axes.items())
        known = [(*axes[axis], i) for axis, i in zip(self.axes, seen[1][0], strict=True) if i >= 0]
        return ", ".join(f"{name} is `{labels[i]}`" for name, labels, i in known) or "at first"

    def move_text(self, name: int) -> str:
        return f"observe {list(self.model.axes)[name]}"
