"""A sheet's column of text as positions on an axis, without a Python loop over its rows."""

from collections.abc import Collection

import numpy as np
import polars as pl

from decidsl import numerals
from decidsl.data.labels import UNKNOWN, match, match_measurements, spellings, unknown_cell
from decidsl.data.numbers import Marks
from decidsl.data.sheet import ROW, Sheet
from decidsl.diagnostics import Place
from decidsl.model.axes import Axis
from decidsl.model.rationals import Floats, Indices, Rationals, bits

__all__ = ["UNKNOWN", "distinct", "place_of", "positions"]


def positions(
    sheet: Sheet, column: int, axis: Axis, missing: Collection[str] = (), *, strict: bool = True
) -> Indices:
    """Each row's position on the axis. A cell that has none is an error, or else `UNKNOWN`.

    Empty cells and the `missing` spellings are the label `missing`.
    """
    cells = sheet.cells[str(column)]
    if axis.edges is None:
        texts, codes = distinct(cells)
        found = match(spellings(texts, missing, sheet.marks), axis, sheet.marks)[codes]
    elif len(cells) > 100_000 and cells.gather_every(len(cells) // 20_000).n_unique() < 5000:
        found = _exact_bins(cells, sheet, column, axis, missing)  # a gauge has few different readings
    else:
        found = _clear_bins(cells, axis, missing, sheet.marks)
        unclear = found == UNKNOWN
        found[unclear] = _exact_bins(cells.filter(pl.Series(unclear)), sheet, column, axis, missing)
    if strict and found.min(initial=0) == UNKNOWN:
        index = int(found.argmin())
        [text] = spellings([cells[index]], missing, sheet.marks)
        raise unknown_cell(text, axis, place_of(sheet, index, column))
    return found


def distinct(cells: pl.Series) -> tuple[list[str], Indices]:
    """The different texts, and which of them each cell has."""
    texts = cells.head(2000).unique()
    codes = cells.cast(pl.Enum(texts), strict=False)
    if not codes.has_nulls():  # the first rows have shown every label, as they mostly do
        return texts.to_list(), codes.to_physical().to_numpy()
    # With very many different texts, Arrow is several times faster.
    encoded = cells.to_arrow().dictionary_encode()
    return pl.Series(encoded.dictionary).to_list(), encoded.indices.to_numpy()


def place_of(sheet: Sheet, index: int, column: int) -> Place:
    """Where a cell is, given its row's position among the sheet's rows."""
    return sheet.place(sheet.cells[ROW][index], column)


def _exact_bins(cells: pl.Series, sheet: Sheet, column: int, axis: Axis, missing: Collection[str]) -> Indices:
    """Reads each different text once, as an exact number."""
    texts, codes = distinct(cells)
    header = sheet.place(sheet.header_row, column)
    return match_measurements(spellings(texts, missing, sheet.marks), axis, sheet.marks, header)[codes]


def _clear_bins(cells: pl.Series, axis: Axis, missing: Collection[str], marks: Marks) -> Indices:
    """The bins that floats settle. Rounding keeps order, so only a tie with an edge is in doubt."""
    assert axis.edges is not None
    numbers = cells.cast(pl.Float64, strict=False)
    # With `bins distinct` most values are edges, and it takes the whole column to tell what a comma means.
    commas = marks is Marks.COMMAS or (numbers.has_nulls() and cells.str.contains(",", literal=True).any())
    if axis.least is not None or commas:
        return np.full(len(cells), UNKNOWN, dtype=np.int32)
    values, cuts = numbers.to_numpy(), _floats(axis.edges)
    found = np.searchsorted(cuts, values).astype(np.int32)
    doubtful = ~np.isfinite(values) | (np.append(cuts, np.inf)[found] == values)
    for code in map(numerals.parse, missing):
        if code is not None:
            doubtful |= values == numerals.to_float(code)
    found[doubtful] = UNKNOWN
    return found


def _floats(numbers: Rationals) -> Floats:
    if max(bits(numbers.numerators), numbers.denominator.bit_length()) <= 53:
        return np.asarray(numbers.numerators.astype(float) / numbers.denominator)
    return np.array(list(map(numerals.to_float, numbers.fractions())), dtype=float)
