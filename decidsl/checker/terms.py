"""Terms, and the objectives and limits that are made of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from .fields import common_multiple, expect, get, index, number, one_of, row_of
from .model import Model

SIGNS = {"minimize": 1, "maximize": -1, "<=": 1, ">=": -1}
# A rate is P(outcome | measure), and is named by those two positions. For a rule, an outcome is a decision.
Rates = dict[tuple[int, int], Fraction]


@dataclass(frozen=True)
class Term:
    """constant + Σ rates[m, o] · P(outcome o | measure m) + Σ maxima[j] · (maximum j)"""

    constant: Fraction
    rates: Rates = field(default_factory=dict)
    maxima: dict[int, Fraction] = field(default_factory=dict)

    @cached_property
    def in_whole_numbers(self) -> tuple[int, dict[tuple[int, int], int], int]:
        """The numerators of the constant and of the rates, and their common denominator."""
        bottom = common_multiple(c.denominator for c in (self.constant, *self.rates.values()))
        tops = {rate: c.numerator * (bottom // c.denominator) for rate, c in self.rates.items()}
        return int(self.constant * bottom), tops, bottom

    def plus(self, factor: Fraction | int, other: "Term") -> "Term":
        rates = self.rates | {rate: self.rates.get(rate, 0) + factor * c for rate, c in other.rates.items()}
        maxima = self.maxima | {j: self.maxima.get(j, 0) + factor * c for j, c in other.maxima.items()}
        return Term(self.constant + factor * other.constant, rates, maxima)


ZERO, ONE = Term(Fraction(0)), Term(Fraction(1))


@dataclass(frozen=True)
class Quantity:
    """`term`, or `term / given`. `sense` is an objective's goal, or a limit's operator."""

    name: str
    term: Term
    given: Term | None
    sense: str

    def beyond(self, level: Fraction) -> Term:
        """Above 0 where the quantity is worse than the level, and 0 where it equals it. A `given` is never
        negative, so multiplying by it keeps the sign."""
        difference = self.term.plus(-level, self.given or ONE)
        return difference if SIGNS[self.sense] > 0 else ZERO.plus(-1, difference)


@dataclass(frozen=True)
class Limit(Quantity):
    bound: Fraction

    @cached_property
    def excess(self) -> Term:
        """The limit is kept if this is at most 0. So one on a ratio is kept where that is 0/0."""
        return self.beyond(self.bound)


class TermReader:
    """Reads the maxima in turn, each from earlier ones only. `outcome` reads the end of a rate's row."""

    def __init__(self, model: Model, outcome: Callable[[list[Any]], int]) -> None:
        self.measures = {measure.name: m for m, measure in enumerate(model.measures)}
        self.outcome = outcome
        self.maxima: list[list[Term]] = []

    def add_maximum(self, pieces: list[Term]) -> None:
        expect(pieces, "a maximum has no piece")
        self.maxima.append(pieces)

    def piece(self, data: Any) -> Term:
        return convex(self.term(data))

    def term(self, data: Any) -> Term:
        rates: Rates = {}
        for row in get(data, "rates", list):
            expect(isinstance(row, list) and len(row) > 2, "a rate needs a number, a measure and a decision")
            expect(type(row[1]) is str and row[1] in self.measures, "a rate names an unknown measure")
            rates[self.measures[row[1]], self.outcome(row[2:])] = number(row[0])
        rows = [row_of(row, 2) for row in get(data, "maxima", list)]
        maxima = {index(j, len(self.maxima)): number(c) for c, j in rows}
        expect(len(rates) + len(maxima) == len(data["rates"]) + len(rows), "a term has the same part twice")
        return Term(number(get(data, "constant", str)), rates, maxima)

    def quantity(self, data: Any, key: str, *senses: str) -> Quantity:
        term = self.term(get(data, "term", dict))
        given = None if data.get("given") is None else self.term(data["given"])
        expect(not (given and given.maxima), "a ratio's `given` must be linear")
        quantity = Quantity(str(data.get("name")), term, given, one_of(data, key, *senses))
        convex(ZERO.plus(SIGNS[quantity.sense], Term(term.constant, {}, term.maxima)))
        return quantity

    def objective(self, data: Any) -> Quantity:
        return self.quantity(data, "goal", "minimize", "maximize")

    def limit(self, data: Any) -> Limit:
        left = self.quantity(data, "operator", "<=", ">=")
        return Limit(left.name, left.term, left.given, left.sense, number(get(data, "bound", str)))


def convex(term: Term) -> Term:
    """Returns the term if it is convex. Every rule relies on that: it rises and falls with its maxima."""
    expect(all(c >= 0 for c in term.maxima.values()), "a term is not convex")
    return term
