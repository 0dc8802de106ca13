"""Continuous ranges in the certificate's format, and back."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from decidsl.certificate.numbers import Record, spelt
from decidsl.checker.sets import functions as read
from decidsl.checker.sets import pieces as read_pieces
from decidsl.checker.sets.ranges import Range as ReadRange
from decidsl.model.functions import Atom, Function
from decidsl.model.ranges import Linear, Piece, Range, Table, Worst
from decidsl.model.regions import Point


class FunctionWriter:
    """Numbers the atoms and the tables as they are first used."""

    def __init__(self, outcomes: Sequence[list[Any]]) -> None:
        self._outcomes = outcomes
        self._atoms: dict[Atom, tuple[int, Record]] = {}
        self._tables: dict[Table, tuple[int, Record]] = {}
        self._firsts: dict[int, Table] = {}  # of the tables that share their entries
        self._used = False

    def record(self) -> Record:
        atoms, tables = (
            [record for _, record in numbered] for numbered in (self._atoms.values(), self._tables.values())
        )
        return {"atoms": atoms, "tables": tables} if self._used else {}

    def range(self, covered: Range) -> Record:
        self._used = True
        return {
            "axes": list(covered.axes),
            "values": list(map(self._point, covered.values)),
            "pieces": list(map(self._piece, covered.pieces)),
        }

    def _piece(self, piece: Piece) -> Record:
        return {
            "corners": list(map(self._point, piece.corners)),
            "constant": self._function(piece.term.constant),
            "rates": [
                [self._function(weight), self._table(table), *self._outcomes[outcome]]
                for (table, outcome), weight in piece.term.weights.items()
            ],
        }

    def _point(self, point: Point) -> list[str]:
        return list(map(spelt, point))

    def _table(self, table: Table) -> int:
        if (
            table not in self._tables
            and (first := self._firsts.setdefault(id(table.entries), table)) is not table
        ):
            self._tables[table] = len(self._tables), {"like": self._tables[first][0], "start": table.start}
        if table not in self._tables:
            entries, draws = (
                list(map(self._function, functions)) for functions in (table.entries, table.draws)
            )
            self._tables[table] = (
                len(self._tables),
                {"entries": entries, "draws": draws}
                | ({} if table.start is None else {"start": table.start}),
            )
        return self._tables[table][0]

    def _function(self, function: Function) -> list[list[Any]]:
        return [
            [spelt(coefficient), *(n for atom, power in term for n in (self._atom(atom), power))]
            for term, coefficient in function.in_order
        ]

    def _atom(self, atom: Atom) -> int:
        if atom not in self._atoms:
            operands = list(map(self._function, atom.operands))
            self._atoms[atom] = len(self._atoms), {"name": atom.name, "of": operands}
        return self._atoms[atom][0]


def worst_record(worst: Worst) -> Record:
    squares = {str(curve): [spelt(Fraction(c)) for c in square] for curve, square in worst.squares.items()}
    return {"bound": spelt(worst.high), "squares": squares}


class FunctionReader:
    """The checker's functions as the model has them, which compare by meaning and not by their numbers."""

    def __init__(self, ranges: read.Functions) -> None:
        self._atoms: list[Function] = []
        for name, operands in ranges.atoms:
            self._atoms.append(Function.applied(name, *map(self.function, operands)))
        shared = {id(table.entries): table.entries for table in ranges.tables}
        entries = {key: tuple(map(self.function, functions)) for key, functions in shared.items()}
        self._tables = [
            Table(
                entries[id(table.entries)], tuple(map(self.function, table.draws)), False, start=table.start
            )
            for table in ranges.tables
        ]

    def function(self, function: read.Function) -> Function:
        return Function.sum(self._terms(function))

    def pieces(self, covered: ReadRange) -> list[Piece]:
        def term(piece: read_pieces.Piece) -> Linear:
            weights: Mapping[tuple[Table, int], Function] = {
                (self._tables[t], outcome): self.function(weight)
                for (t, outcome), weight in piece.rates.items()
            }
            return Linear(self.function(piece.constant), weights)

        return [Piece(tuple(piece.corners), term(piece), ()) for piece in covered.pieces]

    def meaning(self, covered: ReadRange) -> frozenset[Any]:
        return frozenset(
            (
                piece.corners,
                piece.term.constant,
                *((t.entries, t.draws, t.start, d, w) for (t, d), w in piece.term.weights.items()),
            )
            for piece in self.pieces(covered)
        )

    def _terms(self, function: read.Function) -> Iterator[Function]:
        for term, coefficient in function.items():
            product = Function.of(coefficient)
            for atom, power in term:
                product *= self._atoms[atom].bracketed_power(power)
            yield product
