"""One statement to one part of a distribution, or to a table of values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Place, Span, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.layouts import Table, check_running_totals, check_totals, fill
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.sources import Sources
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Names
from decidsl.language.resolve.statements import Heading, heading_of, prior_positions, without_decisions
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.provenance import RoundedFamily, Sample
from decidsl.model.rationals import (
    Indices,
    Integers,
    bits,
    common_denominator,
    fit,
    times,
    total,
)

if TYPE_CHECKING:
    from decidsl.data.tally import Cases

_SLACK = 10**9  # a sum may miss 1 by one part in this many, as when thirds are typed to ten digits
_COUNTABLE = 53  # bits; a larger count is a weight, not a number of cases


@frozen(eq=False)
class Part:
    """Weights that are yet to be divided by their total, for each labelling right of the bar."""

    heading: Heading
    weights: Integers
    held_out: Integers | None = None  # if the weights count cases: how many more were kept back
    rounded: tuple[RoundedFamily, ...] = ()
    notes: tuple[str, ...] = ()
    gapless: frozenset[int] = frozenset()  # the axes to which it gives no value between two labels
    may_lack: bool = False  # whether a total may be 0


def value_table(line: s.TableLine, names: Names, sources: Sources) -> Value:
    heading = heading_of(line.head, names)
    table = fill(sources.layout(line), [names.axes[number] for number in heading.left], counts=False)
    numerators = placed(table.numbers.numerators, heading.left, names)
    return Value(numerators, table.numbers.denominator, frozenset(heading.left))


def table_part(line: s.TableLine, names: Names, sources: Sources) -> Part:
    heading = heading_of(line.head, names)
    table = fill(sources.layout(line), [names.axes[number] for number in heading.axes], counts=line.counts)
    weights, origins = (placed(a, heading.axes, names) for a in (table.numbers.numerators, table.origins))
    if weights.min() < 0:
        noun = "count" if line.counts else "probability"
        raise error(table.place(int(origins[weights < 0].min())), f"a {noun} cannot be negative")
    for dimension, axis in enumerate(names.axes[number] for number in heading.axes):
        if line.counts and axis.name in sources.layout(line).files:  # its labels come from the data
            check_totals(table, dimension, axis)
    if len(heading.left) == 1:
        check_running_totals(table, names.axes[heading.left[0]], line.counts)
    if not line.counts:
        check_sums(Value(weights, table.numbers.denominator), heading, names, table, origins)
        return Part(heading, weights)
    whole = weights if table.numbers.denominator == 1 else weights.astype(object) // table.numbers.denominator
    if bits(whole) > _COUNTABLE or (times(whole, table.numbers.denominator) != weights).any():
        return require_cases(Part(heading, weights), names, "the counts")
    weights = fit(whole)
    held_out = sources.inputs.held_out.get(line.span.start, np.zeros_like(weights))
    return require_cases(Part(heading, weights - held_out, held_out), names, "the counts")


def samples_part(line: s.SamplesLine, heading: Heading, names: Names, sources: Sources) -> Part:
    cases = cases_of(line, heading, names, sources)
    held = _counted_axes(line, heading.axes, names, sources)
    ceilings.CELLS.check(math.prod(map(len, held.values())), line.span)
    weight = line.weight.text if line.weight else None
    weights, held_out = (placed(sums, list(held), names) for sums in cases.count(list(held.values()), weight))
    part = Part(heading, weights, None if weight else held_out)
    if sources.inputs.new_cases is not None:  # a batch need not have a case of every label
        return replace(part, may_lack=True)
    if line in sources.in_cells and not names.merged.isdisjoint(heading.free):
        return part  # the network checks that each group has cases
    return require_cases(part, names, f"`{cases.sheet.name}`")


def cases_of(line: s.SamplesLine, heading: Heading, names: Names, sources: Sources) -> "Cases":
    """The rows that the statement counts."""
    if line in sources.in_cells:
        return sources.in_cells[line]
    new = sources.inputs.new_cases is not None
    cases = sources.new_cases(line, {axis.name: axis for axis in names.axes}) if new else sources.cases(line)
    for number, position in heading.pinned.items():
        axis = names.axes[number]
        if new:
            cases = cases.only(cases.positions(axis) == position)
        elif cases.sheet.find(axis.column) is not None and (other := cases.positions(axis) != position).any():
            case = names.case_text({number: position})
            hint = f"add `where {case}` to leave such rows out, or put `{axis.name}` right of the bar"
            raise error(
                cases.place(int(other.argmax()), axis.column), f"this row is not a case of {case}", hint
            )
    return cases


def _counted_axes(
    line: s.SamplesLine, numbers: Sequence[int], names: Names, sources: Sources
) -> dict[int, Axis]:
    return names.held(numbers) if line in sources.in_cells else {n: names.axes[n] for n in numbers}


def sample_of(line: s.Node, part: Part, names: Names, sources: Sources) -> Sample | None:
    """The cases behind a part, if a promise can split them."""
    heading = part.heading
    sample = Sample(line.span.start, part.weights, heading.left, heading.pinned)
    if isinstance(line, s.SamplesLine):
        axes = _counted_axes(line, sorted(heading.axes), names, sources)
        file, rows, repeats = sources.rows(line, list(axes.values()))
        return replace(sample, file=file, rows=rows, repeats=repeats)
    return None if part.held_out is None else sample


def recounted(parts: Sequence[Part], names: Names, sources: Sources) -> list[Part]:
    """The parts, with those of the observations replaced by one count of the new cases."""
    observations = set(names.of_kind("observations"))
    seen = [part.heading for part in parts if observations.intersection(part.heading.left)]
    if not seen:
        return list(parts)
    left = sorted({axis for heading in seen for axis in heading.left})
    free = sorted({axis for heading in seen for axis in (*heading.free, *heading.pinned)}.difference(left))
    span = seen[0].span
    words = tuple(s.Word(span, names.axes[number].name) for number in left + free)
    line = s.SamplesLine(span, s.Head(span, s.Word(span, "p"), words, ()), s.File(span, ""), None, (), None)
    counted = samples_part(line, Heading(tuple(left), tuple(free), {}, span), names, sources)
    return [*(part for part in parts if part.heading not in seen), counted]


def prior_part(line: s.PriorLine, evaluator: Evaluator) -> Part:
    names = evaluator.names
    number, positions = prior_positions(line, names)
    entries: dict[int, Value] = {}
    for position, (_, node) in zip(positions, line.entries, strict=True):
        entries[position] = value = evaluator.value(node)
        if (negative := value.known({}) < 0).any():
            case = names.for_case(arrays.first_case(negative, value.axes))
            raise error(node.span, f"a probability cannot be negative, and this is{case}")
    if lacking := [label for i, label in enumerate(names.axes[number].labels) if i not in entries]:
        message = f"this prior leaves out {listed([f'`{label}`' for label in lacking[:100]])}"
        raise error(line.span, message, "give each label a probability, with 0 if it never occurs")
    values = [entries[position] for position in sorted(entries)]
    heading = _heading_from(number, values, line.span, names)
    cells = arrays.cells_of([names.grid(number), *(value.numerators for value in values)], line.span)
    common = common_denominator((value.denominator for value in values), cells, line.span)
    shape = np.broadcast_shapes(*{value.numerators.shape for value in values})
    slices = [np.broadcast_to(times(v.numerators, common // v.denominator), shape) for v in values]
    weights = np.concatenate(slices, axis=number)
    check_sums(Value(weights, common), heading, names)
    return Part(heading, weights)


def _heading_from(number: int, values: Sequence[Value], span: Span, names: Names) -> Heading:
    parents = sorted({axis for value in values for axis in value.axes})
    if number in parents:
        raise error(span, f"the distribution of `{names.axes[number].name}` cannot depend on itself")
    return without_decisions(Heading((number,), tuple(parents), {}, span), names)


def placed(array: Integers, numbers: Sequence[int], names: Names) -> Integers:
    """An array over these axes, with a dimension for each axis of the task."""
    lengths = dict(zip(numbers, array.shape, strict=True))
    shape = [lengths.get(number, 1) for number in range(len(names.axes))]
    return np.ascontiguousarray(array.transpose(np.argsort(numbers))).reshape(shape)


def check_sums(
    value: Value, heading: Heading, names: Names, table: Table | None = None, origins: Indices | None = None
) -> None:
    sums = total(value.numerators, heading.left).astype(object)
    off = np.abs(sums - value.denominator) * _SLACK > value.denominator
    if not off.any():
        return
    fixing = arrays.first_case(off, heading.free)
    found = Fraction(arrays.at(sums, fixing).item(), value.denominator)
    at: Span | Place = heading.span
    hint = "correct them, or write `counts p(...) { ... }` to have weights divided by their total"
    if table and origins is not None:
        at = table.place(int(arrays.at(origins, fixing).min()))
        hint = "correct them, or write `counts` for `table` to have them divided by their total"
    case = names.for_case({**fixing, **heading.pinned})
    raise error(at, f"the probabilities{case} add up to {numerals.figure(found, 12)}, not 1", hint)


def require_cases(part: Part, names: Names, where: str) -> Part:
    """Returns the part, or raises if it has no cases for some labels right of the bar."""
    heading = part.heading
    empty = total(part.weights, heading.left) == 0
    if not empty.any():
        return part
    fixing = arrays.first_case(empty, heading.free)
    held = part.held_out is not None and arrays.at(part.held_out, fixing).any()
    case = names.for_case({**fixing, **heading.pinned})
    if held:
        raise error(heading.span, f"there are too few cases{case} in {where} to hold some out", "gather more")
    hint = "their distribution would be 0/0: add cases, or leave that label out"
    raise error(heading.span, f"there are no cases{case} in {where}", hint)
