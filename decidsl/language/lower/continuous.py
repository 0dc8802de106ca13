"""`continuous`: the axis is cut at the edges that the caller asks for, and at those that events name."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl import ceilings, numerals
from decidsl.data.laws import LAWS
from decidsl.diagnostics import Faults, SpecError, error
from decidsl.language.lower.axes import binned
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.resolver import Resolved
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis, size
from decidsl.model.continuous import Continuous, Density, Edges
from decidsl.model.rationals import Rationals

_ORDERS = ("<", "<=", ">", ">=")
_BINS = "list the edges instead, as in `bins -5..5 step 0.1`"
# Each may need edges of its own, so X grows with the square of their number.
_OTHERS = ceilings.Ceiling("labellings of the observations beside a continuous one", 200)
_FIRST_DIGITS = 30  # of the one edge that stands in until some are picked


@dataclass(frozen=True, eq=False)
class Found:
    """The statements of the continuous observation. Until its edges are known, `line` has one at 0."""

    line: s.AxisLine
    law: s.LawLine


def find(lines: Sequence[s.Node]) -> tuple[Sequence[s.Node], Found | None]:
    """The statements with that axis as a binned one. Where no law has a density, the word is a label."""
    laws = {
        line.axis.text: line
        for line in s.of_type(lines, s.LawLine)
        if line.law.text in LAWS and LAWS[line.law.text].density
    }
    own = [line for line in s.of_type(lines, s.AxisLine) if line.name.text in laws and _is_continuous(line)]
    if not own:
        return lines, None
    first = own[0]
    if others := [line for line in own if line.name.text != first.name.text]:
        message = f"only one observation can be `continuous`, and `{first.name.text}` already is"
        raise error(others[0].span, message, _BINS)
    cut = replace(first, items=(s.Number(first.span, "0", Fraction(0)),), binned=True)
    _check_uses(lines, first.name.text)
    return [cut if line is first else line for line in lines], Found(cut, laws[first.name.text])


def with_edges(
    found: Found, spec: Resolved, evaluator: Evaluator, edges: Edges
) -> tuple[Evaluator, Continuous]:
    names, line = evaluator.names, found.line
    if found.law in spec.faulty:
        raise spec.faulty[found.law]
    number = names.numbers[line.name.text]
    others = size([names.axes[other] for other in names.of_kind("observations") if other != number])
    _OTHERS.check(others, line.span)
    cuts = (
        edge
        for own in spec.lines
        if own not in spec.faulty
        for edge in edges_in(own, line.name.text, evaluator)
    )
    named = tuple(sorted(set(cuts)))
    axes = list(names.axes)
    axes[number] = replace(axes[number], continuous=True)
    continuous = Continuous(
        names.of_kind("observations").index(number),
        line.span,
        *_densities(found.law, _on_axes(evaluator, axes, number, named or (Fraction(0),), line)),
        named,
    )
    chosen = sorted({*named, *edges}) or [_first_edge(continuous, found.law)]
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
            for side, other in (inner.left, inner.right), (inner.right, inner.left):
                if isinstance(side, s.Word) and side.text == name:
                    yield side, other


def _check_uses(lines: Sequence[s.Node], name: str) -> None:
    """Whatever would mean another thing with other edges is an error."""
    faults = Faults()
    defined = {line.name.text for line in lines if isinstance(line, s.LetLine | s.ParamLine)}
    for line in lines:
        if isinstance(line, s.AxisLine | s.TrendLine | s.ShapeLine | s.OtherwiseLine | s.Broken):
            continue
        node = line.head if isinstance(line, s.DataLine) else line
        sound: set[s.Node | None] = {side for side, _ in _comparisons(node, name)}
        if isinstance(line, s.LawLine):
            sound.add(line.axis)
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
    line: s.LawLine, evaluator: Evaluator
) -> tuple[tuple[str, ...], dict[tuple[str, ...], Density]]:
    axes, density = evaluator.names.axes, LAWS[line.law.text].density
    assert density
    values = list(map(evaluator.value, line.arguments))
    parents = sorted({axis for value in values for axis in value.axes})
    shape = [len(axes[number]) for number in parents]
    ceilings.TERMS.check(math.prod(shape), line.span)
    densities = {}
    for positions in np.ndindex(*shape):
        fixing = dict(zip(parents, positions, strict=True))
        labels = tuple(axes[number].labels[position] for number, position in fixing.items())
        densities[labels] = density(*(value.number(fixing) for value in values))
    return tuple(axes[number].name for number in parents), densities


def _first_edge(continuous: Continuous, line: s.LawLine) -> Fraction:
    low, high = continuous.reach
    if low >= high and all(density.spread > 0 for density in continuous.densities.values()):
        message = "these laws lie so far apart that no edge has a probability that can be worked out in all"
        raise error(
            line.span, message, "the states can be told apart for certain; check the arguments' units"
        )
    return numerals.rounded((low + high) / 2, _FIRST_DIGITS)
