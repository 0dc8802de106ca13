"""Anyone's sets or intervals, saved or in a table, as a strategy on the parts of a task's sets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, error
from decidsl.data.cells import place_of
from decidsl.data.labels import spellings, unknown_label
from decidsl.data.numbers import with_points
from decidsl.data.sheet import Sheet
from decidsl.model.axes import Axis
from decidsl.model.expression import ZERO
from decidsl.model.membership import Members, outcomes_of, with_sets
from decidsl.model.runs import points_text
from decidsl.model.sets import Sets, members_of, set_text
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.rows import DECISION
from decidsl.rules.score.given import GivenRule, place_of_rule
from decidsl.rules.score.saved import saved_strategy
from decidsl.rules.score.written import decision_column, strategy_in, table_of
from decidsl.rules.stored import is_json, read_rule

ENDS = "low", "high"
Texts = list[tuple[str, Place]]  # of some sets, each with where it is written


def sets_of(task: Task) -> Sets | None:
    """The sets that are the task's decisions, whether or not they are listed."""
    return task.sets or task.decisions.sets


def ends_of(task: Task, sets: Sets, rule: GivenRule) -> tuple[Fraction, ...]:
    """The ends of the rule's intervals, on a continuous axis."""
    return tuple({end for text, at in _given(task, sets, rule)[0] for end in _numbers(sets, text, at)})


def sets_strategy(task: Task, sets: Sets, rule: GivenRule) -> Strategy:
    """The rule's sets as a strategy of the task. An observation that cannot occur needs no set."""
    texts, strategy = _given(task, sets, rule)
    given = [_members(sets, text, at) for text, at in texts]
    if sets.is_listed:
        labels = (set_text(sets.kind, map(sets.points.__getitem__, members)) for members in given)
        return _renumbered(
            strategy, [task.decisions.positions[label] for label in labels], len(task.decisions)
        )
    lacking = np.flatnonzero((strategy.choice == NO_DECISION) & task.possible[: len(strategy.choice)])
    if len(lacking):
        where = points_text(task.observations[1:], lacking)
        raise error(place_of_rule(rule), f"the rule has no set for {where}", "give each observation a row")
    decided = replace(strategy, choice=np.maximum(strategy.choice, 0))
    return outcomes_of(sets.kind, len(task.observations[0]), given, decided)


def _renumbered(strategy: Strategy, numbers: Sequence[int], count: int) -> Strategy:
    lots = np.full((len(strategy.lots), count), ZERO)
    for row, lot in zip(lots, strategy.lots, strict=True):
        np.add.at(row, numbers, np.array(lot, dtype=object))
    choices = np.array([*numbers, *range(count, count + len(lots)), NO_DECISION], dtype=np.int32)
    return Strategy(count, choices[strategy.choice], tuple(map(tuple, lots)))


def _given(task: Task, sets: Sets, rule: GivenRule) -> tuple[Texts, Strategy]:
    """The sets that the rule names, and a strategy whose decisions are their positions."""
    at = place_of_rule(rule)

    def deciding(labels: Sequence[str]) -> Task:
        return (
            with_sets(task, labels)
            if task.sets
            else replace(task, decisions=replace(task.decisions, labels=tuple(labels)))
        )

    if isinstance(rule, str):
        hint = "give a table with a row for each observation, and the columns `low` and `high`, or `decision`"
        raise error(at, "sets cannot be scored from an `if`", hint)
    if isinstance(rule, Path) and not is_json(rule):
        sheet = table_of(rule, task, *ENDS)
        columns, texts = _written(sheet, task, sets)
        firsts = {text: row for row, text in reversed(list(enumerate(texts)))}
        numbers = {text: number for number, text in enumerate(firsts)}
        strategy = strategy_in(
            sheet, deciding(list(firsts)), columns, lambda: [numbers[text] for text in texts]
        )
        return [(text, place_of(sheet, row, columns[0])) for text, row in firsts.items()], strategy
    policy = read_rule(rule).policy if isinstance(rule, Path) else rule
    if policy.is_plan:
        raise error(at, "this is a plan, and the spec decides at once")
    return [(label, at) for label in policy.decisions], saved_strategy(policy, deciding(policy.decisions), at)


def _written(sheet: Sheet, task: Task, sets: Sets) -> tuple[list[int], list[str]]:
    """The columns that hold the sets, and each row's as text."""
    decided = decision_column(sheet, task)
    has_ends = sets.kind == "intervals" and decided is None
    columns = [decided] if decided is not None else list(map(sheet.column, ENDS if has_ends else [DECISION]))
    cells = [
        spellings([sheet.text(row, column) for row in range(len(sheet))], (), sheet.marks)
        for column in columns
    ]
    if not has_ends:
        return columns, cells[0]
    pointed = (with_points(each, sheet.marks) for each in cells)
    return columns, [set_text("intervals", ends) for ends in zip(*pointed, strict=True)]


def _members(sets: Sets, text: str, at: Place) -> Members:
    """The positions of a subset's labels, or of the first and the last label of an interval."""
    if sets.kind == "intervals" and sets.values is not None:
        low, high = _numbers(sets, text, at)
        if (first := bisect_left(sets.values, low)) > (last := bisect_right(sets.values, high) - 1):
            raise error(at, f"the interval {text} holds no label of `{sets.axis}`")
        return first, last
    points = Axis(sets.axis, "states", sets.axis, sets.points)
    found = []
    for label in _labels(sets, text, at):
        if (position := points.find(label)) is None:
            raise unknown_label(label, points, at)
        found.append(position)
    if sets.kind == "intervals" and found[0] > found[1]:
        raise error(at, f"the interval {text} ends below its start")
    return tuple(found if sets.kind == "intervals" else sorted(set(found)))


def _numbers(sets: Sets, text: str, at: Place) -> list[Fraction]:
    """The two ends of an interval. One beyond the axis counts as the end of the axis."""
    assert sets.values
    least, most = sets.values[0], sets.values[-1]
    endless = {"-inf": least - 1, "inf": most + 1, "+inf": most + 1}
    read = (
        endless.get(label.lower().removesuffix("inity"), numerals.parse(label))
        for label in _labels(sets, text, at)
    )
    ends = [end for end in read if end is not None]
    if len(ends) < 2 or ends[0] > ends[1]:
        raise error(at, f"the interval {text} needs two numbers, the lower one first")
    if ends[1] < least or ends[0] > most:
        raise error(at, f"the interval {text} lies outside the range of `{sets.axis}`")
    return [max(ends[0], least), min(ends[1], most)]


def _labels(sets: Sets, text: str, at: Place) -> list[str]:
    if (labels := members_of(sets.kind, text)) is None:
        example = set_text(sets.kind, (sets.points[0], sets.points[-1]))
        raise error(
            at, f"`{text}` is none of the {sets.kind} of `{sets.axis}`", f"write one like `{example}`"
        )
    return labels
