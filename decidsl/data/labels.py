"""Cells of text as labels: matching them to an axis, and making an axis of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from decidsl import ceilings, numerals
from decidsl.data.censored import Censored
from decidsl.data.numbers import Marks, is_grouped, read_numbers, ungrouped, why_no_number, with_points
from decidsl.data.spelling import loosely, twins
from decidsl.diagnostics import Place, Span, SpecError, did_you_mean, error, listed
from decidsl.model.axes import MISSING, Axis, canonical, spelt
from decidsl.model.rationals import Indices, Mask

UNKNOWN = -1

_CODE = re.compile(r"0[0-9]+")  # such as 007, which is text
_ANY_CODE = re.compile(rf"\n{_CODE.pattern}\n|,")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def spellings(texts: Sequence[str], missing: Collection[str], marks: Marks) -> list[str]:
    """The cells without stray spaces, and `missing` for each that is empty or stands for it."""
    tidied = list(map(tidy, texts))
    absent = {"", *map(tidy, missing)}
    if values := {numerals.label_value(text) for text in absent} - {None}:
        pointed = zip(tidied, with_points(tidied, marks), strict=True)
        absent |= {text for text, number in pointed if numerals.label_value(number) in values}
    return [MISSING if text in absent else text for text in tidied]


def second_reading(
    texts: Sequence[str], unknown: Mask, missing: Collection[str], marks: Marks
) -> Sequence[str]:
    """The tidy cells of a column in which some mean nothing as they stand.

    Those may be a spelling of `missing` in another letter case, or a number with thousands separators.
    """
    odd, absent = set(compress(texts, unknown.tolist())), {loosely(tidy(text)) for text in missing}
    if absent and (gone := {text for text in odd if loosely(text) in absent}):
        texts = [MISSING if text in gone else text for text in texts]
    return ungrouped(texts, marks) if any(map(is_grouped, odd)) else texts


def match(texts: Sequence[str], axis: Axis, marks: Marks) -> Indices:
    """The position of each tidy cell's label, or `UNKNOWN`."""
    known = axis.positions
    found = np.array([known.get(text, UNKNOWN) for text in texts], dtype=np.int32)
    if found.min(initial=0) == UNKNOWN:
        pointed = with_points(texts, marks)
        folded = Counter(map(loosely, known))
        in_any_case = {loosely(label): i for label, i in known.items() if folded[loosely(label)] == 1}
        for i in np.flatnonzero(found == UNKNOWN).tolist():
            found[i] = known.get(canonical(pointed[i]), in_any_case.get(loosely(texts[i]), UNKNOWN))
    return found


def match_measurements(texts: Sequence[str], axis: Axis, marks: Marks, at: Span | Place) -> Indices:
    """Like `match`, but a number goes to its bin."""
    numbers, words = read_numbers(texts, marks, at)
    found = axis.bins_of(numbers).astype(np.int32)
    found[words] = match([texts[i] for i in np.flatnonzero(words).tolist()], axis, marks)
    return found


def unknown_label(text: str, axis: Axis, at: Span | Place, hint: str | None = None) -> SpecError:
    known = f"its labels are {listed([f'`{label}`' for label in axis.labels[:7]], 7)}"
    if len(axis) > 7:
        known = f"its labels run from `{axis.labels[0]}` to `{axis.labels[-1]}`"
    if list(axis.labels[:2]) == ["continuous"]:
        known = "only an observation with a law can be `continuous`; for cases, write `bins distinct`"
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
    numeric = not words.any() and not _ANY_CODE.search("\n".join(["", *plain, ""]))
    return replace(axis, labels=tuple(labels), values=values if numeric else None)


def canonicals(texts: Sequence[str], marks: Marks, at: Span | Place) -> list[str]:
    """The label that each tidy cell is, with one spelling for each number."""
    numbers, words = read_numbers(texts, marks, at)
    for text in compress(texts, words.tolist()):
        if "." in text and numerals.parse(text) is not None:  # as a label it would be that number after all
            raise error(at, f"`{text}` is no clear number among decimal commas", why_no_number(text))
    cells = zip(texts, spelt(numbers), words.tolist(), strict=True)
    return [text if word or _CODE.fullmatch(text) else number for text, number, word in cells]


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
    no_number |= np.array(list(map(_is_code, texts)), dtype=bool)
    numbers = [texts[i] for i in np.argsort(values.numerators).tolist() if not no_number[i]]
    words = [texts[i] for i in np.flatnonzero(no_number).tolist()]
    seen: dict[str, str] = {}
    for word in words:
        if (twin := seen.setdefault(loosely(word), word)) != word:
            both = f"{whose(twin, word)} have {twins(twin, word)}"
            message = f"{both}, which could be one label of `{axis.name}` or two"
            raise error(at, message, "list the labels after a colon")
    if doubtful := next((word for word in words if "," in word and why_no_number(word)), None):
        where = f" in `{labels[doubtful]}`" if labels[doubtful] else ""
        message = f"`{doubtful}` in the data of `{axis.name}`{where} is no clear number"
        raise error(at, message, why_no_number(doubtful))
    ordered = [*numbers, *words, *([MISSING] if MISSING in labels else [])]
    return replace(labelled(axis, ordered, at), ordered=not words)


def _is_code(label: str) -> bool:
    return "," in label or _CODE.fullmatch(label) is not None
