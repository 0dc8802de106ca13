"""The `where` of a samples statement, which sees each column as it is written, before any bins."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.data.censored import censored
from decidsl.data.labels import UNKNOWN, canonicals, labelled, match, second_reading
from decidsl.data.spelling import loosely, twins
from decidsl.language.lower.cuts import Cuts, cuts_in
from decidsl.language.lower.dates import date_tests, tests_in
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.names import Names, Rows, atoms_in, noun
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis
from decidsl.model.float32 import widened
from decidsl.model.rationals import Indices, Mask
from decidsl.model.words import as_written, zero_twins

if TYPE_CHECKING:
    from decidsl.data.tally import Cases


def rows_where(
    event: s.Node,
    cases: "Cases",
    constants: Evaluator,
    axes: Mapping[str, Axis],
    file_axes: Sequence[Axis],
    *,
    lenient: bool,
) -> Mask:
    """Which rows meet the event. If `lenient`, it may name labels that no row has."""
    cuts = cuts_in(event, axes, constants)
    try:
        return _rows_where(event, cases, constants, axes, file_axes, lenient, cuts, reread=False)
    except SpecError:  # only then may a column that could hold labels be read a second way
        return _rows_where(event, cases, constants, axes, file_axes, lenient, cuts, reread=True)


def lists_missing(axis: Axis, names: Names) -> bool:
    line = names.defined.get(axis.name)
    return isinstance(line, s.AxisLine) and any(
        item.text == MISSING for item in s.of_type(line.items or (), s.Atom)
    )


def tested_axes(event: s.Node, cases: "Cases", constants: Evaluator, axes: Mapping[str, Axis]) -> list[Axis]:
    """An axis for each column that the event names."""
    return list(_atoms(event, cases, _names(constants), axes)[0].values())


def _names(constants: Evaluator) -> Names:
    """Here a column of `values` is a column like any other."""
    defined = {name: line for name, line in constants.names.defined.items() if not isinstance(line, s.Amount)}
    return replace(constants.names, defined=defined)


def _atoms(
    event: s.Node, cases: "Cases", names: Names, axes: Mapping[str, Axis]
) -> tuple[dict[str, Axis], list[s.Atom]]:
    """The event's columns, and the words and texts that are left to be labels."""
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
    return tested, labels


def _rows_where(
    event: s.Node,
    cases: "Cases",
    constants: Evaluator,
    axes: Mapping[str, Axis],
    file_axes: Sequence[Axis],
    lenient: bool,
    cuts: Cuts,
    *,
    reread: bool,
) -> Mask:
    names = _names(constants)
    tested, labels = _atoms(event, cases, names, axes)
    if labels:  # one may be bare
        tested |= {axis.name: axis for axis in file_axes if axis.labels and axis.edges is None}
    columns = []
    for axis in tested.values():
        texts, codes = cases.texts(axis.column)
        if reread or (axis in file_axes and (axis.labels or names.is_binned(axis))):
            texts = _reread(texts, axis, cases, labels)
        if numbers := cuts.get(loosely(axis.column)):
            texts = _narrowed(_beyond(texts, codes, numbers, axis, cases) if reread else texts, list(numbers))
        column, found = _column(axis, texts, cases, labels, event, lenient and axis not in file_axes)
        columns.append((column, found[codes]))
    rows = [codes for _, codes in columns]

    def locate(number: int, position: int) -> Place:
        return cases.place(int(np.argmax(rows[number] == position)), columns[number][0].column)

    scope = replace(
        names, axes=tuple(axis for axis, _ in columns), rows=Rows(cases.sheet.header, rows, locate)
    )
    assert scope.rows
    scope = replace(scope, rows=replace(scope.rows, dated=date_tests(event, scope)))
    _check_padded(event, scope, cases)
    Kinds(scope).require(event, Need.EVENT)
    return np.broadcast_to(Evaluator(scope, constants.values).value(event).known({}), len(cases)).copy()


def _check_padded(event: s.Node, names: Names, cases: "Cases") -> None:
    """Refuses `version = 3.10` where the column has 3.1 too: it could mean the number or the text."""
    for test in tests_in(event, names):
        sides = [test.axis, *test.labels] if isinstance(test, s.Membership) else [test.left, test.right]
        number = next((found for found in map(names.as_axis, sides) if found is not None), None)
        if number is None or getattr(test, "operator", "=") not in ("=", "!="):
            continue
        axis = names.axes[number]
        for padded in (
            side for side in s.of_type(sides, s.Number) if zero_twins([side.text, side.span.text])
        ):
            written = padded.span.text
            if not axis.tells_spellings_apart and {padded.text, written} <= set(cases.texts(axis.column)[0]):
                both = twins(padded.text, written)
                message = f"the column `{axis.column}` has {both}, which could be one label or two"
                raise error(
                    padded.span, message, f'write `{padded.text}` for both, or `"{written}"` for that alone'
                )


def _is_title(word: str, cases: "Cases", names: Names) -> bool:
    return word not in names.defined and cases.sheet.find(word) is not None


def _reread(texts: list[str], axis: Axis, cases: "Cases", named: Sequence[s.Atom]) -> list[str]:
    """Cells that neither the axis nor the event names get their second reading."""
    labels = {
        loosely(text) for text in (*(axis.labels if axis.edges is None else ()), *(a.text for a in named))
    }
    unknown = np.array([not labels or loosely(text) not in labels for text in texts])
    return list(second_reading(texts, unknown, cases.missing.of(axis.column), cases.sheet.marks))


def _narrowed(texts: list[str], cuts: Sequence[Fraction]) -> list[str]:
    """The cells, with each cut in place of its widened float32."""
    exact = {value: numerals.exact(cuts[position]) for value, position in widened(cuts).items()}
    return [exact.get(numerals.double(text) or 0, text) for text in texts] if exact else texts


def _beyond(texts: list[str], codes: Indices, cuts: Set[Fraction], axis: Axis, cases: "Cases") -> list[str]:
    """The cells, with a number for each censored one that compares as the true one would."""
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
    if not declared.labels:  # a decimal in quotes is meant as it is written, if the column has two spellings
        asked = {atom.text for atom in named}
        stems = {pair[0].rstrip("0") for pair in zero_twins(texts)} & {text.rstrip("0") for text in asked}
        found = [
            text if "." in text and text.rstrip("0") in stems else label
            for text, label in zip(texts, found, strict=True)
        ]
    else:
        matches = match(texts, declared, cases.sheet.marks).tolist()
        found = [
            label if i == UNKNOWN else declared.labels[i] for label, i in zip(found, matches, strict=True)
        ]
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
