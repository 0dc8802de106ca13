"""What a certificate says, once it is read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import (
    accumulate,
    compress,
    islice,
    product,
)

from .arithmetic import ONE, ZERO, added

FORMAT, VERSION = "decidsl certificate", 3
SIGNS = {"minimize": 1, "maximize": -1, "<=": 1, ">=": -1}
Lot = dict[int, Fraction]  # the chance of each decision that has one
Region = list[int]  # for each point, the decisions that are still open, as bits
Costs = list[list[int]]  # by decision and point
Sheet = list[list[int]]  # lines of points; the decision never falls along a line, or from one to the next
Loads = tuple[int, ...]  # what some points add to each row of a scan
Seen = tuple[int, tuple[tuple[int, ...], ...]]  # a plan's point: its start, and its counts or labels
Open = dict[int, list[int]]  # the actions that are still open, at those points of a plan that have lost any
Kinds = tuple[tuple[int, bool, int], ...]  # by axis that is cut: its cuts, `missing` and direction
Values = tuple[Fraction, Fraction]  # of two continuous axes; with one, the second is 0
Function = dict[tuple[tuple[int, int], ...], Fraction]  # the coefficient of each product of powers of atoms
Powers = dict[tuple[int, int], int]  # the coefficient of each product of powers of two variables
MISSING = -1  # the rank of the label `missing`


@dataclass(frozen=True)
class Term:
    """constant + Σ rates[m, d] · P(decide d | measure m) + Σ maxima[j] · (the largest piece of maximum j)"""

    constant: Fraction
    rates: dict[tuple[int, int], Fraction]
    maxima: dict[int, Fraction]


@dataclass(frozen=True)
class Objective:
    """With `given` it is term / given, and speaks only of the strategies at which that is not 0/0."""

    name: str
    goal: str
    term: Term
    given: Term | None

    @property
    def cost(self) -> Term:
        return combined([(SIGNS[self.goal], self.term)])

    def worse_than(self, level: Fraction) -> Term:
        """Below 0 for a strategy that beats the level, and 0 for one that reaches it."""
        return combined([(1, self.cost), (-SIGNS[self.goal] * level, self.given or Term(ONE, {}, {}))])


@dataclass(frozen=True)
class Limit:
    """term / given is at most, or at least, the bound. That holds where both are 0."""

    name: str
    term: Term
    given: Term | None
    operator: str
    bound: Fraction

    @property
    def excess(self) -> Term:
        sign = SIGNS[self.operator]
        return combined([(sign, self.term), (-sign * self.bound, self.given or Term(ONE, {}, {}))])


@dataclass(frozen=True)
class Otherwise:
    """The decision at points that cannot occur, as far as the order allows it."""

    decision: int
    points: list[int]


@dataclass(frozen=True)
class Likelihoods:
    """`follows likelihoods`: by a ratio for each labelling of the axes `groups`, or with None by weights."""

    groups: list[int] | None


@dataclass(frozen=True)
class CutAxis:
    name: str
    labels: list[str]
    along: int  # the axis of X that gives its label
    positions: list[int]  # its label for each label of that axis
    direction: int


@dataclass(frozen=True)
class AtMostCuts:
    most: int
    axes: list[CutAxis]


@dataclass(frozen=True)
class Repeat:
    axis: int
    most: int
    batches: int
    sizes: list[int] | None  # None if the plan picks them, and remembers the counts of each batch
    forced: bool

    @property
    def axes(self) -> list[int]:
        return [self.axis]

    @cached_property
    def moves(self) -> list[int]:
        return sorted(set(self.sizes or range(1, self.most + 1)))

    @cached_property
    def tallies(self) -> list[tuple[int, ...]]:
        sizes = accumulate(self.sizes or [1] * self.most, initial=0)
        return [(size,) for size in islice(sizes, self.forced, None)]


@dataclass(frozen=True)
class Optionals:
    axes: list[int]
    after: list[list[int]]  # for each, the positions in `axes` of those that it waits for

    @property
    def moves(self) -> list[int]:
        return self.axes

    @cached_property
    def tallies(self) -> list[tuple[int, ...]]:
        sets = product((0, 1), repeat=len(self.axes))
        return [
            other for other in sets if all(other[b] for waits in compress(self.after, other) for b in waits)
        ]


@dataclass(frozen=True)
class Piece:
    """constant + Σ rates[t, d] · P(decide d | table t), at every value within the corners."""

    corners: list[Values]
    constant: Function
    rates: dict[tuple[int, int], Function]


@dataclass(frozen=True)
class Range:
    """A maximum over all the values of its pieces. The maximum's own pieces are these, at `listed` values."""

    axes: list[str]
    pieces: list[Piece]
    listed: list[Values]


