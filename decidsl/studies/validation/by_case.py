"""The spec's task with a point of X for each case, so that each case can have a decision of its own."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from decidsl.base.diagnostics import Source, Span, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.sheet import Sheet
from decidsl.language.compiler import Compiled, Inputs
from decidsl.language.lower.declarations import declare
from decidsl.language.lower.membership import by_membership
from decidsl.language.lower.task import lower
from decidsl.language.resolve.names import Names
from decidsl.language.resolve.resolver import resolve
from decidsl.language.resolve.statements import heading_of
from decidsl.language.syntax import tree as s
from decidsl.model.rationals import Indices
from decidsl.model.task import Task
from decidsl.studies.validation.cases import File

_HINT = 'give a row for each case: `samples p(... | ...) from "FILE"`'


@frozen(eq=False)
class ByCase:
    task: Task
    rows: Indices  # for each case
    points: Indices
    strata: Indices  # the same for cases with the same labels on the hidden axes


def counted_lines(compiled: Compiled) -> list[s.SamplesLine]:
    """The statements whose rows are the cases."""
    names = compiled.names
    at = compiled.task.objectives[0].quantity.span
    observations = set(names.of_kind("observations"))
    lines = [line for line in s.of_type(compiled.lines, s.SamplesLine) if observations & _left(line, names)]
    if not lines:
        raise error(at, "there are no cases to hold out, since the spec counts no samples", _HINT)
    counted = frozenset().union(*(_left(line, names) for line in lines))
    for table in s.of_type(compiled.lines, s.TableLine):
        if table.head.name.text == "p" and counted & _left(table, names):
            raise error(table.span, "a table has no cases to hold out", _HINT)
    return lines


def scoring_lines(compiled: Compiled) -> list[s.Node]:
    """The spec without the shape of its rule, and with each case's observations counted together."""
    names = compiled.names
    counted = counted_lines(compiled)
    lines = [line for line in compiled.lines if not isinstance(line, s.TrendLine | s.ShapeLine)]
    if len({_left(line, names) for line in counted}) > 1:
        lines = [line for line in lines if line not in counted] + [joint := _joint(counted, names)]
        counted = [joint]
    for line in counted:
        heading = heading_of(line.head, names)
        if lacking := sorted(set(names.of_kind("observations")).difference(heading.axes, heading.pinned)):
            raise error(line.span, f"no rule can be tried on these cases, which lack {names.listed(lacking)}")
    return lines


def by_case(
    source: Source,
    lines: Sequence[s.Node],
    inputs: Inputs,
    files: Sequence[File],
    data: Mapping[Hashable, Sheet],
) -> ByCase:
    spec = resolve(source, lines)
    evaluator, sources = declare(spec, replace(inputs, data={**inputs.data, **data}, by_case=True))
    task = lower(spec.with_labels(evaluator.names), evaluator, sources, {})[0]
    if task.decisions.sets and not task.decisions.sets.is_listed:
        task = by_membership(task, task.decisions.sets)
    names = evaluator.names
    observations = names.held(names.of_kind("observations"))
    rows = []
    points = []
    strata = []
    for part, (line, cases) in enumerate(sources.in_cells.items()):
        heading = heading_of(line.head, names)
        found = {number: cases.positions(axis) for number, axis in names.held(heading.axes).items()}
        seen = [found[n] if n in found else np.full(len(cases), heading.pinned[n]) for n in observations]
        points.append(np.ravel_multi_index(seen, task.measures.shape[bool(task.sets) :]))
        rows.append(next(file for file in files if line.file.key in file.names).numbers(cases.sheet))
        labelling = np.zeros(len(cases), dtype=np.int64)
        for number in sorted(found.keys() - observations.keys()):
            labelling = labelling * len(names.axes[number]) + found[number]
        strata.append(labelling * len(sources.in_cells) + part)
    return ByCase(task, *map(np.concatenate, (rows, points, strata)))


def _left(line: s.DataLine, names: Names) -> frozenset[int]:
    return frozenset(names.distinct_axes(line.head.axes))


def _joint(lines: Sequence[s.SamplesLine], names: Names) -> s.SamplesLine:
    """One `samples` statement for all the observations, since a rule is tried on them as they came."""
    first = lines[0]
    headings = [heading_of(line.head, names) for line in lines]

    def rows(line: s.SamplesLine) -> tuple[Hashable, ...]:
        return line.file.key, *(node.span.text if node else None for node in (line.where, line.weight))

    for line, heading in zip(lines, headings, strict=True):
        if heading.pinned or rows(line) != rows(first):
            both = listed([f"`{line.head.span.text}`" for line in lines])
            hint = "a case needs all its observations: use one file, `where` and `weight`, and fix no label"
            raise error(line.span, f"{both} do not count the same rows", hint)
    left = sorted({axis for heading in headings for axis in heading.left})
    free = sorted({axis for heading in headings for axis in heading.free}.difference(left))

    def word(number: int, span: Span = first.head.span) -> s.Word:
        return s.Word(span, names.axes[number].name)

    head = replace(first.head, axes=tuple(map(word, left)), givens=tuple((None, word(n)) for n in free))
    missing = tuple(clause for line in lines for clause in line.missing)
    values = {amount.name.text: amount for line in lines for amount in line.values}
    return replace(first, head=head, missing=missing, values=tuple(values.values()))
