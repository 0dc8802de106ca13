"""What each word of a spec mentions: the index behind hover, definition, rename and highlighting."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache

from decidsl.apps.editor.document import Document
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.data.spelling import loosely
from decidsl.language.resolve.names import FUNCTIONS, QUANTITIES, Definition, name_of
from decidsl.language.syntax import lexer
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING


class Role(Enum):
    AXIS = auto()
    LABEL = auto()
    PARAMETER = auto()
    LET = auto()
    TABLE = auto()
    AMOUNT = auto()
    CUT_OFF = auto()
    TITLE = auto()  # the name of a limit or a report
    BUILT_IN = auto()
    FAMILY = auto()
    ARGUMENT = auto()
    KEYWORD = auto()  # a word that the grammar takes for a name, such as `distinct`
    COLUMN = auto()
    FILE = auto()
    UNKNOWN = auto()


ROLES: dict[type[s.Node], Role] = {
    s.AxisLine: Role.AXIS,
    s.ParamLine: Role.PARAMETER,
    s.LetLine: Role.LET,
    s.TableLine: Role.TABLE,
    s.Amount: Role.AMOUNT,
}
NAMED = (*ROLES.values(), Role.LABEL, Role.TITLE, Role.CUT_OFF)  # by the spec's author
BIN_WORDS = (*s.BINS_FROM_DATA, MISSING)
_CELL_BORDER = re.compile(r"[\s\u200b{}#]|$")


@frozen
class Mention:
    """A word and what it stands for. Labels of one spelling are one symbol on all axes."""

    span: Span
    role: Role
    text: str
    line: s.Node
    parent: s.Node

    @property
    def is_implied(self) -> bool:
        """Whether this is the keyword of an axis that has its default name."""
        return isinstance(self.line, s.AxisLine) and self.span.start == self.line.span.start


@lru_cache(4)
def mentions(document: Document) -> Sequence[Mention]:
    """All the document's mentions, in the order of the text."""
    found = {each.span.start: each for line in document.lines for each in _in_statement(line, document)}
    return [found[start] for start in sorted(found)]


def mention_at(document: Document, offset: int) -> Mention | None:
    """The mention under the cursor, or just before it."""
    touched = [each for each in mentions(document) if each.span.start <= offset <= each.span.end]
    return touched[-1] if touched else None


def uses(document: Document, mention: Mention) -> list[Mention]:
    return [each for each in mentions(document) if (each.role, each.text) == (mention.role, mention.text)]


def definitions(document: Document, mention: Mention) -> list[Span]:
    names = document.names
    if mention.role is Role.TITLE:
        return [mention.span]
    if mention.role is Role.CUT_OFF:
        return [uses(document, mention)[0].span]
    if mention.role is Role.LABEL:
        same_name = uses(document, mention)
        listed = [each for each in same_name if isinstance(each.parent, s.AxisLine)]
        if isinstance(mention.parent, s.Decide | s.OtherwiseLine | s.NeverLine):
            decided = [e for e in listed if isinstance(e.line, s.AxisLine) and e.line.kind == "decisions"]
            listed = decided or listed
        return [
            each.span for each in listed or [e for e in same_name if isinstance(e.parent, s.TableLine)][:1]
        ]
    if mention.role not in ROLES.values():
        return []
    line: Definition | None = names.defined.get(mention.text)
    if line is None and (states := document.states_that_decide) is not None:
        line = names.defined[names.axes[states].name]
    return [name_of(line).span] if line else []


def _in_statement(line: s.Node, document: Document) -> Iterator[Mention]:
    in_formula = set(s.within(line.formula)) if isinstance(line, s.AxisLine) and line.formula else set()
    for parent in s.within(line):
        for atom in s.children(parent):
            if isinstance(atom, s.CutOff):
                yield Mention(atom.span, Role.CUT_OFF, atom.name, line, parent)
            elif isinstance(atom, s.Word | s.Text) and atom in in_formula:
                yield Mention(atom.span, _in_formula(atom, parent, line, document), atom.text, line, parent)
            elif isinstance(atom, s.Word | s.Text) and atom.span.text:  # a set's `nominal` is not written
                role = _by_place(atom, parent, document) or _by_spelling(atom, line, document)
                yield Mention(atom.span, role, atom.text, line, parent)
    if isinstance(line, s.TableLine) and isinstance(line.body, Span):
        yield from _in_table(line, line.body, document)


def _in_formula(atom: s.Atom, parent: s.Node, line: s.Node, document: Document) -> Role:
    """The role of a word in the formula of an axis, where the axis's own name is a column."""
    if isinstance(parent, s.Call) and atom is parent.name:
        return Role.BUILT_IN if atom.text in FUNCTIONS else Role.UNKNOWN
    defined = document.names.defined.get(atom.text) if isinstance(atom, s.Word) else None
    return ROLES[type(defined)] if defined and defined.span != line.span else Role.COLUMN


