"""Changes to a spec's text."""

from collections.abc import Iterable

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.language.syntax import tree as s
from decidsl.model.words import quoted


@frozen
class Edit:
    span: Span
    text: str


def applied(text: str, edits: Iterable[Edit]) -> str:
    pieces = []
    done = 0
    for edit in sorted(edits, key=lambda edit: edit.span.start):
        pieces += [text[done : edit.span.start], edit.text]
        done = edit.span.end
    return "".join([*pieces, text[done:]])


def with_column(node: s.AxisLine | s.Amount, column: str, name: str) -> Edit:
    """Declares the axis or amount as `"COLUMN" as NAME`, or by its name alone if that is the column's."""
    span = node.name.span
    text = name if column == name else f"{quoted(column)} as {name}"
    if isinstance(node, s.AxisLine) and span.start == node.span.start:  # it has no name yet
        return Edit(span, f"{node.kind} {text}")
    quote = span.source.text.find('"', node.span.start, span.start)
    return Edit(Span(span.source, span.start if quote < 0 else quote, span.end), text)
