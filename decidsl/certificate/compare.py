"""Whether a certificate's task is a spec's task: the same in meaning, whatever its names and order."""

import math
from collections.abc import Hashable, Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.certificate.ranges import FunctionReader
from decidsl.certificate.writer import Record
from decidsl.checker import Checked, Limit, Tables, Task, Term, point_text, read_tables, read_task


def difference(checked: Checked, record: Record) -> str | None:
    """The first way in which the certificate's task departs from the spec's, which `record` holds."""
    theirs, ours = checked.task, read_task(record)
    if ours.randomized and not theirs.randomized:
        return "the spec allows lots, and the certificate is about partitions only"
    if found := _axes_differ(theirs, ours):
        return found
    tables, meanings = read_tables(record, ours), _Meanings()
    their_tables, our_tables = meanings.tables(checked.tables), meanings.tables(tables)
    their_costs, their_limits = meanings.terms(theirs, their_tables)
    our_costs, our_limits = meanings.terms(ours, our_tables)
    if (their_costs, set(their_limits)) == (our_costs, set(our_limits)) and _goals(theirs) == _goals(ours):
        # No term rests on such a table, but a rule's weights could.
        extra = [
            name for name, own in zip(theirs.measures, their_tables, strict=True) if own not in our_tables
        ]
        return (
            f"the certificate has a table that the spec has not: p(x | {extra[0]})"
            if extra and ours.shape
            else None
        )
    for m, table in enumerate(our_tables):
        if table not in their_tables:
            return _cell_differs(checked, ours, tables, m)
    if len(their_costs) != len(our_costs):
        return f"the certificate has {len(their_costs)} objectives, and the spec has {len(our_costs)}"
    for their_cost, our_cost, goal, our in zip(
        their_costs, our_costs, _goals(theirs), ours.objectives, strict=True
    ):
        if their_cost != our_cost or goal != our.goal:
            return f"the certificate's objective is not `{our.goal} {our.name}`"
    spare = [limit for limit, own in zip(theirs.limits, their_limits, strict=True) if own not in our_limits]
    for limit, meaning, written in zip(ours.limits, our_limits, record["limits"], strict=True):
        if meaning not in their_limits:
            return _limit_differs(limit, written["line"], spare)
    return f"the certificate has a limit that the spec has not: `{spare[0].name}`"


def same_terms(*sides: tuple[Task, Tables, list[str]]) -> bool:
    """Whether the tasks mean the same, if measures are alike only where their tables and their texts are."""
    meanings, found = _Meanings(), []
    for task, tables, texts in sides:
        costs, limits = meanings.terms(task, list(zip(meanings.tables(tables), texts, strict=True)))
        found.append((costs, set(limits)))
    return all(own == found[0] for own in found)


def _goals(task: Task) -> list[str]:
    return [objective.goal for objective in task.objectives]


def _axes_differ(theirs: Task, ours: Task) -> str | None:
    names = list(ours.axes)
    if list(theirs.axes) != names:
        return f"the observations are {_each(listed(list(theirs.axes)), listed(names))}"
    pairs = [(f"`{name}`", theirs.axes[name], ours.axes[name]) for name in names]
    for name, a, b in [*pairs, ("the decisions", theirs.decisions, ours.decisions)]:
        if len(a) != len(b):
            return f"the number of labels for {name} is {_each(len(a), len(b))}"
        for their_label, our_label in zip(a, b, strict=True):
            if their_label != our_label:
                return f"a label for {name} is {_each(f'`{their_label}`', f'`{our_label}`')}"
    for axis, increasing in sorted({*theirs.order} ^ {*ours.order}):
        side = "spec" if (axis, increasing) in ours.order else "certificate"
        trend = "increasing" if increasing else "decreasing"
        return f"only the {side} has the decision {trend} in `{names[axis]}`"
    if theirs.plan != ours.plan:
        return "they differ in what a plan may observe"
    return None if theirs.shape == ours.shape else "they differ in the shape of the rule"


def _cell_differs(checked: Checked, ours: Task, tables: Tables, m: int) -> str:
    name = ours.measures[m]
    if name not in checked.task.measures:
        return f"the certificate has no table like the spec's p(x | {name})"
    other = checked.task.measures.index(name)
    their_total, our_total = checked.tables.totals[other], tables.totals[m]
    cells = list(zip(checked.tables.values[other], tables.values[m], strict=True))
    # One changed cell shifts the total and so every probability; the largest shift finds it.
    point = max(range(len(cells)), key=lambda x: abs(cells[x][0] * our_total - cells[x][1] * their_total))
    a, b = Fraction(cells[point][0], their_total), Fraction(cells[point][1], our_total)
    return f"p({point_text(ours, point)} | {name}) is {_contrast(a, b)}"


def _limit_differs(limit: Limit, line: int, spare: list[Limit]) -> str:
    title = f"the limit `{limit.name}` on line {line}"
    for other in spare:
        if other.name == limit.name:
            if other.bound != limit.bound:
                return f"{title} is {_contrast(other.bound, limit.bound)}"
            return f"{title} has other terms in the certificate"
    return f"the certificate lacks {title}"


def _contrast(theirs: Fraction, ours: Fraction) -> str:
    digits = numerals.apart(theirs, ours)
    return _each(numerals.figure(theirs, digits), numerals.figure(ours, digits))


def _each(theirs: object, ours: object) -> str:
    return f"{theirs} in the certificate, and {ours} in the spec"


class _Meanings:
    """Numbers tables and terms, so that those with the same meaning get the same number."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def tables(self, tables: Tables) -> list[int]:
        units = (math.gcd(table[-1], *table) for table in tables.values)
        return [
            self._number(tuple(n // unit for n in table))
            for table, unit in zip(tables.values, units, strict=True)
        ]

    def terms(self, task: Task, tables: Sequence[Hashable]) -> tuple[list[int], list[int]]:
        maxima: list[int] = []

        def meaning(term: Term) -> int:
            rows: dict[Hashable, list[Fraction]] = {}
            for (m, d), weight in term.rates.items():
                if tables[m] not in rows:
                    rows[tables[m]] = [Fraction(0)] * task.outcomes
                rows[tables[m]][d] += weight
            inner: dict[int, Fraction] = {}
            for j, weight in term.maxima.items():
                inner[maxima[j]] = inner.get(maxima[j], 0) + weight
            rates = {(m, d, w - row[0]) for m, row in rows.items() for d, w in enumerate(row) if w != row[0]}
            constant = term.constant + sum(row[0] for row in rows.values())
            return self._number(
                (constant, frozenset(rates), frozenset(pair for pair in inner.items() if pair[1]))
            )

        functions = FunctionReader(task.ranges)
        ranges = {j: functions.meaning(own) for j, own in task.ranges.maxima.items()}
        maxima.extend(
            self._number((frozenset(map(meaning, pieces)), ranges.get(j)))
            for j, pieces in enumerate(task.maxima)
        )
        costs = [self._number((meaning(o.cost), o.given and meaning(o.given))) for o in task.objectives]
        return costs, [meaning(each.excess) for each in task.limits]

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
