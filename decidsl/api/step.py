"""What `Rule.next` returns, and how it is found."""

import warnings
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, Self

from decidsl.base.diagnostics import Place, did_you_mean, error, listed
from decidsl.data.frames import frame_sheet
from decidsl.data.labels import unknown_label
from decidsl.data.spelling import loosely
from decidsl.model.plans import Move
from decidsl.model.policy import UNSEEN, Policy
from decidsl.rules.following import Course, labels_of, step_labels, unrepeatable_choice
from decidsl.rules.row_warnings import late_draws_text
from decidsl.rules.rows import key_text

_AT = Place("seen")


class Step(str):
    """A decision's label, or `observe NAME`. Then `observe` is that name, and `times` how often."""

    decision: str | None
    observe: str | None
    times: int

    def __new__(cls, text: str, observe: str | None = None, times: int = 0) -> Self:
        step = super().__new__(cls, text)
        step.decision = None if times else text
        step.observe = observe
        step.times = times
        return step


def next_step(policy: Policy, seen: object, seed: int | None, key: object) -> Step | None:
    values = _by_axis(policy, seen)
    found = {axis: _labels(policy, axis, seen_value) for axis, seen_value in values.items()}
    lists = ([(axis, x) for x in found.pop(axis, []) if x != UNSEEN] for axis in policy.repeated)
    draws = [draw for each in zip_longest(*lists) for draw in each if draw]
    labels = [found[axis][0] if axis in found else UNSEEN for axis in range(len(policy.observations))]
    course = Course(policy, labels, seed or 0, "" if key is None else _key(key))
    while draws and course.is_drawing:
        course.draw(*draws.pop(0))
    if course.lots and seed is None and key is None:
        raise unrepeatable_choice(_AT, "pass `key=`, the same at each step of a case")
    if draws and isinstance(course.action, int):
        warnings.warn(late_draws_text(draws), stacklevel=3)
    action = policy.otherwise if course.action is None else course.action
    if action is None and course.stray in values:
        raise unknown_label(str(values[course.stray]), policy.observations[course.stray], _AT)
    if isinstance(action, Move):
        return Step(
            step_labels(policy)[len(policy.decisions) + action.axis],
            ", ".join(policy.observed(action.axis)),
            action.times,
        )
    return None if action is None else Step(policy.decisions[action])


def _by_axis(policy: Policy, seen: object) -> dict[int, Any]:
    """The values that were seen, by axis. A name that is no observation is an error."""
    axes = policy.observations
    if not hasattr(seen, "items"):
        raise error(_AT, "what has been seen must be a dict, by the name of each observation")
    given: Mapping[object, Any] = dict(seen.items())
    places = {loosely(axis.column): place for place, axis in enumerate(axes)}
    places |= {loosely(axis.name): place for place, axis in enumerate(axes)}
    values = {}
    for name, value in given.items():
        if (place := places.get(loosely(str(name)))) is None or place in values:
            names = [axis.name for axis in axes]
            hint = did_you_mean(str(name), names) or f"the plan observes {listed(names)}, each under one name"
            raise error(_AT, f"`{name}` is not an observation of this plan", hint)
        values[place] = value
    return {place: value for place, value in values.items() if value is not None}


def _labels(policy: Policy, place: int, value: Any) -> list[int]:
    axis = policy.observations[place]
    is_list = hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | set)
    if place in policy.repeated and not is_list:
        raise error(_AT, f"`{axis.name}` must be a list of its draws, in the order that they came")
    if place not in policy.repeated and is_list:
        raise error(_AT, f"`{axis.name}` is observed once, so it must be one value and not a list")
    sheet = frame_sheet("seen", {axis.column: value if is_list else [value]}, [axis.column])
    return list(labels_of(policy, sheet, place).tolist())


def _key(key: object) -> str:
    return key_text(frame_sheet("key", {"key": [key]}, ["key"]).text(0, 0))
