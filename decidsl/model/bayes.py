"""The Bayesian task: a loss for each measure and decision, and the cheapest decisions at each point."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.model.expression import Expression
from decidsl.model.measures import FAINT, Measures
from decidsl.model.rationals import Floats, Indices, Integers, Mask, bits, dot

_BLUR = 1e-6  # far more than the logarithm of a number within the size limits can be off by
_FEW_PRODUCTS = 600  # up to here it is quicker to be exact at once than to filter in floats
_ROUNDING = 2.0**-50  # of one float operation, with a margin of 8


@dataclass(frozen=True, eq=False)
class Losses:
    """A strategy costs (constant + Σ weights[i, d] · numerators of measure rows[i] given d) / denominator.

    Each row's least weight is 0. Arrays over points have a row for each decision.
    """

    measures: Measures
    rows: Indices
    weights: Integers
    constant: int
    denominator: int

    @staticmethod
    def shifted(measures: Measures, weights: Integers, constant: int, denominator: int) -> "Losses":
        """From any weights, with a row for every measure."""
        least = weights.min(axis=1, keepdims=True)
        weights = weights - least
        rows = np.flatnonzero((weights != 0).any(axis=1))
        constant += (least[:, 0] * measures.totals).sum()
        return Losses(measures, rows, weights[rows], constant, denominator)

    @staticmethod
    def of(measures: Measures, expression: Expression, decisions: int) -> "Losses":
        """From a linear expression."""
        common, rows = integer_weights(expression.weights, measures.totals, [expression.constant])
        weights = np.zeros((len(measures), decisions), dtype=object)
        for m, row in rows.items():
            weights[m] = row
        return Losses.shifted(measures, weights, int(expression.constant * common), common)

    def total(self, sums: Integers) -> Fraction:
        """The cost of a partition, given its sums by measure and decision."""
        return Fraction(self.constant + (self.weights * sums[self.rows]).sum(), self.denominator)

    def exact(self, points: Indices) -> Integers:
        """The costs at these points, times the denominator."""
        if bits(self.weights) + bits(self.measures.totals) + len(self.rows).bit_length() < 63:
            columns = self.measures.columns(points, self.rows, np.int64)
            return np.asarray(np.einsum("md,mx->dx", self.weights.astype(np.int64), columns))
        return dot(self.weights.T, self.measures.columns(points, self.rows))

    def preference(self) -> Indices:
        """Of two decisions: 1 where the second surely costs less, -1 where the first does, and else 0."""
        logs = np.full((2, self.measures.points), -np.inf)
        for row, weights in zip(self.rows.tolist(), self._per_probability.tolist(), strict=True):
            if weight := max(weights):
                d = weights.index(weight)
                logs[d] = np.logaddexp(logs[d], self.measures.logs(row) + math.log(weight))
        return np.asarray((logs[0] > logs[1] + _BLUR) * 1 - (logs[1] > logs[0] + _BLUR))

    def floats(self, points: Indices) -> Floats:
        """The costs in multiples of `unit`. They are off by at most `error`, and 0 only if truly so."""
        table = self.measures.floats
        if len(points) == self.measures.points:
            weights = np.zeros((len(table), self.weights.shape[1]))
            weights[self.rows] = self._floats
            return np.asarray(weights.T @ table)
        return np.asarray(self._floats.T @ table[np.ix_(self.rows, points)])

    def error(self, costs: Floats) -> Floats:
        # Sums of non-negative floats lose only a rounding a term.
        terms = len(self.rows) + 16
        return costs * (terms * _ROUNDING) + terms * 4 * FAINT

    @property
    def unit(self) -> Fraction:
        return Fraction(self._largest, self.denominator)

    def cheapest(self, points: Indices, allowed: Mask | None = None) -> Mask:
        """Exactly which allowed decisions cost least. Floats settle all but the near ties."""
        near = np.ones((self.weights.shape[1], len(points)), dtype=bool) if allowed is None else allowed
        unsure = np.arange(len(points))
        if self.weights.size * len(points) > _FEW_PRODUCTS:
            costs = self.floats(points)
            if allowed is not None:
                np.putmask(costs, ~allowed, np.inf)
            least = costs.min(axis=0)
            near = costs <= np.where(least > 0, least + 2 * self.error(least), 0)
            rivals = sum(near[alike].any(axis=0).astype(np.int32) for alike in self._alike)
            unsure = np.flatnonzero((rivals > 1) & (least > 0))
        cheapest = near.copy()
        if len(unsure):
            exact, open_ = self.exact(points[unsure]), near[:, unsure]
            cheapest[:, unsure] = open_ & (exact == np.where(open_, exact, exact.max(axis=0)).min(axis=0))
        return cheapest

    @cached_property
    def _per_probability(self) -> Integers:
        scaled: Integers = self.weights * self.measures.totals[self.rows, None]
        return scaled

    @cached_property
    def _largest(self) -> int:
        return int(self._per_probability.max(initial=1))

    @cached_property
    def _floats(self) -> Floats:
        shares = (self._per_probability / self._largest).astype(float)
        return np.where(self.weights > 0, np.maximum(shares, FAINT), 0.0)

    @cached_property
    def _alike(self) -> list[list[int]]:
        """The decisions, in groups that cost the same everywhere."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for decision, column in enumerate(self.weights.T.tolist()):
            groups.setdefault(tuple(column), []).append(decision)
        return list(groups.values())


def integer_weights(
    weights: Mapping[int, Sequence[Fraction]], totals: Integers, others: Iterable[Fraction]
) -> tuple[int, dict[int, list[int]]]:
    """The least scale that makes each weight over its measure's total whole, and the others too; and those.

    A total may have many thousands of bits, so it meets only one Fraction for each measure.
    """
    units, multiples = {}, {}
    for m, row in weights.items():
        ratios = [weight.as_integer_ratio() for weight in row]
        bottom = math.lcm(*{own for _, own in ratios})
        tops = [top * (bottom // own) for top, own in ratios]
        step = math.gcd(*tops) or 1
        units[m], multiples[m] = Fraction(step, bottom * totals[m]), [top // step for top in tops]
    scale = math.lcm(*{number.denominator for number in (*units.values(), *others)})
    factors = {m: unit.numerator * (scale // unit.denominator) for m, unit in units.items()}
    return scale, {m: [n and factors[m] * n for n in row] for m, row in multiples.items()}


def first(decisions: Mask) -> Indices:
    """The first marked decision at each point."""
    if decisions.shape[1] < 50 * len(decisions):
        return np.asarray(decisions.argmax(axis=0), dtype=np.int32)
    # For long rows this is several times faster than `argmax`.
    choice, seen = np.zeros(decisions.shape[1], dtype=np.int32), decisions[0].copy()
    for row in decisions[1:]:
        choice += ~seen
        seen |= row
    return choice


def last(decisions: Mask) -> Indices:
    return len(decisions) - 1 - first(decisions[::-1])


def cheapest(costs: Floats) -> tuple[Indices, Floats]:
    """In floats, the first of the cheapest decisions at each point, and its cost."""
    least = costs.min(axis=0)
    return np.minimum(first(costs == least), len(costs) - 1), least


def least_cost(measures: Measures, expression: Expression) -> Fraction:
    """The least value that any strategy gives a linear expression."""
    if not expression.weights:
        return expression.constant
    decisions = len(next(iter(expression.weights.values())))
    losses, points = Losses.of(measures, expression, decisions), np.arange(measures.points)
    return losses.total(measures.sums(points, first(losses.cheapest(points)), decisions))
