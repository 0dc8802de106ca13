"""What can be typed at the cursor. The grammar gives the keywords, and earlier words the kind of name."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from string import ascii_lowercase

from decidsl.apps.editor import glossary
from decidsl.apps.editor.cursor import Cursor, cursor_at
from decidsl.apps.editor.document import Document
from decidsl.apps.editor.symbols import BIN_WORDS, ROLES, Role, unquoted
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.data.families import FAMILIES
from decidsl.language.resolve.names import (
    FUNCTIONS,
    PLAN_FUNCTIONS,
    QUANTITIES,
    SET_FUNCTIONS,
    VALUE_FUNCTIONS,
    noun,
)
from decidsl.language.resolve.sets import SETS
from decidsl.language.syntax import lexer
from decidsl.language.syntax import tree as s
from decidsl.model import derived
from decidsl.model.axes import Axis
from decidsl.model.words import as_written, quoted

_MOST = 2000  # offers; an axis may have a million labels
_LONG = 500  # tokens; finding the rest of a phrase parses the statement again for each keyword
_DATA_ENDINGS = (".csv", ".tsv", ".txt", ".data", ".dat", ".parquet", ".xlsx", ".xls", ".ods")
_OF_OBSERVATIONS = {"DIRECTION", "_CUTS", "_REPEAT", "_OPTIONAL"}  # keywords after which an axis is one
_QUANTIFIERS = ("max", "min", "sum")  # the grammar takes any word before `over`


@frozen
class Offer:
    label: str
    role: Role
    text: str  # to insert
    detail: str = ""
    snippet: str | None = None  # the same with blanks to fill in, for an editor that can


def completions(document: Document, offset: int) -> tuple[Span, list[Offer]]:
    """What the offers replace, and the offers, likeliest first."""
    cursor = cursor_at(document, offset)
    if cursor is None:
        return document.span(offset, offset), []
    offers = [*islice(_words(cursor, document), _MOST), *_keywords(cursor)]
    if cursor.typed.text.startswith("?"):
        offers = [offer for offer in offers if offer.role is Role.CUT_OFF]
    if cursor.typed.text.startswith('"'):
        texts = (offer for offer in offers if offer.role in (Role.LABEL, Role.COLUMN, Role.FILE))
        offers = [replace(offer, text=quoted(offer.label)) for offer in texts]
    first = {offer.label: offer for offer in reversed(offers)}
    return cursor.typed, [offer for offer in offers if first[offer.label] is offer]


def _keywords(cursor: Cursor) -> Iterator[Offer]:
    """The keywords that can come next, each with the words that must follow it, as in `subject to`."""
    keywords = lexer.keywords()
    meanings = glossary.CLAUSES if cursor.before else glossary.STATEMENTS
    expected = cursor.expected - (set() if cursor.last() in _QUANTIFIERS else {"_OVER"})
    for terminal, words in keywords.items():
        for word in words if terminal in expected and not cursor.in_table else ():
            phrase = word
            while len(cursor.before) < _LONG and len(following := cursor.expected_after(phrase)) == 1:
                if len(next_words := keywords.get(following.pop(), [])) != 1:
                    break
                phrase += f" {next_words[0]}"
            yield Offer(phrase, Role.KEYWORD, phrase, meanings[word][0] if word in meanings else "")


def _words(cursor: Cursor, document: Document) -> Iterable[Offer]:
    expected = cursor.expected
    axes = document.names.axes
    if cursor.in_table:
        mentioned = [axis for axis in axes if axis.name in cursor.before]
        return (*_labels(mentioned), *_axes(mentioned))
    if not cursor.before:
        return _axes(axis for axis in axes if axis.kind != "decisions")  # a distribution starts with its axis
    if cursor.last() == "~":
        return _families()
    if cursor.terminals[-1] == "_FROM":
        return _files(cursor, document)
    if "WORD" not in expected:
        return ()
    if "NUMBER" in expected:
        return _in_expression(cursor, document) if "LPAR" in expected else _in_label(cursor, document)
    return _in_name(cursor, document)


def _in_name(cursor: Cursor, document: Document) -> Iterable[Offer]:
    """The offers where only a name can stand: a new one, a column's or an axis's."""
    terminals = cursor.terminals
    axes = document.names.axes
    keyword = next((terminal for terminal in reversed(terminals) if terminal in lexer.keywords()), "")
    if keyword == "_BY":
        return [Offer(name, Role.BUILT_IN, name, glossary.BUILT_INS[name][0]) for name in SETS]
    if keyword == "KIND":
        return [_as_axis(offer) for offer in _columns(cursor, document)]
    if keyword in ("_WEIGHT", "_VALUES"):
        return _columns(cursor, document)
    if terminals[-1] in ("TABLE", "_SAMPLES", "_AROUND"):
        return [Offer("p", Role.BUILT_IN, "p", glossary.BUILT_INS["p"][0], r"p(${1:x} | ${2:k})")]
    if keyword in ("_PARAM", "_LET", "_AS", "_COLUMNS"):
        return ()
    if not _OF_OBSERVATIONS.isdisjoint(terminals):
        return _axes(axis for axis in axes if axis.kind == "observations")
    return _axes(axis for axis in axes if axis.kind != "decisions" or keyword == "TABLE")


def _in_label(cursor: Cursor, document: Document) -> Iterable[Offer]:
    axes = document.names.axes
    opened = cursor.open_bracket
    if cursor.terminals[-1] == "_DECIDE":
        return _labels(axes[-1:])
    if cursor.last() == "=":
        return _labels(axis for axis in axes if axis.name == cursor.last(2))
    if opened is not None and cursor.before[opened] == "{":
        return _labels(axis for axis in axes if axis.name == cursor.before[opened - 2])
    if cursor.terminals[0] == "_PRIOR":
        named = [axis for axis in axes if axis.name == cursor.before[1]]
        return _labels(named or [axis for axis in axes if axis.kind == "states"])
    return (*_axes(axes[:-1]), *_labels(axes[:-1]))  # right of a table's bar


def _in_expression(cursor: Cursor, document: Document) -> Iterator[Offer]:
    names = document.names
    first = cursor.terminals[0]
    if first == "KIND" and "EQUAL" in cursor.terminals and "COLON" not in cursor.terminals:
        yield from _columns(cursor, document)
        yield from (
            Offer(word, Role.BUILT_IN, word, glossary.BUILT_INS[word][0]) for word in derived.FUNCTIONS
        )
        yield from (offer for offer in _defined(document) if offer.role in (Role.PARAMETER, Role.LET))
        return
    if first == "_SUBJECT" and "_IF" in cursor.terminals and cursor.last(len(cursor.before) - 3) == "=":
        yield from (
            _labels(names.axes[-1:]) if cursor.terminals[-1] in ("THEN", "_ELSE") else _cut_offs(cursor)
        )
    elif first == "_LET":
        yield from _cut_offs(cursor) if cursor.typed.text.startswith("?") else ()
    if first in ("KIND", "_PARAM", "_REPEAT"):
        yield from _in_list(cursor, document) if first == "KIND" else ()
        yield from (offer for offer in _defined(document) if offer.role in (Role.PARAMETER, Role.LET))
        return
    compares = cursor.last() in ("=", "!=", "≠") and "ARGUMENT_NAME" not in cursor.terminals[-2:]
    if compares and (axis := document.axis(cursor.last(2))) is not None:
        yield from _labels([axis])
        yield from _defined(document)
        return
    yield from _arguments(cursor) if "ARGUMENT_NAME" in cursor.expected else ()
    yield from _columns(cursor, document) if first == "_SAMPLES" else ()
    yield from _defined(document)
    yield from _labels(names.axes[:-1])
    hidden = {*names.defined, *(label for axis in names.axes for label in axis.labels)}
    of_the_model = first == "_SAMPLES" or "TILDE" in cursor.terminals  # which no strategy has a part in
    built_in = (
        {*VALUE_FUNCTIONS} - {*PLAN_FUNCTIONS, *SET_FUNCTIONS}
        if of_the_model
        else {*QUANTITIES, *FUNCTIONS, "sum"}
    )
    for word in sorted(built_in - hidden):
        yield Offer(word, Role.BUILT_IN, word, glossary.BUILT_INS.get(word, [""])[0])


def _cut_offs(cursor: Cursor) -> Iterator[Offer]:
    """The offers after `x <`: a new cut-off, and those that the text has on that axis."""
    if cursor.last() not in ("<", ">=", "≥"):
        return
    tokens = [token for token in lexer.scan(cursor.text) if token.type not in lexer.BLANKS]
    axes = {
        str(name): str(axis) for axis, name in zip(tokens, tokens[2:], strict=False) if name.type == "CUT_OFF"
    }
    on_axis = [name for name, axis in axes.items() if axis == cursor.last(2)]
    yield from (Offer(name, Role.CUT_OFF, name, f"a cut-off on {cursor.last(2)}") for name in on_axis)
    for name in islice((name for name in map("?{}".format, ascii_lowercase) if name not in axes), 1):
        yield Offer(name, Role.CUT_OFF, name, "a new cut-off")


def _in_list(cursor: Cursor, document: Document) -> Iterable[Offer]:
    """The words that an axis's own list may have."""
    if cursor.before[0] == "decisions":
        return _labels(axis for axis in document.names.axes if axis.kind == "states")
    words: Sequence[str] = BIN_WORDS if "_BINS" in cursor.terminals else ()
    if cursor.before[0] == "observations" and cursor.last() == ":":
        words = ("continuous",)
    return [Offer(word, Role.KEYWORD, word, glossary.CLAUSES[word][0]) for word in words]


