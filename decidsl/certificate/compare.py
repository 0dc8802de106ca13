"""Whether a certificate's task is a spec's task: the same in meaning, whatever its names and order."""

import math
from collections.abc import Hashable
from fractions import Fraction

from decidsl import numerals
from decidsl.certificate.checker import Task, Term, number, read_task
from decidsl.certificate.statement import point_text
from decidsl.certificate.writer import Record
from decidsl.diagnostics import listed


def difference(theirs: Record, checked: Task, ours: Record) -> str | None:
    """The first way in which the certificate's task, `theirs`, departs from the spec's."""
    if ours["randomized"] and not theirs["randomized"]:
        return "the spec allows lots, and the certificate is about partitions only"
    if ours | {"randomized": theirs["randomized"]} == theirs:
        return None
    if found := _axes_differ(theirs, ours):
        return found
    wanted, meanings = read_task(ours), _Meanings()
    their_tables, our_tables = meanings.tables(checked), meanings.tables(wanted)
    for m, table in enumerate(our_tables):
        if table not in their_tables and (found := _cell_differs(theirs, checked, ours, wanted, m)):
            return found
    their_costs, their_limits = meanings.terms(checked, their_tables)
    our_costs, our_limits = meanings.terms(wanted, our_tables)
    if len(their_costs) != len(our_costs):
        return f"the certificate has {len(their_costs)} objectives, and the spec has {len(our_costs)}"
    for their_cost, our_cost, their_goal, goal in zip(
        their_costs, our_costs, theirs["objectives"], ours["objectives"], strict=True
    ):
        if their_cost != our_cost or their_goal["goal"] != goal["goal"]:
            return f"the certificate's objective is not `{goal['goal']} {goal['name']}`"
    spare = [
        limit
        for limit, meaning in zip(theirs["limits"], their_limits, strict=True)
        if meaning not in our_limits
    ]
    for limit, meaning in zip(ours["limits"], our_limits, strict=True):
        if meaning not in their_limits:
            return _limit_differs(limit, spare)
    return f"the certificate has a limit that the spec has not: `{spare[0].get('name')}`" if spare else None


def _axes_differ(theirs: Record, ours: Record) -> str | None:
    their_names, our_names = (
        [str(axis.get("name")) for axis in task["observations"]] for task in (theirs, ours)
    )
    if their_names != our_names:
        return f"the observations are {_each(listed(their_names), listed(our_names))}"
    axes = zip(our_names, theirs["observations"], ours["observations"], strict=True)
    pairs = [(f"`{name}`", a["labels"], b["labels"]) for name, a, b in axes]
    for name, a, b in [*pairs, ("the decisions", theirs["decisions"], ours["decisions"])]:
        if len(a) != len(b):
            return f"the number of labels for {name} is {_each(len(a), len(b))}"
        for their_label, our_label in zip(a, b, strict=True):
            if their_label != our_label:
                return f"a label for {name} is {_each(f'`{their_label}`', f'`{our_label}`')}"
    their_order, our_order = (
        {(int(t["axis"]), t["increasing"]) for t in task["order"]} for task in (theirs, ours)
    )
    for axis, increasing in sorted(their_order ^ our_order):
        side = "spec" if (axis, increasing) in our_order else "certificate"
        trend = "increasing" if increasing else "decreasing"
        return f"only the {side} has the decision {trend} in `{our_names[axis]}`"
    return None


def _cell_differs(theirs: Record, checked: Task, ours: Record, wanted: Task, m: int) -> str | None:
    name, their_names = ours["measures"][m]["name"], [measure["name"] for measure in theirs["measures"]]
    if name not in their_names:
        return f"the certificate has no table like the spec's p(x | {name})"
    other = their_names.index(name)
    their_total, our_total = checked.totals[other], wanted.totals[m]
    cells = list(zip(checked.tables[other], wanted.tables[m], strict=True))
    # One changed cell shifts the total and so every probability; the largest shift finds it.
    point = max(range(len(cells)), key=lambda x: abs(cells[x][0] * our_total - cells[x][1] * their_total))
    a, b = Fraction(cells[point][0], their_total), Fraction(cells[point][1], our_total)
    where = point_text([axis["labels"] for axis in ours["observations"]], point)
    return f"p({where} | {name}) is {_contrast(a, b)}"


def _limit_differs(limit: Record, spare: list[Record]) -> str:
    title = f"the limit `{limit['name']}` on line {limit['line']}"
    for other in spare:
        if other.get("name") == limit["name"]:
            if (a := number(other["bound"])) != (b := number(limit["bound"])):
                return f"{title} is {_contrast(a, b)}"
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

    def tables(self, task: Task) -> list[int]:
        units = (math.gcd(table[-1], *table) for table in task.tables)
        return [
            self._number(tuple(n // unit for n in table))
            for table, unit in zip(task.tables, units, strict=True)
        ]

    def terms(self, task: Task, tables: list[int]) -> tuple[list[int], list[int]]:
        maxima: list[int] = []

        def meaning(term: Term) -> int:
            rows: dict[int, list[Fraction]] = {}
            for (m, d), weight in term.rates.items():
                rows.setdefault(tables[m], [Fraction(0)] * len(task.decisions))[d] += weight
            inner: dict[int, Fraction] = {}
            for j, weight in term.maxima.items():
                inner[maxima[j]] = inner.get(maxima[j], 0) + weight
            rates = {(m, d, w - row[0]) for m, row in rows.items() for d, w in enumerate(row) if w != row[0]}
            constant = term.constant + sum(row[0] for row in rows.values())
            return self._number((constant, frozenset(rates), frozenset(inner.items())))

        maxima.extend(self._number(frozenset(map(meaning, pieces))) for pieces in task.maxima)
        return list(map(meaning, task.costs)), list(map(meaning, task.excesses))

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
