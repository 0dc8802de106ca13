"""A derived axis in SQL, where a formula is worked out in doubles, and `predict` works it out exactly.

So the value is compared with an edge as a polynomial with whole coefficients, beside a bound on its rounding
error. Beyond that bound its sign is sure. Within it, cells with few decimals leave only 0, and others get
NULL.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, reduce

from decidsl.base import numerals
from decidsl.base.ceilings import Ceiling
from decidsl.base.diagnostics import error
from decidsl.base.frozen import frozen
from decidsl.data.labels import missing_codes
from decidsl.model.axes import MISSING, Axis, with_edges
from decidsl.model.derived import Operand
from decidsl.model.rationals import Rationals
from decidsl.rules.sql.branches import NULL, Branch, Case, Reader, Result, missing_position
from decidsl.rules.sql.dialects import Dialect

LENGTH = Ceiling("characters in the SQL of a formula", 50_000, "work some of it out in the database first")
_DOUBLE, _FLOAT32 = "1e-15", "1e-6"  # each is several times the error of one rounding
_PLACES = 6  # of the cells that can be told to lie on an edge, over the degree of the polynomial
_FEW_DIGITS = 16


@frozen
class _Polynomial:
    """A polynomial in SQL. Each of its `steps` errs by a share of `size`, which has no negative term."""

    text: str
    size: str
    degree: int = 0
    steps: int = 1
    constant: int | None = None


class FormulaReader:
    """As a `Reader`, for an axis with a formula."""

    def __init__(self, axis: Axis, dialect: Dialect) -> None:
        assert axis.derived
        self.axis = axis
        self._derived = axis.derived
        self._dialect = dialect
        self._columns = {name: dialect.column(name) for name in axis.columns}
        self._divisors: list[_Polynomial] = []
        self._top, self._bottom = self._quotient(axis.derived.formula)

    def case(self, results: Sequence[Result], *, is_last: bool) -> Case:
        """The `CASE` for the formula. A cell that is a bound, or that cannot be read, gives NULL."""
        absent = missing_position(self.axis)
        compared = Case(list(self._comparisons(results)), self._beyond(results))
        inner = Case(
            [Branch(self._are_decimals, compared if compared.branches else compared.otherwise)], NULL
        )
        for name in reversed(self._columns):
            numbers = with_edges(
                Axis(name, "observations", name, (MISSING,)), Rationals.of([], self._dialect.at)
            )
            reader = Reader(numbers, self._derived.missing_spellings.get(name, ()), self._dialect)
            subject = reader.case(["0", "1", NULL], is_last=False)
            inner = Case([Branch(["0"], inner), Branch(["1"], results[absent])], NULL, subject)
        return inner

    @cached_property
    def value(self) -> str:
        """The formula as it is written, for cells that pass `clear_tests`."""
        return self._plain(self._derived.formula)

    def clear_tests(self, edges: Sequence[Fraction]) -> list[str]:
        """For cells that are decimals: none is a code for `missing`, and no rounding could cross an edge."""
        tests = [
            self._dialect.is_far(column.number, code)
            for name, column in self._columns.items()
            for code in sorted(missing_codes(self._derived.missing_spellings.get(name, ())))
        ]
        signed = [*self._divisors, *map(self._beside, edges)]
        return tests + [f"ABS({each.text}) > {each.size} * {each.steps} * {_FLOAT32}" for each in signed]

    @cached_property
    def _are_decimals(self) -> list[str]:
        return [self._dialect.is_decimal(column.text) for column in self._columns.values()]

    def _comparisons(self, results: Sequence[Result]) -> Iterator[Branch]:
        for divisor in self._divisors:
            yield Branch(
                [f"NOT (ABS({divisor.text}) > {self._margin(divisor)})"], NULL, "perhaps a division by 0"
            )
        edges = self.axis.edges
        if edges is None:
            for position, label in enumerate(self.axis.labels):
                if (value := numerals.label_value(label)) is not None:
                    gap = self._beside(value)
                    yield Branch(
                        [f"ABS({gap.text}) <= {self._margin(gap)}", self._is_exact(gap)], results[position]
                    )
            return
        for position in (i for i in range(len(edges)) if results[i] != results[i + 1]):
            gap = self._beside(edges[position])
            yield Branch([f"{gap.text} < -({self._margin(gap)})"], results[position])
            tests = [f"NOT ({gap.text} > {self._margin(gap)})", f"NOT ({self._is_exact(gap)})"]
            yield Branch(tests, NULL, "too near the edge for a double to tell")

    def _beyond(self, results: Sequence[Result]) -> Result:
        return NULL if self.axis.edges is None else results[len(self.axis.edges)]

    def _margin(self, polynomial: _Polynomial) -> str:
        doubts = list(filter(None, map(self._dialect.is_widened, self._columns.values())))
        share = f"CASE WHEN {' OR '.join(doubts)} THEN {_FLOAT32} ELSE {_DOUBLE} END" if doubts else _DOUBLE
        return f"{polynomial.size} * {polynomial.steps} * {share}"

    def _is_exact(self, polynomial: _Polynomial) -> str:
        """Whether its true value is a multiple of a step that is far above the margin."""
        dialect = self._dialect
        places = _PLACES // max(polynomial.degree, 1)
        tests = [f"{self._margin(polynomial)} < 1e-{places * polynomial.degree + 1}"]
        for column in self._columns.values():
            tests += [
                f"{dialect.length(column.text)} <= {_FEW_DIGITS}",
                f"NOT ({dialect.has(column.text, '[eE]')})",
                f"{dialect.rounded(f'{column.number} * 1e{places}')} / 1e{places} = {column.number}",
            ]
        return " AND ".join(tests)

    def _beside(self, edge: Fraction) -> _Polynomial:
        """A polynomial that has the sign of the value less the edge."""
        top = self._times(self._top, self._whole(edge.denominator))
        return self._sum(top, "-", self._times(self._bottom, self._whole(edge.numerator)))

    def _quotient(self, formula: Operand) -> tuple[_Polynomial, _Polynomial]:
        """The formula as a top and a bottom. The bottom is above 0, once no divisor is 0."""
        if isinstance(formula, Fraction):
            return self._whole(formula.numerator), self._whole(formula.denominator)
        if isinstance(formula, str):  # the 1 covers what is lost below the least double
            number = self._columns[formula].number
            return _Polynomial(number, f"(ABS({number}) + 1)", 1), self._whole(1)
        (top, bottom), *others = map(self._quotient, formula.operands)
        operator = formula.operator
        if operator == "abs":
            return self._absolute(top), bottom
        if operator == "^":
            count = others[0][0].constant or 1
            return reduce(self._times, [top] * count), reduce(self._times, [bottom] * count)
        for other_top, other_bottom in others:
            if operator == "/":
                other_top, other_bottom = (
                    self._times(other_bottom, self._sign(other_top)),
                    self._absolute(other_top),
                )
            if operator in ("*", "/"):
                top = self._times(top, other_top)
            else:
                top = self._sum(self._times(top, other_bottom), operator, self._times(other_top, bottom))
            bottom = self._times(bottom, other_bottom)
        return top, bottom

    def _whole(self, number: int) -> _Polynomial:
        if not math.isfinite(nearest := numerals.to_float(Fraction(number))):
            raise error(self._dialect.at, f"the formula of `{self.axis.name}` has a number too long for SQL")
        text, size = (self._dialect.numbers([each])[-1] for each in (nearest, abs(nearest)))
        return _Polynomial(f"({text})" if number < 0 else text, size, constant=number)

    def _sum(self, left: _Polynomial, operator: str, right: _Polynomial) -> _Polynomial:
        """The sum or difference of two polynomials; or the least or greatest, which err no more."""
        text = self._joined(left.text, operator, right.text)
        steps = max(left.steps, right.steps) + 1
        return _Polynomial(text, f"({left.size} + {right.size})", max(left.degree, right.degree), steps)

    def _times(self, left: _Polynomial, right: _Polynomial) -> _Polynomial:
        if left.constant is not None and right.constant is not None:  # a database might use short integers
            return self._whole(left.constant * right.constant)
        if 1 in (left.constant, right.constant):
            return right if left.constant == 1 else left
        text = self._joined(left.text, "*", right.text)
        return _Polynomial(
            text, f"({left.size} * {right.size})", left.degree + right.degree, left.steps + right.steps + 1
        )

    def _absolute(self, inner: _Polynomial) -> _Polynomial:
        if inner.constant is not None:
            return self._whole(abs(inner.constant))
        return _Polynomial(f"ABS({inner.text})", inner.size, inner.degree, inner.steps)

    def _sign(self, divisor: _Polynomial) -> _Polynomial:
        if divisor.constant is not None:
            return self._whole(1 if divisor.constant > 0 else -1)
        self._divisors.append(divisor)
        return _Polynomial(f"CASE WHEN {divisor.text} < 0 THEN -1e0 ELSE 1e0 END", "1e0")

    def _plain(self, formula: Operand) -> str:
        if isinstance(formula, Fraction):
            return self._dialect.double(self._dialect.numbers([numerals.to_float(formula)])[-1])
        if isinstance(formula, str):
            return self._columns[formula].number
        operands = list(map(self._plain, formula.operands))
        if formula.operator == "abs":
            return f"ABS({operands[0]})"
        operator = formula.operator
        if isinstance(exponent := formula.operands[1], Fraction) and operator == "^":
            operator, operands = "*", operands[:1] * int(exponent)
        return reduce(lambda left, right: self._joined(left, operator, right), operands)

    def _joined(self, left: str, operator: str, right: str) -> str:
        LENGTH.check(len(left) + len(right), self._dialect.at)
        if operator in ("min", "max"):
            return (
                f"CASE WHEN {left} {'<' if operator == 'min' else '>'} {right} THEN {left} ELSE {right} END"
            )
        return f"({left} {operator} {right})"
