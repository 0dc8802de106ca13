"""A table of observations and decisions, written by hand, as a strategy."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, error, listed
from decidsl.data.cells import place_of, positions
from decidsl.data.columns import as_text, distinct
from decidsl.data.labels import UNKNOWN, match, spellings, unknown_label
from decidsl.data.numbers import with_points
from decidsl.data.readers import read_sheet
from decidsl.data.sheet import Sheet
from decidsl.model.axes import Axis
from decidsl.model.expression import ONE, ZERO
from decidsl.model.rationals import Indices, Rationals, check_size
from decidsl.model.strategy import Lot, Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.rows import DECISION
from decidsl.rules.score.saved import seen_values
from decidsl.rules.stretches import below, stretch_of

CHANCE, ANY = "chance", "any"


def written_strategy(path: Path, task: Task) -> Strategy:
    """The table in that file as a strategy, with `NO_DECISION` where it has no row."""
    sheet = table_of(path, task)
    decided = decision_column(sheet, task)
    decided = sheet.column(DECISION) if decided is None else decided
    return strategy_in(sheet, task, [decided], lambda: positions(sheet, decided, task.decisions).tolist())


def decision_column(sheet: Sheet, task: Task) -> int | None:
    return first_column(sheet, task.decisions.name, task.decisions.column, DECISION)


def strategy_in(sheet: Sheet, task: Task, decided: Sequence[int], read: Callable[[], list[int]]) -> Strategy:
    """The sheet's rows as a strategy. `read` gives each row's decision, from the columns `decided`."""
    columns = [first_column(sheet, axis.column, axis.name) for axis in task.observations]
    chanced = None if sheet.find(CHANCE) in columns else sheet.find(CHANCE)
    for column, title in enumerate(sheet.header):
        # A misspelt axis must not pass for one that the table does not look at.
        if None in columns and column not in (*columns, *decided, chanced) and column >= sheet.row_names:
            hint = f"the observations are {listed([f'`{axis.name}`' for axis in task.observations])}"
            raise error(sheet.place(sheet.header_row, column), f"`{title}` is not an observation", hint)
    cells = [
        position_sets(sheet, column, axis) for column, axis in zip(columns, task.observations, strict=True)
    ]
    decisions = read()
    chances = chances_of(sheet, chanced)

    # Rows with the same observations make up one random choice.
    groups: dict[tuple[int, ...], list[int]] = {}
    for row, key in enumerate(zip(*(codes.tolist() for _, codes in cells), strict=True)):
        groups.setdefault(key, []).append(row)
    owners = np.full([len(axis) for axis in task.observations], -1, dtype=np.int32)
    choice = np.full_like(owners, NO_DECISION)
    lots: dict[Lot, int] = {}
    for key, rows in groups.items():
        block = np.ix_(*(members[code] for (members, _), code in zip(cells, key, strict=True)))
        earlier = rows[0] if chanced is None and len(rows) > 1 else int(owners[block].max(initial=-1))
        if earlier >= 0:
            message = f"row {sheet.rows[earlier]} already decides this observation"
            hint = f"for a random choice, repeat the observation as it is, and add a column `{CHANCE}`"
            raise error(place_of(sheet, rows[earlier == rows[0]], 0), message, hint)
        lot = [ZERO] * len(task.decisions)
        for row in rows:
            lot[decisions[row]] += chances[row]
            check_size(lot[decisions[row]].denominator.bit_length(), len(lot), Place(sheet.name))
        if sum(lot) != 1:
            message = f"the probabilities here add up to {numerals.figure(sum(lot, ZERO), 12)}, not 1"
            raise error(
                place_of(sheet, rows[-1], chanced or 0), message, "a probability may be written like 1/3"
            )
        owners[block] = rows[0]
        choice[block] = lot.index(ONE) if ONE in lot else lots.setdefault(tuple(lot), len(lot) + len(lots))
    return Strategy(len(task.decisions), choice.ravel(), tuple(lots))


def written_edges(path: Path, task: Task, axis: Axis) -> list[Fraction]:
    """The ends of the ranges in that axis's column."""
    sheet = table_of(path, task)
    column = first_column(sheet, axis.column, axis.name)
    texts = [] if column is None else spellings(distinct(sheet.cells[column])[0], (), sheet.marks)
    stretches = filter(None, map(stretch_of, with_points(texts, sheet.marks)))
    return [end for stretch in stretches for end in (stretch.low, stretch.high) if end is not None]


