"""Numbers that come from a caller, not from a spec."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from numbers import Integral

from decidsl.base import ceilings, numerals
from decidsl.base.clock import Watcher
from decidsl.base.diagnostics import Place, error
from decidsl.language.compiler import parameter_values
from decidsl.solve.settings import Settings

Number = int | float | str | Fraction | Decimal


def exact(name: str, value: Number) -> Fraction:
    """The number as a Fraction. A float means the decimal that it prints as: 0.1 is 1/10."""
    number = value if isinstance(value, Fraction) else numerals.parse(str(value))
    if number is None:
        raise error(
            Place(name), f"`{str(value)[:60]}` is not a number", "write it like 0.2, 1e-6, 1/3, 20% or 50ppm"
        )
    return number


def swept(values: Mapping[str, str | Iterable[Number]]) -> dict[str, list[Fraction]]:
    """Each parameter's values. A text is a list as in a spec, such as `0.01..0.3 step 0.01`."""
    return {
        name: parameter_values(name, written) if isinstance(written, str) else _several(name, written)
        for name, written in values.items()
    }


def _several(name: str, values: Number | Iterable[Number]) -> list[Fraction]:
    listed = islice(values, ceilings.SWEEP.most + 1) if isinstance(values, Iterable) else [values]
    return [exact(name, value) for value in listed]


def seed(value: object) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) < 2**63:
        raise error(Place("seed"), f"`{value}` is not a whole number from 0 up to 2^63")
    return int(value)


def confidence(value: Number | None) -> Fraction | None:
    if value is not None and not 0 < (level := exact("confidence", value)) < 1:
        raise error(Place("confidence"), f"`{value}` is not between 0 and 1", "write it like 95% or 0.95")
    return None if value is None else level


def parameters(params: Mapping[str, Number] | None) -> dict[str, Fraction]:
    return {name: exact(name, value) for name, value in (params or {}).items()}


def settings(time_limit: float, gap: Number | None, watcher: Watcher | None = None) -> Settings:
    if math.isnan(time_limit) or time_limit < 0:
        raise error(Place("time limit"), f"`{time_limit}` is not a number of seconds from 0 up")
    relative = None if gap is None else exact("gap", gap)
    if relative is not None and relative < 0:
        raise error(Place("gap"), f"`{gap}` is below 0")
    return Settings(time_limit, relative, watcher)
