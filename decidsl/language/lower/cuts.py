"""The fixed numbers that a column is compared with. Between two of them, its values count alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import SpecError
from decidsl.data.spelling import loosely
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import atoms_in
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis

Cuts = dict[str, frozenset[Fraction] | None]  # by loosely spelt column; None if every value matters
_Use = tuple[str, Sequence[Fraction] | None]


def cuts_of(lines: Sequence[s.SamplesLine], axes: Mapping[str, Axis], constants: Evaluator) -> Cuts:
    """The cuts of each column that these statements may read."""
    uses: list[_Use] = [
        (column, None if axis.edges is None or axis.derived else axis.edges.fractions())
        for axis in axes.values()
        if axis.kind != "decisions"
        for column in axis.columns
    ]
    for line in lines:
        uses += [(line.weight.text, None)] if line.weight else []
        uses += [(amount.column, None) for amount in line.values]
        uses += _tests(line.where, axes, constants) if line.where else []
    spelt = (text for line in lines for clause in line.missing for text in clause.texts)
    codes = [code for code in map(numerals.parse_cell, spelt) if code is not None]
    return {
        column: None if edges is None else edges.union(codes) for column, edges in _gathered(uses).items()
    }


def cuts_in(event: s.Node, axes: Mapping[str, Axis], constants: Evaluator) -> Cuts:
    return _gathered(_tests(event, axes, constants))


def _gathered(uses: Iterable[_Use]) -> Cuts:
    cuts: Cuts = {}
    for column, numbers in uses:
        known = cuts.get(loosely(column), frozenset())
        cuts[loosely(column)] = None if known is None or numbers is None else known.union(numbers)
    return cuts


def _tests(event: s.Node, axes: Mapping[str, Axis], constants: Evaluator) -> Iterator[_Use]:
    names = constants.names

    def column(atom: s.Atom) -> str:
        return axes[atom.text].column if isinstance(atom, s.Word) and atom.text in axes else atom.text

    seen = set[s.Node]()
    rest = [event]
    while rest:
        if (node := names.plain(rest.pop())) in seen:
            continue
        seen.add(node)
        if isinstance(node, s.Logic):
            rest += node.operands
            continue
        sides = [names.plain(node.left), names.plain(node.right)] if isinstance(node, s.Comparison) else []
        for side, other in zip(sides, sides[::-1], strict=True):
            if isinstance(side, s.Word | s.Text) and (numbers := _constant(other, constants)) is not None:
                yield column(side), numbers
                break
        else:
            yield from ((column(atom), None) for atom in atoms_in(node, names))


def _constant(node: s.Node, constants: Evaluator) -> list[Fraction] | None:
    """The number that it stands for; no number for `missing`; None for all else."""
    if isinstance(node, s.Word) and node.text == MISSING and MISSING not in constants.names.defined:
        return []
    with suppress(SpecError):
        return [constants.checked_number(node)]
    return None
