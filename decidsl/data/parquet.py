"""Parquet files as sheets."""

from itertools import chain
from typing import Any

import polars as pl

from decidsl import ceilings
from decidsl.data.frames import series_text
from decidsl.data.outline import COLUMNS, Request, numbered, rows_in_use, title
from decidsl.data.sheet import Sheet


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1") and b"\0" in content  # a CSV header may start so too


def parquet_sheet(content: bytes, request: Request) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with request.reading("Parquet"):
        metadata = pq.read_metadata(pa.BufferReader(content))
        COLUMNS.check(metadata.num_columns, request.at)
        # Text stays in its dictionary, so a long value that is repeated is held once.
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=range(metadata.num_columns))
        header = tuple(map(title, file.schema_arrow.names))
        if not header:
            raise request.empty()
        wanted, height = request.wanted(header), metadata.num_rows
        ceilings.CELLS.check(height * max(1, len(wanted)), request.at)
        _check_size(file, wanted, request)
        columns = {i: _column(file, i) for i in wanted}
        cells = numbered(columns, 2, height)
        if len(header) > 1:
            others = (_other_column(file, i, request) for i in range(len(header)) if i not in columns)
            cells = cells.filter(rows_in_use(chain(columns.values(), others), height))
    return Sheet(request.file, header, 1, cells)


def _check_size(file: Any, columns: list[int], request: Request) -> None:
    """Refuse columns that would unpack to too much."""
    names = file.schema_arrow.names
    asked, metadata = {names[i] for i in columns}, file.metadata
    paths = (file.schema.column(i).path for i in range(metadata.num_columns))
    leaves = [i for i, path in enumerate(paths) if path in asked or path.partition(".")[0] in asked]
    chunks = [metadata.row_group(g).column(i) for g in range(metadata.num_row_groups) for i in leaves]
    ceilings.CELLS.check(sum(chunk.num_values for chunk in chunks), request.at)
    ceilings.FILE_BYTES.check(sum(chunk.total_uncompressed_size for chunk in chunks), request.at)


def _other_column(file: Any, index: int, request: Request) -> pl.Series:
    _check_size(file, [index], request)
    return _column(file, index)


def _column(file: Any, index: int) -> pl.Series:
    chunks = file.reader.read_column(index).chunks
    return pl.concat([pl.Series(dtype=pl.String), *(_chunk_text(chunk).alias("") for chunk in chunks)])


def _chunk_text(chunk: Any) -> pl.Series:
    if hasattr(chunk, "dictionary"):
        return _chunk_text(chunk.dictionary).gather(pl.Series(chunk.indices)).fill_null("")
    if str(chunk.type).startswith("decimal256"):
        return pl.Series(
            ["" if value is None else f"{value:f}" for value in chunk.to_pylist()], dtype=pl.String
        )
    return series_text(pl.Series(getattr(chunk, "storage", chunk)))
