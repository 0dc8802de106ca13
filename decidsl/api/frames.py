"""Results as pandas frames. Nothing else needs pandas, so it is no dependency."""

from collections.abc import Mapping, Sequence
from typing import Any


def frame_of(rows: Sequence[Mapping[str, Any]]) -> Any:
    try:
        import pandas
    except ImportError as lack:
        raise ImportError("`to_frame` needs pandas: pip install pandas") from lack
    return pandas.DataFrame(rows)
