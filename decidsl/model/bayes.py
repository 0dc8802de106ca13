"""The Bayesian task: a loss for each measure and decision, and the cheapest decisions at each point."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.clock import checkpoint
from decidsl.base.frozen import frozen
from decidsl.model.expression import Expression, distinct
from decidsl.model.measures import FAINT, Measures
from decidsl.model.rationals import Floats, Indices, Integers, Mask, bits, dot, fraction

_BLUR = 1e-6  # far more than the logarithm of a number within the size limits can be off by
_FEW_PRODUCTS = 600  # up to here it is quicker to be exact at once than to filter in floats
_FEW_DECISIONS = 8  # past this, most weights in a row are alike, or most decisions are out of the running
_LONG = 1000  # bits from which a product takes far longer than a step of Python; a float holds so many
_ROUNDING = 2.0**-50  # of one float operation, with a margin of 8


@frozen(eq=False)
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
        """The losses for any weights, with a row for every measure. Their least go into the constant."""
        least = weights.min(axis=1, keepdims=True)
        weights = weights - least
        rows = np.flatnonzero((weights != 0).any(axis=1))
        constant += (least[:, 0] * measures.totals).sum()
        return Losses(measures, rows, weights[rows], constant, denominator)

    @staticmethod
    def of(measures: Measures, expression: Expression, decisions: int) -> "Losses":
        """The losses of a linear expression."""
        common, rows = integer_weights(expression.weights, measures.totals, [expression.constant])
        weights = np.zeros((len(measures), decisions), dtype=object)
        for m, (factor, row) in rows.items():
            weights[m] = [n and factor * n for n in row]
        return Losses.shifted(measures, weights, int(expression.constant * common), common)

    def total(self, sums: Integers) -> Fraction:
        """The cost of a partition, given its sums by measure and decision."""
        if self._products_are_slow:
            total = sum(map(_grouped_dot, self.weights.tolist(), sums[self.rows].tolist()))
        else:
            total = (self.weights * sums[self.rows]).sum()
        return fraction(self.constant + total, self.denominator)

    def exact(self, points: Indices) -> Integers:
        """The costs at these points, times the denominator."""
        is_short = bits(self.weights) + bits(self.measures.totals) + len(self.rows).bit_length() < 63
        return self.measures.combined(self.weights, self.rows, points, np.int64 if is_short else object)

    def preference(self) -> Indices:
        """Compares two decisions: 1 where the second surely costs less, -1 for the first, else 0."""
        logs = np.full((2, self.measures.points), -np.inf)
        for row, d, peak in zip(self.rows.tolist(), self.weights.argmax(axis=1), self._peaks, strict=True):
            if peak:
                logs[d] = np.logaddexp(logs[d], self.measures.logs(row) + math.log(peak))
        return np.asarray((logs[0] > logs[1] + _BLUR) * 1 - (logs[1] > logs[0] + _BLUR))

    def floats(self, points: Indices) -> Floats:
        """The costs in multiples of `unit`. They are off by at most `error`, and 0 only if truly so."""
        return self.measures.weighted(self._floats, self.rows, points)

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
            open_ = near[:, unsure]
            exact = (
                self._reduced(points[unsure], open_)
                if self._products_are_slow
                else self.exact(points[unsure])
            )
            cheapest[:, unsure] = open_ & (exact == np.where(open_, exact, exact.max(axis=0)).min(axis=0))
        return cheapest

    def _reduced(self, points: Indices, open_: Mask) -> Integers:
        """Each open decision's cost less that of the first. Only measures that tell the two apart count."""
        reduced = np.zeros(open_.shape, dtype=object)
        firsts = first(open_)
        for base in np.unique(firsts):
            with_base = open_ & (firsts == base)
            for d in np.flatnonzero(with_base.any(axis=1)):
                checkpoint()
                rows = np.flatnonzero(self.weights[:, d] != self.weights[:, base])
                at = np.flatnonzero(with_base[d])
                steps = self.weights[rows, d] - self.weights[rows, base]
                reduced[d, at] = dot(steps[None, :], self.measures.columns(points[at], self.rows[rows]))[0]
        return reduced

    @cached_property
    def _products_are_slow(self) -> bool:
        return (
            self.weights.shape[1] > _FEW_DECISIONS
            and max(bits(self.measures.totals), bits(self.weights)) > _LONG
        )

    @cached_property
    def _peaks(self) -> Integers:
        """Each row's largest weight on a probability."""
        peaks: Integers = self.weights.max(axis=1) * self.measures.totals[self.rows]
        return peaks

    @cached_property
    def _largest(self) -> int:
        return int(self._peaks.max(initial=1))

    @cached_property
    def _floats(self) -> Floats:
        tops = self.weights.max(axis=1, keepdims=True, initial=1)
        weights = self.weights
        if bits(tops) > _LONG:  # what is cut off is far below `FAINT`
            cuts = np.array([[max(0, top.bit_length() - _LONG)] for top in tops[:, 0]], dtype=object)
            tops, weights = tops >> cuts, weights >> cuts
        within = weights.astype(float) / tops.astype(float)
        shares = within * (self._peaks / self._largest).astype(float)[:, None]
        return np.where(self.weights > 0, np.maximum(shares, FAINT), 0.0)

    @cached_property
    def _alike(self) -> list[list[int]]:
        """The decisions, in groups that cost the same everywhere."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for decision, column in enumerate(self.weights.T.tolist()):
            groups.setdefault(tuple(column), []).append(decision)
        return list(groups.values())


def _grouped_dot(weights: list[int], numbers: list[int]) -> int:
    """A dot product, with one multiplication for each different weight."""
    sums: dict[int, int] = {}
    for weight, number in zip(weights, numbers, strict=True):
        sums[weight] = sums.get(weight, 0) + number
    return sum(weight * number for weight, number in sums.items())


def integer_weights(
    weights: Mapping[int, Sequence[Fraction]], totals: Integers, others: Iterable[Fraction]
) -> tuple[int, dict[int, tuple[int, list[int]]]]:
    """The weights over their measures' totals as integers, with the scale that makes them so.

    The scale is the least that also makes the `others` whole. A total may have many thousands of bits, so
    each measure's weights are one long factor times short ones.
    """
    units: dict[int, tuple[int, int]] = {}
    multiples = {}
    for m, row in weights.items():
        step, bottom, multiples[m] = _in_steps(row)
        shared = math.gcd(step, totals[m])
        units[m] = step // shared, bottom * (totals[m] // shared)
    scale = math.lcm(*{bottom for _, bottom in units.values()}, *(number.denominator for number in others))
    return scale, {m: (top * (scale // bottom), multiples[m]) for m, (top, bottom) in units.items()}


def _in_steps(row: Sequence[Fraction]) -> tuple[int, int, list[int]]:
    """The greatest fraction that divides each weight, in lowest terms, and the quotients."""
    ratios = {key: weight.as_integer_ratio() for key, weight in distinct(row).items()}
    bottom = math.lcm(*{denominator for _, denominator in ratios.values()})
    step = math.gcd(*{top for top, _ in ratios.values()}) or 1
    multiples = {key: top // step * (bottom // denominator) for key, (top, denominator) in ratios.items()}
    return step, bottom, list(map(multiples.__getitem__, map(id, row)))


def first(decisions: Mask) -> Indices:
    """The first marked decision at each point."""
    if decisions.shape[1] < 50 * len(decisions):
        return np.asarray(decisions.argmax(axis=0), dtype=np.int32)
    # For long rows this is several times faster than `argmax`.
    choice = np.zeros(decisions.shape[1], dtype=np.int32)
    seen = decisions[0].copy()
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
    losses = Losses.of(measures, expression, decisions)
    points = np.arange(measures.points)
    return losses.total(measures.sums(points, first(losses.cheapest(points)), decisions))
