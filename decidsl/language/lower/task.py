"""From the sound statements of a spec, and its complete axes, to its exact task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.base.diagnostics import Diagnostic, Faults, Span, SpecError
from decidsl.language.assumptions import assumptions_of, goals_of
from decidsl.language.lower.amounts import Amounts
from decidsl.language.lower.distributions import network_of
from decidsl.language.lower.goals import Goals
from decidsl.language.lower.network import Network
from decidsl.language.lower.never import axes_needing_exact_labels, never_limits
from decidsl.language.lower.parts import Part, sample_of
from decidsl.language.lower.plans import PlanTerms, check_plans, plans_of, with_outcomes
from decidsl.language.lower.probability import Probabilities
from decidsl.language.lower.ranges.domains import Domain
from decidsl.language.lower.ranges.quantifiers import RangeQuantifiers, with_possible_in_ranges
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.rough.quantifiers import RoughQuantifiers
from decidsl.language.lower.rough.sets import rough_distributions
from decidsl.language.lower.shapes import ignored_if_randomized, in_cells, shape_of, trends, trends_to_enforce
from decidsl.language.lower.sources import Sources, missing_of
from decidsl.language.lower.terms import Terms
from decidsl.language.lower.values import Evaluator, Values
from decidsl.language.lower.warnings import likely_slips, unused
from decidsl.language.resolve.features import refused_lines
from decidsl.language.resolve.names import Names
from decidsl.language.resolve.resolver import Resolved
from decidsl.language.resolve.statements import heading_of
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.features import Feature
from decidsl.model.order import Order, Trend
from decidsl.model.plans import Plans
from decidsl.model.provenance import Provenance
from decidsl.model.spaces import Form, OfCuts
from decidsl.model.task import Limit, Objective, Quantity, Task


def lower(
    spec: Resolved, evaluator: Evaluator, sources: Sources, domains: Mapping[s.Domain, Domain]
) -> tuple[Task, tuple[Diagnostic, ...], Network]:
    """The task and its warnings. Faulty statements are passed over, so that the others' faults show too."""
    names = evaluator.names
    inputs = sources.inputs
    sound = [line for line in spec.lines if line not in spec.faulty]
    randomized = inputs.randomized or bool(s.of_type(sound, s.RandomizedLine))
    asked: dict[Feature, Span | None] = {Feature.RANDOMIZED: None} if randomized else {}
    for axis in (axis for axis in names.axes if axis.continuous):
        asked[Feature.CONTINUOUS] = names.defined[axis.name].span
    if refused := refused_lines(sound, names, asked):
        raise SpecError([*spec.errors, *(each for fault in refused.values() for each in fault.diagnostics)])
    plans = _plans(spec, sound, evaluator)
    network, parts = network_of(spec, evaluator, sources)
    probabilities = Probabilities(network, Span(spec.source, 0, 0))
    rounded: dict[s.Node, None] = {}
    in_goals = Evaluator(names, evaluator.values, rounded=rounded)
    rough = rough_distributions(in_goals.unmerged, network)
    in_goals = with_outcomes(in_goals, plans) if plans else in_goals
    amounts = Amounts(in_goals, sources, spec.lines)
    terms = (PlanTerms if plans else Terms)(in_goals, probabilities, spec.kinds, amounts)
    if rough:
        outcomes = plans.outcomes if plans else len(names.axes[-1])
        terms.uncertain = RoughQuantifiers(terms, probabilities, rough, outcomes)
    if domains:
        terms.uncertain = RangeQuantifiers(spec.lines, domains, terms, Reals(in_goals), network, plans)
    shares = not plans and (inputs.by_case or inputs.new_cases is not None)
    may_randomize = not refused_lines(sound, names, {**asked, Feature.RANDOMIZED: None})
    goals = Goals(
        in_goals,
        terms,
        randomized=randomized,
        may_randomize=may_randomize,
        shares=shares,
        swept=inputs.swept,
        on_new_cases=inputs.new_cases is not None,
    )

    faults = Faults()
    objectives: list[Objective] = []
    limits: list[Limit] = []
    reports: list[Quantity] = []
    order: list[Trend] = []
    otherwise = shape = None
    exact_labels = frozenset[str]()
    for line in sorted(sound, key=lambda line: isinstance(line, s.ObjectiveLine) and line.later):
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
                case s.FollowsLine() | s.CutsLine() | s.FormLine():
                    shape = shape_of(line, evaluator)
                    if randomized:
                        goals.warnings.append(ignored_if_randomized(shape))
                case s.OtherwiseLine():
                    otherwise = names.decision(line.label)
    for first in s.of_type(sound, s.NeverLine)[:1]:
        with faults.gather(first.span):
            limits += never_limits(sound, in_goals, probabilities, plans)
            exact_labels = axes_needing_exact_labels(sound, in_goals)
    faults.add(SpecError(spec.errors))
    faults.stop_if_any()

    if isinstance(shape, Form):
        order = trends_to_enforce(order, shape, names)
    if isinstance(shape, OfCuts) and names.cells:
        shape = in_cells(shape, order, names)
        order = []
    observations = tuple(names.held(names.of_kind("observations")).values())
    irrational = [node.span for node in rounded]
    promises = any(limit.confidence for limit in limits)
    provenance = _provenance(
        spec, evaluator.values, network, sources, parts, terms, irrational, promises=promises
    )
    task = Task(
        observations,
        names.axes[-1],
        probabilities.likelihoods.all(),
        tuple(objectives),
        tuple(limits),
        tuple(reports),
        _order(observations, order, names),
        randomized,
        otherwise,
        network.possible([(each.distribution, each.reach) for each in rough]),
        replace(provenance, exact_labels=exact_labels),
        None if randomized else shape,
        plans=plans,
    )
    check_plans(task)
    task = with_possible_in_ranges(task)
    warnings = [*goals.warnings, *unused(probabilities), *likely_slips(sound, names)]
    warnings.sort(key=lambda warning: warning.line)
    return task, (*sources.warnings, *warnings), network


