"""Decides the rows of a sheet."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from decidsl.base.diagnostics import error
from decidsl.base.frozen import frozen
from decidsl.data.buffers import strings, truths
from decidsl.data.cells import place_of, positions
from decidsl.data.censored import censored
from decidsl.data.columns import distinct
from decidsl.data.derived import worked_out
from decidsl.data.labels import UNKNOWN, spellings, tidy
from decidsl.data.sheet import Sheet
from decidsl.model.axes import Axis, canonical
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices, Mask
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.lots import drawn
from decidsl.rules.stretches import stretch_of

DECISION = "decision"
_MIXED = NO_DECISION - 1


@frozen(eq=False)
class Decided:
    decisions: Indices  # by row; may be `NO_DECISION`
    strays: Indices  # by row: the first axis that has no place for its value, or `UNKNOWN`
    by_position: int  # how many rows had their random choice drawn from a given seed, without a key

    @property
    def left(self) -> Indices:
        """The rows that the strategy itself does not decide."""
        return np.flatnonzero((self.strays != UNKNOWN) | (self.decisions == NO_DECISION))

    def labels(self, labels: list[str]) -> pa.Array:
        """The decisions in those words, and empty where there is none."""
        places = pa.py_buffer((self.decisions - NO_DECISION).astype(np.int32))  # `pa.array` would load pandas
        return strings(["", *labels]).take(
            pa.Array.from_buffers(pa.int32(), len(self.decisions), [None, places])
        )


@frozen(eq=False)
class Application:
    """What a policy made of the rows of a sheet."""

    decided: Decided
    labels: Sequence[str]  # of the numbers in `decided`
    undecided: Indices  # the rows for which the policy itself has no step
    late: Sequence[int] = ()  # draws that came after a plan had stopped


def decide(policy: Policy, sheet: Sheet, seed: int | None, key: str | None = None) -> Decided:
    choices, strays = choices_of(policy, sheet)
    randomized = choices >= len(policy.decisions)
    keys = None if key is None else keys_of(sheet, key, randomized)
    by_position = int(randomized.sum()) if key is None and seed is not None else 0
    return Decided(drawn(policy.table.runs, choices, seed, keys), strays, by_position)


def choices_of(policy: Policy, sheet: Sheet) -> tuple[Indices, Indices]:
    """Each row's choice, which may be a random choice, and `Decided.strays`."""
    points = np.zeros(len(sheet), dtype=np.int64)
    strays = np.full(len(points), UNKNOWN, dtype=np.int8)
    for number, axis in enumerate(policy.observations):
        found = axis_positions(sheet, axis, policy.missing_spellings.get(axis.name, ()))
        strays[(found == UNKNOWN) & (strays == UNKNOWN)] = number
        points *= len(axis)
        points += np.maximum(found, 0)
    choices = policy.table.at(points)
    if (strays != UNKNOWN).any() and any(axis.edges for axis in policy.observations):
        rows, settled = _across_edges(policy, sheet, np.flatnonzero(strays != UNKNOWN))
        choices[rows], strays[rows] = settled, UNKNOWN
    choices[(strays != UNKNOWN) | (choices == NO_DECISION)] = policy.fallback
    return choices, strays


def _across_edges(policy: Policy, sheet: Sheet, rows: Indices) -> tuple[Indices, Indices]:
    """Decides the rows whose cells are bounds, where every bin within reach has the same choice.

    Returns those rows, and their choices.
    """
    part = sheet.only(np.isin(np.arange(len(sheet)), rows))
    reaches = [
        _reaches(part, axis, policy.missing_spellings.get(axis.name, ())) for axis in policy.observations
    ]
    ends = np.column_stack(reaches)
    known = (ends >= 0).all(axis=1)
    boxes, which = np.unique(ends[known], axis=0, return_inverse=True)
    choices = np.array([_only_choice(policy, box) for box in boxes.tolist()], dtype=np.int64)
    found = choices[which.ravel()]
    return rows[known][found != _MIXED], found[found != _MIXED]


def _only_choice(policy: Policy, box: Sequence[int]) -> int:
    """The choice at all points of a box, or `_MIXED`. It has a start and a stop for each axis."""
    sides = np.ix_(*map(np.arange, box[::2], box[1::2]))
    block = policy.table.at(np.asarray(np.ravel_multi_index(sides, policy.shape)))
    block = np.where(block == NO_DECISION, policy.fallback, block)
    return int(block.flat[0]) if block.min() == block.max() else _MIXED


def _reaches(sheet: Sheet, axis: Axis, missing: tuple[str, ...]) -> Indices:
    """For each row, its first position and the one past its last."""
    found = axis_positions(sheet, axis, missing)
    ends = np.column_stack([found, found + 1])
    if axis.derived and axis.edges is not None:
        derived = worked_out(sheet, axis)
        for row in np.flatnonzero((found == UNKNOWN) & derived.is_bounded).tolist():
            ends[row] = (bins := derived.bins(row)).start, bins.stop
    elif axis.edges is not None:
        texts, codes = distinct(sheet.cells[column_of(sheet, axis)])
        reached = np.full((len(texts), 2), UNKNOWN)
        for code, cell in censored(spellings(texts, missing, sheet.marks), sheet.marks).items():
            reached[code] = (bins := cell.bins(axis.edges)).start, bins.stop
        ends[found == UNKNOWN] = reached[codes[found == UNKNOWN]]
    return ends


def key_text(text: str) -> str:
    """A key with one spelling for each number, so that a file and a frame draw alike."""
    return text if text.isdigit() else canonical(tidy(text))


def keys_of(
    sheet: Sheet,
    key: str,
    randomized: Mask,
    lacking: str = "this row is decided at random, and its key is missing",
) -> list[str]:
    column = sheet.column(key)
    texts, codes = distinct(sheet.cells[column].filter(truths(randomized)))
    keys = list(map(key_text, texts))
    if "" in keys:
        row = int(np.flatnonzero(randomized)[np.array([not key for key in keys])[codes].argmax()])
        raise error(place_of(sheet, row, column), lacking)
    return [keys[code] for code in codes.tolist()]


def column_of(sheet: Sheet, axis: Axis) -> int:
    """The axis's column, which may also go by the axis's name."""
    by_name = sheet.find(axis.name) if sheet.find(axis.column) is None else None
    return sheet.column(axis.column) if by_name is None else by_name


def axis_positions(sheet: Sheet, axis: Axis, missing: tuple[str, ...]) -> Indices:
    if axis.derived:
        sheet = worked_out(sheet, axis).added(in_bins=axis.edges is not None)
    column = column_of(sheet, axis)
    found = positions(sheet, column, axis, missing, strict=False)
    if axis.edges is not None and (unknown := found == UNKNOWN).any():
        # A cell may name one of the spec's bins, which the rule has merged with its neighbours.
        texts, codes = distinct(sheet.cells[column].filter(truths(unknown)))
        stretches = map(stretch_of, spellings(texts, missing, sheet.marks))
        reached = [stretch.bins(axis.edges) if stretch else () for stretch in stretches]
        found[unknown] = np.array([bins[0] if len(bins) == 1 else UNKNOWN for bins in reached])[codes]
    return found
