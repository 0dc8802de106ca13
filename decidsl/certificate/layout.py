"""A certificate as the bytes of a JSON file that a person can read."""

import json
from collections.abc import Iterator
from typing import Any

from decidsl.certificate.numbers import Record


def certificate_json(certificate: Record) -> bytes:
    return ("".join(_laid_out(certificate, "\n")) + "\n").encode()


def _laid_out(value: Any, margin: str, key: str = "") -> Iterator[str]:
    """JSON with a line for each limit, measure and node, and for each line of the spec."""
    inner = margin + " "
    if (
        isinstance(value, dict)
        and len(margin) <= 3
        and key in ("", "spec", "promise", "task", "strategy", "claims")
    ):
        for position, (name, item) in enumerate(value.items()):
            yield f'{"," if position else "{"}{inner}"{name}": '
            yield from _laid_out(item, inner, name)
        yield margin + "}"
    elif (
        isinstance(value, list | tuple)
        and value
        and (isinstance(value[0], dict) or key in ("lines", "statements", "steps"))
    ):
        for position, item in enumerate(value):
            yield ("," if position else "[") + inner
            yield from (
                _laid_out(item, inner, key) if key != "steps" else [json.dumps(item, ensure_ascii=False)]
            )
        yield margin + "]"
    else:
        yield json.dumps(value, ensure_ascii=False)
