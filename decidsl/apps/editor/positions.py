"""From offsets in a spec's source to an editor's lines and columns, and back.

The source has no byte order mark, has `\\n` for every line end, and has its accents composed. The editor's
text may have none of that, and its columns count UTF-16 units, or whatever was agreed.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from lsprotocol import types

from decidsl.base.diagnostics import Span
from decidsl.language.syntax.lexer import normalised

_LINE_END = re.compile(r"\r\n?|\n")  # the protocol's; Python's `splitlines` knows more
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}  # and their bytes


class Positions:
    def __init__(self, text: str, source: str, encoding: str | None) -> None:
        self._typed = _LINE_END.split(text)
        self._read = source.split("\n")
        self._codec, self._unit = _UNITS[encoding or "utf-16"]
        self._starts = [0, *accumulate(len(line) + 1 for line in self._read)]

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.start), self.position(span.end))

    def position(self, offset: int) -> types.Position:
        row = min(bisect_right(self._starts, offset), len(self._read)) - 1
        line = self._typed[row]
        column = offset - self._starts[row]
        if line != self._read[row]:
            column = _longest_start(line, lambda start: self._length(row, start), column)
        return types.Position(row, self._units(line[:column]))

    def offset(self, position: types.Position) -> int:
        """The offset in the source. A position beyond a line, or the text, stands for its end."""
        if (row := position.line) >= len(self._read):
            return self._starts[-1] - 1
        line = self._typed[row]
        column = _longest_start(line, self._units, position.character)
        return self._starts[row] + self._length(row, line[:column])

    def _units(self, text: str) -> int:
        return len(text.encode(self._codec, "surrogatepass")) // self._unit

    def _length(self, row: int, start: str) -> int:
        """The length of a line's start in the source, where the first line has no byte order mark."""
        before = "\n" if row else ""
        return len(normalised("", before + start).text) - len(before)


def _longest_start(line: str, measure: Callable[[str], int], most: int) -> int:
    return bisect_right(range(len(line) + 1), most, key=lambda end: measure(line[:end])) - 1
