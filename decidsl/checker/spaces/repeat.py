"""Plans under `repeat`, and their order.

A *look* is the points that differ only in their last counts. With `increasing`, the decisions of a look never
fall along the count of an axis's second label, and its moves fit between two neighbouring decisions. A batch
is *idle* if every result leads straight to one decision. The order must then also hold with that decision in
its place.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from itertools import groupby
from typing import Any

from ..fields import expect, get, require
from ..model import Model
from ..style import Style, counted
from ..task import Inequality, Rivals, Space, Task
from .batches import Batches
from .plans import Open, Plan, Seen

Ranks = Mapping[int, Collection[int]]  # those that each of some points of a look may have


class Repeat(Batches):
    rivals: Rivals | None = None

    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        self.modules += ("spaces/repeat.py",)
        self.order = [(get(t, "axis", int), get(t, "increasing", bool)) for t in get(data, "order", list)]
        self.counts_idle = data["plan"].get("idle") is True
        binary = [axis for axis, length in zip(self.axes, self.lengths, strict=True) if length == 2]
        fits = len(self.order) == len(dict(self.order).keys() & binary) and not self.randomized
        expect(fits or not self.order, "an order needs a deterministic plan, and draws of two labels")
        self.rises = []  # what a cell gains as one count moves with its order
        for axis, increasing in self.order:
            first = sum(self.lengths[: self.axes.index(axis)])
            self.rises.append((self.units[first + 1] - self.units[first]) * (1 if increasing else -1))

    def member(self, task: Task, data: Any) -> Plan:
        plan = super().member(task, data)
        steps = {self.point(seen): list(step) for seen, step in plan.items()}
        if self.is_fixed:
            sizes = {(self.size(x), a) for x, actions in steps.items() for a in actions if a >= self.count}
            require(len(sizes) == len(dict(sizes)), "the sizes of fixed batches rest on what is seen")
            ends = [0, *(size + self.move_names[a - self.count] for size, a in sorted(sizes))]
            require(
                max(ends) + self.layers - len(sizes) <= self.most, "the plan leaves a fixed batch no draw"
            )
        for look in self.looks(steps) if self.order else ():
            require(
                all(self.rising({x: steps[x] for x in look}).values()),
                "the strategy breaks `increasing` or `decreasing`",
            )
        require(
            not (self.counts_idle and self.without_idling(steps) is None), "an idle batch breaks the order"
        )
        return plan

    def prepared(self, rivals: Rivals, proof: Any) -> tuple[Space, Rivals]:
        space = copy(self)
        space.rivals = rivals
        return space, rivals

    def narrowed(self, region: Open, inequality: Inequality, node: Any) -> Open | None:
        if node.get("scan") is not True or not self.rivals:
            return super().narrowed(region, inequality, node)
        from ..scans.two_looks import check_two_looks

        fits = (
            self.is_fixed and self.layers == self.count == 2 and self.lengths == [2] and len(self.parts) == 1
        )
        goes_on = min(region.get(0, [0])) >= self.count
        require(
            fits and self.order and goes_on, "only two fixed batches of one count in order can be scanned"
        )
        check_two_looks(self, 1 if self.order[0][1] else -1, inequality, self.rivals)
        return None

    def propagate_order(self, region: Open, seen: Seen) -> Open | None:
        """Closes the actions that the order rules out at this point's look.

        A point that a plan does not reach can copy one that it does, with no change to any rate. So if there
        is a rival, one keeps the order at all points, and an action that no such look has can be closed.
        """
        if self.order and seen[1]:
            layer = self.layer(seen, region)
            before = {x: self.open_at(region, x, layer) for x in self.look(self.point(seen))}
            kept = self.rising(before)
            region = region | {x: actions for x, actions in kept.items() if actions != before[x]}
            if not all(kept.values()):
                return None
        return self.without_idling(region) if self.counts_idle else region

    def look(self, point: int) -> list[int]:
        """All the points of this point's look."""
        before = point // self.cells - 1 if self.remembers else point % len(self.parts)
        return (
            list(self.after(before, self.move(self.size(point) - self.size(before))))
            if self.remembers
            else [cell for cell in self.places(self.size(point)) if cell % len(self.parts) == before]
        )

    def looks(self, points: Collection[int]) -> list[list[int]]:
        found: dict[tuple[int, int, int], list[int]] = {}
        for x in filter(self.size, points):
            found.setdefault((x // self.cells, x % len(self.parts), self.size(x)), []).append(x)
        return list(found.values())

    def rising(self, look: Open) -> Open:
        """Of the actions at some points of a look, those that the order leaves open."""
        kept = {x: set[int]() for x in look}
        for level in range(1, max(self.count, 2)):  # moves lie between this decision and the one before
            ranks = {
                x: {a: 2 * a if a < self.count else 2 * level - 1 for a in actions}
                for x, actions in look.items()
            }
            for x, (low, high) in self.between({x: set(each.values()) for x, each in ranks.items()}).items():
                if x in ranks:
                    kept[x].update(a for a, rank in ranks[x].items() if low <= rank <= high)
        return {x: sorted(actions) for x, actions in kept.items()}

    def between(self, ranks: Ranks) -> dict[int, tuple[float, float]]:
        """The lowest and the highest rank that each point can have, if none may fall. None can if one
        cannot."""
        points = self.look(min(ranks))
        members = set(points)
        ends = []
        for sign in (1, -1):
            lowest: dict[int, float] = {}
            below = {
                x: [x - sign * rise for rise in self.rises if x - sign * rise in members] for x in points
            }
            for x in sorted(points, key=lambda x: sign * self.height(x)):
                least = max(map(lowest.__getitem__, below[x]), default=-math.inf)
                allowed = (
                    (sign * rank for rank in ranks[x] if sign * rank >= least) if x in ranks else [least]
                )
                lowest[x] = min(allowed, default=math.inf)
            ends.append(lowest)
        if math.inf in ends[0].values():
            return {}
        return {x: (ends[0][x], -ends[1][x]) for x in points}

    def height(self, point: int) -> int:
        """A number that rises along every order."""
        counts = self.by_axis(self.counts(point % self.cells))
        return sum(counts[self.axes.index(axis)][increasing] for axis, increasing in self.order)

    def without_idling(self, region: Open) -> Open | None:
        """The region without plans that idle out of order, as far as the points tell that all its plans reach
        and act alike at. None if no plan is left.

        With two decisions and no memory, the order of the next look rules that out.
        """
        if not self.order or self.count < 2 or (self.count == 2 and not self.remembers):
            return region
        narrower = dict(region)
        points = set(range(len(self.parts)))
        for layer in range(self.layers):
            actions = {x: self.open_at(region, x, layer) for x in points & region.keys()}
            steps = {x: each[0] for x, each in actions.items() if len(each) == 1}
            results = {x: list(self.after(x, a)) for x, a in steps.items() if a >= self.count}
            ranks = {
                x: self.counts_as(results[x], region, layer + 1) if x in results else {2 * a}
                for x, a in steps.items()
            }
            for look in (look for look in self.looks(ranks) if results.keys() & look):
                if not (ranges := self.between({x: ranks[x] for x in look})):
                    return None
                for x, (low, high) in ranges.items() if self.remembers else ():
                    if (
                        x not in steps
                        and (rank := max(low, 0)) == min(high, 2 * self.count - 2)
                        and not rank % 2
                    ):
                        narrower[self.idle_key(x)] = [int(rank) // 2]
            points = {x for each in results.values() for x in each}
        for x in (x for x in region if x >= self.cells):  # a batch is not idle if a result lacks the decision
            parent, move, _, layer = self.ancestry(x)
            if any(d not in region[x] for d in narrower.get(self.idle_key(parent), ())):
                narrower[parent] = [a for a in self.open_at(narrower, parent, layer - 1) if a != move]
        forced = ((self.idle_key(key), d) for key, d in narrower.items() if key < -self.layers)
        is_left = all(
            x not in narrower or any(a in d or a >= self.count for a in narrower[x]) for x, d in forced
        )
        return narrower if is_left else None

    def counts_as(self, results: list[int], region: Open, layer: int) -> set[int]:
        """The ranks that a batch may have: 2d if it may be idle for d, and the odd ones unless it surely
        is."""
        known = [self.open_at(region, x, layer) for x in results if x in region]
        idle = {2 * d for d in range(self.count) if all(d in actions for actions in known)}
        is_sure = idle and len(known) == len(results) and all(len(actions) == 1 for actions in known)
        return idle if is_sure else idle.union(range(1, 2 * self.count - 2, 2))

    def scope(self) -> str:
        draws = f"{counted(self.most, 'independent draw')} of {' and '.join(self.labels)}"
        if self.forced:
            return f"{super().scope()}the counts of {draws}"
        if self.is_fixed:
            batches = (
                f"{self.layers:,} batches whose sizes are" if self.layers > 1 else "one batch whose size is"
            )
            return f"{super().scope()}the counts of up to {draws}, in {batches} picked beforehand"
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
        for axis, increasing in self.order:
            name, labels = list(self.model.axes.items())[axis]
            counted_label = f"{name} = " * (len(self.axes) > 1) + f"`{labels[1]}`"
            along = f"the count of {counted_label} at a look, and it goes on only between decisions"
            yield f"the decision never {'falls' if increasing else 'rises'} along {along}"
        if self.order and self.counts_idle:
            yield "that holds too if a batch whose every result leads straight to one decision counts as that"

    def seen_text(self, seen: Seen) -> str:
        names = [f"{name} = `{label}`" for name, labels in self.labels.items() for label in labels]
        batches = (", ".join(map("{} with {}".format, counts, names)) for counts in seen[1])
        return f"after {'; then '.join(batches)}" if seen[1] else "at first"

    def move_text(self, name: int) -> str:
        return f"draw {name:,}"
