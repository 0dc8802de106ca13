"""The `where` of a samples statement, which sees each column as it is written, before any bins."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from decidsl import numerals
from decidsl.data.censored import censored
from decidsl.data.labels import UNKNOWN, canonicals, labelled, match, second_reading
from decidsl.data.spelling import loosely, twins
from decidsl.diagnostics import Place, SpecError, error
from decidsl.language.lower.cuts import Cuts, cuts_in
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.names import Names, Rows, as_written, atoms_in, noun
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Indices, Mask

if TYPE_CHECKING:
    from decidsl.data.tally import Cases


def rows_where(
    event: s.Node,
    cases: "Cases",
    constants: Evaluator,
    axes: Mapping[str, Axis],
    own: Sequence[Axis],
    *,
    lenient: bool,
) -> Mask:
    """Which rows meet the event. If `lenient`, it may name labels that no row has."""
    try:
        return _rows_where(event, cases, constants, axes, own, lenient, None)
    except SpecError:  # only then may a column that could hold labels be read a second way
        return _rows_where(event, cases, constants, axes, own, lenient, cuts_in(event, axes, constants))


def is_binned(axis: Axis, names: Names) -> bool:
    return isinstance(line := names.defined.get(axis.name), s.AxisLine) and line.binned


def _rows_where(
    event: s.Node,
    cases: "Cases",
    constants: Evaluator,
    axes: Mapping[str, Axis],
    own: Sequence[Axis],
    lenient: bool,
    cuts: Cuts | None,
) -> Mask:
    defined = {name: line for name, line in constants.names.defined.items() if not isinstance(line, s.Amount)}
    names = replace(constants.names, defined=defined)
    tested: dict[str, Axis] = {}
    labels: list[s.Atom] = []
    for atom in atoms_in(event, names):
        word = isinstance(atom, s.Word)
        if word and atom.text in axes:
            tested[atom.text] = axes[atom.text]
        elif atom.text not in cases.sheet.header and not (word and _is_title(atom.text, cases, names)):
            labels += [] if word and atom.text in names.defined else [atom]
        elif word and atom.text in names.defined:
            message = f"`{atom.text}` is both {noun(names.defined[atom.text])} and a column of the data"
            raise error(atom.span, message, "rename one of them")
        else:
            tested[atom.text] = Axis(atom.text, "observations", atom.text, ())
    if labels:  # one may be bare
        tested |= {axis.name: axis for axis in own if axis.labels and axis.edges is None}
    columns = []
    for axis in tested.values():
        texts, codes = cases.texts(axis.column)
        if cuts is not None or (axis in own and (axis.labels or is_binned(axis, names))):
            texts = _reread(texts, axis, cases, labels)
        if cuts and (numbers := cuts.get(loosely(axis.column))):
            texts = _beyond(texts, codes, numbers, axis, cases)
        column, found = _column(axis, texts, cases, labels, event, lenient and axis not in own)
        columns.append((column, found[codes]))
    rows = [codes for _, codes in columns]

    def locate(number: int, position: int) -> Place:
        return cases.place(int(np.argmax(rows[number] == position)), columns[number][0].column)

    scope = replace(
        names, axes=tuple(axis for axis, _ in columns), rows=Rows(cases.sheet.header, rows, locate)
    )
    Kinds(scope).require(event, Need.EVENT)
    return np.broadcast_to(Evaluator(scope, constants.values).value(event).known({}), len(cases)).copy()


def _is_title(word: str, cases: "Cases", names: Names) -> bool:
    return word not in names.defined and cases.sheet.find(word) is not None


def _reread(texts: list[str], axis: Axis, cases: "Cases", named: Sequence[s.Atom]) -> list[str]:
    """Cells that neither the axis nor the event names get their second reading."""
    labels = {
        loosely(text) for text in (*(axis.labels if axis.edges is None else ()), *(a.text for a in named))
    }
    unknown = np.array([not labels or loosely(text) not in labels for text in texts])
    return list(second_reading(texts, unknown, cases.missing, cases.sheet.marks))


def _beyond(texts: list[str], codes: Indices, cuts: Set[Fraction], axis: Axis, cases: "Cases") -> list[str]:
    """With a number for each censored cell, which all comparisons treat as they would treat the true one."""
    texts = list(texts)
    for code, cell in censored(texts, cases.sheet.marks).items():
        nearest = max(cuts) if cell.above else min(cuts)
        if cell.may_be(nearest):
            message = f"`where` cannot tell on which side of {numerals.exact(nearest)} `{texts[code]}` lies"
            raise error(cases.place(int(np.argmax(codes == code)), axis.column), message)
        texts[code] = str(math.floor(nearest) + 1 if cell.above else math.ceil(nearest) - 1)
    return texts


def _column(
    axis: Axis, texts: list[str], cases: "Cases", named: Sequence[s.Atom], event: s.Node, lenient: bool
) -> tuple[Axis, Indices]:
    """The column as an axis of all that it holds, and each text's position on it."""
    declared = replace(axis, labels=() if axis.edges is not None else axis.labels, edges=None, values=None)
    found = canonicals(texts, cases.sheet.marks, event.span)
    if declared.labels:
        matches = match(texts, declared, cases.sheet.marks).tolist()
        found = [own if i == UNKNOWN else declared.labels[i] for own, i in zip(found, matches, strict=True)]
    spelt = {*declared.labels, *(atom.text for atom in named)}
    folded = {loosely(label): label for label in found if label not in spelt}
    for atom in named:
        if (twin := folded.get(loosely(atom.text))) and atom.text in found:
            message = (
                f"the column `{axis.column}` has {twins(atom.text, twin)}, which could be one label or two"
            )
            hint = f"name both, as in `{axis.name} in {{{atom.span.text}, {as_written(twin)}}}`"
            raise error(atom.span, message, hint)
    column = labelled(declared, list(dict.fromkeys([*declared.labels, *found, MISSING])), event.span)
    if lenient and column.values is None:
        column = replace(
            column, labels=tuple(dict.fromkeys([*column.labels, *(atom.text for atom in named)]))
        )
    return column, np.array([column.positions[label] for label in found], dtype=np.int32)
