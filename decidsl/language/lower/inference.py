"""The labels, or the edges, that an axis takes from data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from decidsl import numerals
from decidsl.data.censored import censored
from decidsl.data.edges import Seen, edges_of
from decidsl.data.labels import canonicals, inferred, tidy
from decidsl.data.margins import read_as_label
from decidsl.data.numbers import Marks, is_grouped, ungrouped
from decidsl.data.spelling import loosely
from decidsl.diagnostics import Diagnostic, Place, diagnostic, error
from decidsl.language.lower.axes import binned
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Rationals, joined, ranked

if TYPE_CHECKING:
    from decidsl.data.tally import Cases

_FEW_GRADES = 12  # a scale such as 0, 1, 2, `>2` has no more; beyond that, the labels are measurements


@dataclass(frozen=True, eq=False)
class Written:
    """The different cells that one file or table has for an axis."""

    at: Place
    texts: Sequence[str]
    marks: Marks
    missing: Sequence[str] = ()
    order: Sequence[str] | None = None  # of an ordered column's categories


def with_edges(axis: Axis, line: s.AxisLine, samples: Sequence["Cases"]) -> Axis:
    assert line.items
    word = line.items[0].span.text
    if not samples:
        hint = f'add `samples p({axis.name} | ...) from "FILE"`, or list the edges'
        raise error(line.span, f"`bins {word}` takes its edges from samples, and it has none", hint)
    numbers = joined([cases.training_values(axis.column) for cases in samples], line.span)
    values = Rationals(ranked(numbers.numerators)[0], numbers.denominator)
    seen = Seen(values, [cell for cases in samples for cell in cases.censored(axis.column)])
    if not len(values) and not seen.censored:
        raise error(line.span, f"the column `{axis.column}` has no numbers to put edges at")
    axis = binned(axis, edges_of(seen, line.span, between=word == "between"), line)
    if seen.censored:  # then a bin no longer holds just one value
        return axis
    later = Rationals(values.numerators[1:], values.denominator) if word == "between" else None
    return replace(axis, least=values[0], later=later)


def labels_in(columns: Sequence[Written], line: s.AxisLine) -> dict[str, str]:
    """Each label, with the first file that has it. A lone file goes without saying."""
    labels: dict[str, str] = {}
    for column in columns[::-1]:
        texts, several = column.texts, len({each.at.file for each in columns}) > 1
        if any("," in text and is_grouped(text) for text in texts):  # `1 350` alone is a label as it stands
            texts = ungrouped(texts, column.marks)
        own = canonicals(texts, column.marks, column.at if several else line.span)
        labels |= dict.fromkeys(own, column.at.file if several else "")
    return labels


def with_labels(
    axis: Axis, line: s.AxisLine, labels: Mapping[str, str], columns: Sequence[Written], *, ordered: bool
) -> Axis:
    """If the spec needs an order that words lack, an ordered column gives it."""
    axis = inferred(axis, labels, line.span)
    if axis.ordered or not ordered:
        return axis
    orders = set()
    for column in columns:
        order = canonicals(list(map(tidy, column.order or ())), column.marks, line.span)
        orders.add(tuple(label for label in dict.fromkeys(order) if label in labels and label != MISSING))
    full = [order for order in orders if len(order) == len(axis.in_order())]
    if len(full) != 1:
        return axis
    return replace(axis, labels=(*full[0], *([MISSING] if MISSING in labels else [])), ordered=True)


def slips(axis: Axis, line: s.AxisLine, columns: Sequence[Written]) -> Iterator[Diagnostic]:
    """Labels that were probably meant as something else."""
    if axis.values is not None:
        return
    for column in columns:
        absent = {loosely(text): text for text in column.missing}
        for text in column.texts if absent else ():
            if text != MISSING and (spelling := absent.get(loosely(text))):
                slip = read_as_label(line.span.place(), text, axis.name, f"the missing value `{spelling}`")
                yield replace(slip, hint=f'if it is, add "{text}" after `missing`')
    if bounds := censored(axis.labels, Marks.UNKNOWN):
        numbers = [value for label in axis.labels if (value := numerals.parse(label)) is not None]
        if len(numbers) > _FEW_GRADES or any(value.denominator > 1 for value in numbers):
            message = f"`{axis.labels[min(bounds)]}` is read as a label of `{axis.name}`, not as a bound"
            yield diagnostic(line.span, "warning", message, "for a measurement, add `: bins between`")
