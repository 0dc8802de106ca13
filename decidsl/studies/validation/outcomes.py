"""What rules decided for the rows that they were tried on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decidsl.data.labels import UNKNOWN, match
from decidsl.data.numbers import Marks
from decidsl.model.axes import Axis
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices, Integers, fit, times
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.rows import choices_of
from decidsl.studies.validation.cases import File


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
class Outcomes:
    """By row, the chance of each decision and then of none, times `unit`. A row never tried has all 0."""

    chances: Integers
    unit: int
    decisions: Axis

    @staticmethod
    def of(trials: Sequence[Trial], rows: int, decisions: Axis) -> "Outcomes":
        """A row that was tried several times counts once, with the mean of its outcomes."""
        lots = (lot for trial in trials if trial.rule for lot in trial.rule.table.runs.lots)
        unit = math.lcm(*(chance.denominator for lot in lots for chance in lot))
        kind = np.int64 if unit * len(trials) < 2**62 else object
        sums, tried = np.zeros((rows, len(decisions) + 1), dtype=kind), np.zeros(rows, dtype=np.int64)
        for trial in trials:
            sums[trial.rows] += _chances(trial.rule, decisions, unit).astype(kind)[trial.choices]
            tried[trial.rows] += 1
        counts, which = np.unique(np.maximum(tried, 1), return_inverse=True)
        common = math.lcm(*counts.tolist())
        return Outcomes(
            times(sums, fit(common // counts.astype(object))[which, None]), unit * common, decisions
        )


def _chances(rule: Policy | None, decisions: Axis, unit: int) -> Integers:
    """A row for each choice, and the last for `NO_DECISION`. A rule's own labels may be fewer."""
    choices = 0 if rule is None else len(rule.decisions) + len(rule.table.runs.lots)
    table = np.zeros((choices + 1, len(decisions) + 1), dtype=object)
    table[NO_DECISION, -1] = unit
    if rule is not None:
        columns = match(rule.decisions, decisions, Marks.UNKNOWN)
        assert UNKNOWN not in columns
        table[np.arange(len(columns)), columns] = unit
        for choice, lot in enumerate(rule.table.runs.lots, len(columns)):
            table[choice, columns] = [int(chance * unit) for chance in lot]
    return table
