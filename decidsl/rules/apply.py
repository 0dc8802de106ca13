"""A data file in, and the same rows out with a decision each."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from decidsl.data.cells import UNKNOWN, place_of
from decidsl.data.inert import inert
from decidsl.data.numbers import why_no_number
from decidsl.data.readers import read_sheet
from decidsl.data.sheet import ROW, Sheet
from decidsl.diagnostics import Diagnostic, Place, counted, diagnostic, error
from decidsl.rules.lookup import NO_DECISION, Lookup
from decidsl.rules.rows import DECISION, Decided, column_of, decide
from decidsl.rules.rule import Rule


@dataclass(frozen=True)
class Applied:
    csv: bytes
    undecided: int  # how many rows have an empty cell for their decision
    warnings: tuple[Diagnostic, ...]


def apply_rule(rule: Rule, data: Path, seed: int) -> Applied:
    lookup = rule._lookup
    names = [name for axis in lookup.observations for name in (axis.column, axis.name)]
    sheet = read_sheet(data, names, Place(str(data)))
    if (taken := sheet.find(DECISION)) is not None:
        message = f"there is already a column `{sheet.header[taken]}`"
        raise error(sheet.place(sheet.header_row, taken), message, "rename or remove it")
    decided = decide(lookup, sheet, seed)
    csv = _csv(sheet, decided.labels(list(map(inert, lookup.decisions))))
    undecided = int((decided.decisions == NO_DECISION).sum())
    return Applied(csv, undecided, (*sheet.warnings, *_warnings(lookup, sheet, decided)))


def _csv(sheet: Sheet, decisions: pl.Series) -> bytes:
    # Semicolons stay, since they tell a spreadsheet that the commas in the cells are decimal marks.
    separator = ";" if sheet.separator == ";" else ","
    rows = sheet.cells.drop(ROW).with_columns(decisions)
    header = pl.DataFrame([[*sheet.header, DECISION]], schema=rows.schema, orient="row")
    table = pl.concat([header, rows]).select(pl.when(pl.col(key) != "").then(key) for key in rows.columns)
    table.write_csv(out := io.BytesIO(), include_header=False, separator=separator)
    return out.getvalue()


def _warnings(lookup: Lookup, sheet: Sheet, decided: Decided) -> Iterator[Diagnostic]:
    """One count of the rows that the strategy itself does not decide, shown at the first of them."""
    left = (decided.strays != UNKNOWN) | (decided.decisions == NO_DECISION)
    if not left.any():
        return
    row = int(left.argmax())
    axis = lookup.observations[max(decided.strays[row], 0)]
    column = column_of(sheet, axis)
    text = sheet.cells[str(column)][row].strip()
    if decided.strays[row] == UNKNOWN:
        cause = "the spec's tables gave this observation no probability"
    elif not text or text in lookup.missing_spellings.get(axis.name, ()):
        cause = f"`{sheet.header[column]}` is missing"
    else:
        cause = f"`{text}` is not {f'a label of `{axis.name}`' if axis.edges is None else 'a clear number'}"
    count = f"{left.sum():,} of {counted(len(left), 'row')}"
    if lookup.otherwise is None:
        outcome, hint = "no decision", "to decide such rows, add `otherwise decide LABEL` to the spec"
    else:
        outcome, hint = f"the `otherwise` decision, `{lookup.decisions[lookup.otherwise]}`", None
    if decided.strays[row] != UNKNOWN and axis.edges is not None:
        hint = why_no_number(text) or hint
    message = f"{count} got {outcome}; in the first, {cause}"
    yield diagnostic(place_of(sheet, row, column), "warning", message, hint)
