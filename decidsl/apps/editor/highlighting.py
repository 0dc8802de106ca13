"""Semantic tokens: the colours that Pygments gives, with each word coloured by what it stands for."""

from collections.abc import Iterator

from pygments.token import Comment, Keyword, Number, Operator, String

from decidsl.apps.editor.document import Document
from decidsl.apps.editor.symbols import Role, mentions
from decidsl.base.diagnostics import Span
from decidsl.present.lexer import DecLexer

# The protocol's standard types, which every theme knows.
_OF_STYLE = {Keyword: "keyword", Comment: "comment", String: "string", Number: "number", Operator: "operator"}
_OF_ROLE = {
    Role.AXIS: "enum",
    Role.LABEL: "enumMember",
    Role.PARAMETER: "parameter",
    Role.CUT_OFF: "parameter",
    Role.LET: "variable",
    Role.TABLE: "variable",
    Role.AMOUNT: "variable",
    Role.TITLE: "property",
    Role.BUILT_IN: "function",
    Role.FAMILY: "function",
    Role.ARGUMENT: "parameter",
    Role.KEYWORD: "keyword",
    Role.COLUMN: "property",
}
TYPES = list(dict.fromkeys([*_OF_STYLE.values(), *_OF_ROLE.values()]))


def highlights(document: Document) -> Iterator[tuple[Span, str]]:
    """The spans to colour, with their types: in order, and each within one line."""
    roles = {each.span.start: each.role for each in mentions(document) if not each.is_implied}
    for start, style, text in DecLexer().get_tokens_unprocessed(document.source.text):
        kind = next((kind for general, kind in _OF_STYLE.items() if style in general), None)
        if kind != "keyword" and start in roles:
            kind = _OF_ROLE.get(roles[start], kind)
        if kind:
            yield document.span(start, start + len(text)), kind
