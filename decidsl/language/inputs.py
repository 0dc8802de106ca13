"""What a spec is compiled with, besides its text."""

from collections.abc import Mapping
from dataclasses import field
from fractions import Fraction
from pathlib import Path
from typing import Any

from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.continuous import Edges
from decidsl.model.rationals import Integers


@frozen(eq=False)
class Inputs:
    folder: Path  # what the spec's paths are relative to
    params: Mapping[str, Fraction] = field(default_factory=dict)
    # Frames or arrays, by the file that they stand for, or by the file and its sheet.
    data: Mapping[Any, object] = field(default_factory=dict)
    randomized: bool = False
    edges: Edges = ()  # of a `continuous` observation, besides those that the spec names
    # By axis, where a rule that is to be scored cuts it. With those edges, `never` is checked at every value.
    rule_edges: Mapping[str, Edges] | None = None
    # The cases to keep out of the tables, by `Sample.statement`: a mask on a file's rows, or a count a cell.
    held_out: Mapping[int, Integers] = field(default_factory=dict)
    new_cases: object = None  # a sheet, path or frame that is counted in place of the spec's samples
    known_axes: Mapping[str, Axis] = field(default_factory=dict)  # whose labels the data do not change
    numbered: bool = False  # whether an engine that groups rows also finds the first of each group
    by_case: bool = False  # whether X has a point for each sampled case, as scoring held-out cases needs
    whole: bool = False  # whether X has every cell, even where cut-offs by group need only those that occur
    swept: bool = False  # whether `params` are one point of a sweep, at which a goal may be constant
    sheets: dict[Any, Any] = field(default_factory=dict)  # what was read, so that a sweep reads it once
