"""Many cells of text to exact numbers at once."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, Span
from decidsl.model.rationals import (
    Indices,
    Integers,
    Mask,
    Rationals,
    check_size,
    common_denominator,
    fit,
    times,
)

# A line that is not a decimal whose digits fit in int64.
_UNUSUAL = re.compile(
    r"\n(?!-?(?:0\.0{0,40}+[0-9]{0,18}+|[0-9]{1,18}+|(?=[0-9.]{1,19}+[e\n])[0-9]++\.[0-9]*+)"
    r"(?:e[-+]?[0-9]{1,3}+)?\n)"
)
_WITH_MARK = r"[-+−]?[0-9]+{0}[0-9]+(?:[eE][-+]?[0-9]+)?\s*(?:%|ppm)?"
_COMMA, _POINT = re.compile(_WITH_MARK.format(",")), re.compile(_WITH_MARK.format(r"\."))
_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPS = r"[-+−]?[1-9][0-9]{{0,2}}(?:{0}[0-9]{{3}})+"
_SPACED = re.compile(_GROUPS.format(r"[^\S\r\n\t]") + r"(?:[.,][0-9]+)?")
# By the mark that parts thousands: a whole number, and one that has the other mark as well.
_WHOLE = {mark: re.compile(_GROUPS.format(re.escape(mark))) for mark in ",."}
_BOTH = {mark: re.compile(rf"{_WHOLE[mark].pattern}[{other}][0-9]+") for mark, other in (",.", ".,")}


class Marks(Enum):
    """What the rest of a file says about a column that holds `1,250` or `1.250`."""

    UNKNOWN = auto()
    SEMICOLONS = auto()  # they part the cells, so a comma is decimal; a point may be too
    COMMAS = auto()  # other cells have decimal commas, so a point may part thousands


def marks_of(cells: Iterable[str], separator: str) -> Marks:
    """From some of a file's cells, and what parts them."""
    # Where commas part the cells, a quoted `1,2` is as likely a list.
    if separator != "," and any(_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells):
        return Marks.COMMAS
    return Marks.SEMICOLONS if separator == ";" else Marks.UNKNOWN


def with_points(texts: Sequence[str], marks: Marks) -> Sequence[str]:
    """The cells with decimal commas made points, and emptied where the mark may part thousands."""
    if ("," not in (joined := "".join(texts))) and not (marks is Marks.COMMAS and "." in joined):
        return texts
    commas, points = ({text for text in set(texts) if mark.fullmatch(text)} for mark in (_COMMA, _POINT))
    sure_comma, sure_point = (not all(map(_THOUSANDS.fullmatch, found)) for found in (commas, points))
    comma_is_decimal = not sure_point and (sure_comma or marks is not Marks.UNKNOWN)
    changes = {text: text.replace(",", ".") for text in commas}
    if commas or marks is Marks.COMMAS:
        changes |= dict.fromkeys(filter(_THOUSANDS.fullmatch, points if comma_is_decimal else commas), "")
    return [changes.get(text, text) for text in texts]


def ungrouped(texts: Sequence[str], marks: Marks) -> list[str]:
    """A column's cells without the thousands separators that can mean nothing else.

    `1,350.25` shows what the comma of a `1,250` beside it means, unless another cell shows the opposite.
    """
    changes = {text: "".join(text.split()) for text in filter(_SPACED.fullmatch, texts)}
    both = {mark: list(filter(_BOTH[mark].fullmatch, texts)) for mark in ",."}
    for mark, other, decimal in (",", ".", _COMMA), (".", ",", _POINT):
        if not (grouped := both[mark]):
            continue
        plain = (changes.get(text, text) for text in texts)
        doubt = both[other] or any(
            decimal.fullmatch(text) and not _THOUSANDS.fullmatch(text) for text in plain
        )
        if not doubt and not (mark == "," and marks is Marks.COMMAS):
            grouped = [*grouped, *filter(_WHOLE[mark].fullmatch, texts)]
        changes |= {text: text.replace(mark, "") for text in grouped}
    return [changes.get(text, text) for text in texts]


def why_no_number(text: str) -> str | None:
    """A hint for a cell that looks like a number, and was not read as one."""
    if _THOUSANDS.fullmatch(text):
        large = re.sub("[.,]", "", text)
        small = text.replace(",", ".")
        return f"it could be {large} or {small}; write all numbers with a decimal point and no separators"
    if numerals.parse(text) is not None:
        return None
    if numerals.parse(text.rstrip(",;")) is not None:
        return f"leave out the `{text[-1]}`: spaces part the cells"
    if re.fullmatch(r"[-+]?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?", text):
        return "write numbers with no thousands separators"
    return numerals.TOO_LONG if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?", text) else None


