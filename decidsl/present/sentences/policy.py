"""A saved rule in words: a line for each stretch of observations with one decision."""

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed, printable
from decidsl.model.axes import Axis
from decidsl.model.policy import Policy
from decidsl.model.runs import Run
from decidsl.model.unseen import NO_DECISION
from decidsl.present.sentences.wording import condition_text

_MOST_LINES = 40


def rule_text(policy: Policy) -> str:
    *leading, last = policy.observations
    rows = policy.strategy.choice.reshape(-1, len(last))
    opens = np.diff(rows, axis=1, prepend=NO_DECISION - 1) != 0
    opens[:, -1] |= last.edges is not None and last.missing is not None
    starts = np.flatnonzero(opens)
    ends = np.append(starts[1:], rows.size)
    decided = rows.ravel()[starts] != NO_DECISION
    lines = []
    for start, end in zip(starts[decided][:_MOST_LINES], ends[decided], strict=False):
        *others, first = map(int, np.unravel_index(start, policy.shape))
        events = [_event(axis, range(i, i + 1)) for axis, i in zip(leading, others, strict=True)]
        events.append(_event(last, range(first, first + end - start)))
        lines.append(f"if {' and '.join(events)}: {_outcome(policy, rows.flat[start])}")
    if (rest := int(decided.sum()) - len(lines)) > 0:
        lines.append(f"... and {counted(rest, 'more line')}")
    return "\n".join(map(printable, [*lines, f"otherwise: {_outcome(policy, policy.fallback)}"]))


def _event(axis: Axis, positions: range) -> str:
    if axis.edges is None or positions[0] == axis.missing:
        return f"{axis.name} is {listed(axis.labels[positions.start : positions.stop], 8, 'or')}"
    return condition_text(Run(axis, positions.start, positions.stop), "is any number")


def _outcome(policy: Policy, choice: int) -> str:
    if choice < len(policy.decisions):
        return "no decision" if choice == NO_DECISION else policy.decisions[choice]
    chances = zip(policy.decisions, policy.strategy.lot(choice), strict=True)
    return "at random, " + listed(
        [f"{label} {numerals.figure(chance)}" for label, chance in chances if chance]
    )
