"""The steps of a proof as arrays. They become branches only if a certificate is written.

A step is one node's multipliers, and perhaps its split. Step s has the places 2 s and 2 s + 1 below it.
"""

from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.model.answer import Branch, Multipliers
from decidsl.model.rationals import Floats, Indices
from decidsl.solve.search.activities import FloatDuals
from decidsl.solve.search.incumbent import Incumbent


class Steps:
    def __init__(self, incumbent: Incumbent) -> None:
        self.incumbent = incumbent
        self.count = 0
        self.grafts: dict[int, Branch] = {}  # the places at which the tree of single nodes goes on
        self._chunks: list[Indices] = []
        self._kind = np.dtype(
            [
                ("place", np.int64),
                ("duals", float, len(incumbent.program.rows)),
                ("activity", float),
                ("children", np.int8),
                ("split", np.int32, 2),
            ]
        )

    def add(
        self,
        places: Indices,
        duals: Floats,
        activities: Floats,
        children: Indices | int,
        splits: Indices | int = 0,
    ) -> Indices:
        """Records a step at each place, and returns the first place below each."""
        chunk = np.empty(len(places), self._kind)
        for name, values in zip(
            self._kind.names or (), (places, duals, activities, children, splits), strict=True
        ):
            chunk[name] = values
        self._chunks.append(chunk)
        self.count += len(chunk)
        return 2 * np.arange(self.count - len(chunk), self.count)

    def branch(self, place: int) -> Branch:
        """What is at that place, once the search is over."""
        if place in self.grafts:
            return self.grafts[place]
        step = self._by_place.get(place)
        return Branch() if step is None else _Step(self, step)

    def top(self, place: int) -> Branch:
        """The branch that leads to a place below no step. Such places are negative numbers."""
        return _Top(self, place)

    @cached_property
    def records(self) -> Indices:
        return np.concatenate([np.empty(0, self._kind), *self._chunks])

    @cached_property
    def _by_place(self) -> dict[int, int]:
        return dict(zip(self.records["place"].tolist(), range(self.count), strict=True))


class _Top(Branch):
    def __init__(self, steps: Steps, place: int) -> None:
        self._steps, self._place = steps, place

    @property
    def children(self) -> tuple[Branch, ...]:  # type: ignore[override]
        return (self._steps.branch(self._place),)


class _Step(Branch):
    def __init__(self, steps: Steps, number: int) -> None:
        self._steps = steps
        self._number = number
        self._record = steps.records[number]
        self.split = tuple(self._record["split"].tolist()) if self._record["children"] == 2 else None

    @cached_property
    def multipliers(self) -> Multipliers:  # type: ignore[override]
        return FloatDuals(self._steps.incumbent.program, self._record["duals"]).multipliers()

    @cached_property
    def bound(self) -> Fraction | None:  # type: ignore[override]
        return (
            self._steps.incumbent.proven(float(self._record["activity"]))
            if self._record["duals"][0]
            else None
        )

    @property
    def children(self) -> tuple[Branch, ...]:  # type: ignore[override]
        return tuple(self._steps.branch(2 * self._number + side) for side in range(self._record["children"]))
