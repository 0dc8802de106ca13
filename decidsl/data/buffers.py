"""Arrays between NumPy and Arrow, by way of their buffers.

Arrow's own converters import pandas wherever it is installed, which takes longer than most tasks.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from decidsl.model.rationals import Mask


def truths(mask: Mask) -> pa.Array:
    packed = np.packbits(mask, bitorder="little")
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, pa.py_buffer(packed)])


def strings(texts: Sequence[str]) -> pa.Array:
    joined = "".join(texts)
    encoded = partial(str.encode, errors="backslashreplace")  # JSON can hold half of a character
    sizes = map(len, texts if joined.isascii() else map(encoded, texts))
    offsets = np.append(0, np.fromiter(sizes, np.int64, len(texts)).cumsum())
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(encoded(joined))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)


def filled(texts: pa.Array) -> pa.Array:
    """Empty text for each null."""
    return texts.fill_null(strings([""]).cast(texts.type)[0]) if texts.null_count else texts


def in_numpy(values: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Numbers or truth values. A null float becomes NaN."""
    if values.null_count:
        return np.asarray(values)
    if values.type == pa.bool_():
        return in_numpy(values.cast(pa.uint8())).view(bool)
    if isinstance(values, pa.Array):
        return np.from_dlpack(values)
    return np.concatenate([np.from_dlpack(chunk) for chunk in values.chunks or [values.combine_chunks()]])
