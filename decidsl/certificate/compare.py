"""Whether a certificate's task is a spec's task: the same in meaning, whatever its names and order."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from enum import IntEnum
from fractions import Fraction
from functools import cache
from itertools import compress

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.base.frozen import frozen
from decidsl.certificate import distribution_sets
from decidsl.certificate.numbers import Record
from decidsl.certificate.parts import moves_of, order_of, shape_of
from decidsl.certificate.ranges import FunctionReader
from decidsl.checker.measures import Measure
from decidsl.checker.sets.distributions import Distributions
from decidsl.checker.sets.ranges import Range
from decidsl.checker.spaces.cells import Cells
from decidsl.checker.style import point_text
from decidsl.checker.task import Task
from decidsl.checker.terms import Limit, Term

# Two roundings of one probability differ by no more than this, and agree in so many leading bits.
ROUNDING = Fraction(1, 2**61)
_SHARE_BITS = 30
_WEIGHT_SHARE = Fraction(1, 2**48)  # the same for a weight, which may be a sum of probabilities


class Allowance(IntEnum):
    """What an earlier version may have rounded in another way. A limit's bound is never rounded."""

    NOTHING = 0
    TABLES = 1
    WEIGHTS = 2  # too, which may be a rounded prior


def difference(theirs: Task, ours: Task, record: Record, *, allowance: Allowance) -> str | None:
    """The first way in which the certificate's task departs from the spec's, which was read from `record`."""
    if ours.space.randomized and not theirs.space.randomized:
        return "the spec allows randomized strategies, and the certificate is about deterministic ones only"
    if found := _axes_differ(theirs, ours):
        return found
    meanings = _Meanings(allowance)
    their_tables = meanings.tables(theirs)
    our_tables = meanings.tables(ours)
    their_costs, their_limits = meanings.terms(theirs, their_tables)
    our_costs, our_limits = meanings.terms(ours, our_tables)
    if (their_costs, set(their_limits)) == (our_costs, set(our_limits)) and _goals(theirs) == _goals(ours):
        # No term rests on such a table, but a rule's weights could.
        extra = [
            measure.name
            for measure, their_table in zip(theirs.model.measures, their_tables, strict=True)
            if their_table not in our_tables
        ]
        return (
            f"the certificate has a table that the spec has not: p(x | {extra[0]})"
            if extra and shape_of(ours.space) and not ours.sets and not isinstance(ours.space, Cells)
            else None
        )
    their_sets = {
        distribution_sets.members(each) for each in theirs.sets.values() if isinstance(each, Distributions)
    }
    for each in ours.sets.values():
        if isinstance(each, Distributions) and distribution_sets.members(each) not in their_sets:
            return f"the certificate lacks the spec's set around {each.table}"
    used = _measures_compared(ours)
    for m, table in enumerate(our_tables):
        if table not in their_tables and m in used:
            return _cell_differs(theirs, ours.model.measures[m])
    if len(their_costs) != len(our_costs):
        return f"the certificate has {len(their_costs)} objectives, and the spec has {len(our_costs)}"
    for their_cost, our_cost, goal, our in zip(
        their_costs, our_costs, _goals(theirs), ours.objectives, strict=True
    ):
        if their_cost != our_cost or goal != our.sense:
            return f"the certificate's objective is not `{our.sense} {our.name}`"
    spare = [
        limit
        for limit, their_limit in zip(theirs.limits, their_limits, strict=True)
        if their_limit not in our_limits
    ]
    for limit, meaning, written in zip(ours.limits, our_limits, record["limits"], strict=True):
        if meaning not in their_limits:
            return _limit_differs(limit, written["line"], spare)
    return f"the certificate has a limit that the spec has not: `{spare[0].name}`"


def same_terms(*sides: tuple[Task, list[str]], allowance: Allowance) -> bool:
    """Whether the tasks mean the same, if measures are alike only where their tables and their texts are."""
    meanings = _Meanings(allowance)
    found = []
    for task, texts in sides:
        costs, limits = meanings.terms(task, list(zip(meanings.tables(task), texts, strict=True)))
        found.append((costs, set(limits)))
    return all(meaning == found[0] for meaning in found)


def _measures_compared(task: Task) -> set[int]:
    terms = [objective.term for objective in task.objectives] + [limit.excess for limit in task.limits]
    terms += [objective.given for objective in task.objectives if objective.given]
    terms += [piece for j, pieces in enumerate(task.maxima) if j not in task.sets for piece in pieces]
    return {m for term in terms for m, _ in term.rates}


def _goals(task: Task) -> list[str]:
    return [objective.sense for objective in task.objectives]


