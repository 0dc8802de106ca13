"""Cells of text as labels: matching them to an axis, and making an axis of them."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from decidsl import ceilings, numerals
from decidsl.data.numbers import read_numbers, why_no_number, with_points
from decidsl.diagnostics import Place, Span, SpecError, did_you_mean, error, listed
from decidsl.model.axes import MISSING, Axis, canonical
from decidsl.model.rationals import Indices, Rationals

UNKNOWN = -1


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def spellings(texts: Sequence[str], missing: Collection[str], separator: str) -> list[str]:
    """The cells without stray spaces, and `missing` for each that is empty or stands for it."""
    tidied = list(map(tidy, texts))
    absent = {"", *map(tidy, missing)}
    if values := {numerals.label_value(text) for text in absent} - {None}:
        pointed = zip(tidied, with_points(tidied, separator), strict=True)
        absent |= {text for text, number in pointed if numerals.label_value(number) in values}
    return [MISSING if text in absent else text for text in tidied]


def match(texts: Sequence[str], axis: Axis, separator: str) -> Indices:
    """The position of each tidy cell's label, or `UNKNOWN`."""
    known = axis.positions
    found = np.array([known.get(text, UNKNOWN) for text in texts], dtype=np.int32)
    if found.min(initial=0) == UNKNOWN:
        pointed = with_points(texts, separator)
        folded = Counter(map(str.casefold, known))
        in_any_case = {label.casefold(): i for label, i in known.items() if folded[label.casefold()] == 1}
        for i in np.flatnonzero(found == UNKNOWN).tolist():
            found[i] = known.get(canonical(pointed[i]), in_any_case.get(texts[i].casefold(), UNKNOWN))
    return found


def match_measurements(texts: Sequence[str], axis: Axis, separator: str, at: Span | Place) -> Indices:
    """Like `match`, but a number goes to its bin."""
    numbers, words = read_numbers(texts, separator, at)
    found = axis.bins_of(numbers).astype(np.int32)
    found[words] = match([texts[i] for i in np.flatnonzero(words).tolist()], axis, separator)
    return found


def unknown_label(text: str, axis: Axis, at: Span | Place, hint: str | None = None) -> SpecError:
    known = f"its labels are {listed([f'`{label}`' for label in axis.labels[:7]], 7)}"
    if len(axis) > 7:
        known = f"its labels run from `{axis.labels[0]}` to `{axis.labels[-1]}`"
    near = None if numerals.parse(text) is not None else did_you_mean(text, axis.labels)
    return error(at, f"`{text}` is not a label of `{axis.name}`", near or hint or known)


def unknown_cell(text: str, axis: Axis, at: Place) -> SpecError:
    """The error for a tidy cell of samples that has no position."""
    if text == MISSING:
        hint = "add `missing` to its labels, or leave such rows out with `where`"
        return error(at, f"this value is missing, and `{axis.name}` has no label `missing`", hint)
    hint = why_no_number(text)
    if axis.edges is None:
        return unknown_label(text, axis, at, hint)
    hint = hint or f'if it marks a missing value, add `missing "{text}"` to the samples line'
    return error(at, f"`{text}` is not a number, and `{axis.name}` is cut into bins", hint)


def labelled(axis: Axis, labels: Sequence[str], at: Span | Place) -> Axis:
    """The axis with these canonical labels. It is numeric if all but `missing` are numbers."""
    ceilings.LABELS.check(len(labels), at)
    plain = ["0" if label == MISSING else label for label in labels]
    if list(labels) == [MISSING] or numerals.label_value(plain[0]) is None:
        return replace(axis, labels=tuple(labels))
    values, words = read_numbers(plain, "", at)
    numeric = not words.any() and not any(map(_is_code, plain))
    return replace(axis, labels=tuple(labels), values=values if numeric else None)


def found_labels(texts: Sequence[str], separator: str) -> set[str]:
    return {
        text if (value := numerals.label_value(number)) is None else numerals.exact(value)
        for text, number in zip(texts, with_points(texts, separator), strict=True)
    }


def inferred(axis: Axis, labels: Collection[str], at: Span | Place) -> Axis:
    """The axis with labels found in data: numbers by value, then words, which have no order."""
    values = {label: numerals.label_value(label) for label in labels if label != MISSING}
    numbers = [label for label, value in values.items() if value is not None]
    words = sorted(label for label, value in values.items() if value is None)
    seen: dict[str, str] = {}
    for word in words:
        if (twin := seen.setdefault(word.casefold(), word)) != word:
            message = f"the data have `{twin}` and `{word}`, which could be one label of `{axis.name}` or two"
            raise error(at, message, "list the labels after a colon")
    if doubtful := next((word for word in words if "," in word and why_no_number(word)), None):
        raise error(
            at, f"`{doubtful}` in the data of `{axis.name}` is no clear number", why_no_number(doubtful)
        )
    order = np.argsort(Rationals.of([value for value in values.values() if value is not None], at).numerators)
    ordered = [*(numbers[i] for i in order.tolist()), *words, *([MISSING] if MISSING in labels else [])]
    return replace(labelled(axis, ordered, at), ordered=not words)


def _is_code(label: str) -> bool:
    return "," in label or (label[0] == "0" and numerals.label_value(label) is None)