def table_of(path: Path, task: Task, *more: str) -> Sheet:
    axes = [*task.observations, task.decisions]
    names = [DECISION, CHANCE, *more, *(name for axis in axes for name in (axis.column, axis.name))]
    return read_sheet(path, names, Place(str(path)))


def first_column(sheet: Sheet, *names: str) -> int | None:
    return next((found for found in map(sheet.find, names) if found is not None), None)


def chances_of(sheet: Sheet, column: int | None) -> list[Fraction]:
    if column is None:
        return [ONE] * len(sheet)
    texts = [text.strip() for text in as_text(sheet.cells[column]).to_pylist()]
    chances = []
    for row, (text, pointed) in enumerate(zip(texts, with_points(texts, sheet.marks), strict=True)):
        chance = numerals.parse(pointed) if text else ONE
        if chance is None or not 0 <= chance <= 1:
            raise error(place_of(sheet, row, column), f"`{text}` is not a probability from 0 to 1")
        chances.append(chance)
    return chances


def position_sets(sheet: Sheet, column: int | None, axis: Axis) -> tuple[list[Indices], Indices]:
    """The different sets of positions that a column's cells name, and which of them each row has."""
    if column is None:
        return [np.arange(len(axis))], np.zeros(len(sheet), dtype=np.int64)
    written, codes = distinct(sheet.cells[column])
    texts = spellings(written, (), sheet.marks)
    values = seen_values(axis, Place(sheet.name))
    sets: dict[bytes | str, tuple[int, Indices]] = {}
    numbers = np.full(len(texts), UNKNOWN)
    cells = zip(with_points(texts, sheet.marks), match(texts, axis, sheet.marks), strict=True)
    for code, (text, position) in enumerate(cells):
        members = _range(text, axis, values) if position == UNKNOWN else np.array([position], np.int64)
        if members is not None:  # cells that take in no label are still different cells
            numbers[code] = sets.setdefault(members.tobytes() or text, (len(sets), members))[0]
    if (faulty := numbers[codes] == UNKNOWN).any():
        row = int(faulty.argmax())
        text = texts[codes[row]]
        at = place_of(sheet, row, column)
        if axis.edges is None:
            raise unknown_label(text, axis, at)
        hint = "write a range such as `<5`, `5..8` or `>=8`, whose ends are edges in the spec"
        raise error(at, f"`{text}` is not made of whole bins of `{axis.name}`", hint)
    return [members for _, members in sets.values()], numbers[codes]


def _range(text: str, axis: Axis, seen: Rationals | None) -> Indices | None:
    """The positions that a cell takes in, when it is not a label."""
    if text.casefold() == ANY:
        return np.arange(len(axis))
    if seen is not None and (value := numerals.parse(text)) is not None:
        return np.arange(below(seen, value), below(seen, value, or_at=True))
    if (stretch := stretch_of(text)) is None:
        return None
    low, high = stretch.low, stretch.high
    if seen is not None:
        return np.arange(
            0 if low is None else below(seen, low), len(seen) if high is None else below(seen, high)
        )
    if axis.edges is not None:
        ends = [end for end in (low, high) if end is not None]
        on_edges = all(below(axis.edges, end) < below(axis.edges, end, or_at=True) for end in ends)
        return np.array(stretch.bins(axis.edges), dtype=np.int64) if on_edges else None
    if axis.values is None:
        return None
    numeric = axis.in_order()
    rising = numeric[np.argsort(axis.values.numerators[numeric])]
    values = Rationals(axis.values.numerators[rising], axis.values.denominator)
    # As in a spec, a range of labels takes in its end.
    stop = None if high is None else below(values, high, or_at=low is not None)
    return rising[0 if low is None else below(values, low) : stop]
