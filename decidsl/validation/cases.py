"""The cases of a spec: rows of its files of samples, numbered through all the files."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from os.path import realpath
from pathlib import Path

import numpy as np

from decidsl.data.cells import place_of
from decidsl.data.columns import distinct
from decidsl.data.engines import is_lazy
from decidsl.data.labels import canonicals, tidy
from decidsl.data.readers import frame_sheet, read_sheet
from decidsl.data.sheet import Sheet
from decidsl.data.spelling import loosely
from decidsl.diagnostics import Diagnostic, error
from decidsl.language.compiler import Inputs
from decidsl.language.syntax import tree as s
from decidsl.model.rationals import Indices


@dataclass(frozen=True, eq=False)
class File:
    names: tuple[str, ...]  # as the spec spells it
    sheet: Sheet
    start: int  # the number of its first row

    def own(self, rows: Indices) -> Indices:
        """The positions in the sheet of those rows that are in it."""
        return rows[(self.start <= rows) & (rows < self.start + len(self.sheet))] - self.start

    def part(self, rows: Indices) -> Sheet:
        """The rows rise, and may repeat."""
        own = self.own(rows)
        cells = {number: column.take(own) for number, column in self.sheet.cells.items()}
        return replace(self.sheet, rows=self.sheet.rows[own], cells=cells)

    def numbers(self, part: Sheet) -> Indices:
        return self.start + self.sheet.rows.searchsorted(part.rows)


def files_of(
    lines: Sequence[s.Node], counted: Sequence[s.SamplesLine], inputs: Inputs, group: str | None
) -> list[File]:
    """The files behind the counted lines. Any other statement that reads one sees the same rows of it."""
    files, start = [], 0
    for identity, line in {_identity(_source(line, inputs)): line for line in counted}.items():
        readers = [
            own for own in s.of_type(lines, s.SamplesLine) if _identity(_source(own, inputs)) == identity
        ]
        sheet = _sheet(line, inputs, group)
        files.append(File(tuple(dict.fromkeys(own.file.text for own in readers)), sheet, start))
        start += len(sheet)
    return files


def data_of(files: Sequence[File], rows: Indices) -> Mapping[str, Sheet]:
    """What stands in for the files, with only these rows."""
    parts = {file: file.part(rows) for file in files}
    return {name: part for file, part in parts.items() for name in file.names}


def uncounted(files: Sequence[File], rows: Indices, warnings: Sequence[Diagnostic]) -> Indices:
    """The other rows, whose labels a `where` may name. Not a row of totals, which is no sum of a part."""
    others = []
    for file in files:
        kept = ~np.isin(file.sheet.rows, [own.line for own in warnings if own.file == file.sheet.name])
        kept[file.own(rows)] = False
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
        own = [numbers.setdefault(loosely(label), len(numbers)) for label in labels]
        groups.append(np.array(own, dtype=np.int64)[codes])
    return np.concatenate(groups)


def _source(line: s.SamplesLine, inputs: Inputs) -> object:
    return inputs.data.get(line.file.text, inputs.folder / line.file.text)


def _identity(source: object) -> Hashable:
    return realpath(source) if isinstance(source, Path) else id(source)


def _sheet(line: s.SamplesLine, inputs: Inputs, group: str | None) -> Sheet:
    """With every column that some statement reads, and that of the groups."""
    source = _source(line, inputs)
    if isinstance(source, Sheet):
        return source
    if is_lazy(source):  # its engine's groups cannot be told apart into cases
        return frame_sheet(line.file.text, source, line.columns).named(line.columns)
    read: list[Sheet] = [
        own for own, other in inputs.sheets.values() if _identity(other) == _identity(source)
    ]
    if not isinstance(source, Path) or (len(read) == 1 and group is None):
        return read[0]
    columns = [own.header[number] for own in read for number in own.cells]
    names = [*columns, *line.columns, *([] if group is None else [group])]
    return read_sheet(source, names, line.file.span, only=True, columns=line.columns)
