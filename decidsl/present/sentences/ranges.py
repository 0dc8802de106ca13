"""Worst cases over continuous states and interventions, in words."""

from collections.abc import Iterator
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.model.axes import Case, case_text
from decidsl.model.expression import Rates, ranged_within, worst_in_ranges
from decidsl.model.task import Quantity, Task

_DIGITS = 4  # of a worst value; a peak is flat, so more would not change its quantity


def title_at_worst(quantity: Quantity, rates: Rates) -> str:
    place = place_text((reading := quantity.reading(rates)).worst_at, reading.at_jump)
    place = f"worst {', '.join(quantity.over)}" if quantity.over else place
    return f"{quantity.title}, {place}" if place else quantity.title


def place_text(case: Case, at_jump: bool) -> str:
    """`at rate = 0.3`; `near` if that is rounded, or `just beside` if the worst case is only approached."""
    if not case:
        return ""
    values = [numerals.label_value(label) for _, label in case]
    shown = tuple(
        (axis, label if value is None or len(label) <= _DIGITS + 3 else numerals.figure(value, _DIGITS))
        for (axis, label), value in zip(case, values, strict=True)
    )
    return f"{'near' if shown != case else 'just beside' if at_jump else 'at'} {case_text(shown)}"


def worst_sentences(task: Task, rates: Rates) -> Iterator[str]:
    """Where the objectives are at their worst. The table of quantities has that for the limits."""
    for quantity in (objective.quantity for objective in task.objectives):
        for maximum in ranged_within([quantity.expression]):
            assert maximum.range
            worst = worst_in_ranges(rates)[maximum]
            alone = len(task.objectives) == 1 and maximum.span == quantity.span
            name = "" if alone else f" in `{maximum.span.text}`"
            if worst.is_flat:
                yield f"Every value of {listed(maximum.range.axes)} gives the same{name or ' value'}."
            else:
                place = place_text(maximum.range.case_at(worst.curve.piece, worst.point), worst.at_jump)
                yield f"The worst case{name} is {place}."


def touched_sentence(case: Case) -> str:
    return (
        f"A limit binds on both sides of {case_text(case)}, as in an unbiased test, so its slope there must "
        "be 0. No single threshold or shadow price describes that."
    )


def range_note(task: Task) -> Iterator[str]:
    if names := ranged_axes(task):
        yield f"Each worst case is proven over every value of {listed(names)} in its range, not on a grid."


def undecided_sentence(kind: str) -> str:
    return (
        f"No {kind} was proven to keep the limits at every value, and none was ruled out: the time ran out, "
        "or a limit is just touched where no proof can settle it. Moving that limit by a hair may decide it."
    )


def listed_text(task: Task) -> str:
    values: dict[str, set[Fraction]] = {name: set() for name in ranged_axes(task)}
    for covered in (maximum.range for maximum in task.ranged if maximum.range):
        for place, name in enumerate(covered.axes):
            values[name].update(point[place] for point in covered.values)
    return listed([f"{len(taken):,} values of {name}" for name, taken in values.items()])


def export_note(task: Task) -> str:
    return f"holds only the {listed_text(task)} that solving ended with, and no value between them"


def ranged_axes(task: Task) -> list[str]:
    used = {name for maximum in task.ranged if maximum.range for name in maximum.range.axes}
    return [axis.name for axis in task.provenance.axes if axis.name in used]
