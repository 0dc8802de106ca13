"""`has at most N cuts`: a scan of each choice of axes, with every labelling of their boxes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from decidsl.model.answer import Boxes
from decidsl.model.boxes import other_axes, ranks_along
from decidsl.model.order import Order
from decidsl.model.planes import groups
from decidsl.model.rationals import Indices
from decidsl.model.spaces import AtMostCuts
from decidsl.optimize.clock import Clock
from decidsl.optimize.integer.scan.layouts import Group, Rule, grids
from decidsl.optimize.spaces.base import Effort, Outcome, Shape
from decidsl.optimize.spaces.scanned import assembled, best_by_scan, best_known, consistent_with, constants

if TYPE_CHECKING:
    from decidsl.optimize.exact.column_generation import Relaxed


class Cuts(Shape):
    def __init__(self, cuts: AtMostCuts, order: Order, decisions: int, otherwise: int | None) -> None:
        self._cuts, self._otherwise = cuts, otherwise
        shape = [len(axis) for axis in order.observations]
        trends = {trend.axis: 1 if trend.increasing else -1 for trend in order.trends}
        directions = [own.direction or trends.get(own.along, 0) for own in cuts.axes]
        sizes, others = (
            np.array([len(own.axis.in_order()) for own in cuts.axes]),
            other_axes(cuts, len(shape)),
        )
        self._groups = []
        for points in groups(shape, others):
            ranks = np.array([ranks_along(own, shape, points) for own in cuts.axes], dtype=np.int32)
            self._groups.append(
                Group(points, ranks, sizes, grids(ranks, sizes, directions, cuts.most, decisions))
            )
        self._count = int(np.prod(shape))
        self._consistent = consistent_with(order, self._count) if trends.keys() & set(others) else None
        # Between the cells that occur, a partition does not say where its cuts are.
        self._forms: dict[bytes, tuple[Boxes, ...]] = {}

    def best_partition(
        self, root: "Relaxed", known: Sequence[Indices], effort: Effort, clock: Clock
    ) -> Outcome:
        start = best_known(root, [*known, *constants(root)])
        return best_by_scan(root, start, self._groups, self._consistent, self._partition, effort, clock)

    def finished(self, partition: Indices, with_default: Indices) -> tuple[Indices, tuple[Boxes, ...]]:
        """A point that cannot occur is decided with its box."""
        constant = (Boxes((), np.array(partition[0])),) * len(self._groups)
        return partition, constant if (partition == partition[0]).all() else self._forms[partition.tobytes()]

    def _partition(self, rules: Sequence[Rule]) -> Indices:
        partition = assembled(self._groups, rules, self._count)
        self._forms.setdefault(partition.tobytes(), tuple(map(self._boxes, rules)))
        return partition

    def _boxes(self, rule: Rule) -> Boxes:
        axes, decisions = rule.axes.tolist(), rule.labelling.reshape(rule.layout.sides)
        # No cell has this side, so the scan gave it no decision.
        unseen = [
            (0, int(self._cuts.axes[axis].axis.missing is not None and not seen))
            for axis, seen in zip(dict.fromkeys(axes), rule.layout.missing, strict=True)
        ]
        padded = np.pad(decisions, unseen, constant_values=self._otherwise or 0) if axes else decisions
        return Boxes(tuple(zip(axes, rule.cuts.tolist(), strict=True)), padded)
