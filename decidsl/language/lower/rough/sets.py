"""From `around p(...) by SET` to a set for each row of that distribution."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Faults, error
from decidsl.base.frozen import frozen
from decidsl.language.lower.arrays import Value, at, first_case
from decidsl.language.lower.network import Distribution, Network
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Fixing, Names
from decidsl.language.resolve.statements import argument_names, heading_of
from decidsl.language.syntax import tree as s
from decidsl.model.distribution_sets import Band, Contamination, DistributionSet, Row, Shift, TotalVariation
from decidsl.model.rationals import Integers, Mask, fit


@frozen(eq=False)
class RoughDistribution:
    axis: int  # the intervention
    distribution: Distribution
    rows: Mapping[tuple[int, ...], DistributionSet]  # by the labels of its parents; new cases may lack some
    reach: Mask  # like the numerators: the cells that some member gives a probability


def rough_distributions(evaluator: Evaluator, network: Network) -> list[RoughDistribution]:
    faults = Faults()
    found = []
    for axis, around in evaluator.names.sets.items():
        with faults.gather(around.span):
            found.append(_SetReader(axis, around, evaluator, network).all())
    faults.stop_if_any()
    return found


def labellings(axes: frozenset[int], fixing: Fixing, names: Names) -> Iterator[dict[int, int]]:
    """Each labelling of these axes that agrees with the fixing."""
    for case in names.labellings(sorted(axes - fixing.keys())):
        yield {axis: case[axis] if axis in case else fixing[axis] for axis in sorted(axes)}


class _SetReader:
    def __init__(self, axis: int, around: s.Around, evaluator: Evaluator, network: Network) -> None:
        self._axis = axis
        self._around = around
        self._evaluator = evaluator
        self._names = evaluator.names
        self._distribution = self._stated(network)
        self._shape = self._names.shape(self._distribution.left)

    def all(self) -> RoughDistribution:
        names = self._names
        stated = self._distribution
        ceilings.TERMS.check(math.prod(names.shape(stated.parents)), self._around.span)
        axes = tuple(names.axes[axis] for axis in sorted(stated.left))
        reach = np.zeros(names.shape(stated.axes), dtype=bool)
        rows = {}
        for fixing in labellings(stated.parents, {}, names):
            nominal = np.broadcast_to(at(stated.numerators, fixing), self._shape).ravel().astype(object)
            if nominal.any():
                row = Row(names.axes[self._axis].name, axes, names.case(fixing), nominal)
                rows[tuple(fixing.values())] = cases = self._set(row, fixing)
                at(reach, fixing)[...] = (cases.centre > 0).reshape(self._shape)
        return RoughDistribution(self._axis, stated, rows, reach)

    def _stated(self, network: Network) -> Distribution:
        names = self._names
        head = self._around.head
        heading = heading_of(head, names)
        if (stated := network.of.get(heading.left[0])) is None:
            message = f"`{names.axes[heading.left[0]].name}` has no distribution for a set to lie around"
            raise error(head.span, message, "state one, as a table or a `prior`")
        if (stated.left, stated.parents) != (
            frozenset(heading.left),
            frozenset(heading.free),
        ) or heading.pinned:
            left, right = (
                ", ".join(names.axes[a].name for a in sorted(axes)) for axes in (stated.left, stated.parents)
            )
            whole = f"p({left} | {right})" if right else f"p({left})"
            hint = (
                f"write `around {whole}`"
                + "; an argument such as `if LABEL then 5% else 0` picks a row" * bool(heading.pinned)
            )
            raise error(head.span, f"the distribution on line {stated.span.line} is `{whole}`", hint)
        return stated

    def _set(self, row: Row, fixing: Fixing) -> DistributionSet:
        kind = self._around.kind.text
        if kind == "between":
            return self._band(row, fixing)
        [node] = self._around.arguments
        number = self._argument(node, self._evaluator, frozenset()).number(fixing)
        shown = f"{numerals.figure(number)}{self._names.for_case(fixing)}"
        if kind == "shift":
            if number < 0 or number.denominator != 1:
                hint = "it counts labels or bins, not the units of the axis"
                raise error(node.span, f"a shift is a whole number from 0 up, and this is {shown}", hint)
            return self._shift(row, int(number))
        if not 0 <= number <= 1:
            noun = "share" if kind == "contamination" else "distance"
            percent = f"did you mean `{numerals.figure(number)}%`?" if 1 < number <= 100 else None
            raise error(node.span, f"a {noun} lies between 0 and 1, and this is {shown}", percent)
        return Contamination(row, number) if kind == "contamination" else TotalVariation(row, number)

    def _shift(self, row: Row, steps: int) -> Shift:
        ordered = [place for place, axis in enumerate(row.axes) if axis.ordered]
        ordered = [place for place in ordered if row.axes[place].is_scale] or ordered
        if len(ordered) != 1:
            head = self._around.head.span.text
            message = (
                f"`shift` needs one ordered axis left of the bar, and `{head}` has {len(ordered) or 'none'}"
            )
            hint = "give that observation a table of its own" if ordered else "list its labels in their order"
            raise error(self._around.kind.span, message, hint)
        axis = row.axes[ordered[0]]
        along = axis.in_order()
        if axis.values is not None:  # a gauge errs to the neighbouring values, however they are listed
            along = along[np.argsort(axis.values.numerators[along], kind="stable")]
        cells = np.arange(len(row.nominal)).reshape(list(map(len, row.axes)))
        lines = np.moveaxis(cells, ordered[0], -1).reshape(-1, len(axis))[:, along]
        steps = min(steps, len(along) - 1)
        ceilings.CELLS.check(lines.size * (2 * steps + 1), self._around.span)
        return Shift(row, steps, lines)

    def _band(self, row: Row, fixing: Fixing) -> Band:
        stated = self._distribution
        nominal = Value(fit(row.nominal).reshape(self._shape), row.total, stated.left)
        names = argument_names(self._around, self._names)
        values = {s.NOMINAL: nominal, **self._evaluator.values}
        evaluator = Evaluator(names, values, rounded=self._evaluator.rounded)
        ends = [self._argument(node, evaluator, stated.left) for node in self._around.arguments]
        total = math.lcm(*(end.denominator for end in ends))
        low, high = (self._cells(end, fixing, total) for end in ends)
        if (low > high).any():
            cell = first_case((low > high).reshape(self._shape), stated.left)
            case = self._names.for_case({**fixing, **cell})
            raise error(
                self._around.span, f"this set is empty: its low end is above its high end{case}", "swap them"
            )
        for name, side, bounds in ("low", 1, low), ("high", -1, high):
            if side * (bounds.sum() - total) > 0:
                found = Fraction(int(bounds.sum()), total)
                shown = numerals.figure(found, numerals.apart(found, Fraction(1)))
                message = (
                    f"this set is empty: its {name} ends add up to {shown}{self._names.for_case(fixing)}"
                )
                raise error(self._around.span, message, "a distribution adds up to 1, so widen the bounds")
        return Band(row, low, high, total)

    def _cells(self, end: Value, fixing: Fixing, total: int) -> Integers:
        tops = np.broadcast_to(end.known(fixing), self._shape).ravel().astype(object)
        return np.asarray(np.clip(tops * (total // end.denominator), 0, total))

    def _argument(self, node: s.Node, evaluator: Evaluator, also: frozenset[int]) -> Value:
        value = evaluator.value(node)
        if others := sorted(value.axes - self._distribution.parents - also):
            which = "of" if also else "right of the bar in"
            hint = f"it may only vary with the axes {which} `{self._around.head.span.text}`"
            raise error(node.span, f"this varies with {self._names.listed(others)}", hint)
        return value
