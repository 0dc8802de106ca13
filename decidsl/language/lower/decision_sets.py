"""The decisions axis of a spec whose decisions are sets, and the values that speak of those."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations_with_replacement, compress, pairwise

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import error
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.decision_sets import needing_list
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis, by_value
from decidsl.model.sets import SetKind, Sets, set_text


def with_sets(
    names: Names,
    lines: Sequence[s.Node],
    constants: Evaluator,
    *,
    more: Sequence[Fraction],
    is_cut: bool,
    by_case: bool,
) -> Names:
    """The names, with the labels of the decisions if those are sets.

    `more` are further points of a grid. `is_cut` says that some observation is continuous, and `by_case` that
    each case is to be scored alone.
    """
    written = names.sets_of
    if not written:
        return names
    states = names.axes[names.axis(written.axis)]
    kind: SetKind = "subsets" if written.kind.text == "subsets" else "intervals"
    points, values = _points(states, written, constants, more)
    steps = (len(points) - 1) * (kind == "intervals")
    cause = _cause_of_list(written, names, lines, is_cut=is_cut, by_case=by_case)
    if cause is None:
        alone = np.eye(2 + len(points) + steps, len(points) + steps, -1, dtype=bool)
        covers, spans = alone[:, : len(points)], alone[:, len(points) :]
        labels = [f"part {number}" for number in range(len(alone))]
    else:
        _check_listable(kind, len(points), *cause, lines)
        if kind == "subsets":
            covers = (np.arange(2 ** len(points))[:, None] >> np.arange(len(points)) & 1).astype(bool)
            labels = [set_text(kind, compress(points, row)) for row in covers]
        else:
            ends = np.array(list(combinations_with_replacement(range(len(points)), 2)))
            covers = (ends[:, :1] <= np.arange(len(points))) & (np.arange(len(points)) <= ends[:, 1:])
            labels = [set_text(kind, (points[low], points[high])) for low, high in ends.tolist()]
        spans = (covers[:, 1:] & covers[:, :-1])[:, :steps]
    sets = Sets(kind, states.name, points, values, bool(states.ranges), covers, spans, cause is not None)
    return replace(names, axes=(*names.axes[:-1], replace(names.axes[-1], labels=tuple(labels), sets=sets)))


def _points(
    states: Axis, written: s.SetsOf, constants: Evaluator, more: Sequence[Fraction]
) -> tuple[Sequence[str], Sequence[Fraction] | None]:
    values = None if states.values is None else states.values.fractions()
    if written.step:
        low = states.ranges[0][0]
        high = states.ranges[-1][1]
        step = constants.number(written.step)
        if step <= 0 or (high - low) % step:
            message = f"steps of this size do not lead from {numerals.exact(low)} to {numerals.exact(high)}"
            raise error(written.step.span, message, "the grid must reach the high end of the axis exactly")
        ceilings.GRID.check(int((high - low) / step) + 1, written.span)
        grid = (low + step * i for i in range(int((high - low) / step) + 1))
        values = sorted({*grid, *(min(max(value, low), high) for value in more)})
        ceilings.GRID.check(len(values), written.span)
        return list(map(numerals.exact, values)), values
    if written.kind.text == "intervals":
        rising = by_value(states)
        is_rising = values is None or (rising is not None and all(a < b for a, b in pairwise(rising)))
        if not (states.ordered and is_rising and len(states) > 1) or states.missing is not None:
            message = f"an interval needs two or more rising labels of `{states.name}`, and no `missing`"
            raise error(written.span, message, "list them after a colon, in their order")
    ceilings.GRID.check(len(states), written.span)
    return states.labels, values


def _cause_of_list(
    written: s.SetsOf, names: Names, lines: Sequence[s.Node], *, is_cut: bool, by_case: bool
) -> tuple[s.Node, str] | None:
    """What makes it necessary to list all the sets, and its name in a message; None if nothing.

    Whether one case's interval holds a label rests on two steps, so cases cannot be counted by parts.
    """
    if is_cut:
        return written, "a continuous observation"
    if node := needing_list(lines, names):
        return node, f"`{node.span.text}`"
    if written.kind.text != "intervals" or written.step:
        return None
    if promised := [line.confidence for line in s.of_type(lines, s.LimitLine) if line.confidence]:
        return promised[0], "`with confidence`"
    return (written, "scoring each case") if by_case else None


def _check_listable(kind: SetKind, points: int, cause: s.Node, what: str, lines: Sequence[s.Node]) -> None:
    why = f"{what} needs a list of all the {kind}"
    count = 2**points if kind == "subsets" else points * (points + 1) // 2
    if count > ceilings.SETS.most:
        hint = f"{ceilings.SETS.fix}, or leave that out; `P(k in d)` and `E(size(d))` need no list"
        many = f"{count:,}" if count < 10**12 else f"2^{points}"
        raise error(cause.span, f"{why}, and {many} are too many; the most is {ceilings.SETS.most:,}", hint)
    for trend in s.of_type(lines, s.TrendLine):
        message = f"{why}, and no order of that list makes both ends rise"
        raise error(cause.span, message, f"remove either this or line {trend.span.line}")
