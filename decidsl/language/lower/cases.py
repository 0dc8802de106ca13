"""Which rows of a sheet a samples statement counts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np

from decidsl.data import margins
from decidsl.data.cells import place_of, positions
from decidsl.data.labels import UNKNOWN, missing_codes, spellings
from decidsl.data.missing import Missing
from decidsl.data.sheet import Sheet
from decidsl.data.tally import Cases
from decidsl.diagnostics import Diagnostic, SpecError, counted, error
from decidsl.language.lower.values import Evaluator
from decidsl.language.lower.where import is_binned, lists_missing, rows_where, tested_axes
from decidsl.language.resolve.names import as_written, quoted
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Integers, Mask


@dataclass(frozen=True, eq=False)
class Selection:
    cases: Cases
    met: Mask  # by row of the file, but for units and totals: whether it meets the `where`
    repeats: Integers | None  # for the same rows, if each stands for a group
    notes: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]


@dataclass(frozen=True, eq=False)
class Statement:
    """A samples statement, with what its `where` may name."""

    line: s.SamplesLine
    own: Sequence[Axis]
    axes: Mapping[str, Axis]
    missing: Missing
    constants: Evaluator
    lenient: bool  # new cases need not have every label that the spec's own have

    @property
    def amounts(self) -> list[str]:
        """The columns that hold a weight or values."""
        return [*([self.line.weight.text] if self.line.weight else []), *(v.column for v in self.line.values)]

    def where(self, cases: Cases) -> Mask:
        if self.line.where is None:
            return np.ones(len(cases), dtype=bool)
        return rows_where(self.line.where, cases, self.constants, self.axes, self.own, lenient=self.lenient)


def select(statement: Statement, sheet: Sheet, held_out: Integers | None) -> Selection:
    line = statement.line
    if not len(sheet):
        raise error(line.span, f"`{sheet.name}` has a header, but no cases")
    sheet, warnings = _without_margins(statement, sheet)
    cases = Cases.split(sheet, statement.missing, held_out)
    _check_missing(statement, cases)
    kept = cases.only(met := statement.where(cases))
    notes, file = [], Path(sheet.name).name
    if line.where is not None:
        if not len(kept):
            raise error(line.where.span, f"no row of `{sheet.name}` meets this condition")
        dropped = f"{cases.size - kept.size:,} of the {counted(cases.size, 'row')} of {file}"
        notes.append(f"`where {line.where.span.text}` leaves out {dropped}.")
    for axis in statement.own:
        if is_binned(axis, statement.constants.names) and (count := kept.censored(axis.column).total()):
            notes.append(
                f"In {count:,} of the {counted(kept.size, 'case')} of {file}, `{axis.name}` is only known "
                "to lie beyond a bound, and counts in the outermost bin on that side."
            )
    return Selection(kept, met, sheet.repeats, tuple(notes), tuple(warnings))


def _check_missing(statement: Statement, cases: Cases) -> None:
    """A code such as 99 may be a true value in any column that does not list `missing`."""
    line, names = statement.line, statement.constants.names
    for _, column in statement.missing.spellings:
        if column is not None and not statement.lenient:
            cases.sheet.column(column)
    codes = [text for text, column in statement.missing.spellings if column is None and missing_codes([text])]
    if not codes:
        return
    tested = tested_axes(line.where, cases, statement.constants, statement.axes) if line.where else []
    read = {axis.column: axis.name for axis in (*tested, *statement.own)}
    read = {column: column for column in statement.amounts} | read
    listing = [axis.name for axis in (*statement.own, *tested) if lists_missing(axis, names)]
    for (column, name), code in product(read.items(), codes):
        if name not in listing and (row := cases.first_with(column, code)) is not None:
            meant = ", ".join(map(as_written, dict.fromkeys(listing))) or "COLUMN"
            both = ", ".join(map(as_written, dict.fromkeys([*listing, name])))
            clause = f"missing {quoted(code)} in"
            hint = f"write `{clause} {meant}` if it is a value here, or `{clause} {both}` if it is missing"
            raise error(cases.place(row, column), f"`{code}` could be a value of `{name}`, or missing", hint)


def _without_margins(statement: Statement, sheet: Sheet) -> tuple[Sheet, list[Diagnostic]]:
    """A row of units or totals is left out only if it could not be read as a case."""
    if len(sheet) < 2 or sheet.repeats is not None:  # groups have no first or last
        return sheet, []
    cases, last = Cases(sheet, statement.missing), len(sheet) - 1
    rows = {0: margins.UNITS} if _starts_with_units(statement, cases) else {}
    rows |= {last: margins.TOTALS} if _ends_with_totals(statement, cases) else {}
    if not rows:
        return sheet, []
    met = None
    with suppress(SpecError):
        met = statement.where(cases)
    kept, warnings = np.ones(len(sheet), dtype=bool), []
    for row, what in rows.items():
        if met is None or (met[row] and _is_refused(statement, cases, row)):
            kept[row] = False
            warnings.append(margins.left_out(place_of(sheet, row, 0), what))
        elif met[row]:
            cells = zip(statement.own, _cells(cases, row, [a.column for a in statement.own]), strict=True)
            for axis, text in cells:
                if not axis.labels and (margins.name_totals([text]) if row else text != MISSING):
                    at = cases.place(row, axis.column)
                    raise margins.label_or_margin(at, text, axis.name, "totals" if row else "units")
    return sheet.only(kept), warnings


def _cells(cases: Cases, row: int, columns: Sequence[str]) -> list[str]:
    sheet = cases.sheet
    texts = ((sheet.text(row, sheet.column(column)), cases.missing.of(column)) for column in columns)
    return [spellings([text], missing, sheet.marks)[0] for text, missing in texts]


def _starts_with_units(statement: Statement, cases: Cases) -> bool:
    """None of its cells is a number, a label, or found again below."""
    columns = [*(axis.column for axis in statement.own), *statement.amounts]
    first = _cells(cases, 0, columns)
    written = _cells(replace(cases, missing=Missing()), 0, columns)  # a dash may stand for `missing` below
    dashed = [raw if margins.is_dash(raw) else text for raw, text in zip(written, first, strict=True)]
    if not margins.are_units(dashed, _cells(cases, 1, columns), cases.sheet.marks):
        return False
    if any(
        text != MISSING and axis.find(text) is not None
        for axis, text in zip(statement.own, first, strict=False)
    ):
        return False
    read = (cases.texts(column)[1] for column, text in zip(columns, first, strict=True) if text != MISSING)
    return not any((codes[1:] == codes[0]).any() for codes in read)


def _ends_with_totals(statement: Statement, cases: Cases) -> bool:
    """Each of its cells says so, is empty, or is the sum of its column; and one is a sum."""
    columns = [*(axis.column for axis in statement.own), *statement.amounts]
    last, marks = _cells(cases, len(cases) - 1, columns), cases.sheet.marks
    sums = [column for column, text in zip(columns, last, strict=True) if not margins.name_totals([text])]
    return 0 < len(sums) < len(columns) and all(
        margins.is_number(last[columns.index(column)], marks)
        and margins.ends_in_sum(*cases.texts(column), marks, cases.place(0, column))
        for column in sums
    )


def _is_refused(statement: Statement, cases: Cases, row: int) -> bool:
    sheet, names = cases.sheet.only(np.arange(len(cases)) == row), statement.constants.names
    for axis, text in zip(statement.own, _cells(cases, row, [a.column for a in statement.own]), strict=True):
        if axis.labels:
            missing = cases.missing.of(axis.column)
            refused = positions(sheet, sheet.column(axis.column), axis, missing, strict=False)[0] == UNKNOWN
        elif is_binned(axis, names):
            refused = not (
                margins.is_number(text, sheet.marks) or (text == MISSING and lists_missing(axis, names))
            )
        else:
            refused = axis.kind == "states" and text == MISSING
        if refused:
            return True
    return not all(margins.is_number(text, sheet.marks) for text in _cells(cases, row, statement.amounts))
