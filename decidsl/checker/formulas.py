"""A term in words, from its numbers. Names are mere text, so no claim is printed by its name alone."""

from fractions import Fraction
from typing import TypeVar

from .style import Style
from .task import Space, Task
from .terms import ZERO, Rates, Term

T = TypeVar("T")
_PARTS = 8


def formula(term: Term, task: Task, style: Style, most: int = _PARTS) -> str:
    """The term in words. Of more than `most` parts, it has the heaviest, and counts the others."""
    names = {m: task.model.measures[m].name for m, _ in term.rates}
    constant, rates = rate_parts(term.rates, task.space, names, are_distributions=True)
    parts: list[tuple[Fraction, str | int]] = [*rates, *((c, j) for j, c in sorted(term.maxima.items()) if c)]
    shown = heaviest(parts, style.most(most))
    texts = [
        (c, part)
        if isinstance(part, str)
        else (abs(c), extreme_text(part, 1 if c > 0 else -1, task, style, most // len(shown)))
        for c, part in shown
    ]
    return style.sum(term.constant + constant, texts) + more(len(parts) - len(shown), " + ")


def rate_parts(
    rates: Rates, space: Space, names: dict[int, str], are_distributions: bool
) -> tuple[Fraction, list[tuple[Fraction, str]]]:
    """The rates as a constant and weighted texts. A distribution's least weight goes into the constant."""
    constant = Fraction(0)
    parts: list[tuple[Fraction, str]] = []
    for m in sorted({m for m, _ in rates}):
        row = [rates.get((m, outcome), Fraction(0)) for outcome in range(space.outcomes)]
        shared = min(row) * are_distributions
        by_decision, others = space.summands([c - shared for c in row] if shared else row, names[m])
        least = min(by_decision) * are_distributions
        constant += shared + least
        labelled = zip(by_decision, space.model.decisions, strict=True)
        parts += others + [
            (c - least, f"P(decide {label} | {names[m]})") for c, label in labelled if c != least
        ]
    return constant, parts


def extreme_text(j: int, sign: int, task: Task, style: Style, most: int) -> str:
    """Maximum j times the sign. Its negative is the minimum of its pieces' negatives."""
    if j in task.sets and task.sets[j].is_checked:
        return task.sets[j].text(task, style, sign)
    pieces = task.maxima[j]
    if style.full and any(piece.maxima for piece in pieces):  # nested in place, they could double each time
        return f"M{j + 1}" if sign > 0 else f"(-M{j + 1})"
    shown = pieces if len(pieces) <= style.most(most) else pieces[: most // 2]
    texts = dict.fromkeys(
        formula(ZERO.plus(sign, piece), task, style, min(most - 1, most // len(shown))) for piece in shown
    )
    listed = ", ".join(texts) + more(len(pieces) - len(shown), ", " * bool(shown))
    return f"{'max' if sign > 0 else 'min'}({listed})"


def heaviest(parts: list[tuple[Fraction, T]], most: int) -> list[tuple[Fraction, T]]:
    return parts if len(parts) <= most else sorted(parts, key=lambda part: -abs(part[0]))[: max(most, 1)]


def more(count: int, separator: str) -> str:
    return f"{separator}({count:,} more)" if count else ""
