"""A saved rule as a strategy on a task's own observations, exactly or not at all."""

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, error, listed
from decidsl.data.labels import UNKNOWN, match, match_measurements, spellings, unknown_label
from decidsl.data.numbers import Marks
from decidsl.data.spelling import loosely
from decidsl.model.axes import MISSING, Axis, spelt
from decidsl.model.boxes import observed
from decidsl.model.expression import ZERO
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices, Rationals
from decidsl.model.spaces import CutAxis
from decidsl.model.strategy import Lot, Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION


def saved_strategy(policy: Policy, task: Task, at: Place) -> Strategy:
    """The saved rule on the task's observations, with `NO_DECISION` where it decides nothing."""
    shape = [len(axis) for axis in task.observations]
    points = np.zeros(shape, dtype=np.int64)
    stray = np.zeros(shape, dtype=bool)
    for axis in policy.observations:
        spec_axis = matching_axis(axis, observed(task), at)
        found = label_positions(spec_axis.axis, axis, policy.missing_spellings.get(axis.name, ()), at)
        found = found if spec_axis.positions is None else found[spec_axis.positions]
        found = found.reshape([-1 if i == spec_axis.along else 1 for i in range(len(shape))])
        points = points * len(axis) + np.maximum(found, 0)
        stray |= found == UNKNOWN
    choice = policy.table.at(points.ravel())
    choice[stray.ravel() | (choice == NO_DECISION)] = policy.fallback
    return _in_terms_of(task.decisions, policy, choice, at)


def seen_values(axis: Axis, at: Place) -> Rationals | None:
    """The one value that the cases have in each bin of `bins distinct`; None for other axes."""
    if axis.least is None or axis.edges is None:
        return None
    return Rationals.of(axis.seen(), at)


def matching_axis(axis: Axis, axes: list[CutAxis], at: Place) -> CutAxis:
    """The spec's axis that has the column of a rule's axis, or else its name."""
    for keys, key in (
        ([loosely(axis.axis.column) for axis in axes], loosely(axis.column)),
        ([axis.axis.name for axis in axes], axis.name),
    ):
        if keys.count(key) == 1:
            found = axes[keys.index(key)]
            if (axis.derived or found.axis.derived) and axis.column != found.axis.column:
                ours, theirs = (each.column.removeprefix("= ") for each in (axis, found.axis))
                raise error(at, f"`{axis.name}` is `{ours}` in the rule, and `{theirs}` in the spec")
            return found
    hint = f"the spec's observations are {listed([f'`{axis.axis.name}`' for axis in axes])}"
    raise error(at, f"the rule looks at `{axis.name}`, which the spec does not observe", hint)


def label_positions(spec_axis: Axis, theirs: Axis, missing: tuple[str, ...], at: Place) -> Indices:
    """Where each of the spec's labels falls on the rule's axis."""
    absent = [MISSING] * (spec_axis.missing is not None)
    if spec_axis.edges is None:
        texts = list(spec_axis.labels)
    elif (values := seen_values(spec_axis, at)) is not None:
        texts = spelt(values) + absent
    elif theirs.edges is None:
        texts = list(spec_axis.labels)
    else:
        if foreign := sorted(set(theirs.edges.fractions()).difference(spec_axis.edges.fractions())):
            edge = numerals.exact(foreign[0])
            message = f"the rule cuts `{spec_axis.name}` at {edge}, inside one of the spec's bins"
            raise error(
                at, message, f"the spec does not say what lies on each side; list {edge} among its edges"
            )
        return np.concatenate(
            [[0], theirs.bins_of(spec_axis.edges), match(absent, theirs, Marks.UNKNOWN)]
        ).astype(np.int64)
    texts = spellings(texts, missing, Marks.UNKNOWN)
    return (
        match(texts, theirs, Marks.UNKNOWN)
        if theirs.edges is None
        else match_measurements(texts, theirs, Marks.UNKNOWN, at)
    )


def _in_terms_of(decisions: Axis, policy: Policy, choice: Indices, at: Place) -> Strategy:
    """The choices with the spec's numbers for the decisions."""
    theirs = len(policy.decisions)
    numbers = match(policy.decisions, decisions, Marks.UNKNOWN).tolist()

    def number(decision: int) -> int:
        if numbers[decision] == UNKNOWN:
            raise unknown_label(policy.decisions[decision], decisions, at)
        return int(numbers[decision])

    used, which = np.unique(choice, return_inverse=True)
    renumbered: list[int] = []
    lots: list[Lot] = []
    for old in used.tolist():
        if old < theirs:
            renumbered.append(NO_DECISION if old == NO_DECISION else number(old))
            continue
        lot = [ZERO] * len(decisions)
        for decision, chance in enumerate(policy.table.runs.lot(old)):
            if chance:
                lot[number(decision)] += chance
        renumbered.append(len(decisions) + len(lots))
        lots.append(tuple(lot))
    return Strategy(len(decisions), np.array(renumbered, dtype=np.int32)[which], tuple(lots))
