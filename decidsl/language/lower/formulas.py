"""Tables that a formula fills: `table loss(k, d) = VALUE` and `counts p(x | k) = VALUE`."""

import math
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import error
from decidsl.data.families.reals import binary
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.parts import Part, check_sums, require_cases
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.intervals import check_discrete
from decidsl.language.resolve.names import Names
from decidsl.language.resolve.statements import Heading, heading_of
from decidsl.language.syntax import tree as s
from decidsl.model.provenance import RoundedFamily
from decidsl.model.rationals import Rationals, fit


def formula_table(line: s.TableLine, evaluator: Evaluator) -> Value:
    """The formula in each cell of the table."""
    names = evaluator.names
    formula = _formula(line)
    heading = heading_of(line.head, names)
    value = evaluator.value(formula)
    _check_axes(line, heading, value.axes, names)
    arrays.cells_of(map(names.grid, heading.axes), line.span)
    numerators = np.broadcast_to(value.known(heading.pinned), names.shape(heading.axes))
    return Value(numerators.copy(), value.denominator, frozenset(heading.axes))


def formula_part(line: s.TableLine, evaluator: Evaluator) -> Part:
    """The part that a formula gives. Its numbers are weights, and never count as cases."""
    names = evaluator.names
    reals = Reals(evaluator)
    heading = heading_of(line.head, names)
    value, rounded = (
        (formula_table(line, evaluator), False) if reals.is_rational(_formula(line)) else _real(line, reals)
    )
    if (negative := value.numerators < 0).any():
        case = names.case_text({**arrays.first_case(negative, heading.axes), **heading.pinned})
        noun = "count" if line.counts else "probability"
        raise error(_formula(line).span, f"a {noun} cannot be negative, and this is for {case}")
    if not line.counts:
        check_sums(value, heading, names)
    part = require_cases(Part(heading, value.numerators), names, "the counts")
    rounded_family = RoundedFamily(
        line.head.span.text, ", ".join(axis.text for axis in line.head.axes), line.span.line
    )
    return replace(part, rounded=(rounded_family,)) if rounded else part


def _real(line: s.TableLine, reals: Reals) -> tuple[Value, bool]:
    """The table of a formula that may be irrational, and whether it had to be rounded."""
    names = reals.evaluator.names
    formula = _formula(line)
    heading = heading_of(line.head, names)
    _check_axes(line, heading, reals.axes(formula), names)
    ceilings.TERMS.check(math.prod(shape := names.shape(heading.axes)), line.span)
    numbers = [
        reals.at(formula, {**case, **heading.pinned}) for case in names.labellings(sorted(heading.axes))
    ]
    cells = Rationals.of([binary(number) for number in numbers], line.span)
    value = Value(fit(cells.numerators).reshape(shape), cells.denominator)
    return value, not all(isinstance(number, Fraction) for number in numbers)


def _formula(line: s.TableLine) -> s.Node:
    assert isinstance(line.body, s.Formula)
    return line.body.value


def _check_axes(line: s.TableLine, heading: Heading, used: Collection[int], names: Names) -> None:
    if others := sorted(set(used).difference(heading.axes, heading.pinned)):
        words = [s.Word(_formula(line).span, names.axes[number].name) for number in others]
        check_discrete(words, "no table can lie along it", names)
        message = f"this varies with {names.listed(others)}, which `{line.head.span.text}` does not name"
        raise error(_formula(line).span, message, "name each axis of the formula in the table's brackets")
