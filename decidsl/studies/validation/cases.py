"""The cases of a spec: rows of its files of samples, numbered through all the files."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from decidsl.base.diagnostics import Diagnostic, error
from decidsl.base.frozen import frozen
from decidsl.data.cells import place_of
from decidsl.data.columns import distinct
from decidsl.data.engines import is_lazy
from decidsl.data.labels import canonicals, tidy
from decidsl.data.readers import frame_sheet, read_sheet
from decidsl.data.sheet import Sheet
from decidsl.data.spelling import loosely
from decidsl.language.compiler import Inputs
from decidsl.language.lower.sources import identity, source_of
from decidsl.language.syntax import tree as s
from decidsl.model.rationals import Indices


@frozen(eq=False)
class File:
    names: tuple[Hashable, ...]  # its keys in `Inputs.data`
    sheet: Sheet
    start: int  # the number of its first row

    def rows_within(self, rows: Indices) -> Indices:
        """The positions in the sheet of those rows that are in it."""
        return rows[(self.start <= rows) & (rows < self.start + len(self.sheet))] - self.start

    def part(self, rows: Indices) -> Sheet:
        """The sheet with only these rows, which rise and may repeat."""
        selected = self.rows_within(rows)
        cells = {number: column.take(selected) for number, column in self.sheet.cells.items()}
        return replace(self.sheet, rows=self.sheet.rows[selected], cells=cells)

    def numbers(self, part: Sheet) -> Indices:
        return self.start + self.sheet.rows.searchsorted(part.rows)


def files_of(
    lines: Sequence[s.Node], counted: Sequence[s.SamplesLine], inputs: Inputs, group: str | None
) -> list[File]:
    """The files behind the counted lines. Any other statement that reads one sees the same rows of it."""
    files = []
    start = 0
    for shared, line in {_identity(line, inputs): line for line in counted}.items():
        readers = [other for other in s.of_type(lines, s.SamplesLine) if _identity(other, inputs) == shared]
        sheet = _sheet(line, inputs, group)
        files.append(File(tuple(dict.fromkeys(reader.file.key for reader in readers)), sheet, start))
        start += len(sheet)
    return files


def data_of(files: Sequence[File], rows: Indices) -> Mapping[Hashable, Sheet]:
    """What stands in for the files, with only these rows."""
    parts = {file: file.part(rows) for file in files}
    return {name: part for file, part in parts.items() for name in file.names}


def uncounted(files: Sequence[File], rows: Indices, warnings: Sequence[Diagnostic]) -> Indices:
    """The other rows, whose labels a `where` may name. Not a row of totals, which is no sum of a part."""
    others = []
    for file in files:
        kept = ~np.isin(
            file.sheet.rows, [warning.line for warning in warnings if warning.file == file.sheet.name]
        )
        kept[file.rows_within(rows)] = False
        others.append(file.start + np.flatnonzero(kept))
    return np.concatenate(others)


def groups_of(files: Sequence[File], rows: Indices, column: str) -> Indices:
    """A number for the cell of each row. Cells that may be one group spelt two ways are one."""
    numbers: dict[str, int] = {}
    groups = []
    for file in files:
        sheet = file.part(rows)
        texts, codes = distinct(sheet.cells[found := sheet.column(column)])
        labels = list(map(tidy, texts))
        if "" in labels:
            row = int(np.array([not label for label in labels])[codes].argmax())
            raise error(place_of(sheet, row, found), "this case has no group", "give it one, if only its own")
        labels = canonicals(labels, sheet.marks, sheet.place(sheet.header_row, found))
        label_numbers = [numbers.setdefault(loosely(label), len(numbers)) for label in labels]
        groups.append(np.array(label_numbers, dtype=np.int64)[codes])
    return np.concatenate(groups)


def _read(line: s.SamplesLine, inputs: Inputs) -> list[Sheet]:
    """What compiling has read of the statement's file, or of its sheet."""
    source = source_of(line.file, inputs)
    if not isinstance(source, Path):
        return [sheet for sheet, other in inputs.sheets.values() if other is source]
    files = {key: sheet for key, (sheet, other) in inputs.sheets.items() if isinstance(other, Path)}
    [mine, *_] = (
        identity(source, sheet) for key, sheet in files.items() if key[:2] == (source, line.file.sheet)
    )
    return [sheet for key, sheet in files.items() if identity(key[0], sheet) == mine]


def _identity(line: s.SamplesLine, inputs: Inputs) -> Hashable:
    source = source_of(line.file, inputs)
    return identity(source, _read(line, inputs)[0]) if isinstance(source, Path) else id(source)


def _sheet(line: s.SamplesLine, inputs: Inputs, group: str | None) -> Sheet:
    """With every column that some statement reads, and that of the groups."""
    source = source_of(line.file, inputs)
    if isinstance(source, Sheet):
        return source
    if is_lazy(source):  # its engine's groups cannot be told apart into cases
        return frame_sheet(line.file.text, source, line.columns).named(line.columns)
    read = _read(line, inputs)
    if not isinstance(source, Path) or (len(read) == 1 and group is None):
        return read[0]
    columns = [sheet.header[number] for sheet in read for number in sheet.cells]
    names = [*columns, *line.columns, *([] if group is None else [group])]
    return read_sheet(source, names, line.file.span, only=True, columns=line.columns, sheet=read[0].page)
