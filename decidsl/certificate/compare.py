"""Whether a certificate's task is a spec's task: the same in meaning, whatever its names and order."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.certificate.ranges import FunctionReader
from decidsl.certificate.writer import Record
from decidsl.checker import Checked, Limit, Tables, Task, Term, point_text, read_tables, read_task

# Two roundings of one probability differ by no more than this, and than that share of it.
ROUNDING, _ROUNDING_SHARE = Fraction(1, 2**61), Fraction(1, 2**30)
_WEIGHT_SHARE = Fraction(1, 2**48)  # the same for a weight, which may be a sum of probabilities


def difference(checked: Checked, record: Record, *, within_rounding: bool) -> str | None:
    """The first way in which the certificate's task departs from the spec's, which `record` holds."""
    theirs = checked.task
    ours = read_task(record)
    if ours.randomized and not theirs.randomized:
        return "the spec allows lots, and the certificate is about partitions only"
    if found := _axes_differ(theirs, ours):
        return found
    tables = read_tables(record, ours)
    meanings = _Meanings(within_rounding)
    their_tables, our_tables = meanings.tables(checked.tables), meanings.tables(tables)
    their_costs, their_limits = meanings.terms(theirs, their_tables)
    our_costs, our_limits = meanings.terms(ours, our_tables)
    if (their_costs, set(their_limits)) == (our_costs, set(our_limits)) and _goals(theirs) == _goals(ours):
        # No term rests on such a table, but a rule's weights could.
        extra = [
            name
            for name, their_table in zip(theirs.measures, their_tables, strict=True)
            if their_table not in our_tables
        ]
        return (
            f"the certificate has a table that the spec has not: p(x | {extra[0]})"
            if extra and ours.shape and not ours.ranges.maxima
            else None
        )
    used = _measures_compared(ours)
    for m, table in enumerate(our_tables):
        if table not in their_tables and m in used:
            return _cell_differs(checked, ours, tables, m)
    if len(their_costs) != len(our_costs):
        return f"the certificate has {len(their_costs)} objectives, and the spec has {len(our_costs)}"
    for their_cost, our_cost, goal, our in zip(
        their_costs, our_costs, _goals(theirs), ours.objectives, strict=True
    ):
        if their_cost != our_cost or goal != our.goal:
            return f"the certificate's objective is not `{our.goal} {our.name}`"
    spare = [
        limit
        for limit, their_limit in zip(theirs.limits, their_limits, strict=True)
        if their_limit not in our_limits
    ]
    for limit, meaning, written in zip(ours.limits, our_limits, record["limits"], strict=True):
        if meaning not in their_limits:
            return _limit_differs(limit, written["line"], spare)
    return f"the certificate has a limit that the spec has not: `{spare[0].name}`"


def same_terms(*sides: tuple[Task, Tables, list[str]], within_rounding: bool) -> bool:
    """Whether the tasks mean the same, if measures are alike only where their tables and their texts are."""
    meanings = _Meanings(within_rounding)
    found = []
    for task, tables, texts in sides:
        costs, limits = meanings.terms(task, list(zip(meanings.tables(tables), texts, strict=True)))
        found.append((costs, set(limits)))
    return all(meaning == found[0] for meaning in found)


def _measures_compared(task: Task) -> set[int]:
    terms = [objective.cost for objective in task.objectives] + [limit.excess for limit in task.limits]
    terms += [objective.given for objective in task.objectives if objective.given]
    terms += [
        piece for j, pieces in enumerate(task.maxima) if j not in task.ranges.maxima for piece in pieces
    ]
    return {m for term in terms for m, _ in term.rates}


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

    def __init__(self, within_rounding: bool) -> None:
        self._within_rounding = within_rounding
        self._numbers: dict[Hashable, int] = {}
        self._tables: list[tuple[tuple[int, ...], int]] = []  # with their totals
        self._weights: list[Fraction] = []  # rising

    def tables(self, tables: Tables) -> list[int]:
        """Takes all the tables of one task."""
        units = (math.gcd(table[-1], *table) for table in tables.values)
        reduced = [tuple(n // unit for n in table) for table, unit in zip(tables.values, units, strict=True)]
        if self._within_rounding:
            reduced = [self._first_alike(table) for table in reduced]
        return list(map(self._number, reduced))

    def _first_alike(self, table: tuple[int, ...]) -> tuple[int, ...]:
        total = sum(table)
        for other, other_total in self._tables:
            pairs = ((a * other_total, b * total) for a, b in zip(table, other, strict=True))
            most = ROUNDING * total * other_total
            if all(abs(a - b) <= min(most, _ROUNDING_SHARE * a) for a, b in pairs):
                return other
        self._tables.append((table, total))
        return table

    def _weight(self, weight: Fraction) -> Fraction:
        """The weight itself, or one met before that it differs from only by rounding."""
        if not self._within_rounding:
            return weight
        place = bisect_left(self._weights, weight)
        for other in self._weights[max(place - 1, 0) : place + 1]:
            if abs(other - weight) <= _WEIGHT_SHARE * abs(weight):
                return other
        self._weights.insert(place, weight)
        return weight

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
            rates = {
                (m, d, self._weight(w - row[0]))
                for m, row in rows.items()
                for d, w in enumerate(row)
                if w != row[0]
            }
            constant = self._weight(term.constant + sum(row[0] for row in rows.values()))
            return self._number(
                (constant, frozenset(rates), frozenset(pair for pair in inner.items() if pair[1]))
            )

        functions = FunctionReader(task.ranges)
        ranges = {j: functions.meaning(covered) for j, covered in task.ranges.maxima.items()}
        # The values at which a range is listed are the solver's choice. The checker ties them to the range.
        maxima.extend(
            self._number(("range", ranges[j]) if j in ranges else frozenset(map(meaning, pieces)))
            for j, pieces in enumerate(task.maxima)
        )
        costs = [self._number((meaning(o.cost), o.given and meaning(o.given))) for o in task.objectives]
        return costs, [meaning(each.excess) for each in task.limits]

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
