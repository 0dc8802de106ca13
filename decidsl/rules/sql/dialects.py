"""The few pieces of SQL that differ between databases. sqlglot quotes every name and label.

A column may have any type and collation. So it is read as text under a binary collation, and as a double only
where that text is a decimal: left to itself, a database takes a word for 0, or `AA` for `aa`.
"""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction

from sqlglot import ErrorLevel, exp

from decidsl.base.diagnostics import Place, error
from decidsl.base.frozen import frozen

_DECIMAL = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_SAFE_DIGITS = 15  # no two decimals of so many digits have the same double
_NEAR_TIE = Fraction(1, 2) - Fraction(1, 2**10)  # of a step: SQLite first rounds to 11 more bits
_SQL_SERVER = ("tsql", "fabric")
_SHORTEST_TEXT = "duckdb", "postgres", "spark", "databricks"  # they print a float as `predict` does
_AS_TEXT = {
    "sqlite": "CAST({} AS TEXT)",
    "postgres": 'CAST({} AS TEXT) COLLATE "C"',
    "duckdb": 'CAST({} AS TEXT) COLLATE "binary"',
    "mysql": "CONVERT(COALESCE({}) USING utf8mb4) COLLATE utf8mb4_bin",  # COALESCE drops a ZEROFILL
    "oracle": "CAST({} AS VARCHAR2(4000))",
    **dict.fromkeys(_SQL_SERVER, "CAST({} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2"),
}
_TYPE_OF = {"postgres": "CAST(PG_TYPEOF({}) AS TEXT)"} | dict.fromkeys(
    ("duckdb", "spark", "databricks"), "LOWER(TYPEOF({}))"
)


@frozen
class Column:
    """The SQL for a column's cell, for its text without the spaces around it, and for its number."""

    cell: str
    text: str
    number: str


