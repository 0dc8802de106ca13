"""The distributions of a task, put together from their parts into a Bayesian network."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from graphlib import CycleError, TopologicalSorter

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Faults, Span, error, listed
from decidsl.base.frozen import frozen
from decidsl.language.lower.arrays import at, cells_of, first_case, product
from decidsl.language.lower.parts import Part
from decidsl.language.resolve.names import Fixing, Names
from decidsl.model.provenance import MANTISSA, RoundedFamily
from decidsl.model.rationals import Integers, Mask, common_denominator, fit, total

_AT_ONCE = 10**7  # cells of a mask to build in one piece, so that it takes at most 10 MB


@frozen(eq=False)
class Distribution:
    """p(left | parents) is numerators / totals.

    The totals vary only if the distribution involves an observation. They never vary with one, but for a
    group of cells, which every term then fixes.
    """

    left: frozenset[int]
    parents: frozenset[int]
    numerators: Integers
    totals: Integers
    cases: Integers | None  # if it was counted: the cases behind each cell, and those kept back
    held_out: Integers | None
    span: Span
    may_lack: bool = False  # whether it has no case at all for some labels of its parents

    @property
    def axes(self) -> frozenset[int]:
        return self.left | self.parents


@frozen(eq=False)
class Ancestry:
    """Some axes with all their ancestors, and the distributions of those."""

    axes: frozenset[int]
    not_random: frozenset[int]
    seen: tuple[Distribution, ...]  # those that involve an observation
    hidden: tuple[Distribution, ...]
    causes: tuple[int, ...]  # the hidden axes that `seen` involves


class Network:
    def __init__(self, names: Names, parts: Iterable[Part]) -> None:
        self.names = names
        self._unmerged = replace(names, cells=None)
        self.observations = frozenset(names.of_kind("observations"))
        groups: dict[frozenset[int], list[Part]] = {}
        self.rounded: list[RoundedFamily] = []
        self._notes: list[str] = []
        for part in parts:
            groups.setdefault(frozenset(part.heading.left), []).append(part)
            self.rounded += part.rounded
            self._notes += part.notes
        self.of: dict[int, Distribution] = {}
        faults = Faults()
        for group in groups.values():
            with faults.gather(group[0].heading.span):
                self._add(self._laid_out(group))
        faults.stop_if_any()
        self.distributions = self._parents_first()
        self._ancestries: dict[frozenset[int], Ancestry] = {}

    def ancestry(self, mentioned: frozenset[int]) -> Ancestry:
        """Every observation is a parent of the decision."""
        if mentioned not in self._ancestries:
            axes = set(mentioned)
            if self.names.decisions in axes:
                axes = (axes - {self.names.decisions}) | self.observations
            for distribution in reversed(self.distributions):
                if distribution.left & axes:
                    axes |= distribution.axes
            needed = [distribution for distribution in self.distributions if distribution.left & axes]
            seen = tuple(distribution for distribution in needed if distribution.axes & self.observations)
            hidden = tuple(distribution for distribution in needed if distribution not in seen)
            causes = tuple(sorted({axis for each in seen for axis in each.axes} - self.observations))
            found = Ancestry(frozenset(axes), frozenset(axes - self.of.keys()), seen, hidden, causes)
            self._ancestries[mentioned] = found
        return self._ancestries[mentioned]

    def possible(self, reaches: Sequence[tuple[Distribution, Mask]] = ()) -> Mask:
        """The points of X that some labelling of the hidden axes can produce, or some member of a set."""
        ancestry = self.ancestry(self.observations)
        supports = [
            reduce(np.logical_or, (reach for other, reach in reaches if other is each), each.numerators > 0)
            for each in ancestry.seen
            if not each.numerators.all()
        ]
        return self._over_points(_hold_for_some(supports, ancestry.causes, self.names.dimensions))

    def possible_given(self, kept: Sequence[int]) -> Mask:
        """Which labellings of these axes can occur together with some observation."""
        ancestry = self.ancestry(self.observations)
        supports = [each.numerators > 0 for each in ancestry.seen if not each.numerators.all()]
        others = [axis for axis in range(self.names.dimensions) if axis not in kept]
        return _hold_for_some(supports, others, self.names.dimensions)

    def cases_by_point(self) -> Integers | None:
        for each in self.distributions:
            if each.cases is not None and self.observations <= each.axes:
                return self._over_points(total(each.cases, tuple(each.axes - self.observations)))
        return None

    def cases_at(self, cases: Integers, fixing: Fixing) -> Integers:
        """The counts at the fixed labels. The cells of other labels are 0, or are left out of a support."""
        cases = at(cases, self.names.sliced(fixing))
        if self.names.cells and (support := self.names.support(fixing)) is not None:
            return cases.take(support, axis=self.names.cells.along)
        for number in self.names.merged & fixing.keys():
            cases = cases * (self.names.grid(number) == fixing[number])
        return cases

    def independence(self) -> list[str]:
        """What multiplying the observations' distributions assumes, in sentences."""
        listed = self.names.listed
        seen = [each for each in self.distributions if each.left & self.observations]
        notes = []
        earlier = set[int]()
        for each in seen:
            if apart := sorted(earlier - each.parents):
                given = f" given {listed(sorted(each.parents))}" if each.parents else ""
                verb = "is" if len(each.left) == 1 else "are"
                notes.append(
                    f"{listed(sorted(each.left))} {verb} assumed independent of {listed(apart)}{given}."
                )
            earlier |= each.left & self.observations
        parents = sorted({axis for each in seen for axis in each.parents})
        if notes and all(len(each.left) == 1 for each in seen) and not earlier.intersection(parents):
            given = f" given {listed(parents)}" if parents else ""
            return [f"{listed(sorted(earlier))} are assumed independent{given}."]
        return notes

    def rounding(self, irrational: Sequence[Span], *, of_tables: bool) -> list[str]:
        """What was integrated and what was rounded, in sentences. `irrational` are numbers in the goals."""
        families = [f"`{name}`" for name in dict.fromkeys(each.family for each in self.rounded if of_tables)]
        parts = [f"The {listed(families, len(families))} probabilities"] if families else []
        parts += dict.fromkeys(f"`{span.text}`" for span in irrational)
        verb = "are" if families or len(parts) > 1 else "is"
        notes = self._notes if families else []
        return (
            [*notes, f"{listed(parts)} {verb} rounded to {MANTISSA} bits; all else is exact."]
            if parts
            else []
        )

    def _over_points(self, array: Integers) -> Integers:
        return np.broadcast_to(array, self.names.shape(self.observations)).flatten()

    def _add(self, distribution: Distribution) -> None:
        for axis in sorted(distribution.left):
            if other := self.of.get(axis):
                message = (
                    f"`{self.names.axes[axis].name}` already has a distribution, on line {other.span.line}"
                )
                raise error(distribution.span, message, "an axis stands left of the bar in one distribution")
        self.of.update(dict.fromkeys(distribution.left, distribution))

    def _parents_first(self) -> list[Distribution]:
        needs = {
            each: [self.of[a] for a in sorted(each.parents) if a in self.of] for each in self.of.values()
        }
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as caught:
            circle = caught.args[1]
            axes = self.names.listed(sorted({axis for each in circle for axis in each.left}))
            last = max((each.span for each in circle), key=lambda span: span.start)
            hint = "give one of them a distribution that does not, or give them one together"
            raise error(last, f"the distributions of {axes} depend on each other", hint) from None

    def _laid_out(self, parts: Sequence[Part]) -> Distribution:
        if not self.names.merged.isdisjoint(parts[0].heading.left):
            return self._assemble(parts, self.names)
        whole = self._assemble(parts, self._unmerged)
        if self.names.merged.isdisjoint(whole.parents):
            return whole
        # Each cell gets a copy of its parents' row, so the cases behind it can no longer be counted.
        numerators = self.names.in_cells(whole.numerators, whole.span)
        return replace(whole, numerators=numerators, cases=None, held_out=None)

    def _assemble(self, parts: Sequence[Part], names: Names) -> Distribution:
        left = frozenset(parts[0].heading.left)
        span = parts[0].heading.span
        parents = frozenset(axis for part in parts for axis in (*part.heading.free, *part.heading.pinned))
        cells_of(map(names.grid, left | parents), span)
        shape = names.shape(left | parents)
        self._check_cover(parts)
        weights = _joined(parts, [part.weights for part in parts], shape)
        held = [part.held_out for part in parts if part.held_out is not None]
        # A part that leaves out an axis would have its cases counted once for each label.
        counted = len(held) == len(parts) and all(
            parents == {*p.heading.free, *p.heading.pinned} for p in parts
        )
        level = parents & self.observations if (left | parents) & self.observations else parents
        may_lack = any(part.may_lack for part in parts)
        if names.merged & left and names.merged & parents:
            numerators, totals = weights, _totals_by_group(weights, left, parents, names, span, may_lack)
        else:
            numerators, totals = _with_equal_totals(weights, tuple(left), tuple(level), span)
        if not counted:
            return Distribution(left, parents, numerators, totals, None, None, span, may_lack)
        return Distribution(
            left, parents, numerators, totals, weights, _joined(parts, held, shape), span, may_lack
        )

    def _check_cover(self, parts: Sequence[Part]) -> None:
        pinned = frozenset(axis for part in parts for axis in part.heading.pinned)
        owners = np.full(self._unmerged.shape(pinned), -1)
        subject = self.names.listed(parts[0].heading.left)
        for number, part in enumerate(parts):
            region = at(owners, part.heading.pinned)
            if (other := region.max()) >= 0:
                both = {**parts[other].heading.pinned, **part.heading.pinned}
                case = self.names.for_case(both)
                line = parts[other].heading.span.line
                message = f"the distribution of {subject}{case} is already given on line {line}"
                raise error(part.heading.span, message, "remove one of them")
            region[...] = number
        if owners.min() < 0:
            case = self.names.case_text(first_case(owners < 0, pinned))
            raise error(parts[-1].heading.span, f"{subject} has no distribution for {case}", "add that part")


