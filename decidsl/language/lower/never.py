"""`never` and `always`: each is a limit of 0 on the probability of the forbidden decisions.

Its measure is uniform on the line's event, so the line holds at observations that cannot occur too. Every
space and every proof then keeps the line with no rule of its own.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import error, listed
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.probability import Probabilities
from decidsl.language.lower.thresholds import comparisons
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.forms import axis_test, ordered_names
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import uncommented
from decidsl.model.axes import Axis
from decidsl.model.expression import ONE, ZERO, Expression, linear
from decidsl.model.plans import Plans
from decidsl.model.rationals import Mask, Rationals
from decidsl.model.task import Limit, Quantity


def never_limits(
    lines: Sequence[s.Node], evaluator: Evaluator, probabilities: Probabilities, plans: Plans | None
) -> list[Limit]:
    """A limit for each such line that forbids anything."""
    names = evaluator.names
    limits = []
    earlier: dict[s.NeverLine, Mask] = {}
    for line in s.of_type(lines, s.NeverLine):
        earlier[line] = forbidden = _forbidden(line, evaluator)
        _check_some_left(earlier, names, plans)
        _check_between_labels(line, lines, evaluator)
        if any(axis.continuous for axis in names.axes):
            _check_otherwise(line, lines, names, forbidden)
            chance = _under_each_state(line, forbidden, probabilities)
        else:
            chance = _under_uniform(line, forbidden, probabilities)
        if not chance.is_constant:
            quantity = Quantity(uncommented(line.span), (), chance, line.span)
            limits.append(Limit(quantity, "<=", Expression(), line.span, is_never=True))
    return limits


def _forbidden(line: s.NeverLine, evaluator: Evaluator) -> Mask:
    """What the line forbids, with a dimension for each axis, the last of which has the outcomes."""
    names = evaluator.names
    last = len(names.axes) - 1
    is_named = names.grid(last) == names.decision(line.label)
    decisions: Mask = ~is_named if line.is_always else is_named
    if line.where is None:
        return decisions
    event = evaluator.value(line.where)
    if unseen := sorted(event.axes - {*names.of_kind("observations"), last}):
        hint = "to limit how often it happens in some state, write `subject to P(decide LABEL | ...) <= 0`"
        raise error(line.where.span, f"the strategy cannot see {names.listed(unseen)}", hint)
    if last in event.axes and not any(isinstance(node, s.Call) for node in s.within(names.plain(line.where))):
        raise error(line.where.span, "this event speaks of the decision", "it can only test the observations")
    if not event.known({}).any() and not names.cells:
        raise error(line.where.span, "no observation meets this condition", "correct it, or remove the line")
    arrays.cells_of((event.numerators, decisions), line.span)
    return np.asarray(event.numerators & decisions)


def _check_some_left(earlier: dict[s.NeverLine, Mask], names: Names, plans: Plans | None) -> None:
    """Refuses lines that leave no decision somewhere, unless a plan can still go on there."""
    *_, line = earlier
    arrays.cells_of(earlier.values(), line.span)
    masks = np.broadcast_arrays(*earlier.values())
    final = slice(None)
    if plans:
        most = len(plans.tallies) - 1
        final = slice(most * plans.decisions, (most + 1) * plans.decisions)
    is_stuck = np.logical_or.reduce(masks)[..., final].all(axis=-1)
    if not is_stuck.any():
        return
    cell = np.unravel_index(is_stuck.argmax(), is_stuck.shape)
    grids = ((number, names.grid(number)[..., 0]) for number in names.of_kind("observations"))
    varying = {
        n: int(grid[tuple(np.minimum(cell, np.array(grid.shape) - 1))])
        for n, grid in grids
        if np.minimum(grid.shape, is_stuck.shape).max() > 1
    }
    place = f"for {names.case_text(varying)}" if varying else "at any observation"
    place += ", once the plan cannot go on" if plans else ""
    others = [
        str(other.span.line)
        for other, mask in zip(earlier, masks, strict=True)
        if other is not line and mask[cell][final].any()
    ]
    together = f"with line{'s' * (len(others) > 1)} {listed(others)}, " if others else ""
    raise error(
        line.span, f"{together}this leaves no decision {place}", "narrow a `where`, or add a decision"
    )


def _check_between_labels(line: s.NeverLine, lines: Sequence[s.Node], evaluator: Evaluator) -> None:
    """Refuses a threshold between two labels, where a saved cut-off could break the line."""
    names = evaluator.names
    shaped = ordered_names(lines, names)
    for axis in (axis for axis in names.axes if axis.name in shaped and axis.values is not None):
        for sign, other in comparisons(line.where, axis.name, names) if line.where else ():
            value = evaluator.unmerged.value(other)
            for number in Rationals(value.known({}).ravel(), value.denominator).fractions():
                if (above := _label_above_gap(axis, sign, number)) is not None:
                    message = (
                        f"this lies between two labels of `{axis.name}`, and a cut-off can only be at one"
                    )
                    hint = f"write `>=` or `<` with a label, such as {above}; or give `{axis.name}` bins"
                    raise error(other.span, message, hint)


def axes_needing_exact_labels(lines: Sequence[s.Node], evaluator: Evaluator) -> frozenset[str]:
    """The numeric axes on which a saved rule may decide only the labels.

    A value between two labels would count as the lower one, and could so break a line. That cannot happen
    where each test is `=`, or cuts at a later label.
    """
    names = evaluator.names
    shaped = ordered_names(lines, names)
    found: dict[str, s.Node] = {}
    pending = [(line.where, True) for line in s.of_type(lines, s.NeverLine) if line.where]
    while pending:
        written, holds = pending.pop()
        if isinstance(node := names.plain(written), s.Logic):
            pending += [(operand, holds != (node.operator == "not")) for operand in node.operands]
            continue
        for axis in (names.axes[number] for number in evaluator.unmerged.value(node).axes):
            if (
                axis.name in shaped
                and axis.values is not None
                and not _holds_off_labels(node, holds, axis, evaluator)
            ):
                found.setdefault(axis.name, node)
    is_promised = any(line.confidence for line in s.of_type(lines, s.LimitLine))
    for name, node in found.items():
        if is_promised and names.is_unlisted(names.axes[names.numbers[name]]):
            message = f"a new value of `{name}` could break this line, so the rule could not decide it"
            raise error(
                node.span, message, f"give `{name}` bins, or write `>=` or `<` with one of its labels"
            )
    return frozenset(found)


def _holds_off_labels(node: s.Node, holds: bool, axis: Axis, evaluator: Evaluator) -> bool:
    """Whether this test forbids no more at a value than at the label which stands for it."""
    test = axis_test(node, evaluator.names)
    if isinstance(node, s.Membership) or (test and test.operator in ("=", "!=")):
        return holds != (test is not None and test.operator == "!=")
    if not test or test.operator not in ("<", ">=") or evaluator.unmerged.value(test.other).axes:
        return False
    assert axis.values is not None
    values = sorted(axis.values[position] for position in axis.in_order().tolist())
    return evaluator.unmerged.number(test.other) in values[1:]


def _label_above_gap(axis: Axis, sign: str, number: Fraction) -> str | None:
    """The next label, if the comparison changes in a gap. Consecutive whole numbers have no gap."""
    assert axis.values is not None
    values = [axis.values[position] for position in axis.in_order().tolist()]
    is_below = arrays.TESTS["<" if sign in ("<", ">=") else "<="]
    low = max((value for value in values if is_below(value, number)), default=None)
    high = min((value for value in values if not is_below(value, number)), default=None)
    if low is None or high is None or high == number or (high - low == 1 and low.denominator == 1):
        return None
    return numerals.exact(high)


def _under_uniform(line: s.NeverLine, forbidden: Mask, probabilities: Probabilities) -> Expression:
    first = min(probabilities.network.observations)
    by_outcome = np.moveaxis(forbidden.reshape(forbidden.shape[first:]), -1, 0)
    name = f"uniform where {uncommented(line.where.span)}" if line.where else "uniform"
    weights: dict[int, list[Fraction]] = {}
    for outcome, region in enumerate(by_outcome):
        if region.any():
            measure = probabilities.likelihoods.uniform(
                region, "uniform" if region.all() else name, line.span
            )
            weights.setdefault(measure, [ZERO] * len(by_outcome))[outcome] = ONE
    return linear(ZERO, weights)


def _under_each_state(line: s.NeverLine, forbidden: Mask, probabilities: Probabilities) -> Expression:
    """The probability of what is forbidden, summed over the states: no density is uniform."""
    axes = frozenset(axis for axis, length in enumerate(forbidden.shape) if length > 1)
    name = uncommented(line.where.span) if line.where else ""
    return probabilities.in_any_state(Value(forbidden, 1, axes), name, line.span)


def _check_otherwise(line: s.NeverLine, lines: Sequence[s.Node], names: Names, forbidden: Mask) -> None:
    for other in s.of_type(lines, s.OtherwiseLine):
        if forbidden[..., names.decision(other.label)].any():
            message = f"on a continuous axis, the `otherwise` of line {other.span.line} could break this"
            raise error(line.span, message, "remove the `otherwise`, or list the edges with `bins`")
