"""The numbers at which `never`, `always` and a form divide an axis."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

from decidsl.base.diagnostics import SpecError
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.forms import parts_of
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s


def thresholds(lines: Sequence[s.Node], name: str, constants: Evaluator) -> list[Fraction]:
    """The numbers that these lines compare an axis with. Faulty ones are left for the lines to report."""
    found = []
    events = [line.where for line in s.of_type(lines, s.NeverLine) if line.where]
    for line in s.of_type(lines, s.FormLine):
        with suppress(SpecError):
            events += [node for node, is_test in parts_of(line.rule, constants.names) if is_test]
    for event in events:
        for _, other in comparisons(event, name, constants.names):
            with suppress(SpecError):
                found.append(constants.checked_number(other))
    return found


def comparisons(node: s.Node, name: str, names: Names) -> Iterator[tuple[str, s.Node]]:
    """Each inequality of the axis, as its sign and its other side."""
    node = names.plain(node)
    if isinstance(node, s.Comparison) and node.operator not in ("=", "!="):
        for side, sign, other in node.both_ways:
            if isinstance(side := names.plain(side), s.Word) and side.text == name:
                yield sign, other
    for child in s.children(node) if isinstance(node, s.Logic) else ():
        yield from comparisons(child, name, names)
