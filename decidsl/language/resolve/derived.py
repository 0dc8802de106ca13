"""Reads the formula of a derived axis, whose words are columns unless the spec has named them."""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce

from decidsl.base import ceilings
from decidsl.base.diagnostics import SpecError, error
from decidsl.language.resolve.names import REAL_FUNCTIONS, Names, noun
from decidsl.language.syntax import tree as s
from decidsl.model.derived import FUNCTIONS, Operand, Operation, columns_of

Number = Callable[[s.Node], Fraction]  # the value of a part that has no column in it
_HIGHEST_POWER = 8
_ALLOWED = "a formula has columns, numbers, parameters, `+ - * / ^`, `abs`, `min` and `max`"


def check_declaration(line: s.AxisLine, names: Names) -> None:
    assert line.formula
    if line.kind == "decisions":
        raise error(
            line.formula.span, "the decisions are no column", "for a rule, write `subject to d = if ...`"
        )
    if line.column != line.name.text or line.around or s.of_type(line.items or (), s.Interval):
        hint = "write it like `observations delta = abs(t1 - t0): bins between`"
        raise error(line.formula.span, "an axis with a formula can only have labels or bins", hint)
    if not columns_in(line, names):
        raise error(
            line.formula.span, "this formula has no column in it", "to list labels, put `:` before them"
        )


def columns_in(line: s.AxisLine, names: Names) -> tuple[str, ...]:
    """The columns that a file of cases needs for the axis, whatever the values of the parameters."""
    if not line.formula:
        return (line.column.strip(),)
    return columns_of(formula_of(line.formula, names, lambda _: Fraction(1), line))


def formula_of(root: s.Node, names: Names, number: Number, line: s.AxisLine | None = None) -> Operand:
    """The formula, with `let`s and other axes written out. Within its own `line`, a name is a column."""
    parts = 0

    def operand(written: s.Node, within: tuple[s.Node | None, ...]) -> Operand | None:
        """None for a constant."""
        nonlocal parts
        ceilings.FORMULA.check(parts := parts + 1, root.span)
        node = names.plain(written)
        if isinstance(node, s.Word):
            return named(node, within)
        if isinstance(node, s.Text | s.Number):
            return node.text.strip() if isinstance(node, s.Text) else None
        inner = _operands(node)
        found = [operand(each, within) for each in inner]
        if all(each is None for each in found):
            return None
        if isinstance(node, s.Operation) and node.operator == "^" and found[1] is not None:
            raise error(node.right.span, "an exponent cannot depend on a column")
        pairs = zip(inner, found, strict=True)
        return _operation(node, [number(part) if each is None else each for part, each in pairs])

    def named(word: s.Word, within: tuple[s.Node | None, ...]) -> Operand | None:
        defined = names.defined.get(word.text)
        if defined is None or defined is within[-1]:
            return word.text
        if isinstance(defined, s.ParamLine):
            return None
        if defined in within:
            raise error(
                word.span, f"`{word.text}` is defined by itself", f'for the column, write "{word.text}"'
            )
        if isinstance(defined, s.AxisLine) and defined.formula:
            return operand(defined.formula, (*within, defined))
        if isinstance(defined, s.AxisLine | s.Amount):
            return defined.column.strip()
        raise error(word.span, f"`{word.text}` is {noun(defined)}, which cannot be used here", _ALLOWED)

    found = operand(root, (line,))
    return number(root) if found is None else found


def _operands(node: s.Node) -> list[s.Node]:
    if isinstance(node, s.Sum | s.Operation):
        return s.children(node)
    if isinstance(node, s.Call) and node.name.text in FUNCTIONS and not node.condition:
        if (len(node.arguments) == 1) != (node.name.text == "abs"):
            count = "one argument" if node.name.text == "abs" else "two or more arguments"
            raise error(node.span, f"`{node.name.text}` takes {count}")
        return list(node.arguments)
    raise _inexact(node) if isinstance(node, s.Call) and node.name.text in REAL_FUNCTIONS else _foreign(node)


def _operation(node: s.Node, operands: list[Operand]) -> Operand:
    if isinstance(node, s.Call):
        return Operation(node.name.text, tuple(operands))
    if isinstance(node, s.Sum):
        (sign, first), *rest = zip((sign for sign, _ in node.terms), operands, strict=True)
        first = first if sign > 0 else Operation("*", (Fraction(-1), first))
        return reduce(lambda left, term: Operation("+" if term[0] > 0 else "-", (left, term[1])), rest, first)
    assert isinstance(node, s.Operation)
    left, right = operands
    if node.operator == "/" and right == 0:
        raise error(node.right.span, "this divides by zero")
    if node.operator == "^" and right not in range(1, _HIGHEST_POWER + 1):
        hint = "for a negative power, divide; a cut-off on a root is one on the value itself"
        raise error(node.right.span, f"this exponent must be a whole number from 1 to {_HIGHEST_POWER}", hint)
    return Operation(node.operator, (left, right))


def _inexact(call: s.Call) -> SpecError:
    hint = f"leave it out: a cut-off on `{call.name.text}(x)` is one on `x`"
    return error(call.span, f"`{call.name.text}` cannot be worked out exactly", hint)


def _foreign(node: s.Node) -> SpecError:
    return error(node.span, f"`{node.span.text}` cannot stand in the formula of an axis", _ALLOWED)
