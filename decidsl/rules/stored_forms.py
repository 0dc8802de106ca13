"""Reads the texts of a saved rule that are in the spec's own language: its form, and its formulas."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from decidsl.base import ceilings
from decidsl.base.diagnostics import Source, error
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.derived import formula_of
from decidsl.language.resolve.forms import decision_label, infinity
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.parser import parse_rule
from decidsl.model.axes import Axis
from decidsl.model.derived import Operand
from decidsl.model.forms import Branch, Choice, Compare, Condition, Logic, OneOf, Value, tests_of


def read_formula(text: str) -> Operand:
    return formula_of(parse_rule(Source("formula", text)), _no_names(), _number)


def read_form(text: str, axes: Sequence[Axis], decisions: Sequence[str]) -> Branch:
    """Reads a form, in just the notation that `rule_line` writes."""
    named = {axis.name: axis for axis in axes}
    outcomes = Axis("decisions", "decisions", "", tuple(decisions))

    def branch(node: s.Node) -> Branch:
        node = _no_names().plain(node)
        if isinstance(node, s.Choice):
            return Choice(_condition(node.condition, named), branch(node.then), branch(node.otherwise))
        return outcomes.positions[_label(node, outcomes)]

    node = parse_rule(Source("form", text))
    form = branch(node)
    ceilings.TESTS.check(sum(1 for _ in tests_of(form)), node.span)
    return form


def _condition(node: s.Node, axes: Mapping[str, Axis]) -> Condition:
    match node:
        case s.Brackets():
            return _condition(node.inner, axes)
        case s.Logic():
            return Logic(node.operator, tuple(_condition(operand, axes) for operand in node.operands))
        case s.Membership(axis=s.Word(text=name)) if name in axes:
            return OneOf(name, tuple(_label(label, axes[name]) for label in node.labels))
        case s.Comparison(left=s.Word(text=name), operator="=") if name in axes:
            return OneOf(name, (_label(node.right, axes[name]),))
        case s.Comparison(left=s.Word(text=name), operator="<" | ">=") if name in axes:
            return Compare(name, node.operator == "<", _value(node.right, axes[name]))
    raise error(node.span, f"`{node.span.text}` is no test of one observation by `<`, `>=`, `=` or `in`")


def _value(node: s.Node, axis: Axis) -> Value:
    if end := infinity(node, _no_names()):
        return end
    if axis.edges is None:
        return _label(node, axis)
    if (number := _number(node)) not in axis.edges.fractions():
        raise error(node.span, f"{node.span.text} is not among the `edges` of `{axis.name}`", "change both")
    return number


def _label(node: s.Node, axis: Axis) -> str:
    if (position := axis.find(decision_label(node).text)) is None:
        raise error(node.span, f"`{node.span.text}` is not a label of `{axis.name}`")
    return axis.labels[position]


def _number(node: s.Node) -> Fraction:
    Kinds(_no_names()).require(node, Need.VALUE)
    return Evaluator(_no_names(), {}).number(node)


def _no_names() -> Names:
    return Names({}, set())
