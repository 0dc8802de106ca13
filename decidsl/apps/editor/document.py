"""What is known of one version of a spec's text, however broken, from the parser and the resolver."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from decidsl.apps.editor.headers import header
from decidsl.apps.editor.reparse import reparse
from decidsl.base.diagnostics import Diagnostic, Source, Span, SpecError
from decidsl.base.frozen import frozen
from decidsl.data.grid import inline_grid
from decidsl.data.layouts import find_layout
from decidsl.language.lower import continuous
from decidsl.language.lower.sources import axes_in
from decidsl.language.resolve.names import Names
from decidsl.language.resolve.resolver import Resolved, resolve
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import next_statement, normalised
from decidsl.language.syntax.notation import plain_notation
from decidsl.language.syntax.parser import parse_as_written
from decidsl.model.axes import Axis

NAME = "<spec>"


@frozen(eq=False)
class Document:
    source: Source
    folder: Path | None  # of its data files; a text that was never saved has none
    lines: Sequence[s.Node]  # as they are written, with every word
    resolved: Names
    errors: Sequence[Diagnostic]

    def span(self, start: int, end: int) -> Span:
        return Span(self.source, start, end)

    @cached_property
    def names(self) -> Names:
        """The resolver's names, with the labels that only the tables in braces give."""
        axes = {axis.name: axis for axis in self.resolved.axes}
        unlisted = {line.name.text for line in self.resolved.axis_lines if line.items is None}
        for line in s.of_type(self.lines, s.TableLine):
            head_axes = axes_in(line.head, axes)
            if isinstance(line.body, Span) and unlisted.intersection(axis.name for axis in head_axes):
                with suppress(SpecError):
                    layout = find_layout(inline_grid(line.body, head_axes), head_axes)
                    for axis in (axis for axis in head_axes if axis.name in unlisted):
                        labels = dict.fromkeys((*axis.labels, *layout.labels(axis.name)[0]))
                        axes[axis.name] = replace(axis, labels=tuple(labels))
        found = [axes[axis.name] for axis in self.resolved.axes]
        if (states := self.states_that_decide) is not None:
            found[-1] = replace(found[-1], labels=found[states].labels)
        return replace(self.resolved, axes=tuple(found))

    @property
    def states_that_decide(self) -> int | None:
        """The axis whose labels are the decisions, in a spec that lists none."""
        names = self.resolved
        states = names.of_kind("states")
        return states[0] if len(states) == 1 and names.axes[-1].name not in names.defined else None

    def axis(self, name: str) -> Axis | None:
        number = self.names.numbers.get(name)
        return None if number is None else self.names.axes[number]

    def axes_of(self, line: s.DataLine) -> list[Axis]:
        """The axes whose labels the statement's table or file has."""
        return axes_in(line.head, {axis.name: axis for axis in self.names.axes})

    @cached_property
    def files(self) -> dict[s.DataLine, s.Text]:
        return files_of(self.lines)

    def columns(self, line: s.DataLine) -> Sequence[str]:
        """The columns of the statement's file; none if they cannot be told."""
        if isinstance(line, s.SamplesLine) and line.columns:
            return line.columns
        amounts = [amount.column for amount in line.values] if isinstance(line, s.SamplesLine) else []
        return self.header(self.files[line].text, amounts)

    def header(self, file: str, known: Sequence[str] = ()) -> Sequence[str]:
        columns = [axis.column for axis in self.resolved.axes if axis.kind != "decisions"]
        return header(self.folder / file, [*columns, *known]) if self.folder else ()


def files_of(lines: Sequence[s.Node]) -> dict[s.DataLine, s.Text]:
    data = (line for line in lines if isinstance(line, s.DataLine))
    named = ((line, line.file if isinstance(line, s.SamplesLine) else line.body) for line in data)
    return {line: file for line, file in named if isinstance(file, s.Text)}


def analysed(text: str, folder: Path | None) -> Document:
    source = normalised(NAME, text)
    try:
        lines = reparse(source)
        spec, errors = _resolved(source, lines)
    except SpecError as caught:  # too many errors to go on, or a size limit
        return Document(source, folder, (), Names({}, set()), caught.diagnostics)
    with suppress(SpecError):
        if swallowed := [node for line in s.of_type(lines, s.Broken) for node in _swallowed(line)]:
            lines = tuple(sorted([*lines, *swallowed], key=lambda line: line.span.start))
            spec, _ = _resolved(source, lines)
    return Document(source, folder, lines, spec.names, errors)


def _resolved(source: Source, lines: Sequence[s.Node]) -> tuple[Resolved, list[Diagnostic]]:
    lines = plain_notation(lines)
    errors = list[Diagnostic]()
    try:
        lines = continuous.find(lines)[0]
    except SpecError as caught:
        errors += caught.diagnostics
    spec = resolve(source, lines)
    return spec, [*errors, *spec.errors]


def _swallowed(line: s.Broken) -> Sequence[s.Node]:
    """The later statements that a broken line has taken in, by ending in a comma or an operator."""
    text = line.span.source.text
    end = line.span.end
    if (start := next_statement(text, line.span.start, end)) == end:
        return ()
    blanks = re.sub(".+", lambda above: " " * len(above[0]), text[:start])  # keep its line and offset
    return parse_as_written(Source(NAME, blanks + text[start:end]))
