"""The optimum by lot over all edges: solve on a grid, price its multipliers, and add the edges that help.

This is column generation, in which a column is an edge.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Multipliers
from decidsl.model.continuous import Edges
from decidsl.model.expression import ZERO, value_of
from decidsl.model.order import Order
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.edges.goals import sorted_ties
from decidsl.solve.spaces.edges.grid import around, choices_of, first_edges
from decidsl.solve.spaces.edges.intervals import borders_of, intervals_of, most_intervals
from decidsl.solve.spaces.edges.lines import continuous_of, edges_of
from decidsl.solve.spaces.edges.multipliers import carried, lagrangian, plain, priced, pricing_of

AtEdges = Callable[[Edges], Task]
Solver = Callable[[Task, Settings], Answer]
Goal = Callable[[Task], Task]  # gives a task the one objective and the limits to solve for

_ROUNDS = 30  # most gain two digits; far tails take more of them
_TAILS = 2  # intervals of one decision on a line; more of them suggest that decisions tie
_TIME = 0.6  # of the time left; the rest is for later goals, and for rounding
_NOISE = Fraction(1, 10**9)  # a finer grid is worse only by its tables' rounding, unless time ran out
_BY_LOT = 8  # the optimum by lot and its bound take one part in so many of the gap
_PRICING = 100  # and pricing's tolerance takes one part in so many
_LEAST_SLACK = 1000  # no round is priced more than so many times finer than the gap that is still open


@dataclass(frozen=True, eq=False)
class Round:
    """A goal's optimum by lot on one grid."""

    task: Task  # the spec's
    goal: Task
    answer: Answer

    @property
    def strategy(self) -> Strategy | None:
        return self.answer.strategy

    @property
    def cost(self) -> Fraction:
        assert self.answer.rates
        return value_of(self.goal.objectives[0].cost, self.answer.rates)


@dataclass(frozen=True, eq=False)
class Bound:
    """No rule has a lower cost, whatever its edges. The multipliers are those of `task`."""

    task: Task
    goal: Task
    multipliers: Multipliers
    cost: Fraction

    def for_task(self, task: Task) -> Multipliers:
        return carried(self.multipliers, self.task, task)


class Refinement:
    """The grid only grows, so each goal starts from the edges that those before it needed."""

    def __init__(self, task: Task, at_edges: AtEdges, solver: Solver, gap: Fraction, clock: Clock) -> None:
        self._at_edges, self._solver, self.gap, self.clock = at_edges, solver, gap, clock
        self.pricing, self.task = pricing_of(task), self.at(first_edges(continuous_of(task)))

    def at(self, edges: Iterable[Fraction]) -> Task:
        """The spec's task. A checker prices along the first trend, as the bound does along this axis."""
        task = self._at_edges(tuple(sorted(edges)))
        trends = sorted(task.order.trends, key=lambda trend: trend.axis != continuous_of(task).axis)
        return replace(task, order=Order(task.observations, tuple(trends)))

    def solve(self, task: Task, share: float = 1) -> Answer:
        """On the task's own edges."""
        settings = Settings(self.clock.left * share, self.gap / _PRICING, diagnose=False)
        return self._solver(replace(task, continuous=None), settings)

    def by_lot(self, goal: Goal) -> Round:
        """Without the shape or the other axes' trends, which pricing cannot keep."""
        task = self.task
        along = tuple(trend for trend in task.order.trends if trend.axis == continuous_of(task).axis)
        own = replace(goal(task), randomized=True, shape=None, order=Order(task.observations, along))
        answer = self.solve(own)
        if answer.strategy and not along and most_intervals(intervals_of(task, answer.strategy)) > _TAILS:
            plainer = self.solve(sorted_ties(own))
            answer = plainer if plainer.status == "optimal" else answer
        return Round(task, own, answer)

    def converged(self, goal: Goal, enough: Callable[[Fraction], bool] | None = None) -> tuple[Round, Bound]:
        """Stops early at a cost that is `enough`, and at a grid on which no strategy is found."""
        clock, last = self.clock.share(_TIME), self.by_lot(goal)
        best, _ = self._bound(last, ZERO)
        for _ in range(_ROUNDS):
            if not last.strategy or clock.expired or (enough and enough(last.cost)):
                break
            self.clock.tell("picking edges", last.cost, best.cost)
            bound, borders = self._bound(last, last.cost - best.cost)
            best = max(bound, best, key=lambda each: each.cost)
            closed = last.cost - best.cost <= self.gap * abs(last.cost) / _BY_LOT
            if closed or not self.refine([*borders, *lots_of(last)]):
                break
            finer = self.by_lot(goal)
            last = finer if finer.strategy and finer.cost <= last.cost + _NOISE * abs(last.cost) else last
        return last, best

    def refine(self, targets: Iterable[Fraction]) -> bool:
        """Whether there is any edge to add."""
        edges = set(edges_of(self.task))
        if added := around(self.task, targets) - edges:
            self.task = self.at(edges | added)
        return bool(added)

    def _bound(self, last: Round, open_gap: Fraction) -> tuple[Bound, frozenset[Fraction]]:
        relaxation, goal = last.answer.relaxation, last.goal
        multipliers = relaxation.multipliers if relaxation else None
        if not multipliers or not multipliers.objective:
            multipliers = plain(goal)
        cost = lagrangian(goal.objectives[0].cost, goal.excesses, multipliers)
        size = abs(last.cost) if last.strategy else Fraction(1)
        slack = max(self.gap * size / _PRICING, min(open_gap, size) / _LEAST_SLACK**2)
        found = priced(last.task, self.pricing, cost, slack)
        return Bound(last.task, goal, multipliers, found.lower), found.borders


def lots_of(last: Round) -> set[Fraction]:
    """The borders that lots stand for. Under an order, one lot may fill a whole stretch, and has none."""
    assert last.strategy
    choices, lots = choices_of(last.task, last.strategy), last.strategy.decisions
    if last.goal.order and ((choices[:, 1:] == choices[:, :-1]) & (choices[:, 1:] >= lots)).any():
        edges = edges_of(last.task)
        return {edges[i] for i in (choices[:, 1:] != choices[:, :-1]).any(axis=0).nonzero()[0]}
    return borders_of(intervals_of(last.task, last.strategy)).difference(continuous_of(last.task).named)
