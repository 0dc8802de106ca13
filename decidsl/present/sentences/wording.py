"""The words for numbers, observations, random choices and measures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.explain.decimals import DIGITS as DIGITS
from decidsl.model.axes import case_text
from decidsl.model.runs import Run, edges_text, is_rising, run_text
from decidsl.model.strategy import Strategy
from decidsl.model.task import Quantity, Task
from decidsl.model.unseen import NO_DECISION

FINE_DIGITS = 5  # of an objective or a bound
_SHORT = 10_000  # a fraction with a smaller denominator is read as easily as a decimal


def number(value: Fraction, digits: int = DIGITS) -> str:
    return numerals.figure(value, digits)


def directed(value: Fraction, digits: int, rounding: str) -> str:
    """The value rounded one way, so that an inequality stays true in print."""
    return numerals.figure(numerals.rounded(value, digits, rounding), digits)


def digits_of(value: Fraction, least: int = DIGITS) -> int:
    """The digits that write a short decimal in full; `least` for any other number."""
    return next((n for n in range(least, 16) if numerals.rounded(value, n) == value), least)


def in_full(value: Fraction) -> str | None:
    """The value with no rounding, if that is short."""
    if numerals.rounded(value, FINE_DIGITS) == value:
        return number(value, FINE_DIGITS)
    return numerals.ratio(value) if value.denominator < _SHORT else None


def side_by_side(value: Fraction, bound: Fraction, digits: int = DIGITS) -> tuple[str, str]:
    """Two quantities that compare in print as they do in truth."""
    most = numerals.apart(value, bound, digits_of(bound, digits))
    shown = numerals.rounded(bound, most)
    while digits < most:
        short = numerals.rounded(value, digits)
        if short != 1 and (short - shown) * (value - bound) > 0:
            break
        digits += 1
    return number(value, digits), number(bound, most)


def gap_text(value: Fraction) -> str:
    """A relative gap, rounded up."""
    if value < Fraction(1, 10**6):
        return f"{directed(value, 1, numerals.UP)} of its value"
    return f"{directed(100 * value, 2, numerals.UP)}%"


def quoted(quantity: Quantity) -> str:
    return f"`{quantity.title}`"


def enclosed(case: str) -> str:
    """A case as an item of a list, whose commas are not its own."""
    return f"({case})" if "," in case else case


def condition_text(run: Run, anything: str = "has any value") -> str:
    """`defects >= 8`, `2 <= marker < 4` or `fever is mild to high`."""
    axis = run.axis
    name = run.axis.name
    if run.start == axis.missing or not (axis.edges is not None or is_rising(axis)):
        return f"{name} is {run_text(run)}"
    if axis.edges is not None:
        low, high = edges_text(run)
        sign = "<"
    elif run.stop - run.start == 1:
        return f"{name} = {run_text(run)}"
    else:
        ends = axis.in_order()[[0, -1]]
        sign = "<="
        low = axis.labels[run.start] if run.start > ends[0] else None
        high = axis.labels[run.stop - 1] if run.stop <= ends[1] else None
    if low and high:
        return f"{low} <= {name} {sign} {high}"
    return f"{name} >= {low}" if low else f"{name} {sign} {high}" if high else f"{name} {anything}"


def choice_text(task: Task, strategy: Strategy, choice: int) -> str:
    """A decision's label, or a random choice such as `female 2/3, male 1/3`."""
    if choice == NO_DECISION:
        return "(nothing)"
    if choice < strategy.decisions:
        return task.decisions.labels[choice]
    pairs = zip(task.decisions.labels, strategy.lot(choice), strict=True)
    lot = [(label, chance) for label, chance in pairs if chance]
    exact = all(in_full(chance) for _, chance in lot)
    joint = " with probability " if task.decisions.is_scale else " "
    return ", ".join(f"{label}{joint}{in_full(chance) if exact else number(chance)}" for label, chance in lot)


def decision_text(task: Task, strategy: Strategy, choice: int) -> str:
    """The same as it follows `decide`: a random choice is `at random (female 2/3, male 1/3)`."""
    text = choice_text(task, strategy, choice)
    return text if choice < strategy.decisions else f"at random ({text})"


def decisions_where(task: Task, strategy: Strategy, runs: Sequence[tuple[Run, int]]) -> list[str]:
    """`a where x < 1` for each run and its choice. A sole run needs no condition."""
    return [
        decision_text(task, strategy, choice) + (f" where {condition_text(run)}" if len(runs) > 1 else "")
        for run, choice in runs
    ]


def measure_texts(task: Task, measures: Iterable[int]) -> dict[int, str]:
    """A name for each. One event or value may reweight a distribution in several ways, which are numbered."""
    texts = {}
    seen = Counter[str]()
    for position in sorted(measures):
        measure = task.measures.each[position]
        text = f"p(x | {case_text(measure.given)})" if measure.given else "p(x)"
        if measure.weighting is not None:
            text = f"{text} reweighted by `{measure.weighting}`"
            seen[text] += 1
            text = f"[{text}]" if seen[text] == 1 else f"[{text}, part {seen[text]}]"
        texts[position] = text
    return texts


def weighted_sum(terms: Iterable[tuple[Fraction, str]]) -> str:
    """`0.3 a - b`. The weights are decimals that have been rounded already, and are written in full."""
    text = ""
    for weight, name in terms:
        factor = "" if abs(weight) == 1 else f"{decimal_text(abs(weight))} "
        text += f" {'-' if weight < 0 else '+'} {factor}{name}"
    return text.removeprefix(" + ").strip() or "0"


def decimal_text(value: Fraction) -> str:
    """Every digit of a decimal; any other number as a fraction."""
    if pow(10, value.denominator.bit_length(), value.denominator):
        return numerals.ratio(value)
    return number(value, value.numerator.bit_length() + value.denominator.bit_length() + 1)
