"""`has at most N cuts`: a scan of each choice of axes, with every labelling of their boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Boxes
from decidsl.model.boxes import other_axes, ranks_along
from decidsl.model.order import Order
from decidsl.model.planes import groups
from decidsl.model.rationals import Indices
from decidsl.model.spaces import AtMostCuts
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.scan.layouts import Grid, Group, Layout, Rule, grids
from decidsl.solve.scan.segmentation import priced_layouts
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.spaces.partitions.base import Shape
from decidsl.solve.spaces.partitions.scanned import (
    assembled,
    best_by_scan,
    best_known,
    consistent_with,
    constants,
)

_FEW_LABELLINGS = 100  # of one axis's runs; with no more, the whole scan soon has a good incumbent
_FIRST_NODES = 3000  # the work that an incumbent may take


class Cuts(Shape):
    def __init__(self, cuts: AtMostCuts, order: Order, decisions: int, otherwise: int | None) -> None:
        self._cuts, self._otherwise = cuts, otherwise
        shape = [len(axis) for axis in order.observations]
        trends = {trend.axis: 1 if trend.increasing else -1 for trend in order.trends}
        self._directions = [axis.direction or trends.get(axis.along, 0) for axis in cuts.axes]
        sizes = np.array([len(axis.axis.in_order()) for axis in cuts.axes])
        others = other_axes(cuts, len(shape))
        self._groups = []
        for points in groups(shape, others):
            ranks = np.array([ranks_along(axis, shape, points) for axis in cuts.axes], dtype=np.int32)
            self._groups.append(
                Group(points, ranks, sizes, grids(ranks, sizes, self._directions, cuts.most, decisions))
            )
        self._count = int(np.prod(shape))
        self._consistent = consistent_with(order, self._count) if trends.keys() & set(others) else None
        # Between the cells that occur, a partition does not say where its cuts are.
        self._forms: dict[bytes, tuple[Boxes, ...]] = {}

    def best_partition(
        self, root: MasterSolution, known: Sequence[Indices], limits: SearchLimits, clock: Clock
    ) -> Outcome:
        start = best_known(root, [*known, *constants(root)])
        brief = replace(limits, nodes=min(limits.nodes or _FIRST_NODES, _FIRST_NODES))
        for few in self._incumbent_groups(root):
            start = best_by_scan(root, start, few, self._consistent, self._partition, brief, clock.share(0.5))
        return best_by_scan(root, start, self._groups, self._consistent, self._partition, limits, clock)

    def _incumbent_groups(self, root: MasterSolution) -> Iterator[list[Group]]:
        """The groups with a few likely layouts, as a whole scan may never get to the last group or cut."""
        decisions, most = root.bound.program.outcomes, self._cuts.most
        constant = Grid(np.zeros((1, 0), dtype=int), np.arange(decisions)[:, None], (), (), True)

        def only(group: Group, layouts: Sequence[Layout]) -> Group:
            return replace(group, layouts=lambda _: iter([constant, *layouts, None]))

        if most and len(self._groups) > 1:
            yield [only(group, []) for group in self._groups]
        if most and decisions ** min(most + 1, _FEW_LABELLINGS) > _FEW_LABELLINGS:
            costs = root.bound.losses.floats
            yield [
                only(group, priced_layouts(group, costs(group.points), self._directions, most))
                for group in self._groups
            ]

    def finished(self, partition: Indices, with_default: Indices) -> tuple[Indices, tuple[Boxes, ...]]:
        """The partition and its boxes. A point that cannot occur is decided with its box."""
        constant = (Boxes((), np.array(partition[0])),) * len(self._groups)
        return partition, constant if (partition == partition[0]).all() else self._forms[partition.tobytes()]

    def _partition(self, rules: Sequence[Rule]) -> Indices:
        partition = assembled(self._groups, rules, self._count)
        self._forms.setdefault(partition.tobytes(), tuple(map(self._boxes, rules)))
        return partition

    def _boxes(self, rule: Rule) -> Boxes:
        assert isinstance(rule.layout, Grid)
        axes = rule.axes.tolist()
        decisions = rule.labelling.reshape(rule.layout.sides)
        # No cell has this side, so the scan gave it no decision.
        unseen = [
            (0, int(self._cuts.axes[axis].axis.missing is not None and not seen))
            for axis, seen in zip(dict.fromkeys(axes), rule.layout.missing, strict=True)
        ]
        padded = np.pad(decisions, unseen, constant_values=self._otherwise or 0) if axes else decisions
        return Boxes(tuple(zip(axes, rule.cuts.tolist(), strict=True)), padded)
