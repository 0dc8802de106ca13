"""Plans, which observe before they decide. `repeat.py` and `optional.py` say what they may observe."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate
from operator import mul, sub
from typing import Any, NamedTuple

from ..fields import check_memory, common_multiple, expect, get, require, row_of, shares, whole
from ..model import Model
from ..style import Style, counted
from ..task import End, Inequality, Masses, Space, Task
from .lines import points_by
from .partitions import common_step

Seen = tuple[int, tuple[tuple[int, ...], ...]]  # a point as written: its start, and its counts or labels
Plan = dict[Seen, dict[int, Fraction]]  # at each point that it reaches, the probabilities of its actions
Open = dict[int, list[int]]  # a region: the actions that are still open, at those points that have lost any


class Losses(NamedTuple):
    """A path to an outcome costs Σ weights[outcome][i] · factor · chance / scale, over the measures in
    turn."""

    factors: dict[int, int]
    weights: list[list[int]]
    scale: int
    bits: int


class Plans(Space):
    """The axes that a plan need not observe are seen first, and their labelling is its *start*. The *actions*
    are the decisions and then the moves. An *outcome* is a decision after a *tally*, which says how often
    each axis was observed.

    A *cell* is all that a plan has seen, as one number whose digits add up as it sees more. From the lowest,
    they are its start, a digit for each label or optional axis, and what it has observed. A *point* is its
    cell, and above that the point before it if the plan remembers its batches.
    """

    axes: list[int]  # that it may observe
    tallies: Sequence[tuple[int, ...]]
    move_names: list[int]  # a batch's size, or an axis
    layers: int  # the most moves that a plan makes
    totals: list[int]  # what `chances` are over
    remembers = False

    def __init__(self, data: Any, model: Model, radices: list[int]) -> None:
        super().__init__(data, model)
        others = (data.get(key) for key in ("shape", "otherwise", "continuous"))
        expect(not any(others), "a plan has no shape, `otherwise` or continuous axis")
        self.noun = "plan" if self.randomized else "deterministic plan"
        self.modules = "spaces/plans.py", "spaces/lines.py", "spaces/partitions.py"
        self.root: Open = {}
        self.count = len(model.decisions)
        self.outcomes = self.count * len(self.tallies)
        self.tally_positions = {tally: t for t, tally in enumerate(self.tallies)}
        check_memory(self.outcomes * (len(model.measures) + 2), 0)
        check_memory(len(model.measures) * model.points, 0)
        check_memory(len(radices), len(radices) * max(radices).bit_length())
        self.parts = points_by(model, set(range(len(model.axes))) - set(self.axes))
        *self.units, self.tally_unit, self.cells = accumulate(radices, mul, initial=len(self.parts))

    @abstractmethod
    def moves(self, point: int, layer: int) -> Sequence[int]:
        """The actions besides the decisions."""

    @abstractmethod
    def results(self, action: int) -> tuple[list[int], list[int]]:
        """What each result of a move adds to the cell, and in how many orders it can come about."""

    @abstractmethod
    def chance(self, cell: int, m: int) -> int:
        """The probability of any one path to the cell, under measure m."""

    @abstractmethod
    def tally(self, cell: int, layer: int) -> int: ...

    @abstractmethod
    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        """The points of X that agree with the cell, and its count of each where an axis is repeated."""

    @abstractmethod
    def read_point(self, data: list[Any]) -> Seen: ...

    @abstractmethod
    def point(self, seen: Seen) -> int: ...

    @abstractmethod
    def layer(self, seen: Seen, region: Open) -> int:
        """How many moves lead to it."""

    @abstractmethod
    def seen_text(self, seen: Seen) -> str: ...

    @abstractmethod
    def move_text(self, name: int) -> str: ...

    def propagate_order(self, region: Open, seen: Seen) -> Open | None:
        """Closes what an order rules out, after a split at this point."""
        return region

    def outcome(self, fields: list[Any]) -> int:
        decision, times = row_of(fields, 2)
        tally = tuple(map(whole, row_of(times, len(self.tallies[0]))))
        expect(tally in self.tally_positions, "a rate names times that the plan cannot have")
        return self.tally_positions[tally] * self.count + super().outcome([decision])

    def member(self, task: Task, data: Any) -> Plan:
        """Reads a plan. `stops` checks that its steps are open, and are just those that it reaches."""
        actions = {name: a for a, name in enumerate([*self.model.decisions, *self.move_names])}
        plan: Plan = {}
        for point, step in (row_of(row, 2) for row in get(data, "steps", list)):
            expect(isinstance(point, list) and point, "a point needs its start")
            seen = self.read_point(point)
            expect(seen not in plan, "a point has two steps")
            pairs = [row_of(pair, 2) for pair in step] if isinstance(step, list) else [[step, "1"]]
            known = all(type(name) in (str, int) and name in actions for name, _ in pairs)
            expect(known, "a step is neither a decision nor a move")
            plan[seen] = {a: p for a, p in shares({actions[name]: p for name, p in pairs}).items() if p}
            expect(len(plan[seen]) == len(pairs), "a randomized step lists each of its actions once")
            require(
                self.randomized or len(pairs) == 1, "the plan is randomized, but the task does not allow it"
            )
        return plan

    def narrowed(self, region: Open, inequality: Inequality, node: Any) -> Open | None:
        least = self.induction(inequality, region)
        return None if least is None or least > 0 or (least == 0 and inequality.strict) else region

    def split(self, region: Open, node: Any) -> list[Open | None]:
        """At the node's point, a plan takes an action before its level, or else one from there on. A plan
        that never gets there can be given one."""
        point = get(node, "point", list)
        expect(point, "a split's point needs its start")
        seen = self.read_point(point)
        level = get(node, "level", int)
        actions = self.open_at(region, self.point(seen), self.layer(seen, region))
        sides = [a for a in actions if a < level], [a for a in actions if a >= level]
        return [
            self.propagate_order(region | {self.point(seen): side}, seen) if side else None for side in sides
        ]

    def open_at(self, region: Open, point: int, layer: int) -> list[int]:
        return region[point] if point in region else [*range(self.count), *self.moves(point, layer)]

    def after(self, point: int, action: int) -> Iterator[int]:
        base = (point + 1) * self.cells + point % self.cells if self.remembers else point
        return map(base.__add__, self.results(action)[0])

    @abstractmethod
    def induction(self, inequality: Inequality, region: Open) -> Fraction | None:
        """The least value of the inequality's left side, times its scale, over the region; None if that is
        empty.

        Every path to a cell has the same probability. So the least cost of one path from a point on is the
        least of each open decision's cost, and of each open move's sum over its results. A randomized step
        costs a mean of those, so it does no better.
        """

    def losses(self, inequality: Inequality) -> Losses:
        shares = {rate: Fraction(c, self.totals[rate[0]]) for rate, c in inequality.rates.items() if c}
        units = {
            m: common_step([c for (measure, _), c in shares.items() if measure == m])
            for m in {m for m, _ in shares}
        }
        scale = common_multiple(unit.denominator for unit in units.values())
        factors = {m: int(unit * scale) for m, unit in units.items()}
        weights = [
            [int(shares.get((m, o), 0) / unit) for m, unit in units.items()] for o in range(self.outcomes)
        ]
        bits = max((f * self.totals[m] for m, f in factors.items()), default=0).bit_length()
        bits += max((abs(w) for row in weights for w in row), default=0).bit_length()
        return Losses(factors, weights, scale, bits)

    def rates(self, strategy: Plan) -> Masses:
        tops: Counter[tuple[int, int]] = Counter()
        before = 1
        for stops, scale in self.stops(strategy):
            check_memory(len(tops) + len(stops) * len(self.totals), (scale * max(self.totals)).bit_length())
            if scale != before:
                tops = Counter({rate: top * (scale // before) for rate, top in tops.items()})
                before = scale
            for m in range(len(self.totals)):
                for outcome, cell, paths in stops:
                    tops[m, outcome] += paths * self.chance(cell, m)
        return Masses(tops, [before * total for total in self.totals])

    def ends(self, strategy: Plan) -> Iterator[End]:
        for stops, scale in self.stops(strategy):
            for outcome, cell, paths in stops:
                yield outcome, Fraction(paths, scale), *self.seen_at(cell)

    def stops(self, strategy: Plan) -> Iterator[tuple[list[tuple[int, int, int]], int]]:
        """By layer: outcomes, cells and the paths that stop so, over a scale that grows with each randomized
        step."""
        steps = {self.point(seen): lot for seen, lot in strategy.items()}
        paths = dict.fromkeys(range(len(self.parts)), 1)
        scale = 1
        layer = 0
        while paths:
            require(paths.keys() <= steps.keys(), "the plan has no step for a point that it can reach")
            parts = [
                (x, a, n * p if p != 1 else n) for x, n in paths.items() for a, p in steps.pop(x).items()
            ]
            factor = common_multiple(n.denominator for *_, n in parts)
            scale *= factor
            check_memory(len(parts), scale.bit_length() + max(self.totals, default=0).bit_length())
            paths = {}
            stops = []
            for point, action, share in parts:
                require(
                    action in self.open_at(self.root, point, layer), "the plan takes a step that it may not"
                )
                reaching = int(share * factor)
                cell = point % self.cells
                if action < self.count:
                    stops.append((self.tally(cell, layer) * self.count + action, cell, reaching))
                    continue
                for child, orders in zip(self.after(point, action), self.results(action)[1], strict=True):
                    paths[child] = paths.get(child, 0) + reaching * orders
                check_memory(4 * len(paths), 0)
            yield stops, scale
            layer += 1
        require(not steps, "the plan has a step for a point that it cannot reach")

    def scope(self) -> str:
        first = [name for axis, name in enumerate(self.model.axes) if axis not in self.axes]
        return f"{' and '.join(first)}, and then " * bool(first)

    def strategy_lines(self, strategy: Plan, style: Style) -> Iterator[str]:
        texts = [
            *(f"decide {label}" for label in self.model.decisions),
            *map(self.move_text, self.move_names),
        ]
        if style.full:
            yield "- It acts so:"
            for seen, step in strategy.items():
                chances = ", ".join(f"{texts[a]} {style.number(p)}" for a, p in step.items())
                action = texts[min(step)] if len(step) == 1 else f"at random ({chances})"
                yield f"    {self.start_text(seen[0])}{self.seen_text(seen)}: {action}"
            return
        made = Counter(min(*step, self.count) if len(step) == 1 else -1 for step in strategy.values())
        labels = {-1: "acts at random", self.count: "observes"}
        labels |= {d: f"decides {label}" for d, label in enumerate(self.model.decisions)}
        counts = ", ".join(f"{labels[a]} at {made[a]:,}" for a in sorted(made, key=lambda a: (a < 0, a)))
        yield f"- It reaches {counted(len(strategy), 'point')}, and {counts} of them; `--full` lists them."

    def start_text(self, start: int) -> str:
        texts = []
        for axis, (name, labels) in reversed(list(enumerate(self.model.axes.items()))):
            if axis not in self.axes:
                start, position = divmod(start, len(labels))
                texts.append(f"{name} is `{labels[position]}`, ")
        return "".join(reversed(texts))

    def summands(self, row: list[Fraction], given: str) -> tuple[list[Fraction], list[tuple[Fraction, str]]]:
        """As expected times and probabilities of decisions, if the weights are a sum of those."""
        calls = [f"times({list(self.model.axes)[axis]})" for axis in self.axes]
        calls += [f"batches({list(self.model.axes)[self.axes[0]]})"] * (len(self.tallies[0]) - len(calls))
        rows = {tally: row[t * self.count : (t + 1) * self.count] for t, tally in enumerate(self.tallies)}
        first = self.tallies[0]
        slopes = [Fraction(0)] * len(calls)
        for tally in sorted(self.tallies, key=sum):  # each brings at most one axis that has no slope yet
            steps = list(map(sub, tally, first))
            rise = rows[tally][0] - rows[first][0] - sum(map(mul, slopes, steps))
            for i in [i for i, step in enumerate(steps) if step and not slopes[i] and rise][:1]:
                slopes[i] = rise / steps[i]
        rests = {tuple(c - sum(map(mul, slopes, tally)) for c in weights) for tally, weights in rows.items()}
        if len(rests) == 1:
            return list(rests.pop()), [
                (c, f"E({call} | {given})") for c, call in zip(slopes, calls, strict=True) if c
            ]
        parts = []
        for tally, weights in rows.items():
            times = " and ".join(f"{call} = {n}" for call, n in zip(calls, tally, strict=True))
            events = [f"{times} and decide {label}" for label in self.model.decisions]
            labelled = zip(weights, events if len(set(weights)) > 1 else [times], strict=False)
            parts += [(c, f"P({event} | {given})") for c, event in labelled if c]
        return [Fraction(0)] * self.count, parts
