"""The values that each quantifier covers, and the labels that stand for a continuous axis in a task."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Faults, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.lower.ranges.cells import CellEvaluator, on_cells
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Fixing, Names
from decidsl.language.resolve.resolver import Resolved
from decidsl.language.syntax import tree as s
from decidsl.model import regions
from decidsl.model.axes import Axis
from decidsl.model.expression import ZERO
from decidsl.model.functions import VARIABLES
from decidsl.model.rationals import Rationals
from decidsl.model.regions import Corners, Point

_FEW = 100  # named values; with more, solving picks those that matter


@frozen(eq=False)
class Domain:
    """A quantifier's continuous axes, and the closure of the values that its `where` selects."""

    axes: tuple[int, ...]
    tested: tuple[int, ...]  # the other axes in its `where`
    sets: Mapping[tuple[int, ...], Sequence[Corners]]  # by the labels of those
    listed: Sequence[Point]

    def sets_at(self, fixing: Fixing) -> Sequence[Corners]:
        return self.sets[tuple(fixing[axis] for axis in self.tested)]


def with_named_values(spec: Resolved, evaluator: Evaluator) -> Evaluator:
    """Makes a label of each value in a range that the spec names."""
    names = evaluator.names
    constants = Evaluator(Names(names.defined, names.used), evaluator.values)
    named = dict[int, set[Fraction]]()
    faults = Faults()
    for axis, node in _named(spec.lines, names):
        with suppress(SpecError):  # its statement reports that
            value = constants.checked_number(node)
            if any(low <= value <= high for low, high in names.axes[axis].ranges):
                named.setdefault(axis, set()).add(value)
            elif isinstance(node, s.Number):
                message = f"{node.span.text} is outside the range of `{names.axes[axis].name}`"
                faults.add(error(node.span, message, f"that is {names.axes[axis].ranges_text}"))
    faults.stop_if_any()
    axes = [
        replace(axis, named=axis.named.union(map(numerals.exact, named.get(number, ()))))
        for number, axis in enumerate(names.axes)
    ]
    return _with_labels(Evaluator(replace(names, axes=tuple(axes)), evaluator.values), named, spec)


def with_listed_values(spec: Resolved, evaluator: Evaluator) -> tuple[Evaluator, dict[s.Domain, Domain]]:
    """Makes labels of the corners and the middle of each quantifier's sets; gives the domains too."""
    names = evaluator.names
    faults = Faults()
    sound = (line for line in spec.lines if line not in spec.faulty)
    nodes = [node for line in sound for node in s.of_type(list(s.within(line)), s.Domain)]
    domains: dict[s.Domain, Domain] = {}
    values: dict[int, set[Fraction]] = {}
    for node in (node for node in nodes if any(names.intervals(word.text) for word in node.axes)):
        with faults.gather(node.span):
            domains[node] = domain = _domain(node, evaluator)
            for axis, coordinates in zip(domain.axes, zip(*domain.listed, strict=True), strict=False):
                values.setdefault(axis, set()).update(coordinates)
    faults.stop_if_any()
    return _with_labels(evaluator, values, spec), domains


def _domain(node: s.Domain, evaluator: Evaluator) -> Domain:
    names = evaluator.names
    reals = Reals(evaluator)
    axes = tuple(axis for axis in names.distinct_axes(node.axes) if names.axes[axis].ranges)
    tested = tuple(sorted(reals.axes(node.where).difference(axes))) if node.where else ()
    for other in (names.axes[axis].name for axis in tested if names.axes[axis].ranges):
        raise error(
            node.span, f"`{other}` is continuous, and not an axis of this quantifier", "name it here too"
        )
    ranges = [*(names.axes[axis].ranges for axis in axes), [(ZERO, ZERO)]]
    lengths = [len(names.axes[axis]) for axis in tested]
    ceilings.PARTS_OF_A_RANGE.check(len(ranges[0]) * len(ranges[1]) * math.prod(lengths), node.span)
    boxes = [regions.box(*sides) for sides in itertools.product(*ranges[:2])]

    def selected(fixing: Fixing) -> list[Corners]:
        def holds(corners: Corners) -> bool:
            cell = CellEvaluator(reals, dict(zip(axes, VARIABLES, strict=False)), fixing, corners)
            return node.where is None or bool(cell.value(node.where).item())

        return regions.outermost([corners for corners, true in on_cells(boxes, holds, node.span) if true])

    cases = itertools.product(*map(range, lengths))
    sets = {case: selected(dict(zip(tested, case, strict=True))) for case in cases}
    every = dict.fromkeys(itertools.chain(*sets.values()))
    if not every:
        raise error((node.where or node).span, f"no value of {names.listed(axes)} meets this condition")
    landmarks = (point for corners in every for point in (*corners, regions.centre(corners)))
    named = [[numerals.label_value(label) or ZERO for label in names.axes[axis].named] for axis in axes]
    pairs = (
        itertools.product(*named, *[[ZERO]] * (2 - len(axes))) if math.prod(map(len, named)) <= _FEW else ()
    )
    inside = (
        (first, second)
        for first, second in pairs
        if any(regions.contains(corners, (first, second)) for corners in every)
    )
    return Domain(axes, tested, sets, sorted({*landmarks, *inside}))


def _named(lines: Sequence[s.Node], names: Names) -> Iterator[tuple[int, s.Node]]:
    """Each continuous axis in an equation or before `in`, with what stands on the other side."""
    for node in (node for line in lines for node in s.within(line)):
        pairs: list[tuple[s.Node, s.Node]] = []
        if isinstance(node, s.Comparison) and node.operator in ("=", "!="):
            pairs = [(side, other) for side, _, other in node.both_ways]
        elif isinstance(node, s.Membership):
            pairs = [(node.axis, label) for label in node.labels]
        for side, other in pairs:
            with suppress(SpecError):
                if (axis := names.as_axis(side)) is not None and names.axes[axis].ranges:
                    yield axis, other


def _with_labels(evaluator: Evaluator, values: Mapping[int, set[Fraction]], spec: Resolved) -> Evaluator:
    def extended(axis: Axis, more: set[Fraction]) -> Axis:
        assert axis.values is not None
        rising = sorted(more.union(axis.values.fractions()))
        numbers = Rationals.of(rising, spec.names.defined[axis.name].span)
        return replace(axis, labels=tuple(map(numerals.exact, rising)), values=numbers)

    axes = [extended(axis, values[n]) if n in values else axis for n, axis in enumerate(evaluator.names.axes)]
    return Evaluator(replace(evaluator.names, axes=tuple(axes)), evaluator.values)
