"""The least favourable distributions, as a table and as data."""

from fractions import Fraction
from itertools import groupby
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
    """The stated and the worst distributions side by side.

    With over `most` cells, a row is a run on which the rule decides alike. None if those are too many too.
    """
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
    columns: list[tuple[str, Floats]] = []
    for row, alike in groupby(tables, lambda table: table.row):
        first, *others = alike
        columns.append((f"p{row.title}", first.stated))
        if sum(table.row is row for table in every) == 1:
            columns.append((f"q{row.title}", first.worst))
        else:  # each quantity has its own worst case
            names = [f"q for {each.maximum.span.text.rpartition(' of ')[2]}" for each in (first, *others)]
            for place, (name, each) in enumerate(zip(names, (first, *others), strict=True)):
                number_text = f" ({names[:place].count(name) + 1})" * (names.count(name) > 1)
                columns.append((name + number_text, each.worst))
    sums = np.array([np.add.reduceat(column, starts) for _, column in columns]).T.tolist()
    rows = (
        [label, *(number(Fraction(value)) for value in row)] for label, row in zip(labels, sums, strict=True)
    )
    caption = f"p is stated, and q is {kind_text(rough)}"
    if len(tables) < len(every):
        caption += f"; {len(tables)} of {len(every):,}, which --json has"
    return printable_table(
        [", ".join(axis.name for axis in axes), *(name for name, _ in columns)], rows, caption
    )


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
