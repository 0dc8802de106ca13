"""One stage of a task as rows in exact integers, and their Lagrangian relaxation: a Bayesian task."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Protocol

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.answer import Multipliers
from decidsl.model.bayes import Losses, integer_weights
from decidsl.model.expression import ONE, ZERO, Expression, Maximum, maxima_within
from decidsl.model.measures import Measures
from decidsl.model.rationals import Floats, Indices, Integers, fraction
from decidsl.model.strategy import Mixture, Strategy

Duals = Mapping[int, Fraction]  # a multiplier for each row; rows left out have 0


class Rated(Protocol):
    """What a strategy's rates are taken over: a rate for each measure and outcome."""

    @property
    def measures(self) -> Measures: ...

    @property
    def positions(self) -> Mapping[int, int]:
        """The row in `measures` of each of the task's measures that is in use."""

    @property
    def outcomes(self) -> int: ...


@frozen(eq=False)
class Row:
    """Σ weight · rate + Σ coefficient · epigraph variable ≤ budget (+ that of `owner`, for a piece).

    An epigraph variable is how far its maximum lies above the least that it could be. So nothing on the
    left is negative, and a limit such as `power >= 1 - 1e-12` has the small budget that it really has.
    """

    weights: Mapping[int, tuple[Fraction, ...]]
    uses: Mapping[int, Fraction]
    budget: Fraction
    owner: int | None
    constant: Fraction  # the term's own, for a program whose epigraph variables are the maxima themselves


