"""The least favourable distributions, as a table and as data."""

from fractions import Fraction
from typing import Any

import numpy as np

from decidsl.explain.rough import Rough
from decidsl.model.rationals import Floats
from decidsl.model.runs import run_starts, run_text, runs
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.sentences.rough import cell_text, kind_text
from decidsl.present.sentences.wording import number
from decidsl.present.tables import Table, printable_table

_MOST_TABLES = 4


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
    columns: dict[str, Floats] = {}
    for table in tables:
        is_shared = sum(other.row is table.row for other in every) > 1
        term = table.maximum.span.text.rpartition(" of ")[2]
        columns[f"p{table.row.title}"] = np.add.reduceat(table.stated, starts)
        columns[f"q{table.row.title}{f' for {term}' * is_shared}"] = np.add.reduceat(table.worst, starts)
    rows = (
        [label, *(number(Fraction(column[i])) for column in columns.values())]
        for i, label in enumerate(labels)
    )
    caption = f"p is stated, and q is {kind_text(rough)}"
    if (shown := sum(name[0] == "q" for name in columns)) < len(every):
        caption += f"; {shown} of {len(every):,}, which --json has"
    return printable_table([", ".join(axis.name for axis in axes), *columns], rows, caption)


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
