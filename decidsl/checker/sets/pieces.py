"""The pieces of a range: each a term with varying weights, on a convex set of values."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

from ..fields import expect, get, index, number, row_of
from ..formulas import heaviest, more, rate_parts
from ..style import Style
from ..task import Space
from ..terms import Rates
from .functions import Function, Functions, FunctionWords, Monomial, read_function
from .polynomials import Polynomial

Values = tuple[Fraction, Fraction]  # of the two axes; with one, the second is 0


@dataclass(frozen=True)
class Piece:
    """constant + Σ rates[t, o] · P(outcome o | table t), at every value within the corners."""

    corners: list[Values]
    constant: Function
    rates: dict[tuple[int, int], Function]


def read_values(pair: Any, axes: list[str]) -> Values:
    first, second = map(number, row_of(pair, 2))
    expect(len(axes) == 2 or second == 0, "a range of one axis has a second value")
    return first, second


def read_piece(data: Any, axes: list[str], functions: Functions, space: Space) -> Piece:
    corners = [read_values(corner, axes) for corner in get(data, "corners", list)]
    expect(0 < len(corners) < 1000, "a piece needs from 1 to 999 corners")
    expect(all(lies_within(corners, corner) for corner in corners), "corners must go round a convex set")
    rates = {}
    for row in get(data, "rates", list):
        expect(isinstance(row, list) and len(row) > 2, "a rate needs a function, a table and a decision")
        rate = index(row[1], len(functions.tables)), space.outcome(row[2:])
        rates[rate] = read_function(row[0], len(functions.atoms))
    expect(len(rates) == len(data["rates"]), "a piece has the same rate twice")
    constant = read_function(get(data, "constant", list), len(functions.atoms))
    return Piece(corners, constant, {rate: weight for rate, weight in rates.items() if weight})


def lies_within(corners: list[Values], at: Values) -> bool:
    spanned = all(
        min(coordinates) <= value <= max(coordinates)
        for value, *coordinates in zip(at, *corners, strict=True)
    )
    edges = pairwise([*corners, corners[0]])
    return spanned and all((b[0] - a[0]) * (at[1] - a[1]) >= (b[1] - a[1]) * (at[0] - a[0]) for a, b in edges)


def patches(corners: list[Values]) -> Iterator[list[Polynomial]]:
    """Maps of the unit square that cover the corners: a segment, a parallelogram, or a fan of triangles."""

    def patch(along: Values, across: Values, twist: Values) -> list[Polynomial]:
        sides = zip(corners[0], along, across, twist, strict=True)
        return [
            Polynomial.of({(0, 0): a, (1, 0): b - a, (0, 1): c - a, (1, 1): d - b}) for a, b, c, d in sides
        ]

    if len(corners) < 3:
        yield patch(corners[-1], corners[0], corners[-1])
    elif len(corners) == 4 and all(a + c == b + d for a, b, c, d in zip(*corners, strict=True)):
        yield patch(corners[1], corners[3], corners[1])
    else:
        yield from (patch(a, corners[0], b) for a, b in pairwise(corners[1:]))


def piece_text(piece: Piece, sign: int, space: Space, words: FunctionWords) -> str:
    """A piece in words, with all that varies over the range: the constant, and each weight."""
    by_monomial: dict[Monomial, Rates] = {}
    for rate, weight in piece.rates.items():
        for monomial, c in weight.items():
            by_monomial.setdefault(monomial, {})[rate] = c
    tables = {t: f"table {t + 1}" for t, _ in piece.rates}
    parts = [(c, words.monomial(monomial)) for monomial, c in piece.constant.items() if monomial]
    for monomial, rates in by_monomial.items():
        factor = f"{words.monomial(monomial)} * " * bool(monomial)
        parts += [
            (c, factor + text) for c, text in rate_parts(rates, space, tables, are_distributions=False)[1]
        ]
    shown = heaviest([(sign * c, text) for c, text in parts], words.style.most(8))
    return words.style.sum(sign * piece.constant.get((), Fraction(0)), shown) + more(
        len(parts) - len(shown), " + "
    )


def values_text(axes: list[str], sets: list[list[Values]], style: Style) -> str:
    def text(at: Values) -> str:
        numbers = ", ".join(map(style.number, at[: len(axes)]))
        return numbers if len(axes) == 1 else f"({numbers})"

    parts = sorted({tuple(corners) for corners in sets})
    if len(axes) == 1:  # stretches that meet read as one
        stretches: list[tuple[Values, ...]] = []
        for low, high in sorted((min(corners), max(corners)) for corners in parts):
            if stretches and low <= stretches[-1][-1]:
                low, end = stretches.pop()
                high = max(high, end)
            stretches.append((low, high))
        parts = [tuple(dict.fromkeys(ends)) for ends in stretches]
    forms = {1: "at {}", 2: "from {} to {}"}
    texts = [forms.get(len(c), "within " + ", ".join(["{}"] * len(c))).format(*map(text, c)) for c in parts]
    shown = texts[: style.most(3)]
    return f"{', '.join(axes)} {' or '.join(shown)}{more(len(texts) - len(shown), ' or ')}"
