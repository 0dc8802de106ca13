"""`continuous`: the axis is cut at the edges that the caller asks for, and at those that events name."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Faults, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.data.families.reals import approximate
from decidsl.language.lower.axes import binned
from decidsl.language.lower.families import axes_with_density, reals_for, statement_of
from decidsl.language.lower.network import Network
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.resolver import Resolved
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis, size
from decidsl.model.continuous import Continuous, Density, Edges
from decidsl.model.rationals import Rationals
from decidsl.model.task import Task

_ORDERS = ("<", "<=", ">", ">=")
_BINS = "list the edges instead, as in `bins -5..5 step 0.1`"
# Each may need edges of its own, so X grows with the square of their number.
_OTHERS = ceilings.Ceiling(
    "labellings of the observations beside a continuous one",
    200,
    "give the other observations fewer labels, or list the edges with `bins`",
)
_FIRST_DIGITS = 30  # of the one edge that stands in until some are picked


@frozen(eq=False)
class Declaration:
    """The statements of the continuous observation. Until its edges are known, `line` has one at 0."""

    line: s.AxisLine
    families: Sequence[s.FamilyLine]


def find(lines: Sequence[s.Node]) -> tuple[Sequence[s.Node], Declaration | None]:
    """The statements with the continuous axis as a binned one, and its declaration.

    Where no distribution has a density, `continuous` is a label.
    """
    families = s.of_type(lines, s.FamilyLine)
    dense = axes_with_density(lines)
    declared = [
        line for line in s.of_type(lines, s.AxisLine) if line.name.text in dense and _is_continuous(line)
    ]
    if not declared:
        return lines, None
    first = declared[0]
    if others := [line for line in declared if line.name.text != first.name.text]:
        message = f"only one observation can be `continuous`, and `{first.name.text}` already is"
        raise error(others[0].span, message, _BINS)
    cut = replace(first, items=(s.Number(first.span, "0", Fraction(0)),), binned=True)
    if not any(isinstance(line, s.PlanLine) for line in lines):  # which is refused as a whole
        _check_uses(lines, first.name.text)
    found = Declaration(cut, [line for line in families if line.axis.text == first.name.text])
    return [cut if line is first else line for line in lines], found


def with_edges(
    found: Declaration, spec: Resolved, evaluator: Evaluator, edges: Edges
) -> tuple[Evaluator, Continuous]:
    names = evaluator.names
    line = found.line
    for family in filter(spec.faulty.__contains__, found.families):
        raise spec.faulty[family]
    number = names.numbers[line.name.text]
    others = size([names.axes[other] for other in names.of_kind("observations") if other != number])
    _OTHERS.check(others, line.span)
    cuts = (
        edge
        for statement in spec.lines
        if statement not in spec.faulty
        for edge in edges_in(statement, line.name.text, evaluator)
    )
    named = tuple(sorted(set(cuts)))
    axes = list(names.axes)
    axes[number] = replace(axes[number], continuous=True)
    continuous = Continuous(
        names.of_kind("observations").index(number),
        line.span,
        *_densities(found, spec, _on_axes(evaluator, axes, number, named or (Fraction(0),), line)),
        named,
    )
    chosen = sorted({*named, *edges}) or [_first_edge(continuous, found.families[0])]
    ceilings.POINTS.check(others * (len(chosen) + 1), line.span)
    return _on_axes(evaluator, axes, number, chosen, line), continuous


def edges_in(node: s.Node, name: str, evaluator: Evaluator) -> Iterator[Fraction]:
    """The numbers that the axis is compared with. Faulty ones are left for their statements to report."""
    kinds = Kinds(evaluator.names)
    for _, other in _comparisons(node, name):
        with suppress(SpecError):
            kinds.require(other, Need.VALUE)
            value = evaluator.value(other)
            yield from Rationals(value.known({}), value.denominator).fractions()


def _on_axes(
    evaluator: Evaluator, axes: Sequence[Axis], number: int, edges: Sequence[Fraction], line: s.AxisLine
) -> Evaluator:
    cut = binned(axes[number], Rationals.of(edges, line.span), line)
    return Evaluator(
        replace(evaluator.names, axes=(*axes[:number], cut, *axes[number + 1 :])), evaluator.values
    )


def _is_continuous(line: s.AxisLine) -> bool:
    words = [isinstance(item, s.Word) and item.text for item in line.items or ()]
    return line.kind == "observations" and not line.binned and words == ["continuous"]


def _comparisons(node: s.Node, name: str) -> Iterator[tuple[s.Node, s.Node]]:
    """Each mention of the axis as one side of an inequality, with the other side."""
    for inner in s.within(node):
        if isinstance(inner, s.Comparison) and inner.operator in _ORDERS:
            for side, _, other in inner.both_ways:
                if isinstance(side, s.Word) and side.text == name:
                    yield side, other


def _check_uses(lines: Sequence[s.Node], name: str) -> None:
    """Refuses any use of the axis whose meaning would change with its edges."""
    faults = Faults()
    defined = {line.name.text for line in lines if isinstance(line, s.LetLine | s.ParamLine)}
    for line in lines:
        if isinstance(line, s.AxisLine | s.TrendLine | s.ShapeLine | s.OtherwiseLine | s.Broken):
            continue
        node = line.head if isinstance(line, s.DataLine) else line
        sound: set[s.Node | None] = {side for side, _ in _comparisons(node, name)}
        if isinstance(line, s.FamilyLine):
            sound.update((line.axis, line.family))
        elif isinstance(line, s.PriorLine):
            sound.update(label for label, _ in line.entries)
        elif isinstance(line, s.LimitLine | s.ReportLine):
            sound.add(line.name)
        for word in s.words_in(node):
            if word.text == name and word not in sound:
                message = f"`{name}` is continuous, so it has no labels or values to use here"
                faults.add(error(word.span, message, f"compare it with a number by `<` or `>=`, or {_BINS}"))
        for call in s.within(node):
            if isinstance(call, s.Call) and call.name.text == "least" and "least" not in defined:
                message = f"`least` would change with the edges of `{name}`, which is continuous"
                faults.add(error(call.span, message, f"put its value in its place, or {_BINS}"))
    faults.stop_if_any()


def _densities(
    found: Declaration, spec: Resolved, evaluator: Evaluator
) -> tuple[tuple[str, ...], dict[tuple[str, ...], Density]]:
    """The axes that the density varies with, and the density in each case.

    A case that no statement covers, or that two do, is left for the network to report.
    """
    from decidsl.data.densities import density_of  # ball arithmetic is slow to load

    names = evaluator.names
    reals = reals_for(spec.lines, evaluator)
    statements = [statement_of(line, reals) for line in found.families]
    for word in (word for statement in statements for word in statement.true_values):
        message = f"the distribution of a continuous observation cannot use the true value of `{word.text}`"
        raise error(word.span, message, _BINS)
    parents = sorted({axis for each in statements for axis in (*each.heading.free, *each.heading.pinned)})
    ceilings.TERMS.check(math.prod(names.shape(parents)), found.families[0].span)
    densities = {}
    for case in names.labellings(parents):
        for each in (each for each in statements if each.heading.pinned.items() <= case.items()):
            if each.family.counts:
                message = f"`{found.line.name.text}` is continuous, and `{each.family.name}` has no density"
                raise error(each.line.family.span, message, _BINS)
            density = density_of(each.family, list(map(approximate, each.arguments(case))))
            if not density.spread:
                raise error(
                    each.line.span, "this distribution is too narrow or too wide to pick edges for", _BINS
                )
            densities[tuple(names.axes[number].labels[place] for number, place in case.items())] = density
    return tuple(names.axes[number].name for number in parents), densities


def _first_edge(continuous: Continuous, line: s.FamilyLine) -> Fraction:
    low, high = continuous.reach
    if low >= high:
        message = "these distributions lie so far apart that no edge can be worked out in all of them"
        raise error(
            line.span, message, "the states can be told apart for certain; check the arguments' units"
        )
    centres = [density.centre for density in continuous.densities.values()]
    middle = (min(centres) + max(centres)) / 2
    return numerals.rounded(middle if low < middle < high else (low + high) / 2, _FIRST_DIGITS)


def with_occurring(continuous: Continuous, network: Network) -> Continuous:
    """Notes the densities that can occur at each labelling of the other observations."""
    names = network.names
    observations = names.of_kind("observations")
    number = observations[continuous.axis]
    parents = [names.numbers[name] for name in continuous.parents]
    others = [axis for axis in observations if axis != number]
    kept = sorted({*parents, *others})
    occurs = np.broadcast_to(network.possible_given(kept), names.shape(kept))
    lines: dict[tuple[int, ...], set[Density]] = {
        tuple(case.values()): set() for case in names.labellings(others)
    }
    for index in np.argwhere(occurs).tolist():
        labels = tuple(names.axes[axis].labels[index[axis]] for axis in parents)
        lines[tuple(index[axis] for axis in others)].add(continuous.densities[labels])
    return replace(continuous, occurring=tuple(map(frozenset, lines.values())))


def check_denominators(task: Task) -> None:
    """Refuses a ratio whose weights do not show that its denominator is never negative."""
    for objective in task.objectives:
        if objective.ratio and objective.ratio.bottom.constant < 0:
            span = objective.quantity.span
            message = f"the denominator of `{span.text}` could be negative at some edges"
            raise error(span, message, f"write it with no probability subtracted, or {_BINS}")
