"""The tables and cases that a spec's statements name, and the labels that they give to axes.

The readers are imported when a file is first needed: they would double a small spec's start-up time.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base.diagnostics import Diagnostic, Span, SpecError, did_you_mean, error
from decidsl.data.engines import is_lazy
from decidsl.data.grid import HEADER, inline_grid
from decidsl.data.layouts import Layout, find_layout
from decidsl.data.missing import Missing
from decidsl.data.spelling import loosely
from decidsl.data.trimming import trimmed
from decidsl.language.inputs import Inputs
from decidsl.language.lower import inference
from decidsl.language.lower.cuts import cuts_of
from decidsl.language.lower.inference import Column, Written
from decidsl.language.lower.thresholds import thresholds
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.forms import ordered_names
from decidsl.language.resolve.names import atoms_in
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices, Integers

if TYPE_CHECKING:
    from decidsl.data.sheet import Sheet
    from decidsl.data.tally import Cases
    from decidsl.language.lower.cases import Selection

_NEW_CASES = "new cases"  # the name of a frame that stands for no one file


def axes_in(head: s.Head, axes: Mapping[str, Axis]) -> list[Axis]:
    """The axes whose labels a statement's data must give: those that its head does not fix."""
    givens = [label for axis, label in head.givens if axis is None and isinstance(label, s.Word)]
    return [axes[name] for name in dict.fromkeys(w.text for w in (*head.axes, *givens)) if name in axes]


def missing_of(line: s.SamplesLine, axes: Iterable[Axis]) -> Missing:
    """The statement's spellings of `missing`. After `in`, an axis's name stands for its column."""
    axes = list(axes)
    columns = {axis.name: axis.column for axis in axes if axis.kind != "decisions"}
    return Missing(
        tuple(
            (text, None if atom is None else columns.get(atom.text, atom.text.strip()))
            for clause in line.missing
            for text in clause.texts
            for atom in clause.columns or [None]
        ),
        frozenset(axis.column for axis in axes if axis.derived),
    )


def with_spellings(axis: Axis, axes: Mapping[str, Axis], lines: Sequence[s.Node]) -> Axis:
    """A derived axis, with what stands for `missing` in its columns for any statement that counts it."""
    if not axis.derived:
        return axis
    users = (line for line in s.of_type(lines, s.SamplesLine) if axis in axes_in(line.head, axes))
    found = [missing_of(line, axes.values()).of_inputs(axis) for line in users]
    spellings = {
        column: tuple(dict.fromkeys(text for each in found for text in each[column]))
        for column in axis.columns
    }
    return replace(axis, derived=replace(axis.derived, missing_spellings=spellings))


def source_of(file: s.File, inputs: Inputs) -> object:
    """The path, or what `data=` gives in its place."""
    return inputs.data.get(file.key, inputs.data.get(file.text, inputs.folder / file.text))


def identity(source: object, sheet: "Sheet") -> Hashable:
    """A key that all statements share which read the same rows."""
    return (realpath(source), sheet.page) if isinstance(source, Path) else id(source)


def needs_row_numbers(fault: SpecError, inputs: Inputs) -> bool:
    """Whether an error may point into a lazy frame. Numbering its rows is slow, so it waits for one."""
    frames = {key if isinstance(key, str) else key[0]: frame for key, frame in inputs.data.items()}
    frames[_NEW_CASES] = inputs.new_cases
    return not inputs.numbered and any(is_lazy(frames.get(each.file)) for each in fault.diagnostics)


