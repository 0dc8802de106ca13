"""Why a task has no strategy, in sentences."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.explain.inequality import Inequality
from decidsl.explain.reasons import Explanation
from decidsl.explain.spaces.base import Restriction
from decidsl.model.answer import Conflict, Nearest
from decidsl.model.spaces import OfCuts
from decidsl.model.task import Limit, Quantity, Task
from decidsl.present.sentences.spaces import shape_text, strategy_noun
from decidsl.present.sentences.wording import (
    FINE_DIGITS,
    digits_of,
    directed,
    in_full,
    number,
    quoted,
    weighted_sum,
)

_FEW_LIMITS = 8


def conflict_sentences(task: Task, conflict: Conflict, explanation: Explanation) -> Iterator[str]:
    yield _culprits(task, conflict, explanation.restrictions)
    if explanation.inequality:
        yield _reason(
            task,
            explanation.inequality,
            shape_text(task, explanation.restrictions),
            _never_lines(task, conflict),
        )
    if conflict.excess is None and not isinstance(task.shape, OfCuts):  # cuts are never randomized
        kept = "it" if len(task.limits) == 1 else "every limit"
        instead = " in place of the order" if task.plans and task.order else ""
        yield f"A randomized strategy can keep {kept}: add the line `randomized`{instead}."
    if conflict.deterministic:
        yield _nearest(
            task,
            conflict.deterministic,
            f"a {'rule of this shape' if task.shape else strategy_noun(task, randomized=False)} can keep",
        )
    if conflict.randomized and (
        not conflict.deterministic or conflict.randomized.bounds != conflict.deterministic.bounds
    ):
        yield _nearest(task, conflict.randomized, "a randomized strategy can keep")


def _culprits(task: Task, conflict: Conflict, restrictions: Sequence[Restriction]) -> str:
    quantities = [task.limits[position].quantity for position in conflict.limits]
    names = listed(
        [f"{quoted(quantity)} (line {quantity.span.line})" for quantity in quantities], _FEW_LIMITS
    )
    subject = strategy_noun(task, randomized=conflict.excess is not None)
    if conflict.needs_order:
        lines = sorted({restriction.span.line for restriction in restrictions})
        subject += f" that follows {shape_text(task, restrictions)} of {_lines_text(lines)}"
    if never := _never_lines(task, conflict):
        subject += f" {'and' if conflict.needs_order else 'that'} obeys {never}"
    if len(quantities) == 1:
        return f"No {subject} keeps the limit {names}."
    smallest = " No fewer limits conflict." if conflict.smallest and len(task.limits) > 2 else ""
    return f"No {subject} keeps the limits {names} together.{smallest}"


def _never_lines(task: Task, conflict: Conflict) -> str:
    """The `never` and `always` lines that the conflict takes for granted, as in `lines 3 and 4`."""
    limits = (limit for position, limit in enumerate(task.limits) if position not in conflict.limits)
    return _lines_text([limit.quantity.span.line for limit in limits if limit.is_never])


def _lines_text(lines: Sequence[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {listed(list(map(str, lines)))}" if lines else ""


def _at_worst(quantity: Quantity) -> str:
    return quoted(quantity) + f" (worst {', '.join(quantity.over)})" * bool(quantity.over)


def _reason(task: Task, inequality: Inequality, shape: str, never: str) -> str:
    limits = [(weight, task.limits[position]) for position, weight in inequality.weights.items()]
    # The inequality may rest on the shape even where the conflict does not.
    kept = [f"follows {shape}"] * bool(shape) + [f"obeys {never}"] * bool(never)
    opening = f"Every {strategy_noun(task, randomized=True)}{' that ' * bool(kept)}{' and '.join(kept)} has"
    if any(limit.is_multiplied_out or not limit.bound.is_constant for _, limit in limits):
        total = weighted_sum((weight, f"excess({quoted(limit.quantity)})") for weight, limit in limits)
        least = directed(inequality.excess, FINE_DIGITS, numerals.DOWN)
        ratio = ", times the probability of its condition if that involves the decision"
        return (
            f"{opening} {total} >= {least}, but the limits allow at most 0. An excess is a limit's left side "
            f"less its bound{ratio if any(limit.is_multiplied_out for _, limit in limits) else ''}."
        )
    sign = -1 if all(weight < 0 for weight, _ in limits) else 1
    total = weighted_sum((sign * weight, _at_worst(limit.quantity)) for weight, limit in limits)
    allowed = sum((weight * limit.bound.constant for weight, limit in limits), Fraction(0))
    reached = allowed + inequality.excess
    digits = digits_of(allowed, FINE_DIGITS)
    while numerals.rounded(reached, digits, numerals.DOWN) <= numerals.rounded(allowed, digits, numerals.UP):
        digits += 1 + digits // 16
    ends = numerals.rounded(reached, digits, numerals.DOWN), numerals.rounded(allowed, digits, numerals.UP)
    has, wants = (number(sign * end, digits) for end in ends)
    ending = "s" * (len(limits) == 1)
    demand = f"allow{ending} at most" if sign > 0 else f"ask{ending} for at least"
    noun = "limit" if ending else "limits"
    return f"{opening} {total} {'>=' if sign > 0 else '<='} {has}, but the {noun} {demand} {wants}."


def _nearest(task: Task, nearest: Nearest, how: str) -> str:
    texts = [_moved(task.limits[position], bound) for position, bound in sorted(nearest.bounds.items())]
    noun = "limit" if len(texts) == 1 else "limits"
    opening = f"The nearest {noun}" if nearest.settled else f"The nearest {noun} found"
    return f"{opening} that {how}: {listed(texts, _FEW_LIMITS)}."


def _moved(limit: Limit, bound: Fraction) -> str:
    """A limit at a new bound, which is rounded outward so that it can be kept as printed."""
    old = limit.bound.constant
    value = bound if limit.bound.is_constant else bound - old
    rounding = numerals.UP if bound > old else numerals.DOWN
    digits = numerals.apart(bound, old, FINE_DIGITS)
    text = in_full(value) or (
        f"about {number(value, digits)}" if limit.operator == "=" else directed(value, digits, rounding)
    )
    if limit.bound.is_constant:
        return f"{quoted(limit.quantity)} {limit.operator} {text}"
    return f"{quoted(limit.quantity)} with {text} added to its bound"
