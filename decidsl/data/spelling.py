"""Spellings of a label or a column's name that a reader takes for one."""


def loosely(text: str) -> str:
    """Without letter case, and with one space for each run of spaces, no-break spaces and line ends."""
    return " ".join(text.split()).casefold()


def twins(one: str, other: str) -> str:
    """Both spellings, and their difference if it cannot be seen."""
    unseen = " (the spaces differ)" if one.split() == other.split() else ""
    return f"`{one}` and `{other}`{unseen}"
