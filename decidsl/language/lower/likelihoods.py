"""The measures of a task: p(x | hidden labels), and those reweighted by an event or a value."""

import math
from collections.abc import Hashable
from dataclasses import replace
from functools import reduce

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.language.lower.arrays import at
from decidsl.language.lower.network import Ancestry, Distribution, Network
from decidsl.language.resolve.names import Fixing
from decidsl.model.measures import Measure, Measures, mass
from decidsl.model.rationals import Indices, Integers, Mask, total
from decidsl.model.rough import on_all_axes
from decidsl.model.sparse_measures import measures_of

_ALWAYS_SHOWN = 64  # up to this many labellings get a measure even if no term uses them


@frozen(eq=False)
class Likelihood:
    """The product of the distributions that involve observations, at one labelling of their causes.

    It is the measure's factors over `scale`. That sums to less than 1 if a hidden axis is left of
    a bar in them, or a random observation is fixed.
    """

    measure: Measure
    scale: int  # 0 if a batch of new cases has none with these labels


class Likelihoods:
    """Numbers each measure when a term first needs it."""

    def __init__(self, network: Network, span: Span) -> None:
        self._network = network
        self._names = network.names
        self._observations = sorted(network.observations)
        self._dimensions = slice(self._observations[0], self._observations[-1] + 1)
        self.shape = tuple(self._names.shape(self._observations)[self._dimensions])
        self.measures: list[Measure] = []
        self._likelihoods: dict[Hashable, Likelihood] = {}
        self._margins: dict[Hashable, Integers] = {}
        self._numbers: dict[Hashable, int] = {}
        self._size = 0  # of all the measures
        self._most = ceilings.TERMS.most
        self._most_size = ceilings.CELLS.most
        ancestry = network.ancestry(network.observations)
        axes = [*ancestry.causes, *sorted(ancestry.not_random & network.observations)]
        lengths = [len(self._names.axes[number]) for number in axes]
        if math.prod(lengths) <= min(_ALWAYS_SHOWN, self._most, self._most_size // math.prod(self.shape)):
            for case in self._names.labellings(axes):
                likelihood = self.given(ancestry, case)
                if likelihood.measure.total:
                    self.number(likelihood, span)

    def all(self) -> Measures:
        """The measures so far, on an X in which merged axes have the one dimension of the cells."""
        kept = [number - self._observations[0] for number in self._names.held(self._observations)]
        if len(kept) == len(self.shape):
            return measures_of(self.shape, self.measures)
        measures = [
            replace(each, factors=tuple(f.reshape([f.shape[i] for i in kept]) for f in each.factors))
            if each.support is None
            else each
            for each in self.measures
        ]
        return measures_of(tuple(self.shape[i] for i in kept), measures)

    def given(self, ancestry: Ancestry, fixing: Fixing) -> Likelihood:
        """The likelihood at a fixing of just the ancestry's causes and fixed observations."""
        key = ancestry.seen, *sorted(fixing.items())
        if key not in self._likelihoods:
            sliced = self._names.sliced(fixing)
            support = self._names.support(fixing)
            factors = [on_support(self._on_x(at(each.numerators, sliced)), support) for each in ancestry.seen]
            for number in self._network.observations.intersection(fixing) if support is None else ():
                factors.append(self._on_x(self._names.grid(number) == fixing[number]).astype(np.int64))
            # Totals that vary with the group are the same in all of its cells.
            within = fixing if support is None else {**sliced, self._observations[0]: int(support[:1].sum())}
            scale = math.prod([_entry(each.totals, within) for each in ancestry.seen])
            cases = [
                self._cases(each, each.cases, fixing) for each in ancestry.seen if each.cases is not None
            ]
            # Each distribution sums to its total, unless something left of its bar is fixed.
            whole = all(each.left.isdisjoint(fixing) for each in ancestry.seen)
            if whole and any(each.may_lack for each in ancestry.seen) and not mass(factors):
                scale = 0
            measure = Measure(
                tuple(factors),
                scale if whole else mass(factors),
                self._names.case(fixing),
                None,
                min(cases, default=None),
                support=support,
            )
            self._likelihoods[key] = Likelihood(measure, scale)
        return self._likelihoods[key]

    def number(self, likelihood: Likelihood, span: Span) -> int:
        if likelihood not in self._numbers:
            self._add(likelihood, likelihood.measure, span)
        return self._numbers[likelihood]

    def weighted(self, likelihood: Likelihood, weights: Integers, span: Span, name: str) -> int | None:
        """The measure of a likelihood times weights on X, which have no common divisor. None if it is 0."""
        weights = on_support(weights, likelihood.measure.support)
        for axis in range(weights.ndim):
            first = at(weights, {axis: 0})
            weights = first if (weights == first).all() else weights
        if (weights == 1).all():
            return self.number(likelihood, span)
        content = tuple(weights.ravel().tolist()) if weights.dtype == object else weights.tobytes()
        key = likelihood, weights.shape, content
        if key not in self._numbers:
            factors = (*likelihood.measure.factors, weights)
            if not (weight := mass(factors)):
                return None
            self._add(
                key,
                replace(likelihood.measure, factors=factors, total=weight, weighting=name, cases=None),
                span,
            )
        return self._numbers[key]

    def at_labels(self, fixing: Fixing, span: Span) -> int | None:
        """The measure that is sure of these labels of all the observations. None if X does not hold them."""
        key = tuple(map(fixing.__getitem__, self._observations))
        if key not in self._numbers:
            labels = dict(zip(self._observations, key, strict=True))
            if self._names.cells:
                tests = (self._on_x(self._names.grid(number) == at) for number, at in labels.items())
                support = np.flatnonzero(np.broadcast_to(reduce(np.logical_and, tests), self.shape))
            else:
                support = np.array([np.ravel_multi_index(key, self.shape)])
            if not len(support):
                return None
            ones = np.ones(len(support), dtype=np.int64)
            case = self._names.case(labels)
            self._add(key, Measure((ones,), len(ones), case, support=support, is_stateless=True), span)
        return self._numbers[key]

    def uniform(self, region: Mask, name: str, span: Span) -> int:
        """The measure that gives each point of a region of X the same probability."""
        key = "uniform", region.shape, region.tobytes()
        if key not in self._numbers:
            factors = on_all_axes(self.shape, (region.astype(np.int64),))
            self._add(key, Measure(factors, mass(factors), (), name, is_stateless=True), span)
        return self._numbers[key]

    def scenario(self, key: Hashable, measure: Measure, span: Span) -> int:
        """The number of a measure that a set of distributions gives."""
        if key not in self._numbers:
            self._add(key, measure, span)
        return self._numbers[key]

    def _add(self, key: Hashable, measure: Measure, span: Span) -> None:
        self._numbers[key] = len(self.measures)
        self.measures.append(measure)
        self._size += math.prod(self.shape) if measure.support is None else len(measure.support)
        if len(self.measures) > self._most or self._size > self._most_size:
            ceilings.TERMS.check(len(self.measures), span)
            ceilings.CELLS.check(self._size, span)

    def _cases(self, each: Distribution, cases: Integers, fixing: Fixing) -> int:
        """How many have these labels. They are added up for all labellings at once."""
        if self._names.cells:
            fixed = {axis: position for axis, position in fixing.items() if axis in each.axes}
            return int(total(self._network.cases_at(cases, fixed)).item())
        if (key := (each, *fixing)) not in self._margins:
            self._margins[key] = total(cases, tuple(set(range(cases.ndim)) - fixing.keys()))
        return _entry(self._margins[key], fixing)

    def _on_x(self, array: Integers) -> Integers:
        return array.reshape(array.shape[self._dimensions])


def on_support(array: Integers, support: Indices | None) -> Integers:
    """An array over X, which is then just the cells, as a factor of a measure with that support."""
    if support is None:
        return array
    return array.ravel()[support] if array.size > 1 else np.broadcast_to(array.ravel(), support.shape)


def _entry(array: Integers, fixing: Fixing) -> int:
    """Of an array that varies only with fixed axes."""
    return int(array.item(*[fixing[axis] if length > 1 else 0 for axis, length in enumerate(array.shape)]))
