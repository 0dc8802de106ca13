"""A rule as one SQL `CASE` expression. sqlglot quotes every name and label."""

import math
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from sqlglot import ErrorLevel, exp
from sqlglot.dialects import DIALECT_MODULE_NAMES
from sqlglot.errors import UnsupportedError

from decidsl import numerals
from decidsl.ceilings import Ceiling
from decidsl.data.labels import tidy
from decidsl.data.spelling import loosely
from decidsl.diagnostics import Place, did_you_mean, error
from decidsl.explain.plans.protocol import Protocol
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Indices
from decidsl.rules.lookup import NO_DECISION, Lookup

COMPARISONS = Ceiling("comparisons in a rule's SQL", 20_000, "DECIDSL_MAX_SQL")

_DECIMAL = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_SAFE_DIGITS = 15  # a longer literal without an exponent may be rounded twice, by way of a DECIMAL
_NEAR_TIE = Fraction(1, 2) - Fraction(1, 2**10)  # of a step: SQLite first rounds to 11 more bits
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # all that SQLite's LOWER does
_SQL_SERVER = ("tsql", "fabric")
_SHORTEST_TEXT = ("duckdb", "postgres")  # they print a float32 as `predict` reads it
_NOT_SQL = {"dax", "prql", "solr", "tableau"}

_Branch = tuple[exp.Expr, exp.Expr]


def rule_sql(lookup: Lookup | Protocol, dialect: str, at: Place) -> str:
    if isinstance(lookup, Protocol):
        hint = "follow it with `decidsl apply`, or with `next` in Python"
        raise error(at, "this is a plan, which takes steps, and one SQL expression does not", hint)
    dialects = sorted(set(DIALECT_MODULE_NAMES) - _NOT_SQL)
    if (name := str(dialect).lower()) not in dialects:
        hint = did_you_mean(name, dialects) or f"the dialects are {', '.join(dialects)}"
        raise error(at, f"there is no SQL dialect `{dialect}`", hint)
    if lookup.strategy.by_lot.any():
        hint = "solve without `randomized`, or draw the lots with `decidsl apply --key` or `predict`"
        raise error(at, "this rule decides by lot, which SQL cannot do repeatably", hint)
    choice = lookup.strategy.choice
    grid = np.where(choice == NO_DECISION, lookup.fallback, choice).reshape(lookup.shape)
    try:
        case = _Writer(lookup, name, at).case(grid)
        return case.sql(name, pretty=True, copy=False, unsupported_level=ErrorLevel.RAISE, max_text_width=100)
    except UnsupportedError as lack:
        raise error(at, f"this rule cannot be written for `{name}`: {lack}") from None


class _Column:
    """One column, of any type, as text and as a number."""

    def __init__(self, name: str, dialect: str) -> None:
        self._name, self._dialect = name, dialect

    def cell(self) -> exp.Expr:
        return exp.column(self._name, quoted=True)

    def text(self) -> exp.Expr:
        kind = "varchar(4000)" if self._dialect == "oracle" else "text"
        return exp.Trim(
            this=exp.cast(self.cell(), "nvarchar(4000)" if self._dialect in _SQL_SERVER else kind)
        )

    def number(self) -> exp.Expr:
        if self._dialect == "sqlite":  # its usual name, REAL, would be a float32 if pasted elsewhere
            return exp.Cast(
                this=self.cell(), to=exp.DataType(this=exp.DType.USERDEFINED, kind="DOUBLE PRECISION")
            )
        return exp.cast(self.text() if self._dialect in _SHORTEST_TEXT else self.cell(), "double")

    def is_no_number(self) -> exp.Expr:
        """Left to itself, a database takes a word for 0 or fails on it, and puts NaN above all numbers."""
        if self._dialect == "sqlite":  # text is converted for a comparison only if all of it is a number
            is_text = exp.Anonymous(this="TYPEOF", expressions=[self.cell()]).eq("text")
            return exp.or_(is_text.and_(self.number().neq(self.cell())), self.text().isin("Inf", "-Inf"))
        if self._dialect in _SQL_SERVER:
            number = exp.TryCast(this=self.cell(), to=exp.DataType.build("double"))
            return exp.or_(self.text().eq(""), number.is_(exp.null()))
        return exp.not_(exp.RegexpLike(this=self.text(), expression=exp.Literal.string(_DECIMAL)))


