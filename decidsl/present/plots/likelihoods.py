"""Which of a task's measures the pictures are about."""

from decidsl.model.task import Task
from decidsl.present.plots.canvas import short


def likelihoods(task: Task) -> list[int]:
    """The measures p(x | hidden labels), without those that an event or a value has narrowed."""
    plain = {
        number: tuple(axis for axis, _ in measure.given)
        for number, measure in enumerate(task.measures.each)
        if measure.weighting is None
    }
    fewest = min(plain.values(), key=len, default=())
    return [number for number, axes in plain.items() if axes == fewest]


def given(task: Task, measure: int, event: str) -> str:
    """The event with the measure's condition, as in `x | ill`."""
    name = task.measures.each[measure].name
    return f"{event} | {short(name, 40)}" if name else event
