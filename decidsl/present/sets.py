"""A rule whose decisions are sets, as a table with a row for each observation."""

from itertools import islice, product

from decidsl.base.diagnostics import counted
from decidsl.model.runs import merged, run_text, runs
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION, grounded
from decidsl.present.sentences.wording import choice_text, number

MOST_ROWS = 120
_WIDEST = 80
_FEW_CHANCES = 3


def set_rows(task: Task, strategy: Strategy) -> tuple[list[str], list[list[str]], str]:
    """A header, rows and a caption. Neighbours that have the same set share a row."""
    axes = task.observations
    labels = task.decisions.labels

    def text(choice: int) -> str:
        if choice < len(labels):
            return choice_text(task, strategy, choice) if choice == NO_DECISION else _short(labels[choice])
        chances = sorted(
            ((chance, d) for d, chance in enumerate(strategy.lot(choice)) if chance), reverse=True
        )
        shown = ", ".join(f"{_short(labels[d])} {number(chance)}" for chance, d in chances[:_FEW_CHANCES])
        return shown + ", ..." * (len(chances) > _FEW_CHANCES)

    starts, grid = merged(axes, grounded(task, strategy))
    cells = product(*(map(run_text, runs(*each)) for each in zip(axes, starts, strict=True)))
    rows = ([*cell, text(choice)] for cell, choice in zip(cells, grid.ravel().tolist(), strict=True))
    caption = f"and {counted(grid.size - MOST_ROWS, 'more row')}, which --json has" * (grid.size > MOST_ROWS)
    return [*(axis.name for axis in axes), "decide"], list(islice(rows, MOST_ROWS)), caption


def _short(text: str) -> str:
    return text if len(text) <= _WIDEST else f"{text[:_WIDEST].rpartition(',')[0]}, ...{text[-1]}"
