"""Highlights .dec files, for Pygments, from the tokens of the language's own lexer."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar

from pygments.lexer import Lexer
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from decidsl.language.syntax.lexer import OPEN_BODY, STRAY, scan, statements, tokens

_STYLES = {
    "SPACE": Whitespace,
    "COMMENT": Comment.Single,
    "TEXT": String,
    "NUMBER": Number,
    "WORD": Name,
    "SUBJECT_OF_FAMILY": Name,
    "ARGUMENT_NAME": Name.Attribute,
    "CUT_OFF": Name.Variable,
    STRAY: Error,
}


class DecLexer(Lexer):
    name = "decidsl"
    aliases: ClassVar[list[str]] = ["dec", "decidsl"]
    filenames: ClassVar[list[str]] = ["*.dec"]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        found = tokens(text)
        lines = list(statements(text, found))
        openers = {line[0].start_pos for line in lines}
        called = {a.start_pos for line in lines for a, b in pairwise(line) if b.type in ("LPAR", "_OVER")}
        for token in found:
            start = token.start_pos or 0
            style = _style(token.type, token)
            if token.type in ("BODY", OPEN_BODY):  # in a table, any character may be part of a label
                for cell in scan(token):
                    style = Name if cell.type == STRAY else _style(cell.type, cell)
                    yield start + (cell.start_pos or 0), style, str(cell)
            elif style is Keyword and (start in openers or token.type in ("SENSE", "_TO")):
                yield start, Keyword.Declaration, str(token)
            else:
                yield start, Name.Function if style is Name and start in called else style, str(token)


def _style(terminal: str, text: str) -> Any:
    if terminal in _STYLES:
        return _STYLES[terminal]
    return Keyword if text.isalpha() else Punctuation if text in "(){},:" else Operator
