"""Dates and times in ISO 8601, which is also how typed ones are spelt."""

import re
from contextlib import suppress
from datetime import date, datetime, time

Moment = date | datetime | time

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{8}")
_PLACES = 0, 3, 6, 7, 9  # of the seconds, as databases and libraries write them


def moment(text: str) -> Moment | None:
    day = _DATE.match(text)
    with suppress(ValueError):
        if day and day.end() == len(text):
            return date.fromisoformat(text)
        if day and text[day.end()] in "T ":
            return datetime.fromisoformat(text.replace(" UTC", "Z"))
        if text[2:3] == ":":
            return time.fromisoformat(text)
    return None


def spellings(label: str) -> list[str]:
    """The ways to write a date or a time with no zone. Midnight is the date itself."""
    is_time = label[2:3] == ":"
    if (
        not (is_time or label[4:5] == "-")
        or (found := moment(label)) is None
        or getattr(found, "tzinfo", None)
    ):
        return []
    day = label[:10]
    clock = (label if is_time else label[11:] or "00:00").replace(",", ".")
    whole, _, fraction = clock.partition(".")
    whole = (whole + ":00:00")[:8]
    fraction = fraction.rstrip("0")
    widths = {len(fraction), *(places for places in _PLACES if places > len(fraction))}
    clocks = [f"{whole}.{fraction.ljust(width, '0')}".rstrip(".") for width in sorted(widths)]
    if is_time:
        return clocks
    midnight = whole == "00:00:00" and not fraction
    return [day] * midnight + [f"{day}{mark}{each}" for mark in " T" for each in clocks]
