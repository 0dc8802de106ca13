"""Rules with cut-offs in each group, where X has only the cells that occur.

No table has a probability elsewhere, so a rule on all the labellings has the rates of its part on these
cells, and that part keeps the order if the whole does.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from ..fields import expect, get, index, names, row_of
from ..model import Model
from ..style import Style, counted
from .ordered import Line, Ordered


class Cells(Ordered):
    """The trend is along one of the axes under `cells`. A group is a labelling of the others."""

    def __init__(self, data: Any, model: Model) -> None:
        super().__init__({**data, "order": []}, model)
        self.modules += ("spaces/cells.py",)
        records = get(data, "cells", list)
        self.names = names([get(axis, "name", str) for axis in records])
        self.labels = [names(get(axis, "labels", list)) for axis in records]
        self.cells = [
            [index(at, len(labels)) for at in row_of(get(axis, "positions", list), model.points)]
            for axis, labels in zip(records, self.labels, strict=True)
        ]
        [trend] = row_of(get(data, "order", list), 1)
        along, increasing = index(get(trend, "axis", int), len(records)), get(trend, "increasing", bool)
        self.order = [(along, increasing)]
        axes = sorted(range(len(records)), key=along.__eq__)
        cells = list(zip(*(self.cells[axis] for axis in axes), strict=True))
        expect(all(a < b for a, b in pairwise(cells)), "cells must rise, by group and then along the order")
        spelt = (
            ", ".join(self.labels[axis][at] for axis, at in zip(axes, cell, strict=True)) for cell in cells
        )
        pairs = zip(spelt, row_of(list(model.axes.values()), 1)[0], strict=True)
        expect(
            all(f"({a})".replace('"', "") == b.replace('"', "") for a, b in pairs), "a cell is mislabelled"
        )
        self._lines: list[Line] = []
        for _, group in groupby(range(model.points), lambda x: cells[x][:-1]):
            sides: Line = [], []
            for x in group:
                sides[self.labels[along][cells[x][-1]] == "missing"].append(x)
            self._lines.append((sides[0] if increasing else sides[0][::-1], sides[1]))
        self.chains = [chain for chain, _ in self._lines]
        self.trends = [self.chains]

    def lines(self) -> list[Line]:
        return self._lines

    def scope(self) -> str:
        return f"the {counted(self.model.points, 'observation')} of {' and '.join(self.names)} that occur"

    def conditions(self, style: Style) -> Iterator[str]:
        [(along, increasing)] = self.order
        way = "falls" if increasing else "rises"
        groups = counted(len(self.chains), "group")
        yield f"in each of {groups}, the decision never {way} along {self.names[along]}"