def _defined(document: Document) -> Iterator[Offer]:
    for name, line in document.names.defined.items():
        if not isinstance(line, s.AxisLine):
            yield Offer(name, ROLES[type(line)], name, noun(line).replace("`", ""))
    yield from _axes(document.names.axes)


def _axes(axes: Iterable[Axis]) -> list[Offer]:
    return [Offer(axis.name, Role.AXIS, axis.name, axis.kind) for axis in axes]


def _labels(axes: Iterable[Axis]) -> list[Offer]:
    labels = ((label, axis) for axis in axes for label in axis.labels[:_MOST] if label.strip())
    return [Offer(label, Role.LABEL, as_written(label), f"a label of {axis.name}") for label, axis in labels]


def _families() -> Iterator[Offer]:
    """One offer for each way to write a distribution, with a blank for each argument."""
    for family in FAMILIES.values():
        for form in family.forms:
            arguments = (written.rpartition(" = ") for written in form[len(family.name) + 1 : -1].split(", "))
            blanks = (
                f"{name}{equals}${{{number}:{name if value == '...' else value}}}"
                for number, (name, equals, value) in enumerate(arguments, 1)
            )
            yield Offer(form, Role.FAMILY, family.name, family.meaning, f"{family.name}({', '.join(blanks)})")