class Program:
    """Minimize `cost` while every excess is at most 0.

    Row 0 is the cost, then come the excesses, then the pieces of each maximum, outer ones first.
    """

    def __init__(self, space: Rated, cost: Expression, excesses: Sequence[Expression]) -> None:
        self.measures, self.positions, self.outcomes = space.measures, space.positions, space.outcomes
        self.cost = cost
        self.excesses = tuple(excesses)
        self.maxima = maxima_within([cost, *excesses])
        numbers = {maximum: number for number, maximum in enumerate(self.maxima)}
        floors: dict[Maximum, Fraction] = {}

        def floor(term: Expression) -> Fraction:
            return (
                sum((c * floors[maximum] for maximum, c in term.maxima), term.constant)
                if term.parts
                else term.constant
            )

        def row(term: Expression, owner: Maximum | None = None) -> Row:
            weights = {space.positions[measure]: by_outcome for measure, by_outcome in term.weights.items()}
            uses = {numbers[maximum]: c for maximum, c in term.maxima}
            if owner is None:
                return Row(weights, uses, -floor(term), None, term.constant)
            budget = floors[owner] - lowest if (lowest := floor(term)) else floors[owner]
            return Row(weights, uses, budget, numbers[owner], term.constant)

        for maximum in reversed(self.maxima):
            floors[maximum] = max(map(floor, maximum.pieces))
        self.rows = [row(term) for term in (cost, *excesses)]
        self.limits = range(1, len(self.rows))
        self.pieces: list[range] = []
        for maximum in self.maxima:
            self.pieces.append(range(len(self.rows), len(self.rows) + len(maximum.pieces)))
            self.rows += [row(piece, maximum) for piece in maximum.pieces]
        self._scale_to_integers()

    def _scale_to_integers(self) -> None:
        """Finds `scales[r]`, which makes row r's coefficients on the numerators, 1 and the epigraphs whole.

        A row has a group of entries for its budget and for each measure. Each group shares a long factor.
        """
        totals, decisions = self.measures.totals, self.outcomes
        self.scales: list[int] = []
        cells: list[int] = []
        entries: list[int] = []
        factors, groups, starts = [], [0], [0]
        for row in self.rows:
            scale, weights = integer_weights(row.weights, totals, [row.budget, *row.uses.values()])
            budget = -row.budget.numerator * (scale // row.budget.denominator)
            for m, (factor, each) in {len(totals): (budget, [1]), **weights}.items():
                if any(each):
                    cells += [m * decisions + d for d, weight in enumerate(each) if weight]
                    entries += filter(None, each)
                    factors.append(factor)
                    groups.append(len(entries))
            self.scales.append(scale)
            starts.append(len(factors))
        self._places, self._groups, self._starts = np.array(cells), np.array(groups), np.array(starts)
        self._entries, self._factors = np.array(entries, dtype=object), np.array(factors, dtype=object)

    def values(self, sums: Integers, common: int = 1) -> Integers:
        """Each scaled row's rates less its budget, times `common`, for a strategy with these sums."""
        terms = self._entries * np.append(sums.ravel(), common)[self._places]
        groups = self._factors * np.add.reduceat(terms, self._groups[:-1])
        values: Integers = np.add.reduceat(groups, self._starts[:-1])
        return values

    def cost_of(self, choice: Indices) -> Fraction | None:
        """The cost of a deterministic strategy; None if it breaks a limit."""
        return self.cost_at(self.measures.sums(np.arange(len(choice)), choice, self.outcomes))

    def cost_of_mixture(self, mixture: Mixture) -> Fraction | None:
        """The cost of a randomized strategy; None if it breaks a limit."""
        sums, common = Strategy.mixing(self.outcomes, mixture).sums(self.measures)
        cost = self.cost_at(sums, common)
        return None if cost is None else cost / common

    def cost_at(self, sums: Integers, common: int = 1) -> Fraction | None:
        """The cost, times `common`, of a strategy with these sums; None if it breaks a limit."""
        values = self.values(sums, common)
        epigraphs: dict[int, Fraction] = {}

        def value(r: int) -> Fraction:
            uses = self.rows[r].uses
            return sum((c * epigraphs[j] for j, c in uses.items()), fraction(values[r], self.scales[r]))

        if (values[1 : self.limits.stop] > 0).any():
            return None
        for j in reversed(range(len(self.maxima))):
            epigraphs[j] = max(map(value, self.pieces[j]))
        return None if any(self.rows[r].uses and value(r) > 0 for r in self.limits) else value(0)

    def balanced(self, rough: Duals) -> Duals:
        """Valid multipliers near these: each maximum's pieces share exactly the weight that it is given."""
        duals = {r: y for r, y in rough.items() if y > 0 and r < self.limits.stop}
        owed = [ZERO] * len(self.maxima)

        def pass_on(rows: Duals) -> None:
            for r, y in rows.items():
                for j, coefficient in self.rows[r].uses.items():
                    owed[j] += y * coefficient

        pass_on(duals)
        for j, pieces in enumerate(self.pieces):
            if owed[j]:
                shares = {r: rough[r] for r in pieces if r in rough and rough[r] > 0}
                shares = shares or {r: ONE for r in pieces if not self.rows[r].budget}
                factor = owed[j] / sum(shares.values())
                shares = shares if factor == 1 else {r: share * factor for r, share in shares.items()}
                pass_on(shares)
                duals |= shares
        return duals

    def cost_alone(self) -> Duals:
        """Valid multipliers that leave out every limit."""
        return self.balanced({0: ONE})

    def exact_duals(self, duals: Floats) -> Duals:
        """Valid multipliers near these floats."""
        return self.balanced({int(r): Fraction(duals[r]) for r in np.flatnonzero(duals > 0)})

    def float_budgets(self) -> Floats:
        """The budget of each row, with 0 for the cost's."""
        return np.array([0.0, *(to_float(row.budget) for row in self.rows[1:])])

    def losses(self, duals: Duals) -> Losses:
        """The Bayesian task that balanced multipliers make."""
        measures = self.measures
        bottoms = {r: y.denominator * self.scales[r] for r, y in duals.items()}
        common = math.lcm(*bottoms.values())
        cells = np.zeros(len(measures) * self.outcomes + 1, dtype=object)
        for r, y in duals.items():
            low, high = self._starts[r : r + 2]
            factors = self._factors[low:high] * (y.numerator * (common // bottoms[r]))
            ends = self._groups[low : high + 1]
            span = slice(ends[0], ends[-1])
            cells[self._places[span]] += self._entries[span] * factors.repeat(ends[1:] - ends[:-1])
        return Losses.shifted(measures, cells[:-1].reshape(len(measures), -1), cells[-1], common)

    def multipliers(self, duals: Duals) -> Multipliers:
        """Balanced multipliers in the task's own terms."""
        maxima = {}
        for maximum, pieces in zip(self.maxima, self.pieces, strict=True):
            if shares := {r - pieces.start: duals[r] for r in pieces if r in duals}:
                weight = sum(shares.values())
                maxima[maximum] = {piece: share / weight for piece, share in shares.items()}
        return Multipliers(int(0 in duals), {r - 1: duals[r] for r in self.limits if r in duals}, maxima)

    def capping(self, before: "Program", duals: Duals) -> Duals:
        """The multipliers of the stage before, whose cost has become the last excess here."""
        rows = {0: self.limits.stop - 1} | {r: r for r in before.limits} | self.piece_rows(before)
        return {rows[r]: y for r, y in duals.items()}

    def piece_rows(self, other: "Program") -> dict[int, int]:
        """Maps the row of each piece in the other program to its row in this one."""
        starts = {maximum: pieces.start for maximum, pieces in zip(self.maxima, self.pieces, strict=True)}
        pairs = zip(other.maxima, other.pieces, strict=True)
        return {r: starts[maximum] + r - pieces.start for maximum, pieces in pairs for r in pieces}
