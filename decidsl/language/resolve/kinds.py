"""Checks that each part of an expression is of the kind that its place needs."""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from itertools import pairwise

from decidsl.base.diagnostics import Diagnostic, SpecError, did_you_mean, error, listed
from decidsl.language.resolve import intervals, sets
from decidsl.language.resolve.decision_sets import check_set
from decidsl.language.resolve.names import (
    FUNCTIONS,
    PLAN_FUNCTIONS,
    QUANTITIES,
    REAL_FUNCTIONS,
    SET_FUNCTIONS,
    VALUE_FUNCTIONS,
    Names,
    Pending,
    noun,
)
from decidsl.language.syntax import tree as s
from decidsl.model.words import as_written


class Need(Enum):
    EVENT = auto()
    VALUE = auto()  # a number for each case
    QUANTITY = auto()  # a value, or a number of the entire task, which may depend on the strategy


Operands = Iterator[tuple[s.Node, Need]]
ENOUGH = 20  # no more faults are shown, and each takes time to word


class Kinds:
    """Checks the kinds of expressions, once for each node, however many `let`s share it."""

    def __init__(self, names: Names, planned: Mapping[str, s.PlanLine] | None = None) -> None:
        """`planned` are the observations of the plan, where objectives, limits and reports are checked."""
        self.names = names
        self._planned = planned
        # The faults in the branches of an `if` between quantities count only if the branch is taken.
        self.dormant: dict[s.Node, SpecError] = {}
        self._quantities: dict[s.Node, bool] = {}
        self._known: dict[tuple[s.Node, bool], dict[Diagnostic, None]] = {}

    def require(self, node: s.Node, need: Need) -> None:
        if found := self.faults(node, need):
            raise SpecError(found)

    def domain(self, domain: s.Domain, name: str = "for all") -> Operands:
        if domain.where:
            yield domain.where, Need.EVENT
        numbers = self.names.distinct_axes(domain.axes)
        if self.names.decisions in numbers:
            hint = "the strategy picks the decision; name one with `decide`"
            word = domain.axes[numbers.index(self.names.decisions)]
            raise error(word.span, "the decisions cannot be ranged over", hint)
        intervals.check_count(domain.axes, self.names)
        sets.check_quantifier(name, domain, self.names)
        for word, number in zip(domain.axes, numbers, strict=True):
            self._check_always_seen(number, word)

    def is_quantity(self, node: s.Node) -> bool:
        """Whether there is a probability or a quantifier in it."""
        node = self.names.plain(node)
        if node not in self._quantities:
            match node:
                case s.Word(text=text):
                    found = (
                        text in QUANTITIES and not self.names.is_name(node) and not self.names.owners(text)
                    )
                case s.Call(name=name) if name.text not in VALUE_FUNCTIONS or name.text in self.names.defined:
                    found = True
                case s.Quantifier():
                    found = True
                case s.Call():
                    found = any(map(self.is_quantity, node.arguments))
                case s.Choice():
                    found = self.is_quantity(node.then) or self.is_quantity(node.otherwise)
                case s.Sum() | s.Operation():
                    found = any(map(self.is_quantity, s.children(node)))
                case _:
                    found = False
            self._quantities[node] = found
        return self._quantities[node]

    def faults(self, node: s.Node, need: Need) -> dict[Diagnostic, None]:
        found: dict[Diagnostic, None] = {}
        try:
            plain = self.names.plain(node)
            if isinstance(plain, s.Word) and plain.text in self.names.doubtful:
                return found
            quantity = need is Need.QUANTITY and self.is_quantity(plain)
            if (plain, quantity) not in self._known:
                for operand in self._quantity(plain) if quantity else self._case(plain):
                    found.update(self.faults(*operand))
                    if len(found) >= ENOUGH:
                        break
                self._known[plain, quantity] = found
            found = self._known[plain, quantity]
            if not found:
                self._check_kind(node, plain, need)
        except SpecError as caught:
            return found | dict.fromkeys(caught.diagnostics)
        return found

    def _check_kind(self, node: s.Node, plain: s.Node, need: Need) -> None:
        names = self.names
        if isinstance(plain, s.Word) and self._is_unknown_word(plain):
            if need is not Need.EVENT and plain.text not in QUANTITIES:  # so it is no label from a file
                hint = did_you_mean(plain.text, [*names.defined, *names.numbers, *QUANTITIES])
                raise error(plain.span, f"there is no name `{plain.text}`", hint)
        elif isinstance(
            plain, s.Logic | s.Comparison | s.Membership | s.Decide | s.Contains
        ) or names.is_label(plain):
            if need is not Need.EVENT:
                text = node.span.text
                hint = f"write `P({text})` for its probability, or `if {text} then 1 else 0`"
                raise error(node.span, f"`{text}` is an event, but a number is needed here", hint)
        elif need is Need.EVENT:
            if (number := names.as_axis(plain)) is not None:
                label = next(map(as_written, names.axes[number].labels), "LABEL")
                hint = f"name a label, as in `{plain.span.text} = {label}`"
                hint += "; under a quantifier or `for all`, the axis is fixed without being named"
                raise error(node.span, f"`{node.span.text}` is an axis, but an event is needed here", hint)
            owners = names.owners(plain.text) if isinstance(plain, s.Number) else []
            hint = f"write `{names.axes[owners[0]].name} = {plain.span.text}`" if owners else ""
            message = f"`{node.span.text}` is a number, but an event is needed here"
            raise error(node.span, message, hint or "compare it with something")

    def _is_unknown_word(self, node: s.Node) -> bool:
        """Whether it is a word that is neither one of the spec's names nor a label so far."""
        return isinstance(node, s.Word) and self.names.is_label(node) and not self.names.owners(node.text)

    def _case(self, node: s.Node) -> Operands:
        """The operands of a value or an event."""
        names = self.names
        match node:
            case s.Number():
                pass
            case s.CutOff():
                hint = f"write it like `subject to d = if x < {node.name} then low else high`"
                raise error(
                    node.span, f"`{node.name}` is a cut-off to pick, which only a form can have", hint
                )
            case s.Comparison() | s.Membership() if names.rows and node in names.rows.dated:
                pass
            case s.Word(text=text) if names.is_name(node):
                line = names.defined.get(text)
                table = isinstance(line, s.TableLine | s.Amount) and names.axes and not names.rows
                if line and not (table or text in names.numbers or isinstance(line, s.ParamLine)):
                    message = f"`{text}` is {noun(line)}, which cannot be used here"
                    raise error(node.span, message, "use numbers and parameters")
                for name in (
                    [word.text for word in line.head.axes] if isinstance(line, s.TableLine) else [text]
                ):
                    self._check_always_seen(names.numbers.get(name), node)
            case s.Word() if self._is_unknown_word(node) and names.waits(node):
                pass
            case s.Word(text=text) if text in QUANTITIES and not names.owners(text):
                raise _depends_on_strategy(node)
            case s.Atom():
                self._check_always_seen(names.bare_label(node)[0], node)
            case s.Sum() | s.Operation():
                yield from ((operand, Need.VALUE) for operand in s.children(node))
            case s.Choice():
                yield from (
                    (node.condition, Need.EVENT),
                    (node.then, Need.VALUE),
                    (node.otherwise, Need.VALUE),
                )
            case s.Logic():
                if node.operator == "or":
                    self._check_alternatives(node)
                yield from ((operand, Need.EVENT) for operand in node.operands)
            case s.Comparison():
                yield from self._comparison(node)
            case s.Membership():
                if (number := names.as_axis(node.axis)) is None:
                    if isinstance(axis := names.plain(node.axis), s.Word):
                        names.axis(axis)
                    raise error(node.axis.span, "only an axis can stand before `in`")
                self._check_always_seen(number, node.axis)
                if isinstance(node, s.InRange):
                    self._check_listed(node)
                    yield from ((end, Need.VALUE) for end in s.children(node.values))
                if number in names.indices and isinstance(node.axis, s.Word):
                    self._check_labels(node)
                for label in node.labels:
                    names.position(number, label)
            case s.Contains():
                states = names.axis(check_set(node.decision, node, names).axis)
                member = names.plain(node.member)
                if isinstance(member, s.Atom) and names.is_label(member):
                    names.position(states, member)
                elif names.as_axis(member) is None:
                    yield member, Need.VALUE
            case s.Decide() if names.decisions is not None:
                names.position(names.decisions, node.label)
            case s.Call():
                self._check_callable(node)
                if node.name.text in names.defined or node.name.text not in VALUE_FUNCTIONS:
                    raise _depends_on_strategy(node)
                if node.name.text in PLAN_FUNCTIONS:
                    self._check_times(node)
                elif node.name.text in SET_FUNCTIONS:
                    check_set(_arguments(node)[0], node, names)
                else:
                    yield from ((argument, Need.VALUE) for argument in _arguments(node))
            case _:
                raise _depends_on_strategy(node)

    def _check_listed(self, node: s.InRange) -> None:
        name = node.axis.span.text
        if self.names.intervals(name):
            hint = f"write `{name} where {name} >= {node.values.first.span.text} and ...`"
            raise error(node.span, f"`{name}` is continuous, and this range lists single values", hint)

    def _check_labels(self, node: s.Membership) -> None:
        """Refuses a word for an index variable to run over that is no label of any axis."""
        names = self.names
        for label in node.labels:
            if isinstance(label, s.Number) or names.owners(label.text):
                continue
            if names.waits(label):
                raise Pending
            worded = (axis for axis in names.axes if axis.kind != "indices" and not axis.is_scale)
            hint = did_you_mean(label.text, (word for axis in worded for word in axis.labels))
            if label.text in names.defined:
                hint = f"for a parameter's value, write a range, as in `{label.text}..{label.text}`"
            raise error(label.span, f"`{label.text}` is no label of any axis", hint)

    def _comparison(self, node: s.Comparison) -> Operands:
        names = self.names
        sides = [node.left, node.right]
        if node.operator in ("=", "!="):
            for side, other in zip(sides, map(names.plain, sides[::-1]), strict=True):
                number = names.as_axis(side)
                if number is not None and isinstance(other, s.Atom) and names.is_label(other):
                    self._check_always_seen(number, side)
                    names.position(number, other)
                    return
            # Beside a misspelt axis, a label is no second fault.
            sides = [side for side in sides if self._is_unknown_word(names.plain(side))][:1] or sides
        yield from ((side, Need.VALUE) for side in sides)

    def _quantity(self, node: s.Node) -> Operands:
        """The operands of a node that has a probability or a quantifier in it."""
        match node:
            case s.Choice():
                yield node.condition, Need.EVENT
                for branch in node.then, node.otherwise:
                    if found := self.faults(branch, Need.QUANTITY):
                        self.dormant[branch] = SpecError(found)
            case s.Quantifier():
                yield node.term, Need.QUANTITY
                yield from self.domain(node.domain, node.name.text)
                if node.name.text == "sum":
                    intervals.check_discrete(node.domain.axes, "there is no `sum over` it", self.names)
            case s.Call():
                yield from self._call(node)
            case s.Word(text="risk"):
                if "loss" not in self.names.defined and "loss" not in self.names.doubtful:
                    hint = "add `table loss(k, d) { ... }` or `let loss = ...`"
                    raise error(node.span, "`risk` is `E(loss)`, and there is no `loss`", hint)
                yield s.Word(node.span, "loss"), Need.VALUE
            case _:
                yield from ((operand, Need.QUANTITY) for operand in s.children(node))

    def _call(self, node: s.Call) -> Operands:
        self._check_callable(node)
        name = node.name.text
        arguments = _arguments(node)
        if name in self.names.defined:
            yield from ((argument, Need.EVENT) for argument in arguments)
            if not self.is_quantity(node.name) and not self.names.doubtful:
                raise error(node.span, f"`{name}` has no probability in it, so it takes no condition")
            yield node.name, Need.QUANTITY
        elif name in QUANTITIES:
            yield from ((argument, Need.EVENT) for argument in arguments)
            yield from self._quantity(node.name)
        elif name in PLAN_FUNCTIONS:
            self._check_times(node)
        elif name in REAL_FUNCTIONS:
            hint = "state the goal on what is inside it, as `E(x) <= 4` for `sqrt(E(x)) <= 2`"
            raise error(node.span, f"`{name}` cannot be taken of a quantity of the whole task", hint)
        else:
            need = {"P": Need.EVENT, "E": Need.VALUE}.get(name, Need.QUANTITY)
            yield from ((argument, need) for argument in arguments)
            if node.condition:
                yield node.condition, Need.EVENT

    def _check_times(self, node: s.Call) -> None:
        [argument] = _arguments(node)
        if self._planned is None:
            message = f"`{node.span.text}` depends on the plan, and cannot be used here"
            raise error(node.span, message, "use it in an objective, a limit or a report")
        if not isinstance(argument, s.Word):
            hint = f"write it like `{node.name.text}(x)`"
            raise error(argument.span, f"`{node.name.text}` takes the name of an observation", hint)
        self.names.axis(argument)
        if (name := argument.text) not in self._planned and name not in self.names.doubtful:
            hint = f"for an observation, add `repeat {name} up to 10 times` or `optional {name}`"
            raise error(argument.span, f"`{name}` is neither repeated nor optional", hint)

    def _check_always_seen(self, number: int | None, at: s.Node) -> None:
        name = None if number is None else self.names.axes[number].name
        if name and self._planned and (line := self._planned.get(name)):
            why = "is repeated, so it has no one value"
            if isinstance(line, s.OptionalLine):
                why = "is optional, so it may have no value"
            hint = f"speak of the decision, or of `times({name})`, which is how often it was observed"
            raise error(at.span, f"`{name}` {why} to use here", hint)

    def _check_alternatives(self, node: s.Logic) -> None:
        """Refuses `decide a or b`, in which `b` names a state but reads as a decision."""
        names = self.names
        for before, label in pairwise(() if names.doubtful else node.operands):
            if names.decisions is None or not (isinstance(label, s.Atom) and names.is_label(label)):
                continue
            while isinstance(before, s.Logic):
                before = before.operands[-1]
            decides = isinstance(before, s.Decide) or (
                isinstance(before, s.Comparison) and names.as_axis(before.left) == names.decisions
            )
            if decides and names.decisions in names.owners(label.text):
                axis = names.axes[names.bare_label(label)[0]].name
                word = label.span.text
                message = f"`{word}` could be a decision here, or a label of `{axis}`"
                raise error(label.span, message, f"write `or decide {word}` or `or {axis} = {word}`")

    def _check_callable(self, node: s.Call) -> None:
        name = node.name.text
        line = self.names.defined.get(name)
        if name in self.names.doubtful:
            raise Pending
        if line and not isinstance(line, s.LetLine):
            hint = "to multiply, write `*`"
            what = "brackets"
            if isinstance(line, s.TableLine):
                hint = f"write `{name}` alone, or `{line.head.span.text}`"
                what = "arguments but its own axes"
            if name in QUANTITIES + FUNCTIONS:
                hint = f"rename it, to reach the built-in `{name}`"
            raise error(node.name.span, f"`{name}` is {noun(line)}, and takes no {what}", hint)
        if not line and name not in QUANTITIES + FUNCTIONS:
            near = did_you_mean(name, [*self.names.defined, *QUANTITIES, *FUNCTIONS])
            known = f"there are {listed([f'`{function}`' for function in FUNCTIONS], len(FUNCTIONS))}"
            raise error(node.name.span, f"there is no function `{name}`", near or known)


def _arguments(call: s.Call) -> tuple[s.Node, ...]:
    """The arguments, if the function takes as many."""
    name = call.name.text
    count = len(call.arguments)
    if call.condition and name not in ("P", "E"):
        raise error(call.condition.span, "only `P` and `E` take a condition after `|`")
    if name in ("max", "min") and count == 1:
        hint = f"for the extreme over an axis, write `{name} over AXIS of ...`"
        raise error(call.span, f"`{name}` needs two or more arguments", hint)
    if name in FUNCTIONS and name not in ("max", "min") and count > 1:
        fix = None if name in ("E", "least", *VALUE_FUNCTIONS) else "join events with `and`"
        raise error(call.arguments[1].span, f"`{name}` takes one argument", fix)
    return call.arguments


def _depends_on_strategy(node: s.Node) -> SpecError:
    hint = "here only numbers, parameters, axes and value tables can be used"
    if node.span.text == "error":
        hint = "write the event of a wrong decision with the axes' names, as in `d != k`"
    return error(node.span, f"`{node.span.text}` is a quantity of the whole task, not of one case", hint)
