"""A spec's text as highlighted HTML."""

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter

from decidsl.base.diagnostics import printable
from decidsl.language.syntax.lexer import scan
from decidsl.present.lexer import DecLexer

_MOST_ROWS = 30
_WIDEST_ROW = 200
_HIDDEN = "\0"  # stands for a line that is left out; `printable` leaves none in the text


def listing(text: str) -> Markup:
    """The spec as HTML, with numbered lines. Only a table is ever cut short, and it says so."""
    safe = "\n".join(printable(line.expandtabs()) for line in text.removesuffix("\n").split("\n"))
    short = "".join(f"{{{_shortened(each[1:-1])}}}" if each.type == "BODY" else each for each in scan(safe))
    lines = {number: line for number, line in enumerate(short.split("\n"), 1) if line != _HIDDEN}
    html = highlight("\n".join([*lines.values(), ""]), DecLexer(stripnl=False), HtmlFormatter(nowrap=True))
    numbered = zip(lines, map(Markup, html.split("\n")), strict=False)
    return Markup().join(Markup('<span data-line="{}">{}</span>\n').format(*pair) for pair in numbered)


def _shortened(body: str) -> str:
    rows = body.split("\n")
    if (hidden := len(rows) - _MOST_ROWS - 2) > 2:
        rows[_MOST_ROWS + 1 : -1] = [f"  # … {hidden:,} lines are not shown", *[_HIDDEN] * (hidden - 1)]
    return "\n".join(
        row if len(row) <= _WIDEST_ROW else f"{row[:_WIDEST_ROW].rpartition(' ')[0]} … (cut short) "
        for row in rows
    )
