"""Rows and columns that stand beside the data: units under the header, and totals at the end."""

import re
from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Diagnostic, Place, SpecError, diagnostic, error
from decidsl.data.censored import censored
from decidsl.data.numbers import Marks, read_amounts
from decidsl.model.axes import MISSING
from decidsl.model.rationals import Indices, times, total

UNITS, TOTALS = "this row holds units", "this row holds totals"

_TOTAL = re.compile(
    r"((grand |row |column |sub)?(totals?|sum|summe|gesamt|totale|totaal|σ)|all)( ?\(.*\))?:?", re.IGNORECASE
)
_UNIT = re.compile(r"(?![-+.,]?[0-9][^/^]*$).*([^\W\d]|[%°$€£]).*", re.DOTALL)  # `10^9/L`, but not `12a`
_NO_UNIT = re.compile(r"[(\[]?[-–—−]+[)\]]?")  # as a row of units has it for a plain number
_NO_VALUE = re.compile(r"n[./]?[ad]\.?|nan|null|none|unknown|missing|#.*", re.IGNORECASE)
_SLACK = Fraction(1, 10**9)  # a spreadsheet adds in floats


def says_total(text: str) -> bool:
    return _TOTAL.fullmatch(text) is not None


def is_title_of_totals(text: str) -> bool:
    """As `says_total`, for a cell that is not known to stand before sums. `all` is too common a word."""
    return says_total(text) and not text.lower().startswith(("all", "σ"))


def is_number(text: str, marks: Marks) -> bool:
    return not (numerals.truth(text) or read_amounts([text], marks, Place(""))[1][0]) or bool(
        censored([text], marks)
    )


def are_units(first: Sequence[str], second: Sequence[str], marks: Marks) -> bool:
    """Whether a row of tidy cells is all dashes, or has no number and a unit over one of the next row's."""
    if any(is_number(text, marks) for text in first):
        return False
    dashes = [is_dash(text) for text in first]
    if any(dashes) and all(dash or text == MISSING for dash, text in zip(dashes, first, strict=True)):
        return True
    return any(
        _UNIT.fullmatch(text) and not _NO_VALUE.fullmatch(text) and is_number(below, marks)
        for text, below in zip(first, second, strict=True)
    )


def is_dash(text: str) -> bool:
    return _NO_UNIT.fullmatch(text.strip()) is not None


def ends_in_sum(texts: Sequence[str], codes: Indices, marks: Marks, at: Place) -> bool:
    """Whether the last of these cells is the sum of the others. Words add nothing."""
    numbers, words = read_amounts(texts, marks, at)
    whole = int(total(times(numbers.numerators, np.bincount(codes[:-1], minlength=len(texts)))).item())
    last = int(numbers.numerators[codes[-1]])
    return len(codes) > 2 and not words[codes[-1]] and abs(whole - last) <= _SLACK * abs(last)


def name_totals(labels: Collection[str]) -> bool:
    return any(says_total(text) or text == MISSING for text in labels)


def left_out(at: Place, what: str) -> Diagnostic:
    return diagnostic(at, "warning", f"{what}, so it is left out", "remove it, to silence this warning")


def label_or_margin(at: Place, text: str, axis: str, what: str) -> SpecError:
    """For an axis that takes its labels from the data, and so has no way to tell."""
    subject = "this empty cell" if text == MISSING else f"`{text}`"
    message = f"{subject} could be a label of `{axis}`, or mark {what}"
    return error(at, message, f"remove the {what}, or list the labels of `{axis}` after a colon")
