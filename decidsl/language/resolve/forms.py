"""Checks a rule that is written as `if EVENT then LABEL else LABEL`: a form, or one that is to be scored."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Faults, error
from decidsl.base.frozen import frozen
from decidsl.language.resolve.kinds import Kinds, Need, Operands
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s


@frozen
class AxisTest:
    """An axis that is compared with something, turned so that the axis is on the left."""

    axis: s.Word
    operator: str
    other: s.Node


class RuleKinds(Kinds):
    """In a rule, an axis may also be compared with `inf`, or with one of its labels by their order."""

    def _comparison(self, node: s.Comparison) -> Operands:
        if (test := axis_test(node, self.names)) and test.operator in ("<", ">="):
            if infinity(test.other, self.names):
                return iter(())
            if isinstance(test.other, s.Atom) and self.names.is_label(test.other):
                number = self.names.axis(test.axis)
                if number in self.names.inferred or self.names.axes[number].find(test.other.text) is not None:
                    self.names.position(number, test.other)
                    return iter(())
        return super()._comparison(node)


def axis_test(node: s.Node, names: Names) -> AxisTest | None:
    if not isinstance(node, s.Comparison):
        return None
    left, right = names.plain(node.left), names.plain(node.right)
    for side, operator, other in (left, node.operator, right), (right, s.FLIPPED[node.operator], left):
        if isinstance(side, s.Word) and isinstance(names.defined.get(side.text), s.AxisLine):
            return AxisTest(side, operator, other)
    return None


def infinity(node: s.Node, names: Names) -> float | None:
    match node:
        case s.Word(text="inf") if "inf" not in names.defined:
            return math.inf
        case s.Sum(terms=((-1, inner),)) if infinity(inner, names) == math.inf:
            return -math.inf
    return None


def parts_of(rule: s.Node, names: Names) -> Iterator[tuple[s.Node, bool]]:
    """Each test, with True, and each decision, with False."""
    pending = [(rule, False)]
    count = 0
    while pending:
        written, is_test = pending.pop()
        node = names.plain(written) if is_test else branch_of(written, names)
        if isinstance(node, s.Choice) and not is_test:
            pending += [(node.otherwise, False), (node.then, False), (node.condition, True)]
        elif isinstance(node, s.Logic) and is_test:
            pending += [(operand, True) for operand in reversed(node.operands)]
        else:
            ceilings.TESTS.check(count := count + 1, rule.span)
            yield node, is_test


def branch_of(node: s.Node, names: Names) -> s.Node:
    """A branch without its brackets. A `let` stands for an inner `if`, and any other word for a decision."""
    while isinstance(node, s.Brackets):
        node = node.inner
    is_let = isinstance(node, s.Word) and isinstance(names.defined.get(node.text), s.LetLine)
    return names.plain(node) if is_let and not names.owners(node.span.text) else node


def ordered_names(lines: Sequence[s.Node], names: Names) -> set[str]:
    """The axes along which a trend, cuts or a form need an order."""
    found = {word.text for line in lines if isinstance(line, s.TrendLine | s.CutsLine) for word in line.axes}
    for line in s.of_type(lines, s.FormLine):
        tests = (axis_test(node, names) for node, is_test in parts_of(line.rule, names) if is_test)
        found.update(test.axis.text for test in tests if test and test.operator not in ("=", "!="))
    return found


def check_form(line: s.FormLine, names: Names) -> None:
    faults = Faults()
    kinds = RuleKinds(names)
    axes: dict[str, s.Word] = {}
    for node, is_test in parts_of(line.rule, names):
        with faults.gather(node.span):
            if not is_test:
                names.decision(decision_label(node))
            elif cut_offs := s.of_type([names.plain(inner) for inner in s.within(node)], s.CutOff):
                axis = _axis_beside(cut_offs[0], node, names)
                if (first := axes.setdefault(cut_offs[0].name, axis)).text != axis.text:
                    message = f"`{cut_offs[0].name}` is already a cut-off on `{first.text}`"
                    raise error(cut_offs[0].span, message, f"give the one on `{axis.text}` a name of its own")
            else:
                kinds.require(node, Need.EVENT)
    faults.stop_if_any()


def _axis_beside(cut_off: s.CutOff, node: s.Node, names: Names) -> s.Word:
    test = axis_test(node, names)
    if test is None or test.other is not cut_off:
        for side in (node.left, node.right) if isinstance(node, s.Comparison) else ():
            if isinstance(side, s.Word) and side.text not in names.defined:
                names.axis(side)
        hint = f"write it like `x < {cut_off.name}`; for a sum, declare `observations s = x + y`"
        raise error(node.span, f"`{cut_off.name}` must be compared with one observation, as it stands", hint)
    name = test.axis.text
    observations = names.of_kind("observations")
    if names.axis(test.axis) not in observations:
        hint = f"the observations are {names.listed(observations)}" if observations else ""
        raise error(test.axis.span, f"the strategy cannot see `{name}`", hint)
    if test.operator not in ("<", ">="):
        sign = "<" if test.operator == "<=" else ">="
        message = "a cut-off is the first value of the upper side, so it is compared by `<` or `>=`"
        raise error(node.span, message, f"write `{name} {sign} {cut_off.name}`")
    return test.axis


def decision_label(node: s.Node) -> s.Atom:
    if isinstance(node, s.Decide):
        return node.label
    if isinstance(node, s.Atom):
        return node
    if (number := _literal(node)) is None:
        hint = "a rule is `if EVENT then LABEL else LABEL`"
        raise error(node.span, f"`{node.span.text}` is not a decision", hint)
    return s.Text(node.span, numerals.exact(number))


def _literal(node: s.Node) -> Fraction | None:
    """The value of a label such as `-1` or `1/2`, which a rule's grammar reads as arithmetic."""
    match node:
        case s.Number():
            return node.value
        case s.Sum(terms=((-1, s.Number(value=value)),)):
            return -value
        case s.Operation(operator="/", right=s.Number(value=bottom)) if bottom:
            return (top := _literal(node.left)) and top / bottom
    return None