@dataclass(frozen=True)
class Ranges:
    """A table has a function for each point, and under `repeat` another for one draw."""

    atoms: list[tuple[str, list[Function]]]
    tables: list[tuple[list[Function], list[Function]]]
    maxima: dict[int, Range]

    @cached_property
    def unchecked(self) -> list[int]:
        """The maxima that are no polynomials, and so beyond this checker."""
        plain: list[bool] = []

        def are_plain(functions: Iterable[Function]) -> bool:
            return all(plain[atom] for function in functions for term in function for atom, _ in term)

        plain.extend(
            name in ("first", "second", "()") and are_plain(operands) for name, operands in self.atoms
        )
        tables = [are_plain(entries + draws) for entries, draws in self.tables]
        return [
            j
            for j, covered in self.maxima.items()
            if not all(tables[t] for piece in covered.pieces for t, _ in piece.rates)
            or not all(are_plain([piece.constant, *piece.rates.values()]) for piece in covered.pieces)
        ]


@dataclass(frozen=True)
class Worst:
    """What a strategy's maximum over a range is claimed never to pass, and the square factors for rule 14."""

    bound: Fraction
    squares: dict[int, list[int]]


@dataclass(frozen=True)
class Task:
    """Minimize the costs in turn, while every excess is at most 0."""

    axes: dict[str, list[str]]
    decisions: list[str]
    measures: list[str]
    randomized: bool
    order: list[tuple[int, bool]]  # axes, and whether the decision increases along each
    maxima: list[list[Term]]
    objectives: list[Objective]
    limits: list[Limit]
    otherwise: Otherwise | None
    shape: Likelihoods | AtMostCuts | None
    continuous: int | None = None  # an axis whose other edges are claimed too, which is not checked here
    plan: Repeat | Optionals | None = None
    ranges: Ranges = Ranges([], [], {})

    @property
    def outcomes(self) -> int:
        """What a rate is of: a decision, or for a plan `tally * decisions + decision`."""
        return len(self.decisions) * (len(self.plan.tallies) if self.plan else 1)

    @property
    def points(self) -> int:
        return math.prod(map(len, self.axes.values()))


@dataclass(frozen=True)
class Tables:
    """p(x | measure m) is values[m][x] / totals[m]."""

    values: list[list[int]]
    totals: list[int]


@dataclass(frozen=True)
class Boxes:
    """Cuts in rising order, each an axis of the shape and the first rank above it; each box's decision."""

    cuts: list[tuple[int, int]]
    decisions: list[int]


@dataclass(frozen=True)
class Strategy:
    """Point x follows lots[choices[x]]. The first lots are the decisions themselves, each for certain."""

    lots: list[Lot]
    choices: list[int]
    boxes: list[Boxes]  # for each group, under `AtMostCuts`
    weights: dict[tuple[int, int], Fraction]  # by measure and decision, under `Likelihoods(None)`
    steps: dict[Seen, Lot] = field(default_factory=dict)  # all of a plan: the chances of its actions
    worst: dict[int, Worst] = field(default_factory=dict)  # by maximum


@dataclass(frozen=True)
class Claim:
    value: Fraction | None
    bound: Fraction | None


@dataclass(frozen=True)
class Checked:
    task: Task
    tables: Tables
    strategy: Strategy | None
    claims: list[Claim]


@dataclass(frozen=True)
class Layout:
    """Rules that differ only in where their cuts lie, and in their labelling: a decision for each box."""

    ranks: list[list[int]]  # for each cut, the rank of each point of the group
    ranges: list[tuple[int, int]]  # for each cut, the lowest and the highest rank that may be first above it
    follows: list[bool]  # whether it lies along the same ranks as the cut before, and so not below that
    missing: list[bool]  # whether those ranks have `MISSING`, which is then one more side
    labellings: list[tuple[int, ...]]


@dataclass(frozen=True)
class Group:
    """Points that share one rule. Every rule that the space allows there is in one of the layouts."""

    points: list[int]
    layouts: Iterable[Layout]


def combined(terms: Iterable[tuple[Fraction | int, Term]]) -> Term:
    """Σ weight · term."""
    constant = ZERO
    rates = dict[tuple[int, int], Fraction]()
    maxima = dict[int, Fraction]()
    for weight, term in terms:
        constant = added([constant, weight * term.constant])
        for cell, c in term.rates.items():
            rates[cell] = added([rates.get(cell, ZERO), weight * c])
        for j, c in term.maxima.items():
            maxima[j] = added([maxima.get(j, ZERO), weight * c])
    return Term(constant, rates, maxima)


def plus(term: Term, number: Fraction) -> Term:
    return Term(term.constant + number, term.rates, term.maxima)


def canonical(term: Term, task: Task) -> Term:
    """The same term with no part that is 0, and with each measure's least weight in the constant."""
    constant = term.constant
    rates = dict[tuple[int, int], Fraction]()
    for m in sorted({m for m, _ in term.rates}):
        row = [term.rates.get((m, d), ZERO) for d in range(task.outcomes)]
        constant += (least := min(row))
        rates |= {(m, d): c - least for d, c in enumerate(row) if c != least}
    return Term(constant, rates, {j: c for j, c in sorted(term.maxima.items()) if c})
