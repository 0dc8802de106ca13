"""Works a derived column out from a sheet's cells, exactly, and adds it to the sheet as text."""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import field, replace
from fractions import Fraction
from functools import reduce
from statistics import median_low

import numpy as np
import pyarrow as pa

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.data import dates
from decidsl.data.buffers import strings
from decidsl.data.censored import Censored, censored
from decidsl.data.derived_bounds import ANY, Ends, ends_of
from decidsl.data.labels import second_reading
from decidsl.data.numbers import Marks, why_no_number
from decidsl.data.readings import Readings, readings
from decidsl.data.sheet import Sheet
from decidsl.model.axes import MISSING, Axis, spelt
from decidsl.model.derived import DerivedColumn, Operand
from decidsl.model.rationals import Indices, Integers, Mask, Rationals, bits, check_size, fit, ranked, times
from decidsl.model.words import quoted

Spellings = Mapping[str, Collection[str]]  # of `missing`, by column
_PLACES = 50  # of a quotient that is to be put in a bin
_FOR_A_MEDIAN = 10_000  # rows
_NO_VALUE = "no value"


@frozen(eq=False)
class _Quotients:
    """A number for each row, or one for all. No bottom is below 1."""

    tops: Integers
    bottoms: Integers


@frozen(eq=False)
class WorkedOut:
    """A derived column on the rows of a sheet. A row that lacks any of its cells is missing."""

    sheet: Sheet
    axis: Axis
    values: _Quotients
    is_missing: Mask
    unread: dict[str, Mask]  # by column: its cell is no number
    bounded: dict[str, Mask]  # by column: its cell is a bound, such as `<3`
    divides_by_zero: Mask
    cells: dict[str, tuple[Readings, dict[int, Censored]]]  # by column, with its bounds by their codes
    carried: Mapping[int, str] = field(default_factory=dict)  # by row: the cell that its bounds give it

    @property
    def is_faulty(self) -> Mask:
        faulty = reduce(np.logical_or, self.unread.values(), self.divides_by_zero) & ~self.is_missing
        faulty[list(self.carried)] = False
        return np.asarray(faulty)

    @property
    def is_bounded(self) -> Mask:
        """The rows that have a value, which is not known since some cells are bounds."""
        others = (self.unread[column] & ~self.bounded[column] for column in self.unread)
        return np.asarray(reduce(np.logical_or, self.bounded.values()) & ~reduce(np.logical_or, others))

    def bins(self, row: int) -> range:
        """The bins that a row with bounds may lie in."""
        edges = self.axis.edges
        assert edges is not None
        first, last = (bisect_right(edges, end) for end in self._ends(row))
        return range(first, last + 1)

    def with_bounds(self) -> "WorkedOut":
        """With the bounds carried through the formula, in each row where that settles its bin."""
        rows = np.flatnonzero(self.is_bounded & ~self.is_missing)
        if not len(rows):
            return self
        codes = np.column_stack([read.codes[rows] for read, _ in self.cells.values()])
        _, firsts, alike = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        middle = self._middle()
        cells = [self._carried(row, middle) for row in rows[firsts].tolist()]
        pairs = zip(rows.tolist(), alike.ravel().tolist(), strict=True)
        return replace(self, carried={row: cell for row, kind in pairs if (cell := cells[kind])})

    def _carried(self, row: int, middle: Fraction | None) -> str | None:
        """The cell for a row with bounds. A bound that takes in the median would leave few edges."""
        low, high = self._ends(row)
        known = [end for end in (low, high) if isinstance(end, Fraction)]
        if known and (low == high or (self.axis.edges is not None and len(self.bins(row)) == 1)):
            return numerals.exact(known[0])
        if self.axis.edges is not None or len(known) != 1 or middle is None or low <= middle <= high:
            return None
        return f"{'>=' if known[0] == low else '<='}{numerals.exact(known[0])}"

    def _middle(self) -> Fraction | None:
        """The median of the values that are known."""
        rows = np.flatnonzero(~(self.is_faulty | self.is_missing))
        tops, bottoms = (
            each[rows].tolist() for each in np.broadcast_arrays(self.values.tops, self.values.bottoms)
        )
        step = 1 + len(rows) // _FOR_A_MEDIAN
        return median_low(map(Fraction, tops[::step], bottoms[::step])) if len(rows) else None

    def _ends(self, row: int) -> Ends:
        assert self.axis.derived
        columns: dict[str, Ends] = {}
        for column, (read, bounds) in self.cells.items():
            if (cell := bounds.get(code := int(read.codes[row]))) is None:
                columns[column] = read.values[code], read.values[code]
            elif cell.bound is None:
                columns[column] = ANY
            else:
                columns[column] = (cell.bound, ANY[1]) if cell.above else (ANY[0], cell.bound)
        return ends_of(self.axis.derived.formula, columns)

    def fault(self, row: int) -> SpecError:
        """Why a faulty row has no value."""
        sheet = self.sheet
        name = self.axis.name
        column = next((column for column, unread in self.unread.items() if unread[row]), None)
        zeros = (
            each for each in self.unread if numerals.parse(sheet.text(row, sheet.column(each)).strip()) == 0
        )
        number = sheet.column(column or next(zeros, next(iter(self.unread))))
        at = sheet.place(int(sheet.rows[row]), number)
        if column is None:
            return error(at, f"`{name}` divides by zero in this row", "leave such rows out with `where`")
        text = sheet.text(row, number).strip()
        what = "is only a bound" if self.bounded[column][row] else "is not a number"
        hint = (
            f"to count `{name}` as missing there, add `missing {quoted(text)} in {name}` to the samples line"
        )
        if dates.moment(text):
            hint = "a formula takes no dates, so work this column out in the file"
        return error(at, f"`{text}` {what}, so `{name}` cannot be worked out", why_no_number(text) or hint)

    def added(self, *, in_bins: bool) -> Sheet:
        """The sheet with the column. The cell of a faulty row is no number."""
        sheet = self.sheet
        tops, bottoms = np.broadcast_arrays(self.values.tops, self.values.bottoms)
        if len(self.values.bottoms) == 1:
            texts, codes = _texts(Rationals(tops, int(self.values.bottoms[0])))
        elif in_bins:
            texts, codes = _texts(_in_decimals(tops, bottoms, self.axis))
        else:
            common = np.gcd(tops, bottoms)
            texts = list(map("{}/{}".format, (tops // common).tolist(), (bottoms // common).tolist()))
            codes = np.arange(len(texts))
        if self.carried:
            codes = codes.copy()
            codes[list(self.carried)] = len(texts) + np.arange(len(self.carried))
            texts = [*texts, *self.carried.values()]
        if sheet.marks is not Marks.UNKNOWN:  # there `1.125` could be 1,125
            texts = [f"{text}e0" if "." in text else text for text in texts]
        codes = np.where(self.is_missing, len(texts), np.where(self.is_faulty, len(texts) + 1, codes))
        places = pa.Array.from_buffers(pa.int64(), len(codes), [None, pa.py_buffer(codes.astype(np.int64))])
        cells = pa.chunked_array([strings([*texts, "", _NO_VALUE]).take(places)])
        return replace(
            sheet, header=(*sheet.header, self.axis.column), cells={**sheet.cells, len(sheet.header): cells}
        )


def worked_out(sheet: Sheet, axis: Axis, missing: Spellings | None = None) -> WorkedOut:
    """Evaluates a derived axis on each row. `missing` replaces the spellings that the axis has."""
    derived = axis.derived
    assert isinstance(derived, DerivedColumn)
    missing = derived.missing_spellings if missing is None else missing
    is_missing = np.zeros(len(sheet), dtype=bool)
    columns = {}
    unread = {}
    bounded = {}
    cells = {}
    for column in derived.columns:
        number = sheet.column(column)
        at = sheet.place(sheet.header_row, number)
        read = readings(sheet.cells[number], missing.get(column, ()), sheet.marks, at)
        words = second_reading(
            read.words, np.ones(len(read.words), dtype=bool), missing.get(column, ()), sheet.marks
        )
        first_word = len(read.values)
        tops = np.append(read.values.numerators, np.zeros(len(words), dtype=np.int64))
        columns[column] = _Quotients(tops[read.codes], fit(np.array([read.values.denominator], dtype=object)))
        is_missing |= np.isin(read.codes - first_word, [i for i, word in enumerate(words) if word == MISSING])
        unread[column] = read.codes >= first_word
        cells[column] = read, {first_word + i: cell for i, cell in censored(words, sheet.marks).items()}
        bounded[column] = np.isin(read.codes, list(cells[column][1]))
    divides_by_zero = np.zeros(len(sheet), dtype=bool)
    values = _value(derived.formula, columns, divides_by_zero, at)
    return WorkedOut(sheet, axis, values, is_missing, unread, bounded, divides_by_zero, cells)


def _value(
    formula: Operand, columns: Mapping[str, _Quotients], divides_by_zero: Mask, at: Place
) -> _Quotients:
    """The formula's value in each row. Rows that divide by zero are marked, and get any number."""
    if isinstance(formula, str):
        return columns[formula]
    if isinstance(formula, Fraction):
        return _Quotients(*(fit(np.array([part], dtype=object)) for part in formula.as_integer_ratio()))
    first, *others = (_value(operand, columns, divides_by_zero, at) for operand in formula.operands)
    if formula.operator == "abs":
        return _Quotients(abs(first.tops), first.bottoms)
    if formula.operator == "^":
        others = [first] * (int(others[0].tops[0]) - 1)
    if formula.operator == "/":
        [divisor] = others
        divides_by_zero |= divisor.tops == 0
        signs = np.where(divisor.tops < 0, -1, 1)
        others = [_Quotients(times(divisor.bottoms, signs), np.maximum(abs(divisor.tops), 1))]
    for other in others:
        first = _combined(formula.operator, first, other)
        check_size(max(bits(first.tops), bits(first.bottoms)), len(first.tops), at)
    return first


def _combined(operator: str, left: _Quotients, right: _Quotients) -> _Quotients:
    if operator in ("*", "/", "^"):
        return _Quotients(times(left.tops, right.tops), times(left.bottoms, right.bottoms))
    shared = np.gcd(left.bottoms, right.bottoms)
    scales = right.bottoms // shared, left.bottoms // shared
    ours, theirs = (
        fit(times(each.tops, scale), 1) for each, scale in zip((left, right), scales, strict=True)
    )
    function = {"+": np.add, "-": np.subtract, "min": np.minimum, "max": np.maximum}[operator]
    return _Quotients(function(ours, theirs), times(left.bottoms, scales[0]))


def _in_decimals(tops: Integers, bottoms: Integers, axis: Axis) -> Rationals:
    """Quotients as decimals that lie in the same bins, since they have no short common denominator.

    Each is rounded up, which keeps it at or above any number that it reaches; or down, if that alone keeps it
    below an edge.
    """
    edges = axis.edges
    unit = 10**_PLACES * (1 if edges is None else edges.denominator)
    scaled = tops.astype(object) * unit
    values = -(-scaled // bottoms)
    if edges is not None and len(edges):
        reached = edges.over(unit)[np.maximum(axis.bins_of(Rationals(values, unit)) - 1, 0)]
        values -= (values == reached) & (values * bottoms != scaled)
    return Rationals(values, unit)


def _texts(values: Rationals) -> tuple[list[str], Indices]:
    different, codes = ranked(values.numerators)
    return spelt(Rationals(different, values.denominator)), codes
