"""The first branch of a form's SQL: the form as it is written, for rows whose cells are plain."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.model import forms
from decidsl.model.axes import Axis
from decidsl.model.policy import Policy
from decidsl.rules.sql.branches import Branch, Case, Reader, Result, is_one_of
from decidsl.rules.sql.dialects import Dialect
from decidsl.rules.sql.formulas import FormulaReader


def form_branch(
    policy: Policy, readers: Mapping[str, Reader | FormulaReader], dialect: Dialect
) -> Branch | None:
    """The branch for plain cells: labels as they are spelt, and numbers that are not near a cut-off.

    None if the form has an axis for which SQL can tell no such cells.
    """
    spelt = []
    decimals = []
    clear = []
    values = {}
    for axis in policy.observations:
        reader = readers[axis.name]
        if axis.edges is not None:
            decimals += [dialect.is_decimal(dialect.column(column).text) for column in axis.columns]
            clear += reader.clear_tests(axis.edges.fractions())
        elif isinstance(reader, Reader) and reader.plain_labels:
            spelt.append(is_one_of(reader.value, list(map(dialect.text, reader.plain_labels))))
        else:
            return None
        values[axis.name] = reader.value
    axes = {axis.name: axis for axis in policy.observations}

    def condition(part: forms.Condition, *, is_inner: bool = False) -> str:
        if not isinstance(part, forms.Logic):
            return _test(part, axes[part.axis], values[part.axis], dialect)
        texts = [condition(operand, is_inner=part.operator != "not") for operand in part.operands]
        text = f"NOT ({texts[0]})" if part.operator == "not" else f" {part.operator.upper()} ".join(texts)
        return f"({text})" if is_inner else text

    def branch(part: forms.Branch) -> Result:
        branches = []
        while isinstance(part, forms.Choice):
            branches.append(Branch([condition(part.condition)], branch(part.then)))
            part = part.otherwise
        decision = dialect.text(policy.decisions[part])
        return Case(branches, decision) if branches else decision

    assert policy.form is not None
    tests = list(dict.fromkeys([*spelt, *decimals]))
    if clear:  # a database may work out both sides of an AND, and a word is no number
        tests = [f"CASE WHEN {' AND '.join(tests)} THEN CASE WHEN {' AND '.join(clear)} THEN 1 END END = 1"]
    return Branch(tests, branch(policy.form), "the rule, for plain cells; what follows reads all others")


def _test(test: forms.Test, axis: Axis, value: str, dialect: Dialect) -> str:
    if axis.edges is not None and isinstance(test, forms.Compare) and isinstance(test.value, Fraction):
        return (
            f"{value} {'<' if test.is_below else '>='} {dialect.numbers([numerals.to_float(test.value)])[-1]}"
        )
    holds = forms.labels_where(test, axis)
    if axis.edges is not None:  # an infinity, or `missing`
        return "1 = 1" if holds[0] else "1 = 0"
    labels = [dialect.text(axis.labels[position]) for position in np.flatnonzero(holds).tolist()]
    return is_one_of(value, labels) if labels else "1 = 0"