def _joined(parts: Sequence[Part], arrays: Sequence[Integers], shape: Sequence[int]) -> Integers:
    joined = np.zeros(shape, dtype=np.result_type(*{array.dtype for array in arrays}))
    for part, array in zip(parts, arrays, strict=True):
        at(joined, part.heading.pinned)[...] = array
    return joined


def _totals_by_group(
    weights: Integers, left: frozenset[int], parents: frozenset[int], names: Names, span: Span, may_lack: bool
) -> Integers:
    """In each cell, the total for its labels of the merged axes that stand right of the bar."""
    assert names.cells
    along = names.cells.along
    given = sorted(names.merged & parents)
    lengths = [len(names.axes[number]) for number in given]
    groups = np.ravel_multi_index([names.cells.positions[number] for number in given], lengths)
    by_cell = np.moveaxis(total(weights, tuple(left - names.merged)), along, 0)
    ceilings.CELLS.check(math.prod(lengths) * by_cell[0].size, span)
    sums = np.zeros(
        (math.prod(lengths), *by_cell.shape[1:]), dtype=fit(by_cell, len(groups).bit_length()).dtype
    )
    np.add.at(sums, groups, by_cell)
    totals = np.moveaxis(sums, 0, along)
    if not totals.all() and not may_lack:
        index = np.unravel_index((totals == 0).argmax(), totals.shape)
        fixing = {number: int(index[number]) for number in parents - names.merged}
        fixing |= dict(zip(given, map(int, np.unravel_index(index[along], lengths)), strict=True))
        hint = "their distribution would be 0/0: add cases, or leave that label out"
        raise error(span, f"there are no cases for {names.case_text(fixing)}", hint)
    return totals.take(groups, axis=along)


