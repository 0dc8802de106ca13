"""Follows a plan through what has been seen: a row for each draw, or for each case."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.data.cells import place_of
from decidsl.data.columns import distinct, has_text
from decidsl.data.labels import UNKNOWN, spellings, unknown_cell
from decidsl.data.sheet import Sheet
from decidsl.model.axes import MISSING
from decidsl.model.plans import Move
from decidsl.model.policy import UNSEEN, Action, Point, Policy
from decidsl.model.rationals import Indices
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.lots import drawn_once
from decidsl.rules.rows import Application, Decided, axis_positions, column_of, keys_of

STRAY = -2  # a cell that is no label, beside `UNSEEN` for an empty one


class Course:
    """One case on its way through a plan. Its random choices rest on the seed, the key and the step."""

    def __init__(self, policy: Policy, labels: Sequence[int], seed: int, key: str) -> None:
        self._policy = policy
        self._name = f"{seed} {key}"
        self._steps = 0
        self.labels = tuple(labels)
        self.lots = 0  # how many it has drawn
        self.stray = UNKNOWN  # the axis whose cell it needed and could not read
        self.action: Action | None = None  # None where the plan says nothing; a move has the draws still owed
        self._point = Point((UNSEEN,) * len(labels))
        self._batch = [0] * sum(map(len, policy.drawn))
        self._waiting = {axis: deque[int]() for axis in policy.repeated}  # for a draw of each other axis
        if all(map(self._saw, policy.first_axes)):
            self._act()
            while not policy.repeated and isinstance(self.action, Move) and self._saw(self.action.axis):
                self._act()

    @property
    def is_drawing(self) -> bool:
        return isinstance(self.action, Move) and self.action.axis in self._policy.repeated

    def draw(self, axis: int, label: int) -> None:
        assert isinstance(self.action, Move)
        self._waiting[axis].append(label)
        if not all(self._waiting.values()):
            return
        first = 0
        for waiting, drawn in zip(self._waiting.values(), self._policy.drawn, strict=True):
            self._batch[first + waiting.popleft()] += 1
            first += len(drawn)
        if self.action.times > 1:
            self.action = Move(self.action.axis, self.action.times - 1)
            return
        self._point = self._point.after(tuple(self._batch), remembered=self._policy.remembers)
        self._batch = [0] * len(self._batch)
        self._act()

    def _saw(self, axis: int) -> bool:
        if self.labels[axis] == UNSEEN:
            self.action = Move(axis, 1)
        elif self.labels[axis] == STRAY:
            self.action = None
            self.stray = axis
        else:
            self._point = self._point.seeing(axis, self.labels[axis])
        return self.labels[axis] >= 0

    def _act(self) -> None:
        step = self._policy.act(self._point)
        self._steps += 1
        self.lots += len(step) > 1
        place = (
            drawn_once([chance for _, chance in step], f"{self._name} {self._steps}") if len(step) > 1 else 0
        )
        self.action = step[place][0] if step else None


def follow(policy: Policy, sheet: Sheet, seed: int | None, key: str | None) -> Application:
    labels = np.column_stack([labels_of(policy, sheet, a) for a in range(len(policy.observations))])
    if not policy.repeated:
        actions, strays, lots = _by_case(policy, sheet, labels, seed or 0, key)
        late = list[int]()
    else:
        actions, strays, lots, late = _by_draw(policy, sheet, labels, seed or 0, key)
    if lots and seed is None and key is None:
        raise unrepeatable_choice(Place(sheet.name), "name a column that identifies each case as the key")
    undecided = actions == NO_DECISION
    actions[undecided] = NO_DECISION if policy.otherwise is None else policy.otherwise
    decided = Decided(actions, strays, lots * (key is None))
    return Application(decided, step_labels(policy), np.flatnonzero(undecided), late)


def unrepeatable_choice(at: Place, hint: str) -> SpecError:
    """The error for a random choice with no seed or key, which a case could not meet again."""
    message = "this plan chooses at random here, and has neither a key nor a seed for that"
    return error(at, message, f"{hint}, or give each case a seed of its own")


def step_labels(policy: Policy) -> list[str]:
    return [
        *policy.decisions,
        *(f"observe {', '.join(policy.observed(a))}" for a in range(len(policy.observations))),
    ]


def labels_of(policy: Policy, sheet: Sheet, place: int) -> Indices:
    """Each row's label on an axis, or `UNSEEN` or `STRAY`. A draw that is no label is an error."""
    axis = policy.observations[place]
    missing = policy.missing_spellings.get(axis.name, ())
    column = column_of(sheet, axis)
    found = axis_positions(sheet, axis, missing).astype(np.int64)
    if (unknown := found == UNKNOWN).any():
        texts, codes = distinct(sheet.cells[column])
        absent = np.array([text == MISSING for text in spellings(texts, missing, sheet.marks)])[codes]
        found[unknown] = np.where(absent, UNSEEN, STRAY)[unknown]
    if place not in policy.first_axes:  # an empty cell was not observed, even if `missing` is a label
        found[~has_text(sheet.cells[column])] = UNSEEN
    if place in policy.repeated and (found == STRAY).any():  # every later step would rest on it
        row = int((found == STRAY).argmax())
        raise unknown_cell(sheet.text(row, column).strip(), axis, place_of(sheet, row, column))
    return found


