"""The statement that is being typed, up to the cursor. It seldom parses, so this goes by its tokens."""

import re
from functools import cached_property

from decidsl.apps.editor.document import Document
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.language.syntax import lexer
from decidsl.language.syntax.lexer import Token

_STAND_IN = "_"  # a word at the cursor, so that the lexer tells which statement it would be part of
_IN_QUOTES = re.compile(r'(?:[^"#]|"(?:[^"]|"")*+")*+("(?:[^"]|"")*+)?(#.*)?')
_FAMILY_SO_FAR = re.compile(r"\s*\w+\s*\|[^~]*")
_BRACKETS = {"(": "LPAR", "{": "LBRACE"}


@frozen(eq=False)
class Cursor:
    typed: Span  # the start of a word or a quoted text, which a completion replaces
    text: str  # that the tokens lie in
    before: "list[Token]"  # with their keywords told from other words
    expected: set[str]  # the terminals that can come next
    in_table: bool

    def last(self, back: int = 1) -> str:
        """The text of a token before the cursor."""
        return self.before[-back].value if back <= len(self.before) else ""

    @cached_property
    def terminals(self) -> list[str]:
        return [token.type for token in self.before]

    @cached_property
    def open_bracket(self) -> int | None:
        """Which of the tokens is the innermost bracket that is still open."""
        opened: list[int] = []
        for index, terminal in enumerate(self.terminals):
            if terminal in lexer.OPENING:
                opened.append(index)
            elif terminal in lexer.CLOSING and opened:
                opened.pop()
        return opened[-1] if opened else None

    def expected_after(self, words: str) -> set[str]:
        text = f"{self.text[: self.typed.start]}{words} "
        first = lexer.extent(self.before)[0] if self.before else self.typed.start
        rest = text[first:]
        return lexer.expected(rest, [token for token in lexer.scan(rest) if token.type not in lexer.BLANKS])


def cursor_at(document: Document, offset: int) -> Cursor | None:
    """The statement up to this offset. None in a comment or a number."""
    source = document.source.text
    line = _IN_QUOTES.fullmatch(source, source.rfind("\n", 0, offset) + 1, offset)
    if line is None or line[2]:
        return None
    start = end = offset
    if line[1]:  # an editor may have typed the closing quote
        start = line.start(1)
        end = offset + source.startswith('"', offset)
    else:
        while start and f"_{source[start - 1]}".isidentifier():
            start -= 1
        if source[start:offset][:1].isdigit():
            return None
        start -= source[start - 1 : start] == "?"
    # Only a later `~` tells the lexer that `x | sick` starts a distribution.
    tilde = "~" if _FAMILY_SO_FAR.fullmatch(source, line.start(), start) else ""
    text = f"{source[:start]} {_STAND_IN} {tilde}{source[end:]}"
    at = start + 1
    for statement in lexer.statements(text, list(lexer.scan(text))):
        if lexer.extent(statement)[1] > at:
            before = [token for token in statement if lexer.extent([token])[1] <= at]
            for token in before:
                token.type = _BRACKETS.get(token.value, token.type)
            in_table = statement[len(before)].type in ("BODY", lexer.OPEN_BODY)
            return Cursor(document.span(start, end), text, before, lexer.expected(text, before), in_table)
    return None
