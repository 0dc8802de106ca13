"""Rules for the spec's own task, each on no more edges than it uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from decidsl.model.answer import Answer
from decidsl.model.expression import ONE, ZERO, value_of
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.spaces import space_of
from decidsl.solve.spaces.edges.goals import budgets, tightened
from decidsl.solve.spaces.edges.grid import edges_in_use, first_edges, power_below
from decidsl.solve.spaces.edges.intervals import (
    Rule,
    borders_of,
    digits_of,
    intervals_of,
    most_intervals,
    partition_of,
    shortened,
)
from decidsl.solve.spaces.edges.lines import continuous_of, edges_of
from decidsl.solve.spaces.edges.refinement import Bound, Goal, Refinement, Round, lots_of

_MANY_EDGES = 50  # only a search that was cut short leaves so many, and shortening them takes seconds
_TRIES = 4  # each on a finer grid, and with less room left in the limits
_ROOM = Fraction(1, 4)  # of the gap is spent on room in the limits, which rounding the edges may use up
_MOST_ROOM = Fraction(1, 10**4)  # of a limit's budget
_AIM = Fraction(9, 10)  # of the gap: the rest covers the rounding of the bound
_ZOOMS, _WINDOW = 20, 15  # grids around a rule's edges, and their steps on each side of an edge
_IDLE = 1  # so many finer grids in a row may bring nothing
_ZOOM_TIME = 0.3  # of the time left, for each


@dataclass(frozen=True, eq=False)
class Candidate:
    """A strategy that the task allows and that keeps its limits. The answer's proofs are of no use."""

    task: Task
    answer: Answer

    @property
    def costs(self) -> list[Fraction]:
        assert self.answer.rates
        return [value_of(objective.cost, self.answer.rates) for objective in self.task.objectives]


def candidates(refinement: Refinement, goal: Goal, last: Round, bound: Bound) -> Iterator[Candidate]:
    """The plainest first. Without an order or a shape, the first is nearly always within the gap."""
    task, gap = last.task, refinement.gap * abs(last.cost)
    ceiling = max(bound.cost + _AIM * gap, last.cost + 2 * _ROOM * gap)
    price = sum(
        (bound.multipliers.limits.get(i, ZERO) * own for i, own in enumerate(budgets(last.goal))), ZERO
    )
    room = min(_MOST_ROOM, _ROOM * gap / price) if price and gap else _MOST_ROOM
    assert last.strategy
    if refinement.clock.expired and len(edges_in_use(task, last.strategy)) > _MANY_EDGES:
        yield from filter(None, [_solved(refinement, edges_of(refinement.task))])
        return
    for attempt in range(_TRIES if all(limit.operator != "=" for limit in task.limits) else 0):
        if attempt:
            last, room = refinement.by_lot(goal), room * _ROOM
        rounds = [last, _with_room(refinement, goal, room)] if last.goal.limits else [last]
        rounds = [each for each in rounds if each.strategy]
        found = [own for each in rounds if (own := _shortened(last.goal, each, ceiling))]
        found.sort(key=lambda own: (not own[1], len(borders_of(own[0])), digits_of(own[0])))
        yield from filter(None, (judged(refinement, rule) for rule, _ in found))
        targets = [target for each in rounds for target in lots_of(each)]
        if task.shape or refinement.clock.expired or not refinement.refine(targets):
            break
    if task.randomized and last.strategy:
        yield from filter(None, [_solved(refinement, edges_in_use(last.task, last.strategy), goal)])
    if task.order or task.shape:
        yield from _zoomed(refinement)


def judged(refinement: Refinement, rule: Rule) -> Candidate | None:
    """None if the rule breaks a limit or the order. With a shape, it is the best of that on its edges."""
    if refinement.task.shape:
        return _solved(refinement, borders_of(rule))
    task = refinement.at(borders_of(rule))
    mixture = space_of(task).with_default([(ONE, partition_of(task, rule))], task.possible, task.otherwise)
    strategy = Strategy.mixing(len(task.decisions), mixture)
    rates = strategy.rates(task.measures)
    allowed = (task.order.raised(strategy.choice) == strategy.choice).all()
    kept = allowed and all(limit.is_kept(rates) for limit in task.limits)
    return Candidate(task, Answer("feasible", strategy, rates)) if kept else None


def _with_room(refinement: Refinement, goal: Goal, room: Fraction) -> Round:
    return refinement.by_lot(lambda task: tightened(goal(task), room))


def _shortened(goal: Task, each: Round, ceiling: Fraction) -> tuple[Rule, bool] | None:
    assert each.strategy
    rule = intervals_of(each.task, each.strategy)
    # Lots along an order that no one partition can stand for come out as a zigzag.
    if each.goal.order and most_intervals(rule) > 1:
        return None
    return shortened(goal, rule, ceiling)


def _solved(refinement: Refinement, edges: Iterable[Fraction], goal: Goal | None = None) -> Candidate | None:
    """The best that the solver finds on these edges, and then on those of them that it uses."""
    task = refinement.at(edges)
    answer = refinement.solve(goal(task) if goal else task, _ZOOM_TIME)
    if not answer.strategy:
        return None
    used = edges_in_use(task, answer.strategy) | set(continuous_of(task).named)
    fewer = len(edges_of(task)) > max(1, len(used)) and _solved(refinement, used, goal)
    return fewer or Candidate(
        task, replace(answer, status="feasible", proofs=(), relaxation=None, claimed=())
    )


def _zoomed(refinement: Refinement) -> Iterator[Candidate]:
    """A local search, where the multipliers' own rule is not of the allowed shape."""
    continuous = continuous_of(refinement.task)
    step, (low, high) = power_below(continuous.spread) / 10, continuous.reach
    best = _solved(refinement, first_edges(continuous)) or _solved(refinement, edges_of(refinement.task))
    idle = 0
    for _ in range(_ZOOMS):
        if best is None or idle > _IDLE or refinement.clock.expired:
            break
        edges = edges_of(best.task)
        near = {(edge // step + n) * step for edge in edges for n in range(-_WINDOW, _WINDOW + 1)}
        found = _solved(refinement, {*edges, *(edge for edge in near if low <= edge <= high)}) or best
        gain = best.costs[0] - found.costs[0]
        if found.costs >= best.costs or 0 < gain <= _ROOM * refinement.gap * abs(best.costs[0]):
            step, idle = step / 10, idle + 1
            continue
        moved = max(min(abs(new - old) for old in edges) for new in edges_of(found.task))
        best, idle, step = found, 0, step if moved > (_WINDOW - 2) * step else step / 10
    yield from filter(None, [best])
