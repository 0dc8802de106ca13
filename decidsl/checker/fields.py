"""Reads the single fields of a certificate, and says how a check can fail."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

_WHOLE = re.compile("-?(0|[1-9][0-9]{0,3999}|0x[0-9a-f]{1,4000000})")


class Rejected(Exception):
    """A claim is false, or is not proven."""


class Malformed(Exception):
    """The file is no certificate."""


class TooLarge(Malformed):
    """To tell whether it is one would take more memory or time than is allowed."""


def require(true: object, otherwise: str) -> None:
    if not true:
        raise Rejected(otherwise)


def expect(true: object, otherwise: str) -> None:
    if not true:
        raise Malformed(otherwise)


def check_memory(count: int, bits: int) -> None:
    """Refuses before `count` numbers of that length fill the memory."""
    megabytes = count * (320 + bits) // 8_000_000
    if megabytes > 100 and megabytes > (most := whole(os.environ.get("DECIDSL_MAX_PROOF_MB", 4000))):
        raise TooLarge(f"it needs over {most} MB; if the machine has more, raise DECIDSL_MAX_PROOF_MB")


def common_multiple(numbers: Iterable[int]) -> int:
    multiple = 1
    for each in set(numbers):
        multiple = math.lcm(multiple, each)
        check_memory(4000, multiple.bit_length())
    return multiple


def exact_sum(numbers: list[Fraction]) -> Fraction:
    bottom = common_multiple(n.denominator for n in numbers)
    return Fraction(sum(n.numerator * (bottom // n.denominator) for n in numbers), bottom)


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
    are_texts = set(map(type, labels)) == {str}
    expect(are_texts and len(set(labels)) == len(labels), "names must be distinct texts")
    return labels


def whole(value: Any) -> int:
    if type(value) is int:
        return value
    expect(type(value) is str and _WHOLE.fullmatch(value), "a whole number is expected")
    return int(value, 0)


def index(value: Any, count: int) -> int:
    position = whole(value)
    expect(0 <= position < count, "a position is out of range")
    return position


def number(text: Any) -> Fraction:
    expect(type(text) is str, 'a number must be a text such as "2/3"')
    top, slash, bottom = text.partition("/")
    denominator = whole(bottom) if slash else 1
    expect(denominator > 0, "a denominator is not positive")
    return Fraction(whole(top), denominator)


def shares(record: Any) -> dict[Any, Fraction]:
    """Probabilities, by whatever their keys are."""
    expect(isinstance(record, dict), "probabilities must be an object")
    weights = {key: number(weight) for key, weight in record.items()}
    require(exact_sum(list(weights.values())) == 1, "probabilities do not sum to 1")
    require(min(weights.values()) >= 0, "a probability is negative")
    return weights


def parse(text: str | bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        expect(len(record) == len(pairs), "an object has the same key twice")
        return record

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as failure:
        raise Malformed(f"it is not JSON: {failure}") from failure


def digest(certificate: Any) -> str:
    """Names the certificate, however its JSON is spaced, ordered or encoded."""
    text = json.dumps(certificate, sort_keys=True, separators=(",", ":"))
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()