@frozen
class Dialect:
    name: str
    at: Place

    @property
    def prints_floats_whole(self) -> bool:
        """Whether a float's text has all its digits. If not, its number is the widened one."""
        return self.name in _SHORTEST_TEXT

    @property
    def lowers_only_ascii(self) -> bool:
        return self.name in ("sqlite", "postgres")

    def column(self, name: str) -> Column:
        # SQLite takes an unknown name in double quotes for text, but not one in backticks.
        cell = "`" + self._checked(name).replace("`", "``") + "`"
        cell = cell if self.name == "sqlite" else self._sql(exp.column(name, quoted=True))
        plain = _AS_TEXT[self.name].format(cell) if self.name in _AS_TEXT else self._cast(cell, "text")
        text = f"TRIM({plain})"
        value = f"COALESCE({cell})" if self.name == "mysql" else cell  # an ENUM would give its position
        return Column(cell, text, self.double(text if self.prints_floats_whole else value))

    def text(self, text: str) -> str:
        national = self.name in _SQL_SERVER and not text.isascii()
        return self._sql(
            exp.National(this=self._checked(text)) if national else exp.Literal.string(self._checked(text))
        )

    def numbers(self, values: Iterable[float]) -> list[str]:
        """Literals for the values. One that SQLite may misread, being near a tie, gets two."""
        values = list(values)
        doubtful = filter(_is_near_tie, values) if self.name == "sqlite" else ()
        return list(map(_literal, [*map(repr, values), *(f"{value:.16e}" for value in doubtful)]))

    def double(self, value: str) -> str:
        # In SQLite the usual name, REAL, would be a float32 if pasted elsewhere.
        return f"CAST({value} AS DOUBLE PRECISION)" if self.name == "sqlite" else self._cast(value, "double")

    def is_decimal(self, text: str) -> str:
        if self.name == "sqlite":  # text is converted for a comparison only if all of it is a number
            return f"CAST({text} AS NUMERIC) = {text}"
        if self.name in _SQL_SERVER:
            return f"(TRY_CAST({text} AS FLOAT) IS NOT NULL AND {self.has(text, '[0-9]')})"
        return self._matches(text, f"^{_DECIMAL}$")

    def has(self, text: str, characters: str, *, first: bool = False) -> str:
        """Whether it has, or starts with, classes such as `[^0-9]`, which all kinds of pattern share."""
        if self.name == "sqlite":
            return f"{text} GLOB {self.text('*' * (not first) + characters + '*')}"
        if self.name in _SQL_SERVER:
            return f"{text} LIKE {self.text('%' * (not first) + characters + '%')}"
        return self._matches(text, "^" * first + characters)

    def bound(self, text: str) -> tuple[list[str], str]:
        """The tests for a cell such as `<= 3` whose number a double holds exactly, and that number."""
        is_short = f"{self.length(text)} <= {_SAFE_DIGITS + 1}"
        if self.name == "sqlite" or self.name in _SQL_SERVER:  # they have no regular expressions
            substring = "SUBSTR" if self.name == "sqlite" else "SUBSTRING"
            rest = f"TRIM({substring}({self.replaced(text, {'<=': '<', '>=': '>'})}, 2, {_SAFE_DIGITS}))"
            return [self.has(text, "[<>≤≥]", first=True), is_short, self.is_decimal(rest)], self.double(rest)
        pattern = exp.Literal.string("^[^-+.0-9]+")
        nothing = exp.Literal.string("")
        rest = self._sql(exp.RegexpReplace(this=exp.Var(this=text), expression=pattern, replacement=nothing))
        return [self._matches(text, f"^(<=?|>=?|≤|≥) *{_DECIMAL}$"), is_short], self.double(rest)

    def differs_from(self, column: Column, value: float) -> list[str]:
        """The tests for a cell with this double that is some other decimal than the shortest with it."""
        text = column.text
        digits = "".join(map(str, Decimal(repr(value)).as_tuple().digits)).strip("0")
        if self.name in _SQL_SERVER:
            return [f"LEN({text}) > {_SAFE_DIGITS + 1}"]
        if self.name == "sqlite":
            mantissa = f"SUBSTR({text}, 1, INSTR(LOWER({text}) || 'e', 'e') - 1)"
            return [
                f"TYPEOF({column.cell}) <> 'real'",
                f"TRIM(REPLACE({mantissa}, '.', ''), '+-0') <> '{digits}'",
            ]
        same = self._matches(self.replaced(text, {".": ""}), f"^[-+]?0*{digits}0*([eE].*)?$")
        return [f"NOT ({same})", *([] if self.prints_floats_whole else [f"NOT ({self.lost_digits(column)})"])]

    def lost_digits(self, column: Column) -> str:
        """Whether the cell is a float whose text is shorter than its value."""
        text = f"CAST({column.cell} AS CHAR)" if self.name == "mysql" else column.text  # with no COALESCE
        return f"{self.double(text)} <> {column.number}"

    def float32(self, column: Column) -> tuple[str, str]:
        """The test for a float32 that its text may not tell, and its widened value."""
        if not self.prints_floats_whole:
            return self.lost_digits(column), column.number
        test = f"{_TYPE_OF[self.name].format(column.cell)} IN ('real', 'float')"
        return test, self.double(f"CASE WHEN {test} THEN {self._cast(column.text, 'float')} END")

    def is_widened(self, column: Column) -> str | None:
        """Whether the cell may be a float32 whose number is not the decimal that `predict` reads."""
        if self.name == "sqlite":
            return None
        test = self.float32(column)[0]
        return f"({test} AND ABS({column.number}) > 1e7)" if self.prints_floats_whole else f"({test})"

    def is_far(self, number: str, other: float) -> str:
        """The test that a number differs from `other` by more than a float32 is rounded."""
        middle, room = (self.numbers([each])[0] for each in (other, float(f"{abs(other) * 1e-5:.0e}")))
        return f"ABS({number} - {f'({middle})' if other < 0 else middle}) > {room}"

    def length(self, text: str) -> str:
        return self._sql(exp.Length(this=exp.Var(this=text)))

    def rounded(self, number: str) -> str:
        return f"ROUND({number}, 0)" if self.name in _SQL_SERVER else f"ROUND({number})"

    def is_float(self, column: Column) -> str | None:
        """The test for a column of floats. None where the database has no NaN, or no way to tell."""
        kinds = "'real', 'float', 'double', 'double precision', 'numeric'"
        return f"{_TYPE_OF[self.name].format(column.cell)} IN ({kinds})" if self.name in _TYPE_OF else None

    def replaced(self, text: str, changes: Mapping[str, str]) -> str:
        function = "OREPLACE" if self.name == "teradata" else "REPLACE"
        for old, new in changes.items():
            text = f"{function}({text}, {self.text(old)}, {self.text(new)})"
        return text

    def _matches(self, text: str, pattern: str) -> str:
        if self.name == "mysql":  # MariaDB has no REGEXP_LIKE
            return f"{text} REGEXP {self.text(pattern)}"
        return self._sql(exp.RegexpLike(this=exp.Var(this=text), expression=exp.Literal.string(pattern)))

    def _cast(self, value: str, kind: str) -> str:
        return self._sql(exp.cast(exp.Var(this=value), kind))

    def _sql(self, expression: exp.Expr) -> str:
        return expression.sql(self.name, copy=False, unsupported_level=ErrorLevel.RAISE)

    def _checked(self, text: str) -> str:
        if "\0" in text:
            raise error(self.at, f"`{text}` holds a NUL character, which ends the text of SQL", "rename it")
        return text


def _is_near_tie(value: float) -> bool:
    return abs(Fraction(repr(value)) - Fraction(value)) > Fraction(math.ulp(value)) * _NEAR_TIE


def _literal(text: str) -> str:
    """A float as a literal. A long one gets an exponent, or it may be rounded twice, as a DECIMAL."""
    text = text.removesuffix(".0")
    long = "e" not in text and len(text.replace(".", "").lstrip("-0")) > _SAFE_DIGITS
    return f"{text}e0" if long else text
