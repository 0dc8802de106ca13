"""Rules whose decision is a set. The first axis of X has the parts of a set, and each part is decided alone.

So these are plain partitions, with an order for intervals. No proof rests on what is said here of their
meaning.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ..fields import expect, get, names, one_of
from ..model import Model
from ..style import Style, counted, point_text
from .free import Rule
from .ordered import Ordered


class Sets(Ordered):
    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        self.modules += ("spaces/sets.py",)
        self.kind = one_of(data["sets"], "kind", "subsets", "intervals")
        self.points = names(get(data["sets"], "points", list))
        (self.name, parts), *others = model.axes.items()
        self.seen = replace(model, axes=dict(others), measures=[])
        if self.kind == "subsets":
            fits = parts == self.points and model.decisions == ["out", "in"] and not self.order
        else:
            steps = [f"{low} to {high}" for low, high in zip(self.points, self.points[1:], strict=False)]
            fits = (
                parts == steps
                and model.decisions == ["below", "in", "above"]
                and self.order[:1] == [(0, True)]
            )
        self.is_on_labels = self.kind == "intervals" and not get(data["sets"], "continuous", bool)
        self.blocks = len(parts) + self.is_on_labels
        expect(others and fits, "the axes, decisions or order are not those of its sets")

    def scope(self) -> str:
        return f"the {counted(self.seen.points, 'observation')} of {' and '.join(self.seen.axes)}"

    def conditions(self, style: Style) -> Iterator[str]:
        if self.kind == "subsets":
            yield f"it gives a set, by deciding whether each {self.name} is `in` or `out`"
            return
        yield f"it gives an interval, by deciding whether each {self.name} lies `below`, `in` or `above` it"
        shown = (
            self.points if len(self.points) <= style.most(6) else [*self.points[:3], "...", self.points[-1]]
        )
        yield f"its ends are among these {len(self.points):,} points: {', '.join(shown)}"
        for axis, increasing in self.order[1:]:
            yield f"no end of it {'rises' if increasing else 'falls'} along {list(self.model.axes)[axis]}"

    def decision_lines(self, rule: Rule, style: Style) -> Iterator[str]:
        def text(choices: list[int]) -> str:
            if self.kind == "intervals" and max(choices) < self.outcomes:
                return f"[{self.points[choices.count(0)]}, {self.points[len(choices) - choices.count(2)]}]"
            chances = (
                (part, rule.lots[c].get(1, Fraction(0)))
                for part, c in zip(self.model.axes[self.name], choices, strict=True)
            )
            return f"{{{', '.join(part + f' at {style.number(p)}' * (p < 1) for part, p in chances if p)}}}"

        count = self.seen.points
        yield "- It decides:"
        lines = (f"{text(rule.choices[x::count])} at `{point_text(self.seen, x)}`" for x in range(count))
        yield from (f"    {line}" for line in style.first(lines, count, 24))
