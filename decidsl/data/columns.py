"""Arrow columns of any type, read as text: a value is the shortest text that gives it back.

Numbers, dates and repeated labels keep their type until their text is needed, which it seldom is in full.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decidsl.base import numerals
from decidsl.data.buffers import filled, in_numpy, strings
from decidsl.model.rationals import Floats, Indices, Mask

MIDNIGHT = " 00:00:00"

_NULLS = {"NoneType", "NAType", "NaTType", "MaskedConstant"}  # by name, as pandas may not be installed
_DECIMAL = r"^[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?$"
_TYPED = ("bool", "int", "uint", "float", "double", "date", "timestamp")  # how their names start


def column(values: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """The values in a type that the functions below take."""
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    return pa.chunked_array([_chunk(chunk) for chunk in chunks] or [written([])])


def written(values: Iterable[object]) -> pa.Array:
    """The text of Python's values, one by one."""
    return strings([value if type(value) is str else _text(value) for value in values])


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each cell's text, which is empty for a null or a NaN."""
    return _each(_texts, cells)


def distinct(cells: pa.ChunkedArray) -> tuple[list[str], Indices]:
    """The texts of the different values, and which of them each cell has."""
    if pa.types.is_dictionary(cells.type):  # it may list labels that no cell has
        labelled = cells.combine_chunks()
        used = labelled.indices.dictionary_encode()
        return labelled.dictionary.take(used.dictionary).to_pylist(), in_numpy(used.indices)
    chunks = cells.dictionary_encode(null_encoding="encode").chunks  # which share one dictionary
    if not chunks:
        return [], np.zeros(0, dtype=np.int32)
    return _texts(chunks[0].dictionary).to_pylist(), np.concatenate([in_numpy(c.indices) for c in chunks])


def order_of(cells: pa.ChunkedArray) -> list[str] | None:
    """All the categories of an ordered column, from the least up."""
    ordered = pa.types.is_dictionary(cells.type) and cells.type.ordered and cells.num_chunks
    return list(cells.chunk(0).dictionary.to_pylist()) if ordered else None


def may_be_censored(cells: pa.ChunkedArray) -> bool:
    """A quick look for the signs of a bound or an infinity."""
    if pa.types.is_floating(cells.type):
        return bool(pc.any(pc.is_inf(cells)).as_py())
    texts = (getattr(chunk, "dictionary", chunk) for chunk in cells.chunks)
    return any(_is_text(text) and holds(text, "<", ">", "f", "F", "≤", "≥") for text in texts)


def has_text(cells: pa.ChunkedArray) -> Mask:
    return in_numpy(_each(_has_text, cells))


def floats(cells: pa.ChunkedArray) -> Floats:
    """The nearest float to each cell that is a plain decimal, and NaN for the others."""
    return in_numpy(_each(_floats, cells))


def holds(texts: pa.Array, *parts: str) -> bool:
    """Whether the texts, run together, hold any of these. It is far quicker than a pattern."""
    content = pa.concat_arrays([texts]).buffers()[-1].to_pybytes()
    return any(part.encode() in content for part in parts)


def _each(function: Callable[[pa.Array], pa.Array], cells: pa.ChunkedArray) -> pa.ChunkedArray:
    chunks = cells.chunks or [pa.nulls(0, cells.type)]
    if pa.types.is_dictionary(cells.type):
        return pa.chunked_array([function(chunk.dictionary).take(chunk.indices) for chunk in chunks])
    return pa.chunked_array(map(function, chunks))


def _chunk(values: pa.Array) -> pa.Array:
    values = getattr(values, "storage", values)
    kind = str(values.type)
    if kind.startswith("dictionary"):
        labels = pa.concat_arrays([_texts(_chunk(values.dictionary)).cast(pa.large_string()), written([""])])
        codes = values.indices.cast(pa.int32())
        codes = codes.fill_null(len(labels) - 1) if codes.null_count else codes
        return pa.DictionaryArray.from_arrays(codes, labels, ordered=values.type.ordered)
    if kind.startswith(_TYPED):
        _texts(values[:1])  # an unknown time zone fails here, while the file is being read
        return values
    if kind.startswith("decimal"):
        return _respelt(filled(values.cast(pa.string())), "E", "f")
    if kind in ("string", "large_string", "string_view", "null"):
        return filled(values.cast(pa.large_string()))
    if kind in ("duration[ns]", "time64[ns]"):  # finer than Python's own types
        values = values.cast(kind.replace("[ns]", "[us]"), safe=False)
    return written(values.to_numpy(zero_copy_only=False) if kind == "halffloat" else values.to_pylist())


def _is_text(values: pa.Array) -> bool:
    return values.type in (pa.string(), pa.large_string())


def _has_text(values: pa.Array) -> pa.Array:
    if _is_text(values):
        return pc.and_not(pc.binary_length(values).cast(pa.bool_()), pc.utf8_is_space(values))
    return pc.invert(values.is_null(nan_is_null=True))


def _floats(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        return values
    if pa.types.is_integer(values.type):
        return values.cast(pa.float64(), safe=False)
    texts = _texts(values)
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.float64())
    [unread] = strings(["nan"])
    return pc.if_else(pc.match_substring_regex(texts, _DECIMAL), texts, unread).cast(pa.float64())


def _texts(values: pa.Array) -> pa.Array:
    if _is_text(values):
        return values
    if pa.types.is_timestamp(values.type):
        return filled(_times(values))
    texts = pc.if_else(_has_text(values), values.cast(pa.string()), strings([""]).cast(pa.string())[0])
    # Arrow has an exponent for a float as short as a serial number, and none for some with six zeros.
    if values.type == pa.float32():
        return _respelt(texts, r"e\+1[0-2]$", "f") if holds(texts, "+") else texts
    texts = _respelt(texts, r"e\+1[0-5]$", "f") if holds(texts, "+") else texts
    return _respelt(texts, r"^-?0\.00000", "e") if holds(texts, ".00000") else texts


def _respelt(numbers: pa.Array, pattern: str, style: str) -> pa.Array:
    chosen = pc.match_substring_regex(numbers, pattern)
    texts = [format(Decimal(text), style) for text in numbers.filter(chosen).to_pylist()]
    return pc.replace_with_mask(numbers, chosen, strings(texts).cast(pa.string()))


def _times(values: pa.Array) -> pa.Array:
    """Timestamps as text, with 0, 3, 6 or 9 places of seconds. Midnight in no zone is just the date."""
    texts = (pc.local_timestamp(values) if values.type.tz else values).cast(pa.string())
    for end in ("000", "000", "000", ".", *(() if values.type.tz else (MIDNIGHT,))):
        texts = pc.if_else(pc.ends_with(texts, end), pc.utf8_slice_codeunits(texts, 0, -len(end)), texts)
    if not values.type.tz:
        return texts
    return pc.binary_join_element_wise(
        texts, pc.binary_replace_slice(pc.strftime(values, "%z"), 3, 3, ":"), ""
    )


def _text(value: object) -> str:
    if type(value).__name__ in _NULLS:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int):
        return numerals.whole(value)
    if isinstance(value, float | np.floating | Decimal):
        return "" if str(value).lower() == "nan" else str(value).removesuffix(".0")
    if isinstance(value, np.datetime64):
        return _text(value.astype("datetime64[us]").item())
    if isinstance(value, datetime):
        return str(value).removesuffix(MIDNIGHT)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
