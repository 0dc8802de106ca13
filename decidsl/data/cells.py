"""A sheet's column of text as positions on an axis, without a Python loop over its rows."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa

from decidsl.base import numerals
from decidsl.base.diagnostics import Place
from decidsl.data.buffers import truths
from decidsl.data.censored import censored
from decidsl.data.columns import distinct, floats
from decidsl.data.labels import (
    UNKNOWN,
    match,
    match_measurements,
    missing_cell,
    missing_codes,
    second_reading,
    spellings,
    unknown_cell,
)
from decidsl.data.numbers import Marks
from decidsl.data.sheet import Sheet
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Floats, Indices, Mask, Rationals, bits

_SAMPLE, _FEW_READINGS = 20_000, 5_000  # a gauge repeats its readings, and a score does not


def positions(
    sheet: Sheet,
    column: int,
    axis: Axis,
    missing: Collection[str] = (),
    *,
    strict: bool = True,
) -> Indices:
    """Each row's position on the axis. A cell that has none is an error, or else `UNKNOWN`.

    Empty cells and the `missing` spellings are the label `missing`. A cell that is neither
    a label nor a plain number gets a second reading, and may be censored.
    """
    cells = sheet.cells[column]
    marks = sheet.marks
    if axis.edges is None:
        texts, codes = distinct(cells)
        found = _found(texts, sheet, column, axis, missing)[codes]
    else:
        found = _bins(
            cells, axis, missing, marks, lambda chunk_texts: _found(chunk_texts, sheet, column, axis, missing)
        )
    if strict and found.min(initial=0) == UNKNOWN:
        index = int(found.argmin())
        texts, codes = distinct(cells)
        texts = spellings(texts, missing, marks, measured=axis.edges is not None)
        [text] = second_reading([texts[codes[index]]], np.ones(1, dtype=bool), missing, marks)
        text = text if text == MISSING else texts[codes[index]]
        at = place_of(sheet, index, column)
        if text == MISSING and index == len(found) - 1 > 1 and sheet.repeats is None:
            raise missing_cell(axis, at, "if this last row holds totals, remove it; else ")
        raise unknown_cell(text, axis, at, censored(texts, marks).get(codes[index]))
    return found


def _found(written: list[str], sheet: Sheet, column: int, axis: Axis, missing: Collection[str]) -> Indices:
    """The position of each of a column's different cells."""
    marks = sheet.marks
    texts = spellings(written, missing, marks, measured=axis.edges is not None)

    def matched(texts: Sequence[str]) -> Indices:
        if axis.edges is None:
            return match(texts, axis, marks)
        return match_measurements(texts, axis, marks, sheet.place(sheet.header_row, column))

    found = matched(texts)
    if found.min(initial=0) != UNKNOWN:
        return found
    if (again := second_reading(texts, found == UNKNOWN, missing, marks)) is not texts:
        better = matched(again)  # a label such as `1 350` may have been right as it stood
        found = np.where(better == UNKNOWN, found, better) if axis.edges is None else better
    if axis.edges is not None:
        for i, cell in censored(again, marks).items():
            found[i] = found[i] if (cell_bin := cell.bin(axis.edges)) is None else cell_bin
    return found


def place_of(sheet: Sheet, index: int, column: int) -> Place:
    """Where a cell is, given its row's position among the sheet's rows."""
    return sheet.place(int(sheet.rows[index]), column)


def _bins(
    cells: pa.ChunkedArray,
    axis: Axis,
    missing: Collection[str],
    marks: Marks,
    read: Callable[[list[str]], Indices],
) -> Indices:
    """The bin of each cell: by its float where that is quicker and settles it, else by its exact number."""

    def exactly(texts: list[str], codes: Indices) -> Indices:
        return read(texts)[codes]

    # With `bins distinct` most values are edges, and among decimal commas a point may part thousands.
    if _has_few_readings(cells) or axis.least is not None or marks is Marks.COMMAS:
        return exactly(*distinct(cells))
    found = _clear_bins(cells, axis, missing)
    unclear = found == UNKNOWN
    texts, codes = distinct(cells.filter(truths(unclear)))
    if any("," in text for text in texts):  # it takes the entire column to tell what a comma means
        return exactly(*distinct(cells))
    found[unclear] = exactly(texts, codes)
    return found


def _has_few_readings(cells: pa.ChunkedArray) -> bool:
    """Whether a long column repeats a few values. It may be sorted, so rows from all over tell."""
    sampled = np.zeros(len(cells), dtype=bool)
    sampled[:: len(cells) // _SAMPLE + 1] = True
    return len(cells) > _SAMPLE and len(cells.filter(truths(sampled)).unique()) < _FEW_READINGS


def _clear_bins(cells: pa.ChunkedArray, axis: Axis, missing: Collection[str]) -> Indices:
    """The bins that floats settle. Rounding keeps order, so only a value next to an edge is in doubt."""
    assert axis.edges is not None
    values = floats(cells)
    found, doubtful = _among(_floats(axis.edges), values)
    written = (numerals.double(text.strip()) for text in missing)  # `099` is no code, and yet a spelling
    if special := {
        *missing_codes(missing),
        *axis.roundings,
        *(value for value in written if value is not None),
    }:
        doubtful |= _among(np.array(sorted(special)), values)[1]
    found[doubtful] = UNKNOWN
    return found


def _among(points: Floats, values: Floats) -> tuple[Indices, Mask]:
    """How many of the rising points lie below each value, and where it is too near one, or not finite."""
    with np.errstate(over="ignore"):
        typed_points = points.astype(values.dtype)  # rounding twice, to float32, may be one step off
        lows, highs = (
            np.nextafter(np.append(typed_points, typed_points.dtype.type("inf")), -np.inf),
            np.nextafter(typed_points, np.inf),
        )
    found = np.searchsorted(highs, values).astype(np.int32)
    return found, ~np.isfinite(values) | (values >= lows[found])


def _floats(numbers: Rationals) -> Floats:
    if max(bits(numbers.numerators), numbers.denominator.bit_length()) <= 53:
        return np.asarray(numbers.numerators.astype(float) / numbers.denominator)
    return np.array(list(map(numerals.to_float, numbers.fractions())), dtype=float)
