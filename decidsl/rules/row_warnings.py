"""The warnings about rows: those left undecided, those that came too late, and those with no key."""

from collections.abc import Sized

import numpy as np

from decidsl.base.diagnostics import Diagnostic, counted, diagnostic
from decidsl.data.cells import place_of
from decidsl.data.censored import censored
from decidsl.data.derived import worked_out
from decidsl.data.labels import UNKNOWN
from decidsl.data.numbers import why_no_number
from decidsl.data.sheet import Sheet
from decidsl.model.axes import Axis
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices
from decidsl.rules.rows import Decided, column_of


def undecided(policy: Policy, sheet: Sheet, decided: Decided, left: Indices, rows: int) -> Diagnostic:
    """One count of the rows that the strategy itself does not decide, shown at the first of them."""
    row = int(left[0])
    axis = policy.observations[max(decided.strays[row], 0)]
    column = sheet.column(axis.columns[0]) if axis.derived else column_of(sheet, axis)
    text = sheet.text(row, column).strip()
    if decided.strays[row] == UNKNOWN:
        cause = "the spec's tables gave this observation no probability"
    elif axis.derived:
        cause = _no_value(sheet.only(np.arange(len(sheet)) == row), axis)
    elif not text or text in policy.missing_spellings.get(axis.name, ()):
        cause = f"`{sheet.header[column]}` is missing"
    elif axis.edges is not None and censored([text], sheet.marks):
        cause = f"`{text}` could lie on either side of a cut-off"
    else:
        cause = f"`{text}` is not {f'a label of `{axis.name}`' if axis.edges is None else 'a clear number'}"
    count = f"{len(left):,} of {counted(rows, 'row')}"
    if policy.otherwise is None:
        outcome, hint = "no decision", "to decide such rows, add `otherwise decide LABEL` to the spec"
    else:
        outcome = f"the `otherwise` decision, `{policy.decisions[policy.otherwise]}`"
        hint = None
    if decided.strays[row] != UNKNOWN and axis.edges is not None:
        hint = why_no_number(text) or hint
    message = f"{count} got {outcome}; in the first, {cause}"
    return diagnostic(place_of(sheet, row, column), "warning", message, hint)


def _no_value(row: Sheet, axis: Axis) -> str:
    found = worked_out(row, axis)
    if found.is_faulty[0]:
        return found.fault(0).diagnostics[0].message.removesuffix(" in this row")
    if found.is_missing[0]:
        return f"`{axis.name}` is missing, since one of its columns is"
    return f"`{axis.name}` has a value that is none of its labels"


def late_draws_text(draws: Sized) -> str:
    return f"{counted(len(draws), 'draw')} came after the plan had stopped, and changed nothing"


def without_key_text(policy: Policy, decided: Decided) -> str:
    if policy.repeated:
        return "a random choice came from the seed alone, so cases that come one at a time would all get it"
    return (
        f"{counted(decided.by_position, 'row')} got a random choice from the seed and the position, "
        "so rows that come one at a time would all draw the same"
    )