def _arguments(cursor: Cursor) -> Iterator[Offer]:
    """The names that the distribution's arguments may have, but for those given."""
    family = FAMILIES.get(cursor.before[cursor.open_bracket - 1]) if cursor.open_bracket else None
    given = {token.value for token in cursor.before if token.type == "ARGUMENT_NAME"}
    for parameter in family.parameters if family else ():
        if given.isdisjoint(names := list(filter(None, (parameter.name, parameter.reciprocal)))):
            yield from (Offer(f"{name} =", Role.ARGUMENT, f"{name} = ") for name in names)


def _columns(cursor: Cursor, document: Document) -> list[Offer]:
    """The columns of the statement's own file, or else of all the spec's."""
    terminals = cursor.terminals
    found: Sequence[tuple[str, Sequence[str]]]
    if "_COLUMNS" in terminals:
        clause = cursor.before[terminals.index("_COLUMNS") + 1 :]
        tokens = takewhile(lambda token: token.type not in lexer.keywords(), clause)
        found = [("the file", [unquoted(token) for token in tokens if token != ","])]
    elif "_FROM" in terminals[:-1]:
        file = unquoted(cursor.before[terminals.index("_FROM") + 1])
        found = [(file, document.header(file))]
    else:
        found = [(file.text, document.columns(line)) for line, file in document.files.items()]
    return [
        Offer(column, Role.COLUMN, column if column.isidentifier() else quoted(column), f"a column of {file}")
        for file, columns in found
        for column in columns
        if column.strip() and "\n" not in column
    ]


def _as_axis(column: Offer) -> Offer:
    return column if column.label.isidentifier() else replace(column, text=f"{column.text} as ")


def _files(cursor: Cursor, document: Document) -> Iterator[Offer]:
    folder, slash, _ = cursor.typed.text.strip('"').rpartition("/")
    with suppress(OSError, ValueError):
        for name in sorted(os.listdir(document.folder / (folder + slash))) if document.folder else ():
            if name.lower().endswith(_DATA_ENDINGS):
                yield Offer(path := folder + slash + name, Role.FILE, quoted(path))
