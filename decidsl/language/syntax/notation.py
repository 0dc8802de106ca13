"""The textbooks' notation, rewritten as the language's own. What is left as it is gets its error later."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from decidsl.language.syntax import tree as s

_QUANTITIES = ("error", "undecided", "risk")


def plain_notation(lines: Sequence[s.Node]) -> tuple[s.Node, ...]:
    """`W(k, d)` is `W`, `error(a, b)` is `error(a and b)`, and `P(a | k)` is `P(a)` if k is fixed."""
    tables = {line.head.name.text: line.head for line in s.of_type(lines, s.TableLine)}
    tables.pop("p", None)
    lets = {line.name.text: line.value for line in s.of_type(lines, s.LetLine)}
    declared = {
        line.name.text for line in lines if isinstance(line, s.AxisLine | s.ParamLine)
    } | tables.keys()
    quantities = {*_QUANTITIES, *lets} - declared
    idle = _fixed_already(lines, lets, quantities)

    def rewritten(call: s.Call) -> s.Node:
        name = call.name.text
        if name in tables and not call.condition and _are_axes(call.arguments, tables[name]):
            return s.Word(call.span, name)
        if name in quantities and not call.condition:
            events = _conjunction(call.arguments, idle)
            if events is None:
                return s.Word(call.span, name)
            return call if (events,) == call.arguments else replace(call, arguments=(events,))
        events = _conjunction([call.condition], idle) if call.condition else None
        return call if events is call.condition else replace(call, condition=events)

    decisions = [line.name.text for line in s.of_type(lines, s.AxisLine) if line.kind == "decisions"]
    return tuple(_as_form(_with_calls(line, rewritten), [*decisions, "d"][0], lets) for line in lines)


def _as_form(line: s.Node, decisions: str, lets: dict[str, s.Node]) -> s.Node:
    """The grammar takes `subject to d = (if ...)` for a limit, and so too with a `let` for the `if`."""
    if not isinstance(line, s.LimitLine) or line.name or line.domain or line.confidence:
        return line
    subject, rule = line.comparison.left, line.comparison.right
    is_rule = isinstance(rule, s.Brackets) or (isinstance(rule, s.Word) and rule.text in lets)
    if (
        is_rule
        and isinstance(subject, s.Word)
        and (subject.text, line.comparison.operator) == (decisions, "=")
    ):
        return s.FormLine(line.span, subject, rule.inner if isinstance(rule, s.Brackets) else rule)
    return line


def _are_axes(arguments: Sequence[s.Node], head: s.Head) -> bool:
    return [isinstance(each, s.Word) and each.text for each in arguments] == [axis.text for axis in head.axes]


def _conjuncts(events: Sequence[s.Node]) -> Iterator[s.Node]:
    rest = list(reversed(events))
    while rest:
        if isinstance(event := rest.pop(), s.Logic) and event.operator == "and":
            rest += reversed(event.operands)
        else:
            yield event


def _conjunction(events: Sequence[s.Node], idle: set[s.Node]) -> s.Node | None:
    """The events as one, without those that say nothing."""
    if len(events) == 1 and idle.isdisjoint(_conjuncts(events)):
        return events[0]
    kept = tuple(event for event in _conjuncts(events) if event not in idle)
    if len(kept) > 1:
        return s.Logic(kept[0].span.to(kept[-1].span), "and", kept)
    return kept[0] if kept else None


def _fixed_already(lines: Sequence[s.Node], lets: dict[str, s.Node], quantities: set[str]) -> set[s.Node]:
    """The bare axes in conditions that a quantifier fixes, wherever their expression is used."""
    axes = s.of_type(lines, s.AxisLine)
    labels = {item.text for line in axes for item in line.items or () if isinstance(item, s.Atom)}
    names = {line.name.text for line in axes} - labels
    # For each node, the axes that are fixed on every way to it.
    fixed: dict[s.Node, frozenset[str]] = {}
    rest: list[tuple[s.Node, frozenset[str]]] = [
        (line, frozenset()) for line in lines if isinstance(line, s.GoalLine)
    ]
    while rest:
        node, around = rest.pop()
        if node in fixed and fixed[node] <= around:
            continue
        fixed[node] = around = around & fixed.get(node, around)
        if isinstance(node, s.Quantifier | s.LimitLine | s.ReportLine) and node.domain:
            around |= {axis.text for axis in node.domain.axes}
        inner = [lets[node.text]] if isinstance(node, s.Word) and node.text in lets else s.children(node)
        rest += [(each, around) for each in inner]
    conditions = (
        event
        for call in s.of_type(list(fixed), s.Call)
        for event in _conjuncts([call.condition] if call.condition else call.arguments)
        if call.condition or call.name.text in quantities
    )
    return {event for event in conditions if isinstance(event, s.Word) and event.text in names & fixed[event]}


def _with_calls(line: s.Node, rewritten: Callable[[s.Call], s.Node]) -> s.Node:
    """A node in which nothing changes stays the same object."""

    def rebuilt(value: Any) -> Any:
        if isinstance(value, tuple):
            parts = tuple(map(rebuilt, value))
            return value if all(new is old for new, old in zip(parts, value, strict=True)) else parts
        if not isinstance(value, s.Node) or isinstance(value, s.Atom):
            return value
        changed = {key: new for key, old in vars(value).items() if (new := rebuilt(old)) is not old}
        node = replace(value, **changed) if changed else value
        return rewritten(node) if isinstance(node, s.Call) else node

    with suppress(RecursionError):  # the resolver says that it is too deep
        line = rebuilt(line)
    return line
