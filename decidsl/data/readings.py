"""The different numbers in a column, exactly and in order, in about the time of a sort."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decidsl.base import numerals
from decidsl.base.diagnostics import Place
from decidsl.base.frozen import frozen
from decidsl.data.buffers import in_numpy, truths
from decidsl.data.columns import as_text, distinct, floats
from decidsl.data.labels import missing_codes, spellings
from decidsl.data.numbers import Marks, read_amounts
from decidsl.model.rationals import Floats, Indices, Mask, Rationals, joined, ranked

_SURE_DIGITS = 15  # no two decimals of so many digits have the same float
_SAMPLE = 1000  # cells that tell how many decimal places a column has


@frozen(eq=False)
class Readings:
    """Each row's code is its place among the `values`, or past them, among the `words`."""

    values: Rationals
    words: list[str]
    codes: Indices


def readings(cells: pa.ChunkedArray, missing: Collection[str], marks: Marks, at: Place) -> Readings:
    short, is_short = _short_decimals(cells, missing)
    texts, which = distinct(cells.filter(truths(~is_short)))
    if marks is Marks.COMMAS or "," in "".join(texts):  # it takes the entire column to tell what a mark means
        short = Rationals(short.numerators[:0])
        is_short = np.zeros_like(is_short)
        texts, which = distinct(cells)
    texts = spellings(texts, missing, marks, measured=True)
    others, is_word = read_amounts(texts, marks, at)
    numbers = joined([short, Rationals(others.numerators[~is_word], others.denominator)], at)
    tops, ranks = ranked(numbers.numerators)
    by_text = len(tops) + np.cumsum(is_word) - 1
    by_text[~is_word] = ranks[len(short) :]
    codes = np.empty(len(cells), dtype=np.int64)
    codes[is_short], codes[~is_short] = ranks[: len(short)], by_text[which]
    return Readings(Rationals(tops, numbers.denominator), [texts[i] for i in np.flatnonzero(is_word)], codes)


def _short_decimals(cells: pa.ChunkedArray, missing: Collection[str]) -> tuple[Rationals, Mask]:
    """The values that their floats tell exactly, and which cells have those."""
    values = floats(cells)
    sure = np.isfinite(values) & (values != 0) & (values.dtype == np.float64)  # 1e-400 has the float 0
    if not (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        # One more character is a point or a sign, or else the number is too large below.
        sure &= in_numpy(pc.binary_length(as_text(cells))) <= _SURE_DIGITS + 1
    sure &= ~np.isin(values, [*missing_codes(missing), *filter(None, map(numerals.double, missing))])
    values = values[sure].astype(np.float64, copy=False)

    def scaled(numbers: Floats, places: int) -> tuple[Floats, Mask]:
        with np.errstate(over="ignore"):
            tops = np.rint(numbers * 10.0**places)
        return tops, (np.abs(tops) < 10.0**_SURE_DIGITS) & (tops / 10.0**places == numbers)

    sample = values[:: len(values) // _SAMPLE + 1]
    places = max(range(_SURE_DIGITS + 1), key=lambda places: int(scaled(sample, places)[1].sum()))
    tops, exact = scaled(values, places)
    sure[sure] = exact
    return Rationals(tops[exact].astype(np.int64), 10**places), sure
