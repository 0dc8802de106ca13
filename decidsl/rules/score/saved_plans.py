"""A saved plan in the numbers of a task's own axes, labels and decisions."""

from bisect import bisect_right

import numpy as np

from decidsl.base.diagnostics import Place, error
from decidsl.data.labels import UNKNOWN, match, unknown_label
from decidsl.data.numbers import Marks
from decidsl.model.boxes import observed
from decidsl.model.expression import ONE
from decidsl.model.plans import Move, Plans, Repeat
from decidsl.model.policy import (
    UNSEEN,
    Action,
    Counts,
    Point,
    Policy,
    Step,
)
from decidsl.model.task import Task
from decidsl.rules.score.plans import GivenPlan
from decidsl.rules.score.saved import label_positions, matching_axis


def saved_plan(saved: Policy, task: Task, plans: Plans, at: Place) -> GivenPlan:
    places = [matching_axis(axis, observed(task), at).along for axis in saved.observations]
    for theirs, place in enumerate(places):
        roles = _role(theirs in saved.repeated, theirs in saved.optional)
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
            task.observations[place], axis, saved.missing_spellings.get(axis.name, ()), at
        ).tolist()
        for axis, place in zip(saved.observations, places, strict=True)
    ]
    decisions = match(saved.decisions, task.decisions, Marks.UNKNOWN).tolist()
    looks = list(saved.sizes)

    def their_counts(counts: Counts) -> Counts:
        ours = dict(
            zip(
                plans.axes, np.split(np.array(counts), np.cumsum(plans.lengths(plans.axes))[:-1]), strict=True
            )
        )
        found: list[int] = []
        for axis in saved.repeated:
            there = [0] * (len(saved.observations[axis]) + 1)  # the last is for `UNKNOWN`
            for label, count in zip(positions[axis], ours[places[axis]].tolist(), strict=True):
                there[label] += count
            found += there if there[UNKNOWN] else there[:-1]
        return tuple(found)

    def ours_for(action: Action) -> Action:
        if isinstance(action, Move):
            return Move(plans.axes[0] if action.axis in saved.repeated else places[action.axis], action.times)
        if decisions[action] == UNKNOWN:
            raise unknown_label(saved.decisions[action], task.decisions, at)
        return int(decisions[action])

    def step(point: Point) -> Step:
        labels = [
            UNSEEN if point.labels[place] == UNSEEN else positions[a][point.labels[place]]
            for a, place in enumerate(places)
        ]
        lost = any(
            label == UNKNOWN and point.labels[place] != UNSEEN
            for label, place in zip(labels, places, strict=True)
        )
        counts: tuple[Counts, ...] = ()
        if saved.repeated and point.counts:
            if point.size not in saved.sizes and point.size < looks[-1]:
                return ((Move(plans.axes[0], looks[bisect_right(looks, point.size)] - point.size), ONE),)
            batches = point.counts if saved.remembers else (point.totals,)
            counts = tuple(map(their_counts, batches))
        found = None if lost else saved.steps.get(Point(tuple(labels), counts))
        found = found or (() if saved.otherwise is None else ((saved.otherwise, ONE),))
        return tuple((ours_for(action), chance) for action, chance in found)

    return GivenPlan(step, looks, "solve again with `otherwise decide LABEL`")


def _role(repeated: bool, optional: bool) -> str:
    return "repeated" if repeated else "optional" if optional else "always seen"
