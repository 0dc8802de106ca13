"""What an answer takes as given, and its goal as it was written."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.certificate.compare import ROUNDING
from decidsl.model.provenance import MANTISSA, Assumption, Provenance, WrittenGoal

_FEW_VALUES = 6


def assumption_lines(assumptions: Iterable[Assumption]) -> Iterator[str]:
    return (f"{each.kind} `{each.text}` (line {each.line})" for each in assumptions)


def least_sentences(provenance: Provenance, *, full: bool = False) -> Iterator[str]:
    for span, values in provenance.least_values.items():
        shown = listed([numerals.figure(value, 10) for value in values], len(values) if full else _FEW_VALUES)
        each = ", case by case" * (len(values) > 1)
        found = f"`least({span.text})` (line {span.line}) is {shown}{each}"
        yield f"{found}. decidsl works that out, and the proof takes it as given."


def goal_sentence(goal: WrittenGoal) -> str:
    meanings = " and ".join(f"`{name}` is `{text}`" for name, text in goal.definitions)
    return f"The goal as written, on line {goal.line}: `{goal.text}`{meanings and ', where ' + meanings}."


def rounding_sentences(provenance: Provenance, earlier: str | None = None) -> Iterator[str]:
    if not provenance.rounded:
        return
    families = listed(
        [f"`{each.family}` for {each.axis} (line {each.line})" for each in provenance.rounded],
        len(provenance.rounded),
    )
    if earlier:
        most = numerals.figure(ROUNDING + Fraction(1, 2**MANTISSA), 2, numerals.UP)
        error = f"{earlier}, and is off by at most {most}."
    else:
        most = numerals.figure(Fraction(1, 2**MANTISSA), 2, numerals.UP)
        error = (
            f"In each distribution, the probability of a bin, or of a run of bins, is off by at most {most}."
        )
    yield f"Rounded: {families}. The proof is about the rounded tables. {error}"


def notes_besides_rounding(provenance: Provenance) -> tuple[str, ...]:
    """The task's notes without the one on rounding, which `rounding_sentences` replaces."""
    return provenance.notes[: -1 if provenance.rounded else None]
