"""A data file in, and the same rows out with a decision each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from decidsl.base.diagnostics import Diagnostic, Place, diagnostic, error
from decidsl.base.frozen import frozen
from decidsl.data import margins
from decidsl.data.cells import place_of
from decidsl.data.columns import distinct
from decidsl.data.inert import inert
from decidsl.data.labels import UNKNOWN, match, spellings
from decidsl.data.readers import read_sheet
from decidsl.data.sheet import Sheet
from decidsl.model.axes import MISSING, Axis
from decidsl.model.policy import Policy
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.csv_output import csv_with
from decidsl.rules.row_warnings import late_draws_text, undecided, without_key_text
from decidsl.rules.rows import DECISION, column_of
from decidsl.rules.running import run


@frozen
class Applied:
    csv: bytes
    undecided: int  # how many rows have an empty cell for their decision
    warnings: tuple[Diagnostic, ...]


def apply_rule(rule: Policy, data: Path, seed: int | None, key: str | None = None) -> Applied:
    sheet = _rows(data, rule.observations, key)
    units = _units_warning(sheet, rule.observations, rule.missing_spellings)
    # A row of units is no draw of a plan. A rule reads it too, as each row's random draw rests on its place.
    cases = sheet.only(np.arange(len(sheet)) >= 1) if units and rule.is_plan else sheet
    result = run(rule, cases, seed, key)
    decided = result.decided
    labels = result.labels
    late = _late_warnings(rule, cases, result.late, key)
    left = result.undecided[result.undecided >= bool(units) - (len(sheet) - len(cases))]
    warnings = [*filter(None, [units]), *late]
    if len(left):
        warnings.append(undecided(rule, cases, decided, left, len(sheet) - bool(units)))
    if decided.by_position:
        hint = "add `--key COLUMN`, naming a column that identifies each case"
        warnings.append(diagnostic(Place(sheet.name), "warning", without_key_text(rule, decided), hint))
    if units:
        others = decided.decisions[len(cases) - len(sheet) + 1 :]
        decided = replace(decided, decisions=np.insert(others, 0, NO_DECISION))
    csv = csv_with(sheet, decided.labels(list(map(inert, labels))))
    return Applied(csv, int((decided.decisions == NO_DECISION).sum()), tuple(warnings))


def _rows(data: Path, axes: Sequence[Axis], key: str | None) -> Sheet:
    names = [name for axis in axes for name in (*axis.columns, axis.name)]
    sheet = read_sheet(data, names if key is None else [*names, key], Place(str(data)))
    if (taken := sheet.find(DECISION)) is not None:
        message = f"there is already a column `{sheet.header[taken]}`"
        raise error(sheet.place(sheet.header_row, taken), message, "rename or remove it")
    return sheet


def _units_warning(
    sheet: Sheet, axes: Sequence[Axis], missing: Mapping[str, Sequence[str]]
) -> Diagnostic | None:
    """A warning if the first row holds units: no number, no label, and nothing found again below."""
    if len(sheet) < 2:
        return None
    inputs = (
        replace(axis, column=column, labels=()) for axis in axes if axis.derived for column in axis.columns
    )
    axes = [*(axis for axis in axes if not axis.derived), *inputs]
    columns = [column_of(sheet, axis) for axis in axes]

    def cells(row: int) -> list[str]:
        return [
            spellings([sheet.text(row, column)], missing.get(axis.name, ()), sheet.marks)[0]
            for axis, column in zip(axes, columns, strict=True)
        ]

    first = cells(0)
    written = [sheet.text(0, column).strip() for column in sheet.cells]
    if not margins.are_units(first, cells(1), sheet.marks):
        return None
    if any(margins.is_number(text, sheet.marks) for text in written):
        return None
    if all(margins.is_dash(text) or text == MISSING for text in first) and not margins.are_units(
        [text or MISSING for text in written],
        [sheet.text(1, column).strip() for column in sheet.cells],
        sheet.marks,
    ):
        return None  # a case whose value is a dash
    for axis, column, text in zip(axes, columns, first, strict=True):
        if text != MISSING:
            codes = distinct(sheet.cells[column])[1]
            if match([text], axis, sheet.marks)[0] != UNKNOWN or (codes[1:] == codes[0]).any():
                return None
    message = f"{margins.UNITS}, so it gets no decision"
    return diagnostic(place_of(sheet, 0, 0), "warning", message, "remove it, to silence this warning")


def _late_warnings(policy: Policy, sheet: Sheet, rows: Sequence[int], key: str | None) -> list[Diagnostic]:
    if not rows or not policy.repeated:
        return []
    at = place_of(sheet, rows[0], column_of(sheet, policy.drawn[0]))
    hint = "if the rows are of several cases, add `--key COLUMN`, naming a column that tells them apart"
    return [diagnostic(at, "warning", late_draws_text(rows), hint if key is None else None)]
