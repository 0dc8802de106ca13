"""CSV and its kin, read strictly: a row is complete, or it is an error."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from decidsl.base import files
from decidsl.base.diagnostics import Place, SpecError, counted, error
from decidsl.base.frozen import frozen
from decidsl.data.buffers import in_numpy, strings
from decidsl.data.columns import holds
from decidsl.data.numbers import Marks, marks_of
from decidsl.data.outline import COLUMNS, TOP_ROWS, Batch, Header, Request, find_header, trimmed_sheet
from decidsl.data.sheet import Sheet

_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([\t!#-~])"?[,;\t]*(?=[\r\n]|\Z)', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_BLOCK = 1 << 22  # bytes parsed at a time
_SLAB = 4 * _BLOCK - (1 << 16)  # characters parsed by all cores at once, with room to finish the row
_SLAB_END = re.compile(r"\n(?!\ufeff)")  # Arrow would drop a byte order mark that starts a slab
_LARGEST_BLOCK = 2**31 - 1  # that Arrow takes
_RETURN = "\n\ufdd0\n"  # for \r, at which Arrow's patterns see no line's end; Unicode keeps it for such use


@frozen(eq=False)
class _Dialect:
    """A separator, and the top rows and the header that it gives."""

    separator: str
    header: Header
    rows: dict[int, Sequence[str]]
    declared: bool = False

    @property
    def merit(self) -> tuple[int, bool, float, int]:
        header = self.header
        return len(header.found), len(header.cells) > 1, header.regularity, len(header.cells)

    @property
    def body(self) -> list[Sequence[str]]:
        return [cells for row, cells in self.rows.items() if row > self.header.row]

    @property
    def marks(self) -> Marks:
        if len(self.header.cells) == 1 and not self.declared:  # no separator was seen, so it is no evidence
            return Marks.UNKNOWN
        return marks_of((cell.strip() for cells in self.body for cell in cells), self.separator)

    @property
    def has_row_names(self) -> bool:
        """Whether each row starts with a name of its own that the header lacks, as R writes."""
        body = self.body
        return (
            self.header.written
            and {len(cells) for cells in body} == {len(self.header.cells) + 1}
            and len({cells[0].strip() for cells in body} - {""}) == len(body)
            and any(cells[-1].strip() for cells in body)
        )


def delimited_sheet(text: str, request: Request) -> Sheet:
    dialect = _dialect(text, request)
    rows = dialect.rows
    # A stray NUL in a cell is common. Without the expected header, it is the sign of another kind of file.
    if "\0" in ("".join(dialect.header.cells) if dialect.header.found else text):
        raise files.not_text(request.file, request.at)
    if dialect.separator == " ":
        text = _single_spaced(text)
    request.check_width(dialect.header, len(next(iter(rows.values()))))
    table = _Table(request.file, text, dialect.separator, dialect.header, row_names=dialect.has_row_names)
    if table.quoted:
        table.check_quotes()
    return replace(table.read(request, dialect.marks), row_names=dialect.has_row_names)


def delimited_header(text: str, request: Request) -> Sequence[str]:
    """The names of the columns, from the top of a file."""
    return _dialect(text, request).header.cells


def _dialect(text: str, request: Request) -> _Dialect:
    declared = _DECLARATION.match(text)
    choices = []
    for separator in declared[1] if declared else _SEPARATORS:
        if rows := _top_rows(text, separator, 1 if declared else 0, request.file):
            choices.append(_Dialect(separator, find_header(rows, request), rows, bool(declared)))
        else:
            raise request.empty()
    best = max(choices, key=lambda choice: choice.merit)
    if best.header.found or declared:
        return best
    rows = _top_rows(_single_spaced(text[:_BLOCK]), " ", 0, request.file)
    if not rows:
        return best
    spaced = _Dialect(" ", find_header(rows, request), rows)
    width = len(spaced.header.cells)
    fits = width > 1 and spaced.body and len(spaced.body[0]) in (width, width + 1)
    alone = all(len(choice.rows.get(spaced.header.row, "")) <= 1 for choice in choices)
    return spaced if spaced.header.found and fits and alone else best


def _single_spaced(text: str) -> str:
    """One space between cells that were lined up, and none at the ends of a row."""
    cell = _one_cell(text.replace("\t", " "))
    for pattern in r'( ) +|("[^"]*")', r"(?m)^ | $| (\r) ?|(\r) ":
        cell = pc.replace_substring_regex(cell, pattern, r"\1\2")
    return str(cell[0].as_py())


def _top_rows(text: str, separator: str, skip: int, file: str) -> dict[int, Sequence[str]]:
    """The first rows that have text, by line number. Faults in them are left to the strict reading."""

    def lines() -> Iterator[str]:
        for number, line in enumerate(islice(_LINE.finditer(text), skip, None), skip + 1):
            COLUMNS.check(text.count(separator, *line.span()) + 1, Place(file, number))
            yield line[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    rows: dict[int, Sequence[str]] = {}
    first = skip + 1
    size = 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows[first] = cells
                size += len(cells)
            if len(rows) >= TOP_ROWS or size > 10 * COLUMNS.most:
                break
            first = skip + reader.line_num + 1
    except csv.Error:  # a cell too long to be a name, perhaps only under this separator
        rows[first] = ["..."]
    return rows


def _line_ends(text: str, end: int) -> int:
    return text.count("\n", 0, end) + text.count("\r", 0, end) - text.count("\r\n", 0, end)


class _Table:
    """The text from the header on. Patterns that scan all of it run in Arrow, which is much faster."""

    def __init__(self, file: str, text: str, separator: str, header: Header, *, row_names: bool) -> None:
        self.file = file
        self.separator = separator
        self.header = header
        self.first = header.row + (not header.written)  # the line that the text starts at
        self.text = text[next(islice(_LINE.finditer(text), self.first - 1, None)).start() :]
        if row_names:
            self.header = replace(header, cells=["", *header.cells])
            self.text = f'""{separator}{self.text}'
        self.quoted = '"' in self.text
        self.mark = rf"\x{ord(separator):02x}"  # the separator, in a pattern
        self.cell = rf' *{_QUOTED} *| *[^ "{self.mark}\r\n][^{self.mark}\r\n]*| *'

    def check_quotes(self) -> None:
        """Refuses a quote that is not closed, which the parser would let swallow the next rows."""
        rest = self._replaced(rf"\A(?:(?:{self.cell})(?:[{self.mark}\r\n]|\z))*", "")
        if rest:
            hint = 'end the cell with a quote; a quote inside a quoted cell is written twice, as ""'
            place = self._place(len(self.text) - len(rest))
            raise error(place, "the quote that opens this cell does not close at its end", hint)
        if pc.match_substring_regex(_one_cell(self.text), rf'(?:\A|[{self.mark}\r\n]) +"')[0].as_py():
            self._tidy()

    def read(self, request: Request, marks: Marks) -> Sheet:
        with suppress(pa.ArrowInvalid):
            return trimmed_sheet(request, self.header, self._batches(_BLOCK), self.separator, marks)
        # Rare faults cost a second pass: a row of spaces, a row longer than a block, a ragged row.
        self._tidy()
        ragged: list[Any] = []

        def stop(row: Any) -> str:
            ragged.append(row)
            return "error"

        with request.reading("a table"):
            try:
                batches = self._batches(min(4 * len(self.text) + 1, _LARGEST_BLOCK), stop)
                return trimmed_sheet(request, self.header, batches, self.separator, marks)
            except pa.ArrowInvalid:
                if not ragged:
                    raise
        raise self._ragged(ragged[0].text, ragged[0].actual_columns)

    def _tidy(self) -> None:
        """Drop spaces before an opening quote, and clear rows of only spaces and separators."""
        pattern = rf"(?m)(^|{self.mark}) *({_QUOTED})|^[{self.mark}\t\v\f\x85\pZ]+$"
        self.text = self.text.replace("\r", _RETURN)
        self.text = self._replaced(pattern, r"\1\2").replace(_RETURN, "\r")

    def _replaced(self, pattern: str, replacement: str) -> str:
        return str(pc.replace_substring_regex(_one_cell(self.text), pattern, replacement)[0].as_py())

    def _batches(self, block: int, on_ragged: Callable[[Any], str] | None = None) -> Iterator[Batch]:
        line = self.first
        for batch in self._parsed(block, on_ragged):
            rows = np.arange(line, line + len(batch) + 1)
            for cells in batch.columns if self.quoted else ():
                if holds(cells, "\r", "\n"):
                    rows[1:] += np.cumsum(in_numpy(pc.count_substring_regex(cells, r"\r\n?|\n")))
            start = int(line == self.header.row)
            line = int(rows[-1])
            yield rows[start:-1], [pa.chunked_array([cells]) for cells in batch[start:].columns]

    def _parsed(self, block: int, on_ragged: Callable[[Any], str] | None) -> Iterator[pa.RecordBatch]:
        """Parses the text. With no quotes, any line end ends a row, so all cores can share each slab."""
        keys = [str(i) for i in range(len(self.header.cells))]
        options = (
            pyarrow.csv.ReadOptions(column_names=keys, block_size=block, use_threads=on_ragged is None),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self.quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
        start = 0
        end = len(self.text)
        while end and self.text[end - 1] in "\r\n":
            end -= 1
        if self.quoted or on_ragged:
            yield from pyarrow.csv.open_csv(_stream(self.text, 0, end), *options)
            return
        while start < end:
            stop = found.end() if (found := _SLAB_END.search(self.text, start + _SLAB, end)) else end
            yield from pyarrow.csv.read_csv(_stream(self.text, start, stop), *options).to_batches()
            start = stop

    def _ragged(self, row: str, length: int) -> SpecError:
        width = len(self.header.cells)
        start = next(re.finditer(rf"(?<![^\r\n]){re.escape(row)}(?![^\r\n])", self.text)).start()
        fitting = re.match(rf"(?:(?:{self.cell}){self.mark}){{{width}}}", row)
        place = self._place(start + (fitting.end() if fitting else len(row)), min(length, width) + 1)
        shown = {"\t": "a tab", " ": "a space"}.get(self.separator, f"`{self.separator}`")
        hint = f"put quotes round a cell that holds {shown}"
        if length < width:
            hint = f"an empty cell needs {shown} too; a note belongs above the header"
        return error(place, f"this row has {counted(length, 'cell')}, but the header has {width:,}", hint)

    def _place(self, index: int, column: int | None = None) -> Place:
        start = max(self.text.rfind(end, 0, index) for end in "\r\n") + 1
        line = next(_LINE.finditer(self.text, start))[0].rstrip("\r\n")
        column = column or len(re.findall(rf"(?:{self.cell}){self.mark}", line[: index - start])) + 1
        return Place(self.file, self.first + _line_ends(self.text, start), column, line, index - start)


def _one_cell(text: str) -> pa.Array:
    return strings([text])


def _stream(text: str, start: int, stop: int) -> pa.BufferReader:
    """A part of the text in Arrow's own memory, since its threads may outlive the interpreter's."""
    sink = pa.BufferOutputStream()
    for first in range(start, stop, _SLAB):
        sink.write(text[first : min(first + _SLAB, stop)].encode())
    return pa.BufferReader(sink.getvalue())
