"""What the stand-alone checker leaves out of a range that is no polynomial, proven by ball arithmetic."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from decidsl.base import ceilings
from decidsl.certificate.listed_pieces import ListedPieces
from decidsl.certificate.numbers import Record, spelt
from decidsl.certificate.ranges import FunctionReader
from decidsl.checker.fields import Rejected, expect, get, number, require
from decidsl.checker.kernel import Checked, check_claims, read_claim
from decidsl.checker.sets import functions as read
from decidsl.checker.sets.ranges import Range
from decidsl.checker.task import Task
from decidsl.checker.terms import ONE, SIGNS
from decidsl.data.enclosures.balls import OPERANDS
from decidsl.data.enclosures.peaks import enclosure_of
from decidsl.data.families import FAMILIES, Values
from decidsl.model import regions
from decidsl.model.functions import Function
from decidsl.model.ranges import Curve, Piece
from decidsl.solve.uncertainty.ends import End
from decidsl.solve.uncertainty.ranges.curves import Curves

_CHARGES = 2**10, 2**30  # times the greatest error of a piece: what a bound may have to give up


def check_with_ranges(task: Task, certificate: Record) -> Checked:
    """The checker's own check, and the rest for each range that it leaves out.

    The tables of a listed piece are rounded, so it may lie a little above the range's. Each is lowered by as
    much as that could be. If the proof then falls short of its bound, the bound gives way.
    """
    ranges = {j: each for j, each in task.sets.items() if isinstance(each, Range) and not each.is_checked}
    functions = next(iter(ranges.values())).functions
    for name, operands in functions.atoms:
        _check_atom(name, operands)
    reader = FunctionReader(functions)
    listed = ListedPieces(task, reader)
    maxima = task.maxima.copy()
    most = Fraction(0)
    for j, covered in ranges.items():
        errors = listed.errors(covered, maxima[j])
        maxima[j] = [piece.plus(-error, ONE) for piece, error in zip(maxima[j], errors, strict=True)]
        most = max(most, *errors)
    checked = _charged(replace(task, maxima=maxima), certificate, most)
    if checked.strategy is not None:
        curves = Curves([End(*end) for end in task.space.ends(checked.strategy)])
        for j, covered in ranges.items():
            bound = number(certificate["strategy"]["worst"][str(j)]["bound"])
            proven = (
                _stays_below(piece, curves.function(piece.term), bound) for piece in reader.pieces(covered)
            )
            require(all(proven), f"the strategy's worst case over {' and '.join(covered.axes)} is not proven")
    sets = task.sets | {j: replace(covered, is_checked=True) for j, covered in ranges.items()}
    return replace(checked, task=replace(task, sets=sets))


def _charged(task: Task, certificate: Record, error: Fraction) -> Checked:
    """Checks the claims, with their bounds weakened by the least amount at which the proof holds."""
    attempts = [certificate, *(_weakened(task, certificate, error * times) for times in _CHARGES if error)]
    for attempt in attempts[:-1]:
        with suppress(Rejected):
            return check_claims(task, attempt)
    return check_claims(task, attempts[-1])


def _weakened(task: Task, certificate: Record, charge: Fraction) -> Record:
    claims = get(certificate, "claims", list).copy()
    for position, (objective, claim) in enumerate(zip(task.objectives, claims, strict=False)):
        if (bound := read_claim(claim).bound) is not None:
            claims[position] = claim | {"bound": spelt(bound - SIGNS[objective.sense] * charge)}
    return certificate | {"claims": claims}


def _check_atom(name: str, operands: list[read.Function]) -> None:
    if name not in FAMILIES:
        expect(
            OPERANDS.get(name) == len(operands),
            f"the atom `{name[:20]}` is unknown, or has the wrong operands",
        )
        return
    family = FAMILIES[name]
    fits = len(operands) == len(family.parameters) + 1 and not any(operands[0])
    expect(
        fits and all(parameter.values is not Values.WHOLE for parameter in family.parameters),
        f"`{name}` has the wrong operands",
    )


def _stays_below(piece: Piece, function: Function, bound: Fraction) -> bool:
    expect(sum(function.degrees) <= 2 * ceilings.DEGREE.most, "a range has too high a degree")
    curves = (Curve(piece, patch, function) for patch in regions.patches(piece.corners))
    return all(enclosure_of(curve, searched=False).proof(bound) is not None for curve in curves)
