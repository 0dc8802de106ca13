"""The tables and cases that a spec's statements name, and the labels that they give to axes.

The readers are imported when a file is first needed: they would double a small spec's start-up time.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from decidsl.data.grid import inline_grid
from decidsl.data.labels import canonicals, inferred
from decidsl.data.layouts import Layout, find_layout
from decidsl.diagnostics import Diagnostic, Span, counted, error
from decidsl.language.inputs import Inputs
from decidsl.language.lower.axes import binned
from decidsl.language.lower.values import Evaluator
from decidsl.language.lower.where import rows_where
from decidsl.language.resolve.names import atoms_in
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices, Mask, Rationals, joined, ranked

if TYPE_CHECKING:
    from decidsl.data.sheet import Sheet
    from decidsl.data.tally import Cases


def axes_in(head: s.Head, axes: Mapping[str, Axis]) -> list[Axis]:
    """The axes whose labels a statement's data must give: those that its head does not fix."""
    givens = [label for axis, label in head.givens if axis is None and isinstance(label, s.Word)]
    return [axes[name] for name in dict.fromkeys(w.text for w in (*head.axes, *givens)) if name in axes]


class Sources:
    """Reads each statement's data once. `declared` are the axes before data have given any labels."""

    def __init__(self, inputs: Inputs, constants: Evaluator, declared: Mapping[str, Axis]) -> None:
        self.inputs, self._constants, self._declared = inputs, constants, declared
        self._layouts: dict[s.TableLine, Layout] = {}
        self._cases: dict[s.SamplesLine, Cases] = {}
        self._met: dict[s.SamplesLine, Mask] = {}  # the rows that meet a `where`
        self.in_cells: dict[s.SamplesLine, Cases] = {}  # the cases of merged axes, with the cell of each
        self.notes: dict[s.Node, str] = {}
        self.warnings: dict[Diagnostic, None] = {}

    def layout(self, line: s.TableLine) -> Layout:
        if line not in self._layouts:
            axes = axes_in(line.head, self._declared)
            if isinstance(line.body, Span):
                grid = inline_grid(line.body, frozenset(a.column for a in axes if a.column != a.name))
            else:
                from decidsl.data.tally import sheet_grid

                columns = [*(axis.column for axis in axes), "value"]
                known = [word for axis in axes for word in (axis.name, axis.column)]
                if len(axes) == 1:  # the header may have nothing but labels
                    known += axes[0].labels[:100]
                sheet = self._sheet(self._file(line.body), line.body, columns, known, only=False)
                self.warnings.update(dict.fromkeys(sheet.warnings))
                grid = sheet_grid(sheet)
            self._layouts[line] = find_layout(grid, axes)
        return self._layouts[line]

    def cases(self, line: s.SamplesLine) -> "Cases":
        if line not in self._cases:
            self._cases[line] = self._read_cases(line, self._file(line.file), line.file, self._declared)
        return self._cases[line]

    def rows(self, line: s.SamplesLine, axes: Sequence[Axis]) -> tuple[Hashable, Indices]:
        """What tells the statement's file from others, and a number for each row that says how it counts."""
        source = self._file(line.file)
        kinds = self.in_cells.get(line, self.cases(line)).kinds(
            axes, line.weight.text if line.weight else None
        )
        met = self._met.get(line, np.ones(len(kinds), dtype=bool))
        rows = np.full(len(met), -1)
        rows[met] = kinds
        return realpath(source) if isinstance(source, Path) else id(source), rows

    def new_cases(self, line: s.SamplesLine, axes: Mapping[str, Axis]) -> "Cases":
        source = self.inputs.new_cases
        path = Path(source) if isinstance(source, str | PathLike) else source
        return self._read_cases(line, path, s.Text(line.span, "new cases"), axes)

    def complete(self, line: s.AxisLine, users: Sequence[s.DataLine]) -> Axis:
        """An axis with the labels, or the edges, that the data of these statements give it."""
        axis = self._declared[line.name.text]
        samples = [self.cases(user) for user in users if isinstance(user, s.SamplesLine)]
        if line.binned:
            if not samples:
                hint = f'add `samples p({axis.name} | ...) from "FILE"`, or list the edges'
                raise error(line.span, "`bins distinct` takes its edges from samples, and it has none", hint)
            seen = joined([cases.training_values(axis.column) for cases in samples], line.span)
            values = Rationals(ranked(seen.numerators)[0], seen.denominator)
            if not len(values):
                raise error(line.span, f"the column `{axis.column}` has no numbers to put edges at")
            edges = Rationals(values.numerators[1:], values.denominator)
            return replace(binned(axis, edges, line), least=values[0])
        if not users:
            hint = "list them after a colon, or use the axis in a table or in samples"
            raise error(line.span, f"`{axis.name}` has no labels", hint)
        layouts = [self.layout(user) for user in users if isinstance(user, s.TableLine)]
        columns = [(cases.texts(axis.column)[0], cases.sheet.marks) for cases in samples]
        columns += [(layout.labels(axis.name)[0], layout.grid.marks) for layout in layouts]
        labels = {label for texts, marks in columns for label in canonicals(texts, marks, line.span)}
        return inferred(axis, labels, line.span)

    def _read_cases(
        self, line: s.SamplesLine, source: object, file: s.Text, axes: Mapping[str, Axis]
    ) -> "Cases":
        from decidsl.data.tally import Cases

        own = axes_in(line.head, axes)
        columns = [axis.column for axis in own] + ([line.weight.text] if line.weight else [])
        tested = [atom.text for atom in atoms_in(line.where, self._constants.names)] if line.where else []
        known = [*columns, *tested, *(axis.column for axis in axes.values() if axis.kind != "decisions")]
        sheet = self._sheet(source, file, columns, known, only=True)
        for column in columns:
            sheet.column(column)
        cases = Cases(sheet, line.missing, self.inputs.held_out.get(line.span.start))
        if not len(cases):
            raise error(line.span, f"`{sheet.name}` has a header, but no cases")
        self.warnings.update(dict.fromkeys(sheet.warnings))
        if line.where is None:
            return cases
        lenient = file is not line.file  # new cases need not have every label that the spec's own have
        self._met[line] = rows_where(line.where, cases, self._constants, axes, own, lenient=lenient)
        kept = cases.only(self._met[line])
        if not len(kept):
            raise error(line.where.span, f"no row of `{sheet.name}` meets this condition")
        dropped = f"{len(cases) - len(kept):,} of the {counted(len(cases), 'row')} of {Path(sheet.name).name}"
        self.notes[line] = f"`where {line.where.span.text}` leaves out {dropped}."
        return kept

    def _file(self, file: s.Text) -> object:
        return self.inputs.data.get(file.text, self.inputs.folder / file.text)

    def _sheet(
        self, source: object, file: s.Text, columns: Sequence[str], known: Sequence[str], *, only: bool
    ) -> "Sheet":
        from decidsl.data.readers import frame_sheet, read_sheet
        from decidsl.data.sheet import Sheet

        if isinstance(source, Sheet):
            return source
        key = (source, frozenset(known), only) if isinstance(source, Path) else (id(source), *columns)
        if key not in self.inputs.sheets:
            if isinstance(source, Path):
                sheet = read_sheet(source, known, file.span, only=only)
            else:
                sheet = frame_sheet(file.text, source, columns)
            self.inputs.sheets[key] = sheet, source  # a frame is kept, so that its id stays its own
        found: Sheet = self.inputs.sheets[key][0]
        return found
