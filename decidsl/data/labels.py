"""Cells of text as labels: matching them to an axis, and making an axis of them."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import TypeVar

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Place, Span, SpecError, did_you_mean, error, listed
from decidsl.data import dates
from decidsl.data.censored import Censored
from decidsl.data.numbers import Marks, is_grouped, read_numbers, ungrouped, why_no_number, with_points
from decidsl.data.spelling import loosely, twins
from decidsl.model.axes import MISSING, Axis, spelt
from decidsl.model.float32 import doubles_of
from decidsl.model.rationals import Indices, Mask
from decidsl.model.words import zero_twins

UNKNOWN = -1
Key = TypeVar("Key", str, float)

_ANY_CODE = re.compile(r"\n(0[0-9]+|(?i:true|false))\n|,")  # a label that keeps its axis from being numeric
_LARGEST_DOUBLE = 1e15  # from here on, two whole numbers may have one float


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def spellings(
    texts: Sequence[str], missing: Collection[str], marks: Marks, *, measured: bool = False
) -> list[str]:
    """The cells without stray spaces, and `missing` for each that is empty or stands for it.

    A number stands for it in any spelling. `099` is text, unless the cells are `measured`.
    """
    tidied = list(map(tidy, texts))
    absent = {"", *map(tidy, missing)}
    if codes := missing_codes(missing):
        for text, pointed in zip(tidied, with_points(tidied, marks), strict=True):
            if numerals.double(pointed) in codes and (measured or not numerals.is_code(text)):
                absent.add(text)
    return [MISSING if text in absent else text for text in tidied]


def missing_codes(missing: Collection[str]) -> set[float]:
    """The floats that stand for those spellings of `missing` that are numbers."""
    texts = (with_points([tidy(text)], Marks.UNKNOWN)[0] for text in missing)
    values = (numerals.double(text) for text in texts if not numerals.is_code(text))
    return set().union(*doubles_of(value for value in values if value is not None))


def second_reading(
    texts: Sequence[str], unknown: Mask, missing: Collection[str], marks: Marks
) -> Sequence[str]:
    """The tidy cells of a column in which some mean nothing as they stand.

    Those may be `NaN`, a spelling of `missing` in another letter case, or a number with thousands separators.
    """
    odd = set(compress(texts, unknown.tolist()))
    absent = {loosely(tidy(text)) for text in (*missing, "nan")}
    if gone := {text for text in odd if loosely(text) in absent}:
        texts = [MISSING if text in gone else text for text in texts]
    return ungrouped(texts, marks) if any(map(is_grouped, odd)) else texts


def match(texts: Sequence[str], axis: Axis, marks: Marks) -> Indices:
    """The position of each tidy cell's label, or `UNKNOWN`."""
    known = axis.positions
    found = np.array([known.get(text, UNKNOWN) for text in texts], dtype=np.int32)
    if found.min(initial=0) != UNKNOWN:
        return found
    pointed = with_points(texts, marks)
    words = loose_labels(axis)
    doubles = cache(partial(label_doubles, axis))
    for i in np.flatnonzero(found == UNKNOWN).tolist():
        if (position := axis.find(pointed[i])) is None:
            position = words.get(loosely(texts[i]))
        if position is None and not numerals.is_code(texts[i]):
            value = numerals.double(pointed[i])
            position = None if value is None else doubles().get(value)
        found[i] = UNKNOWN if position is None else position
    return found


def loose_labels(axis: Axis) -> dict[str, int]:
    """Each label in any letter case, and in its other spellings, where only one label fits."""
    spelt_as = ({*map(loosely, (label, *other_spellings(label)))} for label in axis.labels)
    return _unshared(spelt_as)


def other_spellings(label: str) -> list[str]:
    """How a database may write the value that a frame has as this label."""
    return [f"{label}inity"] if label in ("inf", "-inf") else dates.spellings(label)


def label_doubles(axis: Axis) -> dict[float, int]:
    """The floats that stand for one numeric label each: the nearest, and its roundings to a float32."""
    if axis.tells_spellings_apart or axis.edges is not None:
        return {}
    values = (None if numerals.is_code(label) else numerals.double(label) for label in axis.labels)
    nearest = [value if value is not None and abs(value) < _LARGEST_DOUBLE else math.nan for value in values]
    return _unshared(doubles_of(nearest, labels=True)) | _unshared({value} for value in nearest)


def _unshared(keys: Iterable[set[Key]]) -> dict[Key, int]:
    """The position of each key that only one of the sets has. NaN is no key."""
    found: dict[Key, int] = {}
    for position, each in enumerate(keys):
        for key in each:
            found[key] = UNKNOWN if key in found or key != key else position
    return {key: position for key, position in found.items() if position != UNKNOWN}


def match_measurements(texts: Sequence[str], axis: Axis, marks: Marks, at: Span | Place) -> Indices:
    """Like `match`, but a number goes to its bin."""
    numbers, words = read_numbers(texts, marks, at)
    found = axis.bins_of(numbers).astype(np.int32)
    if roundings := axis.roundings:
        for i, value in enumerate(map(numerals.double, texts)):
            if value is not None and value in roundings:
                found[i] = roundings[value]
    found[words] = match([texts[i] for i in np.flatnonzero(words).tolist()], axis, marks)
    return found


