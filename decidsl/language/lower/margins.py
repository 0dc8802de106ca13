"""Takes a row of units or totals off a file of cases."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from decidsl.base.diagnostics import Diagnostic, SpecError, error
from decidsl.data import margins
from decidsl.data.cells import place_of, positions
from decidsl.data.labels import UNKNOWN, spellings
from decidsl.data.missing import Missing
from decidsl.data.sheet import Sheet
from decidsl.data.tally import Cases
from decidsl.language.lower.samples import SamplesStatement
from decidsl.language.lower.where import lists_missing
from decidsl.model.axes import MISSING, Axis


def without_margins(statement: SamplesStatement, sheet: Sheet) -> tuple[Sheet, list[Diagnostic]]:
    """The sheet without a row of units or totals, if that could not be read as a case."""
    if len(sheet) < 2 or sheet.repeats is not None:  # groups have no first or last
        return sheet, []
    cases = Cases(sheet, statement.missing)
    last = len(sheet) - 1
    rows = {0: margins.UNITS} if _starts_with_units(statement, cases) else {}
    titled = _is_titled_total(statement, sheet)
    has_sums = _ends_with_totals(statement, cases)
    rows |= {last: margins.TOTALS} if titled or has_sums else {}
    if not rows:
        return sheet, []
    met = None
    with suppress(SpecError):
        met = statement.where(cases)
    kept = np.ones(len(sheet), dtype=bool)
    warnings = []
    for row, what in rows.items():
        is_counted = met is None or met[row]
        is_titled = titled and row == last
        if is_counted and is_titled and not has_sums:
            message = "this row is named a total, but does not hold the sums of its columns"
            raise error(place_of(sheet, row, 0), message, "remove it, or rename it if it is a case")
        if met is None or (met[row] and (is_titled or _is_refused(statement, cases, row))):
            kept[row] = False
            warnings.append(margins.left_out(place_of(sheet, row, 0), what))
        elif met[row]:
            for axis, text in _labels(statement, cases, row):
                if not (axis.labels or axis.derived) and (
                    margins.name_totals([text]) if row else text != MISSING
                ):
                    at = cases.place(row, axis.column)
                    raise margins.label_or_margin(at, text, axis.name, "totals" if row else "units")
    return sheet.only(kept), warnings


def _is_titled_total(statement: SamplesStatement, sheet: Sheet) -> bool:
    """Whether the last row is named a total, in a column that is not counted."""
    last = len(sheet) - 1
    row, title = (
        sheet.last_title if 0 not in sheet.cells else (int(sheet.rows[last]), sheet.text(last, 0).strip())
    )
    counted = (sheet.text(last, sheet.column(axis.column)).strip() for axis in statement.plain_axes)
    return row == sheet.rows[last] and margins.is_title_of_totals(title) and title not in counted


def _cells(cases: Cases, row: int, columns: Sequence[str]) -> list[str]:
    sheet = cases.sheet
    texts = ((sheet.text(row, sheet.column(column)), cases.missing.of(column)) for column in columns)
    return [spellings([text], missing, sheet.marks)[0] for text, missing in texts]


def _labels(statement: SamplesStatement, cases: Cases, row: int) -> Iterator[tuple[Axis, str]]:
    """Each counted axis, with its cell in that row."""
    axes = statement.plain_axes
    return zip(axes, _cells(cases, row, [axis.column for axis in axes]), strict=True)


def _starts_with_units(statement: SamplesStatement, cases: Cases) -> bool:
    """Whether the first row holds units: no cell is a number, a label, or found again below."""
    columns = statement.columns
    first = _cells(cases, 0, columns)
    written = _cells(replace(cases, missing=Missing()), 0, columns)  # a dash may stand for `missing` below
    dashed = [raw if margins.is_dash(raw) else text for raw, text in zip(written, first, strict=True)]
    if not margins.are_units(dashed, _cells(cases, 1, columns), cases.sheet.marks):
        return False
    if any(
        text != MISSING and axis.find(text) is not None
        for axis, text in zip(statement.plain_axes, first, strict=False)
    ):
        return False
    read = (cases.texts(column)[1] for column, text in zip(columns, first, strict=True) if text != MISSING)
    return not any((codes[1:] == codes[0]).any() for codes in read)


def _ends_with_totals(statement: SamplesStatement, cases: Cases) -> bool:
    """Whether the last row holds totals: each cell says so, is empty or is a sum, and one is a sum."""
    columns = statement.columns
    last = _cells(cases, len(cases) - 1, columns)
    marks = cases.sheet.marks
    sums = [column for column, text in zip(columns, last, strict=True) if not margins.name_totals([text])]
    most = len(columns) + _is_titled_total(statement, cases.sheet)  # else a few sums could be chance
    return 0 < len(sums) < most and all(
        margins.is_number(last[columns.index(column)], marks)
        and margins.ends_in_sum(*cases.texts(column), marks, cases.place(0, column))
        for column in sums
    )


def _is_refused(statement: SamplesStatement, cases: Cases, row: int) -> bool:
    sheet = cases.sheet.only(np.arange(len(cases)) == row)
    names = statement.constants.names
    for axis, text in _labels(statement, cases, row):
        if axis.labels:
            missing = cases.missing.of(axis.column)
            refused = positions(sheet, sheet.column(axis.column), axis, missing, strict=False)[0] == UNKNOWN
        elif names.is_binned(axis) or axis.derived:
            refused = not (
                margins.is_number(text, sheet.marks) or (text == MISSING and lists_missing(axis, names))
            )
        else:
            refused = axis.kind == "states" and text == MISSING
        if refused:
            return True
    return not all(margins.is_number(text, sheet.marks) for text in _cells(cases, row, statement.amounts))
