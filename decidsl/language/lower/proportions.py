"""The counted cases behind a `P` or `E`, which `with confidence` and scoring on new cases need."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import numpy as np

from decidsl.language.lower.arrays import Value, at
from decidsl.language.lower.network import Distribution
from decidsl.language.lower.probability import Mean, Probabilities
from decidsl.model.expression import ONE, ZERO
from decidsl.model.rationals import Mask
from decidsl.model.task import Proportion


class Proportions:
    def __init__(self, probabilities: Probabilities) -> None:
        self._probabilities = probabilities
        self._network = probabilities.network
        self._names = probabilities.network.names

    def of(self, mean: Mean) -> Proportion | None:
        """The cases behind a mean, if all its chance comes from one counted distribution.

        A value that is no event is moved and scaled to lie from 0 to 1; see `extent`.
        """
        if self._probabilities.is_stateless(mean):
            return None
        ancestry = self._probabilities.ancestry_of(mean)
        fixing = mean.fixing
        varying = [each for each in (*ancestry.seen, *ancestry.hidden) if each.axes - fixing.keys()]
        if not varying or not self._network.observations <= ancestry.axes:
            return None
        if not mean.quantity.is_event and not self._is_tabled(mean.quantity):
            return None
        source = varying[0]
        prevalence = self._prevalence(mean, varying) if mean.quantity.is_event else None
        plain = len(varying) == 1 and not source.parents - fixing.keys()
        if source.cases is None or source.held_out is None or (not plain and prevalence is None):
            return None
        held_out = self._network.cases_at(source.held_out, fixing)
        cases = self._network.cases_at(source.cases, fixing) + held_out
        cells = np.nonzero(cases)
        sliced = self._names.sliced(fixing)
        first = min(self._network.observations)
        index = [
            np.full(len(cells[0]), fixing[a]) if a in sliced else cells[a] for a in range(cases.ndim - 1)
        ]

        if (support := self._names.support(fixing)) is not None:
            index[first] = support[index[first]]

        def by_row(truth: Mask) -> Mask:
            rows = truth[
                tuple(np.minimum(i, length - 1) for i, length in zip(index, truth.shape, strict=False))
            ]
            return np.broadcast_to(rows, (len(rows), len(self._names.axes[-1])))

        least, greatest = (int(end * mean.quantity.denominator) for end in self.extent(mean))
        event = by_row(mean.quantity.numerators)
        event = event if mean.quantity.is_event else event.astype(object) - least
        condition = reduce(
            np.logical_and, (by_row(e.numerators) for e in mean.conditions), np.ones(event.shape, dtype=bool)
        )
        kept = condition.any(axis=1)
        points = np.ravel_multi_index(index[first:], self._probabilities.likelihoods.shape)
        return Proportion(
            points[kept],
            cases[cells][kept],
            held_out[cells][kept],
            (event * condition)[kept],
            condition[kept],
            frozenset(self._names.axes[axis].name for axis in source.axes - fixing.keys()),
            self._flagged(mean),
            prevalence,
            max(greatest - least, 1),
            self._changes(mean),
        )

    def extent(self, mean: Mean) -> tuple[Fraction, Fraction]:
        """The least and the greatest value that any case could have."""
        if mean.quantity.is_event:
            return ZERO, ONE
        tops = at(mean.quantity.numerators, self._names.sliced(mean.fixing))
        bottom = mean.quantity.denominator
        return Fraction(int(tops.min()), bottom), Fraction(int(tops.max()), bottom)

    def by_state(self, mean: Mean) -> list[tuple[Fraction, Mean]]:
        """A mean over stated priors, as a weighted sum of means at each labelling. Empty if it is none."""
        ancestry = self._probabilities.ancestry_of(mean)
        free = [axis for axis in ancestry.causes if axis not in mean.fixing]
        is_stated = all(each.cases is None for each in ancestry.hidden)
        if (
            mean.conditions
            or not (free and is_stated)
            or any(each.left.intersection(free) for each in ancestry.seen)
        ):
            return []
        parts = []
        for case in self._names.labellings(free):
            truth = reduce(np.logical_and, (self._names.grid(a) == p for a, p in case.items()))
            share = replace(mean, quantity=Value(truth, 1, frozenset(free)))
            if weight := self._probabilities.expression(share).constant:
                parts.append((weight, replace(mean, fixing={**mean.fixing, **case})))
        return parts

    def is_stated(self, mean: Mean) -> bool:
        """Whether it depends on neither the decision nor any counted case."""
        ancestry = self._probabilities.ancestry_of(mean)
        return not ancestry.seen and all(each.cases is None for each in ancestry.hidden)

    def _is_tabled(self, quantity: Value) -> bool:
        """Whether its array has a number for every labelling, and not only for the cells that occur."""
        merged = [self._names.grid(n) for n in quantity.axes & self._names.merged]
        lengths = [len(self._names.axes[n]) for n in quantity.axes & self._names.merged]
        return not merged or (len(merged) == 1 and len(np.unique(merged[0])) == lengths[0])

    def _changes(self, mean: Mean) -> tuple[int, ...]:
        decisions = len(self._names.axes[-1])
        if not self._is_tabled(mean.quantity) or any(
            self._names.decisions in e.axes for e in mean.conditions
        ):
            return (2,) * (decisions - 1)
        tops = at(mean.quantity.numerators, self._names.sliced(mean.fixing))
        rows = np.broadcast_to(tops, (*tops.shape[:-1], decisions)).reshape(-1, decisions)
        rises, falls = (rows[:, 1:] > rows[:, :-1]).any(axis=0), (rows[:, 1:] < rows[:, :-1]).any(axis=0)
        return tuple((rises.astype(int) + falls).tolist())

    def _flagged(self, mean: Mean) -> Mask | None:
        decisions = self._names.decisions
        after = [event for event in mean.conditions if decisions in event.axes]
        if not after or decisions in mean.quantity.axes or any(len(event.axes) > 1 for event in after):
            return None
        return np.asarray(reduce(np.logical_and, (event.numerators.ravel() for event in after)))

    def _prevalence(self, mean: Mean, varying: Sequence[Distribution]) -> Fraction | None:
        """For a precision where each of two states has cases of its own, and their prior is stated."""
        fixed = mean.fixing.keys()
        state = mean.quantity.axes
        if len(varying) != 2 or any(event.axes != {self._names.decisions} for event in mean.conditions):
            return None
        source, prior = varying
        apart = source.parents - fixed == state and not source.left & fixed
        if not apart or prior.left - fixed != state or prior.parents - fixed or prior.cases is not None:
            return None
        truth = mean.quantity.numerators.ravel()
        if self._flagged(mean) is None or sorted(truth.tolist()) != [False, True]:
            return None
        chances = at(prior.numerators, self._names.sliced(mean.fixing)).ravel()
        return Fraction(int(chances[truth][0]), int(chances.sum(dtype=object)))
