"""Cuts a spec's text into statements."""

import re
import unicodedata
from collections.abc import Iterator

from decidsl import ceilings
from decidsl.diagnostics import Source, Span, error

_BODY = re.compile(r'\{(?:[^}"#]++|"[^"\n]*+"|#[^\n]*+|")*+\}')
_NEXT_TABLE = re.compile(r'(?m)^[^#"\n]*\)[ \t]*\{')
_TOKEN = re.compile(r'#[^\n]*|"[^"\n]*"|\w+|\.\.|\n|\S')
_GOES_ON = {*",+-−*×/^<>=≤≥≠|~", "..", "and", "or", "of"}


def normalised(name: str, text: str) -> Source:
    """The text as the parser and the error messages both see it."""
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(name, unicodedata.normalize("NFC", plain))


def uncommented(span: Span) -> str:
    """The stretch on one line, without the comments between its lines."""
    text = re.sub(r'("[^"\n]*")|#[^\n]*', r"\1", span.source.text[span.start : span.end])
    return " ".join(text.split())


def statements(source: Source) -> Iterator[Span]:
    text = source.text
    first: re.Match[str] | None = None
    opened: list[Span] = []
    last, end, position, code = "", 0, 0, 0
    while token := _TOKEN.search(text, position):
        position, here = token.end(), Span(source, *token.span())
        code += 1 if token[0][0] == "#" else len(token[0])
        if code > ceilings.CODE.default:
            ceilings.CODE.check(code, here)
        if token[0] == "\n" and first and not opened and last not in _GOES_ON:
            yield Span(source, first.start(), end)
            first = None
        if token[0][0] in "#\n\u200b":
            continue
        first = first or token
        if token[0] == "{" and first[0] in ("table", "counts") and not opened:
            body = _BODY.match(text, token.start())
            if not body or (body[0].count("{") > 1 and _NEXT_TABLE.search(body[0])):
                raise error(here, "this table is never closed", "add `}` after its last row")
            position = body.end()
        elif token[0] in ("(", "{"):
            opened.append(here)
            ceilings.NESTING.check(len(opened), here)
        elif token[0] in (")", "}") and opened:
            opened.pop()
        last, end = token[0], position
    if opened:
        raise error(opened[0], f"this `{opened[0].text}` is never closed")
    if first:
        yield Span(source, first.start(), end)
