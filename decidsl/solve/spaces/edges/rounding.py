"""From the randomized optimum on a fine grid to rules that the task allows, on the edges that they use."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Clock, Interrupted
from decidsl.model.expression import ONE, ZERO, value_of
from decidsl.model.spaces import FollowsLikelihoods
from decidsl.model.task import Task
from decidsl.solve.problem import Problem
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.spaces.base import Feasible, Member, Stage, Start
from decidsl.solve.spaces.edges.bins import at_edges
from decidsl.solve.spaces.edges.grid import around, edges_in_use, first_edges, power_below
from decidsl.solve.spaces.edges.intervals import (
    Rule,
    borders_of,
    digits_of,
    most_intervals,
    partition_of,
    shortened,
)
from decidsl.solve.spaces.edges.likelihoods import follows_likelihoods
from decidsl.solve.spaces.edges.lines import continuous_of, edges_of
from decidsl.solve.spaces.edges.restricted import mixed_borders, on_grid, rule_of, sorted_ties
from decidsl.solve.spaces.partitions.space import PartitionSpace
from decidsl.solve.spaces.ties import plainest, tie_nodes

_TRIES = 4  # each on a finer grid, and with less room left in the limits
_ROOM = Fraction(1, 4)  # of the gap is spent on room in the limits, which rounding the edges may use up
_MOST_ROOM = Fraction(1, 10**4)  # of a limit's budget
_AIM = Fraction(9, 10)  # of the gap: the rest covers the rounding of the bound
_FEW_PARTS = 10  # of a mixture, that are tried as they are
_INNER = 100  # a solve on fixed edges may take one part in so many of the gap
_ZOOMS, _WINDOW = 20, 15  # grids around a rule's edges, and their steps on each side of an edge
_IDLE = 1  # so many finer grids in a row may bring nothing
_ZOOM_TIME = 0.3  # of the time left, for each


class Rounding:
    def __init__(self, task: Task, stage: Stage, gap: Fraction, clock: Clock) -> None:
        """`task` is the spec's, and `stage` has the optimum on a grid with the bound for all edges."""
        assert stage.member and stage.cost is not None
        self._task = task
        self._stage = stage
        self._problem = stage.problem
        self._gap = gap
        self._clock = clock
        self._grid = stage.member.space.task
        self._allowance = stage.problem.allowance(gap, stage.cost)
        self._is_shaped = bool(task.shape and stage.problem.search)
        # With no order, the best rule follows the likelihoods of itself.
        self._may_stray = self._is_shaped and bool(task.order) and isinstance(task.shape, FollowsLikelihoods)

    def candidates(self, start: Start) -> Iterator[Feasible]:
        """Yields allowed rules, the plainest first. With no order or shape, the first nearly always does."""
        optimum = self._stage.member
        assert optimum
        used = edges_in_use(self._grid, optimum.strategy)
        if self._may_stray:
            shapeless = Rounding(replace(self._task, shape=None), self._stage, self._gap, self._clock)
            rules = (rule_of(found.member) for found in shapeless.candidates(start))
            yield from filter(None, map(self._judged, rules))
        elif not self._problem.equalities:
            yield from self._shortened(optimum)
        if not self._problem.search:
            yield from filter(None, [self._solved(used)])
        if self._task.order or self._is_shaped:
            yield from self._zoomed(
                [edge for member in start.members for edge in edges_of(member.space.task)]
            )

    def on_the_grid(self) -> list[Feasible]:
        """A quick rule on the grid's edges: a partition that the optimum mixes, or what a search finds."""
        stage = self._stage
        assert stage.member
        parts = (
            []
            if self._is_shaped
            else [replace(stage.member, mixture=[(ONE, part)]) for _, part in stage.mixture]
        )
        kept = [part for part in parts[:_FEW_PARTS] if self._keeps_limits(part)]
        best = min(kept, key=lambda part: value_of(self._problem.cost, part.rates), default=None)
        found = (
            (best and self._judged(rule_of(best))) or self._solved(edges_of(self._grid)) or self._solved(())
        )
        return [found] if isinstance(found, Feasible) else []

    def _keeps_limits(self, member: Member) -> bool:
        return all(value_of(excess, member.rates) <= 0 for excess in self._problem.excesses)

    def _shortened(self, optimum: Member | None) -> Iterator[Feasible]:
        """Rules with short decimals for edges, from the optimum and from one with room in its limits."""
        problem, stage = self._problem, self._stage
        multipliers, budgets = stage.proof.tree.multipliers, problem.budgets
        assert multipliers and stage.cost is not None and stage.proof.bound is not None
        ceiling = max(stage.proof.bound + _AIM * self._allowance, stage.cost + 2 * _ROOM * self._allowance)
        price = sum((weight * budgets[i] for i, weight in multipliers.limits.items()), ZERO)
        room = min(_MOST_ROOM, _ROOM * self._allowance / price) if price and self._allowance else _MOST_ROOM
        for attempt in range(_TRIES):
            if attempt:
                optimum = self._on_grid(problem)
                room *= _ROOM
            inside = self._on_grid(problem.tightened([room * each for each in budgets])) if budgets else None
            members = [member for member in (optimum, inside) if member]
            # Random choices along an order that no one partition can stand for come out as a zigzag.
            rules = [
                rule for rule in map(rule_of, members) if not self._grid.order or most_intervals(rule) == 1
            ]
            found = [short for rule in rules if (short := shortened(self._grid, problem, rule, ceiling))]
            found.sort(key=lambda short: (not short[1], len(borders_of(short[0])), digits_of(short[0])))
            yield from filter(None, (self._judged(rule) for rule, _ in found))
            edges = set(edges_of(self._grid))
            finer = around(self._grid, [border for member in members for border in mixed_borders(member)])
            if self._is_shaped or self._clock.expired or finer <= edges:
                return
            self._grid = on_grid(self._task, edges | finer)

    def _on_grid(self, problem: Problem) -> Member | None:
        stage = PartitionSpace(self._grid).solve(
            replace(problem, search=None, gap=self._gap / _INNER), self._clock
        )
        return stage.member and sorted_ties(plainest(stage, 0, ZERO, self._clock), self._clock).member

    def _judged(self, rule: Rule) -> Feasible | None:
        """Scores the rule exactly; None if it breaks a limit or the order. A shape is solved on its edges."""
        if self._is_shaped:
            return self._solved(borders_of(rule))
        task = at_edges(self._task, borders_of(rule))
        member = Member(PartitionSpace(task), [(ONE, partition_of(task, rule))])
        is_ordered = (task.order.raised(member.strategy.choice) == member.strategy.choice).all()
        if not is_ordered or not self._keeps_limits(member):
            return None
        return Feasible(member, value_of(self._problem.cost, member.rates))

    def _solved(self, edges: Iterable[Fraction]) -> Feasible | None:
        """The best that is found on these edges, and then on those of them that it uses."""
        task = at_edges(self._task, edges)
        gap = self._gap / _INNER
        clock = self._clock.share(_ZOOM_TIME)
        search = self._problem.search and SearchLimits(gap, nodes=self._problem.search.nodes)
        stage = PartitionSpace(task).solve(replace(self._problem, search=search, gap=gap), clock)
        if not stage.member:
            return None
        stage = plainest(stage, tie_nodes(task.points, gap), gap, clock)
        assert stage.member and stage.cost is not None
        used = edges_in_use(task, stage.member.strategy) | set(continuous_of(task).named)
        fewer = self._solved(used) if len(edges_of(task)) > len(used or edges_of(self._task)) else None
        if fewer or self._strays(stage.member):
            return fewer
        return Feasible(stage.member, value_of(self._problem.cost, stage.member.rates))

    def _strays(self, member: Member) -> bool:
        """Whether it follows the likelihoods of its own bins only, and not the densities."""
        if not self._may_stray:
            return False
        return not follows_likelihoods(self._task, self._problem, rule_of(member), self._clock)

    def _zoomed(self, known: list[Fraction]) -> Iterator[Feasible]:
        """Searches ever finer grids around a rule's edges, where the Bayes rule lacks the allowed shape."""
        continuous = continuous_of(self._task)
        step = power_below(continuous.spread) / 10
        low, high = continuous.reach
        idle = 0
        starts = ({*first_edges(continuous), *known}, edges_of(self._grid), ())
        best = next(filter(None, map(self._solved, starts)), None)
        for _ in range(_ZOOMS):
            if best is None or idle > _IDLE or self._clock.expired:
                break
            edges = edges_of(best.member.space.task)
            near = {(edge // step + n) * step for edge in edges for n in range(-_WINDOW, _WINDOW + 1)}
            try:
                found = self._solved({*edges, *(edge for edge in near if low <= edge <= high)}) or best
            except Interrupted:
                break
            if best.cost - found.cost <= _ROOM * self._problem.allowance(self._gap, best.cost):
                step /= 10
                idle += 1
                continue
            moved = max(min(abs(new - old) for old in edges) for new in edges_of(found.member.space.task))
            best = found
            idle = 0
            step = step if moved > (_WINDOW - 2) * step else step / 10
        yield from filter(None, [best])
