"""Incremental parsing: a statement whose text is as it was keeps its tree, moved to its new place."""

import re
from bisect import bisect
from contextlib import suppress
from itertools import groupby
from math import inf
from typing import Any

from decidsl import ceilings
from decidsl.diagnostics import Source, Span
from decidsl.language.syntax import lexer
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.parser import parse_as_written

# The sound statements of the last text, by their own: where each started, and its one or more nodes.
_last: dict[str, tuple[int, tuple[s.Node, ...]]] = {}


def reparse(source: Source) -> tuple[s.Node, ...]:
    """What `parse_as_written` gives."""
    if len(source.text) <= ceilings.CODE.default:  # else it is for the parser to count what is code
        with suppress(RecursionError):
            return _reparsed(source)
    return parse_as_written(source)


def blanked(text: str) -> str:
    """Spaces that keep all else on its line and at its offset."""
    return re.sub(".+", lambda line: " " * len(line[0]), text)


def _reparsed(source: Source) -> tuple[s.Node, ...]:
    text, scanned = source.text, list(lexer.scan(source.text))
    if any(token.type == lexer.OPEN_BODY for token in scanned):  # where it ends may rest on any later line
        return parse_as_written(source)
    extents, lines, rest, done, is_open = [], [], [], 0, False
    for tokens in lexer.statements(text, scanned):
        extents.append(extent := lexer.extent(tokens))
        ends_a_bracket, is_open = is_open, any(token.type == lexer.OPEN_BRACKET for token in tokens)
        if not ends_a_bracket and (own := text[slice(*extent)]) in _last:
            before, nodes = _last[own]
            lines += _moved(nodes, source, extent[0] - before, {})
            rest += [text[done : extent[0]], blanked(own)]
            done = extent[1]
    lines += _moved(parse_as_written(Source(source.name, "".join(rest) + text[done:])), source, 0, {})
    lines.sort(key=lambda line: line.span.start)
    _last.clear()
    for (start, end), group in groupby(
        lines, lambda line: extents[bisect(extents, (line.span.start, inf)) - 1]
    ):
        if not isinstance((nodes := tuple(group))[0], s.Broken):
            _last[text[start:end]] = start, nodes
    return tuple(lines)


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