class _Writer:
    """Nests a `CASE` for each axis. Labels that lead to the same decisions share a branch."""

    def __init__(self, lookup: Lookup, dialect: str, at: Place) -> None:
        self._lookup, self._dialect, self._at = lookup, dialect, at
        self._comparisons = 0

    def case(self, grid: Indices) -> exp.Case:
        """`grid` has the decisions over the last of the rule's axes."""
        axis = self._lookup.observations[-grid.ndim]
        self._comparisons += len(axis)
        COMPARISONS.check(self._comparisons, self._at)
        column = _Column(self._checked(axis.column), self._dialect)
        known = self._labels if axis.edges is None else self._bins
        branches = [*self._missing(axis, column, grid), *known(axis, column, grid)]
        ifs = [exp.If(this=test, true=then) for test, then in branches or [(exp.false(), exp.null())]]
        otherwise = self._lookup.otherwise
        return exp.Case(ifs=ifs, default=None if otherwise is None else self._decision(otherwise))

    def _then(self, grid: Indices) -> exp.Expr:
        if not grid.ndim or (grid == self._lookup.fallback).all():
            return self._decision(int(grid.flat[0]))
        return self.case(grid)

    def _missing(self, axis: Axis, column: _Column, grid: Indices) -> Iterator[_Branch]:
        spellings = list(map(tidy, self._lookup.missing_spellings.get(axis.name, ())))
        if axis.missing is None and not spellings:
            return
        tests = [column.cell().is_(exp.null()), self._among(column.text(), ["", *spellings])]
        taken = {loosely(label) for label in axis.labels if label != MISSING} if axis.edges is None else ()
        any_case = [text.lower() for text in spellings if self._lookup.reread]
        if words := [word for word in (MISSING, "nan", *any_case) if word not in taken]:
            tests.append(self._among(exp.Lower(this=column.text()), words))
        if MISSING not in words:
            tests.append(self._among(column.text(), [MISSING]))
        if codes := [code for code in map(_as_double, spellings) if code is not None]:
            number = exp.case().when(column.is_no_number(), exp.null()).else_(column.number())
            tests.append(number.isin(*self._literals(*codes)))
        absent = np.array(self._lookup.fallback) if axis.missing is None else grid[axis.missing]
        yield exp.or_(*tests, copy=False), self._then(absent)

    def _bins(self, axis: Axis, column: _Column, grid: Indices) -> Iterator[_Branch]:
        assert axis.edges is not None
        for signs, position in ((("-",), 0), (("", "+"), len(axis.edges))) if self._lookup.reread else ():
            words = [sign + word for sign in signs for word in ("inf", "infinity")]
            yield self._among(exp.Lower(this=column.text()), words), self._then(grid[position])
        yield column.is_no_number(), self._decision(self._lookup.fallback)
        last: exp.Expr = column.cell().is_(exp.null()).not_()
        for position, edge in enumerate(axis.edges.fractions()):
            if not np.array_equal(grid[position], grid[position + 1]):
                first, *other = self._literals(_least_double_from(edge))
                bound = exp.Anonymous(this="MIN", expressions=[first, *other]) if other else first
                yield column.number() < bound, self._then(grid[position])
                last = column.number() >= bound
        yield last, self._then(grid[len(axis.edges)])

    def _labels(self, axis: Axis, column: _Column, grid: Indices) -> Iterator[_Branch]:
        alike: dict[bytes, list[int]] = {}
        for position in axis.in_order().tolist():
            alike.setdefault(grid[position].tobytes(), []).append(position)
        folded, values = Counter(map(loosely, axis.labels)), list(map(_as_double, axis.labels))
        by_value = []
        for positions in alike.values():
            if words := [axis.labels[position] for position in positions if values[position] is None]:
                yield self._is_word(column, words, folded), self._then(grid[positions[0]])
            if numbers := self._literals(*(value for p in positions if (value := values[p]) is not None)):
                by_value.append((column.number().isin(*numbers, copy=False), self._then(grid[positions[0]])))
        if by_value:
            yield column.is_no_number(), self._decision(self._lookup.fallback)
            yield from by_value

    def _is_word(self, column: _Column, words: Sequence[str], folded: Counter[str]) -> exp.Expr:
        """In any letter case, unless only that tells two labels apart."""
        tests = []
        if free := [word for word in words if folded[loosely(word)] == 1]:
            forms = [form for word in free for form in (word.lower(), word.translate(_ASCII_LOWER))]
            tests.append(self._among(exp.Lower(this=column.text()), forms))
        if twins := [word for word in words if folded[loosely(word)] > 1]:
            tests.append(self._among(column.text(), twins))
        return exp.or_(*tests, copy=False)

    def _literals(self, *values: float) -> list[exp.Expr]:
        """SQLite may misread a decimal nearly midway between two doubles, so that gets both forms."""
        doubtful = filter(_is_near_tie, values) if self._dialect == "sqlite" else ()
        return list(map(_number, [*map(repr, values), *(f"{value:.16e}" for value in doubtful)]))

    def _among(self, text: exp.Expr, words: Sequence[str]) -> exp.Expr:
        return text.isin(*map(self._text, dict.fromkeys(words)), copy=False)

    def _decision(self, decision: int) -> exp.Expr:
        return exp.null() if decision == NO_DECISION else self._text(self._lookup.decisions[decision])

    def _text(self, text: str) -> exp.Expr:
        national = self._dialect in _SQL_SERVER and not text.isascii()
        return exp.National(this=self._checked(text)) if national else exp.Literal.string(self._checked(text))

    def _checked(self, text: str) -> str:
        if "\0" in text:
            raise error(self._at, f"`{text}` holds a NUL character, which ends the text of SQL", "rename it")
        return text


def _as_double(label: str) -> float | None:
    """The double that reads as this label, if there is one."""
    value = numerals.label_value(label)
    return None if value is None or Fraction(repr(numerals.to_float(value))) != value else float(value)


def _least_double_from(edge: Fraction) -> float:
    """A double counts as the shortest decimal that gives it back."""
    nearest = numerals.to_float(edge)
    above = nearest if Fraction(repr(nearest)) >= edge else math.nextafter(nearest, math.inf)
    return above if math.isfinite(above) else nearest


def _is_near_tie(value: float) -> bool:
    return abs(Fraction(repr(value)) - Fraction(value)) > Fraction(math.ulp(value)) * _NEAR_TIE


def _number(signed: str) -> exp.Expr:
    text = signed.removeprefix("-").removesuffix(".0")
    long = "e" not in text and len(text.replace(".", "").lstrip("0")) > _SAFE_DIGITS
    literal = exp.Literal(this=f"{text}e0" if long else text, is_string=False)
    return exp.Neg(this=literal) if signed.startswith("-") else literal
