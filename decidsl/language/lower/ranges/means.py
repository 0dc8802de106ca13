"""`P` and `E` on a cell: terms that are linear in the strategy, with functions for coefficients."""

import math
import operator
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import reduce

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span
from decidsl.language.lower.arrays import at
from decidsl.language.lower.network import Distribution, Network
from decidsl.language.lower.ranges.cells import CellEvaluator, Functions, numbers_of
from decidsl.language.lower.ranges.distributions import Factors
from decidsl.language.resolve.names import Fixing
from decidsl.language.syntax import tree as s
from decidsl.model.functions import UNIT, Function
from decidsl.model.ranges import Linear, Table


class Means:
    """Lowers means on a cell. Equal tables are one object, in all the pieces of a spec."""

    def __init__(self, network: Network, lines: Sequence[s.Node], repeated: Collection[int]) -> None:
        self._network = network
        self._names = network.names
        self._factors = Factors(network, lines)
        self._repeated = set(repeated)
        self._hidden = min(network.observations)
        self._x = self._names.shape(network.observations)[self._hidden : -1]
        self._tables: dict[Hashable, Table] = {}
        self._functions = 0

    def chance(
        self, events: Sequence[Functions], axes: Iterable[int], cell: CellEvaluator, at: Span
    ) -> Function:
        """The probability of these events and of the fixed random labels. `axes` are the events'."""
        if not events and all(each.left.isdisjoint(cell.fixing) for each in self._needed((), cell)):
            return UNIT
        return self.total(events, axes, cell, at).constant

    def total(
        self, values: Sequence[Functions], axes: Iterable[int], cell: CellEvaluator, span: Span
    ) -> Linear:
        """The product of the values, summed with the weight of each labelling."""
        needed = self._needed(axes, cell)
        observations = self._network.observations
        seen = {each: self._factors.of(each, cell) for each in needed if each.axes & observations}
        hidden = [self._factors.of(each, cell) for each in needed if each not in seen]
        factors = [*map(numbers_of, values), *hidden]
        self._count_functions([*factors, *seen.values()], span, kept=False)
        weights = reduce(operator.mul, factors, np.full((1,) * self._names.dimensions, UNIT))
        lengths = np.broadcast_shapes((1,) * weights.ndim, *(factor.shape for factor in seen.values()))
        others = tuple(axis for axis in range(self._hidden) if lengths[axis] == 1)
        weights = weights.sum(axis=others, keepdims=True)
        terms = []
        for positions in np.ndindex(*lengths[: self._hidden]):
            case = dict(enumerate(positions))
            block = at(weights, case)
            if any(entry.terms for entry in block.flat):
                fixing = {**cell.fixing} | {axis: place for axis, place in case.items() if lengths[axis] > 1}
                terms.append(
                    self._term({each: at(factor, case) for each, factor in seen.items()}, block, fixing, span)
                )
        return Linear.sum(terms)

    def _needed(self, axes: Iterable[int], cell: CellEvaluator) -> list[Distribution]:
        """The distributions that a mean needs. One with every axis fixed cancels against the condition."""
        random = self._network.of.keys() & cell.fixing.keys()
        ancestry = self._network.ancestry(frozenset(axes) | random)
        known = {*cell.fixing, *cell.variables}
        return [each for each in (*ancestry.seen, *ancestry.hidden) if not each.axes <= known]

    def _term(
        self, seen: dict[Distribution, Functions], block: Functions, fixing: Fixing, span: Span
    ) -> Linear:
        if block.shape[-1] == 1:
            return Linear(Function.sum(reduce(operator.mul, seen.values(), block).flat))
        if block.size == block.shape[-1]:
            table = self._table(seen, None, fixing, span)
            return Linear(weights={(table, d): entry for d, entry in enumerate(block.flat) if entry.terms})
        columns = [(d, block[..., d : d + 1]) for d in range(block.shape[-1])]
        used = ((d, column) for d, column in columns if any(entry.terms for entry in column.flat))
        return Linear(weights={(self._table(seen, column, fixing, span), d): UNIT for d, column in used})

    def _table(
        self, seen: dict[Distribution, Functions], weights: Functions | None, fixing: Fixing, span: Span
    ) -> Table:
        draws = [factor for each, factor in seen.items() if self._repeated.intersection(each.left)]
        factors = [factor for each, factor in seen.items() if self._repeated.isdisjoint(each.left)]
        factors += [] if weights is None else [weights]
        fixed = sorted(self._network.observations.intersection(fixing))
        factors += [numbers_of(self._names.grid(axis) == fixing[axis]) for axis in fixed]
        key = len(draws), *((factor.shape, *factor.flat) for factor in (*draws, *factors))
        if key not in self._tables:
            self._count_functions([np.empty(self._x, dtype=bool)], span, kept=True)
            causes = frozenset().union(*(each.axes for each in seen), fixed)
            self._tables[key] = Table(
                self._on_x(factors),
                self._on_x(draws) if draws else (),
                weights is None,
                tuple(map(self._held, (*draws, *factors))),
                self._names.case({axis: place for axis, place in fixing.items() if axis in causes}),
            )
        return self._tables[key]

    def _held(self, factor: Functions) -> Functions:
        """With the dimensions that a measure's factor has."""
        held = self._names.held(sorted(self._network.observations))
        return factor.reshape([factor.shape[axis] for axis in held])

    def _on_x(self, factors: Sequence[Functions]) -> tuple[Function, ...]:
        product = reduce(operator.mul, factors, np.full((1,) * self._names.dimensions, UNIT))
        return tuple(np.broadcast_to(product.reshape(product.shape[self._hidden : -1]), self._x).flat)

    def _count_functions(self, arrays: Sequence[Functions], span: Span, *, kept: bool) -> None:
        count = max((math.prod(array.shape) for array in arrays), default=0)
        self._functions += count * kept
        ceilings.FUNCTIONS.check(max(self._functions, count), span)
