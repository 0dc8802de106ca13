"""Polynomials in two variables, and the proof that one is never below 0."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, groupby, pairwise, product
from operator import add

from ..fields import TooLarge, check_memory, common_multiple, require, whole
from .functions import Function, Functions

Powers = dict[tuple[int, int], int]  # the coefficient of each product of powers of two variables
MOST_HALVINGS, KEPT_BITS = 130, 2000  # of one box; and of its largest coefficient


class StepBudget:
    """Counts the steps of a long check."""

    def __init__(self) -> None:
        self.steps = whole(os.environ.get("DECIDSL_MAX_SCAN_STEPS", 10**9))

    def spend(self, steps: int, bits: int = 0) -> None:
        self.steps -= steps * (1 + bits // 3000) + (bits // 3000) ** 2
        if self.steps < 0:
            raise TooLarge("its ranges take too long; to wait for them, raise DECIDSL_MAX_SCAN_STEPS")


@dataclass(frozen=True)
class Polynomial:
    """Σ tops[i, j] · first^i · second^j / bottom"""

    tops: Powers
    bottom: int = 1

    @staticmethod
    def of(coefficients: dict[tuple[int, int], Fraction]) -> "Polynomial":
        bottom = common_multiple(c.denominator for c in coefficients.values())
        return Polynomial({powers: int(c * bottom) for powers, c in coefficients.items() if c}, bottom)

    @cached_property
    def bits(self) -> int:
        return max(map(int.bit_length, [self.bottom, *self.tops.values()]))


class Polynomials:
    """Works out the functions that are polynomials, given the two variables as such."""

    def __init__(self, functions: Functions, variables: list[Polynomial], work: StepBudget) -> None:
        self.functions = functions
        self.work = work
        self.variables = dict(zip(("first", "second"), variables, strict=True))
        self.powers: dict[int, list[Polynomial]] = {}

    def of(self, function: Function) -> Polynomial:
        """The function as a polynomial, by Horner's rule: a factor that terms share is multiplied in once."""

        def total(terms: list[tuple[tuple[tuple[int, int], ...], Fraction]], depth: int) -> Polynomial:
            return self.sum(
                self.times(self.power(*first[0]), total(list(alike), depth + 1))
                if first
                else Polynomial({(0, 0): (c := next(alike)[1]).numerator}, c.denominator)
                for first, alike in groupby(terms, lambda term: term[0][depth : depth + 1])
            )

        return total(sorted(function.items()), 0)

    def power(self, atom: int, exponent: int) -> Polynomial:
        if atom not in self.powers:
            name, operands = self.functions.atoms[atom]
            self.powers[atom] = [self.of(operands[0]) if operands else self.variables[name]]
        return self.raised(self.powers[atom], exponent)

    def raised(self, known: list[Polynomial], exponent: int) -> Polynomial:
        """A power of `known[0]`. `known` holds the powers from the first up, and grows."""
        degree = exponent * max(map(sum, known[0].tops), default=0) if len(known) < exponent else 0
        if degree > 4 * whole(os.environ.get("DECIDSL_MAX_DEGREE", 1000)):
            raise TooLarge("a range has too high a degree; to wait for it, raise DECIDSL_MAX_DEGREE")
        while len(known) < exponent:
            known.append(self.times(known[-1], known[0]))
            check_memory(len(known) * len(known[-1].tops) // 2, known[-1].bits)
        return known[exponent - 1] if exponent else Polynomial({(0, 0): 1})

    def times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self.work.spend(3 * len(left.tops) * len(right.tops) + 30, left.bits + right.bits)
        tops: Powers = {}
        for (i, j), a in left.tops.items():
            for (k, m), b in right.tops.items():
                tops[i + k, j + m] = tops.get((i + k, j + m), 0) + a * b
            if len(tops) > 100_000:
                check_memory(len(tops), left.bits + right.bits)
        return Polynomial(tops, left.bottom * right.bottom)

    def sum(self, parts: Iterable[Polynomial]) -> Polynomial:
        tops = Counter[tuple[int, int]]()
        bottom = 1
        for part in parts:
            if (factor := part.bottom // math.gcd(bottom, part.bottom)) > 1:
                tops = Counter({powers: top * factor for powers, top in tops.items()})
                bottom = bottom * factor
            self.work.spend(len(part.tops) + len(tops) * (factor > 1) + 30, part.bits + bottom.bit_length())
            scale = bottom // part.bottom
            tops.update(
                part.tops if scale == 1 else {powers: top * scale for powers, top in part.tops.items()}
            )
        return Polynomial({powers: top for powers, top in tops.items() if top}, bottom)

    def substituted(self, polynomial: Polynomial, first: Polynomial, second: Polynomial) -> Polynomial:
        result = Polynomial({})
        powers = [second]
        rows = {
            i: list(alike) for i, alike in groupby(sorted(polynomial.tops.items()), lambda term: term[0][0])
        }
        for i in range(max(rows, default=0), -1, -1):
            terms = (
                self.times(self.raised(powers, j), Polynomial({(0, 0): n})) for (_, j), n in rows.get(i, ())
            )
            result = self.sum([self.times(result, first), *terms])
        return Polynomial(result.tops, result.bottom * polynomial.bottom)


def divided(tops: Powers, divisor: list[int], work: StepBudget) -> Powers:
    """The quotient of two polynomials in the first variable, which must leave nothing over."""
    require(not any(j for _, j in tops), "only a curve on a line can have a square factor")
    rest = [tops.get((i, 0), 0) for i in range(max(tops, default=(0, 0))[0] + 1)]
    quotient = {}
    for i in reversed(range(len(rest) - len(divisor) + 1)):
        quotient[i, 0] = factor = rest[i + len(divisor) - 1] // divisor[-1]
        work.spend(len(divisor), factor.bit_length())
        rest[i : i + len(divisor)] = [n - factor * c for n, c in zip(rest[i:], divisor, strict=False)]
    require(not any(rest), "a square factor does not divide its curve")
    return quotient


def bernstein(tops: Powers) -> list[list[int]]:
    """A polynomial's Bernstein coefficients on the unit square, times a positive number."""
    degrees = [
        max(exponents)
        for exponents in zip((0, 0), *(powers for powers, top in tops.items() if top), strict=True)
    ]
    check_memory(
        (degrees[0] + 1) * (degrees[1] + 1), max(map(int.bit_length, [0, *tops.values()])) + 4 * sum(degrees)
    )
    rows = [[tops.get((i, j), 0) for j in range(degrees[1] + 1)] for i in range(degrees[0] + 1)]
    for n in degrees:
        binomials = [math.comb(n, k) for k in range(n + 1)]
        common = math.lcm(*binomials)
        rows = [[top * (common // ways) for top in row] for row, ways in zip(rows, binomials, strict=True)]
        rows = transposed(casteljau(rows)[0])
    return rows


def casteljau(rows: list[list[int]]) -> tuple[list[list[int]], list[list[int]]]:
    """Adds neighbouring rows until one is left. Returns the first and the last row of each round."""
    if len(rows[0]) == 1:  # the same, with fewer lists
        line = [row[0] for row in rows]
        firsts = []
        lasts = []
        while line:
            firsts.append(line[:1])
            lasts.append(line[-1:])
            line = list(map(add, line, line[1:]))
        return firsts, lasts
    rounds = accumulate(
        rows[1:], lambda table, _: [list(map(add, *pair)) for pair in pairwise(table)], initial=rows
    )
    ends = [(level[0], level[-1]) for level in rounds]
    return [first for first, _ in ends], [last for _, last in ends]


def never_below_zero(tops: Powers, work: StepBudget) -> bool:
    """Whether the polynomial is proven to be at least 0 on the unit square.

    It lies above its least Bernstein coefficient. So the square is halved, by de Casteljau's rule, until no
    part has one below 0.
    """
    sides = [1 + max(exponents) for exponents in zip((0, 0), *tops, strict=True)]
    work.spend(math.prod(sides) * sum(sides) // 2, max(map(int.bit_length, [0, *tops.values()])))
    unit = math.gcd(*tops.values()) or 1
    pending = [(bernstein({powers: top // unit for powers, top in tops.items()}), 0)]
    while pending:
        rows, depth = pending.pop()
        least, i = min((min(row), i) for i, row in enumerate(rows))
        if least >= 0:
            continue
        if min(rows[0][0], rows[0][-1], rows[-1][0], rows[-1][-1]) < 0 or depth > MOST_HALVINGS:
            return False
        if len(rows) > 1 < len(rows[0]) and (side := lowest_side(rows)):
            pending.append(([[top] for top in side], depth))
            continue
        # Rounding down is sound, and keeps the numbers from growing with every halving.
        if (surplus := max(max(map(int.bit_length, row)) for row in rows) - KEPT_BITS) > 0:
            rows = [[top >> surplus for top in row] for row in rows]
            least = least >> surplus
        work.spend(len(rows) * len(rows[0]) * (len(rows) + len(rows[0])) // 2 + 100)
        check_memory(len(pending) * math.prod(sides), KEPT_BITS)
        j = rows[i].index(least)
        if bend(rows[i], j) > bend([row[j] for row in rows], i):
            rows = transposed(rows)
        for half in casteljau(rows):
            pending.append(
                ([[top << len(rows) - 1 - k for top in row] for k, row in enumerate(half)], depth + 1)
            )
    return True


def lowest_side(rows: list[list[int]]) -> list[int] | None:
    """The coefficients on one side of the square, if each is the least of its line. So then is the
    polynomial."""
    for lines, end in product((rows, transposed(rows)), (0, -1)):
        if all(line[end] == min(line) for line in lines):
            return [line[end] for line in lines]
    return None


def bend(line: list[int], place: int) -> int:
    return line[place - 1] + line[place + 1] - 2 * line[place] if 0 < place < len(line) - 1 else -1


def transposed(rows: list[list[int]]) -> list[list[int]]:
    return list(map(list, zip(*rows, strict=True)))
