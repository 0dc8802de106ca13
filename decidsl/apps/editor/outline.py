"""A spec's statements, as an editor lists them."""

from collections.abc import Iterator, Sequence
from textwrap import shorten

from decidsl.apps.editor.document import Document
from decidsl.apps.editor.symbols import ROLES, Role
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.language.resolve.names import Definition, name_of
from decidsl.language.syntax import lexer
from decidsl.language.syntax import tree as s

_WIDTH = 60


@frozen
class Entry:
    name: str
    detail: str
    role: Role | None  # None for a statement that names nothing
    span: Span
    name_span: Span
    parts: Sequence["Entry"] = ()


def outline(document: Document) -> Iterator[Entry]:
    for line in document.lines:
        if isinstance(line, s.Broken):
            continue
        head = line.span.to(line.head.span) if isinstance(line, s.DataLine) else line.span
        text = shorten(lexer.uncommented(head), _WIDTH, placeholder=" ...")
        if isinstance(line, Definition) and not (
            isinstance(line, s.TableLine) and line.head.name.text == "p"
        ):
            name = name_of(line)
            yield Entry(name.text, text, ROLES[type(line)], line.span, name.span, _parts(line))
        elif isinstance(line, s.LimitLine | s.ReportLine) and line.name:
            yield Entry(line.name.text, text, Role.TITLE, line.span, line.name.span)
        else:
            yield Entry(text, "", None, line.span, head, _parts(line))


def _parts(line: s.Node) -> list[Entry]:
    if isinstance(line, s.SamplesLine):
        return [Entry(value.name.text, "", Role.AMOUNT, value.span, value.name.span) for value in line.values]
    items = line.items or () if isinstance(line, s.AxisLine) and not line.binned else ()
    labels = [item for item in items if isinstance(item, s.Word | s.Text) and item.text.strip()]
    return [Entry(label.text, "", Role.LABEL, label.span, label.span) for label in labels]
