"""Names and labels as a spec must spell them."""

import re
from collections.abc import Iterable

from decidsl.base import numerals

_PADDED = re.compile(r"[-+]?[0-9]*[.,][0-9]*[1-9]0+")  # a decimal with trailing zeros, and no whole number
_OPENERS = ("if", "not", "decide", "inf")  # where an expression starts, these words are no labels


def as_written(label: str) -> str:
    """The label as a spec would have to spell it."""
    plain = (label.isidentifier() and label not in _OPENERS) or numerals.parse(label) is not None
    return label if plain and not zero_twins([label, label.rstrip("0")]) else quoted(label)


def name_as_written(name: str) -> str:
    """A column's name as a spec would have to spell it. Unlike a label, a number needs quotes."""
    return as_written(name) if name.isidentifier() else quoted(name)


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def as_member(label: str) -> str:
    """The label as it stands in a list with commas between."""
    return quoted(label) if "," in label or '"' in label else label


def zero_twins(texts: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of decimals that differ only in trailing zeros, as the versions 3.1 and 3.10 do."""
    different = set(texts)
    padded = sorted(text for text in different if text.endswith("0") and _PADDED.fullmatch(text))
    shortest = {stem: stem for text in padded if (stem := text.rstrip("0")) in different}
    pairs = ((shortest.setdefault(text.rstrip("0"), text), text) for text in padded)
    return [(first, second) for first, second in pairs if first != second]
