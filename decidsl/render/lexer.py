"""Highlights .dec files, for Pygments, from the tokens of the language's own lexer."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pygments.lexer import Lexer
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from decidsl.language.syntax.lexer import BLANKS, OPEN_BODY, STRAY, scan, statements, tokens

_STYLES = {
    "SPACE": Whitespace,
    "COMMENT": Comment.Single,
    "TEXT": String,
    "NUMBER": Number,
    "WORD": Name,
    "SUBJECT_OF_LAW": Name,
    STRAY: Error,
}


class DecLexer(Lexer):
    name = "decidsl"
    aliases: ClassVar[list[str]] = ["dec", "decidsl"]
    filenames: ClassVar[list[str]] = ["*.dec"]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        found, position = tokens(text), 0
        solid = [token for token in found if token.type not in BLANKS]
        following = dict(zip(map(id, solid), solid[1:], strict=False))
        firsts = {id(statement[0]) for statement in statements(text, found)}
        for token in found:
            if token.type in ("BODY", OPEN_BODY):  # in a table, any character may be part of a label
                for cell in scan(token):
                    style = Name if cell.type == STRAY else _style(cell.type, cell)
                    yield position + (cell.start_pos or 0), style, str(cell)
            else:
                style, after = _style(token.type, token), following.get(id(token))
                if style is Name and after and after.type in ("LPAR", "_OVER"):
                    style = Name.Function
                opens = id(token) in firsts or token.type in ("SENSE", "_TO")
                yield position, Keyword.Declaration if style is Keyword and opens else style, str(token)
            position += len(token)


def _style(terminal: str, text: str) -> Any:
    if terminal in _STYLES:
        return _STYLES[terminal]
    return Keyword if text.isalpha() else Punctuation if text in "(){},:" else Operator
