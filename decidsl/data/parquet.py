"""Parquet files as sheets."""

from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from decidsl.base import ceilings
from decidsl.data.columns import column
from decidsl.data.outline import COLUMNS, Request, rows_in_use, title
from decidsl.data.sheet import Sheet


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1") and b"\0" in content  # a CSV header may start so too


def parquet_sheet(content: bytes, request: Request) -> Sheet:
    import pyarrow.parquet as pq

    with request.reading("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(content))
        COLUMNS.check(metadata.num_columns, request.at)
        # Text stays in its dictionary, so a long value that is repeated is held once.
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=range(metadata.num_columns))
        header = tuple(map(title, file.schema_arrow.names))
        if len(header) == len(request.columns) and not request.found_in(header):
            header = tuple(request.columns)
        if not header:
            raise request.empty()
        wanted = request.wanted(header)
        height = metadata.num_rows
        ceilings.CELLS.check(height * max(1, len(wanted)), request.at)
        cells = _read(file, wanted, request)
        sheet = Sheet(request.file, header, 1, np.arange(2, height + 2), cells)
        others = (_read(file, [i], request)[i] for i in range(len(header)) if i not in cells)
        return sheet.only(rows_in_use(chain(cells.values(), others), height)) if len(header) > 1 else sheet


def _read(file: Any, columns: list[int], request: Request) -> dict[int, pa.ChunkedArray]:
    """Refuses columns that would unpack to too much."""
    names = file.schema_arrow.names
    asked = {names[i] for i in columns}
    metadata = file.metadata
    paths = (file.schema.column(i).path for i in range(metadata.num_columns))
    leaves = [i for i, path in enumerate(paths) if path in asked or path.partition(".")[0] in asked]
    chunks = [metadata.row_group(g).column(i) for g in range(metadata.num_row_groups) for i in leaves]
    ceilings.CELLS.check(sum(chunk.num_values for chunk in chunks), request.at)
    ceilings.FILE_BYTES.check(sum(chunk.total_uncompressed_size for chunk in chunks), request.at)
    table = pa.Table.from_arrays([file.reader.read_column(i) for i in columns], names=list(map(str, columns)))
    table.validate(full=True)  # a damaged file must fail now, not when a cell is first looked at
    if columns and len(table) != metadata.num_rows:
        raise ValueError("rows are lost")
    return dict(zip(columns, map(column, table.columns), strict=True))
