"""Holds the arguments of distributions, and priors, to their ranges at every value of the continuous axes."""

from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import Span, error
from decidsl.data.families import Values
from decidsl.language.lower.ranges.cells import CellEvaluator
from decidsl.model.functions import INVERSE, UNIT, Function
from decidsl.model.regions import Corners, Point, centre

_SLACK = Fraction(1, 10**9)  # by which a prior may miss 1, as at the listed values
_OPERANDS = {
    "sqrt": ("the number under a square root", Values.NOT_NEGATIVE),
    "log": ("the number in a logarithm", Values.POSITIVE),
    "^": ("the base of this power", Values.NOT_NEGATIVE),
}


class Arguments:
    """Proves that arguments stay in their ranges, once for each function and cell."""

    def __init__(self) -> None:
        self._proven: set[tuple[Function, bool, Corners]] = set()

    def check(self, noun: str, values: Values, function: Function, cell: CellEvaluator, at: Span) -> None:
        for atom in dict.fromkeys(function.atoms()):
            inner_noun, inner_values = _OPERANDS.get(atom.name, ("", Values.REAL))
            for position, operand in enumerate(atom.operands):
                self.check(inner_noun, Values.REAL if position else inner_values, operand, cell, at)
            if atom.name == INVERSE:
                self._check_divisor(atom.operands[0], cell, at)
        if values is not Values.REAL and values is not Values.WHOLE:
            strict = values in (Values.POSITIVE, Values.SOME_CHANCE)
            self._not_negative(function, strict, f"{noun} must {values.value}", function, cell, at)
        if values in (Values.CHANCE, Values.SOME_CHANCE):
            self._not_negative(UNIT - function, False, f"{noun} must {values.value}", function, cell, at)

    def check_sum(self, total: Function, cell: CellEvaluator, at: Span) -> None:
        for excess in total - UNIT, UNIT - total:
            room = Function.of(_SLACK) - excess
            self._not_negative(room, False, "the sum of the probabilities must be 1", total, cell, at)

    def _check_divisor(self, divisor: Function, cell: CellEvaluator, at: Span) -> None:
        """Proves that a divisor keeps the sign that it has in the middle of the cell."""
        from decidsl.data.enclosures.balls import enclosure

        middle = enclosure(divisor, centre(cell.corners))
        signed = -divisor if middle and middle[1] < 0 else divisor
        self._not_negative(signed, True, "a divisor must keep its sign", divisor, cell, at)

    def _not_negative(
        self, room: Function, strict: bool, rule: str, shown: Function, cell: CellEvaluator, at: Span
    ) -> None:
        """Proves `room` at least 0, or if `strict` above 0. Else `shown` breaks the `rule`."""
        key = room, strict, cell.corners
        if key in self._proven or _is_plainly_kept(room, strict, cell.corners):
            return
        from decidsl.data.enclosures.balls import enclosure  # ball arithmetic is slow to load
        from decidsl.data.enclosures.signs import dip_of

        if (dip := dip_of(room, cell.corners, strict=strict)) is None:
            self._proven.add(key)
            return
        place = _place(dip.point, cell)
        ends = enclosure(shown, dip.point)
        if dip.certain and ends:
            about = "" if ends[0] == ends[1] else "about "
            message = (
                f"{rule}, and is {about}{numerals.figure(ends[0], numerals.apart(ends[0], Fraction(1)))}"
            )
            raise error(at, f"{message} for {place}", "correct it, or narrow the range")
        message = f"{rule}, which could not be proven near {place}"
        raise error(at, message, "see that it is defined there, and has a little room; or narrow the range")


def _is_plainly_kept(room: Function, strict: bool, corners: Corners) -> bool:
    """Whether it is linear, and its corners show it at least 0, or if `strict` positive inside."""
    if not room.is_linear:
        return False
    heights = list(map(room.at, corners))
    return min(heights) >= 0 and (max(heights) > 0 or not strict)


def _place(point: Point, cell: CellEvaluator) -> str:
    axes = cell.names.axes
    values = ((axes[n].name, variable.at(point)) for n, variable in cell.variables.items())
    return ", ".join(f"{name} = {numerals.figure(value, 12)}" for name, value in values)
