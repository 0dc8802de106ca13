"""A rule whose decisions are sets, as a table with a row for each observation."""

from itertools import groupby, islice

from decidsl.base.diagnostics import counted
from decidsl.model.axes import labels_at
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.sentences.wording import number

MOST_ROWS = 120
_WIDEST, _FEW_CHANCES = 80, 3


def set_rows(task: Task, strategy: Strategy) -> tuple[list[str], list[list[str]], str]:
    """A header, rows and a caption. Neighbours on one axis that have the same set share a row."""
    axes, labels = task.observations, task.decisions.labels

    def text(choice: int) -> str:
        if choice < len(labels):
            return _short(labels[choice])
        chances = [(labels[d], chance) for d, chance in enumerate(strategy.lot(choice)) if chance]
        shown = ", ".join(f"{_short(label)} {number(chance)}" for label, chance in chances[:_FEW_CHANCES])
        return shown + ", ..." * (len(chances) > _FEW_CHANCES)

    def row(points: list[int]) -> list[str]:
        first, last = (labels_at(axes, points[end]) for end in (0, -1))
        return [
            *(a if a == b else f"{a} to {b}" for a, b in zip(first, last, strict=True)),
            text(choices[points[0]]),
        ]

    choices = strategy.choice.tolist()
    is_line = len(axes) == 1 and axes[0].is_scale
    alike = groupby(
        range(len(choices)), lambda x: (choices[x], x == axes[0].missing) if is_line else (x, False)
    )
    runs = [list(run) for _, run in alike]
    caption = f"and {counted(len(runs) - MOST_ROWS, 'more row')}, which --json has" * (len(runs) > MOST_ROWS)
    return [*(axis.name for axis in axes), "decide"], list(map(row, islice(runs, MOST_ROWS))), caption


def _short(text: str) -> str:
    return text if len(text) <= _WIDEST else f"{text[:_WIDEST].rpartition(',')[0]}, ...{text[-1]}"
