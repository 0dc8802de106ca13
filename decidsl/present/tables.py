"""Tables of plain text for any medium, and a rule's decisions laid out as one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np

from decidsl.base.diagnostics import listed, printable
from decidsl.base.frozen import frozen
from decidsl.model.groups import group_policy, runs_by_group
from decidsl.model.membership import on_sets
from decidsl.model.rationals import Indices
from decidsl.model.runs import Run, line_runs, merged, points_text, run_text, runs
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION, grounded
from decidsl.present.sentences.wording import choice_text
from decidsl.present.sets import set_rows

MOST_ROWS = 40
_MOST_CUT_OFFS = 200
_MOST_COLUMNS = 12
_FEW_LOTS = 6  # more random choices print as a table of chances
_FIRST_GROUPS = 10
_WIDTH = 110


@frozen
class Table:
    """Cells of text that cannot steer a terminal, but are not escaped for markup. `caption` may be empty."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    caption: str = ""


def partition_table(task: Task, strategy: Strategy) -> Table:
    """Every decision that the rule makes, in the first layout that is small enough; else a summary."""
    if task.sets or task.decisions.sets:
        return printable_table(*set_rows(*on_sets(task, strategy)))
    if task.order.cells:
        return _by_group(task, strategy)
    strategy = replace(strategy, choice=grounded(task, strategy))
    starts, grid = merged(task.observations, strategy.choice)
    if grid.ndim == 1 and len(strategy.lots) > _FEW_LOTS and strategy.decisions <= _MOST_COLUMNS // 2:
        return _chances(task, strategy)
    lengths = [grid.size // length for length in grid.shape]
    places = list(reversed(range(grid.ndim))) if grid.ndim > 1 else []
    fitting = [place for place in places if lengths[place] <= MOST_ROWS]
    for across in (place for place in fitting if grid.shape[place] <= _MOST_COLUMNS):
        if _width(table := _grid(task, strategy, starts, grid, across)) <= _WIDTH:
            return table
    if grid.size <= MOST_ROWS:
        return _grid(task, strategy, starts, grid, None)
    # Cut-offs that the spec asked for are the answer itself, so they get more rows.
    trends = [trend.axis for trend in task.order.trends]
    fitting += [place for place in places if place in trends and MOST_ROWS < lengths[place] <= _MOST_CUT_OFFS]
    for along in fitting if len(np.unique(grid)) <= _MOST_COLUMNS else ():
        if ranges := _ranges(task, strategy, starts, grid, along):
            return ranges
    return _summary(task, strategy)


def _grid(task: Task, strategy: Strategy, starts: list[Indices], grid: Indices, across: int | None) -> Table:
    """A row for each cell of the axes, but for the one that runs across."""
    names, cases, lines = _lines(task, starts, grid, across)
    texts = {choice: choice_text(task, strategy, choice) for choice in np.unique(grid).tolist()}
    rows = ([*case, *map(texts.__getitem__, line)] for case, line in zip(cases, lines.tolist(), strict=True))
    if across is None:
        return printable_table([*names, "decide"], rows)
    axis = task.observations[across]
    names[-1] += f" \\ {axis.name}"
    return printable_table([*names, *map(run_text, runs(axis, starts[across]))], rows)


def _ranges(task: Task, strategy: Strategy, starts: list[Indices], grid: Indices, along: int) -> Table | None:
    """A column for each decision, with the labels of one axis that get it. None if they are scattered."""
    axis = task.observations[along]
    choices = np.unique(grid).tolist()
    names, cases, lines = _lines(task, starts, grid, along)
    if not axis.ordered or np.count_nonzero(np.diff(lines), axis=1).max() > 2 * _MOST_COLUMNS:
        return None
    rows = []
    for case, line in zip(cases, lines, strict=True):
        stretches = line_runs(axis, starts[along], line)
        rows.append(
            [*case, *(", ".join(run_text(run) for run, got in stretches if got == c) for c in choices)]
        )
    header = [*names, *(f"decide {choice_text(task, strategy, choice)}" for choice in choices)]
    table = printable_table(header, rows, f"the values of {axis.name} that get each decision")
    return table if _width(table) <= _WIDTH else None


def _lines(
    task: Task, starts: list[Indices], grid: Indices, along: int | None
) -> tuple[list[str], Iterable[tuple[str, ...]], Indices]:
    """The names of the other axes, their cells, and the choices along the one axis in each."""
    others = [(axis, starts[place]) for place, axis in enumerate(task.observations) if place != along]
    count = math.prod(len(other_runs) for _, other_runs in others)
    lines = (grid if along is None else np.moveaxis(grid, along, -1)).reshape(count, -1)
    return (
        [axis.name for axis, _ in others],
        product(*(map(run_text, runs(*other)) for other in others)),
        lines,
    )


def _by_group(task: Task, strategy: Strategy) -> Table:
    """A row for each group, or for the first few of many, with the values that get each decision."""
    policy = group_policy(task, strategy)
    *others, axis = policy.observations
    groups = runs_by_group(policy)
    most = _FIRST_GROUPS if strategy.lots else MOST_ROWS  # a random choice makes a long row
    shown = list(groups.items())[: most if len(groups) <= most else _FIRST_GROUPS]
    columns = sorted({min(choice, strategy.decisions) for _, line in shown for _, choice in line})

    def cell(line: Sequence[tuple[Run, int]], column: int) -> str:
        if column < strategy.decisions:
            return ", ".join(run_text(run) for run, choice in line if choice == column)
        lots = ((run, choice) for run, choice in line if choice >= column)
        return "; ".join(f"{run_text(run)}: {choice_text(task, strategy, choice)}" for run, choice in lots)

    rows = (
        [
            *(other.labels[n] for other, n in zip(others, labels, strict=True)),
            *(cell(line, c) for c in columns),
        ]
        for labels, line in shown
    )
    titles = [*(f"decide {label}" for label in policy.decisions), "at random"]
    caption = f"the values of {axis.name} that get each decision"
    if len(shown) < len(groups):
        caption += f", in the first {len(shown)} of {len(groups):,} groups; --json and --save have them all"
    return printable_table([*(other.name for other in others), *(titles[c] for c in columns)], rows, caption)


def _chances(task: Task, strategy: Strategy) -> Table:
    """Each decision's probability along the axis. Neighbours that print alike share a row."""
    texts = [
        tuple(map(_chance_text, strategy.lot(choice)))
        for choice in range(strategy.decisions + len(strategy.lots))
    ]
    texts.append(("",) * strategy.decisions)  # for `NO_DECISION`
    numbers = {text: number for number, text in enumerate(texts)}
    [starts], kinds = merged(task.observations, np.array([numbers[text] for text in texts])[strategy.choice])
    [axis] = task.observations
    rows = [
        [run_text(run), *texts[kind]] for run, kind in zip(runs(axis, starts), kinds.tolist(), strict=True)
    ]
    caption = "the probability of each decision"
    if len(rows) > MOST_ROWS:
        half = MOST_ROWS // 2 - 1
        caption += f"; {len(rows) - 2 * half:,} rows are left out, and --json has them all"
        rows = [*rows[:half], ["..."] * len(rows[0]), *rows[-half:]]
    return printable_table(
        [axis.name, *(f"decide {label}" for label in task.decisions.labels)], rows, caption
    )


def _chance_text(chance: Fraction) -> str:
    """A probability to four places. Only one that is exactly 0 or 1 prints as that."""
    text = str(chance) if chance.denominator == 1 else f"{float(chance):.4f}"
    return {"0.0000": "< 0.0001", "1.0000": "> 0.9999"}.get(text, text)


def _summary(task: Task, strategy: Strategy) -> Table:
    classes = np.minimum(strategy.choice, strategy.decisions)
    classes[classes == NO_DECISION] = strategy.decisions + 1
    labels = *task.decisions.labels, "at random", choice_text(task, strategy, NO_DECISION)
    made = np.flatnonzero(np.bincount(classes)).tolist()
    rows = []
    for decision in made[:MOST_ROWS]:
        points = np.flatnonzero(classes == decision)
        example = points[task.possible[points].argmax()]
        rows.append([labels[decision], f"{len(points):,}", points_text(task.observations, example[None])])
    names = listed([axis.name for axis in task.observations])
    cut = f", for the first {MOST_ROWS} of {len(made):,} decisions" if len(made) > MOST_ROWS else ""
    caption = f"{len(classes):,} observations of {names}{cut}; --json lists every decision"
    return printable_table(["decide", "observations", "such as"], rows, caption)


def printable_table(header: Sequence[str], rows: Iterable[Sequence[str]], caption: str = "") -> Table:
    cells = tuple(tuple(map(printable, row)) for row in rows)
    return Table(tuple(map(printable, header)), cells, printable(caption))


def _width(table: Table) -> int:
    return sum(2 + max(map(len, column)) for column in zip(table.header, *table.rows, strict=True))
