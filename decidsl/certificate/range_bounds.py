"""What the stand-alone checker leaves out of a range that is no polynomial, proven by ball arithmetic."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial

from decidsl import checker
from decidsl.base import ceilings
from decidsl.certificate.ranges import FunctionReader
from decidsl.checker import Checked, Rejected, expect, require
from decidsl.data.enclosures.balls import OPERANDS, enclosure
from decidsl.data.enclosures.peaks import enclosure_of
from decidsl.data.laws import LAWS, Values
from decidsl.model import regions
from decidsl.model.functions import Function
from decidsl.model.ranges import Curve, Piece
from decidsl.model.regions import Point
from decidsl.solve.uncertainty.ranges.curves import Curves, End

_DIGITS = 12  # to which a listed table is its law; rounding to 64 bits leaves far more
_PARTS = 2**100  # of 1, to which a law is worked out for that


def check_ranges(checked: Checked) -> None:
    task, strategy = checked.task, checked.strategy
    for name, operands in task.ranges.atoms:
        _check_atom(name, operands)
    reader = FunctionReader(task.ranges)
    space = checker.space_of(task, checked.tables)
    curves = Curves([End(*end) for end in space.ends(strategy)] if strategy else [])
    for j in task.ranges.unchecked:
        covered = task.ranges.maxima[j]
        checker.check_listed(task, checked.tables, j, partial(_values, reader), _DIGITS)
        for piece in reader.pieces(covered) if strategy else ():
            proven = strategy is not None and _stays_below(
                piece, curves.function(piece.term), strategy.worst[j].bound
            )
            require(proven, f"the strategy's worst case over {' and '.join(covered.axes)} is not proven")


def _check_atom(name: str, operands: list[checker.Function]) -> None:
    if name not in LAWS:
        expect(
            OPERANDS.get(name) == len(operands),
            f"the atom `{name[:20]}` is unknown, or has the wrong operands",
        )
        return
    law = LAWS[name]
    fits = len(operands) == len(law.parameters) + 1 and not any(operands[0])
    expect(
        fits and all(parameter.values is not Values.WHOLE for parameter in law.parameters),
        f"`{name}` has the wrong operands",
    )


def _values(reader: FunctionReader, point: Point) -> Callable[[checker.Function], Fraction]:
    atoms = cache(partial(_atom, reader, point))

    def value(function: checker.Function) -> Fraction:
        return sum(
            (c * math.prod(atoms(*factor) for factor in term) for term, c in function.items()), Fraction(0)
        )

    return value


def _atom(reader: FunctionReader, point: Point, atom: int, power: int) -> Fraction:
    ends = enclosure(reader.function({((atom, power),): Fraction(1)}), point)
    if ends is None or (ends[1] - ends[0]) * _PARTS > 1 + abs(ends[0]):
        raise Rejected("a figure is undefined at a listed value")
    return Fraction(round(ends[0] * _PARTS), _PARTS) if ends[0] != ends[1] else ends[0]


def _stays_below(piece: Piece, function: Function, bound: Fraction) -> bool:
    expect(sum(function.degrees) <= 2 * ceilings.DEGREE.most, "a range has too high a degree")
    curves = (Curve(piece, patch, function) for patch in regions.patches(piece.corners))
    return all(enclosure_of(curve, searched=False).proof(bound) is not None for curve in curves)
