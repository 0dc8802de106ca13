"""Single fields of a certificate. Each is checked as it is read."""

import hashlib
import json
from fractions import Fraction
from typing import Any

from .arithmetic import added, number, whole_number
from .errors import Malformed, expect, require


def get(record: Any, key: str, kind: Any) -> Any:
    expect(isinstance(record, dict) and key in record, f"`{key}` is missing")
    fits = isinstance(record[key], kind) and isinstance(record[key], bool) == (kind is bool)
    expect(fits, f"`{key}` holds the wrong kind of value")
    return record[key]


def one_of(record: Any, key: str, *allowed: str) -> str:
    expect(get(record, key, str) in allowed, f"`{key}` must be {' or '.join(allowed[:9])}")
    return str(record[key])


def row_of(row: Any, length: int) -> Any:
    expect(isinstance(row, list) and len(row) == length, f"a list of {length} items is expected")
    return row


def names(labels: list[Any]) -> list[str]:
    expect(
        set(map(type, labels)) == {str} and len(set(labels)) == len(labels), "names must be distinct texts"
    )
    return labels


def index(value: Any, count: int) -> int:
    expect(
        0 <= (position := whole_number(value)) < count, f"{str(value)[:20]} is not a position below {count}"
    )
    return position


def shares(record: Any) -> dict[Any, Fraction]:
    expect(isinstance(record, dict), "a lot or a maximum needs its weights")
    weights = {key: number(weight) for key, weight in record.items()}
    fair = added(weights.values()) == 1 and min(weights.values()) >= 0
    require(fair, "the weights of a lot or a maximum are negative or do not sum to 1")
    return weights


def parse(text: str | bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        expect(len(record := dict(pairs)) == len(pairs), "an object has the same key twice")
        return record

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as failure:
        raise Malformed(f"it is not JSON: {failure}") from failure


def digest(certificate: Any) -> str:
    """Names the certificate, however its JSON is spaced, ordered or encoded."""
    text = json.dumps(certificate, sort_keys=True, separators=(",", ":"))
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()
