"""A plan from outside as one of a task's own, exactly or not at all."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import accumulate

import numpy as np

from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.compiler import Compiled, compile_look
from decidsl.model.expression import ONE, ZERO
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Move, Plans, Repeat
from decidsl.model.policy import (
    UNSEEN,
    Action,
    Point,
    Step,
    are_possible,
    points_at,
)
from decidsl.model.rationals import Indices
from decidsl.model.task import Task


@frozen(eq=False)
class GivenPlan:
    """A plan in the task's own numbers. `looks` are the sizes at which it may stop, rising."""

    step: Callable[[Point], Step]  # empty where it has none
    looks: Sequence[int]
    hint: str


def plan_from(given: GivenPlan, task: Task, plans: Plans, at: Place) -> Plan:
    """The given plan as a `Plan`, followed layer by layer through the points that can occur.

    Where sizes are picked, it gets the points of just those that it picks.
    """
    form = plans.form
    is_picked = isinstance(form, Repeat) and form.sizes is None
    plans = replace(plans, held=()) if is_picked else plans
    numbers = {move: number for number, move in enumerate(plans.moves, plans.decisions)}
    grid = list(accumulate(form.sizes or (), initial=0)) if isinstance(form, Repeat) else []
    likelihoods = PathLikelihoods(plans, task.measures.each)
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
        taken = np.array([move[:2] for move in moves]).T
        if is_picked:
            plans = _with_layer(plans, *np.unique(taken, axis=1))
            likelihoods = PathLikelihoods(plans, task.measures.each)
        graph = plans.points
        if (found := graph.move_at(*taken)).min() < 0:
            raise forbidden(*moves[int(found.argmin())][2:])
        layer = np.unique(graph.target[graph.arcs_of(found)[0]])
    return Plan.of(plans, steps)


def _with_layer(plans: Plans, points: Indices, actions: Indices) -> Plans:
    """The plans with those of these moves that the spec allows. A fixed batch has just one size."""
    form = plans.form
    assert isinstance(form, Repeat) and plans.held is not None
    sizes = actions - plans.decisions + 1
    later = form.batches - len(plans.held) - 1
    fits = (plans.sizes_at(points) + sizes + later * form.is_fixed <= form.most) & (later >= 0)
    fits &= (sizes == sizes[0]) | plans.remembers
    return plans.with_moves(points[fits], sizes[fits])


def point_text(plans: Plans, point: Point) -> str:
    """`site is north, and response is 1 in 2 of 11`."""
    axes = plans.observations
    parts = [f"{a.name} is {a.labels[x]}" for a, x in zip(axes, point.labels, strict=True) if x != UNSEEN]
    labels = [(axes[a], label) for a in plans.axes for label in range(len(axes[a]))] if point.counts else []
    for place, (axis, label) in enumerate(labels):
        if label or len(axis) == 1:
            shares = (f"{count[place]:,} of {sum(count) // len(plans.axes):,}" for count in point.counts)
            parts.append(f"{axis.name} is {axis.labels[label]} in {', then '.join(shares)}")
    return ", and ".join(parts) or "nothing has been observed"


def _next_batch(move: Move, size: int, grid: Sequence[int], looks: Sequence[int]) -> Move:
    """The spec's batch that a move starts with, or a move of no draws if it fits none.

    A long batch may be several of the spec's, if the plan has no look at their ends.
    """
    first = bisect_right(grid, size)
    last = bisect_right(grid, size + move.times) - 1
    between = bisect_right(looks, size)
    if first > last or grid[last] != size + move.times:
        return Move(move.axis, 0) if len(grid) > 1 else move
    if first < last and between < len(looks) and looks[between] < grid[last]:
        return Move(move.axis, 0)
    return Move(move.axis, grid[first] - size)


def plan_in_a_line(compiled: Compiled, plans: Plans, text: str, at: Place) -> GivenPlan:
    """`if ... then LABEL else continue`, asked after each batch. A repeated observation stands for its
    count."""
    form = plans.form
    if not isinstance(form, Repeat) or not form.sizes or set(plans.lengths(plans.axes)) != {2}:
        message = "an `if` can be a plan only for batches of given sizes, of observations with two labels"
        raise error(at, message, "give a saved plan, or a table of its steps")
    sizes = form.sizes
    looks = list(accumulate(form.sizes, initial=0))
    at_look = cache(lambda batches: compile_look(compiled, text, batches, looks[batches]))

    def step(point: Point) -> Step:
        batches = looks.index(point.size)
        counts = dict(zip(plans.axes, point.totals[1::2], strict=False))
        place = tuple(counts.get(axis, label) for axis, label in enumerate(point.labels))
        if batches and (action := int(at_look(batches)[place])) < plans.decisions:
            return ((action, ONE),)
        return ((Move(plans.axes[0], sizes[batches]), ONE),) if batches < len(sizes) else ()

    name = plans.observations[plans.axes[0]].name
    return GivenPlan(
        step, looks, f"after the last batch it must decide; `times({name})` tells the looks apart"
    )
