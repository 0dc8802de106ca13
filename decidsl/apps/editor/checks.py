"""A spec's errors and warnings as spans, each "did you mean" with the edit that it suggests."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from decidsl.apps.editor.document import Document
from decidsl.apps.editor.edits import Edit, with_column
from decidsl.apps.editor.symbols import Role, mentions
from decidsl.base import ceilings, files
from decidsl.base.diagnostics import Diagnostic, Span, SpecError, diagnostic, did_you_mean, listed
from decidsl.base.frozen import frozen
from decidsl.data.spelling import loosely
from decidsl.language.resolve.names import atoms_in, name_of, noun
from decidsl.language.syntax import tree as s
from decidsl.model.words import as_written, quoted

_SUGGESTION = re.compile(r"did you mean `(.+)`\?")


@frozen
class Problem:
    span: Span
    severity: str
    message: str
    hint: str | None
    fix: Edit | None


def quick_problems(document: Document) -> list[Problem]:
    """All that the resolver and the data files' headers tell."""
    found = located(document, [*document.errors, *_unused(document)])
    if document.folder:
        for line, file in document.files.items():
            found += _file_problems(document.folder / file.text, file)
            if isinstance(line, s.SamplesLine):
                found += _column_problems(line, document)
    return list(dict.fromkeys(found))


def located(document: Document, diagnostics: Iterable[Diagnostic]) -> list[Problem]:
    text = document.source.text
    found = []
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    for each in diagnostics:
        start = starts[each.line - 1] + each.column - 1
        span = document.span(start, min(start + each._place.width, len(text)))
        meant = _meant(each.hint)
        hint = each.hint and "\n".join([each.hint, *each.example])
        fix = Edit(span, _respelt(span, meant, document)) if meant else None
        found.append(Problem(span, each.severity, each.message, hint, fix))
    return found


def _meant(hint: str | None) -> str | None:
    match = _SUGGESTION.fullmatch(hint or "")
    return match[1] if match else None


def _respelt(span: Span, meant: str, document: Document) -> str:
    """The text of a suggestion: in quotes if need be, and without words that are there already."""
    broken = s.of_type(document.lines, s.Broken)
    if any(line.span.start <= span.start <= line.span.end for line in broken):
        first, *rest = meant.split()
        return first if rest and document.source.text[span.end :].split(None, 1)[:1] == rest[:1] else meant
    is_name = meant in document.names.defined or meant in document.names.numbers
    return quoted(meant) if span.text.startswith('"') and not is_name else as_written(meant)


def _unused(document: Document) -> Iterator[Diagnostic]:
    """Warns of names that are never used, in a spec with a data file. For others, lowering does."""
    names = document.resolved
    if document.errors or not document.files:
        return
    wheres = [line.where for line in s.of_type(document.lines, s.SamplesLine) if line.where]
    lists = [node for line in names.axis_lines if line.binned for node in line.items or ()]
    used = names.used | {atom.text for node in (*wheres, *lists) for atom in atoms_in(node, names)}
    for name, line in names.defined.items():
        if name not in used and not isinstance(line, s.AxisLine):
            message = f"`{name}` is {noun(line)} that is never used"
            yield diagnostic(name_of(line).span, "warning", message, "use it, or remove it")


def _file_problems(path: Path, file: s.Text) -> Iterator[Problem]:
    if os.path.exists(path) and not os.path.isdir(path):
        return
    try:
        files.read_bytes(path, ceilings.FILE_BYTES, file.span)  # there is nothing to read: it says why
    except SpecError as caught:
        [fault] = caught.diagnostics
        meant = _meant(fault.hint)
        fix = Edit(file.span, quoted(file.text.removesuffix(path.name) + meant)) if meant else None
        yield Problem(file.span, "error", fault.message, fault.hint, fix)


def _column_problems(line: s.SamplesLine, document: Document) -> Iterator[Problem]:
    columns: Sequence[str] = document.columns(line)
    declared = (document.names.defined.get(axis.name) for axis in document.axes_of(line))
    axes = [declaration for declaration in declared if isinstance(declaration, s.AxisLine)]
    needed: list[s.AxisLine | s.Amount | s.Atom] = [axis for axis in axes if not axis.formula]
    spans = {axis.span for axis in axes}
    inputs = (each for each in mentions(document) if each.role is Role.COLUMN and each.line.span in spans)
    needed += [s.Text(each.span, each.text) for each in inputs]
    for node in (*needed, *line.values, *filter(None, [line.weight])):
        name = node.text if isinstance(node, s.Atom) else node.column
        if not columns or loosely(name) in map(loosely, columns):
            continue
        meant = _meant(hint := did_you_mean(name, columns))
        if isinstance(node, s.Atom):
            edit = Edit(node.span, as_written(meant or name))
        else:
            edit = with_column(node, meant or name, node.name.text)
        message = f"there is no column `{name}` in `{line.file.text}`"
        hint = hint or f"the columns are {listed(columns, 12)}"
        yield Problem(edit.span, "error", message, hint, edit if meant else None)
