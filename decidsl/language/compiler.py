"""The passes in order: a spec's statements are resolved, then lowered to its exact task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl import ceilings, numerals
from decidsl.diagnostics import Diagnostic, Faults, Source, Span, SpecError, error
from decidsl.language.inputs import Inputs
from decidsl.language.lower.axes import numbers_of
from decidsl.language.lower.declarations import declare
from decidsl.language.lower.shapes import dropped_for_lots
from decidsl.language.lower.task import lower
from decidsl.language.lower.values import Evaluator, Values
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.names import Names
from decidsl.language.resolve.resolver import resolve
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse_expression, parse_labels
from decidsl.model.rationals import Indices
from decidsl.model.task import Task

__all__ = ["Compiled", "Inputs", "compile_rule", "compile_spec", "parameter_values", "with_lots"]


@dataclass(frozen=True, eq=False)
class Compiled:
    task: Task
    warnings: tuple[Diagnostic, ...]
    names: Names
    values: Values
    lines: Sequence[s.Node]


def compile_spec(source: Source, lines: Sequence[s.Node], inputs: Inputs) -> Compiled:
    """Goes as far as the spec's faults allow, and raises all that it finds."""
    spec, faults = resolve(source, lines), Faults()
    if spec.is_declared:
        with faults.gather(Span(source, 0, 0)):
            evaluator, sources = declare(spec, inputs)
            spec = spec.with_labels(evaluator.names)
            return Compiled(*lower(spec, evaluator, sources), evaluator.names, evaluator.values, lines)
    faults.add(SpecError(spec.errors))
    faults.stop_if_any()
    raise AssertionError("a spec that is not lowered has errors")


def with_lots(compiled: Compiled) -> Compiled:
    """As if the spec had the line `randomized`."""
    task = compiled.task
    dropped = [dropped_for_lots(task.shape)] if task.shape else []
    return replace(
        compiled, task=replace(task, randomized=True, shape=None), warnings=(*compiled.warnings, *dropped)
    )


def compile_rule(compiled: Compiled, text: str) -> Indices:
    """The decision at each point of X under `if EVENT then LABEL else LABEL`."""
    names, source = compiled.names, normalised("--rule", text)
    evaluator, kinds = Evaluator(names, compiled.values, seen_values=True), Kinds(names)
    observations = names.of_kind("observations")
    shape = names.shape(observations)

    def decisions(node: s.Node) -> Indices:
        if isinstance(node, s.Brackets):
            return decisions(node.inner)
        if not isinstance(node, s.Choice):
            if isinstance(node, s.Decide):
                node = node.label
            elif not isinstance(node, s.Atom):
                if (number := _literal(node)) is None:
                    hint = "a rule is `if EVENT then LABEL else LABEL`"
                    raise error(node.span, f"`{node.span.text}` is not a decision", hint)
                node = s.Text(node.span, numerals.exact(number))
            return np.array(names.position(len(names.axes) - 1, node), dtype=np.int32)
        kinds.require(node.condition, Need.EVENT)
        event = evaluator.value(node.condition)
        if unseen := sorted(event.axes.difference(observations)):
            hint = f"the observations are {names.listed(observations)}"
            raise error(node.condition.span, f"a rule cannot see {names.listed(unseen)}", hint)
        return np.where(event.known({}), decisions(node.then), decisions(node.otherwise))

    faults = Faults()
    with faults.gather(Span(source, 0, len(source.text))):
        choice = decisions(parse_expression(source))
    faults.stop_if_any()
    return np.broadcast_to(choice, shape).flatten()


def parameter_values(name: str, text: str) -> list[Fraction]:
    """The numbers of a list such as `0.01..0.3 step 0.01, 50%`."""
    source, faults = normalised(name, text), Faults()
    evaluator = Evaluator(Names({}, set()), {})
    values: list[Fraction] = []
    with faults.gather(Span(source, 0, len(source.text))):
        for item in parse_labels(source):
            for number in s.children(item) if isinstance(item, s.Range) else [item]:
                Kinds(evaluator.names).require(number, Need.VALUE)
            values += numbers_of(item, evaluator, ceilings.SWEEP, len(values)).fractions()
    faults.stop_if_any()
    return values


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
