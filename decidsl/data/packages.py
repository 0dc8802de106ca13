"""The files of statistical packages as sheets: Stata, SPSS and SAS. pyreadstat reads them."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa

from decidsl.base import ceilings
from decidsl.base.frozen import frozen
from decidsl.data.buffers import strings
from decidsl.data.columns import column, distinct, written
from decidsl.data.outline import COLUMNS, Request, title
from decidsl.data.sheet import Sheet


@frozen
class Package:
    name: str
    reader: str  # pyreadstat's function
    start: bytes  # a pattern for how its files begin
    record: int = 1  # its files are whole multiples of so many bytes


_PACKAGES = (
    Package("Stata", "read_dta", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01"),
    Package("SPSS", "read_sav", rb"\$FL[23]@\(#\)"),
    Package("SPSS", "read_por", rb".{0,200}SPSS PORT FILE.{200,500}SPSSPORT"),
    Package("SAS", "read_sas7bdat", rb"\x00{12}\xc2\xea\x81\x60"),
    Package("SAS", "read_xport", rb"HEADER RECORD\*{7}LIB", record=80),  # it does not state its rows
)


def package_of(content: bytes) -> Package | None:
    return next((each for each in _PACKAGES if re.match(each.start, content, re.DOTALL)), None)


def _header(content: bytes, package: Package, request: Request) -> Sequence[str]:
    names: list[str] = _read(content, package, request, metadataonly=True)[1].column_names
    COLUMNS.check(len(names), request.at)
    return names


def package_sheet(content: bytes, package: Package, request: Request) -> Sheet:
    names = _header(content, package, request)
    header = tuple(map(title, names))
    if not header:
        raise request.empty()
    wanted = request.wanted(header) or [0]
    most_rows = ceilings.CELLS.most // len(wanted) + 1
    data, about = _read(content, package, request, usecols=[names[i] for i in wanted], row_limit=most_rows)
    height = len(data[names[wanted[0]]])
    ceilings.CELLS.check(height * len(wanted), request.at)
    cells, labels = {}, {}
    for i in wanted:
        by_code = about.variable_value_labels.get(names[i], {})
        labels[i] = dict(zip(written(by_code).to_pylist(), by_code.values(), strict=True))
        cells[i] = _labelled(_typed(data[names[i]], about.readstat_variable_types[names[i]]), labels[i])
    return Sheet(request.file, header, 1, np.arange(2, height + 2), cells, value_labels=labels)


def _read(content: bytes, package: Package, request: Request, **options: Any) -> tuple[Any, Any]:
    import pyreadstat

    with request.reading(f"a file of {package.name}"):
        if len(content) % package.record:
            raise ValueError("the file is cut short")
        data, about = getattr(pyreadstat, package.reader)(BytesIO(content), output_format="dict", **options)
    return data, about


def _typed(values: list[Any], kind: str) -> pa.ChunkedArray:
    """Stata stores most numbers as float32, which pyreadstat widens: 0.7 would be 0.699999988079071."""
    first = next((value for value in values if value is not None), None)
    if not isinstance(first, float):
        return column(written(values))
    return column(pa.array(np.array(values, dtype=np.float32 if kind == "float" else np.float64)))


def _labelled(cells: pa.ChunkedArray, labels: Mapping[str, str]) -> pa.ChunkedArray:
    """A code that has no label stays as it is."""
    if not labels:
        return cells
    texts, codes = distinct(cells)
    return column(strings([labels.get(text) or text for text in texts]).take(codes))
