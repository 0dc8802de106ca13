"""How numbers and long lists are printed."""

import decimal
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from .model import Model

DOWN, NEAREST, UP = decimal.ROUND_FLOOR, decimal.ROUND_HALF_EVEN, decimal.ROUND_CEILING
_LINES = 12


def exactly(value: Fraction, digits: int, rounding: str) -> str:
    """A short ratio as it is, and any other number as a decimal."""
    return str(value) if is_short(value, 30) else f"{rounded(value, digits, rounding):g}"


def is_short(value: Fraction, bits: int) -> bool:
    return max(value.numerator.bit_length(), value.denominator.bit_length()) <= bits


def rounded(value: Fraction, digits: int, rounding: str) -> decimal.Decimal:
    """Python turns a long integer into a decimal in quadratic time, so it is cut first."""
    top, bottom = value.as_integer_ratio()
    places = digits + 5 - (top.bit_length() - bottom.bit_length()) * 30103 // 100000
    quotient, rest = divmod(top * 10 ** max(places, 0), bottom * 10 ** max(-places, 0))
    context = decimal.Context(prec=digits, rounding=rounding, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    # The last digit stands for those that were cut off.
    return context.scaleb(decimal.Decimal(10 * quotient + bool(rest)), -places - 1).normalize(context)


@dataclass(frozen=True)
class Style:
    show: Callable[[Fraction, int, str], str] = exactly  # a number, to so many digits, rounded that way
    full: bool = False  # whether to cut nothing

    @property
    def digits(self) -> int:
        return 20 if self.full else 10

    def number(self, value: Fraction, rounding: str = NEAREST) -> str:
        """A number that is not exact has `~` in front. In full, only a very long one is not."""
        text = self.show(value, self.digits, rounding)
        if text == str(value) or rounded(value, self.digits, rounding) == value:
            return text
        return (
            str(value) if self.full and is_short(value, 400) else f"~({text})" if " " in text else f"~{text}"
        )

    def most(self, usual: int = _LINES) -> int:
        return sys.maxsize if self.full else usual

    def first(self, lines: Iterable[str], count: int, usual: int = _LINES) -> Iterator[str]:
        """The first of so many lines, and a line that says how many are left out."""
        yield from islice(lines, self.most(usual))
        if count > self.most(usual):
            yield f"({count - usual:,} more; `--full` prints them)"

    def sum(self, constant: Fraction, parts: list[tuple[Fraction, str]]) -> str:
        signed = [(constant < 0, self.number(abs(constant)))] if constant or not parts else []
        signed += [(c < 0, text if abs(c) == 1 else f"{self.number(abs(c))} * {text}") for c, text in parts]
        (negative, first), *others = signed
        return "-" * negative + first + "".join(f" {'-' if minus else '+'} {text}" for minus, text in others)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def run_text(first: str, last: str) -> str:
    return f"at `{first}`" if first == last else f"from `{first}` through `{last}`"


def point_text(model: Model, point: int) -> str:
    labels: list[str] = []
    for axis in reversed(model.axes.values()):
        point, position = divmod(point, len(axis))
        labels.insert(0, axis[position])
    return labels[0] if len(labels) == 1 else f"({', '.join(labels)})"
