"""A spec's text as highlighted HTML."""

import re

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter

from decidsl.diagnostics import printable
from decidsl.render.lexer import DecLexer

_MOST_ROWS, _WIDEST_ROW = 30, 200
_PLAIN = r'(?:[^{}"#]++|"[^"\n]*+"|#[^\n]*+)'
_TABLE = re.compile(
    rf'^([ \t]*(?:table|counts)[ \t]+\w+[ \t]*\([^()]*\)\s*\{{)((?:{_PLAIN}|["{{])*+)\}}', re.M
)


def listing(text: str) -> Markup:
    """Only the rows of a table are ever cut, and a comment says so."""
    short = _TABLE.sub(lambda table: f"{table[1]}{_shortened(table[2])}}}", text)
    shown = "\n".join(printable(line.expandtabs()) for line in short.split("\n"))
    return Markup(highlight(shown, DecLexer(), HtmlFormatter(nowrap=True)))


def _shortened(body: str) -> str:
    rows = body.split("\n")
    if (hidden := len(rows) - _MOST_ROWS - 2) > 2:
        rows[_MOST_ROWS + 1 : -1] = [f"  # … {hidden:,} more lines are not shown"]
    cut = "  # … the rest of this line is not shown"
    rows = [row if len(row) <= _WIDEST_ROW else row[:_WIDEST_ROW].rpartition(" ")[0] + cut for row in rows]
    return "\n".join(rows) + "\n" * rows[-1].endswith(cut)
