"""A plan from outside as one of a task's own, exactly or not at all."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.data.labels import UNKNOWN, match, unknown_label
from decidsl.data.numbers import Marks
from decidsl.model.boxes import observed
from decidsl.model.expression import ONE, ZERO
from decidsl.model.order import Trend
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Move, Plans, Repeat
from decidsl.model.policy import (
    UNSEEN,
    Action,
    Counts,
    Point,
    Policy,
    Step,
    are_possible,
    points_at,
    possible_points,
)
from decidsl.model.task import Task
from decidsl.rules.score.saved import label_positions, partner


@dataclass(frozen=True, eq=False)
class Given:
    """A plan in the task's own numbers. `looks` are the sizes at which it may stop, rising."""

    step: Callable[[Point], Step]  # empty where it has none
    looks: Sequence[int]
    hint: str


def plan_from(given: Given, task: Task, plans: Plans, at: Place) -> Plan:
    """Follows it layer by layer, through the points that have any probability."""
    graph = plans.points
    likelihoods = PathLikelihoods(plans, task.measures.each)
    numbers = {move: number for number, move in enumerate(plans.moves, plans.decisions)}
    grid = list(accumulate(plans.form.sizes or (), initial=0)) if isinstance(plans.form, Repeat) else []
    steps: dict[int, dict[int, Fraction]] = {}

    def forbidden(point: Point, action: Action) -> SpecError:
        what = "stops"
        if isinstance(action, Move):
            what = f"observes `{task.observations[action.axis].name}`" + f" {action.times:,} more" * bool(
                grid
            )
        hint = f"the spec has `{plans.span.text}`, on line {plans.span.line}"
        return error(
            at, f"the plan {what} when {point_text(plans, point)}, which the spec does not allow", hint
        )

    layer = np.arange(plans.starts)
    while len(layer := layer[are_possible(likelihoods, layer)]):
        moves: list[tuple[int, int, Point, Action]] = []
        for x, point in zip(layer.tolist(), points_at(plans, layer), strict=True):
            if not (step := given.step(point)):
                raise error(
                    at, f"the plan does not say what to do when {point_text(plans, point)}", given.hint
                )
            steps[x] = {}
            for action, chance in step:
                if isinstance(action, Move):
                    number = numbers.get(_next_batch(action, point.size, grid, given.looks), plans.actions)
                    moves.append((x, number, point, action))
                elif plans.forced and x < plans.starts:
                    raise forbidden(point, action)
                else:
                    number = action
                steps[x][number] = steps[x].get(number, ZERO) + chance
        if not moves:
            break
        found = graph.move_at(*np.array([move[:2] for move in moves]).T)
        if found.min() < 0:
            raise forbidden(*moves[int(found.argmin())][2:])
        layer = np.unique(graph.target[graph.arcs_of(found)[0]])
    return Plan.of(plans, steps)


def point_text(plans: Plans, point: Point) -> str:
    """`site is north, and response is 1 in 2 of 11`."""
    axes = plans.observations
    parts = [f"{a.name} is {a.labels[x]}" for a, x in zip(axes, point.labels, strict=True) if x != UNSEEN]
    if point.counts:
        axis = axes[plans.axes[0]]
        for label in range(len(axis) > 1, len(axis)):
            shares = ", then ".join(f"{count[label]:,} of {sum(count):,}" for count in point.counts)
            parts.append(f"{axis.name} is {axis.labels[label]} in {shares}")
    return ", and ".join(parts) or "nothing has been observed"


def _next_batch(move: Move, size: int, grid: Sequence[int], looks: Sequence[int]) -> Move:
    """A long batch may be several of the spec's, if the plan has no look at their ends."""
    first = bisect_right(grid, size)
    last = bisect_right(grid, size + move.times) - 1
    between = bisect_right(looks, size)
    if first > last or grid[last] != size + move.times:
        return Move(move.axis, 0) if len(grid) > 1 else move
    if first < last and between < len(looks) and looks[between] < grid[last]:
        return Move(move.axis, 0)
    return Move(move.axis, grid[first] - size)


