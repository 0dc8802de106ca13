"""Writes a sheet as CSV, with a column of decisions."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from decidsl.data.columns import as_text, holds, written
from decidsl.data.sheet import Sheet
from decidsl.rules.rows import DECISION

_BATCH_ROWS = 1 << 16  # written at a time, so that the text is not held three times over


def csv_with(sheet: Sheet, decisions: pa.Array) -> bytes:
    """The rows as CSV. Arrow lets go of Python's lock, so threads spell the numbers side by side."""
    # Semicolons stay, since they tell a spreadsheet that the commas in the cells are decimal marks.
    separator = ";" if sheet.separator == ";" else ","
    table = pa.Table.from_arrays([*sheet.cells.values(), decisions], [*sheet.header, DECISION])
    header = [written([title]) for title in table.column_names]
    batches = (batch.columns for batch in table.to_batches(_BATCH_ROWS))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return b"".join(pool.map(partial(_lines, separator), (header, *batches)))


def _lines(separator: str, columns: list[pa.Array]) -> pa.Buffer:
    """Quotes only the cells that need it. Arrow's own writer quotes all text, numbers here included."""
    quote, mark, end, nothing = written(['"', separator, "\n", ""])
    cells = []
    for column in columns:
        texts = as_text(pa.chunked_array([column])).chunk(0).cast(pa.large_string())
        if not pa.types.is_primitive(column.type) and holds(texts, '"', separator, "\r", "\n"):
            special = pc.match_substring_regex(texts, rf'["{separator}\r\n]')
            quoted = pc.binary_join_element_wise(
                quote, pc.replace_substring(texts, '"', '""'), quote, nothing
            )
            texts = pc.if_else(special, quoted, texts)
        cells.append(texts)
    cells[-1] = pc.binary_join_element_wise(cells[-1], nothing, end)
    return pc.binary_join_element_wise(*cells, mark).buffers()[-1]
