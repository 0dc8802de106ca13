"""From statements such as `x ~ normal(0, 1)` to parts of distributions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import SpecError, error
from decidsl.base.frozen import frozen
from decidsl.data.families import FAMILIES, Family, Values, exact, tables
from decidsl.data.families.exact import Site
from decidsl.data.families.reals import Real, apply
from decidsl.language.lower.parts import Part, placed
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.families import Argument, arguments_of
from decidsl.language.resolve.names import Fixing, Names
from decidsl.language.resolve.statements import Heading, heading_of, without_decisions
from decidsl.language.syntax import tree as s
from decidsl.model.provenance import RoundedFamily
from decidsl.model.rationals import check_size, fit

Arguments = tuple[Real, ...]


@frozen(eq=False)
class FamilyStatement:
    """A distribution's statement. The axes that its arguments vary with stand right of the heading's bar."""

    line: s.FamilyLine
    family: Family
    heading: Heading
    site: Site
    written: Sequence[Argument]
    true_values: Sequence[s.Word]  # the binned axes whose true values the arguments use
    by_label: frozenset[int]  # the axes whose labels they use
    reals: Reals

    @property
    def axis(self) -> int:
        return self.heading.left[0]

    @property
    def rounded(self) -> RoundedFamily:
        return RoundedFamily(self.family.name, self.line.axis.text, self.line.span.line)

    def arguments(self, fixing: Fixing) -> Arguments:
        """The arguments in one case, in the order and meaning of the family's parameters."""
        found = []
        at = self.line.span
        fixing = {**fixing, **self.heading.pinned}
        for argument in self.written:
            parameter = argument.parameter
            number = self.reals.at(argument.written, fixing)
            noun = f"the {parameter.reciprocal}" if argument.is_reciprocal else parameter.noun
            tables.check_argument(noun, parameter.values, number, at)
            found.append(apply("/", Fraction(1), number, at=at) if argument.is_reciprocal else number)
        tables.check_together(self.family, self.site, found)
        return tuple(found)


def axes_with_density(lines: Sequence[s.Node]) -> set[str]:
    """The names of the axes that some statement gives a distribution with a density."""
    known = (line for line in s.of_type(lines, s.FamilyLine) if line.family.text in FAMILIES)
    return {line.axis.text for line in known if not FAMILIES[line.family.text].counts}


def reals_for(lines: Sequence[s.Node], evaluator: Evaluator) -> Reals:
    """An evaluator in which each binned axis with a density has a true value."""
    names = evaluator.names
    dense = axes_with_density(lines)
    measured = (n for n, axis in enumerate(names.axes) if axis.name in dense and axis.edges is not None)
    return Reals(evaluator, frozenset(measured))


def statement_of(line: s.FamilyLine, reals: Reals) -> FamilyStatement:
    names = reals.evaluator.names
    written = arguments_of(line)
    head = heading_of(line.head, names)
    [number] = head.left
    true_values = [word for each in written for word in reals.true_values(each.written)]
    by_label = frozenset(axis for each in written for axis in reals.axes(each.written))
    used = by_label.union(map(names.axis, true_values))
    if number in used:
        raise error(line.span, f"the distribution of `{names.axes[number].name}` cannot depend on itself")
    free = sorted(used.union(head.free).difference(head.pinned))
    heading = without_decisions(Heading((number,), tuple(free), head.pinned, line.span), names)
    site = Site(names.axes[number], line.span)
    return FamilyStatement(
        line, FAMILIES[line.family.text], heading, site, written, true_values, by_label, reals
    )


def family_part(statement: FamilyStatement) -> Part:
    """The table of a statement that uses no true value."""
    names = statement.reals.evaluator.names
    heading = statement.heading
    family = statement.family
    site = statement.site
    ceilings.CELLS.check(cells := math.prod(names.shape(heading.axes)), site.at)
    ceilings.TERMS.check(cells // len(site.axis), site.at)
    if any(names.axes[axis].ranges for axis in heading.free):
        ceilings.FUNCTIONS.check(len(site.axis), site.at)
    cases = [_arguments_in(statement, case) for case in names.labellings(heading.free)]
    rows = None if family.rounded else _exact_rows(family, site, cases, cells)
    rounded = () if rows else (statement.rounded,)
    if not rows:
        rows = {}
        for arguments in dict.fromkeys(cases):
            try:
                rows[arguments] = row = tables.rounded_weights(family, site, arguments)
            except SpecError as caught:
                case = next(islice(names.labellings(heading.free), cases.index(arguments), None))
                raise _in_case(caught, case, names) from None
            check_size(max(row).bit_length(), cells, site.at)
    weights = np.zeros((len(cases), len(site.axis)), dtype=object)
    for weight, arguments in zip(weights, cases, strict=True):
        weight[: len(rows[arguments])] = rows[arguments]
    order = (*heading.free, *heading.left)
    weights = fit(weights).reshape([len(names.axes[number]) for number in order])
    return Part(heading, placed(weights, order, names), rounded=rounded, gapless=_gapless(statement, cases))


def _arguments_in(statement: FamilyStatement, case: Fixing) -> Arguments:
    """The arguments in one case. An error names the case if it lies in a range, which is not listed."""
    names = statement.reals.evaluator.names
    try:
        return statement.arguments(case)
    except SpecError as caught:
        if len(caught.diagnostics) == 1 and any(names.axes[number].ranges for number in case):
            raise _in_case(caught, case, names) from None
        raise


def _gapless(statement: FamilyStatement, cases: Sequence[Arguments]) -> frozenset[int]:
    """The axes that take a whole-number argument through every value from its least to its greatest."""
    found = frozenset[int]()
    names = statement.reals.evaluator.names
    for position, argument in enumerate(statement.written):
        if argument.parameter.values is Values.WHOLE:
            axes = statement.reals.axes(argument.written)
            taken = {value for case in cases if isinstance(value := case[position], Fraction)}
            if len(axes) == 1 and max(taken) - min(taken) + 1 == len(taken) == len(names.axes[min(axes)]):
                found |= axes
    return found


def _in_case(caught: SpecError, case: Fixing, names: Names) -> SpecError:
    """The same error, saying in which case it arose."""
    [fault] = caught.diagnostics
    continuous = [number for number in case if names.intervals(names.axes[number].name)]
    narrow = f"narrow the range of {names.listed(continuous)}" if continuous else None
    hint = "; or ".join(filter(None, [fault.hint, narrow])) or None
    message = f"for {names.case_text(case)}, {fault.message}" if case else fault.message
    return SpecError([replace(fault, message=message, hint=hint)])


def _exact_rows(
    family: Family, site: Site, cases: Sequence[Arguments], cells: int
) -> dict[Arguments, list[int]] | None:
    """The exact weights for each case. None unless all are rational, and short enough together."""
    rows = {}
    for arguments in dict.fromkeys(cases):
        row = tables.exact_weights(family, site, arguments)
        if row is None or not exact.fits(max(row).bit_length(), cells):
            return None
        check_size(max(row).bit_length(), cells, site.at)
        rows[arguments] = row
    return rows
