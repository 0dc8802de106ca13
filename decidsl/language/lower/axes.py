"""From axis statements to axes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import error
from decidsl.data.labels import labelled
from decidsl.language.lower.steps import numbers_of, shown
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.derived import formula_of
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis, BinLabels, RangeLabels, listed_labels, spelt
from decidsl.model.derived import DerivedColumn
from decidsl.model.rationals import Rationals, joined
from decidsl.model.words import zero_twins

_FEW_LABELS = 10_000  # more are spelt only when they are read


def declared_axis(line: s.AxisLine, evaluator: Evaluator) -> Axis:
    """The axis as far as its statement tells. It has no labels if they are to come from data."""
    axis = Axis(line.name.text, line.kind, line.column.strip(), ())
    if line.formula:
        derived = DerivedColumn(formula_of(line.formula, evaluator.names, evaluator.number, line))
        if derived.divides and line.binned and _is_word((line.items or ())[0], "distinct"):
            message = "a quotient may be no decimal, so it cannot be an edge itself"
            raise error(line.span, message, "write `bins between`")
        axis = replace(axis, column=derived.title, derived=derived)
    if line.items is None:
        return axis
    if line.binned:
        items = line.items[:-1] if has_missing_bin(line) else line.items
        words = [word for word in s.BINS_FROM_DATA if word not in evaluator.names.defined]
        if len(items) == 1 and any(_is_word(items[0], word) for word in words):
            return axis
        return binned(axis, _edges(items, line, evaluator), line)
    if len(line.items) == 1 and isinstance(line.items[0], s.Range):
        values = numbers_of(line.items[0], evaluator.number, ceilings.LABELS, 0)
        if len(values) > _FEW_LABELS:
            return replace(axis, labels=RangeLabels(values), values=values)
    if s.of_type(line.items, s.Interval):
        return _with_ranges(axis, line.items, evaluator)
    labels: list[str] = []
    owners: list[s.Node] = []
    for item in line.items:
        if isinstance(item, s.Atom):
            if not item.text or item.text != item.text.strip():
                raise error(item.span, "a label cannot be empty, or start or end with a space")
            labels.append(item.text)
        else:
            labels += spelt(numbers_of(item, evaluator.number, ceilings.LABELS, len(labels)))
        owners += [item] * (len(labels) - len(owners))
    labels = listed_labels(labels)
    if line.kind == "indices":  # its statements may overlap
        return labelled(axis, list(dict.fromkeys(labels)), line.span)
    meanings = [numerals.truth(label) or label for label in labels]
    if len(set(meanings)) < len(labels):
        twice = Counter(meanings).most_common(1)[0][0]
        first = meanings.index(twice)
        again = meanings.index(twice, first + 1)
        hint = (
            f"`{labels[again]}` and `{labels[first]}` are one label"
            if labels[again] != labels[first]
            else None
        )
        if zero_twins(written := [owners[first].span.text, owners[again].span.text]):
            hint = f'to keep them apart, write "{written[0]}" and "{written[1]}" in quotes'
        raise error(owners[again].span, f"`{labels[again]}` is already a label of `{axis.name}`", hint)
    return labelled(axis, labels, line.span)


def _with_ranges(axis: Axis, items: Sequence[s.Node], evaluator: Evaluator) -> Axis:
    """Its labels are the ends, until other values are named or listed."""
    found: list[tuple[Fraction, Fraction, s.Node]] = []
    for item in items:
        if isinstance(item, s.Interval):
            low, high = evaluator.number(item.low), evaluator.number(item.high)
            if low >= high:
                hint = "swap its ends" if low > high else "write a single value on its own"
                raise error(item.span, "a continuous range must end above where it starts", hint)
            found.append((low, high, item))
        elif isinstance(item, s.Word | s.Text):
            hint = f"for a parameter's value, write `({item.span.text})`; a word needs an axis of its own"
            raise error(item.span, "beside a continuous range, every label is a number", hint)
        else:
            numbers = numbers_of(item, evaluator.number, ceilings.PARTS_OF_A_RANGE, len(found)).fractions()
            found += [(number, number, item) for number in numbers]
    found.sort(key=lambda interval: interval[:2])
    for (low, high, _), (start, end, item) in pairwise(found):
        if start < high or (start == high and (low == high or start == end)):
            raise error(item.span, f"`{axis.name}` already takes the value {shown(start)}")
    ends = sorted({end for low, high, _ in found for end in (low, high)})
    return replace(
        axis,
        labels=tuple(map(numerals.exact, ends)),
        values=Rationals.of(ends, items[0].span),
        ranges=tuple((low, high) for low, high, _ in found),
        named=frozenset(numerals.exact(low) for low, high, _ in found if low == high),
    )


def has_missing_bin(line: s.AxisLine) -> bool:
    return line.items is not None and _is_word(line.items[-1], MISSING)


def binned(axis: Axis, edges: Rationals, line: s.AxisLine) -> Axis:
    """Listed edges have been counted as labels. Those from the data cost no more than its rows."""
    ceilings.POINTS.check(len(edges) + 1, line.span)
    return replace(axis, labels=BinLabels(edges, missing=has_missing_bin(line)), edges=edges)


def _edges(items: Sequence[s.Node], line: s.AxisLine, evaluator: Evaluator) -> Rationals:
    if not items:
        raise error(line.span, "bins need an edge", "list the edges before `missing`")
    parts: list[Rationals] = []
    count = 0
    for item in items:
        if any(
            _is_word(item, word) and word not in evaluator.names.defined
            for word in (MISSING, *s.BINS_FROM_DATA)
        ):
            hint = "write `bins EDGES, missing` or `bins distinct, missing`"
            raise error(item.span, f"`{item.span.text}` cannot stand here", hint)
        part = numbers_of(item, evaluator.number, ceilings.LABELS, count)
        if part[0] > part[-1] or (parts and part[0] <= parts[-1][-1]):
            raise error(item.span, "each edge must be above the one before it")
        parts.append(part)
        count += len(part)
    return joined(parts, line.span)


def _is_word(node: s.Node, text: str) -> bool:
    return isinstance(node, s.Word) and node.text == text
