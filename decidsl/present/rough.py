"""The least favourable distributions, as a table and as data."""

from fractions import Fraction
from typing import Any

import numpy as np

from decidsl.explain.rough import Rough
from decidsl.model.runs import run_starts, run_text, runs
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.sentences.rough import cell_text, kind_text
from decidsl.present.sentences.wording import number
from decidsl.present.tables import Table, printable_table

_MOST_TABLES = 3


def worst_table(task: Task, strategy: Strategy, rough: Rough, most: int) -> Table | None:
    """With over `most` cells, it has the stretches on which the rule decides alike, if those are fewer."""
    every = [table for table in rough.tables if not table.is_prior]
    tables = [table for table in every if table.row.axes == every[0].row.axes][:_MOST_TABLES]
    if not tables:
        return None
    axes = tables[0].row.axes
    starts = np.arange(len(tables[0].worst))
    if len(starts) <= most:
        labels = [cell_text(tables[0], cell) for cell in starts.tolist()]
    elif axes == task.observations and len(axes) == 1 and not task.plans:
        if len(starts := run_starts(axes[0], strategy.choice)) > most:
            return None
        labels = list(map(run_text, runs(axes[0], starts)))
    else:
        return None
    columns = [np.add.reduceat(column, starts) for table in tables for column in (table.stated, table.worst)]
    rows = ([label, *(number(Fraction(column[i])) for column in columns)] for i, label in enumerate(labels))
    header = [f"{letter}{table.row.title}" for table in tables for letter in "pq"]
    caption = f"p is stated, and q is {kind_text(rough)}"
    if len(tables) < len(every):
        caption += f"; {len(tables)} of {len(every):,}, which --json has"
    return printable_table([", ".join(axis.name for axis in axes), *header], rows, caption)


def rough_data(rough: Rough) -> list[dict[str, Any]]:
    return [
        {
            "set": table.row.intervention,
            "quantity": table.maximum.span.text,
            "axes": [axis.name for axis in table.row.axes],
            "given": dict(table.row.given),
            "stated": table.stated.tolist(),
            "probabilities": table.worst.tolist(),
            "for_every_strategy": rough.is_saddle,
        }
        for table in rough.tables
    ]
