"""Anyone's sets or intervals, saved or in a table, as a strategy on the parts of a task's sets."""

from bisect import bisect_left
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, error
from decidsl.data.cells import place_of, positions
from decidsl.data.labels import spellings, unknown_label
from decidsl.data.numbers import with_points
from decidsl.data.readers import read_sheet
from decidsl.model.axes import Axis, size
from decidsl.model.membership import Members, outcomes_of, with_sets
from decidsl.model.policy import Policy
from decidsl.model.runs import points_text
from decidsl.model.sets import Sets, members_of, set_text
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.rows import DECISION, column_of
from decidsl.rules.score.saved import saved_strategy
from decidsl.rules.stored import is_json, read_rule

ENDS = "low", "high"
Given = tuple[
    list[tuple[str, Place]], Strategy
]  # the text of each set and where it stands, and who gets which


def ends_of(task: Task, rule: Policy | Path | str) -> tuple[Fraction, ...]:
    """Of a continuous axis's intervals."""
    assert task.sets
    return tuple({end for text, at in _given(task, rule)[0] for end in _numbers(task.sets, text, at)})


def sets_strategy(task: Task, rule: Policy | Path | str) -> Strategy:
    """An observation that cannot occur needs no set."""
    assert task.sets
    texts, strategy = _given(task, rule)
    if len(
        lacking := np.flatnonzero((strategy.choice == NO_DECISION) & task.possible[: len(strategy.choice)])
    ):
        where = points_text(task.observations[1:], lacking)
        raise error(_place(rule), f"the rule has no set for {where}", "give each observation a row")
    given = [_members(task.sets, text, at) for text, at in texts]
    return outcomes_of(
        task.sets.kind,
        len(task.observations[0]),
        given,
        replace(strategy, choice=np.maximum(strategy.choice, 0)),
    )


def _given(task: Task, rule: Policy | Path | str) -> Given:
    at = _place(rule)
    if isinstance(rule, str):
        hint = "give a table with a row for each observation, and the columns `low` and `high`, or `decision`"
        raise error(at, "sets cannot be scored from an `if`", hint)
    if isinstance(rule, Path) and not is_json(rule):
        return _written(task, rule)
    policy = read_rule(rule).policy if isinstance(rule, Path) else rule
    if policy.is_plan:
        raise error(at, "this is a plan, and the spec decides at once")
    return [(label, at) for label in policy.decisions], saved_strategy(
        policy, with_sets(task, policy.decisions), at
    )


def _written(task: Task, path: Path) -> Given:
    assert task.sets
    axes = task.observations[1:]
    sheet = read_sheet(path, [DECISION, *ENDS, *(axis.column for axis in axes)], Place(str(path)))
    has_ends = task.sets.kind == "intervals" and sheet.find(DECISION) is None
    columns = list(map(sheet.column, ENDS if has_ends else [DECISION]))
    cells = [
        spellings([sheet.text(row, column) for row in range(len(sheet))], (), sheet.marks)
        for column in columns
    ]
    pointed = (with_points(each, sheet.marks) for each in cells)
    texts = [set_text("intervals", ends) for ends in zip(*pointed, strict=True)] if has_ends else cells[0]
    points = np.ravel_multi_index(
        [positions(sheet, column_of(sheet, axis), axis) for axis in axes], [*map(len, axes)]
    )
    choice = np.full(size(axes), NO_DECISION, dtype=np.int32)
    for row, point in enumerate(np.atleast_1d(points).tolist()):
        if choice[point] != NO_DECISION:
            raise error(place_of(sheet, row, 0), "this observation already has a set", "give each one row")
        choice[point] = row
    return [(text, place_of(sheet, row, columns[0])) for row, text in enumerate(texts)], Strategy(
        len(texts), choice
    )


def _members(sets: Sets, text: str, at: Place) -> Members:
    """An end beyond a continuous axis counts as the end of the axis."""
    if sets.is_continuous and sets.values is not None:
        return tuple(
            min(bisect_left(sets.values, end), len(sets.values) - 1) for end in _numbers(sets, text, at)
        )
    points = Axis(sets.axis, "states", sets.axis, sets.points)
    found = []
    for label in _labels(sets, text, at):
        if (position := points.find(label)) is None:
            raise unknown_label(label, points, at)
        found.append(position)
    if sets.kind == "intervals" and found[0] > found[1]:
        raise error(at, f"the interval {text} ends below its start")
    return tuple(found)


def _numbers(sets: Sets, text: str, at: Place) -> list[Fraction]:
    ends = [end for end in map(numerals.parse, _labels(sets, text, at)) if end is not None]
    if len(ends) < 2 or ends[0] > ends[1]:
        raise error(at, f"the interval {text} needs two numbers, the lower one first")
    if sets.values and (ends[1] < sets.values[0] or ends[0] > sets.values[-1]):
        raise error(at, f"the interval {text} lies outside the range of `{sets.axis}`")
    return ends


def _labels(sets: Sets, text: str, at: Place) -> list[str]:
    if (labels := members_of(sets.kind, text)) is None:
        example = set_text(sets.kind, (sets.points[0], sets.points[-1]))
        raise error(
            at, f"`{text}` is none of the {sets.kind} of `{sets.axis}`", f"write one like `{example}`"
        )
    return labels


def _place(rule: Policy | Path | str) -> Place:
    return Place(str(rule) if isinstance(rule, Path) else "<rule>")
