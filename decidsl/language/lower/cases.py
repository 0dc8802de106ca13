"""Which rows of a sheet a samples statement counts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Diagnostic, counted, diagnostic, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.censored import censored
from decidsl.data.derived import worked_out
from decidsl.data.labels import UNKNOWN, match, missing_codes
from decidsl.data.missing import says_no_value
from decidsl.data.sheet import Sheet
from decidsl.data.tally import Cases
from decidsl.language.lower.margins import without_margins
from decidsl.language.lower.samples import SamplesStatement
from decidsl.language.lower.where import lists_missing, tested_axes
from decidsl.model.axes import MISSING, Axis, canonical
from decidsl.model.rationals import Integers, Mask
from decidsl.model.words import as_written, quoted


@frozen(eq=False)
class Selection:
    cases: Cases
    met: Mask  # by row of the file, but for units and totals: whether it meets the `where`
    repeats: Integers | None  # for the same rows, if each stands for a group
    notes: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]


def select(statement: SamplesStatement, sheet: Sheet, held_out: Integers | None) -> Selection:
    line = statement.line
    if not len(sheet):
        raise error(line.span, f"`{sheet.name}` has a header, but no cases")
    sheet, warnings = without_margins(statement, sheet)
    cases = Cases.split(sheet, statement.missing, held_out)
    _check_missing(statement, cases)
    kept = cases.only(met := statement.where(cases))
    kept = _with_derived(statement, kept)
    notes = []
    file = Path(sheet.name).name
    if line.where is not None:
        if not len(kept):
            raise error(line.where.span, f"no row of `{sheet.name}` meets this condition")
        dropped = f"{cases.size - kept.size:,} of the {counted(cases.size, 'row')} of {file}"
        notes.append(f"`where {line.where.span.text}` leaves out {dropped}.")
    for axis in statement.counted if statement.is_new else ():
        if (lacking := _lacking(statement, kept, axis)).any():
            rest = kept.only(~lacking)
            is_inferred = statement.constants.names.is_unlisted(axis)
            what = "has a label that the spec's own cases lack" if is_inferred else "is missing"
            message = f"`{axis.name}` {what} in {kept.size - rest.size:,} of the {counted(kept.size, 'case')}"
            if not len(rest):
                raise error(kept.place(0, axis.column), message)
            hint = (
                None if is_inferred else f"to score them, give `{axis.name}` the label `missing` in the spec"
            )
            place = kept.place(int(lacking.argmax()), axis.column)
            warnings = [*warnings, diagnostic(place, "warning", f"{message}, which are left out", hint)]
            notes.append(f"{message} of {file}, which no figure counts.")
            met = met.copy()
            met[met] = ~lacking
            kept = rest
    for axis in statement.counted:
        if statement.constants.names.is_binned(axis):
            notes += _notes_on_bounds(axis, kept, file)
    return Selection(kept, met, sheet.repeats, tuple(notes), tuple(warnings))


def _notes_on_bounds(axis: Axis, cases: Cases, file: str) -> Iterator[str]:
    bounds = cases.censored(axis.column)
    if count := bounds.total():
        yield (
            f"In {count:,} of the {counted(cases.size, 'case')} of {file}, `{axis.name}` is only known "
            "to lie beyond a bound, and counts in the outermost bin on that side."
        )
    values = cases.training_values(axis.column) if count and axis.edges is None else None
    for side, widest, end in ("below", max, 0), ("above", min, -1):
        alike = [cell for cell in bounds if cell.above == bool(end) and cell.bound is not None]
        if values and alike and (cell := widest(alike, key=lambda each: each.bound or 0)).may_be(values[end]):
            assert cell.bound is not None
            bound = numerals.figure(cell.bound)
            yield f"So no cut-off {side} {bound} was tried, though some values lie there."
    spellings = [*dict.fromkeys(chain(*cases.missing.of_inputs(axis).values()))] if axis.derived else []
    if ignored := [f"`{spellings[i]}`" for i in censored(spellings, cases.sheet.marks)]:
        yield f"`{axis.name}` is missing for a cell {listed(ignored, joint='or')}, however high or low it is."


def _with_derived(statement: SamplesStatement, cases: Cases) -> Cases:
    """Adds the derived columns. It follows the `where`, which may drop the rows that have no value."""
    names = statement.constants.names
    for axis in (axis for axis in statement.counted if axis.derived):
        found = worked_out(cases.sheet, axis, cases.missing.of_inputs(axis))
        if names.is_binned(axis):
            found = found.with_bounds()
        if found.is_faulty.any():
            raise found.fault(int(found.is_faulty.argmax()))
        if cases.sheet.find(axis.column) is None:  # two axes may have one formula
            cases = replace(cases, sheet=found.added(in_bins=names.is_binned(axis)))
    return cases


def _lacking(statement: SamplesStatement, cases: Cases, axis: Axis) -> Mask:
    """The rows for which an observation has no place: they lack it, or belong to a group that is new."""
    names = statement.constants.names
    if axis.kind != "observations" or lists_missing(axis, names):
        return np.zeros(len(cases), dtype=bool)
    texts, codes = cases.texts(axis.column)
    if names.is_unlisted(axis):
        return np.asarray((match(texts, axis, cases.sheet.marks) == UNKNOWN)[codes] & bool(len(axis)))
    is_measured = names.is_binned(axis)  # a label may well be spelt `NA`
    lacks = [text == MISSING or (is_measured and says_no_value(text)) for text in texts]
    return np.asarray(np.array(lacks, dtype=bool)[codes])


def _check_missing(statement: SamplesStatement, cases: Cases) -> None:
    """Refuses a code such as 99 that may be a true value, in a column that does not list `missing`."""
    line = statement.line
    names = statement.constants.names
    for _, column in statement.missing.spellings:
        if column is not None and column not in statement.missing.derived and not statement.lenient:
            cases.sheet.column(column)
    for number, labels in cases.sheet.value_labels.items():
        for code in cases.missing.of(column := cases.sheet.header[number]):
            if (label := labels.get(canonical(code.strip()))) and label not in cases.missing.of(column):
                message = f"the code {code} of `{column}` is read as its label, `{label}`"
                hint = f"add {quoted(label)} after `missing`, or name other columns after `in`"
                raise error(line.span, message, hint)
    codes = [text for text, column in statement.missing.spellings if column is None and missing_codes([text])]
    if not codes:
        return
    tested = tested_axes(line.where, cases, statement.constants, statement.axes) if line.where else []
    read = {column: axis.name for axis in tested for column in axis.columns}
    read |= {axis.column: axis.name for axis in statement.plain_axes}
    read = {column: column for column in statement.amounts} | read
    listing = [axis.name for axis in (*statement.counted, *tested) if lists_missing(axis, names)]
    for (column, name), code in product(read.items(), codes):
        if name not in listing and (row := cases.first_with(column, code)) is not None:
            meant = ", ".join(map(as_written, dict.fromkeys(listing))) or "COLUMN"
            both = ", ".join(map(as_written, dict.fromkeys([*listing, name])))
            clause = f"missing {quoted(code)} in"
            hint = f"write `{clause} {meant}` if it is a value here, or `{clause} {both}` if it is missing"
            raise error(cases.place(row, column), f"`{code}` could be a value of `{name}`, or missing", hint)
