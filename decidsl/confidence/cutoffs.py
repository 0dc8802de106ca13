"""When the order-statistic bound applies: the faults of all allowed strategies must be nested sets."""

from itertools import pairwise

from decidsl.confidence.claims import Claim
from decidsl.model.task import Task


def nested_families(task: Task, claim: Claim) -> int | None:
    """How many nested families hold the claim's faults; None if the argument does not apply.

    It is judged from the form of the limit, never from where its cases lie.
    """
    expression = claim.limit.figure.expression
    # A lot between two cut-offs is no order statistic.
    if task.randomized or expression.parts or expression.constant or len(expression.weights) != 1:
        return None
    [(measure, weights)] = expression.weights.items()
    at_one_end = set(weights) == {0, 1} and sum(a != b for a, b in pairwise(weights)) == 1
    if not at_one_end or task.measures.each[measure].weighting is not None:
        return None
    for trend in task.order.trends:
        if claim.share.across == {(axis := task.observations[trend.axis]).name}:
            # `missing` is outside the order: there are the cut-offs that count it a fault, and the others.
            return 1 if axis.missing is None else 2
    return None
