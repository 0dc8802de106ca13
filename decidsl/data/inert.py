"""Text for a CSV cell, in a form that no spreadsheet runs as a formula."""

import re

from decidsl.base import numerals

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠].", re.DOTALL)  # a lone sign is only text


def inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and numerals.parse(text) is None else text