def _number(policy: Policy, action: Action | None) -> int:
    if isinstance(action, Move):
        return len(policy.decisions) + action.axis
    return NO_DECISION if action is None else action


def _by_case(
    policy: Policy, sheet: Sheet, labels: Indices, seed: int, key: str | None
) -> tuple[Indices, Indices, int]:
    """Follows a plan with a row for each case. Like rows are followed once, unless it is random there."""
    cells = np.ravel_multi_index(tuple((labels - STRAY).T), [len(a) - STRAY for a in policy.observations])
    _, members, which = np.unique(cells, return_index=True, return_inverse=True)
    courses = [Course(policy, case_labels, seed, "") for case_labels in labels[members].tolist()]
    found = np.array(
        [(_number(policy, course.action), course.stray, course.lots) for course in courses], dtype=np.int64
    )
    actions, strays, lots = found.reshape(-1, 3)[which].T
    rows = np.flatnonzero(lots).tolist()
    keys = [f"row {row}" for row in rows] if key is None else keys_of(sheet, key, lots > 0)
    for row, name, row_labels in zip(rows, keys, labels[rows].tolist(), strict=True):
        course = Course(policy, row_labels, seed, name)
        actions[row] = _number(policy, course.action)
        strays[row] = course.stray
    return actions, strays, len(rows)


def _by_draw(
    policy: Policy, sheet: Sheet, labels: Indices, seed: int, key: str | None
) -> tuple[Indices, Indices, int, list[int]]:
    """Follows a plan with a row for each draw. The rows with one key are the draws of one case.

    What is seen first need only be in the first row of a case.
    """
    keys = [""] * len(sheet)
    if key is not None:
        keys = keys_of(sheet, key, np.ones(len(sheet), dtype=bool), "this draw has no key to say whose it is")
    courses: dict[str, Course] = {}
    actions, strays, late = [], [], []
    for row, (name, label) in enumerate(zip(keys, labels.tolist(), strict=True)):
        if (course := courses.get(name)) is None:
            course = courses[name] = Course(policy, label, seed, name)
        for axis in policy.first_axes:
            if label[axis] != course.labels[axis] and _is_given(policy, sheet, row, axis):
                column = column_of(sheet, policy.observations[axis])
                message = f"`{sheet.header[column]}` is not as in the first row of this case"
                hint = "it is seen first, and stays the same; `--key COLUMN` tells several cases apart"
                raise error(place_of(sheet, row, column), message, hint)
        drawn = [axis for axis in policy.repeated if label[axis] != UNSEEN]
        late += [row] * (bool(drawn) and isinstance(course.action, int))
        for axis in drawn:
            if course.is_drawing:
                course.draw(axis, label[axis])
        actions.append(_number(policy, course.action))
        strays.append(course.stray)
    lots = sum(course.lots > 0 for course in courses.values())
    return np.array(actions, dtype=np.int64), np.array(strays, dtype=np.int64), lots, late


def _is_given(policy: Policy, sheet: Sheet, row: int, axis: int) -> bool:
    return bool(sheet.text(row, column_of(sheet, policy.observations[axis])).strip())
