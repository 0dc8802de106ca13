"""Letter case in SQL. Databases lower some letters each in their own way, and SQLite only A to Z."""

import unicodedata
from collections.abc import Collection
from itertools import groupby

from decidsl.rules.sql.dialects import Dialect

# Letters that no database or normal form changes but by their case: Latin, Greek, Cyrillic, Hebrew, Arabic,
# kana, Chinese and Korean.
_CASED = (0xC0, 0x17E), (0x388, 0x3CE), (0x400, 0x45F)
_CASELESS = "\u05d0-\u05ea\u0621-\u064a\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3"


class Folding:
    """Puts a cell's text into the form that `casefold` gives it, as far as these words need."""

    def __init__(self, words: Collection[str], dialect: Dialect) -> None:
        self._dialect = dialect
        self._folded = "\n".join(word.casefold() for word in words)
        special = {letter for letter in set("".join(words)) if _is_special(letter)}
        special |= {letter for letter in "ßςΣ" if letter.casefold() in self._folded}
        if "i" in self._folded and not dialect.lowers_only_ascii:  # LOWER would take this letter for `I`
            special.add("İ")
        self._special = {letter: letter.casefold() for letter in sorted(special)}

    def of(self, text: str) -> str:
        text = self._dialect.replaced(text, self._special)
        letters = "".join(sorted(letter for letter in set(self._folded) if _has_capital(letter)))
        if letters and self._dialect.name == "postgres":
            text = f"TRANSLATE({text}, {self._dialect.text(letters.upper())}, {self._dialect.text(letters)})"
        return f"LOWER({text})"

    def glob(self, word: str) -> str | None:
        """The pattern for a word that SQLite's LOWER does not reach."""
        if self._dialect.name != "sqlite" or not any(map(_has_capital, word)):
            return None
        either = (letter + letter.upper() * _has_capital(letter) for letter in word)
        return "".join(f"[{each}]" if len(each) > 1 or each in "*?[" else each for each in either)

    @property
    def unsure(self) -> str:
        """The class of characters with which a cell that has matched no word might yet be one."""
        letters = (chr(code) for first, last in _CASED for code in range(first, last + 1))
        sure = [ord(letter) for letter in letters if self._is_sure(letter)]
        runs = (list(run) for _, run in groupby(enumerate(sure), lambda pair: pair[1] - pair[0]))
        return "[^ -~" + "".join(f"{chr(run[0][1])}-{chr(run[-1][1])}" for run in runs) + _CASELESS + "]"

    def _is_sure(self, letter: str) -> bool:
        harmless = letter in self._special or not _is_special(letter) or letter.casefold() not in self._folded
        return harmless and unicodedata.category(letter) != "Cn"


def _is_special(letter: str) -> bool:
    """Whether it folds to other than the small letter whose capital it is."""
    folded = letter.casefold()
    return folded != letter and (len(folded) > 1 or folded.upper() != letter)


def _has_capital(letter: str) -> bool:
    capital = letter.upper()
    return not letter.isascii() and capital != letter and len(capital) == 1 and capital.casefold() == letter
