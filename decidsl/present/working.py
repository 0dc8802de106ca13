"""The working as sections of sentences and tables, for the terminal and the report."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from operator import mul

import numpy as np

from decidsl.base.diagnostics import counted, printable
from decidsl.base.frozen import frozen
from decidsl.explain.plans.thresholds import thresholds_of
from decidsl.explain.working import ROWS, Working, working_of
from decidsl.explain.working.flows import net_flow
from decidsl.explain.working.programs import Dual, costs_at, likelihoods
from decidsl.explain.working.ranking import Ranking, Ratios, basis_at
from decidsl.explain.working.thresholds import Thresholds
from decidsl.model.answer import Answer
from decidsl.model.expression import evaluate, terms_within, value_of
from decidsl.model.policy import plan_policy
from decidsl.model.rationals import Indices
from decidsl.model.runs import Run, run_text
from decidsl.model.spaces import Form
from decidsl.model.strategy import Lot, Strategy
from decidsl.model.task import Task
from decidsl.present.plans import MOST_LOOKS, thresholds_table
from decidsl.present.programs import Formulas, Programs
from decidsl.present.sentences import working as words
from decidsl.present.sentences.continuous import no_working
from decidsl.present.sentences.ranges import listed_text
from decidsl.present.sentences.ratio import ratio_working
from decidsl.present.sentences.thresholds import NO_PLAN, NO_THRESHOLDS, THRESHOLDS
from decidsl.present.sentences.wording import measure_texts
from decidsl.present.sentences.working import column, neighbour, numeral, point_text
from decidsl.present.tables import Table
from decidsl.present.text import table_text, wrapped

_MOST_MEASURES, _MOST_DECISIONS, _MOST_QUANTITIES = 8, 8, 4  # columns of each kind
_WIDTH = 100
_NARROW = 12  # in a wider table, a heading takes several lines of about this length
_UNBROKEN = re.compile(r"\([^()]{0,24}\)|[<>]?= ")  # in a heading

Column = tuple[str, list[str]]  # a heading and its cells
Block = str | Table  # a sentence that starts with two spaces is an item of the one before


@frozen
class Section:
    title: str  # empty for the opening
    blocks: tuple[Block, ...]


def working_sections(task: Task, answer: Answer) -> list[Section]:
    if task.plans:
        return [Section("", _of_plan(task, answer))]
    if reason := _why_no_working(task):
        return [Section("", (reason,))]
    if any(objective.ratio for objective in task.objectives):
        return [Section("", tuple(map(printable, ratio_working(task, answer))))]
    if (working := working_of(task, answer)) is None:
        return [Section("", (words.NOTHING,))]
    sections = [
        Section(title, tuple(map(_printable, blocks))) for title, blocks in _parts(task, answer, working)
    ]
    rounded = any("≈" in str(block) for section in sections for block in section.blocks)
    listed = [f"This is worked at the {listed_text(task)} that solving ended with."] * bool(task.ranged)
    opening = (*listed, *words.opening(task, answer), *[words.ROUNDED] * rounded)
    return [Section("", opening), *sections] if opening else sections


def _why_no_working(task: Task) -> str | None:
    """The sentence for a task that is not worked by hand, or None if it is."""
    if task.continuous:
        return no_working(task)
    reasons = {
        words.SETS: task.sets,
        words.FORM: isinstance(task.shape, Form),
        words.BY_GROUP: task.order.cells,
        words.ROUGH: task.rough,
        words.ON_STRATEGY: len(task.likelihoods_in_use) < len(task.measures_in_use),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _of_plan(task: Task, answer: Answer) -> tuple[Block, ...]:
    if answer.plan is None:
        return (NO_PLAN,)
    policy = plan_policy(task, answer.plan)
    if (thresholds := thresholds_of(task, answer.plan, policy, answer.rates)) is None:
        return (NO_THRESHOLDS,)
    return THRESHOLDS, thresholds_table(task, policy, thresholds, MOST_LOOKS)


def working_text(task: Task, answer: Answer) -> str:
    parts = [words.TITLE]
    number = 0
    for section in working_sections(task, answer):
        if section.title:
            number += 1
            parts.append(f"{number}. {section.title}")
        for before, block in zip((None, *section.blocks), section.blocks, strict=False):
            if isinstance(block, Table):
                parts.append(_table_text(block))
            elif isinstance(before, str):
                parts[-1] += f"\n{wrapped(block)}"
            else:
                parts.append(wrapped(block))
    return "\n\n".join(parts)


def _parts(task: Task, answer: Answer, working: Working) -> Iterator[tuple[str, Iterable[Block]]]:
    dual = working.dual
    programs = Programs(task, working)
    if working.ratios:
        yield words.RATIOS, _ratios(task, working, working.ratios)
    elif task.measures_in_use:
        yield words.LIKELIHOODS, [words.no_ratio(task, working), _likelihoods(task, working)]
    if working.thresholds:
        yield words.THRESHOLDS, _thresholds(task, working, working.thresholds)
    elif working.ratios:
        yield words.THRESHOLDS, [words.no_thresholds(task)]
    yield words.PRIMAL, [*words.primal_sentences(task, working), programs.primal()]
    title = words.FARKAS if dual and dual.farkas else words.DUAL
    yield title, [*words.dual_sentences(task, working), programs.dual()]
    if dual is None:
        yield words.SOLUTIONS, [words.unsolved(task)]
        return
    yield words.SOLUTIONS, _solutions(task, working, dual, programs)
    if working.closed and working.primal:
        slacks = [programs.slackness(working.primal, dual)] if working.program.rows else []
        yield words.SLACKNESS, [*words.slackness_sentences(task, working), *slacks]
    if not task.randomized and not dual.farkas:
        returned = working.returned
        gap = list[Block]()
        if returned and dual.unused(returned):
            gap.append(programs.slackness(returned, dual))
        yield words.PARTITION, [*words.partition_sentences(task, answer, working, dual), *gap]


def _ratios(task: Task, working: Working, ratios: Ratios) -> Iterator[Block]:
    for group in ratios.groups:
        yield from words.ratio_sentences(task, ratios, group)
        if not len(places := np.flatnonzero(np.isin(group.points, working.points))):
            continue
        places = places[np.argsort(group.points[places])] if task.order else places
        values = basis_at(task, group, group.points[places])
        columns = [_points(task, group.points[places])]
        columns += zip(words.basis_names(task, group), map(column, zip(*values, strict=True)), strict=True)
        if len(group.basis) == 2 and not group.signed:
            finite = [top / bottom for top, bottom in values if bottom]
            texts = (words.decimal(ratio, neighbour(ratio, finite)) for ratio in finite)
            columns.append(("ratio", [next(texts) if bottom else "∞" for _, bottom in values]))
            if any(
                fractions := [words.short_fraction(top / bottom) if bottom else "" for top, bottom in values]
            ):
                columns.append(("exactly", fractions))
        columns.append(("rank", [f"{rank + 1:,}" for rank in group.ranks[places].tolist()]))
        yield _table(columns, [words.excerpt_caption(len(places), len(group.points))])
    alone = ({m for vector in group.basis if len(vector) == 1 for m in vector} for group in ratios.groups)
    if any(measures != set(task.measures_in_use) for measures in alone):
        yield from (words.IN_TERMS, _likelihoods(task, working))


def _likelihoods(task: Task, working: Working) -> Table:
    used = task.measures_in_use
    weighed = working.dual.bayesian.weights if working.dual else {}
    shown = sorted(sorted(used, key=lambda m: m not in weighed)[:_MOST_MEASURES])
    names = measure_texts(task, used)
    values = likelihoods(task, shown, working.points)
    columns = [
        _points(task, working.points),
        *((names[m], column([value[m] for value in values])) for m in shown),
    ]
    cuts = [words.excerpt_caption(len(values), task.measures.points)]
    cuts.append(f"{len(shown)} of {counted(len(used), 'distribution')}" if len(shown) < len(used) else "")
    return _table(columns, cuts)


def _thresholds(task: Task, working: Working, thresholds: Thresholds) -> Iterator[Block]:
    shown = thresholds.shown
    labels = task.decisions.labels
    cells = _rates_in_use(task)
    breaks = [sum(place in candidate.broken for candidate in shown) for place in range(len(task.limits))]
    chosen = sorted(sorted(range(len(breaks)), key=lambda place: -breaks[place])[:_MOST_QUANTITIES])
    limits = [task.limits[place] for place in chosen]
    axes = working.ratios.axes if working.ratios else ()

    columns: list[Column] = []
    for place, group in enumerate(thresholds.groups):
        where = f" where {words.group_text(task, axes, group)}" if axes and group.basis else ""
        ends = [(0, *candidate.cuts[place], group.count) for candidate in shown]
        for turn, d in enumerate(group.decisions):
            runs = [_run(task, group, *end[turn : turn + 2]) for end in ends]
            columns.append((f"decide {labels[d]}{where}", runs))
    for m, d in cells:
        name = f"R({labels[d]} | {task.measures.each[m].name or 'nothing'})"
        columns.append((name, column([candidate.rates[m][d] for candidate in shown])))
    for limit in limits:
        values = [evaluate(limit.quantity.expression, candidate.rates) for candidate in shown]
        bounds = [value_of(limit.bound, candidate.rates) for candidate in shown]
        if limit.bound.is_constant:
            columns.append(
                (f"{limit.quantity.title} {limit.operator} {numeral(bounds[0])}", column(values, bounds))
            )
        else:
            columns += [
                (limit.quantity.title, column(values, bounds)),
                (f"{limit.operator} bound", column(bounds)),
            ]
    for place, goal in enumerate(task.objectives):
        reached = [goal.sign * candidate.costs[place] for candidate in shown]
        columns.append(
            (goal.quantity.title, column(reached, [neighbour(value, reached) for value in reached]))
        )
    verdicts = [
        ", ".join(
            ["broken" if candidate.broken else "kept"] * bool(limits)
            + ["best"] * (candidate is thresholds.best)
        )
        for candidate in shown
    ]
    columns.append(("verdict", verdicts))
    notes = [f"the {'values' if task.order else 'ranks'} that get each decision"]
    notes.append(words.excerpt_caption(len(shown), thresholds.count, "row"))
    notes.append(f"{len(limits)} of {counted(len(breaks), 'limit')}" if len(limits) < len(breaks) else "")
    yield from words.threshold_opening(task, thresholds, rates=bool(cells))
    yield _table(columns, notes)
    yield from words.threshold_sentences(task, working, thresholds)


def _rates_in_use(task: Task) -> list[tuple[int, int]]:
    """The measure and decision of each rate that the quantities are made of, if those are few."""
    quantities = [objective.quantity.expression for objective in task.objectives]
    quantities += [limit.quantity.expression for limit in task.limits]
    plain = (
        quantity
        for quantity in quantities
        if not quantity.constant and not quantity.parts and len(quantity.weights) == 1
    )
    alone = {(m, row.index(1)) for term in plain for m, row in term.weights.items() if sum(row) == 1 in row}
    terms = terms_within(quantities)
    cells = {(m, d) for term in terms for m, row in term.weights.items() for d, w in enumerate(row) if w}
    return sorted(cells - alone) if len(cells - alone) + len(quantities) <= _MOST_QUANTITIES + 1 else []


def _run(task: Task, group: Ranking, start: int, stop: int) -> str:
    if start == stop:
        return "none"
    if not group.basis:
        low, high = sorted(group.points[[start, stop - 1]].tolist())
        return run_text(Run(task.observations[task.order.trends[0].axis], low, high + 1))
    return f"{stop:,}" if stop - start == 1 else f"{start + 1:,}..{stop:,}"


def _solutions(task: Task, working: Working, dual: Dual, programs: Programs) -> Iterator[Block]:
    yield words.multipliers_sentence(list(zip(programs.symbols, dual.multipliers, strict=True)), ROWS)
    yield programs.costs(dual)
    flows = dual.flows.at(working.points) if dual.flows else {}
    if dual.flows:
        yield words.flows_sentence(complete=len(working.points) == task.measures.points, some=bool(flows))
    if flows:
        arcs = [
            (point_text(task, a), point_text(task, b), task.decisions.labels[level], numeral(flow))
            for (a, b, level), flow in flows.items()
        ]
        cut = f"the first {4 * ROWS} of {len(arcs):,}" if len(arcs) > 4 * ROWS else ""
        yield Table(("x", "y", "d", "f(x, y, d)"), tuple(arcs[: 4 * ROWS]), cut)
    points = working.points.tolist()
    costs = [
        [cost + net_flow(flows, point, d) for d, cost in enumerate(point_costs)]
        for point, point_costs in zip(points, costs_at(task, dual.bayesian, working.points), strict=True)
    ]
    yield words.costs_sentence(working, dual)
    yield _costs(task, working, dict(zip(points, costs, strict=True)))
    if working.primal and working.program.maxima:
        values = [(name, working.primal.epigraphs[maximum]) for maximum, name in programs.epigraphs.items()]
        yield words.epigraphs_sentence(values, ROWS)
    yield from words.value_sentences(task, working, dual)


def _costs(task: Task, working: Working, costs: dict[int, list[Fraction]]) -> Table:
    """The table of Bayesian costs at each point, in the order of the ranks if there are any."""
    labels = task.decisions.labels
    primal = working.primal
    rival = None if working.returned is primal else working.returned
    wins = [
        sum(point_costs[d] == min(point_costs) for point_costs in costs.values()) for d in range(len(labels))
    ]
    shown = sorted(sorted(range(len(labels)), key=lambda d: -wins[d])[:_MOST_DECISIONS])
    groups = working.ratios.groups if working.ratios and not task.order else ()
    ranked = [point for g in groups for point in g.points[np.isin(g.points, working.points)].tolist()]
    points = np.array(list(dict.fromkeys([*ranked, *costs])))
    rows = [costs[point] for point in points.tolist()]
    columns = [_points(task, points)]
    columns += [
        (f"c(x, {labels[d]})", [numeral(row[d], neighbour(row[d], row)) for row in rows]) for d in shown
    ]
    columns.append(("t(x)", [numeral(min(row), neighbour(min(row), row)) for row in rows]))
    if primal:
        columns.append(("q", [_lot(task, lot) for lot in _lots(primal.strategy, points)]))
    if rival:
        lots = _lots(rival.strategy, points)
        above = (sum(map(mul, lot, row)) - min(row) for lot, row in zip(lots, rows, strict=True))
        columns.append(("returned" if task.randomized else "partition", [_lot(task, lot) for lot in lots]))
        columns.append(("above t(x)", list(map(numeral, above))))
    cuts = [words.excerpt_caption(len(rows), task.measures.points)]
    cuts.append(f"{len(shown)} of {len(labels):,} decisions" if len(shown) < len(labels) else "")
    return _table(columns, cuts)


def _lots(strategy: Strategy, points: Indices) -> list[Lot]:
    return [strategy.lot(choice) for choice in strategy.choice[points].tolist()]


def _lot(task: Task, lot: Lot) -> str:
    pairs = zip(task.decisions.labels, lot, strict=True)
    return ", ".join(label if share == 1 else f"{label}: {numeral(share)}" for label, share in pairs if share)


def _points(task: Task, points: Indices) -> Column:
    names = ", ".join(axis.name for axis in task.observations)
    return names, [point_text(task, point) for point in points.tolist()]


def _table(columns: Sequence[Column], notes: Iterable[str]) -> Table:
    header, cells = zip(*columns, strict=True)
    return Table(header, tuple(zip(*cells, strict=True)), "; ".join(filter(None, notes)))


def _printable(block: Block) -> Block:
    if isinstance(block, str):
        return printable(block)
    header, *rows = (tuple(map(printable, row)) for row in (block.header, *block.rows))
    return replace(block, header=header, rows=tuple(rows), caption=printable(block.caption))


def _table_text(table: Table) -> str:
    if isinstance(table, Formulas):
        return table_text(Table(table.rows[0], table.rows[1:], table.caption))
    text = table_text(table)
    if max(map(len, text.splitlines())) <= _WIDTH:
        return text
    header = []
    for heading, *cells in zip(table.header, *table.rows, strict=True):
        glued = _UNBROKEN.sub(lambda match: match[0].replace(" ", "\0").replace("|\0", "| "), heading)
        lines = textwrap.fill(
            glued, max(_NARROW, *map(len, cells)), break_long_words=False, break_on_hyphens=False
        )
        header.append(lines.replace("\0", " "))
    return table_text(replace(table, header=tuple(header)))
