"""The user's words as names in an LP or MPS file."""

import re
import unicodedata
from collections.abc import Iterable

_SIGNS = {
    "<=": "upto_",
    ">=": "from_",
    "<": "below_",
    ">": "above_",
    "..": "_to_",
    "-": "minus_",
    "/": "_over_",
}


def plain_names(texts: Iterable[str]) -> list[str]:
    """Spells the texts as short ASCII names with few signs, which is all that both formats allow."""
    spelt = (re.sub(r"<=|>=|\.\.|[<>/-]", lambda sign: _SIGNS[sign[0]], text) for text in texts)
    bare = (unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode() for text in spelt)
    return [re.sub(r"[^A-Za-z0-9.]+", "_", text).strip("_")[:60] or "label" for text in bare]
