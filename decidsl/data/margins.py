"""Rows and columns that stand beside the data: units under the header, and totals at the end."""

import re
from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np

from decidsl.data.censored import censored
from decidsl.data.numbers import Marks, read_amounts
from decidsl.diagnostics import Diagnostic, Place, diagnostic
from decidsl.model.axes import MISSING
from decidsl.model.rationals import Indices, times, total

UNITS, TOTALS = "this row holds units", "this row holds totals"

_TOTAL = re.compile(r"(grand |row |column )?(totals?|sum|summe|gesamt|totale|totaal|all|σ):?", re.IGNORECASE)
_UNIT = re.compile(r"(?![-+.,]?[0-9][^/^]*$).*([^\W\d]|[%°$€£]).*", re.DOTALL)  # `10^9/L`, but not `12a`
_NO_VALUE = re.compile(r"n[./]?[ad]\.?|nan|null|none|unknown|missing|#.*", re.IGNORECASE)
_SLACK = Fraction(1, 10**9)  # a spreadsheet adds in floats


def says_total(text: str) -> bool:
    return _TOTAL.fullmatch(text) is not None


def is_number(text: str, marks: Marks) -> bool:
    return not read_amounts([text], marks, Place(""))[1][0] or bool(censored([text], marks))


def are_units(first: Sequence[str], second: Sequence[str], marks: Marks) -> bool:
    """Whether a row of tidy cells has no number, and a unit over one of the next row's."""
    return not any(is_number(text, marks) for text in first) and any(
        _UNIT.fullmatch(text) and not _NO_VALUE.fullmatch(text) and is_number(below, marks)
        for text, below in zip(first, second, strict=True)
    )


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


def read_as_label(at: Place, text: str, axis: str, what: str) -> Diagnostic:
    message = f"`{text}` is read as a label of `{axis}`, but it looks like {what}"
    return diagnostic(at, "warning", message, f"if it is, remove it or list the labels of `{axis}`")
