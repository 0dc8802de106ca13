"""Readings whose arguments use the true value of a binned axis, as one joint distribution."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import error
from decidsl.data.families import exact
from decidsl.language.lower.families import Arguments, FamilyStatement
from decidsl.language.lower.parts import Part, placed
from decidsl.language.resolve.intervals import check_discrete
from decidsl.language.resolve.names import Fixing, Names
from decidsl.language.resolve.statements import Heading
from decidsl.language.syntax import tree as s
from decidsl.model.rationals import check_size, fit

if TYPE_CHECKING:
    from decidsl.data.families.readings import Reading

_INTEGRALS = ceilings.Ceiling(
    "cells to integrate over a true value", 50_000, "use wider bins for the readings", "DECIDSL_MAX_INTEGRALS"
)


def readings_in(statements: Sequence[FamilyStatement]) -> set[int]:
    """The axes of which some part uses a true value."""
    return {each.axis for each in statements if each.true_values}


def joint_parts(
    statements: Sequence[FamilyStatement], lines: Sequence[s.Node]
) -> Iterator[tuple[s.Node, Part]]:
    """One part for all the readings of each true value, as they are not independent given its bin."""
    if not (readings := readings_in(statements)):
        return
    names = statements[0].reals.evaluator.names
    groups = dict[int, list[int]]()
    by_axis = {
        axis: [each for each in statements if each.axis == axis]
        for axis in {each.axis for each in statements}
    }
    for axis in sorted(readings):
        groups.setdefault(_measurand(by_axis[axis], readings, lines, names), []).append(axis)
    for number, axes in groups.items():
        part = _joint_part(by_axis[number], [by_axis[axis] for axis in axes], names)
        yield by_axis[axes[0]][0].line, part


def _measurand(
    statements: Sequence[FamilyStatement], readings: set[int], lines: Sequence[s.Node], names: Names
) -> int:
    """The axis whose true value a reading uses."""
    first, *others = (word for each in statements for word in each.true_values)
    name = statements[0].line.axis.text
    grid = f"give `{first.text}` a grid of values instead of bins"
    for other in (other for other in others if other.text != first.text):
        message = f"`{name}` can use only one true value, and already uses that of `{first.text}`"
        raise error(other.span, message, grid)
    if names.axis(first) in readings:
        message = f"`{first.text}` rests on a true value itself, and such a chain cannot be integrated"
        raise error(
            first.span, message, f"write the distribution of `{name}` from that value directly, or {grid}"
        )
    for line in (
        line for line in s.of_type(lines, s.RepeatLine) if name in (word.text for word in line.axes)
    ):
        message = f"draws of `{name}` share the true value of `{first.text}`, so they are not independent"
        raise error(line.span, message, grid)
    return names.axis(first)


def _joint_part(
    measurand: Sequence[FamilyStatement], readings: Sequence[Sequence[FamilyStatement]], names: Names
) -> Part:
    from decidsl.data.families.integrals import Measurand, joint_rows  # ball arithmetic is slow to load

    every = [each for reading in readings for each in reading]
    number = measurand[0].axis
    left = [reading[0].axis for reading in readings]
    span = every[0].line.span
    axis = names.axes[number]
    given = _given([*measurand, *every]) - {number}
    for each in (each for each in (*measurand, *every) if _given([each]).intersection(left)):
        message = f"this depends on a reading of `{axis.name}`, and the two cannot be integrated together"
        raise error(each.line.span, message, "leave that reading out of it")
    words = [s.Word(span, names.axes[given_axis].name) for given_axis in sorted(given)]
    check_discrete(words, f"the true value of `{axis.name}` cannot be integrated along it", names)
    assert axis.edges is not None
    edges = tuple(axis.edges.fractions())
    order = [*sorted(given), number, *left]
    shape = [len(names.axes[order_axis]) for order_axis in order]
    _INTEGRALS.check(math.prod(shape), span)
    by_bin = any(number in each.heading.pinned or number in each.by_label for each in every)
    bins = [range(n, n + 1) for n in range(len(edges) + 1)] if by_bin else [range(len(edges) + 1)]
    weights = np.zeros(shape, dtype=object)
    for case in names.labellings(sorted(given)):
        statement = _in_force(measurand, case, names)
        value = Measurand(axis.name, statement.family, _sound_arguments(statement, case), edges)
        for some in bins:
            fixing = {**case, number: some.start}
            found, places = zip(
                *(_reading(_in_force(parts, fixing, names), fixing) for parts in readings), strict=True
            )
            for position, row in zip(some, joint_rows(value, found, some), strict=True):
                check_size(max(row).bit_length(), weights.size, span)
                block = np.array(row, dtype=object).reshape(list(map(len, places)))
                weights[(*case.values(), position)][np.ix_(*places)] = block
        if axis.missing is not None:  # it never occurs, but its row needs a total
            weights[(*case.values(), axis.missing, *[0] * len(left))] = 1
    heading = Heading(tuple(left), tuple(sorted({*given, number})), {}, span)
    how = "are read from one" if len(left) > 1 else "is read from the"
    note = (
        f"{names.listed(left)} {how} true value of `{axis.name}`, which is integrated over each of its bins."
    )
    rounded = tuple(each.rounded for each in every)
    return Part(heading, placed(fit(weights), order, names), rounded=rounded, notes=(note,))


def _given(statements: Sequence[FamilyStatement]) -> set[int]:
    return {axis for each in statements for axis in (*each.heading.free, *each.heading.pinned)}


def _in_force(statements: Sequence[FamilyStatement], fixing: Fixing, names: Names) -> FamilyStatement:
    """The one part that covers a case."""
    found = [each for each in statements if each.heading.pinned.items() <= fixing.items()]
    if len(found) == 1:
        return found[0]
    name = statements[0].line.axis.text
    pinned = {n for each in statements for n in each.heading.pinned}
    case = names.for_case({number: fixing[number] for number in pinned})
    if found:
        message = f"the distribution of `{name}`{case} is already given on line {found[0].line.span.line}"
        raise error(found[1].line.span, message, "remove one of them")
    hint = "where a true value is used, every part must be written with `~`"
    raise error(statements[-1].line.span, f"`{name}` has no line with `~`{case}", hint)


def _sound_arguments(measurand: FamilyStatement, case: Fixing) -> Arguments:
    family = measurand.family
    arguments = measurand.arguments(case)
    line = measurand.line
    if family.counts:
        message = f"the true value of `{line.axis.text}` is used, and `{family.name}` has no density"
        raise error(line.family.span, message, "give each of its parts a distribution with a density")
    if family.name == "uniform" and not all(isinstance(end, Fraction) for end in arguments):
        message = f"the true value of `{line.axis.text}` is used, so these ends must be rational"
        raise error(line.span, message, "write them as decimals")
    return arguments


def _reading(statement: FamilyStatement, fixing: Fixing) -> tuple["Reading", Sequence[int]]:
    """The reading in one case, and the position of each of its bins on its axis."""
    from decidsl.data.families.readings import Reading

    family = statement.family
    site = statement.site
    arguments = statement.arguments(fixing)
    if site.axis.edges is not None:
        cuts = exact.cuts_of(site.axis) if family.counts else site.axis.edges.fractions()
        return Reading(family, arguments, tuple(cuts), site.at), range(len(cuts) + 1)
    counts = family.function(
        [argument if isinstance(argument, Fraction) else 0 for argument in arguments]
    ).counts or range(1)
    places = exact.positions_of(site, counts)
    return Reading(family, arguments, tuple(counts[1:]), site.at), places
