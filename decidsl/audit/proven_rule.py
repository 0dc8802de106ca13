"""Whether a saved rule is the strategy of a certificate, on every value that it can be given."""

from bisect import bisect_right
from fractions import Fraction

import numpy as np

from decidsl import numerals
from decidsl.certificate import checker
from decidsl.certificate.checker import Checked, Rejected
from decidsl.certificate.writer import Record
from decidsl.data.labels import tidy
from decidsl.model.axes import MISSING, Axis
from decidsl.rules.lookup import NO_DECISION, Lookup


def check_rule(rule: Lookup, checked: Checked, record: Record) -> None:
    """`record` is the task; one of version 1 does not say which columns it reads, or what `otherwise` is."""
    task, strategy = checker.read_task(record), checked.strategy
    if strategy is None:
        raise Rejected("the certificate holds no strategy, so it proves no rule")
    _require(list(rule.decisions) == task.decisions, "it has other decisions")
    _require([axis.name for axis in rule.observations] == list(task.axes), "it reads other observations")
    if "otherwise" in record:
        _require(rule.otherwise == (task.otherwise and task.otherwise.decision), "it has another `otherwise`")
    for axis, own in zip(rule.observations, record["observations"], strict=True):
        _require(
            tidy(str(own.get("column", axis.column))) == axis.column, f"it reads the column `{axis.column}`"
        )
        if "missing_spellings" in own:
            spellings = {tidy(str(text)) for text in checker.get(own, "missing_spellings", list)}
            same = spellings == set(rule.missing_spellings.get(axis.name, ()))
            _require(same, f"it takes other cells of `{axis.column}` for missing")
    ordered = {axis for axis, _ in task.order}
    positions = [
        _positions(axis, task.axes[axis.name], number in ordered)
        for number, axis in enumerate(rule.observations)
    ]
    choices = rule.strategy.choice.reshape(rule.shape)[np.ix_(*positions)].ravel().tolist()
    lots = {c: dict(filter(lambda pair: pair[1], enumerate(rule.strategy.lot(c)))) for c in set(choices)}
    for x, (choice, proven) in enumerate(zip(choices, strategy.choices, strict=True)):
        if choice == NO_DECISION or lots[choice] != strategy.lots[proven]:
            groundless = choice == rule.fallback and not any(table[x] for table in checked.tables.values)
            _require(groundless, f"it decides differently at `{checker.point_text(task, x)}`")


def _positions(axis: Axis, labels: list[str], ordered: bool) -> list[int]:
    """Where each label of the certificate lies on the rule's axis, whose bins may be merged."""
    other = f"it has other labels or edges for `{axis.name}`"
    if axis.edges is None:
        _require(set(axis.labels) == set(labels), other)
        return [axis.positions[label] for label in labels]
    _require((axis.missing is None) == (MISSING not in labels), other)
    listed = [label for label in labels if label != MISSING]
    # A bin stands for its lower edge. Along an order, a number stands for those up to the next.
    binned = bool(listed) and (listed == ["any"] or listed[0].startswith("<"))
    starts = {
        label: numerals.parse(label.removeprefix(">=").partition("..")[0] if binned else label)
        for label in listed[binned:]
    }
    values: dict[str, Fraction] = {label: start for label, start in starts.items() if start is not None}
    edges = axis.edges.fractions()
    _require((binned or ordered) and len(values) == len(starts) and set(edges) <= set(values.values()), other)
    found = {label: bisect_right(edges, value) for label, value in values.items()}
    _require(binned or 0 in found.values(), other)
    return [len(axis) - 1 if label == MISSING else found.get(label, 0) for label in labels]


def _require(true: bool, otherwise: str) -> None:
    checker.require(true, f"the rule is not the certificate's strategy: {otherwise}")