def _by_place(atom: s.Atom, parent: s.Node, document: Document) -> Role | None:
    """The role of a word whose place settles it, whatever the spec has named."""
    match parent:
        case s.AxisLine() | s.ParamLine() | s.LetLine() | s.Amount() if atom is parent.name:
            return ROLES[type(parent)]
        case s.LimitLine() | s.ReportLine() if atom is parent.name:
            return Role.TITLE
        case s.AxisLine() if atom.text == "continuous" and _is_cut(parent, document):
            return Role.KEYWORD
        case s.AxisLine(binned=False) | s.Decide() | s.OtherwiseLine() | s.NeverLine():
            return Role.LABEL
        case s.AxisLine() if atom.text in BIN_WORDS and atom.text not in document.names.defined:
            return Role.KEYWORD
        case s.Membership() if atom is not parent.axis:
            return Role.LABEL
        case s.PriorLine() if atom in _entries(parent):
            return Role.LABEL
        case s.Head() if atom is parent.name:
            return Role.BUILT_IN if atom.text == "p" else Role.TABLE
        case s.Head() | s.FamilyLine() if any(axis and atom is label for axis, label in parent.givens):
            return Role.LABEL
        case s.Quantifier(name=name) | s.Around(kind=name) | s.SetsOf(kind=name) if atom is name:
            return Role.BUILT_IN
        case s.Call() if atom is parent.name and atom.text not in document.names.defined:
            return Role.BUILT_IN if atom.text in (*QUANTITIES, *FUNCTIONS) else Role.UNKNOWN
        case s.FamilyLine() if atom is parent.family:
            return Role.FAMILY
        case s.FamilyLine() if atom in parent.names:
            return Role.ARGUMENT
        case s.SamplesLine() if atom is parent.weight:
            return Role.COLUMN
        case s.SamplesLine() | s.TableLine() if atom is document.files.get(parent):
            return Role.FILE
    return None


@lru_cache(1)
def _entries(prior: s.PriorLine) -> set[s.Atom]:
    return {label for label, _ in prior.entries}


def _is_cut(line: s.AxisLine, document: Document) -> bool:
    """Whether the axis is resolved as bins, though it lists none."""
    resolved = document.names.defined.get(line.name.text)
    return not line.binned and isinstance(resolved, s.AxisLine) and resolved.binned


def _by_spelling(atom: s.Atom, line: s.Node, document: Document) -> Role:
    """The role of any other word: one of the spec's names, or else a label, or else built in."""
    names = document.names
    text = atom.text
    is_word = not atom.span.text.startswith('"')
    if is_word and (text in names.defined or text in names.numbers):
        return ROLES[type(names.defined[text])] if text in names.defined else Role.AXIS
    if text == s.NOMINAL and names.sets and names.sets.keys() >= {*names.owners(text)}:
        return Role.BUILT_IN
    if names.owners(text):
        return Role.LABEL
    if isinstance(line, s.SamplesLine) and loosely(text) in map(loosely, document.columns(line)):
        return Role.COLUMN
    if is_word and text in (*QUANTITIES, *FUNCTIONS):
        return Role.BUILT_IN
    return Role.LABEL if names.waits(atom) and not isinstance(line, s.Broken) else Role.UNKNOWN


def _in_table(line: s.TableLine, body: Span, document: Document) -> Iterator[Mention]:
    """The cells that are words or quoted. As in a file, their letter case may differ from the name's."""
    axes = document.axes_of(line)
    text = document.source.text
    labels = [label for axis in axes for label in axis.labels]
    exact = set(labels)
    near = {loosely(label): label for label in labels}
    named = {loosely(axis.name): axis.name for axis in axes}
    header_end = None
    for token in lexer.scan(text[body.start + 1 : body.end - 1]):
        start, end = (body.start + 1 + offset for offset in lexer.extent([token]))
        if header_end is None and token.type not in lexer.BLANKS:
            header_end = text.find("\n", start, body.end) % (len(text) + 1)
        if token.type not in ("WORD", "TEXT") or not all(
            _CELL_BORDER.match(text, i) for i in (start - 1, end)
        ):
            continue
        span = document.span(start, end)
        cell = unquoted(token)
        axis = named.get(loosely(token)) if header_end and start < header_end else None
        if axis and (cell == axis or cell not in exact):
            del named[loosely(token)]
            yield Mention(span, Role.AXIS, axis, line, line)
        elif label := cell if cell in exact else near.get(loosely(cell)):
            yield Mention(span, Role.LABEL, label, line, line)


def unquoted(token: str) -> str:
    """The text of a word, or of what is in quotes."""
    return token[1:-1].replace('""', '"') if token.startswith('"') else str(token)