def _with_equal_totals(
    weights: Integers, left: tuple[int, ...], level: tuple[int, ...], span: Span
) -> tuple[Integers, Integers]:
    """Numerators and totals, scaled so that the totals are the same along the `level` axes."""
    totals = total(weights, left)
    common = at(totals, dict.fromkeys(level, 0))
    if (totals == common).all():
        return weights, common
    shared = weights
    for axis in left:
        shared = np.gcd.reduce(shared, axis=axis, keepdims=True)
    shared = np.maximum(shared, 1)  # a batch of new cases may have none there
    weights = weights // shared
    totals = np.maximum(totals // shared, 1)
    common = common.astype(object)
    ceilings.TERMS.check(common.size, span)
    for index in np.ndindex(common.shape):
        case_totals = at(totals, {axis: i for axis, i in enumerate(index) if axis not in level})
        common[index] = common_denominator(case_totals.ravel().tolist(), weights.size, span)
    return fit(product(weights, common // totals, span)), common


def _hold_for_some(supports: Sequence[Mask], causes: Sequence[int], dimensions: int) -> Mask:
    """Where all the supports hold, for some labelling of the causes."""
    shape = np.broadcast_shapes((1,) * dimensions, *{support.shape for support in supports})
    wide = [axis for axis in causes if shape[axis] > 1]
    if wide and np.prod(shape, dtype=float) > _AT_ONCE:
        found = np.zeros((1,) * dimensions, dtype=bool)
        for position in range(shape[wide[0]]):
            found = found | _hold_for_some(
                [at(each, {wide[0]: position}) for each in supports], causes, dimensions
            )
            if found.all():
                break
        return found
    together = np.ones((1,) * dimensions, dtype=bool)
    for support in supports:
        together = together & support
    return np.asarray(together.any(axis=tuple(causes), keepdims=True))
