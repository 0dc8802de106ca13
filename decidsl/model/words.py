"""Names and labels as a spec must spell them."""

from decidsl.base import numerals
from decidsl.model.axes import zero_twins

_OPENERS = ("if", "not", "decide", "inf")  # where an expression starts, these words are no labels


def as_written(label: str) -> str:
    """The label as a spec would have to spell it."""
    plain = (label.isidentifier() and label not in _OPENERS) or numerals.parse(label) is not None
    return label if plain and not zero_twins([label, label.rstrip("0")]) else quoted(label)


def name_as_written(name: str) -> str:
    """The same for a column, which a number cannot stand for."""
    return as_written(name) if name.isidentifier() else quoted(name)


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