def _axes_differ(theirs: Task, ours: Task) -> str | None:
    names = list(ours.model.axes)
    if list(theirs.model.axes) != names:
        return f"the observations are {_each(listed(list(theirs.model.axes)), listed(names))}"
    pairs = [(f"`{name}`", theirs.model.axes[name], ours.model.axes[name]) for name in names]
    for name, a, b in [*pairs, ("the decisions", theirs.model.decisions, ours.model.decisions)]:
        if len(a) != len(b):
            return f"the number of labels for {name} is {_each(len(a), len(b))}"
        for their_label, our_label in zip(a, b, strict=True):
            if their_label != our_label:
                return f"a label for {name} is {_each(f'`{their_label}`', f'`{our_label}`')}"
    for axis, increasing in sorted({*order_of(theirs.space)} ^ {*order_of(ours.space)}):
        side = "spec" if (axis, increasing) in order_of(ours.space) else "certificate"
        trend = "increasing" if increasing else "decreasing"
        space = ours.space if side == "spec" else theirs.space
        name = (space.names if isinstance(space, Cells) else names)[axis]
        return f"only the {side} has the decision {trend} in `{name}`"
    if moves_of(theirs.space) != moves_of(ours.space):
        return "they differ in what a plan may observe"
    return None if shape_of(theirs.space) == shape_of(ours.space) else "they differ in the shape of the rule"


def _cell_differs(theirs: Task, our: Measure) -> str:
    their = next((measure for measure in theirs.model.measures if measure.name == our.name), None)
    if their is None:
        return f"the certificate has no table like the spec's p(x | {our.name})"
    # One changed cell shifts the total and so every probability; the largest shift finds it.
    points = sorted({*their.support, *our.support})
    point = max(points, key=lambda x: abs(their.at(x) * our.total - our.at(x) * their.total))
    contrast = _contrast(Fraction(their.at(point), their.total), Fraction(our.at(point), our.total))
    return f"p({point_text(theirs.model, point)} | {our.name}) is {contrast}"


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


@frozen
class _Table:
    """A measure in its lowest terms, at the points where it is not 0."""

    points: tuple[int, ...]
    weights: tuple[int, ...]
    total: int


def _reduced(measure: Measure) -> _Table:
    weights = tuple(weight // measure.unit for weight in measure.weights if weight)
    return _Table(tuple(compress(measure.support, measure.weights)), weights, measure.total // measure.unit)


class _Meanings:
    """Numbers tables and terms, so that those with the same meaning get the same number."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._numbers: dict[Hashable, int] = {}
        self._tables: list[_Table] = []
        self._weights: list[Fraction] = []  # rising

    def tables(self, task: Task) -> list[int]:
        tables = list(map(_reduced, task.model.measures))
        return list(map(self._number, map(self._first_alike, tables) if self._allowance else tables))

    def _first_alike(self, table: _Table) -> _Table:
        for other in self._tables:
            pairs = (
                (a * other.total, b * table.total) for a, b in zip(table.weights, other.weights, strict=True)
            )
            most = table.total * other.total // ROUNDING.denominator
            if other.points == table.points and all(
                abs(a - b) <= min(most, a >> _SHARE_BITS) for a, b in pairs
            ):
                return other
        self._tables.append(table)
        return table

    def _weight(self, weight: Fraction) -> Fraction:
        """The weight itself, or one met before that it differs from only by rounding."""
        if self._allowance < Allowance.WEIGHTS:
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
                    rows[tables[m]] = [Fraction(0)] * task.space.outcomes
                rows[tables[m]][d] += weight
            inner: dict[int, Fraction] = {}
            for j, weight in term.maxima.items():
                inner[maxima[j]] = inner.get(maxima[j], 0) + weight
            least = {m: min(row) for m, row in rows.items()}
            rates = {
                (m, d, self._weight(w - least[m]))
                for m, row in rows.items()
                for d, w in enumerate(row)
                if w != least[m]
            }
            constant = self._weight(term.constant + sum(least.values()))
            return self._number(
                (constant, frozenset(rates), frozenset(pair for pair in inner.items() if pair[1]))
            )

        covered = {j: each for j, each in task.sets.items() if isinstance(each, Range)}
        reader = cache(lambda: FunctionReader(next(iter(covered.values())).functions))
        ranges = {j: reader().meaning(each) for j, each in covered.items()}
        # The values at which a range is listed are the solver's choice. The checker ties them to the range.
        for j, pieces in enumerate(task.maxima):
            if isinstance(cases := task.sets.get(j), Distributions):
                maxima.append(self._number(("set", distribution_sets.meaning(cases, meaning))))
            else:
                maxima.append(
                    self._number(("range", ranges[j]) if j in ranges else frozenset(map(meaning, pieces)))
                )
        costs = [self._number((meaning(o.term), o.given and meaning(o.given))) for o in task.objectives]
        if self._allowance < Allowance.WEIGHTS:
            return costs, [meaning(each.excess) for each in task.limits]
        sides = (
            (meaning(each.term), each.given and meaning(each.given), each.sense, each.bound)
            for each in task.limits
        )
        return costs, list(map(self._number, sides))

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
