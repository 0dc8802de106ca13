"""A samples statement, with all that reading its rows needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.data.missing import Missing
from decidsl.data.tally import Cases
from decidsl.language.lower.values import Evaluator
from decidsl.language.lower.where import rows_where, tested_axes
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.rationals import Mask


@frozen(eq=False)
class SamplesStatement:
    """A samples statement, with what its `where` may name."""

    line: s.SamplesLine
    counted: Sequence[Axis]
    axes: Mapping[str, Axis]
    missing: Missing
    constants: Evaluator
    lenient: bool  # new cases need not have every label that the spec's own have
    is_new: bool = False  # whether the rows are a batch to score, of which some may lack an observation

    @property
    def amounts(self) -> list[str]:
        """The columns that hold a weight or values."""
        return [*([self.line.weight.text] if self.line.weight else []), *(v.column for v in self.line.values)]

    @property
    def plain_axes(self) -> list[Axis]:
        """The counted axes. Each column of a derived one stands as an axis with no labels."""
        counted_columns = {axis.column for axis in self.counted}
        inputs = {
            column: replace(axis, column=column, labels=(), edges=None)
            for axis in self.counted
            for column in axis.columns
            if column not in counted_columns
        }
        return [*(axis for axis in self.counted if not axis.derived), *inputs.values()]

    @property
    def columns(self) -> list[str]:
        """Those of the file that it counts."""
        return [*(axis.column for axis in self.plain_axes), *self.amounts]

    def where(self, cases: Cases) -> Mask:
        if self.line.where is None:
            return np.ones(len(cases), dtype=bool)
        tested = tested_axes(self.line.where, cases, self.constants, self.axes)
        cases = cases.with_derived(
            [*tested, *(axis for axis in self.counted if axis.edges is None and axis.labels)]
        )
        return rows_where(
            self.line.where, cases, self.constants, self.axes, self.counted, lenient=self.lenient
        )
