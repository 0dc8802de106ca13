"""Measures that hold only their support, so that the work grows with the cases and not the groups."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from decidsl.model.measures import Measure, Measures, integer_kind, logarithms, quotients
from decidsl.model.rationals import Floats, Indices, Integers, Mask, times

if TYPE_CHECKING:
    from scipy import sparse


_MANY = 100  # fewer measures are sooner laid out whole


def measures_of(shape: tuple[int, ...], each: Sequence[Measure]) -> Measures:
    """The measures as a matrix, which is sparse if any of them is."""
    is_sparse = any(measure.support is not None for measure in each)
    return (SparseMeasures if is_sparse else Measures)(shape, each)


class SparseMeasures(Measures):
    """Only `floats` and `present` lay the whole matrix out."""

    def only(self, rows: Sequence[int]) -> Measures:
        return self if len(rows) == len(self) else measures_of(self.shape, [self.each[row] for row in rows])

    @cached_property
    def size(self) -> int:
        return sum(self.points if each.support is None else len(each.support) for each in self.each)

    def entries(self, row: int) -> tuple[Indices, Integers]:
        return self._entries[row]

    @cached_property
    def floats(self) -> Floats:
        table = np.zeros((len(self), self.points))
        for row, (points, numerators) in enumerate(self._entries):
            table[row, points] = quotients(numerators, self.totals[row : row + 1])
        return table

    @cached_property
    def present(self) -> Mask:
        table = np.zeros((len(self), self.points), dtype=bool)
        for row, (points, _) in enumerate(self._entries):
            table[row, points] = True
        return table

    @cached_property
    def anywhere(self) -> Mask:
        found = np.zeros(self.points, dtype=bool)
        for points, _ in self._entries:
            found[points] = True
        return found

    def logs(self, row: int) -> Floats:
        points, numerators = self._entries[row]
        logs = np.full(self.points, -np.inf)
        logs[points] = logarithms(numerators) - math.log(self.totals[row])
        return logs

    def columns(self, points: Indices, rows: Indices | None = None, kind: type = object) -> Integers:
        chosen = range(len(self)) if rows is None else rows.tolist()
        columns: Integers = np.zeros((len(chosen), len(points)), dtype=kind)
        for column, row in zip(columns, chosen, strict=True):
            support, numerators = self._entries[row]
            places = np.minimum(support.searchsorted(points), len(support) - 1)
            found = support[places] == points
            column[found] = numerators[places[found]]
        return columns

    def combined(self, weights: Integers, rows: Indices, points: Indices, kind: type) -> Integers:
        sums: Integers = np.zeros((weights.shape[1], self.points), dtype=kind)
        for row, row_weights in zip(rows.tolist(), weights.tolist(), strict=True):
            support, numerators = self._entries[row]
            for each_sum, weight in zip(sums, row_weights, strict=True):
                if weight:
                    each_sum[support] += numerators.astype(kind, copy=False) * weight
        return sums.take(points, axis=1)

    def sums(self, points: Indices, classes: Indices, count: int) -> Integers:
        everywhere = np.full(self.points, count, dtype=np.int32)
        everywhere[points] = classes
        sums: Integers = np.zeros((len(self), count + 1), dtype=integer_kind(max(self.totals)))
        for row_sums, (support, numerators) in zip(sums, self._entries, strict=True):
            np.add.at(row_sums, everywhere[support], numerators.astype(sums.dtype, copy=False))
        return sums[:, :count].astype(object)

    def weighted(self, weights: Floats, rows: Indices, points: Indices) -> Floats:
        if "floats" in vars(self) or len(self) < _MANY:
            return super().weighted(weights, rows, points)
        return np.asarray((self.float_rows()[rows].T @ weights).T[:, points])

    def float_rows(self) -> "sparse.csr_array":
        return self._float_rows

    @cached_property
    def _float_rows(self) -> "sparse.csr_array":
        from scipy import sparse

        supports = [support for support, _ in self._entries]
        values = [
            np.ones(1) if total == 1 else quotients(numerators, np.array([total], dtype=object))
            for (_, numerators), total in zip(self._entries, self.totals, strict=True)
        ]
        starts = np.cumsum([0, *map(len, supports)])
        return sparse.csr_array(
            (np.concatenate(values), np.concatenate(supports), starts), (len(self), self.points)
        )

    def mixed(self, choice: Indices, chances: Integers) -> Integers:
        if len(chances) * len(self) <= self.size:
            return super().mixed(choice, chances)
        return np.array(
            [numerators.astype(object) @ chances[choice[support]] for support, numerators in self._entries]
        )

    @cached_property
    def _entries(self) -> list[tuple[Indices, Integers]]:
        found: list[tuple[Indices, Integers]] = []
        for measure in self.each:
            if measure.total == 1 and measure.support is not None and len(measure.support) == 1:
                found.append((measure.support, np.ones(1, dtype=np.int64)))  # there may be thousands
                continue
            shape = self.shape if measure.support is None else measure.support.shape
            numerators = np.broadcast_to(reduce(times, measure.factors), shape).ravel()
            kept = np.flatnonzero(numerators)
            points = kept if measure.support is None else measure.support[kept]
            found.append((points, numerators[kept].astype(integer_kind(measure.total), copy=False)))
        return found
