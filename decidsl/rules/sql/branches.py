"""The `CASE` that reads one column as `predict` does.

SQL lists the words and the single numbers that mean something, and `predict`'s own reader says what. Any
other cell is a number for the bins, a bound, plainly unknown, or beyond SQL. The last gets NULL.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.data.dates import moment
from decidsl.data.frames import frame_sheet
from decidsl.data.labels import UNKNOWN, label_doubles, missing_codes, other_spellings, tidy
from decidsl.data.spelling import loosely
from decidsl.model import float32
from decidsl.model.axes import MISSING, Axis
from decidsl.rules.rows import axis_positions
from decidsl.rules.sql.dialects import Dialect
from decidsl.rules.sql.letters import Folding

NULL = "NULL"
_WORDS = "", MISSING, "nan", "true", "false"
_INFINITIES = tuple(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity"))
# `5%`, `1,350.25`, `1/3`, `50 ppm` and `1..2` have none of these. A driver could take a % for its own.
_NO_NUMBER = "[^ $-&+-9<->Eemp]"

Key = TypeVar("Key", str, float)


@frozen(eq=False)
class Case:
    """An SQL `CASE`. With a `subject`, each branch has a value of that in place of a test."""

    branches: Sequence["Branch"]
    otherwise: "Result"
    subject: "Case | None" = None


Result = Case | str


@frozen
class Branch:
    tests: Sequence[str]  # all must hold
    result: Result
    note: str = ""  # for a reader; never a user's text


class Reader:
    """Writes the `CASE` for one column. `results` has one for each label, and last that for `UNKNOWN`."""

    def __init__(self, axis: Axis, missing: Sequence[str], dialect: Dialect) -> None:
        self.axis = axis
        self._missing = tuple(map(tidy, missing))
        self._dialect = dialect
        self._column = dialect.column(axis.column)
        self._doubles = label_doubles(axis)
        by_value = set(self._doubles.values())
        listed = ["any"] if axis.edges is not None else axis.labels
        self._labels = [text for i, text in enumerate(listed) if i not in by_value or numerals.truth(text)]
        self._spelt = [text for text in self._missing if not missing_codes([text])]
        named = [text for text in self._labels if axis.edges is None and text != MISSING]
        self._folding = Folding([*named, *self._spelt], dialect)

    def case(self, results: Sequence[Result], *, is_last: bool) -> Case:
        """The column's `CASE`. Unless it `is_last`, a later column may settle a bound across an edge."""
        unknown = results[UNKNOWN]
        numbers = self._numbers(results)
        branches = [
            *self._gaps(results),
            *self._among(self._column.text, self._words[0], results, always=True),
            *(
                [Branch([self._dialect.is_decimal(self._column.text)], numbers, "a number")]
                if numbers
                else []
            ),
            *self._loose_words(results),
            *([] if self.axis.edges is None else [self._bounds(results, unknown if is_last else NULL)]),
            *(self._doubts if unknown != NULL else ()),
        ]
        return Case(branches or [Branch([f"{self._column.cell} IS NULL"], unknown)], unknown)

    @property
    def value(self) -> str:
        """The SQL for the value of a plain cell."""
        return self._column.text if self.axis.edges is None else self._column.number

    @cached_property
    def plain_labels(self) -> list[str]:
        """The labels that a cell is sure to be if it is spelt so."""
        labels = [label for label in self.axis.labels if label.isascii() and numerals.parse(label) is None]
        labels += [label for label in self.axis.labels if label.isdigit() and len(label) < 7]
        positions = self._positions(labels) if labels else []
        return [
            label for label, at in zip(labels, positions, strict=True) if at == self.axis.positions[label]
        ]

    def clear_tests(self, edges: Sequence[Fraction]) -> list[str]:
        """The tests that no rounding could make a decimal cell an edge, or a code for `missing`."""
        spelt = filter(None, map(numerals.double, self._missing))
        numbers = {*map(numerals.to_float, edges), *missing_codes(self._missing), *spelt}
        return [self._dialect.is_far(self._column.number, number) for number in sorted(numbers)]

    def _positions(self, cells: Sequence[str]) -> list[int]:
        sheet = frame_sheet("", {self.axis.column: list(cells)}, ())
        return list(axis_positions(sheet, self.axis, self._missing).tolist())

    def _gaps(self, results: Sequence[Result]) -> Iterator[Branch]:
        absent = missing_position(self.axis)
        if results[absent] != results[UNKNOWN]:
            yield Branch([f"{self._column.text} IS NULL"], results[absent])
        is_label = any(loosely(label) == "nan" for label in self._labels)
        if is_label and (is_float := self._dialect.is_float(self._column)):
            yield Branch([is_float, f"LOWER({self._column.text}) = 'nan'"], results[absent])

    @cached_property
    def _words(self) -> tuple[dict[str, int], dict[str, int]]:
        """The positions of the words that must be spelt exactly, and of those in any letter case."""
        others = (text for label in self._labels for text in other_spellings(label))
        infinities = _INFINITIES if self.axis.edges is not None else ()
        written = dict.fromkeys([*self._labels, *self._spelt, *_WORDS, *others, *infinities])
        # A spelling that nothing lists stands for all the others of its word.
        samples = {}
        for key in dict.fromkeys(map(loosely, written)):
            forms = key.upper(), key.title(), key.title().swapcase(), key
            fresh = (form for form in forms if form not in written and loosely(form) == key)
            if sample := next(fresh, None if key in written else key):
                samples[key] = sample
        found = self._positions([*written, *samples.values()])
        loose = dict(zip(samples, found[len(written) :], strict=True))
        pairs = zip(written, found, strict=False)
        exact = {
            text: position
            for text, position in pairs
            if position != loose.get(loosely(text), UNKNOWN) or _needs_own_test(text)
        }
        return exact, {key: position for key, position in loose.items() if position != UNKNOWN}

    def _loose_words(self, results: Sequence[Result]) -> Iterator[Branch]:
        folded = self._folding.of(self._column.text)
        plain = {}
        for word, position in self._words[1].items():
            if pattern := self._folding.glob(word):
                yield Branch([f"{folded} GLOB {self._dialect.text(pattern)}"], results[position])
            else:
                plain[word] = position
        yield from self._among(folded, plain, results, always=False)

    def _among(
        self, value: str, positions: dict[Key, int], results: Sequence[Result], *, always: bool
    ) -> Iterator[Branch]:
        """A branch for each result. Unless `always`, the result for unknown cells needs none."""
        groups: dict[Result, list[str]] = {}
        for key, position in positions.items():
            written = [self._dialect.text(key)] if isinstance(key, str) else self._dialect.numbers([key])
            groups.setdefault(results[position], []).extend(written)
        for result, written in groups.items():
            if always or result != results[UNKNOWN]:
                yield Branch([is_one_of(value, written)], result)

    @cached_property
    def _points(self) -> dict[float, int]:
        """The single numbers that mean something of their own."""
        absent = missing_position(self.axis)
        return {
            **self._doubles,
            **self.axis.roundings,
            **dict.fromkeys(sorted(missing_codes(self._missing)), absent),
        }

    @cached_property
    def _widened(self) -> dict[float, int]:
        """The float32s that `predict` reads otherwise than the doubles which they widen to."""
        if self._dialect.name == "sqlite":  # which has no float32
            return {}
        edges = [] if self.axis.edges is None else map(numerals.to_float, self.axis.edges.fractions())
        pairs = zip(
            *(each.tolist() for each in float32.roundings(np.array([*edges, *self._points]))), strict=True
        )
        differing = {wide: short for wide, short in pairs if wide != short and not math.isnan(wide)}
        if self._dialect.prints_floats_whole:  # but for a whole one, whose shortest decimal may be a tie
            whole = {wide: short for wide, short in differing.items() if wide.is_integer()}
            return dict(zip(whole, self._positions(list(map(repr, whole.values()))), strict=True))
        as_wide, as_short = (
            self._positions(list(map(repr, each))) for each in (differing, differing.values())
        )
        return {wide: b for wide, a, b in zip(differing, as_wide, as_short, strict=True) if a != b}

    def _numbers(self, results: Sequence[Result]) -> Result | None:
        """The result for a cell that is a decimal. None if no number means anything on the axis."""
        dialect = self._dialect
        column = self._column
        binned = self.axis.edges is not None
        if not (binned or self._points or self._has_spelt_numbers):
            return None
        is_code = [
            dialect.has(column.text, "0[0-9]", first=True),
            f"NOT ({dialect.has(column.text, '[^0-9]')})",
        ]
        is_float32, wide = dialect.float32(column)
        widened = list(self._among(wide, self._widened, results, always=True))
        branches = [
            *([] if binned else [Branch(is_code, results[UNKNOWN], "a code such as 007")]),
            *(Branch([is_float32, *each.tests], each.result, "a float32") for each in widened),
            *self._among(column.number, self._points, results, always=binned or self._has_spelt_numbers),
        ]
        if self.axis.edges is None:
            return Case(branches, NULL if self._has_spelt_numbers else results[UNKNOWN])
        for position, edge in self._edges(results).items():
            nearest = numerals.to_float(edge)
            tests = [
                is_one_of(column.number, dialect.numbers([nearest])),
                *dialect.differs_from(column, nearest),
            ]
            tied = Branch(tests, NULL, "too near the edge for a double to tell")
            below = Branch([self._is_below(column.number, edge)], results[position])
            branches += [tied, below] if nearest < _least_double_from(edge) else [below, tied]
        return Case(branches, results[len(self.axis.edges)]) if branches else results[len(self.axis.edges)]

    @cached_property
    def _has_spelt_numbers(self) -> bool:
        """Whether some label is a number that only its text can match, which each database prints its way."""
        return any(numerals.label_value(label) is not None for label in self._labels)

    def _is_below(self, number: str, edge: Fraction) -> str:
        first, *other = self._dialect.numbers([_least_double_from(edge)])
        return f"{number} < {f'MIN({first}, {other[0]})' if other else first}"

    def _edges(self, results: Sequence[Result]) -> dict[int, Fraction]:
        """The edges at which the result changes, by their positions."""
        assert self.axis.edges is not None
        edges = self.axis.edges
        return {i: edges[i] for i in range(len(edges)) if results[i] != results[i + 1]}

    def _bounds(self, results: Sequence[Result], unknown: Result) -> Branch:
        """The branch for a bound, which gets the outermost bin on its side unless it crosses an edge."""
        dialect = self._dialect
        text = self._column.text
        edges = list(self._edges(results).values())
        tests, number = dialect.bound(text)
        note = "a bound such as <3 or >10000"
        if not len(edges):
            return Branch(tests, results[0], note)
        upper = Case(
            [Branch([self._is_below(number, edges[-1])], unknown)], results[len(self.axis.edges or ())]
        )
        branches = [
            Branch([dialect.has(text, "[>≥]", first=True)], upper),
            Branch([self._is_below(number, edges[0])], results[0]),
        ]
        if Fraction(repr(first := numerals.to_float(edges[0]))) == edges[0]:
            at_edge = is_one_of(number, dialect.numbers([first]))
            branches.append(Branch([at_edge, dialect.has(text, "<[^=]", first=True)], results[0]))
        return Branch(tests, Case(branches, unknown), note)

    @cached_property
    def _doubts(self) -> list[Branch]:
        """The branches that give NULL to a cell that matched nothing, and that `predict` might read."""
        dialect = self._dialect
        text = self._column.text
        words = [*self._labels, *self._spelt]
        doubts = [Branch([dialect.has(text, self._folding.unsure)], NULL, "an unusual space or letter")]
        if self.axis.edges is not None or self._points or self._has_spelt_numbers:
            tests = [dialect.has(text, "[0-9]"), f"NOT ({dialect.has(text, _NO_NUMBER)})"]
            doubts.append(Branch(tests, NULL, "perhaps a number in another notation"))
        if any(len(word.split()) > 1 for word in words):
            doubts.append(Branch([dialect.has(text, "[ ][ ]")], NULL))
        if any(getattr(moment(word), "tzinfo", None) for word in words):
            doubts.append(
                Branch([dialect.has(text, "[0-9]:[0-9]")], NULL, "perhaps the same time in another zone")
            )
        return doubts


def is_one_of(value: str, literals: Sequence[str]) -> str:
    return f"{value} = {literals[0]}" if len(literals) == 1 else f"{value} IN ({', '.join(literals)})"


def _needs_own_test(word: str) -> bool:
    """Whether it would be taken for a number or a bound, or has spaces that its loose form lacks."""
    return numerals.parse(word.lstrip("<>=≤≥ ")) is not None or " ".join(word.split()) != word


def _least_double_from(edge: Fraction) -> float:
    """The least double from the edge up, taking each as the shortest decimal that gives it."""
    nearest = numerals.to_float(edge)
    above = nearest if Fraction(repr(nearest)) >= edge else math.nextafter(nearest, math.inf)
    return above if math.isfinite(above) else nearest


def missing_position(axis: Axis) -> int:
    return UNKNOWN if axis.missing is None else axis.missing
