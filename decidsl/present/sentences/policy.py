"""A saved rule in words: a line for each stretch of observations with one decision."""

from itertools import islice

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed, printable
from decidsl.model.axes import Axis
from decidsl.model.forms import rule_line
from decidsl.model.policy import Policy, rule_runs
from decidsl.model.runs import Run
from decidsl.model.unseen import NO_DECISION
from decidsl.present.sentences.wording import condition_text

_MOST_LINES = 40


def rule_text(policy: Policy) -> str:
    formulas = [f"where {axis.name} {axis.column}" for axis in policy.observations if axis.derived]
    if policy.form is not None:
        fallback = [f"for any other value: {_outcome(policy, policy.fallback)}"] * (
            policy.otherwise is not None
        )
        return "\n".join(map(printable, [rule_line(policy.form, policy.decisions), *formulas, *fallback]))
    runs = rule_runs(policy)
    lines = []
    for labels, run, choice in islice(runs, _MOST_LINES):
        events = [_event(axis, range(i, i + 1)) for axis, i in zip(policy.observations, labels, strict=False)]
        events.append(_event(run.axis, range(run.start, run.stop)))
        lines.append(f"if {' and '.join(events)}: {_outcome(policy, choice)}")
    if rest := sum(1 for _ in runs):
        lines.append(f"... and {counted(rest, 'more line')}")
    return "\n".join(map(printable, [*lines, f"otherwise: {_outcome(policy, policy.fallback)}", *formulas]))


def _event(axis: Axis, positions: range) -> str:
    if axis.edges is None or positions[0] == axis.missing:
        return f"{axis.name} is {listed(axis.labels[positions.start : positions.stop], 8, 'or')}"
    return condition_text(Run(axis, positions.start, positions.stop), "is any number")


def _outcome(policy: Policy, choice: int) -> str:
    if choice < len(policy.decisions):
        return "no decision" if choice == NO_DECISION else policy.decisions[choice]
    chances = zip(policy.decisions, policy.table.runs.lot(choice), strict=True)
    return "at random, " + listed(
        [f"{label} {numerals.figure(chance)}" for label, chance in chances if chance]
    )
