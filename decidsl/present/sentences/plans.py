"""A plan's steps, in words."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed
from decidsl.explain.plans.outline import Between, Condition, Labels, Lot, Node, Observe, outline_of, runs_of
from decidsl.explain.plans.thresholds import GO_ON
from decidsl.model.axes import Axis
from decidsl.model.plans import Move, Optionals, Plans
from decidsl.model.policy import Counts, Policy, Step
from decidsl.model.runs import run_starts, runs
from decidsl.present.sentences.wording import FINE_DIGITS, condition_text, number

_FEW_LABELS = 8
_SHORT = 100  # a random choice is easier to draw from a fraction with a smaller denominator
_LONGEST_SWEPT = 60  # characters of a plan in a sweep's table


class Line(NamedTuple):
    depth: int
    text: str


def outline_lines(policy: Policy, root: Node) -> Iterator[Line]:
    """The lines of the plan's tree, made lazily, since the tree may be far larger than the plan."""
    return _lines(policy, root, "", 0)


def _lines(policy: Policy, node: Node, lead: str, depth: int) -> Iterator[Line]:
    text = f"{lead}, {instruction(policy, node)}" if lead else instruction(policy, node)
    branches = branch_texts(policy, node)
    last_batch = isinstance(node, Observe) and node.move.axis in policy.repeated and len(branches) <= 3
    if last_batch and depth and all(isinstance(child, int) for _, child in branches):
        cases = [f"{condition}, {instruction(policy, child)}" for condition, child in branches]
        if isinstance(node, Observe):  # it is enough to say once that the counts are of all draws
            cases[1:] = [case.replace(_of_all(node), "", 1) for case in cases[1:]]
        text += f": {'; '.join(cases)}"
        branches = []
    yield Line(depth, f"{text[0].upper()}{text[1:]}.")
    for branch_text, child in branches:
        yield from _lines(policy, child, branch_text, depth + 1)


def instruction(policy: Policy, node: Node) -> str:
    if isinstance(node, int):
        return f"decide {policy.decisions[node]}"
    if isinstance(node, Lot):
        return "choose at random"
    names = listed(policy.observed(node.move.axis))
    times = node.move.times
    if node.move.axis not in policy.repeated:
        return f"observe {names}"
    if node.size > times:
        return f"observe {times:,} more" + " of each" * (len(policy.repeated) > 1)
    return f"observe {names} {times_text(times)}, and {counting(policy, 1)}"


def branch_texts(policy: Policy, node: Node) -> list[tuple[str, Node]]:
    if isinstance(node, int):
        return []
    if isinstance(node, Lot):
        return [(f"with probability {chance_text(chance)}", child) for chance, child in node.branches]
    return [(_condition(policy, node, condition), child) for condition, child in node.branches]


def _condition(policy: Policy, node: Observe, condition: Condition) -> str:
    axis = policy.observations[node.move.axis]
    if isinstance(condition, Labels):
        return f"if {labels_text(axis, condition.positions)}"
    if len(node.branches) == 1 and (condition == Between(None, None) or not policy.is_partial):
        return "whatever comes"
    later = node.size > node.move.times
    if isinstance(condition, Between):
        return f"with {_between(condition, node.size)}{_of_all(node) * later}"
    cases = [f"({counts_text(policy, totals)})" for totals in condition.each]
    if [len(each) for each in policy.drawn] == [2, 2]:
        cases = list(_two_counts(policy, condition.each, node.size))
    return f"with {listed(cases, len(cases), 'or')}{' in all' * later}"


def _two_counts(policy: Policy, totals: Sequence[Counts], size: int) -> Iterator[str]:
    """As rectangles, such as `(control: 0 to 2, treated: 1)`."""
    seconds: dict[int, list[tuple[int, None]]] = {}
    for _, first, _, second in sorted(totals, key=lambda counts: counts[1::2]):
        seconds.setdefault(first, []).append((second, None))
    rows = ((first, runs_of(each, is_closed=True)) for first, each in seconds.items())
    names = [axis.name for axis in policy.drawn]
    for firsts, alike in runs_of(rows, is_closed=True):
        for run, _ in alike:
            yield f"({names[0]}: {_between(firsts, size)}, {names[1]}: {_between(run, size)})"


def _of_all(node: Observe) -> str:
    return f" of all {node.size:,}"


def _between(run: Between, size: int) -> str:
    low = run.low or 0
    high = size if run.high is None else run.high
    if low == high:
        return f"{low:,}"
    if run.low is None:
        return f"at most {high:,}"
    return f"{low:,} or more" if run.high is None else f"{low:,} to {high:,}"


def between_cell(run: Between) -> str:
    """A run of counts as `evaluate` reads it, such as `<=1` or `2..5`."""
    if run.high is None:
        return "any" if run.low is None else f">={run.low}"
    if run.high == (run.low or 0):
        return str(run.high)
    return f"<={run.high}" if run.low is None else f"{run.low}..{run.high}"


def labels_text(axis: Axis, positions: Sequence[int]) -> str:
    """`echo is faint or loud`, or `marker < 2 or marker >= 4`."""
    if not axis.is_scale:
        return f"{axis.name} is {listed([axis.labels[p] for p in positions], len(positions), 'or')}"
    member = np.isin(np.arange(len(axis)), positions)
    stretches = [run for run in runs(axis, run_starts(axis, member)) if member[run.start]]
    return " or ".join(map(condition_text, stretches))


def count_names(policy: Policy) -> list[str]:
    """A name for the count of each label of each repeated axis."""
    if len(policy.repeated) == 1:
        return list(policy.drawn[0].labels)
    return [f"{axis.name} = {label}" for axis in policy.drawn for label in axis.labels]


