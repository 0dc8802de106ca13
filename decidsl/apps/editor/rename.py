"""Renames a name or a label, or says why that would change the spec's meaning."""

from itertools import zip_longest

from decidsl.apps.editor.document import Document, analysed
from decidsl.apps.editor.edits import Edit, applied, with_column
from decidsl.apps.editor.symbols import NAMED, Mention, Role, mention_at, mentions, unquoted, uses
from decidsl.base import numerals
from decidsl.base.diagnostics import Span
from decidsl.data.spelling import loosely
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING
from decidsl.model.words import quoted


class Refused(Exception):
    """Its text is for the user."""


def renamable(document: Document, offset: int) -> Mention:
    mention = mention_at(document, offset)
    names = document.names
    if broken := s.of_type(document.lines, s.Broken):
        raise Refused(f"Mend line {broken[0].span.line} first: what its words stand for is not known.")
    if mention is None or mention.role not in NAMED:
        raise Refused("Only the spec's own names and labels can be renamed.")
    if mention.role is Role.AXIS and mention.text not in names.defined:
        raise Refused("To name the decisions, add a line such as `decisions NAME: ...`.")
    if mention.role is Role.LABEL:
        owners = [names.axes[number] for number in names.owners(mention.text)]
        if not owners or mention.text == MISSING or numerals.label_value(mention.text) is not None:
            raise Refused(f"`{mention.text}` is not a label that the spec itself gives.")
        for line, file in document.files.items():
            columns = set(map(loosely, document.columns(line)))
            if any(axis in document.axes_of(line) or loosely(axis.column) in columns for axis in owners):
                raise Refused(f"`{mention.text}` would have to change in `{file.text}` too.")
            # `error` and `d = k` would match it with a label that only the rows tell.
            if unlisted := [axis.name for axis in document.axes_of(line) if _lists_none(axis.name, document)]:
                doubt = f"`{mention.text}` may be in `{file.text}` too"
                raise Refused(f"{doubt}. List the labels of `{unlisted[0]}` first.")
    return mention


def _lists_none(axis: str, document: Document) -> bool:
    line = document.names.defined.get(axis)
    return isinstance(line, s.AxisLine) and line.items is None


def rename(document: Document, offset: int, name: str) -> list[Edit]:
    old = renamable(document, offset)
    if old.role is Role.LABEL and len(name) > 2 and name[0] == name[-1] == '"':
        name = unquoted(name)
    if old.role is Role.CUT_OFF:
        name = f"?{name.removeprefix('?')}"
    if name == old.text:
        return []
    if old.role is Role.LABEL:
        if not name or name != name.strip() or not name.isprintable():
            raise Refused("A label cannot be empty, start or end with a space, or take several lines.")
        if name == MISSING or numerals.label_value(name) is not None:
            raise Refused(f"As a label, `{name}` has a meaning of its own.")
    elif not name[old.role is Role.CUT_OFF :].isidentifier():
        raise Refused(f"`{name}` is not a word.")
    if any(each.text == name and each.role in NAMED for each in mentions(document) if _conflicts(old, each)):
        raise Refused(f"The spec already has a `{name}`.")
    if file := _file_with(name, old, document):
        raise Refused(f"The header of `{file}` already has a `{name}`.")
    edits = [_edit(mention, name, document) for mention in uses(document, old)]
    _check_meaning(document, analysed(applied(document.source.text, edits), document.folder), name)
    return edits


def _conflicts(one: Mention, other: Mention) -> bool:
    """Whether two mentions share a namespace. Limits and reports have one of their own."""
    return (one.role is Role.TITLE) == (other.role is Role.TITLE)


def _file_with(name: str, old: Mention, document: Document) -> str | None:
    """The file of a statement that uses the old name, if the new one stands for something else in it."""
    declared = document.names.defined.get(old.text)
    if isinstance(declared, s.AxisLine | s.Amount) and loosely(declared.column) == loosely(name):
        return None
    users = {mention.line for mention in uses(document, old)}
    for line, file in document.files.items():
        if line in users and loosely(name) in map(loosely, document.columns(line)):
            return file.text
    return None


def _edit(mention: Mention, name: str, document: Document) -> Edit:
    node = mention.parent
    if mention.role is Role.CUT_OFF:
        return Edit(mention.span, name)
    if isinstance(node, s.AxisLine | s.Amount) and mention.span == node.name.span:
        keeps_column = node.column != node.name.text or _is_in_a_file(node, document)
        return with_column(node, node.column if keeps_column else name, name)
    in_quotes = mention.span.text.startswith('"') or not name.isidentifier()
    text = quoted(name) if in_quotes else name
    return _aligned(mention, text) if isinstance(node, s.TableLine) else Edit(mention.span, text)


def _aligned(cell: Mention, text: str) -> Edit:
    """Takes up the change of length in the spaces after a cell, so that the columns stay where they are."""
    span = cell.span
    rest = span.source.text[span.end : span.end + len(text) + 2]
    spaces = len(rest) - len(rest.lstrip(" "))
    growth = len(text) - (span.end - span.start)
    if not spaces:
        return Edit(span, text)
    taken = min(max(growth, 0), spaces - 1)
    return Edit(Span(span.source, span.start, span.end + taken), text + " " * -growth)


def _is_in_a_file(node: s.AxisLine | s.Amount, document: Document) -> bool:
    if isinstance(node, s.AxisLine) and node.formula:
        return False
    formulas = (line.formula for line in s.of_type(document.lines, s.AxisLine) if line.formula)
    if any(word.text == node.name.text for formula in formulas for word in s.words_in(formula)):
        return True
    return isinstance(node, s.Amount) or any(
        document.axis(node.name.text) in document.axes_of(line)
        or loosely(node.column) in map(loosely, document.columns(line) or [node.column])
        for line in document.files
    )


def _check_meaning(before: Document, after: Document, name: str) -> None:
    """Refuses a renaming that adds an error, or that changes what some word stands for.

    The new name may be a keyword, or hide a column or a built-in; the old one may be `risk`'s `loss`.
    """
    if len(after.errors) > len(before.errors):
        known = {fault.message for fault in before.errors}
        fault = next((fault for fault in after.errors if fault.message not in known), after.errors[0])
        raise Refused(f"That would break line {fault.line}: {fault.message}.")
    for old, new in zip_longest(mentions(before), mentions(after)):
        if not (old and new and old.role is new.role):
            raise Refused(f"On line {(old or new).span.line}, `{name}` would mean something else.")
