"""When the order-statistic bound applies: the errors of all allowed strategies must be nested sets."""

from itertools import pairwise

from decidsl.model.order import Trend
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence.claims import Claim


def nested_families(task: Task, claim: Claim) -> int | None:
    """How many nested families hold the claim's errors; None if the argument does not apply.

    It is judged from the form of the limit, never from where its cases lie.
    """
    if picking_trend(task, claim):
        return 1
    expression = claim.limit.quantity.expression
    if expression.parts or expression.constant or len(expression.weights) != 1:
        return None
    [(measure, weights)] = expression.weights.items()
    at_one_end = set(weights) == {0, 1} and sum(a != b for a, b in pairwise(weights)) == 1
    if not at_one_end or task.measures.each[measure].weighting is not None:
        return None
    for trend in task.order.trends:
        if claim.share.across == {(axis := task.order.observations[trend.axis]).name}:
            # `missing` is outside the order: there are the cut-offs that count it an error, and the others.
            return 1 if axis.missing is None else 2
    return None


def picking_trend(task: Task, claim: Claim) -> Trend | None:
    """For a precision, the trend along which its condition picks the cases on one side of a cut-off."""
    flagged = claim.share.flagged
    if not claim.limit.is_ratio or flagged is None or sum(a != b for a, b in pairwise(flagged)) != 1:
        return None
    seen = [axis.name for axis in task.order.observations if axis.name in claim.share.across]
    for trend in task.order.trends:
        if seen == [(axis := task.order.observations[trend.axis]).name] and axis.missing is None:
            return trend
    return None