def counts_text(policy: Policy, counts: Counts) -> str:
    joint = " with " if len(policy.repeated) > 1 else " of " if policy.drawn[0].is_scale else " "
    pairs = zip(counts, count_names(policy), strict=True)
    return ", ".join(f"{count:,}{joint}{name}" for count, name in pairs if count)


def draws_text(policy: Policy, batches: Sequence[Counts]) -> str:
    axis = policy.drawn[0]
    if sum(map(len, policy.drawn)) > 2:
        given = ", then ".join(f"({counts_text(policy, batch)})" for batch in batches)
        return (
            f"{axis.name} has given {given}" if len(policy.repeated) == 1 else f"the draws have given {given}"
        )
    shares = ", then ".join(f"{batch[-1]:,} of {sum(batch):,}" for batch in batches)
    return f"{labels_text(axis, [len(axis) - 1])} in {shares}"


def counting(policy: Policy, label: int) -> str:
    """What a plan counts, such as `count how often result is bad`. `label` is for axes of two labels."""
    if any(len(axis) > 2 for axis in policy.drawn):
        return "count each label"
    events = [labels_text(axis, [min(label, len(axis) - 1)]) for axis in policy.drawn]
    return f"count how often {', and how often '.join(events)}"


def times_text(times: int) -> str:
    return "once" if times == 1 else f"{times:,} times"


def chance_text(chance: Fraction) -> str:
    return numerals.ratio(chance) if _is_short_fraction(chance) else number(chance, FINE_DIGITS)


def _is_short_fraction(chance: Fraction) -> bool:
    return chance.denominator < _SHORT and not _is_short_decimal(chance)


def _is_short_decimal(chance: Fraction) -> bool:
    return numerals.rounded(chance, FINE_DIGITS) == chance


def step_cell(policy: Policy, step: Step) -> str:
    """In a table of boundaries: `drop`, `go on` or `drop with chance 1/3, else go on`."""
    *names, last = (kind_text(policy, GO_ON if isinstance(action, Move) else action) for action, _ in step)
    lots = [
        f"{name} with probability {chance_text(chance)}"
        for name, (_, chance) in zip(names, step, strict=False)
    ]
    return ", ".join([*lots, f"else {last}"]) if lots else last


def kind_text(policy: Policy, kind: int) -> str:
    return "go on" if kind == GO_ON else f"decide {policy.decisions[kind]}"


def boundaries_opening(policy: Policy, label: int) -> str:
    names = listed([axis.name for axis in policy.drawn])
    sizes = np.diff(list(policy.sizes)).tolist()
    return f"Observe {names} {_batches(sizes)}, and {counting(policy, label)}."


def _batches(sizes: Sequence[int]) -> str:
    if len(sizes) == 1:
        return times_text(sizes[0])
    if len(set(sizes)) > 1:
        return f"in batches of {listed([f'{size:,}' for size in sizes], len(sizes))}"
    return f"{'one' if sizes[0] == 1 else f'{sizes[0]:,}'} at a time, up to {times_text(sum(sizes))}"


def short_plan(policy: Policy) -> str:
    """For a sweep: a plan of one step in full, and else what it observes."""
    if not policy.repeated:
        moves = {a.axis: None for step in policy.steps.values() for a, _ in step if isinstance(a, Move)}
        names = [policy.observations[axis].name for axis in moves]
        return f"may observe {listed(names, _FEW_LABELS)}" if names else "observes nothing more"
    stops = [p.size for p, step in policy.steps.items() if not isinstance(step[0][0], Move)]
    if min(stops) < max(stops):
        return f"observe {min(stops):,} to {max(stops):,}"
    text = f"observe {stops[0]:,}"
    root = outline_of(policy) if len(policy.sizes) <= 2 else None
    if isinstance(root, int):
        return f"always {policy.decisions[root]}"
    if isinstance(root, Observe):
        cases = [
            (condition, child)
            for condition, child in root.branches
            if isinstance(condition, Between) and isinstance(child, int)
        ]
        if len(cases) == len(root.branches):
            *earlier, last = (policy.decisions[child] for _, child in cases)
            cuts = [
                f"{name} if {between_cell(stretch)}"
                for name, (stretch, _) in zip(earlier, cases, strict=False)
            ]
            whole = f"{text}: {', '.join([*cuts, f'else {last}' if cuts else last])}"
            return whole if len(whole) <= _LONGEST_SWEPT else text
    return text


def statements(plans: Plans) -> list[tuple[str, str]]:
    """What the spec allows, as it would say it."""
    form, axes = plans.form, plans.observations
    if isinstance(form, Optionals):
        return [
            ("optional", " after ".join(filter(None, [axes[a].name, ", ".join(axes[b].name for b in after)])))
            for a, after in zip(form.axes, form.after, strict=True)
        ]
    most = counted(form.most, "time")
    if form.sizes is None:
        how = f"up to {most} in {form.batches:,} {'fixed ' * form.is_fixed}batch{'es' * (form.batches > 1)}"
    elif set(form.sizes) == {1}:
        how = f"up to {most}"
    else:
        how = most if form.forced else f"in batches of {', '.join(map(str, form.sizes))}"
    return [("repeat", f"{', '.join(axes[axis].name for axis in form.axes)} {how}")]


def plan_notes(policy: Policy) -> Iterator[str]:
    if policy.is_partial:
        then = (
            "no decision"
            if policy.otherwise is None
            else f"`otherwise`, which is {policy.decisions[policy.otherwise]}"
        )
        yield f"What the plan does not list has no probability in the spec. It gets {then}."
    chances = (chance for step in policy.steps.values() if len(step) > 1 for _, chance in step)
    if not all(_is_short_fraction(chance) or _is_short_decimal(chance) for chance in chances):
        yield "These probabilities are rounded; `--save` and `--json` have them exactly."
