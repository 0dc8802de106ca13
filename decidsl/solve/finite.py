"""A problem's terms as one finite program. A set of distributions stands in it by its dual."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.expression import Expression, Maximum, substituted, terms_within
from decidsl.model.measures import Measures
from decidsl.model.rationals import Indices
from decidsl.model.task import Task
from decidsl.solve.formulation import Group, SetGroup, Terms
from decidsl.solve.linear.matrices import coefficients
from decidsl.solve.linear.program import Program
from decidsl.solve.spaces.names import plain_names
from decidsl.solve.uncertainty.distributions.base import Distributions


@frozen(eq=False)
class _Rated:
    measures: Measures
    positions: Mapping[int, int]
    outcomes: int


class FiniteProgram:
    """The rows of the cost, the limits and the pieces of each maximum; then those of the cells of `tables`.

    A prior's cells have terms for their costs, which stand in the place of its pieces.
    """

    def __init__(
        self,
        task: Task,
        cost: Expression,
        excesses: Sequence[Expression],
        sets: Mapping[Maximum, Distributions],
    ) -> None:
        """Builds the rows. Limits are divided by their size, to make tolerances relative."""
        cells = {
            maximum: replace(maximum, pieces=cases.around.terms or (Expression(),))
            for maximum, cases in sets.items()
        }
        self.terms = [
            substituted(term, cells) for term in (cost, *(each * (1 / each.size) for each in excesses))
        ]
        self.used = (
            sorted({m for term in terms_within(self.terms) for m in term.weights}) or task.measures_in_use[:1]
        )
        rated = _Rated(
            task.measures.only(self.used), {m: row for row, m in enumerate(self.used)}, task.outcomes
        )
        self.program = Program(rated, self.terms[0], self.terms[1:])
        self.weights, self.uses, self._owners = coefficients(self.program)
        self.sets = {j: sets[maximum] for j, maximum in enumerate(self.program.maxima) if maximum in sets}
        self.tables = {j: cases for j, cases in self.sets.items() if cases.around.parts}

    def terms_with(self, limits: Sequence[Group], classes: Indices | None = None) -> Terms:
        """The rows as `formulate` takes them. With `classes` of points, a table has a cell for each class."""
        program = self.program
        names = [f"max{j + 1}" for j in range(len(program.maxima))]
        count = len(program.rows)
        pieces, sets = [], []
        for j, (name, maximum, rows) in enumerate(zip(names, program.maxima, program.pieces, strict=True)):
            if j not in self.sets:
                pieces.append(
                    group(maximum.span.text, rows.start, [f"{name}_{piece}" for piece in maximum.names])
                )
                continue
            polytope = self.sets[j].polytope(classes if j in self.tables else None)
            if j in self.tables:
                rows = range(count, count + len(polytope.base))
                count = rows.stop
            label = f"{maximum.span.text}: p{self.sets[j].around.cases.row.title}"
            sets.append(SetGroup(label, name, slice(rows.start, rows.stop), j, polytope))

        constants = np.zeros(count)
        constants[: len(program.rows)] = [to_float(row.constant) for row in program.rows]
        uses = sparse.vstack(
            [self.uses, sparse.csr_array((count - len(program.rows), len(names)))], format="csr"
        )
        return Terms(constants, uses, self._owners, limits, pieces, lambda: names, -np.inf, sets)


def group(label: str, start: int, names: list[str]) -> Group:
    return Group(label, slice(start, start + len(names)), lambda: plain_names(names))