def read_numbers(texts: Sequence[str], marks: Marks, at: Span | Place) -> tuple[Rationals, Mask]:
    """The value of each stripped cell, and which cells have none. Those count as 0."""
    if (counts := _counts(texts)) is not None:
        return Rationals(counts), np.zeros(len(texts), dtype=bool)
    texts = with_points(texts, marks)
    unusual = _unusual(texts)
    odd = [texts[i] for i in unusual.tolist()]
    if odd:
        usual = np.array(texts, dtype=object)
        usual[unusual] = "0"
        texts = usual.tolist()
    numbers = _decimals(texts, at)
    faulty = np.zeros(len(texts), dtype=bool)
    if not odd:
        return numbers, faulty
    parsed = {text: numerals.parse_cell(text) for text in set(odd)}
    faulty[unusual] = [parsed[text] is None for text in odd]
    values = {text: value or Fraction(0) for text, value in parsed.items()}
    bottoms = [numbers.denominator, *(value.denominator for value in values.values())]
    common = common_denominator(bottoms, len(texts), at)
    tops = {text: value.numerator * (common // value.denominator) for text, value in values.items()}
    numerators = numbers.over(common).astype(object)
    numerators[unusual] = np.array([tops[text] for text in odd], dtype=object)
    return Rationals(fit(numerators), common), faulty


def read_amounts(texts: Sequence[str], marks: Marks, at: Span | Place) -> tuple[Rationals, Mask]:
    """As `read_numbers`, for cells that cannot be labels, and so may have thousands separators."""
    numbers, words = read_numbers(texts, marks, at)
    if any(is_grouped(texts[i]) for i in np.flatnonzero(words).tolist()):
        return read_numbers(ungrouped(texts, marks), marks, at)
    return numbers, words


def is_grouped(text: str) -> bool:
    marked = "," in text or " " in text or not text.isascii()
    return marked and any(pattern.fullmatch(text) for pattern in (_SPACED, *_BOTH.values()))


def _counts(texts: Sequence[str]) -> Integers | None:
    """The numbers, if all cells are short runs of digits, as in most large tables."""
    joined = ",".join(texts).encode(errors="replace")
    if not all(texts) or len(joined.translate(None, b"0123456789")) != len(texts) - 1:
        return None
    counts = np.fromstring(joined, dtype=np.uint64, sep=",")  # one that is too long becomes the largest
    return counts.astype(np.int64) if counts.max() < 10**18 else None


def _unusual(texts: Sequence[str]) -> Indices:
    lines = "\n".join(["", *texts, ""])
    if lines.count("\n") > len(texts) + 1:
        lines = "\n".join(["", *(text.replace("\n", " ") for text in texts), ""])
    found = [match.start() for match in _UNUSUAL.finditer(lines)][:-1]
    if not found:
        return np.zeros(0, dtype=np.int64)
    return np.searchsorted(np.cumsum(np.fromiter(map(len, texts), np.int64) + 1), found, side="right")


def _decimals(texts: Sequence[str], at: Span | Place) -> Rationals:
    if not texts:
        return Rationals(np.zeros(0, dtype=np.int64))
    lines = "\n".join([*texts, ""]).encode()
    characters = np.frombuffer(lines, dtype=np.uint8)
    ends, points, marks = (np.flatnonzero(characters == code) for code in b"\n.e")
    with_point, with_mark = np.searchsorted(ends, points), np.searchsorted(ends, marks)
    integers = np.fromstring(lines.replace(b".", b"").replace(b"e", b" "), dtype=np.int64, sep=" ")
    exponents = with_mark + np.arange(len(marks)) + 1
    digits = np.delete(integers, exponents)
    powers = np.zeros(len(texts), dtype=np.int64)
    powers[with_mark] = integers[exponents]
    ends[with_mark] = marks
    powers[with_point] -= ends[with_point] - points - 1
    powers[digits == 0] = 0
    places = -int(powers.min(initial=0))
    longest = int(powers.max(initial=0)) + places
    check_size(longest * 10 // 3, max(len(texts), longest), at)
    scales = fit(np.array([10**power for power in range(longest + 1)], dtype=object))
    return Rationals(fit(times(digits, scales[powers + places])), 10**places)
