"""Incremental parsing: a statement whose text is as it was keeps its tree, moved to its new place."""

import re
from contextlib import suppress
from typing import Any

from decidsl import ceilings
from decidsl.diagnostics import Source, Span
from decidsl.language.syntax import lexer
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.parser import parse

_last: dict[str, s.Node] = {}  # the sound statements of the last text, by their own


def reparse(source: Source) -> tuple[s.Node, ...]:
    """What `parse` gives."""
    if len(source.text) <= ceilings.CODE.default:  # else it is for the parser to count what is code
        with suppress(RecursionError):
            return _reparsed(source)
    return parse(source)


def blanked(text: str) -> str:
    """Spaces that keep all else on its line and at its offset."""
    return re.sub(".+", lambda line: " " * len(line[0]), text)


def _reparsed(source: Source) -> tuple[s.Node, ...]:
    text, placed, rest, done = source.text, [], [], 0
    scanned, is_open = list(lexer.scan(text)), False
    if any(token.type == lexer.OPEN_BODY for token in scanned):  # where it ends may rest on any later line
        return parse(source)
    for tokens in lexer.statements(text, scanned):
        start, end = lexer.extent(tokens)
        ends_a_bracket, is_open = is_open, any(token.type == lexer.OPEN_BRACKET for token in tokens)
        if not ends_a_bracket and (known := _last.get(own := text[start:end])):
            placed.append((start, known))
            rest += [text[done:start], blanked(own)]
            done = end
    placed += [(line.span.start, line) for line in parse(Source(source.name, "".join(rest) + text[done:]))]
    placed.sort(key=lambda pair: pair[0])
    lines = tuple(_moved(line, source, start - line.span.start, {}) for start, line in placed)
    _last.clear()
    _last.update((text[own.span.start : own.span.end], own) for own in lines if not isinstance(own, s.Broken))
    return lines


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
