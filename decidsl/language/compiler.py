"""The passes in order: a spec's statements are resolved, then lowered to its exact task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from fractions import Fraction
from functools import cache

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Diagnostic, Faults, Source, Span, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.inputs import Inputs
from decidsl.language.lower import continuous
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.declarations import declare
from decidsl.language.lower.densities import Densities, carried_over, is_density
from decidsl.language.lower.membership import by_membership
from decidsl.language.lower.network import Network
from decidsl.language.lower.ranges.domains import Domain, with_listed_values, with_named_values
from decidsl.language.lower.rule import RuleEvaluator, decisions
from decidsl.language.lower.shapes import ignored_if_randomized
from decidsl.language.lower.sources import needs_row_numbers
from decidsl.language.lower.steps import numbers_of
from decidsl.language.lower.task import lower
from decidsl.language.lower.values import Evaluator, Values
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.names import Names, atoms_in
from decidsl.language.resolve.resolver import resolve
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse_labels, parse_rule
from decidsl.model.axes import Axis, RangeLabels
from decidsl.model.features import Feature, reject_unsupported
from decidsl.model.forbidden import has_never
from decidsl.model.rationals import Indices, Rationals
from decidsl.model.task import Task

__all__ = [
    "Compiled",
    "Inputs",
    "compile_rule",
    "compile_spec",
    "edges_of_rule",
    "parameter_values",
    "with_lots",
]

CONTINUE = "continue"


@frozen(eq=False)
class Compiled:
    task: Task
    warnings: tuple[Diagnostic, ...]
    network: Network
    names: Names
    values: Values
    lines: Sequence[s.Node]
    on_own_cases: "Callable[[], Compiled] | None" = None  # if this is on new cases


def compile_spec(source: Source, lines: Sequence[s.Node], inputs: Inputs) -> Compiled:
    """Resolves and lowers a spec, as far as its errors allow, and raises all that it finds."""
    try:
        return _compiled(source, lines, inputs)
    except SpecError as caught:
        if not needs_row_numbers(caught, inputs):
            raise
    return _compiled(source, lines, replace(inputs, numbered=True))


def _compiled(source: Source, lines: Sequence[s.Node], inputs: Inputs) -> Compiled:
    lines, found = continuous.find(lines)
    spec = resolve(source, lines)
    faults = Faults()
    if spec.is_declared:
        with faults.gather(Span(source, 0, 0)):
            evaluator, sources = declare(spec, inputs, is_cut=bool(found))
            domains: Mapping[s.Domain, Domain] = {}
            if any(axis.ranges for axis in evaluator.names.axes):
                evaluator = with_named_values(spec, evaluator)
                evaluator, domains = with_listed_values(spec.with_labels(evaluator.names), evaluator)
            spec = spec.with_labels(evaluator.names)
            uncut = None
            if found:
                evaluator, uncut = continuous.with_edges(found, spec, evaluator, inputs.edges)
                spec = spec.with_labels(evaluator.names)
            task, warnings, network = lower(spec, evaluator, sources, domains)
            if uncut and inputs.new_cases is None:  # counted cases have no density
                continuous.check_denominators(task)
                task = replace(task, continuous=continuous.with_occurring(uncut, network))
            if task.decisions.sets and not task.decisions.sets.is_listed:
                task = by_membership(task, task.decisions.sets)
            return Compiled(task, warnings, network, evaluator.names, evaluator.values, lines)
    faults.add(SpecError(spec.errors))
    faults.stop_if_any()
    raise AssertionError("a spec that is not lowered has errors")


def with_lots(compiled: Compiled) -> Compiled:
    """The compiled spec as if it had the line `randomized`."""
    task = compiled.task
    reject_unsupported(task, Feature.RANDOMIZED)
    dropped = [ignored_if_randomized(task.shape)] if task.shape else []
    task = replace(task, randomized=True, shape=None)
    return replace(compiled, task=task, warnings=(*compiled.warnings, *dropped))


def compile_rule(compiled: Compiled, text: str) -> Indices:
    """The decision at each point of X under `if EVENT then LABEL else LABEL`."""
    names = compiled.names
    source = normalised("--rule", text)
    faults = Faults()
    with faults.gather(span := Span(source, 0, len(source.text))):
        rule = parse_rule(source)
        calls = [node for node in s.of_type(list(s.within(rule)), s.Call) if is_density(node, names)]

        @cache
        def densities() -> Densities:
            on_tables = compiled.on_own_cases() if compiled.on_own_cases else compiled
            return Densities(on_tables.network, on_tables.values, calls, span)

        def density(call: s.Call) -> Value:
            value = densities().value(call)
            table_names = densities().names
            return carried_over(value, table_names, names, call.span) if compiled.on_own_cases else value

        # `never` speaks of every value in a bin, so there the one seen cannot stand for it.
        evaluator = RuleEvaluator(names, compiled.values, density, seen_values=not has_never(compiled.task))
        choice = decisions(rule, evaluator, compiled.task.possible)
    faults.stop_if_any()
    return choice


def compile_look(compiled: Compiled, text: str, batches: int, size: int) -> Indices:
    """A written rule's decisions at one look of a plan, by the other observations and the counts.

    The number after the decisions stands for `continue`.
    """
    plans = compiled.task.plans
    assert plans
    names = Names(**{field.name: getattr(compiled.names, field.name) for field in fields(Names)})
    axes = list(names.axes)
    values = dict(compiled.values)
    counts = Rationals(np.arange(size + 1))
    for number in (names.of_kind("observations")[axis] for axis in plans.axes):
        name = axes[number].name
        axes[number] = Axis(name, "observations", name, RangeLabels(counts), counts)
        for function, count in ("times", size), ("batches", batches):
            values[f"{function}({name})"] = Value(np.full([1] * len(axes), count), 1, frozenset())
    axes[-1] = replace(axes[-1], labels=(*axes[-1].labels, CONTINUE), values=None)
    source = normalised("--rule", text)

    def density(call: s.Call) -> Value:
        raise error(call.span, "a plan's rule cannot use likelihoods", "write it with the counts")

    faults = Faults()
    with faults.gather(Span(source, 0, len(source.text))):
        evaluator = RuleEvaluator(replace(names, axes=tuple(axes)), values, density, seen_values=False)
        shape = evaluator.names.shape(names.of_kind("observations"))
        choice = decisions(parse_rule(source), evaluator, np.ones(shape, dtype=bool))
    faults.stop_if_any()
    return choice.reshape([len(axes[number]) for number in names.of_kind("observations")])


def edges_of_rule(compiled: Compiled, text: str, axis: Axis) -> list[Fraction]:
    """The numbers that a written rule compares an axis with."""
    names = compiled.names
    name = axis.name
    rule = parse_rule(normalised("--rule", text))
    for call in (node for node in s.within(rule) if axis.continuous and is_density(node, names)):
        message = f"`{name}` is continuous, so a threshold on its likelihoods has no exact edge to score"
        raise error(call.span, message, f"compare `{name}` itself with numbers")
    lets = (names.defined.get(atom.text) for atom in atoms_in(rule, names))
    parts = [rule, *(line.value for line in lets if isinstance(line, s.LetLine))]
    evaluator = Evaluator(replace(names, cells=None), compiled.values)
    return [edge for part in parts for edge in continuous.edges_in(part, name, evaluator)]


def parameter_values(name: str, text: str) -> list[Fraction]:
    """The numbers of a list such as `0.01..0.3 step 0.01, 50%`."""
    source = normalised(name, text)
    faults = Faults()
    evaluator = Evaluator(Names({}, set()), {})
    values: list[Fraction] = []
    with faults.gather(Span(source, 0, len(source.text))):
        for item in parse_labels(source):
            for number in s.children(item) if isinstance(item, s.Range) else [item]:
                Kinds(evaluator.names).require(number, Need.VALUE)
            values += numbers_of(item, evaluator.number, ceilings.SWEEP, len(values)).fractions()
    faults.stop_if_any()
    return values
