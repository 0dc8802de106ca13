"""The labels, or the edges, that an axis takes from data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, counted, error
from decidsl.base.frozen import frozen
from decidsl.data.censored import censored
from decidsl.data.edges import Seen, edges_of
from decidsl.data.labels import canonicals, inferred, spellings, tidy, with_one_truth
from decidsl.data.margins import is_title_of_totals, label_or_margin
from decidsl.data.missing import says_no_value
from decidsl.data.numbers import Marks, is_grouped, ungrouped
from decidsl.data.spelling import loosely
from decidsl.language.lower.axes import binned
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Indices, Rationals, joined, ranked
from decidsl.model.words import as_written, quoted, zero_twins

if TYPE_CHECKING:
    from decidsl.data.tally import Cases

_FEW_GRADES = 12  # a scale such as 0, 1, 2, `>2` has no more; beyond that, the labels are measurements


@frozen(eq=False)
class Written:
    """The different cells that one file or table has for an axis."""

    at: Place
    texts: Sequence[str]
    marks: Marks
    missing: Sequence[str] = ()
    order: Sequence[str] | None = None  # of an ordered column's categories


class Column(NamedTuple):
    """A column's different cells as they are written, and which of them each row has."""

    written: Sequence[str]
    codes: Indices
    sizes: Indices | None  # how many rows each stands for, if an engine has grouped them
    locate: Callable[[int], Place]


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
        raise error(
            line.span,
            f"the column `{axis.column}` has no numbers to put edges at",
            "a cell holds a number alone, with no unit",
        )
    axis = replace(binned(axis, edges_of(seen, line.span, between=word == "between"), line), sampled=values)
    if seen.censored:  # then a bin no longer holds just one value
        return axis
    later = Rationals(values.numerators[1:], values.denominator) if word == "between" else None
    return replace(axis, least=values[0], later=later)


def with_more_edges(axis: Axis, line: s.AxisLine, wanted: Sequence[Fraction]) -> Axis:
    """Bins from data, cut at these numbers too. A bin with no case stands for the value at its edge."""
    assert axis.edges is not None
    if not wanted:
        return axis
    numbers = joined([axis.edges, Rationals.of(wanted, line.span)], line.span)
    edges = Rationals(ranked(numbers.numerators)[0], numbers.denominator)
    finer = binned(axis, edges, line)
    if axis.least is None or axis.sampled is None:
        return finer
    both = joined([edges, axis.sampled], line.span)
    values = np.append(both.numerators[0] - both.denominator, both.numerators[: len(edges)])
    values[finer.bins_of(axis.sampled)] = both.numerators[len(edges) :]
    return replace(
        finer, least=Fraction(int(values[0]), both.denominator), later=Rationals(values[1:], both.denominator)
    )


def labels_in(columns: Sequence[Written], line: s.AxisLine) -> dict[str, str]:
    """Each label, with the first file that has it. A lone file goes without saying."""
    _check_spellings(columns, line)
    labels: dict[str, str] = {}
    for column in columns[::-1]:
        texts = column.texts
        several = len({each.at.file for each in columns}) > 1
        if any("," in text and is_grouped(text) for text in texts):  # `1 350` alone is a label as it stands
            texts = ungrouped(texts, column.marks)
        spelt_labels = canonicals(texts, column.marks, column.at if several else line.span)
        labels |= dict.fromkeys(spelt_labels, column.at.file if several else "")
    return dict(zip(with_one_truth(list(labels)), labels.values(), strict=True))


def _check_spellings(columns: Sequence[Written], line: s.AxisLine) -> None:
    """Refuses two spellings that could be one label or two."""
    name = line.name.text
    for short, long in zero_twins(text for column in columns for text in column.texts):
        message = f"the data have `{short}` and `{long}`, which could be one label of `{name}` or two"
        one = short.rstrip("0").replace(",", ".")
        hint = f'list the labels: `{one}` makes them one, and `"{short}", "{long}"` keeps them apart'
        raise error(line.span, message, hint)
    for column in columns:
        absent = {loosely(text): text for text in column.missing}
        for text in column.texts if absent else ():
            if text != MISSING and (spelling := absent.get(loosely(text))):
                message = f"`{text}` could be a label of `{name}`, or the missing value `{spelling}`"
                raise error(
                    line.span, message, f'add "{text}" after `missing`, or list the labels after a colon'
                )


def with_labels(
    axis: Axis, line: s.AxisLine, labels: Mapping[str, str], columns: Sequence[Written], *, ordered: bool
) -> Axis:
    """The axis with the labels from its data. Words take any needed order from an ordered column."""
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


def check_bounds(axis: Axis, line: s.AxisLine) -> None:
    """Refuses a label such as `<5` among measurements, which could be a bound."""
    if axis.values is None and (bounds := censored(axis.labels, Marks.UNKNOWN)):
        numbers = [value for label in axis.labels if (value := numerals.parse(label)) is not None]
        grades = range(start := int(min(numbers, default=0)), start + min(len(numbers), _FEW_GRADES))
        if set(numbers) != set(grades):
            message = (
                f"`{axis.labels[min(bounds)]}` could be a label of `{axis.name}`, or a bound on a measurement"
            )
            raise error(
                line.span, message, "for a measurement, add `: bins between`; or else list the labels"
            )


def check_totals(line: s.AxisLine, cells: Column) -> None:
    """Refuses a label such as `Total` that only one row has, which may be no case."""
    written, codes, sizes, locate = cells
    for code in (
        code for code, text in enumerate(written) if len(text) < 40 and is_title_of_totals(text.strip())
    ):
        rows = np.flatnonzero(codes == code)
        if (len(rows) if sizes is None else sizes[rows].sum()) == 1:
            raise label_or_margin(locate(int(rows[0])), written[code].strip(), line.name.text, "totals")


def check_states(line: s.AxisLine, cells: Column, missing: Sequence[str], *, has_where: bool) -> None:
    """Refuses a case with no state, which would become a state, and count in every denominator."""
    written, codes, sizes, locate = cells
    tidied = spellings(written, missing, Marks.UNKNOWN)
    pairs = zip(map(tidy, written), tidied, strict=True)
    lacking = np.array([says_no_value(cell) or (text == MISSING != cell) for cell, text in pairs], dtype=bool)
    if not (rows := lacking[codes]).any():
        return
    name = line.name.text
    count = int(rows.sum() if sizes is None else sizes[rows].sum())
    words = list(dict.fromkeys(text for text in compress(tidied, lacking) if text != MISSING))
    first = tidy(written[codes[row := int(rows.argmax())]])
    message = f"{counted(count, 'row')} {'has' if count == 1 else 'have'} no value for the states `{name}`"
    clause = f"missing {', '.join(map(quoted, words))} in {name} " if words else ""
    leave = f"add `{clause}where {name} != missing`" if has_where else "remove them"
    label = as_written(first) if first in words else MISSING
    hint = (
        f"to leave them out, {leave}; to count them as a state, list the labels of `{name}`, with `{label}`"
    )
    raise error(locate(row), f"{message}; the first {f'has `{first}`' if first else 'is empty'}", hint)
