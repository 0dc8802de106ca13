"""`P` and `E` as linear functions of the distributions that a quantifier lets vary."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from fractions import Fraction

import numpy as np

from decidsl.base.diagnostics import SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.lower.network import Ancestry, Distribution
from decidsl.language.lower.probability import Mean, Probabilities
from decidsl.language.lower.rough.sets import RoughDistribution, labellings
from decidsl.language.resolve.names import Fixing
from decidsl.model.distribution_sets import DistributionSet, Part
from decidsl.model.expression import ONE, ZERO, Expression, combine
from decidsl.model.rationals import Integers, fit

Unknown = tuple[Hashable, DistributionSet]  # one row, under one quantifier
Varied = tuple[RoughDistribution, Hashable]  # a distribution, under one quantifier


@frozen(eq=False)
class RoughTerm:
    """`plain`, plus the parts of each row on the observations, plus Σ q(cell) · term for each prior's."""

    plain: Expression = field(default_factory=Expression)
    tables: Mapping[Unknown, Sequence[Part]] = field(default_factory=dict)
    priors: Mapping[Unknown, Sequence["RoughTerm"]] = field(default_factory=dict)

    @staticmethod
    def sum(terms: Sequence[tuple[Fraction, "RoughTerm"]]) -> "RoughTerm":
        tables: dict[Unknown, list[Part]] = {}
        priors: dict[Unknown, list[list[tuple[Fraction, RoughTerm]]]] = {}
        for factor, term in terms:
            for unknown, parts in term.tables.items():
                scaled = (replace(part, weights=tuple(factor * w for w in part.weights)) for part in parts)
                tables.setdefault(unknown, []).extend(scaled)
            for unknown, cells in term.priors.items():
                for summands, cell in zip(
                    priors.setdefault(unknown, [[] for _ in cells]), cells, strict=True
                ):
                    summands.append((factor, cell))
        return RoughTerm(
            combine((factor, term.plain) for factor, term in terms),
            {unknown: merged for unknown, parts in tables.items() if (merged := _merged(parts))},
            {unknown: list(map(RoughTerm.sum, cells)) for unknown, cells in priors.items()},
        )

    def unknowns(self) -> Iterator[Unknown]:
        """Each as often as it occurs."""
        yield from self.tables
        for unknown, cells in self.priors.items():
            yield unknown
            yield from (inner for cell in cells for inner in cell.unknowns())


