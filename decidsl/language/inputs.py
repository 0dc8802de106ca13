"""What a spec is compiled with, besides its text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any


@dataclass(frozen=True, eq=False)
class Inputs:
    folder: Path  # what the spec's paths are relative to
    params: Mapping[str, Fraction] = field(default_factory=dict)
    data: Mapping[str, object] = field(default_factory=dict)  # frames or arrays, by the file they stand for
    randomized: bool = False
    split: int | None = None  # the seed of the coin that holds each case out of the tables
    new_cases: object = None  # a sheet, path or frame that is counted in place of the spec's samples
    sheets: dict[Any, Any] = field(default_factory=dict)  # what was read, so that a sweep reads it once