class Sources:
    """Reads each statement's data once. `declared` are the axes before data have given any labels."""

    def __init__(
        self, inputs: Inputs, constants: Evaluator, declared: Mapping[str, Axis], lines: Sequence[s.Node]
    ) -> None:
        self.inputs = inputs
        self._constants = constants
        self._declared = declared
        self._lines = lines
        self._layouts: dict[s.TableLine, Layout] = {}
        self._orders: dict[s.TableLine, Sheet] = {}  # the sheets behind those, for their ordered columns
        self._selections: dict[s.SamplesLine, Selection] = {}
        self.in_cells: dict[s.SamplesLine, Cases] = {}  # the cases of merged axes, with the cell of each
        self.notes: dict[s.Node, Sequence[str]] = {}
        self.warnings: dict[Diagnostic, None] = {}

    def layout(self, line: s.TableLine) -> Layout:
        if line not in self._layouts:
            axes = axes_in(line.head, self._declared)
            if isinstance(line.body, Span):
                grid = inline_grid(line.body, axes)
            else:
                from decidsl.data.sheet import sheet_grid

                assert isinstance(line.body, s.File)
                columns = [*(axis.column for axis in axes), "value"]
                known = [word for axis in axes for word in (axis.name, axis.column)]
                known += [label for axis in axes for label in axis.labels[:100]]  # it may have no others
                sheet = self._orders[line] = self._sheet(self._file(line.body), line.body, columns, known)
                grid = sheet_grid(sheet, axes)
            shares = line.head.is_distribution and not line.counts
            found = trimmed(find_layout(grid, axes), axes, [word.text for word in line.head.axes if shares])
            self._layouts[line] = found.layout
            self.warnings.update(dict.fromkeys(found.warnings))
        return self._layouts[line]

    def cases(self, line: s.SamplesLine) -> "Cases":
        if line not in self._selections:
            self._selections[line] = self._select(line, self._file(line.file), line.file, self._declared)
        return self._selections[line].cases

    def rows(self, line: s.SamplesLine, axes: Sequence[Axis]) -> tuple[Hashable, Indices, Integers | None]:
        """What tells the statement's file from others, and a number for each row that says how it counts.

        If the rows are groups, their sizes follow.
        """
        source = self._file(line.file)
        cases = self.in_cells.get(line, self.cases(line))
        selection = self._selections[line]
        rows = np.full(len(selection.met), -1)
        weight = line.weight.text if line.weight else None
        rows[selection.met] = cases.kinds(axes, weight, [amount.column for amount in line.values])
        return identity(source, cases.sheet), rows, selection.repeats

    def new_cases(self, line: s.SamplesLine, axes: Mapping[str, Axis]) -> "Cases":
        source = self.inputs.new_cases
        path = Path(source) if isinstance(source, str | PathLike) else source
        return self._select(line, path, s.File(line.span, _NEW_CASES, line.file.sheet), axes).cases

    def complete(self, line: s.AxisLine, users: Sequence[s.DataLine]) -> Axis:
        """An axis with the labels, or the edges, that the data of these statements give it."""
        axis = self._declared[line.name.text]
        if axis.name in self.inputs.known_axes:
            return self.inputs.known_axes[axis.name]
        if line.binned:
            axis = inference.with_edges(axis, line, list(map(self.cases, s.of_type(users, s.SamplesLine))))
            named = thresholds(self._lines, axis.name, self._constants)
            return inference.with_more_edges(
                axis, line, [*named, *(self.inputs.rule_edges or {}).get(axis.name, ())]
            )
        if not users:
            hint = "list them after a colon, or use the axis in a table or in samples"
            raise error(line.span, f"`{axis.name}` has no labels", hint)
        columns = [self._written(user, axis) for user in users]
        for user in users:
            self._check_cells(line, user, axis)
        labels = inference.labels_in(columns, line)
        for table in s.of_type(users, s.TableLine):
            self.layout(table).files[axis.name] = labels
        axis = inference.with_labels(axis, line, labels, columns, ordered=self._needs_order(axis))
        inference.check_bounds(axis, line)
        return axis

    def _check_cells(self, line: s.AxisLine, user: s.DataLine, axis: Axis) -> None:
        if isinstance(user, s.SamplesLine):
            cases = self.cases(user)
            locate = partial(cases.place, column=axis.column)
            cells = Column(*cases.written(axis.column), cases.sheet.repeats, locate)
            inference.check_totals(line, cells)
            if axis.kind == "states":
                inference.check_states(line, cells, cases.missing.of(axis.column), has_where=True)
        elif isinstance(user.body, s.File) and axis.kind == "states":
            written = (layout := self.layout(user)).written(axis.name)
            cells = Column(written, np.arange(len(written)), None, partial(layout.place, axis.name))
            inference.check_states(line, cells, (), has_where=False)

    def _written(self, line: s.DataLine, axis: Axis) -> Written:
        if isinstance(line, s.SamplesLine):
            sheet = (cases := self.cases(line)).sheet
            at = sheet.place(sheet.header_row, sheet.column(axis.column))
            missing = cases.missing.of(axis.column)
            return Written(at, cases.texts(axis.column)[0], sheet.marks, missing, sheet.order(axis.column))
        layout = self.layout(line)
        column = layout.columns.get(axis.name)
        table_sheet = None if column is None else self._orders.get(line)
        order = None if table_sheet is None else table_sheet.order(layout.grid.header[column or 0])
        return Written(
            layout.grid.place(HEADER, column or 0), layout.labels(axis.name)[0], layout.grid.marks, (), order
        )

    def _needs_order(self, axis: Axis) -> bool:
        """Whether the spec needs the axis in order. A trend needs that of the decisions too."""
        trends = s.of_type(self._lines, s.TrendLine)
        named = ordered_names(self._lines, self._constants.names)
        listed = any(line.kind == "decisions" for line in s.of_type(self._lines, s.AxisLine))
        return axis.name in named or (bool(trends) and axis.kind == ("decisions" if listed else "states"))

    def _select(
        self, line: s.SamplesLine, source: object, file: s.File, axes: Mapping[str, Axis]
    ) -> "Selection":
        from decidsl.language.lower.cases import select
        from decidsl.language.lower.samples import SamplesStatement

        axes = {**axes, **self.inputs.known_axes}
        missing = missing_of(line, axes.values())
        lenient = file is not line.file
        batch = self.inputs.new_cases
        is_new = lenient or (batch is not None and self.inputs.data.get(file.key) is batch)
        statement = SamplesStatement(
            line, axes_in(line.head, axes), axes, missing, self._constants, lenient, is_new
        )
        columns = statement.columns
        given = set(map(loosely, line.columns))
        if lacking := next((column for column in columns if given and loosely(column) not in given), None):
            raise error(
                line.span, f"`columns` does not name `{lacking}`", did_you_mean(lacking, line.columns)
            )
        if is_lazy(source):
            sheet = self._groups(line, source, file, axes)
        else:
            tested = [atom.text for atom in atoms_in(line.where, self._constants.names)] if line.where else []
            others = (column for axis in axes.values() if axis.kind != "decisions" for column in axis.columns)
            known = [*columns, *tested, *others]
            sheet = self._sheet(source, file, line.columns or columns, [*known, *line.columns], line)
        for column in columns:
            sheet.column(column)
        selection = select(statement, sheet, self.inputs.held_out.get(line.span.start))
        self.warnings.update(dict.fromkeys(selection.warnings))
        self.notes[line] = selection.notes
        return selection

    def _file(self, file: s.File) -> object:
        return source_of(file, self.inputs)

    def _groups(self, line: s.SamplesLine, frame: object, file: s.File, axes: Mapping[str, Axis]) -> "Sheet":
        """A lazy frame in groups. All its statements share them, so that a split holds for them all."""
        from decidsl.data.grouped import grouped_sheet

        others = (other for other in s.of_type(self._lines, s.SamplesLine) if self._file(other.file) is frame)
        cuts = cuts_of([line, *others], axes, self._constants)
        key = id(frame), frozenset(cuts.items()), line.columns, self.inputs.numbered
        if key not in self.inputs.sheets:
            sheet = grouped_sheet(file.text, frame, cuts, line.columns, numbered=self.inputs.numbered)
            self.inputs.sheets[key] = sheet, frame
        found: Sheet = self.inputs.sheets[key][0]
        return found

    def _sheet(
        self,
        source: object,
        file: s.File,
        columns: Sequence[str],
        known: Sequence[str],
        samples: s.SamplesLine | None = None,
    ) -> "Sheet":
        from decidsl.data.readers import frame_sheet, read_sheet
        from decidsl.data.sheet import Sheet

        if isinstance(source, Sheet):
            return source
        only = samples is not None
        given = samples.columns if samples else ()
        key = (
            (source, file.sheet, frozenset(known), only, given)
            if isinstance(source, Path)
            else (id(source), given, *columns)
        )
        if key not in self.inputs.sheets:
            if isinstance(source, Path):
                needed = samples is None or file is samples.file  # new cases may come in any file
                sheet = read_sheet(
                    source, known, file.span, only=only, columns=given, sheet=file.sheet, sheet_needed=needed
                )
            else:
                sheet = frame_sheet(file.text, source, columns).named(given)
            self.inputs.sheets[key] = sheet, source  # a frame is kept, so that its id stays its own
        found: Sheet = self.inputs.sheets[key][0]
        return found
