"""Whether someone could put an answer to use as it is."""

import numpy as np

from decidsl.explain.reasons import Explanation
from decidsl.explain.rules import ByGroup, Scores
from decidsl.model.answer import Answer
from decidsl.model.task import Task

_FEW_TIES = 3  # so many points on a border can be listed with the rule


def is_usable(task: Task, answer: Answer, explanation: Explanation) -> bool:
    """Whether there is a strategy with a short rule, and with no exceptions or islands."""
    rule = explanation.rule
    strategy = answer.strategy
    if task.continuous:  # its rule is always a few intervals
        return True
    if rule is None or strategy is None or len(rule.exceptions):
        return False
    if explanation.notes and explanation.notes.zigzags:
        return False
    if isinstance(rule.form, Scores) and not rule.form.is_printed:
        return False
    if isinstance(rule.form, ByGroup) and not all(group.rule for group in rule.form.groups):
        return False
    return len(rule.ties) <= _FEW_TIES or len(np.unique(strategy.choice[rule.ties])) == 1
