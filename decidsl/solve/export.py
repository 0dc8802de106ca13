"""The whole program as an LP or MPS file, in the part of each format that HiGHS, CBC and GLPK read alike.

HiGHS's own writer will not do: the others misread its section names and its objective's constant, and it
does not notice a full disk.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count, groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from decidsl.base.diagnostics import Place, error
from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.rationals import Floats, Indices
from decidsl.model.task import Task
from decidsl.solve.linear.standard_form import standard_form
from decidsl.solve.whole import whole_problem

# CBC reads the shortest names: past these lengths it drops every name of an LP file, and fails on MPS.
_LONGEST_NAME = {".lp": 100, ".mps": 159}
_NEGLIGIBLE = 1e-12  # HiGHS cannot be made to read a smaller coefficient
_LARGEST_ENTRY, _INFINITE = 1e15, 1e20  # and it refuses the one, and takes the other for no bound
_OBJECTIVE = "obj"

Texts = NDArray[np.object_]


class _Column(NamedTuple):
    name: str
    cost: float
    lower: float
    upper: float
    integer: bool


class _Row(NamedTuple):
    name: str
    operator: str
    right: float


@frozen
class _Program:
    maximize: bool
    columns: list[_Column]
    rows: list[_Row]
    matrix: sparse.csr_array


def exported(task: Task, path: Path, portable: bool = False) -> bytes:
    """The task for its first objective, in the format that the path's ending names."""
    ending = path.suffix.lower()
    if ending not in _LONGEST_NAME:
        raise error(
            Place(str(path)), f"`{path.name}` does not end in .lp or .mps", "the ending picks the format"
        )
    maximize = task.objectives[0].sign < 0 and not is_negated(task, path, portable)
    program = _program(task, _LONGEST_NAME[ending], maximize, path)
    lines = _lp_lines(program) if ending == ".lp" else _mps_lines(program)
    return "\n".join([*lines, ""]).encode("ascii")


def is_negated(task: Task, path: Path, portable: bool) -> bool:
    """Whether a maximized objective is written as its negative. MPS has no common way to maximize."""
    return task.objectives[0].sign < 0 and (portable or path.suffix.lower() == ".mps")


def _program(task: Task, longest: int, maximize: bool, path: Path) -> _Program:
    """The cvxpy problem's own matrices and names, in the range that HiGHS reads."""
    formulation = whole_problem(task)
    objective = task.objectives[0]
    lp = standard_form(formulation)
    sign = -1 if maximize else 1
    costs = sign * lp.cost
    offset = to_float(sign * objective.sign * objective.quantity.expression.constant)
    lp.matrix.data[abs(lp.matrix.data) <= _NEGLIGIBLE] = 0
    lp.matrix.eliminate_zeros()
    sound = (abs(lp.matrix.data) < _LARGEST_ENTRY).all() and (lp.right > -_INFINITE).all()
    if not sound or not (np.abs([*costs, offset]) < _INFINITE).all():
        raise error(Place(str(path)), "the task's numbers are out of the range that this format holds")
    column_names, row_names = (
        _shortened(_distinct([name for each in part for name in each.names()]), longest)
        for part in (formulation.variables, formulation.constraints)
    )
    ends = lp.lower.tolist(), lp.upper.tolist()
    columns = list(map(_Column, column_names, costs.tolist(), *ends, lp.integer.tolist()))
    if offset:  # GLPK refuses a constant in an LP objective, and gives it the other sign in MPS
        columns.append(_Column("constant", offset, 1, 1, False))
    kept = np.flatnonzero(lp.right < _INFINITE)
    matrix = lp.matrix.copy()
    matrix.resize(len(row_names), len(columns))
    rows = [_Row(row_names[i], "=" if lp.equal[i] else "<=", float(lp.right[i])) for i in kept.tolist()]
    return _Program(maximize, columns, rows, matrix[kept])


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for position, name in enumerate(names):
        name = name[:200]
        while name in taken:
            name += f"_{position + 1}"
        taken[name] = None
    return list(taken)


def _shortened(names: list[str], longest: int) -> list[str]:
    """A name that is too long ends in its position instead, or in the next number that makes it new."""
    taken = set(names)
    short = list(names)
    for position, name in enumerate(names):
        if len(name) > longest:
            tries = (name[: longest - len(f"_{n}")] + f"_{n}" for n in count(position + 1))
            short[position] = next(new for new in tries if new not in taken)
            taken.add(short[position])
    return short


