"""`subject to d = if ...`: a scan of the form's cut-offs."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import FormCuts
from decidsl.model.axes import ranks_of
from decidsl.model.cut_offs import CutOffs
from decidsl.model.forms import Compare, Condition, Logic, cut_offs_of, decisions_of, truth_of
from decidsl.model.rationals import Indices
from decidsl.model.spaces import Form
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.scan.form_layout import FormLayout, choices_in
from decidsl.solve.scan.layouts import Group, Rule
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.spaces.partitions.base import Shape
from decidsl.solve.spaces.partitions.scanned import best_by_scan, best_known, consistent_with

_FEW_CORNERS = 32


class Forms(Shape):
    def __init__(self, task: Task, form: Form) -> None:
        self._cut_offs = CutOffs(task, form)
        labels = self._cut_offs.labels
        count = task.measures.points
        tested = [labels[test.axis] for test in form.cut_offs]
        self._sizes = [len(axis.in_order()) for axis, _ in tested]
        rankings = [ranks_of(axis)[positions] for axis, positions in tested]
        names = [test.cut_off for test in form.cut_offs]
        cuts: dict[Condition, int] = {}
        for part in (part for choice in choices_in(form.rule) for part in _leaves(choice.condition)):
            if isinstance(part, Compare) and part.cut_off:
                cuts[part] = names.index(part.cut_off)
            elif cuts.setdefault(part, len(rankings)) == len(rankings):
                rankings.append(np.broadcast_to(truth_of(part, labels), count))
        fixed = [1] * (len(rankings) - len(tested))
        self._layout = FormLayout(
            np.arange(len(rankings))[None],
            np.array([sorted(decisions_of(form.rule))]),
            form.rule,
            cuts,
            np.array([0] * len(tested) + fixed),
            np.array(self._sizes + fixed),
        )
        ranks = np.array(rankings, dtype=np.int32)
        self._group = Group(np.arange(count), ranks, self._layout.high, lambda _: iter([self._layout]))
        self._consistent = consistent_with(task.order, count) if task.order else None
        # Between the cells that occur, a partition does not say where its cut-offs are.
        self._ranks: dict[bytes, list[int]] = {}

    def best_partition(
        self, root: MasterSolution, known: Sequence[Indices], limits: SearchLimits, clock: Clock
    ) -> Outcome:
        start = best_known(root, known)
        return best_by_scan(root, start, [self._group], self._consistent, self._partition, limits, clock)

    def simple_partitions(self, constants: Iterator[Indices]) -> Iterator[Indices]:
        """A form need not allow a constant. With each cut-off at an infinity, it comes nearest."""
        for ranks in islice(product(*((0, size) for size in self._sizes)), _FEW_CORNERS):
            partition = self._remembered(list(ranks))
            if not self._consistent or self._consistent(self._group.points, partition):
                yield partition

    def finished(self, partition: Indices, with_default: Indices) -> tuple[Indices, FormCuts]:
        ranks = self._cut_offs.placed(self._ranks[partition.astype(np.int32).tobytes()])
        return self._cut_offs.partition(ranks), FormCuts(ranks)

    def _partition(self, rules: Sequence[Rule]) -> Indices:
        return self._remembered(rules[0].cuts[: len(self._sizes)].tolist())

    def _remembered(self, ranks: list[int]) -> Indices:
        partition = self._cut_offs.partition(ranks)
        self._ranks.setdefault(partition.tobytes(), ranks)
        return partition


def _leaves(condition: Condition) -> Iterator[Condition]:
    """Its tests of cut-offs, and its largest parts that have none."""
    if isinstance(condition, Logic) and cut_offs_of(condition):
        for operand in condition.operands:
            yield from _leaves(operand)
    else:
        yield condition