class RoughMeans:
    def __init__(self, probabilities: Probabilities, rough: Sequence[RoughDistribution]) -> None:
        self._probabilities = probabilities
        self._rough = rough
        self._network = probabilities.network
        self._names = probabilities.network.names
        ones = np.ones((1,) * self._names.dimensions, dtype=np.int64)
        self._left_out = {
            each.distribution: replace(each.distribution, numerators=ones, totals=ones, cases=None)
            for each in rough
        }

    def term(self, mean: Mean, varied: Mapping[int, Hashable]) -> RoughTerm | None:
        """The mean, as linear in the varying distributions. None if it rests only on stated ones."""
        if self._probabilities.is_stateless(mean):
            return None
        ancestry = self._probabilities.ancestry_of(mean)
        tables, priors = (self._varied(each, mean, varied) for each in (ancestry.seen, ancestry.hidden))
        if not tables and not priors:
            return None
        for kind, found in ("observations", tables), ("priors", priors):
            if len(found) > 1:
                axes = self._names.listed([rough.axis for rough, _ in found])
                message = (
                    f"`{mean.span.text}` rests on two sets for {kind}, {axes}, so it is not linear in them"
                )
                raise error(mean.span, message, "fix one at `nominal`, or put one set around a joint table")
        self._check_conditions(mean, [*tables, *priors])
        self._check_values(mean, ancestry, [*tables, *priors])

        truths = [event.numerators for event in self._probabilities.all_of(mean.conditions, mean)]
        chance = self._probabilities.integral(mean, ancestry, truths, ONE).constant
        factors = [mean.quantity.numerators, *truths]
        scale = 1 / (chance * mean.quantity.denominator)
        if not priors:
            return self._of_table(mean, ancestry, factors, scale, tables[0])
        [(prior, quantifier)] = priors
        rows = {}
        for given in labellings(prior.distribution.parents, mean.fixing, self._names):
            sure = (
                self._sure_of(ancestry, prior.distribution, given | cell)
                for cell in labellings(prior.distribution.left, {}, self._names)
            )
            rows[quantifier, self._row(prior, given, mean)] = [
                self._of_table(mean, each, factors, scale, tables[0])
                if tables
                else RoughTerm(self._probabilities.integral(mean, each, factors, scale))
                for each in sure
            ]
        return RoughTerm(priors=rows)

    def _varied(
        self, distributions: Sequence[Distribution], mean: Mean, varied: Mapping[int, Hashable]
    ) -> list[Varied]:
        """The distributions that vary. One with every axis fixed cancels, as a prior in `error(a)`."""
        found = []
        for distribution in (each for each in distributions if not each.axes <= mean.fixing.keys()):
            sets = [each for each in self._rough if each.distribution is distribution]
            if sets and not any(each.axis in varied or each.axis in mean.fixing for each in sets):
                raise self._unfixed(mean, sets[0].axis)
            found += [
                (each, varied[each.axis])
                for each in sets
                if each.axis in varied and each.axis not in mean.fixing
            ]
        return found

    def _unfixed(self, mean: Mean, axis: int) -> SpecError:
        name = self._names.axes[axis].name
        text = mean.span.text
        hint = (
            f"write `max over {name} of {text}` for the worst case, or `for all {name}` after a limit; "
            f"for the stated distribution, put `{name} = nominal` in the condition"
        )
        return error(mean.span, f"`{text}` depends on `{name}`, which is not fixed here", hint)

    def _check_conditions(self, mean: Mean, varied: Sequence[Varied]) -> None:
        axes = frozenset(self._network.of.keys() & mean.fixing.keys()).union(
            *(e.axes for e in mean.conditions)
        )
        ancestry = self._network.ancestry(axes)
        for rough, _ in varied:
            if rough.distribution in (*ancestry.seen, *ancestry.hidden) or self._names.decisions in axes:
                name = self._names.axes[rough.axis].name
                message = f"`{name}` moves the probability of the condition in `{mean.span.text}`"
                hint = "the term must be linear; write `P(A | B) <= c` as `P(A and B) <= c * P(B)`"
                raise error(mean.span, message, hint)

    def _check_values(self, mean: Mean, ancestry: Ancestry, varied: Sequence[Varied]) -> None:
        """Raises unless the mean exists at the stated distributions, and all over the sets."""
        self._probabilities.expression(mean)
        for rough, _ in varied:
            reached = replace(rough.distribution, numerators=rough.reach.astype(np.int64))
            ancestry = _with(ancestry, rough.distribution, reached)
        self._probabilities.check_gaps(mean, ancestry)

    def _sure_of(self, ancestry: Ancestry, prior: Distribution, cell: Fixing) -> Ancestry:
        """The ancestry with all of a prior's probability on one cell."""
        numerators = np.zeros(self._names.shape(prior.axes), dtype=object)
        numerators[tuple(cell.get(axis, 0) for axis in range(numerators.ndim))] = int(prior.totals.flat[0])
        return _with(ancestry, prior, replace(prior, numerators=fit(numerators)))

    def _of_table(
        self, mean: Mean, ancestry: Ancestry, factors: Sequence[Integers], scale: Fraction, varied: Varied
    ) -> RoughTerm:
        rough, quantifier = varied
        table = rough.distribution
        names = self._names
        first = min(self._network.observations)
        on_x = sorted(table.left & self._network.observations)
        hidden = sorted(table.left - self._network.observations)
        ancestry = _with(ancestry, table, self._left_out[table])
        parts: dict[Unknown, list[Part]] = {}
        for fixing, likelihood, block in self._probabilities.blocks(mean, ancestry, factors):
            start = np.ravel_multi_index(
                [0, *map(fixing.__getitem__, hidden)], [1, *(len(names.axes[a]) for a in hidden)]
            )
            whole = Part(
                tuple(axis - first for axis in on_x), int(start) * math.prod(names.shape(on_x)), (), (), None
            )
            for given in labellings(table.parents, fixing, names):
                tests = (names.grid(axis) == given[axis] for axis in given if axis not in fixing)
                within = [test.reshape(test.shape[first:-1]).astype(np.int64) for test in tests]
                part = replace(whole, factors=(*likelihood.measure.factors, *within))
                found = _split(part, block, scale / likelihood.scale, mean.weighting)
                parts.setdefault((quantifier, self._row(rough, given, mean)), []).extend(found)
        return RoughTerm.sum([(ONE, RoughTerm(tables=parts))])

    def _row(self, rough: RoughDistribution, given: Fixing, mean: Mean) -> DistributionSet:
        if (found := rough.rows.get(tuple(given.values()))) is None:
            raise self._probabilities.impossible(replace(mean, fixing=given))
        return found


def _with(ancestry: Ancestry, old: Distribution, new: Distribution) -> Ancestry:
    seen, hidden = (
        tuple(new if each is old else each for each in part) for part in (ancestry.seen, ancestry.hidden)
    )
    return replace(ancestry, seen=seen, hidden=hidden)


def _split(part: Part, block: Integers, unit: Fraction, weighting: str) -> Iterator[Part]:
    """A block of costs by point and outcome, as parts whose factors are never negative."""
    constants = [int(factor.item()) for factor in part.factors if factor.size == 1]
    part = replace(part, factors=tuple(factor for factor in part.factors if factor.size > 1))
    unit *= math.prod(constants)
    columns = np.moveaxis(block.astype(object), -1, 0)
    yield replace(part, weights=tuple(unit * int(column.min()) for column in columns))
    for outcome, column in enumerate(columns):
        if (extra := column - column.min()).any():
            weights = tuple(unit if other == outcome else ZERO for other in range(len(columns)))
            yield replace(part, factors=(*part.factors, fit(extra)), weights=weights, weighting=weighting)


def _merged(parts: Sequence[Part]) -> list[Part]:
    """Adds up the parts that have equal factors. One with a single weight has it for every outcome."""
    found: dict[Hashable, Part] = {}
    for part in parts:
        key = part.start, *((factor.shape, tuple(factor.ravel().tolist())) for factor in part.factors)
        if other := found.get(key):
            sums = np.array(part.weights, dtype=object) + np.array(other.weights, dtype=object)
            part = replace(other, weights=tuple(sums.tolist()))
        found[key] = part
    return [part for part in found.values() if any(part.weights)]
