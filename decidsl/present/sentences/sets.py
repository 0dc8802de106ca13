"""Prediction sets in sentences."""

from collections.abc import Iterator, Sequence

from decidsl.base.diagnostics import counted
from decidsl.explain.sets import StateThreshold
from decidsl.model.task import Task
from decidsl.present.sentences.wording import FINE_DIGITS, number


def state_sentences(task: Task, thresholds: Sequence[StateThreshold]) -> Iterator[str]:
    assert task.sets
    if not thresholds:
        return
    name = task.sets.axis
    yield "Let c(x) be the distribution of x that the objective is a mean over."
    yield f"A state is in the set where p(x | {name}) / c(x) reaches its threshold:"
    for each in thresholds:
        apart = [counted(each.exceptions, "exception")] * bool(each.exceptions)
        apart += [f"a random choice at {counted(each.at_random, 'observation')}"] * bool(each.at_random)
        yield f"  {each.state}: {number(each.at, FINE_DIGITS)}{', with ' * bool(apart)}{' and '.join(apart)}"
    if rest := len(task.sets.points) - len(thresholds):
        yield f"  and so on, for {counted(rest, 'more state')}"
