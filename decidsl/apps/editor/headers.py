"""The names of a data file's columns, without reading its rows."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from decidsl.base import files
from decidsl.base.diagnostics import Place, SpecError

_TOP = 1 << 16  # bytes in which a header is looked for: titles may stand above it


def header(path: Path, names: Sequence[str]) -> tuple[str, ...]:
    """The columns of a CSV or Parquet file, and none for any other. `names` are some that it may have."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            return _header(path, frozenset(names), (status.st_mtime_ns, status.st_size))
    return ()


@lru_cache(64)
def _header(path: Path, names: frozenset[str], version: tuple[int, int]) -> tuple[str, ...]:
    from decidsl.data.delimited import delimited_header
    from decidsl.data.json_lines import is_json
    from decidsl.data.outline import Request, title
    from decidsl.data.packages import package_of
    from decidsl.data.parquet import is_parquet
    from decidsl.data.readers import is_packed
    from decidsl.data.workbooks import is_workbook

    request = Request(str(path), names, Place(str(path)), only=False)
    with path.open("rb") as file:
        top = file.read(_TOP)
    with suppress(SpecError):
        if is_parquet(top):
            import pyarrow.parquet as pq

            with request.reading("Parquet"):
                return tuple(map(title, pq.read_schema(path).names))
        if not (is_workbook(top) or is_packed(top) or package_of(top)):
            text = files.decode(_whole_lines(top) if len(top) == _TOP else top, path, request.at)
            if not is_json(text) and "\0" not in text.partition("\n")[0]:
                return tuple(filter(None, map(title, delimited_header(text, request))))
    return ()


def _whole_lines(top: bytes) -> bytes:
    end = max(top.rfind(b"\n"), top.rfind(b"\r"), 0)
    return top[: end - end % 4 if b"\0" in top else end]  # UTF-16 and UTF-32 have zero bytes, and wider units
