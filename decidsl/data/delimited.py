"""CSV and its kin, read strictly: a row is complete, or it is an error."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from decidsl.data.columns import holds
from decidsl.data.numbers import Marks, marks_of
from decidsl.data.outline import COLUMNS, TOP_ROWS, Batch, Header, Request, find_header, trimmed_sheet
from decidsl.data.sheet import Sheet
from decidsl.diagnostics import Place, SpecError, counted, error

_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([\t!#-~])"?[,;\t]*(?=[\r\n]|\Z)', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_BLOCK = 1 << 22  # bytes parsed at a time
_LARGEST_BLOCK = 2**31 - 1  # that Arrow takes
_RETURN = "\n\0\n"  # stands for \r, where Arrow's patterns see no end of a line; no text has \0


def delimited_sheet(text: str, request: Request) -> Sheet:
    separator, header, marks = _dialect(text, request)
    table = _Table(request.file, text, separator, header)
    if table.quoted:
        table.check_quotes()
    return table.read(request, marks)


def _dialect(text: str, request: Request) -> tuple[str, Header, Marks]:
    """The separator, the header that it gives, and what the top rows say of decimal marks."""
    declared = _DECLARATION.match(text)
    choices = []
    for separator in declared[1] if declared else _SEPARATORS:
        if rows := _top_rows(text, separator, 1 if declared else 0, request.file):
            choices.append((separator, find_header(rows, request), rows))
        else:
            raise request.empty()
    separator, header, rows = max(choices, key=lambda choice: _merit(choice[1]))
    if len(header.cells) == 1 and not declared:  # no separator was seen, so it is no evidence
        return separator, header, Marks.UNKNOWN
    cells = (cell.strip() for row in rows if row > header.row for cell in rows[row])
    return separator, header, marks_of(cells, separator)


def _merit(header: Header) -> tuple[int, bool, float, int]:
    return len(header.found), len(header.cells) > 1, header.regularity, len(header.cells)


def _top_rows(text: str, separator: str, skip: int, file: str) -> dict[int, Sequence[str]]:
    """The first rows that have text, by line number. Faults in them are left to the strict reading."""

    def lines() -> Iterator[str]:
        for number, line in enumerate(islice(_LINE.finditer(text), skip, None), skip + 1):
            COLUMNS.check(text.count(separator, *line.span()) + 1, Place(file, number))
            yield line[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    rows: dict[int, Sequence[str]] = {}
    first, size = skip + 1, 0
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

    def __init__(self, file: str, text: str, separator: str, header: Header) -> None:
        self.file, self.separator, self.header = file, separator, header
        self.text = text[next(islice(_LINE.finditer(text), header.row - 1, None)).start() :]
        self.quoted = '"' in self.text
        self.mark = rf"\x{ord(separator):02x}"  # the separator, in a pattern
        self.cell = rf' *{_QUOTED} *| *[^ "{self.mark}\r\n][^{self.mark}\r\n]*| *'

    def check_quotes(self) -> None:
        """The parser would let a stray quote swallow the rows after it."""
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
        keys = [str(i) for i in range(len(self.header.cells))]
        reader = pyarrow.csv.open_csv(
            pa.BufferReader(self._buffer()),
            pyarrow.csv.ReadOptions(column_names=keys, block_size=block, use_threads=on_ragged is None),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self.quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
        line = self.header.row
        for batch in reader:
            rows = np.arange(line, line + len(batch) + 1)
            for cells in batch.columns if self.quoted else ():
                if holds(cells, "\r", "\n"):
                    rows[1:] += np.cumsum(pc.count_substring_regex(cells, r"\r\n?|\n"))
            start, line = int(line == self.header.row), int(rows[-1])
            yield rows[start:-1], pa.table(batch[start:]).columns

    def _buffer(self) -> pa.Buffer:
        """The text up to its last row, in Arrow's own memory: its threads may outlive the interpreter's."""
        end = len(self.text)
        while end and self.text[end - 1] in "\r\n":
            end -= 1
        buffer = _one_cell(self.text).buffers()[-1]
        return buffer[: len(buffer) - len(self.text) + end]

    def _ragged(self, row: str, length: int) -> SpecError:
        width = len(self.header.cells)
        start = next(re.finditer(rf"(?<![^\r\n]){re.escape(row)}(?![^\r\n])", self.text)).start()
        fitting = re.match(rf"(?:(?:{self.cell}){self.mark}){{{width}}}", row)
        place = self._place(start + (fitting.end() if fitting else len(row)), min(length, width) + 1)
        shown = "a tab" if self.separator == "\t" else f"`{self.separator}`"
        hint = f"put quotes round a cell that holds {shown}"
        if length < width:
            hint = f"an empty cell needs {shown} too; a note belongs above the header"
        return error(place, f"this row has {counted(length, 'cell')}, but the header has {width:,}", hint)

    def _place(self, index: int, column: int | None = None) -> Place:
        start = max(self.text.rfind(end, 0, index) for end in "\r\n") + 1
        line = next(_LINE.finditer(self.text, start))[0].rstrip("\r\n")
        column = column or len(re.findall(rf"(?:{self.cell}){self.mark}", line[: index - start])) + 1
        return Place(self.file, self.header.row + _line_ends(self.text, start), column, line, index - start)


def _one_cell(text: str) -> pa.Array:
    return pa.array([text], pa.large_string())
