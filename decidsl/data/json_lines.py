"""JSON Lines as sheets: one object to a line, whose keys are the columns."""

import json
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from decidsl.base import ceilings
from decidsl.base.diagnostics import Place, error
from decidsl.data.frames import frame_sheet
from decidsl.data.outline import COLUMNS, Request
from decidsl.data.sheet import Sheet

_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_KEY = re.compile(r'"([^"]*)"\s*:')
_CHUNK = 1 << 22  # characters that are searched for keys at a time


def is_json(text: str) -> bool:
    """Whether the text is JSON. Its start is not enough, as a title above a table may be an object too."""
    return _START.match(text) is not None and (
        "\n{" in text or text[-100:].rstrip().endswith(("}", "]", ","))
    )


def json_sheet(text: str, request: Request) -> Sheet:
    lines = re.split(r"\r\n?|\n", text) if "\r" in text else text.split("\n")
    numbers = np.flatnonzero([bool(line) and not line.isspace() for line in lines]) + 1
    _check_size(text, len(numbers), request)
    table: object = None
    with suppress(pa.ArrowException):
        table = _table(text.encode())
    if not isinstance(table, pa.Table) or len(table) != len(numbers):
        # Arrow allows one type to a column, and does not say on which line it failed.
        table = [_record(lines[number - 1], Place(request.file, number)) for number in numbers.tolist()]
    return replace(frame_sheet(request.file, table, ()), header_row=0, rows=numbers)


def _check_size(text: str, rows: int, request: Request) -> None:
    """Refuses too many keys: each is a column as long as the file, however few lines have it."""
    keys: set[str] = set()
    for start in range(0, len(text), _CHUNK):
        keys.update(_KEY.findall(text, start, start + _CHUNK))
        COLUMNS.check(len(keys), request.at)
    ceilings.CELLS.check(rows * len(keys), request.at)


def _table(content: bytes) -> pa.Table:
    """Reads the lines with Arrow, but keeps dates as text, which Arrow would move to another time zone."""
    import pyarrow.json

    table = pyarrow.json.read_json(pa.BufferReader(content))
    if dates := [(field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)]:
        options = pyarrow.json.ParseOptions(explicit_schema=pa.schema(dates))
        return pyarrow.json.read_json(pa.BufferReader(content), parse_options=options).select(
            table.column_names
        )
    return table


def _record(line: str, at: Place) -> dict[str, object]:
    hint = 'JSON Lines has one whole object on each line, as in {"outcome": "ill", "marker": 2.5}'

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(record := dict(pairs)) < len(pairs):
            raise error(replace(at, excerpt=line), "this line has a key twice", "remove one of them")
        return record

    try:
        record = json.loads(line, parse_float=str, parse_int=str, object_pairs_hook=unique)
    except json.JSONDecodeError as fault:
        place = replace(at, column=fault.colno, excerpt=line, offset=fault.pos)
        raise error(place, f"this line is not JSON: {fault.msg.lower().removesuffix(' at')}", hint) from None
    except RecursionError:
        raise error(at, "this line is nested too deeply", hint) from None
    if not isinstance(record, dict):
        raise error(replace(at, excerpt=line), "this line is not a JSON object", hint)
    return record