def saved_plan(saved: Policy, task: Task, plans: Plans, at: Place) -> Given:
    places = [partner(axis, observed(task), at).along for axis in saved.observations]
    for theirs, place in enumerate(places):
        roles = _role(theirs == saved.repeated, theirs in saved.optional)
        ours = _role(place in plans.axes and isinstance(plans.form, Repeat), place in plans.axes)
        if roles != ours:
            raise error(
                at, f"`{saved.observations[theirs].name}` is {roles} in the plan, and {ours} in the spec"
            )
    if saved.remembers and not plans.remembers:
        hint = "score it against a spec that has `repeat ... up to N times in K batches`"
        raise error(at, "the plan remembers its batches, and the spec's plans do not", hint)
    positions = [
        label_positions(
            task.observations[saved_place], axis, saved.missing_spellings.get(axis.name, ()), at
        ).tolist()
        for axis, saved_place in zip(saved.observations, places, strict=True)
    ]
    decisions = match(saved.decisions, task.decisions, Marks.UNKNOWN).tolist()
    looks = list(saved.sizes)

    def their_counts(axis: int, counts: Counts) -> Counts:
        counts_there = [0] * (len(saved.observations[axis]) + 1)  # the last is for `UNKNOWN`
        for label, count in zip(positions[axis], counts, strict=True):
            counts_there[label] += count
        return tuple(counts_there if counts_there[UNKNOWN] else counts_there[:-1])

    def ours_for(action: Action) -> Action:
        if isinstance(action, Move):
            return Move(places[action.axis], action.times)
        if decisions[action] == UNKNOWN:
            raise unknown_label(saved.decisions[action], task.decisions, at)
        return int(decisions[action])

    def step(point: Point) -> Step:
        labels = [
            UNSEEN if point.labels[saved_place] == UNSEEN else positions[a][point.labels[saved_place]]
            for a, saved_place in enumerate(places)
        ]
        lost = any(
            label == UNKNOWN and point.labels[saved_place] != UNSEEN
            for label, saved_place in zip(labels, places, strict=True)
        )
        counts: tuple[Counts, ...] = ()
        if saved.repeated is not None and point.counts:
            if point.size not in saved.sizes and point.size < looks[-1]:
                return (
                    (Move(places[saved.repeated], looks[bisect_right(looks, point.size)] - point.size), ONE),
                )
            batches = point.counts if saved.remembers else (point.totals,)
            counts = tuple(their_counts(saved.repeated, batch) for batch in batches)
        found = None if lost else saved.steps.get(Point(tuple(labels), counts))
        found = found or (() if saved.otherwise is None else ((saved.otherwise, ONE),))
        return tuple((ours_for(action), chance) for action, chance in found)

    return Given(step, looks, "solve again with `otherwise decide LABEL`")


def _role(repeated: bool, optional: bool) -> str:
    return "repeated" if repeated else "optional" if optional else "always seen"


def plan_breach(task: Task, trend: Trend, plan: Plan) -> tuple[int, int] | None:
    """Two points of one look that go against the order, in a deterministic plan."""
    points = possible_points(task, plan)
    count = plan.plans.decisions
    looks: dict[object, list[tuple[int, int]]] = {}
    for x, point in zip(points.tolist(), points_at(plan.plans, points), strict=True):
        if point.counts:
            along = point.totals[-1 if trend.increasing else 0]
            looks.setdefault((point.labels, point.counts[:-1], point.size), []).append((along, x))
    for look in looks.values():
        # Decision d has the rank 2d. The one run that goes on has an odd rank, between two decisions.
        rank, going = 0, None
        for (_, before), (_, x) in pairwise([(0, -1), *sorted(look)]):
            if (action := int(plan.choice[x])) < count:
                if 2 * action < rank:
                    return before, x
                rank = 2 * action
            elif not rank % 2:
                if going is not None or rank + 1 > 2 * count - 2 > 0:
                    return before, x
                rank = rank + 1
                going = x
    return None
