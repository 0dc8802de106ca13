"""A data file in, and the same rows out with a decision each."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from decidsl.data.cells import place_of
from decidsl.data.censored import censored
from decidsl.data.columns import as_text, holds, written
from decidsl.data.inert import inert
from decidsl.data.labels import UNKNOWN
from decidsl.data.numbers import why_no_number
from decidsl.data.readers import read_sheet
from decidsl.data.sheet import Sheet
from decidsl.diagnostics import Diagnostic, Place, counted, diagnostic, error
from decidsl.rules.lookup import NO_DECISION, Lookup
from decidsl.rules.rows import DECISION, Decided, by_position, column_of, decide

_BATCH_ROWS = 1 << 16  # written at a time, so that the text is not held three times over


@dataclass(frozen=True)
class Applied:
    csv: bytes
    undecided: int  # how many rows have an empty cell for their decision
    warnings: tuple[Diagnostic, ...]


def apply_rule(lookup: Lookup, data: Path, seed: int, key: str | None = None) -> Applied:
    names = [name for axis in lookup.observations for name in (axis.column, axis.name)]
    sheet = read_sheet(data, names if key is None else [*names, key], Place(str(data)))
    if (taken := sheet.find(DECISION)) is not None:
        message = f"there is already a column `{sheet.header[taken]}`"
        raise error(sheet.place(sheet.header_row, taken), message, "rename or remove it")
    decided = decide(lookup, sheet, seed, key)
    csv = _csv(sheet, decided.labels(list(map(inert, lookup.decisions))))
    undecided = int((decided.decisions == NO_DECISION).sum())
    warnings = [*sheet.warnings, *_warnings(lookup, sheet, decided)]
    if decided.by_position:
        hint = "add `--key COLUMN`, naming a column that identifies each case"
        warnings.append(diagnostic(Place(sheet.name), "warning", by_position(decided), hint))
    return Applied(csv, undecided, tuple(warnings))


def _csv(sheet: Sheet, decisions: pa.Array) -> bytes:
    # Semicolons stay, since they tell a spreadsheet that the commas in the cells are decimal marks.
    separator = ";" if sheet.separator == ";" else ","
    table = pa.table(
        [*map(as_text, sheet.cells.values()), decisions.fill_null("")], [*sheet.header, DECISION]
    )
    header = [written([title]) for title in table.column_names]
    batches = (batch.columns for batch in table.to_batches(_BATCH_ROWS))
    return b"".join(_lines(columns, separator) for columns in (header, *batches))


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    """Quotes only the cells that need it. Arrow's own writer quotes all text, numbers here included."""
    quote, mark, end, nothing = written(['"', separator, "\n", ""])
    cells = []
    for own in (own.cast(pa.large_string()) for own in columns):
        if holds(own, '"', separator, "\r", "\n"):
            special = pc.match_substring_regex(own, rf'["{separator}\r\n]')
            quoted = pc.binary_join_element_wise(quote, pc.replace_substring(own, '"', '""'), quote, nothing)
            own = pc.if_else(special, quoted, own)
        cells.append(own)
    rows = pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, mark), nothing, end)
    return bytes(rows.buffers()[-1])


def _warnings(lookup: Lookup, sheet: Sheet, decided: Decided) -> Iterator[Diagnostic]:
    """One count of the rows that the strategy itself does not decide, shown at the first of them."""
    left = (decided.strays != UNKNOWN) | (decided.decisions == NO_DECISION)
    if not left.any():
        return
    row = int(left.argmax())
    axis = lookup.observations[max(decided.strays[row], 0)]
    column = column_of(sheet, axis)
    text = sheet.text(row, column).strip()
    if decided.strays[row] == UNKNOWN:
        cause = "the spec's tables gave this observation no probability"
    elif not text or text in lookup.missing_spellings.get(axis.name, ()):
        cause = f"`{sheet.header[column]}` is missing"
    elif lookup.reread and axis.edges is not None and censored([text], sheet.marks):
        cause = f"`{text}` could lie on either side of a cut-off"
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
