"""Plans, which observe before they decide: rules 11 and 12."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import (
    accumulate,
    compress,
    product,
)
from operator import mul
from typing import Any

from ..arithmetic import ONE, ZERO, binomials, check_memory, common_step
from ..errors import expect, require
from ..fields import index, row_of
from ..records import Open, Optionals, Repeat, Seen, Strategy, Tables, Task, Term
from .free import Free, parted


class Plans(Free):
    """A *cell* is all that a plan has seen, as one number whose digits add up as it sees more.

    From the lowest, they are its start, a digit for each label or optional axis, and what it has observed.
    A point is its cell, and above that the point before it if the plan remembers its batches.
    """

    form: Repeat | Optionals
    layers: int  # the most moves that a plan makes
    totals: list[int]  # what `chances` are over

    def __init__(self, task: Task, tables: Tables, form: Repeat | Optionals, radices: list[int]) -> None:
        super().__init__(task, tables)
        others = [axis for axis in range(len(task.axes)) if axis not in form.axes]
        self.parts = parted(task, others)
        self.count = len(task.decisions)
        check_memory(len(radices), len(radices) * max(radices).bit_length())
        *self.units, self.tally_unit, self.cells = accumulate(radices, mul, initial=len(self.parts))
        self.remembers = isinstance(form, Repeat) and form.sizes is None
        self.root: Open = {}
        self.tally_of: dict[int, int] = {}  # by the highest digit

    def moves(self, point: int, layer: int) -> Sequence[int]:
        """The actions besides the decisions."""
        raise NotImplementedError

    def results(self, action: int) -> tuple[list[int], list[int]]:
        """What each result of a move adds to the cell, and in how many orders it can come about."""
        raise NotImplementedError

    def chances(self, cell: int, factors: dict[int, int], later: dict[int, list[int]]) -> list[int]:
        """Of any one path to the cell, for these measures and times their factors. `later` may hold some."""
        raise NotImplementedError

    def read_point(self, data: Any) -> Seen:
        raise NotImplementedError

    def point(self, seen: Seen) -> int:
        raise NotImplementedError

    def layer(self, seen: Seen) -> int:
        raise NotImplementedError

    def sorting_a_look(self, region: Open, seen: Seen) -> Open:
        return region

    def open_at(self, region: Open, point: int, layer: int) -> list[int]:
        return region[point] if point in region else [*range(self.count), *self.moves(point, layer)]

    def after(self, point: int, action: int) -> Iterator[int]:
        base = (point + 1) * self.cells + point % self.cells if self.remembers else point
        return map(base.__add__, self.results(action)[0])

    def induction(self, term: Term, region: Open) -> Fraction:
        """Rule 11. The least value of a term's linear part, over the plans in the region."""
        shares = {cell: c / self.totals[cell[0]] for cell, c in term.rates.items() if c}
        units = {
            m: common_step([c for (share_outcome, _), c in shares.items() if share_outcome == m])
            for m in {m for m, _ in shares}
        }
        scale = common_step([ONE, *units.values()]).denominator
        factors = {m: int(unit * scale) for m, unit in units.items()}
        weights = [
            [int(shares.get((m, o), 0) / unit) for m, unit in units.items()]
            for o in range(self.task.outcomes)
        ]
        bits = max((f * self.totals[m] for m, f in factors.items()), default=0).bit_length()
        bits += max((abs(w) for row in weights for w in row), default=0).bit_length()
        layers, going = self.reachable(region)
        values: dict[int, int] = {}
        chances: dict[int, list[int]] = {}
        for points, moves in zip(reversed(layers), reversed(going), strict=True):
            cells = {point % self.cells for point in points}
            later = values
            costs = {}
            check_memory(len(cells) * (len(factors) + self.count) + len(moves), bits)
            chances = {cell: self.chances(cell, factors, chances) for cell in cells}
            for cell, cell_chances in chances.items():
                first = self.tally_of.get(cell // self.tally_unit, 0) * self.count
                costs[cell] = [
                    sum(map(mul, row, cell_chances)) for row in weights[first : first + self.count]
                ]
            least = {cell: min(cell_costs) for cell, cell_costs in costs.items()}
            values = {point: least[point % self.cells] for point in points}
            for point, actions in moves.items():
                stops = [costs[point % self.cells][d] for d in region.get(point, ()) if d < self.count]
                sums = [
                    sum(map(mul, self.results(a)[1], map(later.__getitem__, self.after(point, a))))
                    for a in actions
                ]
                values[point] = min(sums + (stops if point in region else [values[point]]))
        return term.constant + Fraction(sum(values.values()), scale)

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

    def rates(self, strategy: Strategy) -> dict[tuple[int, int], Fraction]:
        every = dict.fromkeys(range(len(self.totals)), 1)
        rates = dict[tuple[int, int], Fraction]()
        for stops, scale in self.stops(strategy):
            sums = Counter[tuple[int, int]]()
            for outcome, cell, paths in stops:
                for m, chance in enumerate(self.chances(cell, every, {})):
                    sums[m, outcome] += paths * chance
            check_memory(
                len(sums) + len(rates), scale.bit_length() + max(self.totals, default=0).bit_length()
            )
            for (m, outcome), top in sums.items():
                rates[m, outcome] = rates.get((m, outcome), ZERO) + Fraction(top, scale * self.totals[m])
        return rates

    def ends(self, strategy: Strategy) -> Iterator[tuple[int, Fraction, list[int], list[int]]]:
        for stops, scale in self.stops(strategy):
            for outcome, cell, paths in stops:
                yield outcome, Fraction(paths, scale), *self.seen_at(cell)

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        """The points of X that agree with the cell, and its count of each where an axis is repeated."""
        raise NotImplementedError

    def stops(self, strategy: Strategy) -> Iterator[tuple[list[tuple[int, int, int]], int]]:
        """By layer: outcomes, cells and the paths that stop so, over a scale that grows with the lots."""
        steps = {self.point(seen): lot for seen, lot in strategy.steps.items()}
        paths = dict.fromkeys(range(len(self.parts)), 1)
        scale = 1
        layer = 0
        while paths:
            require(paths.keys() <= steps.keys(), "the plan has no step for a point that it can reach")
            parts = [
                (x, a, n * p if p != 1 else n) for x, n in paths.items() for a, p in steps.pop(x).items()
            ]
            scale *= (
                factor := common_step([ONE, *(n for *_, n in parts if isinstance(n, Fraction))]).denominator
            )
            check_memory(len(parts), scale.bit_length() + max(self.totals, default=0).bit_length())
            paths = {}
            stops = []
            for point, action, share in parts:
                require(
                    action in self.open_at(self.root, point, layer), "the plan takes a step that it may not"
                )
                whole = int(share * factor)
                cell = point % self.cells
                if action < self.count:
                    stops.append((self.tally_of[cell // self.tally_unit] * self.count + action, cell, whole))
                    continue
                for child, orders in zip(self.after(point, action), self.results(action)[1], strict=True):
                    paths[child] = paths.get(child, 0) + whole * orders
                require(len(paths) <= len(steps), "the plan has no step for a point that it can reach")
            yield stops, scale
            layer += 1
        require(not steps, "the plan has a step for a point that it cannot reach")


class Draws(Plans):
    """`repeat`. The digits are the count of each label, and the number of draws."""

    form: Repeat

    def __init__(self, task: Task, tables: Tables, form: Repeat) -> None:
        labels = len(list(task.axes.values())[form.axis])
        super().__init__(task, tables, form, [form.most + 1] * (labels + 1))
        self.form = form
        self.layers = form.batches
        self.known = dict[int, tuple[list[int], list[int]]]()
        self.tally_of = {size: t for t, (size,) in enumerate(form.tallies)}
        self.fixed = [[self.count + bisect_left(form.moves, size)] for size in form.sizes or ()]
        self.root = dict.fromkeys(range(len(self.parts)), self.fixed[0]) if form.forced else {}
        # A start has the chance `masses / total`, and each draw after it `draws / common`.
        rows = [[[table[x] for x in part] for part in self.parts] for table in tables.values]
        self.masses = [list(map(sum, row)) for row in rows]
        rows = [
            [[n // unit for n in row] for row in start_rows for unit in [math.gcd(*row) or 1]]
            for start_rows in rows
        ]
        self.common = [
            common_step([Fraction(1, sum(row) or 1) for row in start_rows]).denominator for start_rows in rows
        ]
        self.draws = [
            [[n * (common // (sum(row) or 1)) for n in row] for row in start_rows]
            for start_rows, common in zip(rows, self.common, strict=True)
        ]
        check_memory(1000 * len(rows), form.most * max(self.common, default=1).bit_length())
        self.totals = [total * n**form.most for total, n in zip(tables.totals, self.common, strict=True)]

    def moves(self, point: int, layer: int) -> Sequence[int]:
        if layer >= self.layers:
            return ()
        left = self.form.most - point % self.cells // self.tally_unit
        return self.fixed[layer] if self.fixed else range(self.count, self.count + left)

    def results(self, action: int) -> tuple[list[int], list[int]]:
        if action not in self.known:
            size = self.form.moves[action - self.count]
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

    def chances(self, cell: int, factors: dict[int, int], later: dict[int, list[int]]) -> list[int]:
        size, start = cell // self.tally_unit, cell % len(self.parts)
        nexts = [later.get(cell + self.tally_unit + unit) for unit in self.units] if later else [None]
        if None not in nexts:  # the next draw has some label
            return list(map(sum, zip(*nexts, strict=True)))
        counts = [cell // unit % (self.form.most + 1) for unit in self.units]
        return [
            math.prod(map(pow, self.draws[m][start], counts))
            * (self.common[m] ** (self.form.most - size) * self.masses[m][start] * factor)
            for m, factor in factors.items()
        ]

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        return self.parts[cell % len(self.parts)], [
            cell // unit % (self.form.most + 1) for unit in self.units
        ]

    def read_point(self, data: Any) -> Seen:
        expect(len(data) > 0, "a point needs its start")
        blocks = tuple(
            tuple(index(n, self.form.most + 1) for n in row_of(b, len(self.units))) for b in data[1:]
        )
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
        return self.tally_of[sum(seen[1][0])] + self.form.forced

    def check_member(self, strategy: Strategy) -> None:
        looks: dict[Any, list[tuple[int, list[int]]]] = {}
        for (start, blocks), lot in strategy.steps.items() if self.task.order else ():
            if blocks:
                looks.setdefault((start, blocks[:-1], sum(blocks[-1])), []).append((blocks[-1][1], list(lot)))
        for look in looks.values():
            kept = self.rising([actions for _, actions in sorted(look)])
            require(all(kept), "the strategy breaks `increasing` or `decreasing`")

    def sorting_a_look(self, region: Open, seen: Seen) -> Open:
        """Rule 12."""
        start, blocks = seen
        if not self.task.order or not blocks:
            return region
        size = sum(blocks[-1])
        layer = self.layer(seen)
        points = [self.point((start, (*blocks[:-1], (size - count, count)))) for count in range(size + 1)]
        kept = self.rising([self.open_at(region, point, layer) for point in points])
        require(all(kept), "a side of a split has no action")
        return region | dict(zip(points, kept, strict=True))

    def rising(self, line: list[list[int]]) -> list[list[int]]:
        """Of the actions at each point of a look, those that some line in order can take."""
        kept = [set[int]() for _ in line]
        sign = 1 if self.task.order[0][1] else -1
        for level in range(1, max(self.count, 2)):  # moves lie between this decision and the one before
            ranks = [
                {a: sign * (2 * a if a < self.count else 2 * level - 1) for a in place} for place in line
            ]
            lowest = list(never_falling([rank.values() for rank in ranks]))
            highest = list(never_falling([[-r for r in rank.values()] for rank in reversed(ranks)]))[::-1]
            for found, line_ranks, low, high in zip(kept, ranks, lowest, highest, strict=True):
                found.update(a for a, rank in line_ranks.items() if low <= rank <= -high)
        return list(map(sorted, kept))


class Tests(Plans):
    """`optional`. The digits are each axis's label from 1, or 0 while it is not seen, and a bit for each."""

    form: Optionals

    def __init__(self, task: Task, tables: Tables, form: Optionals) -> None:
        self.lengths = [len(list(task.axes.values())[axis]) for axis in form.axes]
        super().__init__(task, tables, form, [*(n + 1 for n in self.lengths), 2 ** len(form.axes)])
        self.form = form
        self.layers = len(form.axes)
        self.totals = tables.totals
        self.tally_of = {
            sum(bit << i for i, bit in enumerate(known_tally)): t
            for t, known_tally in enumerate(form.tallies)
        }
        check_memory(self.tally_unit * (len(self.totals) + 4), max(self.totals, default=0).bit_length())
        self.added = [
            [(label + 1) * unit + (self.tally_unit << i) for label in range(length)]
            for i, (unit, length) in enumerate(zip(self.units, self.lengths, strict=True))
        ]
        self.masses = {
            start + sum(digits): [table[x] for table in tables.values]
            for start, part in enumerate(self.parts)
            for x, digits in zip(part, product(*self.added), strict=True)
        }
        for unit, length, batch in zip(self.units, self.lengths, self.added, strict=True):
            for cell in [cell - batch[0] for cell in self.masses if cell // unit % (length + 1) == 1]:
                self.masses[cell] = list(map(sum, zip(*(self.masses[cell + n] for n in batch), strict=True)))

    def moves(self, point: int, layer: int) -> Sequence[int]:
        seen = point // self.tally_unit
        waits = enumerate(self.form.after)
        return [
            self.count + i
            for i, earlier in waits
            if not seen >> i & 1 and all(seen >> b & 1 for b in earlier)
        ]

    def results(self, action: int) -> tuple[list[int], list[int]]:
        return self.added[action - self.count], [1] * self.lengths[action - self.count]

    def chances(self, cell: int, factors: dict[int, int], later: dict[int, list[int]]) -> list[int]:
        return [self.masses[cell][m] * factor for m, factor in factors.items()]

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        digits = [cell // unit % (length + 1) for unit, length in zip(self.units, self.lengths, strict=True)]
        labellings = product(*(range(1, length + 1) for length in self.lengths))
        agree = (all(a in (0, b) for a, b in zip(digits, labelling, strict=True)) for labelling in labellings)
        return list(compress(self.parts[cell % len(self.parts)], agree)), []

    def read_point(self, data: Any) -> Seen:
        start, labels = row_of(data, 2)
        pairs = zip(row_of(labels, len(self.lengths)), self.lengths, strict=True)
        return index(start, len(self.parts)), (tuple(-1 if a is None else index(a, n) for a, n in pairs),)

    def point(self, seen: Seen) -> int:
        return seen[0] + sum(
            batch[label] for batch, label in zip(self.added, seen[1][0], strict=True) if label >= 0
        )

    def layer(self, seen: Seen) -> int:
        return sum(label >= 0 for label in seen[1][0])


def plans_of(task: Task, tables: Tables) -> Plans:
    assert task.plan
    return Draws(task, tables, task.plan) if isinstance(task.plan, Repeat) else Tests(task, tables, task.plan)


def never_falling(ranks: Iterable[Iterable[int]]) -> Iterator[float]:
    """The lowest rank that a line which never falls can have at each point."""
    lowest = -math.inf
    for line_ranks in ranks:
        yield (lowest := min((rank for rank in line_ranks if rank >= lowest), default=math.inf))