def _lp_lines(program: _Program) -> Iterator[str]:
    columns = program.columns
    names = _texts(column.name for column in program.columns)

    def sums(matrix: sparse.csr_array) -> Iterator[str]:
        # One term a line, as readers bound a line's length. A sum of nothing must still name a variable.
        factors = _spelt(matrix.data, lambda value: f"\n  {_number(value, '+')} ")
        return (text or f" 0 {names[0]}" for text in _entries(matrix.indptr, factors, names[matrix.indices]))

    yield "Maximize" if program.maximize else "Minimize"
    yield f" {_OBJECTIVE}:{next(sums(sparse.csr_array(np.array([[column.cost for column in columns]]))))}"
    yield "Subject To"
    for row, terms in zip(program.rows, sums(program.matrix), strict=True):
        yield f" {row.name}:{terms} {row.operator} {_number(row.right)}"
    yield "Bounds"
    for column in columns:
        if column.lower == column.upper:
            yield f" {column.name} = {_number(column.lower)}"
        elif (column.lower, column.upper) == (-np.inf, np.inf):
            yield f" {column.name} free"
        else:
            upper = f" <= {_number(column.upper)}" if column.upper < np.inf else ""
            yield f" {_number(column.lower)} <= {column.name}{upper}"
    if integers := [f" {column.name}" for column in columns if column.integer]:
        yield from ["Generals", *integers]
    yield "End"


def _mps_lines(program: _Program) -> Iterator[str]:
    rows = program.rows
    yield "NAME task FREE"  # without FREE, CBC guesses for each line whether fields have fixed places
    yield from ["ROWS", f" N {_OBJECTIVE}"]
    kinds = {"<=": "L", "=": "E", ">=": "G"}
    yield from (f" {kinds[row.operator]} {row.name}" for row in rows)
    yield "COLUMNS"
    matrix = program.matrix.tocsc()
    heads = _texts(f"\n {column.name} " for column in program.columns).repeat(np.diff(matrix.indptr))
    places = _texts(f"{row.name} " for row in rows)[matrix.indices]
    filled = zip(
        program.columns, _entries(matrix.indptr, heads, places, _spelt(matrix.data, _number)), strict=True
    )
    for integer, run in groupby(filled, lambda pair: pair[0].integer):
        yield from [" MARKER 'MARKER' 'INTORG'"] * integer
        for column, entries in run:
            if column.cost or not entries:
                yield f" {column.name} {_OBJECTIVE} {_number(column.cost)}"
            if entries:
                yield entries[1:]
        yield from [" MARKER 'MARKER' 'INTEND'"] * integer
    yield "RHS"
    yield from (f" RHS {row.name} {_number(row.right)}" for row in rows if row.right)
    yield "BOUNDS"
    for column in program.columns:
        yield from _mps_bounds(column)
    yield "ENDATA"


def _mps_bounds(column: _Column) -> Iterator[str]:
    if column.lower == column.upper:
        yield f" FX BOUND {column.name} {_number(column.lower)}"
    elif (column.lower, column.upper) == (-np.inf, np.inf):
        yield f" FR BOUND {column.name}"
    else:
        if column.lower == -np.inf:
            yield f" MI BOUND {column.name}"
        elif column.lower:
            yield f" LO BOUND {column.name} {_number(column.lower)}"
        if column.upper < np.inf:
            yield f" UP BOUND {column.name} {_number(column.upper)}"


def _entries(starts: Indices, *parts: Texts) -> Iterator[str]:
    """The text of the entries in each row or column. They are millions, so none takes a step of Python."""
    pieces = np.column_stack(parts).ravel().tolist()
    return ("".join(pieces[low:high]) for low, high in pairwise((starts * np.int64(len(parts))).tolist()))


def _spelt(values: Floats, spell: Callable[[float], str]) -> Texts:
    different, which = np.unique(values, return_inverse=True)
    return _texts(map(spell, different.tolist()))[which]


def _texts(texts: Iterable[str]) -> Texts:
    return np.fromiter(texts, dtype=object)


@lru_cache  # most numbers are 0 or 1
def _number(value: float, sign: str = "-") -> str:
    """The shortest text that reads back as the same float."""
    return format(value + 0.0, sign).removesuffix(".0")
