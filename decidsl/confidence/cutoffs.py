"""When the order-statistic bound applies: the faults of all allowed strategies must be nested sets."""

from itertools import pairwise

from decidsl.confidence.claims import Claim
from decidsl.model.axes import Case
from decidsl.model.task import Task


class Families:
    """Judges from the form of a limit, never from where its cases lie on the axis."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._counted = {measure.given for measure in task.measures.each if measure.weighting is None}
        self._hidden = {
            axis.name: axis.labels
            for axis in task.provenance.axes
            if axis.kind in ("states", "interventions")
        }

    def count(self, claim: Claim) -> int | None:
        """How many nested families hold the claim's faults; None if the argument does not apply."""
        task, expression = self._task, claim.limit.figure.expression
        # A lot between two cut-offs is no order statistic.
        if task.randomized or expression.parts or expression.constant or len(expression.weights) != 1:
            return None
        [(number, weights)] = expression.weights.items()
        measure = task.measures.each[number]
        at_one_end = set(weights) == {0, 1} and sum(a != b for a, b in pairwise(weights)) == 1
        if not at_one_end or measure.weighting is not None or not self._is_alone(measure.given):
            return None
        free = [i for i, axis in enumerate(task.observations) if axis.name not in dict(measure.given)]
        if len(free) != 1 or free[0] not in {trend.axis for trend in task.order.trends}:
            return None
        # `missing` is outside the order: there are the cut-offs that count it a fault, and the others.
        return 1 if task.observations[free[0]].missing is None else 2

    def _is_alone(self, given: Case) -> bool:
        """Whether the limit is surely about these hidden labels only.

        A state with no cases leaves no term, so a limit on two states could pass for a limit on one.
        """
        cases: list[Case] = [()]
        for axis, own in given:
            cases = [(*case, (axis, label)) for case in cases for label in self._hidden.get(axis, [own])]
            if len(cases) > len(self._counted):
                return False
        return self._counted.issuperset(cases)