def unknown_label(text: str, axis: Axis, at: Span | Place, hint: str | None = None) -> SpecError:
    known = f"its labels are {listed([f'`{label}`' for label in axis.labels[:7]], 7)}"
    if len(axis) > 7:
        known = f"its labels run from `{axis.labels[0]}` to `{axis.labels[-1]}`"
    if list(axis.labels[:2]) == ["continuous"]:
        known = "only an observation with a density can be `continuous`; for cases, write `bins distinct`"
    near = None if numerals.parse(text) is not None else did_you_mean(text, axis.labels)
    return error(at, f"`{text}` is not a label of `{axis.name}`", near or hint or known)


def missing_cell(axis: Axis, at: Place, first: str = "") -> SpecError:
    fix = f"{first}add `missing` to its labels, or leave such rows out with `where`"
    return error(at, f"this value is missing, and `{axis.name}` has no label `missing`", fix)


def unknown_cell(text: str, axis: Axis, at: Place, cell: Censored | None = None) -> SpecError:
    """The error for a tidy cell of samples that has no position."""
    if text == MISSING:
        return missing_cell(axis, at)
    hint = why_no_number(text.lstrip("<>=≤≥ "))
    if axis.edges is None:
        return unknown_label(text, axis, at, hint if "," in text else None)
    if cell and (edge := cell.edge_inside(axis.edges)) is not None:
        message = f"`{text}` could lie on either side of {numerals.exact(edge)}, an edge of `{axis.name}`"
        return error(at, message, "remove the edges that lie inside what it stands for")
    hint = hint or f'if it marks a missing value, add `missing "{text}"` to the samples line'
    return error(at, f"`{text}` is not a number, and `{axis.name}` is cut into bins", hint)


def labelled(axis: Axis, labels: Sequence[str], at: Span | Place) -> Axis:
    """The axis with these canonical labels. It is numeric if all but `missing` are numbers."""
    plain = ["0" if label == MISSING else label for label in labels]
    if list(labels) == [MISSING] or numerals.label_value(plain[0]) is None:
        return replace(axis, labels=tuple(labels))
    values, words = read_numbers(plain, Marks.UNKNOWN, at)
    numeric = not (words.any() or _ANY_CODE.search("\n".join(["", *plain, ""])) or zero_twins(plain))
    return replace(axis, labels=tuple(labels), values=values if numeric else None)


def canonicals(texts: Sequence[str], marks: Marks, at: Span | Place) -> list[str]:
    """The label that each tidy cell is, with one spelling for each number."""
    numbers, words = read_numbers(texts, marks, at)
    for text in compress(texts, words.tolist()):
        if "." in text and numerals.parse(text) is not None:  # as a label it would be that number after all
            raise error(at, f"`{text}` is no clear number among decimal commas", why_no_number(text))
    cells = zip(texts, spelt(numbers), words.tolist(), strict=True)
    kept = (text if word or _is_text(text) else number for text, number, word in cells)
    return with_one_truth(list(kept))


def with_one_truth(labels: Sequence[str]) -> list[str]:
    """With one spelling for each of `true` and `false`. Beside 1 or 0 they are those numbers."""
    written = {label: number for label in labels if (number := numerals.truth(label))}
    if written and not {"0", "1"}.isdisjoint(labels):
        return [written.get(label, label) for label in labels]
    if len(set(written.values())) < len(written):
        return [label.lower() if label in written else label for label in labels]
    return list(labels)


def _is_text(cell: str) -> bool:
    """Whether a cell that has a value keeps its spelling as a label."""
    return numerals.is_code(cell) or numerals.truth(cell) is not None


def inferred(axis: Axis, labels: Mapping[str, str], at: Span | Place) -> Axis:
    """The axis with labels found in data: numbers by value, then words, which have no order.

    Each label comes with the file that has it, which is empty if there is no other.
    """

    def whose(*texts: str) -> str:
        files = dict.fromkeys(f"`{labels[text]}`" for text in texts if labels[text])
        return f"the data of {listed(list(files))}" if files else "the data"

    ceilings.LABELS.check(len(labels), at)
    texts = sorted(set(labels) - {MISSING})
    values, no_number = read_numbers(texts, Marks.UNKNOWN, at)
    no_number |= np.array(["," in text or numerals.is_code(text) for text in texts], dtype=bool)
    if no_number.any():  # beside other words, `true` and `false` are sorted as words
        no_number |= np.array([numerals.truth(text) is not None for text in texts], dtype=bool)
    numbers = [texts[i] for i in np.argsort(values.numerators).tolist() if not no_number[i]]
    words = [texts[i] for i in np.flatnonzero(no_number).tolist()]
    seen: dict[str, str] = {}
    for word in words:
        if (twin := seen.setdefault(loosely(word), word)) != word:
            both = f"{whose(twin, word)} have {twins(twin, word)}"
            message = f"{both}, which could be one label of `{axis.name}` or two"
            raise error(at, message, "list the labels after a colon")
    if broken := next((word for word in words if "\0" in word), None):
        raise error(at, f"`{broken}` in {whose(broken)} holds a NUL character", "correct that cell")
    if doubtful := next((word for word in words if "," in word and why_no_number(word)), None):
        where = f" in `{labels[doubtful]}`" if labels[doubtful] else ""
        message = f"`{doubtful}` in the data of `{axis.name}`{where} is no clear number"
        raise error(at, message, why_no_number(doubtful))
    ordered = [*numbers, *words, *([MISSING] if MISSING in labels else [])]
    return replace(labelled(axis, ordered, at), ordered=not words)
