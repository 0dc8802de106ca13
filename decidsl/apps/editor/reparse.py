"""Incremental parsing: a statement whose text is as it was keeps its tree, moved to its new place."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from decidsl.base.diagnostics import Source, Span
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import Token
from decidsl.language.syntax.parser import parse_as_written, parse_statement

# The sound statements of the last text, by their own: where each started, and its nodes.
_last: dict[str, tuple[int, tuple[s.Node, ...]]] = {}


def reparse(source: Source) -> tuple[s.Node, ...]:
    """What `parse_as_written` gives."""
    known = dict(_last)
    _last.clear()

    def statement(span: Span, tokens: "Sequence[Token]") -> tuple[s.Node, ...]:
        text = source.text[span.start : span.end]
        nodes = None
        if text in known:
            with suppress(RecursionError):
                nodes = _moved(known[text][1], source, span.start - known[text][0], {})
        _last[text] = span.start, nodes or parse_statement(span, tokens)
        return _last[text][1]

    return parse_as_written(source, statement)


def _moved(part: Any, source: Source, shift: int, copies: dict[s.Node, s.Node]) -> Any:
    if isinstance(part, Span):
        return Span(source, part.start + shift, part.end + shift)
    if isinstance(part, tuple):
        return tuple([_moved(item, source, shift, copies) for item in part])
    if not isinstance(part, s.Node):
        return part
    if part not in copies:  # nodes compare by identity, so one that is shared must stay so
        copies[part] = type(part)(*[_moved(field, source, shift, copies) for field in vars(part).values()])
    return copies[part]