def _plans(spec: Resolved, sound: Sequence[s.Node], evaluator: Evaluator) -> Plans | None:
    """The spec's plans. Any fault in them ends the lowering, as some `times` may then have no value."""
    faults = Faults()
    plans = None
    with faults.gather(Span(spec.source, 0, 0)):
        plans = plans_of(sound, evaluator)
    written = [line for line in spec.lines if isinstance(line, s.PlanLine)]
    conflicting = len(written) > 1 and bool(s.of_type(written, s.RepeatLine))
    if conflicting or any(plans is None or line in spec.faulty for line in written):
        faults.add(SpecError(spec.errors))
        faults.stop_if_any()
    return plans


def _order(observations: tuple[Axis, ...], trends: Sequence[Trend], names: Names) -> Order:
    """The order on X. Where X is the cells of each group, it is on the axes that were declared."""
    if not names.cells or names.cells.ordered is None:
        return Order(observations, tuple(trends))
    declared = names.of_kind("observations")
    cells = tuple(names.cells.positions[number] for number in declared)
    return Order(tuple(names.axes[number] for number in declared), tuple(trends), cells)


def _provenance(
    spec: Resolved,
    values: Values,
    network: Network,
    sources: Sources,
    parts: Mapping[s.Node, Part],
    terms: Terms,
    irrational: Sequence[Span],
    *,
    promises: bool,
) -> Provenance:
    names = network.names
    lines = spec.lines
    notes = [*network.independence(), *(note for line_notes in sources.notes.values() for note in line_notes)]
    on_spec_cases = sources.inputs.new_cases is None
    rounded = network.rounded if on_spec_cases else []
    notes += network.rounding(irrational, of_tables=on_spec_cases)
    inferred = frozenset(line.name.text for line in s.of_type(lines, s.AxisLine) if line.items is None)
    may_hold_out = promises and not sources.inputs.held_out
    samples = [sample_of(line, part, names, sources) for line, part in parts.items() if may_hold_out]
    spellings: dict[str, tuple[str, ...]] = {}
    for line in s.of_type(lines, s.SamplesLine):
        for number in network.observations.intersection(heading_of(line.head, names).axes):
            name = names.axes[number].name
            missing = missing_of(line, names.axes).of(names.axes[number].column)
            spellings[name] = tuple(dict.fromkeys((*spellings.get(name, ()), *missing)))
    params = {name: value for name in names.defined if isinstance(value := values.get(name), Fraction)}
    families = {line.span for line in s.of_type(lines, s.FamilyLine)}
    by_family = [each for each in network.distributions if each.span in families]
    return Provenance(
        spec.source,
        params,
        names.axes,
        tuple(dict.fromkeys(notes)),
        spellings,
        network.cases_by_point(),
        tuple(rounded),
        inferred,
        tuple(filter(None, samples)),
        conditions=terms.conditions,
        assumptions=assumptions_of(lines),
        goals=goals_of(lines),
        least_values=terms.least_values,
        sets={names.axes[axis].name: around.span for axis, around in names.sets.items()},
        weight_columns=tuple(
            dict.fromkeys(line.weight.text for line in s.of_type(lines, s.SamplesLine) if line.weight)
        ),
        family_arguments=frozenset(names.axes[a].name for each in by_family for a in each.parents),
        gapless=frozenset(names.axes[a].name for part in parts.values() for a in part.gapless),
    )
