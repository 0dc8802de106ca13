"""Decomposition: each group of points is scanned alone, and dynamic programming joins their frontiers.

A limit that only one group adds to is settled within it. So sites with limits of their own each have one
best rule, and a limit across them leaves a frontier in two dimensions.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices, Mask, bits
from decidsl.solve.linear.program import Program
from decidsl.solve.scan.activities import ExactActivities
from decidsl.solve.scan.bisection import Consistent, Tables, bisect
from decidsl.solve.scan.frontier import Criteria, Frontier, thinned
from decidsl.solve.scan.layouts import Grid, Group, Rule

_MOST_WEIGHTS = 5_000_000  # measures, times decisions, times rows
_JOINED = 10_000_000  # entries in the pairs of two frontiers
_LONG = 20  # how much slower Python's integers are than int64


@frozen(eq=False)
class ScanResult:
    """The rule of each group, if any beat the ceiling. With `complete`, no others beat those."""

    rules: list[Rule] | None
    cost: Fraction | None
    complete: bool


class Scan:
    """A scan of all the groups. `consistent` is for an order that the layouts do not keep by themselves."""

    def __init__(
        self,
        program: Program,
        groups: Sequence[Group],
        consistent: Consistent | None,
        steps: float,
        clock: Clock,
    ) -> None:
        self._program, self._groups, self._consistent = program, groups, consistent
        self._steps, self._clock = steps, clock

    def run(self, known: Fraction | None, *, strict: bool, give_up: bool = False) -> ScanResult:
        """The best rules that cost at most `known`, or less. `give_up` ends it once it cannot be complete."""
        program = self._program
        if len(program.measures) * program.outcomes * len(program.rows) > _MOST_WEIGHTS:
            return ScanResult(None, None, False)
        idle = np.ones(program.measures.points, dtype=bool)
        for group in self._groups:
            idle[group.points] = False
        activities = ExactActivities(self._program, np.flatnonzero(idle))
        tables = [self._tables(group, activities) for group in self._groups]
        has_weight = np.array([table.weights.any(axis=(0, 1)) for table in tables])
        criteria = Criteria(
            activities, None if known is None else activities.scaled(known) - strict, None, self._clock
        )
        frontiers = []
        complete = True
        shared = has_weight.sum(axis=0) > 1
        for number, (group, group_tables) in enumerate(zip(self._groups, tables, strict=True)):
            alone = criteria if len(tables) == 1 else self._by_rows(criteria, has_weight[number], shared)
            rows = has_weight[number]
            frontier = Frontier(alone, has_weight[number])
            finished = self._scan(
                group, replace(group_tables, weights=group_tables.weights[..., rows]), frontier
            )
            complete &= finished
            if not frontier.rules or (give_up and not complete):
                return ScanResult(None, None, finished and not frontier.rules)
            frontiers.append(frontier)
        joined = self._joined(frontiers, has_weight, criteria, give_up)
        rules = joined.rules and list(map(_on_points, joined.rules, tables, self._groups))
        return ScanResult(rules, joined.cost, joined.complete and complete)

    def _by_rows(self, criteria: Criteria, touched: Mask, others: Mask) -> Criteria:
        """Criteria that compare rules on the rows that they touch, less limits that no others touch."""
        rows = np.flatnonzero(touched & (others | ~criteria.activities.plain_limits))
        return replace(criteria, rows=rows, dominance=self._consistent is None)

    def _tables(self, group: Group, activities: ExactActivities) -> Tables:
        measures = self._program.measures
        present = measures.present.take(group.points, axis=1)
        kept = present.any(axis=0) | (self._consistent is not None)
        used = np.flatnonzero(present.any(axis=1))
        masses = measures.columns(
            group.points[kept], used, np.int64 if bits(measures.totals[used]) < 63 else object
        )
        return Tables(
            group.points[kept], np.ascontiguousarray(group.ranks[:, kept]), masses, activities.weights[used]
        )

    def _scan(self, group: Group, tables: Tables, frontier: Frontier) -> bool:
        def spend(steps: int) -> bool:
            self._clock.tell("scanning the cuts")
            return self._spend(steps)

        complete = True
        for layout in group.layouts(lambda: frontier.rules[0] if frontier.rules else None):
            if layout is None:
                complete = False
            elif not bisect(group, tables, layout, frontier, self._consistent, spend):
                return False
        return complete and frontier.complete

    def _spend(self, steps: int) -> bool:
        self._steps -= steps
        return self._steps > 0 and not self._clock.expired

    def _joined(
        self, frontiers: Sequence[Frontier], has_weight: Mask, criteria: Criteria, give_up: bool
    ) -> ScanResult:
        partial = np.zeros_like(frontiers[0].activities[:1])
        picks = np.zeros((1, 0), dtype=np.int32)
        complete = True
        for number, frontier in enumerate(frontiers):
            last = number == len(frontiers) - 1
            sieve = (
                criteria
                if last
                else self._by_rows(
                    criteria, *(part.sum(axis=0) > 0 for part in np.split(has_weight, [number + 1]))
                )
            )
            size = frontier.activities.size * (_LONG if partial.dtype == object or self._consistent else 1)
            # Once the steps or the time are spent, a few rules are carried to the end.
            before = thinned(np.arange(len(partial)), _JOINED // size if self._spend(0) else 2)
            complete &= len(before) == len(partial)
            if give_up and not complete:
                return ScanResult(None, None, False)
            self._spend(len(before) * size)
            pairs = (partial[before, None] + frontier.activities[None]).reshape(-1, partial.shape[1])
            keys, admitted = sieve.keys(pairs)
            earlier, rule = np.divmod(chosen := np.flatnonzero(admitted), len(frontier.rules))
            picks = np.column_stack([picks[before[earlier]], rule])
            if self._consistent and number:
                fits = self._keep_order(frontiers, picks)
                chosen, picks = chosen[fits], picks[fits]
            if not len(chosen):
                return ScanResult(None, None, complete)
            kept, every = sieve.undominated(keys[chosen])
            partial = pairs[chosen[kept]]
            picks = picks[kept]
            complete = complete and every
        cost = Fraction(int(criteria.activities.judged(partial)[0][0]), criteria.activities.denominator)
        return ScanResult(
            [frontier.rules[i] for frontier, i in zip(frontiers, picks[0], strict=True)], cost, complete
        )

    def _keep_order(self, frontiers: Sequence[Frontier], picks: Indices) -> Mask:
        assert self._consistent
        groups = self._groups[: picks.shape[1]]
        points = np.concatenate([group.points for group in groups])
        options = [
            [rule.decisions(g.ranks) for rule in f.rules] for g, f in zip(groups, frontiers, strict=False)
        ]
        decisions = (
            np.concatenate([option[i] for option, i in zip(options, row, strict=True)]) for row in picks
        )
        return np.array([self._consistent(points, decision) for decision in decisions], dtype=bool)


def _on_points(rule: Rule, tables: Tables, group: Group) -> Rule:
    """Each cut moved up to the next point that weighs anything, so that no run holds only other points."""
    cuts = rule.cuts.copy()
    for number, (axis, cut) in enumerate(zip(rule.axes, rule.cuts, strict=True)):
        ranks = tables.ranks[axis]
        above = ranks[ranks >= cut]
        below = ((ranks >= 0) & (ranks < cut)).any()
        if len(above) and below:
            cuts[number] = above.min()
        elif isinstance(rule.layout, Grid) and not rule.layout.edges:
            cuts[number] = group.sizes[axis] if below else 0
    return replace(rule, cuts=cuts)
