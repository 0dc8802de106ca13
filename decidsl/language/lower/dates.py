"""The tests of a `where` that compare dates or times."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Span, error
from decidsl.base.frozen import frozen
from decidsl.data.dates import Moment, moment
from decidsl.language.lower.arrays import TESTS
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING
from decidsl.model.rationals import Indices, Mask

_ISO = 'write it in ISO 8601, as in "2024-02-01", "2024-02-01 14:30" or "14:30"'
_UNQUOTED = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}")

Test = s.Comparison | s.Membership


@frozen(eq=False)
class _Side:
    """The different moments of a column or a quoted text, and which of them each row has."""

    moments: Sequence[Moment | None]  # None is missing
    codes: Indices

    @property
    def known(self) -> list[Moment]:
        return [each for each in self.moments if each is not None]

    @property
    def is_days(self) -> bool:
        return all(type(each) is date for each in self.known)

    @property
    def zones(self) -> set[bool]:
        return {getattr(each, "tzinfo", None) is not None for each in self.known}


def tests_in(event: s.Node, names: Names) -> Iterator[Test]:
    """The comparisons and memberships in an event, and in the `let`s that it uses."""
    seen = set[s.Node]()
    rest = [event]
    while rest:
        if (node := names.plain(rest.pop())) not in seen:
            seen.add(node)
            rest += s.children(node)
            yield from [node] if isinstance(node, Test) else ()


def date_tests(event: s.Node, names: Names) -> dict[s.Node, Mask]:
    """The rows that meet each such test. `names` has the columns as axes."""
    found = {test: _rows(test, names) for test in tests_in(event, names)}
    return {test: rows for test, rows in found.items() if rows is not None}


def _rows(test: Test, names: Names) -> Mask | None:
    if isinstance(test, s.Membership):
        parts = [_compared(test.axis, "=", label, test.span, names) for label in test.labels]
        known = [part for part in parts if part is not None]
        return np.logical_or.reduce(known) if len(known) == len(parts) else None
    for side in (test.left, test.right):
        if isinstance(side, s.Sum) and _UNQUOTED.fullmatch(side.span.text):
            message = f"`{side.span.text}` could be a date, or a subtraction"
            raise error(side.span, message, "put a date in quotes, and spaces around a minus sign")
    if names.as_axis(test.left) is None:
        return _compared(test.right, s.FLIPPED[test.operator], test.left, test.span, names)
    return _compared(test.left, test.operator, test.right, test.span, names)


def _compared(column: s.Node, sign: str, other: s.Node, at: Span, names: Names) -> Mask | None:
    """The rows that meet a test of dates, or None for another test. `=` needs a column that has dates."""
    if (number := names.as_axis(column)) is None:
        return None
    other = names.plain(other)
    second = names.as_axis(other)
    ordered = sign not in ("=", "!=")
    if second is not None:
        if not (_has_dates(number, names) and (ordered or _has_dates(second, names))):
            return None
        left, right = _column(number, names, ordered), _column(second, names, ordered)
        return _met(left, sign, right, left.is_days or right.is_days, at)
    if not isinstance(other, s.Text) or numerals.parse(other.text) is not None:
        return None
    if (bound := moment(other.text.strip())) is None:
        if ordered and re.search("[0-9]", other.text):
            raise error(other.span, f"`{other.text}` is not a date or a time that can be compared", _ISO)
        return None
    if not ordered and not _has_dates(number, names):
        return None
    right = _Side([bound], np.zeros(1, dtype=np.int64))
    return _met(_column(number, names, ordered), sign, right, right.is_days, at)


def _has_dates(number: int, names: Names) -> bool:
    """Whether the column has a date or a time. `20240201` is a number."""
    assert names.rows
    axis = names.axes[number]
    labels = (axis.labels[position] for position in np.unique(names.rows.positions[number]).tolist())
    return axis.values is None and any(moment(label) and not label.isdigit() for label in labels)


def _column(number: int, names: Names, ordered: bool) -> _Side:
    """A column's moments. A word such as `unknown` is an error only if it must have an order."""
    assert names.rows
    labels = names.axes[number].labels
    codes = names.rows.positions[number]
    moments = list(map(moment, labels))
    unread = (
        label if each is None and label != MISSING else ""
        for each, label in zip(moments, labels, strict=True)
    )
    faulty = np.array([bool(label if ordered else re.search("[0-9]", label)) for label in unread])
    if faulty[codes].any():
        first = int(codes[faulty[codes].argmax()])
        message = f"`{labels[first]}` is not a date or a time that can be compared"
        raise error(names.rows.place(number, first), message, _ISO.replace('"', "`"))
    return _Side(moments, codes)


def _met(left: _Side, sign: str, right: _Side, by_day: bool, at: Span) -> Mask:
    """The rows that meet the test. A date is its whole day; zones count if both sides have them."""
    if len({isinstance(each, time) for each in (*left.known, *right.known)}) > 1:
        raise error(at, "this compares a time of day with a date", _ISO)
    zoned = not by_day and True in right.zones
    if zoned and False in left.zones | right.zones:
        raise error(
            at, "this compares a time that has a zone with one that has none", "give both a zone, or neither"
        )
    keys = []
    known = np.ones(1, dtype=bool)
    for side in left, right:
        keys.append(
            np.array([_key(each, by_day, zoned) for each in side.moments], dtype=np.int64)[side.codes]
        )
        known = known & np.array([each is not None for each in side.moments])[side.codes]
    return np.where(known, TESTS[sign](*keys), sign == "!=")


def _key(value: Any, by_day: bool, zoned: bool) -> int:
    """Microseconds, in the order of the moments."""
    if value is None:
        return 0
    if isinstance(value, time):
        value = datetime.combine(date.min, value)
    elif by_day or type(value) is date:
        value = datetime(value.year, value.month, value.day)
    since = value.replace(tzinfo=None) - datetime.min
    return int((since - value.utcoffset() if zoned else since) // datetime.resolution)
