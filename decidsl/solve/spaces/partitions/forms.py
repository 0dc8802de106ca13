"""`subject to d = if ...`: a scan of the form's cut-offs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, cycle, islice, product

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
from decidsl.solve.scan.search import Scan
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.spaces.partitions.base import Shape
from decidsl.solve.spaces.partitions.scanned import (
    best_by_scan,
    best_known,
    by_rising_bounds,
    consistent_with,
)

_FEW_CORNERS = 8
_FIRST_NODES = 2000  # most forms are proven within these
_POLISH_STEPS = 5_000_000  # for each choice of cut-offs
_FIRST_TIME, _POLISH_TIME = 0.3, 0.4  # shares of the time left
_MOST_FREE_CUTS = 3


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
        best = best_known(root, [*known, *self.simple_partitions(iter(()))])
        scan = partial(best_by_scan, root, best, [self._group], self._consistent, self._partition)
        if limits.nodes:
            return scan(limits, clock)
        best = scan(replace(limits, nodes=_FIRST_NODES), clock.share(_FIRST_TIME))
        if best.cost == best.proof.bound:
            return best
        best = self._polished(root, best, clock.share(_POLISH_TIME))
        return by_rising_bounds(root, best, [self._group], self._consistent, self._partition, clock)

    def _polished(self, root: MasterSolution, best: Outcome, clock: Clock) -> Outcome:
        """Improves the incumbent by scanning a few cut-offs at a time, which shortens the whole scan."""
        for size in range(2, min(len(self._sizes), _MOST_FREE_CUTS) + 1):
            choices = list(combinations(range(len(self._sizes)), size))
            idle = 0
            for free_cuts in cycle(choices):
                if best.partition is None or idle == len(choices) or clock.expired:
                    break
                group = self._around(best.partition, free_cuts)
                found = Scan(root.bound.program, [group], self._consistent, _POLISH_STEPS, clock).run(
                    best.cost, strict=True
                )
                idle = 1 if found.rules else idle + 1
                if found.rules:
                    best = replace(best, partition=self._partition(found.rules), cost=found.cost)
        return best

    def _around(self, partition: Indices, free_cuts: Sequence[int]) -> Group:
        low, high = self._layout.low.copy(), self._layout.high.copy()
        for cut, rank in enumerate(self._ranks[partition.tobytes()]):
            if cut not in free_cuts:
                low[cut] = high[cut] = rank
        return replace(self._group, layouts=lambda _: iter([replace(self._layout, low=low, high=high)]))

    def simple_partitions(self, constants: Iterator[Indices]) -> Iterator[Indices]:
        """The rules with each cut-off at an infinity, since a form need not allow a constant."""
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
    """Yields the condition's tests of cut-offs, and its largest parts that have none."""
    if isinstance(condition, Logic) and cut_offs_of(condition):
        for operand in condition.operands:
            yield from _leaves(operand)
    else:
        yield condition
