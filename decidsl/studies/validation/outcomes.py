"""What rules decided for the rows that they were tried on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.data.labels import UNKNOWN, match
from decidsl.data.numbers import Marks
from decidsl.model.axes import Axis
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices, Integers, fit, padded, times
from decidsl.model.sets import members_of
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.rows import choices_of
from decidsl.studies.validation.cases import File


@frozen(eq=False)
class Trial:
    """One rule on some rows. With no rule, none of them gets a decision."""

    rule: Policy | None
    rows: Indices
    choices: Indices

    @staticmethod
    def of(rule: Policy | None, files: Sequence[File], rows: Indices) -> "Trial":
        if rule is None or not len(rows):
            return Trial(rule, rows, np.full(len(rows), NO_DECISION))
        parts = [part for file in files if len(part := file.part(rows))]
        return Trial(rule, rows, np.concatenate([choices_of(rule, part)[0] for part in parts]))


@frozen(eq=False)
class Outcomes:
    """By row, the chance of each decision and then of none, times `unit`. A row never tried has all 0.

    For subsets, `decisions` has each state twice: that it is out, and that it is in.
    """

    chances: Integers
    unit: int
    decisions: Axis

    @staticmethod
    def of(trials: Sequence[Trial], rows: int, task: Task) -> "Outcomes":
        """Each row's outcome. One that was tried several times counts once, with their mean."""
        decisions = outcomes_axis(task)
        lots = (lot for trial in trials if trial.rule for lot in trial.rule.table.runs.lots)
        unit = math.lcm(*(chance.denominator for lot in lots for chance in lot))
        kind = np.int64 if unit * len(trials) < 2**62 else object
        sums = np.zeros((rows, len(decisions) + 1), dtype=kind)
        tried = np.zeros(rows, dtype=np.int64)
        for trial in trials:
            sums[trial.rows] += _chances(trial.rule, task, unit).astype(kind)[trial.choices]
            tried[trial.rows] += 1
        counts, which = np.unique(np.maximum(tried, 1), return_inverse=True)
        common = math.lcm(*counts.tolist())
        return Outcomes(
            times(sums, fit(common // counts.astype(object))[which, None]), unit * common, decisions
        )


def outcomes_axis(task: Task) -> Axis:
    if not task.sets:
        return task.decisions
    labels = product(task.sets.points, task.decisions.labels)
    return replace(task.decisions, labels=tuple(f"{state} {outcome}" for state, outcome in labels))


def _chances(rule: Policy | None, task: Task, unit: int) -> Integers:
    """A row for each choice, and the last for `NO_DECISION`."""
    sure = np.zeros((0, len(outcomes_axis(task))), dtype=object) if rule is None else _meanings(rule, task)
    lots = [[int(chance * unit) for chance in lot] for lot in rule.table.runs.lots] if rule else []
    mixed = np.array(lots, dtype=object).reshape(len(lots), len(sure)) @ sure
    table = padded(np.vstack([sure * unit, mixed]), [(0, 1), (0, 1)])
    table[NO_DECISION, -1] = unit
    return table


def _meanings(rule: Policy, task: Task) -> Integers:
    """For each of the rule's own decisions, which may be fewer: 1 at the outcomes that it stands for."""
    if not task.sets:
        columns = match(rule.decisions, task.decisions, Marks.UNKNOWN)
        assert UNKNOWN not in columns
        return np.eye(len(task.decisions), dtype=object)[columns]
    inside = np.array(
        [np.isin(task.sets.points, members_of("subsets", label) or []) for label in rule.decisions]
    )
    return np.stack([~inside, inside], axis=-1).reshape(len(inside), -1).astype(int).astype(object)
