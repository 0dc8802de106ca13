"""Plans that pick which of some optional observations to make, and in what order."""

from collections.abc import Iterator, Sequence
from itertools import compress, product
from typing import Any

from ..fields import check_memory, expect, get, index, row_of
from ..model import Model
from ..style import Style
from .plans import Plans, Seen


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
            for tally in product((0, 1), repeat=self.layers)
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

    def chances(self, cells: list[int], m: int, factor: int, later: dict[int, int]) -> list[int]:
        return [self.masses[cell][m] * factor for cell in cells]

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

    def layer(self, seen: Seen) -> int:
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
