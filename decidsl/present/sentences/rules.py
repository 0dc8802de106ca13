"""A rule in sentences. One that starts with two spaces is an item of the one before."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed
from decidsl.explain.decimals import DIGITS, rounded_inward
from decidsl.explain.rules import (
    FEW_RUNS,
    Arcs,
    ByGroup,
    Constant,
    CutOffs,
    FittedRule,
    GroupCutOffs,
    Intervals,
    Mix,
    Ratio,
    Regions,
    Scores,
    Threshold,
)
from decidsl.explain.sides import condition_of
from decidsl.model.axes import case_text, labelled
from decidsl.model.rationals import Indices
from decidsl.model.runs import Run, line_runs, merged, points_text, run_text, runs
from decidsl.model.spaces import Form
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import grounded
from decidsl.present.sentences.forms import form_sentences
from decidsl.present.sentences.groups import group_sentences
from decidsl.present.sentences.wording import (
    FINE_DIGITS,
    choice_text,
    condition_text,
    decimal_text,
    decision_text,
    decisions_where,
    directed,
    measure_texts,
    weighted_sum,
)

_FEW_GROUPS = 3
_FEW_LINES = 8
_TIE = "tie once limits and worst cases are weighed in"


def rule_sentences(task: Task, strategy: Strategy, rule: FittedRule, *, forced: bool) -> Iterator[str]:
    """The rule and its exceptions. `forced` says that only randomizing could avoid those at no loss."""
    if isinstance(rule.form, ByGroup):
        yield from _by_group(task, strategy, rule.form, forced=forced)
        return
    match rule.form:
        case Constant(choice):
            yield _constant(task, strategy, rule, choice)
        case Ratio():
            yield from _ratio(task, rule.form, complete=not rule.unexplained and not len(rule.lots))
            yield from _in_units(task, strategy, rule.form)
        case Intervals():
            yield _intervals(task, strategy, rule.form)
        case Scores():
            yield from _scores(task, rule.form)
        case Arcs():
            yield from _arcs(task, rule.form)
        case Regions():
            yield _regions(task, strategy, rule.form)
        case Form():
            yield from form_sentences(task, rule.form)
        case GroupCutOffs(policy):
            yield from group_sentences(policy)
        case CutOffs():
            yield from _cut_offs(task, strategy, rule.form)
    yield from _listed_points(task, strategy, rule, forced=forced)


def no_rule(*, undetermined: bool) -> str:
    if undetermined:
        return f"No short rule on the likelihoods was found: at most observations, several decisions {_TIE}."
    return "No short rule on the likelihoods was found for these decisions."


def _by_group(task: Task, strategy: Strategy, form: ByGroup, *, forced: bool) -> Iterator[str]:
    yield f"The rule depends on {listed([name for name, _ in form.groups[0].case])}:"
    for group in form.groups:
        rule = group.rule
        if rule is None:
            parts = [f"Follow the table, whose decisions here {_TIE}."]
        elif isinstance(rule.form, Constant):
            opening = "As a rule, decide" if rule.unexplained or len(rule.lots) else "Decide"
            parts = [f"{opening} {decision_text(task, strategy, rule.form.choice)}."]
        elif isinstance(rule.form, Regions):
            parts = [_regions(task, strategy, rule.form)]
        elif isinstance(rule.form, Arcs):
            parts = list(_arcs(task, rule.form))
        elif isinstance(rule.form, Intervals):
            parts = [_intervals(task, strategy, rule.form)]
        else:
            assert isinstance(rule.form, Ratio)
            first, *more = _ratio(task, rule.form, complete=False)
            turns = "; ".join(turn.strip() for turn in more) + "."
            parts = [first, turns] if len(rule.form.thresholds) > 1 else [first, *more]
            parts += _in_units(task, strategy, rule.form)
        parts += _listed_points(task, strategy, rule, forced=forced) if rule else ()
        yield f"  {case_text(group.case)}: {' '.join(parts)}"
    if form.more:
        yield f"  and so on, for {counted(form.more, 'more group')}"


def _listed_points(task: Task, strategy: Strategy, rule: FittedRule, *, forced: bool) -> Iterator[str]:
    if len(rule.ties):
        border = "Where all decisions cost the same" if isinstance(rule.form, Constant) else "On the border"
        yield f"{border}, decide {_placed(task, strategy, rule.ties)}."
    if len(rule.exceptions):
        count = "one exception" if len(rule.exceptions) == 1 else counted(len(rule.exceptions), "exception")
        why = ", as a partition cannot split an observation" if forced else ""
        yield f"The rule has {count}{why}: decide {_placed(task, strategy, rule.exceptions)}."
    if len(rule.lots):
        yield from _lots(task, strategy, rule.lots)


def _constant(task: Task, strategy: Strategy, rule: FittedRule, choice: int) -> str:
    what = decision_text(task, strategy, choice)
    if (grounded(task, strategy) == choice).all():
        return f"The strategy is constant: decide {what}, whatever is observed."
    if rule.unexplained or len(rule.lots):
        return f"As a rule, decide {what}."
    return f"The strategy is constant: decide {what} at every observation that counts."


def _ratio(task: Task, form: Ratio, *, complete: bool) -> Iterator[str]:
    names = measure_texts(task, [*form.top, *form.bottom])
    ratio = f"{_mix(task, form.top, names)} / {_mix(task, form.bottom, names)}"
    labels = [task.decisions.labels[decision] for decision in form.decisions]
    outcome = f"gives this {'strategy' if task.randomized else 'partition'}" if complete else "will do"
    if len(labels) == 2:
        [threshold] = form.thresholds
        at = "a threshold" if threshold.at is None else decimal_text(threshold.at)
        yield f"Decide {labels[1]} where {ratio} is above {at}, and {labels[0]} below it."
        if threshold.at is None:
            yield f"Any threshold {_interval(threshold)} {outcome}."
        return
    yield f"Go by the ratio {ratio}. From low to high, decide {listed(labels, len(labels))}:"
    for lower, upper, threshold in zip(labels, labels[1:], form.thresholds, strict=False):
        at = f"any threshold {_interval(threshold)}" if threshold.at is None else decimal_text(threshold.at)
        yield f"  {lower} turns to {upper} at {at}"


def _interval(threshold: Threshold) -> str:
    low, high = threshold.low, threshold.high
    if high is None:
        return f"above {directed(low, DIGITS, numerals.UP)}"
    inner = rounded_inward(low, high)
    strictly = "strictly " if high == inner[1] or 0 < low == inner[0] else ""
    return f"{strictly}between {decimal_text(inner[0])} and {decimal_text(inner[1])}"


def _in_units(task: Task, strategy: Strategy, form: Ratio) -> Iterator[str]:
    if form.intervals:
        name = form.intervals.runs[0][0].axis.name
        trend = f"The ratio {'rises' if form.trend > 0 else 'falls'} with {name}, so:"
        opening = trend if form.trend else f"In terms of {name}:"
        yield f"{opening} {_runs(task, strategy, form.intervals)}."


def _intervals(task: Task, strategy: Strategy, form: Intervals) -> str:
    cuts = f"The rule is {counted(len(form.choices) - 1, 'cut')} on {form.runs[0][0].axis.name}"
    if len(form.runs) > FEW_RUNS:
        return f"{cuts}, and gives each decision at most one interval."
    return f"{cuts if len(form.choices) > 1 else 'The rule is'}: {_runs(task, strategy, form)}."


def _runs(task: Task, strategy: Strategy, form: Intervals) -> str:
    """`a where x < 1 or x >= 3, and b where 1 <= x < 3`."""
    conditions: dict[str, list[str]] = {}
    for run, choice in form.runs:
        what = choice_text(task, strategy, choice) if choice < strategy.decisions else "at random"
        axis = run.axis
        pair = not axis.is_scale and run.stop - run.start == 2
        either = f"{axis.name} is {' or '.join(axis.labels[run.start : run.stop])}" if pair else ""
        conditions.setdefault(what, []).append(either or condition_text(run, "is not missing"))
    *parts, last = (f"{what} where {' or '.join(alternatives)}" for what, alternatives in conditions.items())
    text = f"{', '.join(parts)}, and {last}" if parts else last
    return text if form.everywhere else f"{text} (at the observations that count)"


def _mix(task: Task, mix: Mix, names: dict[int, str]) -> str:
    if (condition := condition_of(task, mix)) is not None:
        return f"p(x | {condition})" if condition else "p(x)"
    text = weighted_sum((weight, names[m]) for m, weight in mix.items())
    return text if len(mix) == 1 else f"({text})"


def _scores(task: Task, form: Scores) -> Iterator[str]:
    opening = f"Make the decision with the {'highest score' if form.highest else 'lowest cost'}"
    if not form.is_printed:
        yield f"{opening}, a weighted sum of {len(form.weights):,} likelihoods that is too long to print."
        return
    yield f"{opening}{', or the first of several' * form.defines}:"
    names = measure_texts(task, form.weights)
    for d, label in enumerate(task.decisions.labels):
        yield f"  {label}: {weighted_sum((row[d], names[m]) for m, row in form.weights.items() if row[d])}"


def _arcs(task: Task, form: Arcs) -> Iterator[str]:
    names = measure_texts(task, {measure for vector in form.basis for measure in vector})
    sums = [
        weighted_sum((numerals.rounded(weight, FINE_DIGITS), names[m]) for m, weight in vector.items())
        for vector in form.basis
    ]
    where = [points_text(task.observations, np.array([point])) for _, *ends in form.arcs for point in ends]
    labels = [task.decisions.labels[decision] for decision, *_ in form.arcs]
    if len(sums) == 1:
        yield f"Decide {labels[1]} where {sums[0]} is above 0, and {labels[0]} below it (weights rounded)."
        return
    yield f"Go by the direction of (u, v), where u is {sums[0]} and v is {sums[1]} (weights rounded)."
    arcs = (
        f"{label} at that of {first}" if first == last else f"{label} from that of {first} to that of {last}"
        for label, first, last in zip(labels, where[::2], where[1::2], strict=True)
    )
    yield f"Counterclockwise, decide {'; '.join(arcs)}."


def _regions(task: Task, strategy: Strategy, form: Regions) -> str:
    parts = []
    for choice, boxes in form.boxes.items():
        conditions = [" and ".join(condition_text(run, "is not missing") for run in box) for box in boxes]
        if len(boxes) > 1:
            conditions = [
                f"({condition})" if len(box) > 1 else condition
                for condition, box in zip(conditions, boxes, strict=True)
            ]
        parts.append(f"{decision_text(task, strategy, choice)} where {' or '.join(conditions)}")
    return f"Decide {', '.join(parts)}, and {decision_text(task, strategy, form.otherwise)} otherwise."


def _cut_offs(task: Task, strategy: Strategy, form: CutOffs) -> Iterator[str]:
    axis = task.observations[form.axis]
    if len(task.observations) == 1:
        if len(form.starts) > FEW_RUNS:
            yield f"The decision changes at {counted(len(form.starts) - 1, 'cut-off')} on {axis.name}."
            return
        parts = [
            f"{decision_text(task, strategy, choice)} where {condition_text(run)}"
            for run, choice in zip(runs(axis, form.starts), form.choices.tolist(), strict=True)
        ]
        yield f"Decide {', '.join(parts[:-1])}, and {parts[-1]}."
        return
    starts, grid = merged(task.observations, grounded(task, strategy))
    others = [place for place in range(len(starts)) if place != form.axis]
    names = listed([task.observations[place].name for place in others])
    opening = f"The rule is a cut-off on {axis.name} that depends on {names}"
    if grid.size > _FEW_LINES * grid.shape[form.axis] or len(np.unique(form.choices)) > FEW_RUNS:
        yield f"{opening}."
        return
    lines = np.moveaxis(grid, form.axis, -1).reshape(-1, grid.shape[form.axis])
    cases = product(*(runs(task.observations[place], starts[place]) for place in others))
    yield f"{opening}:" if len(lines) > 1 else f"The rule is a cut-off on {axis.name} alone:"
    for case, line in zip(cases, lines, strict=True):
        stretches = line_runs(axis, starts[form.axis], line)
        where = case_text(tuple(_labelled(task, run) for run in case)) if len(lines) > 1 else ""
        parts = decisions_where(task, strategy, stretches)
        yield f"  {where}: {', '.join(parts)}" if where else f"  {', '.join(parts)}"


def _labelled(task: Task, run: Run) -> tuple[str, str]:
    single = run.stop - run.start == 1
    return labelled(run.axis, run.start, task.provenance.axes) if single else (run.axis.name, run_text(run))


def _groups(strategy: Strategy, points: Indices) -> list[tuple[int, Indices]]:
    choices = strategy.choice[points]
    return [(choice, points[choices == choice]) for choice in np.unique(choices).tolist()]


def _placed(task: Task, strategy: Strategy, points: Indices) -> str:
    """`male at a and b; female at c`."""
    groups = _groups(strategy, points)
    if len(groups) > 2 * _FEW_GROUPS:
        return f"as listed at {points_text(task.observations, points)}"
    return "; ".join(
        f"{choice_text(task, strategy, choice)} at {points_text(task.observations, where_made, 3)}"
        for choice, where_made in groups
    )


def _lots(task: Task, strategy: Strategy, points: Indices) -> Iterator[str]:
    groups = _groups(strategy, points)
    if len(groups) > _FEW_GROUPS:
        yield f"At {points_text(task.observations, points)}, decide at random instead."
        return
    for choice, where_made in groups:
        where = points_text(task.observations, where_made)
        yield f"At {where}, decide at random instead: {choice_text(task, strategy, choice)}."
