"""A form in the certificate's format."""

from typing import Any

import numpy as np

from decidsl.certificate.numbers import Record
from decidsl.model.forms import Branch, Compare, Condition, Logic, labels_where
from decidsl.model.spaces import Form


def form_record(form: Form, decisions: list[str]) -> Record:
    """The form's cut-offs and its rule. The writer adds its axes."""
    axes = [each.axis.name for each in form.axes]
    names = [test.cut_off for test in form.cut_offs]

    def branch(part: Branch) -> Any:
        if isinstance(part, int):
            return decisions[part]
        return ["if", condition(part.condition), branch(part.then), branch(part.otherwise)]

    def condition(part: Condition) -> list[Any]:
        if isinstance(part, Logic):
            return [part.operator, *map(condition, part.operands)]
        if isinstance(part, Compare) and part.cut_off:
            return ["<" if part.is_below else ">=", names.index(part.cut_off)]
        holds = labels_where(part, form.axes[axis := axes.index(part.axis)].axis)
        return [
            "in",
            axis,
            np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).tolist(),
        ]

    return {
        "cut_offs": [[test.cut_off, axes.index(test.axis)] for test in form.cut_offs],
        "rule": branch(form.rule),
    }
