"""From a spec's statements to its exact task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl import ceilings, numerals
from decidsl.data.laws import LAWS
from decidsl.diagnostics import Diagnostic, Faults, Source, Span, SpecError, diagnostic, error
from decidsl.language.inputs import Inputs
from decidsl.language.lower.axes import numbers_of
from decidsl.language.lower.declarations import declare, of_type
from decidsl.language.lower.goals import Goals, trends
from decidsl.language.lower.names import FIGURES, FUNCTIONS, Names, name_of, noun, words_in
from decidsl.language.lower.network import Network
from decidsl.language.lower.parts import (
    Part,
    heading_of,
    law_part,
    prior_part,
    recounted,
    sample_of,
    samples_part,
    table_part,
)
from decidsl.language.lower.probability import Probabilities
from decidsl.language.lower.sources import Sources
from decidsl.language.lower.terms import Terms
from decidsl.language.lower.values import Evaluator
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse_expression, parse_labels
from decidsl.model.order import Order, Trend
from decidsl.model.provenance import Provenance, RoundedLaw
from decidsl.model.rationals import Indices
from decidsl.model.task import Figure, Limit, Objective, Task

__all__ = ["Compiled", "Inputs", "compile_rule", "compile_spec", "parameter_values"]


@dataclass(frozen=True, eq=False)
class Compiled:
    task: Task
    warnings: tuple[Diagnostic, ...]
    names: Names


def compile_spec(source: Source, lines: Sequence[s.Node], inputs: Inputs) -> Compiled:
    names, sources = declare(source, lines, inputs)
    evaluator = Evaluator(names)
    faults = Faults()
    _check_lines(lines, faults)
    network, parts = _network(lines, evaluator, sources, faults)
    probabilities = Probabilities(network, Span(source, 0, 0))
    randomized = inputs.randomized or bool(of_type(lines, s.RandomizedLine))
    terms = Terms(evaluator, probabilities)
    goals = Goals(evaluator, terms, randomized=randomized, shares=inputs.new_cases is not None)

    objectives: list[Objective] = []
    limits: list[Limit] = []
    reports: list[Figure] = []
    order: list[Trend] = []
    otherwise = None
    for line in sorted(lines, key=lambda line: isinstance(line, s.ObjectiveLine) and line.later):
        with faults.gather(line.span):
            match line:
                case s.ObjectiveLine():
                    objectives.append(goals.objective(line))
                case s.LimitLine():
                    limits += goals.limits(line)
                case s.ReportLine():
                    reports += goals.reports(line)
                case s.TrendLine():
                    order += trends(line, names, order)
                case s.OtherwiseLine():
                    otherwise = names.position(len(names.axes) - 1, line.label)
    for let in of_type(lines, s.LetLine):
        if let.name.text not in names.used:
            _check_words(let.value, names, faults)
    faults.stop_if_any()

    observations = tuple(names.axes[number] for number in names.of_kind("observations"))
    task = Task(
        observations,
        names.axes[-1],
        probabilities.likelihoods.all(),
        tuple(objectives),
        tuple(limits),
        tuple(reports),
        Order(observations, tuple(order)),
        randomized,
        otherwise,
        network.possible(),
        _provenance(
            source, lines, network, sources, parts if any(limit.confidence for limit in limits) else {}
        ),
    )
    warnings = sorted([*goals.warnings, *_unused(probabilities)], key=lambda warning: warning.line)
    return Compiled(task, (*sources.warnings, *warnings), names)


def compile_rule(compiled: Compiled, text: str) -> Indices:
    """The decision at each point of X under `if EVENT then LABEL else LABEL`."""
    names, source = compiled.names, normalised("--rule", text)
    evaluator, observations = Evaluator(names, seen_values=True), names.of_kind("observations")
    shape = [len(axis) if number in observations else 1 for number, axis in enumerate(names.axes)]

    def decisions(node: s.Node) -> Indices:
        if isinstance(node, s.Brackets):
            return decisions(node.inner)
        if not isinstance(node, s.Choice):
            if isinstance(node, s.Decide):
                node = node.label
            elif not isinstance(node, s.Atom):
                if numerals.parse(node.span.text) is None:
                    hint = "a rule is `if EVENT then LABEL else LABEL`"
                    raise error(node.span, f"`{node.span.text}` is not a decision", hint)
                node = s.Text(node.span, node.span.text)
            return np.array(names.position(len(names.axes) - 1, node), dtype=np.int32)
        event = evaluator.event(node.condition)
        if unseen := sorted(event.axes.difference(observations)):
            hint = f"the observations are {names.listed(observations)}"
            raise error(node.condition.span, f"a rule cannot see {names.listed(unseen)}", hint)
        return np.where(event.whole({}), decisions(node.then), decisions(node.otherwise))

    faults = Faults()
    with faults.gather(Span(source, 0, len(source.text))):
        choice = decisions(parse_expression(source))
    faults.stop_if_any()
    return np.broadcast_to(choice, shape).flatten()


def parameter_values(name: str, text: str) -> list[Fraction]:
    """The numbers of a list such as `0.01..0.3 step 0.01, 50%`."""
    source, faults = normalised(name, text), Faults()
    evaluator = Evaluator(Names({}, {}, set()))
    values: list[Fraction] = []
    with faults.gather(Span(source, 0, len(source.text))):
        for item in parse_labels(source):
            values += numbers_of(item, evaluator, ceilings.SWEEP, len(values)).fractions()
    faults.stop_if_any()
    return values


def _network(
    lines: Sequence[s.Node], evaluator: Evaluator, sources: Sources, faults: Faults
) -> tuple[Network, dict[s.Node, Part]]:
    try:
        parts = _parts(lines, evaluator, sources)
        if sources.inputs.new_cases is None:
            return Network(evaluator.names, parts.values()), parts
        own = list(parts.values())
        return Network(
            evaluator.names,
            own if of_type(lines, s.SamplesLine) else recounted(own, evaluator.names, sources),
        ), {}
    except SpecError as caught:
        faults.add(caught)
        # The goals cannot be evaluated now, but their misspellings can still be shown.
        for line in lines:
            if isinstance(line, s.ObjectiveLine | s.ReportLine):
                _check_words(line.expression, evaluator.names, faults)
            elif isinstance(line, s.LimitLine):
                _check_words(line.comparison, evaluator.names, faults)
        faults.stop_if_any()
        raise


def _parts(lines: Sequence[s.Node], evaluator: Evaluator, sources: Sources) -> dict[s.Node, Part]:
    names, faults, parts = evaluator.names, Faults(), dict[s.Node, Part]()
    for line in lines:
        with faults.gather(line.span):
            match line:
                case s.TableLine() if line.head.name.text == "p":
                    parts[line] = table_part(line, names, sources)
                case s.SamplesLine():
                    parts[line] = samples_part(line, heading_of(line.head, names), names, sources)
                case s.PriorLine():
                    parts[line] = prior_part(line, evaluator)
                case s.LawLine():
                    parts[line] = law_part(line, evaluator, sources.inputs.rounding)
    faults.stop_if_any()
    return parts


def _check_words(node: s.Node, names: Names, faults: Faults) -> None:
    """Finds the misspellings in an expression that is not evaluated."""
    for word in words_in(node):
        known = word.text in names.defined or word.text in (*names.numbers, *FIGURES, *FUNCTIONS)
        if not known and not names.owners(word.text):
            faults.add(names.unknown(word))


def _check_lines(lines: Sequence[s.Node], faults: Faults) -> None:
    """The statements that must be there, or may be there only once."""
    objectives = of_type(lines, s.ObjectiveLine)
    firsts = [line for line in objectives if not line.later]
    if not firsts:
        at = objectives[0].span if objectives else lines[-1].span
        hint = "remove this `then`" if objectives else "add a line that starts with `minimize` or `maximize`"
        faults.add(error(at, f"the spec has no {'first ' if objectives else ''}objective", hint))
    for line in firsts[1:]:
        hint = "add them up, make one a limit, or put `then` before the one that only breaks ties"
        faults.add(error(line.span, f"there is already an objective, on line {firsts[0].span.line}", hint))
    for again in of_type(lines, s.OtherwiseLine)[1:]:
        faults.add(error(again.span, "there is already an `otherwise`", "remove one of them"))
    taken: dict[str, s.Word] = {}
    for name in (line.name for line in lines if isinstance(line, s.LimitLine | s.ReportLine) and line.name):
        if (first := taken.setdefault(name.text, name)) is not name:
            message = f"`{name.text}` already names a figure, on line {first.span.line}"
            faults.add(error(name.span, message, "rename one of them"))


def _provenance(
    source: Source, lines: Sequence[s.Node], network: Network, sources: Sources, parts: Mapping[s.Node, Part]
) -> Provenance:
    names = network.names
    notes = [*network.independence(), *sources.notes.values()]
    rounded = [
        RoundedLaw(line.law.text, line.axis.text, line.span.line)
        for line in of_type(lines, s.LawLine)
        if LAWS[line.law.text].rounded and sources.inputs.new_cases is None
    ]
    notes += [
        f"The `{each.law}` probabilities are rounded to 64 bits; all else is exact." for each in rounded
    ]
    inferred = frozenset(line.name.text for line in of_type(lines, s.AxisLine) if line.items is None)
    samples = [
        sample_of(line, part, names, sources) for line, part in parts.items() if not sources.inputs.held_out
    ]
    spellings: dict[str, tuple[str, ...]] = {}
    for line in of_type(lines, s.SamplesLine):
        for number in network.observations.intersection(heading_of(line.head, names).axes):
            name = names.axes[number].name
            spellings[name] = tuple(dict.fromkeys((*spellings.get(name, ()), *line.missing)))
    params = {name: names.params[name] for name in names.defined if name in names.params}
    return Provenance(
        source,
        params,
        names.axes,
        tuple(dict.fromkeys(notes)),
        spellings,
        network.cases_by_point(),
        tuple(rounded),
        inferred,
        tuple(filter(None, samples)),
    )


def _unused(probabilities: Probabilities) -> Iterator[Diagnostic]:
    names = probabilities.network.names
    for name, line in names.defined.items():
        if name not in names.used and not isinstance(line, s.AxisLine):
            message = f"`{name}` is {noun(line)} that is never used"
            yield diagnostic(name_of(line).span, "warning", message, "use it, or remove it")
    for each in probabilities.network.distributions:
        if each not in probabilities.used:
            message = f"the distribution of {names.listed(sorted(each.left))} is never used"
            yield diagnostic(each.span, "warning", message, "use it, or remove it")
