"""What a rule does at observations that the tables give no probability to."""

from collections.abc import Sequence

import numpy as np

from decidsl.model.rationals import Indices, Mask
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

NO_DECISION = -1


def grounded_along(task: Task, strategy: Strategy, axes: Sequence[int]) -> Indices:
    """The choices that the task gives grounds for. Elsewhere the solver's pick would be a guess.

    Along `axes`, a label that was never seen is decided by its neighbours.
    """
    if task.possible.all():
        return strategy.choice
    known: Mask = task.possible.reshape(task.measures.shape).copy()
    for number in axes:
        lines, listed = np.moveaxis(known, number, 0), task.observations[number].in_order()
        lines[listed] = lines[listed].any(axis=0)
    return np.where(known.ravel(), strategy.choice, NO_DECISION if task.otherwise is None else task.otherwise)
