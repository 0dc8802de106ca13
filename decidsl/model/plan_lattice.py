"""Backward induction for batches whose sizes are to be picked, without the points of any plan.

The best action after some draws rests only on their counts, and on the number of batches. Those are a *cell*.
The value of a batch is that of its last draw, carried back one draw at a time. Values may be floats or exact.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decidsl.base.frozen import frozen
from decidsl.model.bayes import integer_weights
from decidsl.model.expression import Expression
from decidsl.model.measures import Measure
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Plans, Repeat
from decidsl.model.rationals import Indices, Integers

Values = NDArray[Any]  # by cell, and perhaps by what lies ahead
Stopping = Callable[[int, int], Values]  # for a layer and a size: the cost of one path, by decision and cell
FirstLook = Callable[[Values, Values], Values]  # from the costs of stopping and going on, their least sum


@frozen(eq=False)
class Table:
    """The least cost of going on from each start, for each choice of the sizes that are picked at first."""

    totals: Indices  # by choice and batch: the draws so far
    costs: Values  # by start and choice
    going: Mapping[tuple[int, int], Values]  # for chosen sizes, by layer and size: by cell and next size - 1


class Lattice:
    def __init__(self, plans: Plans) -> None:
        assert isinstance(plans.form, Repeat)
        self.plans = plans
        self._most = plans.form.most
        self._layers = plans.form.batches
        counts = plans.counts
        self._children = []  # by size: by result of one more draw, and by cell
        for size in range(self._most):
            start, place = self.cells(size)
            results = (
                counts.added(size, place, 1, np.full_like(place, one)) for one in range(counts.widths[1])
            )
            self._children.append([start * counts.widths[size + 1] + ranks for ranks in results])

    @cached_property
    def orders(self) -> list[Integers]:
        """How many sequences of draws give each count, by size and place."""
        return list(map(self.plans.counts.orders, range(self._most + 1)))

    def cells(self, size: int) -> tuple[Indices, Indices]:
        """The start and the place of each."""
        width = self.plans.counts.widths[size]
        return np.divmod(np.arange(self.plans.starts * width), width)

    def counts(self, size: int) -> tuple[Indices, Indices]:
        """The start and the counts of each cell."""
        start, place = self.cells(size)
        return start, self.plans.counts.at(np.full_like(place, size), place)

    def table(
        self, stopping: Stopping, orders: Sequence[Values], first_look: FirstLook | None = None
    ) -> Table:
        """Runs the backward induction. `first_look` is for fixed batches with one start."""
        is_fixed = self.plans.is_fixed
        ahead: dict[int, Values] = {}  # by layer: the cost of going on, by cell and choice
        totals: dict[int, Indices] = {}  # and those choices
        going = {}
        firsts = []
        for size in range(self._most, 0, -1):
            ahead = {
                layer: reduce(np.add, map(values.__getitem__, self._children[size]))
                for layer, values in ahead.items()
            }
            for layer in range(1, min(size, self._layers) + 1):
                if is_fixed and layer < self._layers and layer not in ahead:
                    continue
                stops = stopping(layer, size)
                values = stops.min(axis=0)[:, None]
                choices = np.array([[size]])
                if layer in ahead and is_fixed:
                    values = np.minimum(values, ahead[layer])
                    choices = np.column_stack([np.full(len(totals[layer]), size), totals[layer]])
                elif layer in ahead:
                    values = np.minimum(values, ahead[layer].min(axis=1, keepdims=True))
                    going[layer, size] = ahead[layer]
                if layer > 1:
                    ahead[layer - 1] = np.hstack([values, ahead.get(layer - 1, values[:, :0])])
                    totals[layer - 1] = np.vstack([choices, totals.get(layer - 1, choices[:0])])
                elif first_look:
                    firsts.append(
                        (choices, first_look(stops * orders[size], ahead[1] * orders[size][:, None])[None])
                    )
                else:
                    firsts.append(
                        (choices, orders[size] @ values.reshape(self.plans.starts, -1, values.shape[1]))
                    )
        choices_each, costs = zip(*firsts[::-1], strict=True)
        return Table(np.vstack(choices_each), np.hstack(costs), going)


def least_cost(plans: Plans, measures: Sequence[Measure], expression: Expression) -> Fraction:
    """The least value that any plan gives a linear expression."""
    if not expression.weights:
        return expression.constant
    paths = PathLikelihoods(plans, [measures[m] for m in expression.weights])
    scale, rows = integer_weights(dict(enumerate(expression.weights.values())), paths.totals, [])
    weights = np.array([[factor * n for n in row] for factor, row in rows.values()], dtype=object)
    if plans.is_listed:
        return expression.constant + Fraction(paths.cheapest(list(rows), weights)[0], scale)
    lattice = Lattice(plans)
    by_tally = weights.reshape(len(rows), -1, plans.decisions)

    def stopping(layer: int, size: int) -> Values:
        chances = paths.at_counts(*lattice.counts(size), np.array(list(rows))[:, None])
        return np.asarray(by_tally[:, plans.tally_at(layer, size)].T @ chances)

    costs = lattice.table(stopping, lattice.orders).costs
    least = np.minimum(costs, stopping(0, 0).min(axis=0)[:, None]).sum(axis=0).min()
    return expression.constant + Fraction(least, scale)
