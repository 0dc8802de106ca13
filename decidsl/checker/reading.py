"""From a certificate's JSON to its records."""

import math
from fractions import Fraction
from operator import mul
from typing import Any

from .arithmetic import ONE, check_memory, number, whole_number
from .errors import expect
from .fields import get, index, names, one_of, row_of, shares
from .records import (
    AtMostCuts,
    Boxes,
    Claim,
    CutAxis,
    Function,
    Likelihoods,
    Limit,
    Lot,
    Objective,
    Optionals,
    Otherwise,
    Piece,
    Range,
    Ranges,
    Repeat,
    Seen,
    Strategy,
    Tables,
    Task,
    Term,
    Values,
    Worst,
)
from .spaces.plans import Plans


def read_task(data: Any) -> Task:
    observations = get(data, "observations", list)
    decisions = names(get(data, "decisions", list))
    expect(0 < len(observations) <= 64, "it needs from 1 to 64 observations axes")
    labels = [names(get(axis, "labels", list)) for axis in observations]
    measures = names([get(measure, "name", str) for measure in get(data, "measures", list)])
    order = [
        (index(get(t, "axis", int), len(labels)), get(t, "increasing", bool))
        for t in get(data, "order", list)
    ]
    points = math.prod(map(len, labels))
    check_memory(
        points * (len(measures) + len(decisions) + 2 * len(order)) + len(measures) * len(decisions), 0
    )
    axes = dict(zip(names([str(axis.get("name")) for axis in observations]), labels, strict=True))
    plan = None if data.get("plan") is None else read_plan(data["plan"], len(labels))
    check_memory(len(plan.tallies) * len(decisions) * (len(measures) + 2) if plan else 0, 0)
    reader = TermReader(measures, decisions, plan)
    for maximum in get(data, "maxima", list):
        reader.maxima.append([reader.term(piece) for piece in get(maximum, "pieces", list)])
    objectives = list(map(reader.objective, get(data, "objectives", list)))
    limits = list(map(reader.limit, get(data, "limits", list)))
    expect(bool(objectives) and all(reader.maxima), "there is no objective, or a maximum is empty")
    pieces = [piece for maximum in reader.maxima for piece in maximum]
    for term in (*pieces, *(o.cost for o in objectives), *(limit.excess for limit in limits)):
        expect(min(term.maxima.values(), default=0) >= 0, "a term is not convex")
    otherwise = (
        None if data.get("otherwise") is None else read_otherwise(data["otherwise"], decisions, points)
    )
    randomized = get(data, "randomized", bool)
    continuous_data = data.get("continuous")
    continuous = None if continuous_data is None else index(get(continuous_data, "axis", int), len(labels))
    shape = None if data.get("shape") is None else read_shape(data["shape"], axes)
    expect(not (shape and randomized), "a shape allows no lots")
    expect(
        not (plan and (shape or otherwise or continuous_data)),
        "a plan has no shape, `otherwise` or continuous axis",
    )
    if plan and order:
        fits = isinstance(plan, Repeat) and [axis for axis, _ in order] == plan.axes and not randomized
        expect(
            fits and len(labels[order[0][0]]) == 2, "a plan's order needs no lots, and draws of two labels"
        )
    return Task(
        axes,
        decisions,
        measures,
        randomized,
        order,
        reader.maxima,
        objectives,
        limits,
        otherwise,
        shape,
        continuous,
        plan,
        read_ranges(data, reader, points, isinstance(plan, Repeat)),
    )


def read_ranges(data: Any, reader: "TermReader", points: int, repeated: bool) -> Ranges:
    ranged = {
        j: get(maximum_data, "range", dict)
        for j, maximum_data in enumerate(data["maxima"])
        if "range" in maximum_data
    }
    ranges = Ranges([], [], {})
    depths = list[int]()

    def function(terms: Any) -> Function:
        fits = isinstance(terms, list) and all(
            isinstance(t, list) and len(t) in range(1, 40, 2) for t in terms
        )
        expect(fits, "a function is a list of terms, each a number and up to 19 atoms with their powers")
        function_terms = {
            tuple(
                (index(a, len(depths)), index(n, 10**6)) for a, n in zip(rest[::2], rest[1::2], strict=True)
            ): number(c)
            for c, *rest in terms
        }
        expect(len(function_terms) == len(terms), "a function has the same term twice")
        return function_terms

    def piece(data: Any) -> Piece:
        rates = [row_of(row, 4 if reader.tallies else 3) for row in get(data, "rates", list)]
        expect(
            all(type(d) is str and d in reader.decisions for _, _, d, *_ in rates), "a decision is unknown"
        )
        cells = {
            (index(t, len(ranges.tables)), reader.outcome(*outcome_fields)): function(f)
            for f, t, *outcome_fields in rates
        }
        corners = list(map(values, get(data, "corners", list)))
        expect(len(cells) == len(rates) and bool(corners), "a piece needs corners, and each rate once")
        return Piece(corners, function(get(data, "constant", list)), cells)

    def values(pair: Any) -> Values:
        return number(row_of(pair, 2)[0]), number(pair[1])

    for atom in get(data, "atoms", list) if ranged else ():
        name = get(atom, "name", str)
        operands = list(map(function, get(atom, "of", list)))
        depths.append(
            max((depths[a] + len(term) for f in operands for term in f for a, _ in term), default=0)
        )
        wanted = {"first": 0, "second": 0, "()": 1}.get(name, len(operands) or 1)
        expect(
            len(operands) == wanted and depths[-1] < 100, "an atom has the wrong operands, or lies too deep"
        )
        ranges.atoms.append((name, operands))
    for table in get(data, "tables", list) if ranged else ():
        entries = row_of(get(table, "entries", list), points)
        draws = row_of(get(table, "draws", list), points * repeated)
        ranges.tables.append((list(map(function, entries)), list(map(function, draws))))
    for j, range_data in ranged.items():
        listed = list(map(values, row_of(get(range_data, "values", list), len(reader.maxima[j]))))
        axes = row_of(names(get(range_data, "axes", list)), min(len(range_data["axes"]), 2))
        ranges.maxima[j] = Range(axes, list(map(piece, get(range_data, "pieces", list))), listed)
    return ranges


def read_worst(data: Any, ranges: Ranges) -> dict[int, Worst]:
    worst = {}
    for j in ranges.maxima:
        worst_data = get(get(data, "worst", dict), str(j), dict)
        squares = get(worst_data, "squares", dict)
        factors = {index(i, 2**63): list(map(whole_number, get(squares, i, list))) for i in squares}
        expect(all(factor and factor[-1] for factor in factors.values()), "a square factor cannot end in 0")
        worst[j] = Worst(number(get(worst_data, "bound", str)), factors)
    return worst


def read_plan(data: Any, axes: int) -> Repeat | Optionals:
    if one_of(data, "kind", "repeat", "optional") == "optional":
        plan_axes = [index(axis, axes) for axis in get(data, "axes", list)]
        expect(bool(plan_axes) and plan_axes == sorted(set(plan_axes)), "the optional axes must rise")
        check_memory(2 ** len(plan_axes), 64 * len(plan_axes))
        after = row_of(get(data, "after", list), len(plan_axes))
        expect(all(isinstance(waits, list) for waits in after), "`after` needs a list for each axis")
        return Optionals(plan_axes, [[index(b, len(plan_axes)) for b in waits] for waits in after])
    most, batches, sizes = get(data, "most", int), get(data, "batches", int), get(data, "sizes", list | None)
    expect(0 < batches <= most, "a plan needs a batch, and a draw for each")
    check_memory(4 * most, 0)
    if sizes is not None:
        sizes = [index(size, most + 1) for size in row_of(sizes, batches)]
        expect(
            all(sizes) and sum(sizes) == most, "the sizes of the batches must be above 0 and sum to `most`"
        )
    expect(not (forced := get(data, "forced", bool)) or sizes == [most], "only one fixed batch can be forced")
    return Repeat(index(get(data, "axis", int), axes), most, batches, sizes, forced)


def read_steps(data: Any, plans: Plans) -> Strategy | None:
    if data is None:
        return None
    actions = {known_action: a for a, known_action in enumerate([*plans.task.decisions, *plans.form.moves])}
    steps: dict[Seen, Lot] = {}
    for point, step in (row_of(row, 2) for row in get(data, "steps", list)):
        expect(
            isinstance(point, list) and (seen := plans.read_point(point)) not in steps,
            "a point is no list, or repeats",
        )
        lot = [row_of(pair, 2) for pair in step] if isinstance(step, list) else [[step, "1"]]
        expect(
            all(type(a) in (str, int) and a in actions for a, _ in lot),
            "a step is neither a decision nor a move",
        )
        chances = shares({actions[a]: chance for a, chance in lot})
        expect(len(chances) == len(lot) and all(chances.values()), "a lot lists each of its actions once")
        steps[seen] = chances
    return Strategy([{d: ONE} for d in range(plans.count)], [], [], {}, steps)


def read_shape(data: Any, axes: dict[str, list[str]]) -> Likelihoods | AtMostCuts:
    if one_of(data, "kind", "likelihoods", "cuts") == "likelihoods":
        groups = get(data, "groups", list | None)
        return Likelihoods(None if groups is None else sorted({index(axis, len(axes)) for axis in groups}))
    named = []
    for axis_data in get(data, "axes", list):
        name, labels = list(axes.items())[along := index(get(axis_data, "along", int), len(axes))]
        positions = list(range(len(labels)))
        direction = 0
        if "positions" in axis_data:
            name, labels, count = (
                get(axis_data, "name", str),
                names(get(axis_data, "labels", list)),
                len(labels),
            )
            positions = [index(position, len(labels)) for position in row_of(axis_data["positions"], count)]
            direction = index(get(axis_data, "direction", int) + 1, 3) - 1
        named.append(CutAxis(name, labels, along, positions, direction))
    names([cut_axis.name for cut_axis in named])
    check_memory(len(named) * math.prod(map(len, axes.values())), 0)
    return AtMostCuts(index(get(data, "most", int), 2**63), named)


class TermReader:
    def __init__(self, measures: list[str], decisions: list[str], plan: Repeat | Optionals | None) -> None:
        self.tallies = {tally: t for t, tally in enumerate(plan.tallies)} if plan else None
        self.measures, self.decisions = (
            {name: i for i, name in enumerate(listed)} for listed in (measures, decisions)
        )
        self.maxima: list[list[Term]] = []  # those read so far, which alone a term may use

    def term(self, data: Any) -> Term:
        rates = [row_of(row, 4 if self.tallies else 3) for row in get(data, "rates", list)]
        uses = [row_of(row, 2) for row in get(data, "maxima", list)]
        known = all(
            type(m) is type(d) is str and m in self.measures and d in self.decisions for _, m, d, *_ in rates
        )
        expect(known, "a rate names an unknown measure or decision")
        cells = {(self.measures[m], self.outcome(d, *times)): number(c) for c, m, d, *times in rates}
        inner = {index(j, len(self.maxima)): number(c) for c, j in uses}
        expect(len(cells) + len(inner) == len(rates) + len(uses), "a term has the same part twice")
        return Term(number(get(data, "constant", str)), cells, inner)

    def outcome(self, decision: str, times: Any = None) -> int:
        if not self.tallies:
            return self.decisions[decision]
        known = isinstance(times, list) and (tally := tuple(map(whole_number, times))) in self.tallies
        expect(known, "a rate names times that the plan cannot have")
        return self.tallies[tally] * len(self.decisions) + self.decisions[decision]

    def objective(self, data: Any) -> Objective:
        goal = one_of(data, "goal", "minimize", "maximize")
        term = self.term(get(data, "term", dict))
        given = None if data.get("given") is None else self.term(data["given"])
        expect(not (given and (given.maxima or term.maxima)), "a ratio's two sides must be linear")
        return Objective(str(data.get("name")), goal, term, given)

    def limit(self, data: Any) -> Limit:
        operator = one_of(data, "operator", "<=", ">=")
        term = self.term(get(data, "term", dict))
        given = None if data.get("given") is None else self.term(data["given"])
        if given:
            plain = not given.maxima and min([given.constant, *given.rates.values()]) >= 0
            expect(plain, "a ratio's `given` could be negative")
        return Limit(str(data.get("name")), term, given, operator, number(get(data, "bound", str)))


def read_otherwise(data: Any, decisions: list[str], points: int) -> Otherwise:
    decision = decisions.index(one_of(data, "decision", *decisions))
    ends = [index(end, points + 1) for run in get(data, "points", list) for end in row_of(run, 2)]
    expect(ends == sorted(ends), "the runs of points of `otherwise` must rise")
    return Otherwise(decision, [x for run in map(range, ends[::2], ends[1::2]) for x in run])


def read_strategy(data: Any, task: Task) -> Strategy | None:
    if data is None:
        return None
    positions: dict[str | int, int] = {label: d for d, label in enumerate(task.decisions)}
    lots = [{d: ONE} for d in positions.values()]
    for lot in get(data, "lots", list):
        expect(isinstance(lot, dict) and set(lot) <= positions.keys(), "a lot must give chances to decisions")
        lots.append({positions[d]: chance for d, chance in shares(lot).items() if chance})
    positions |= dict(enumerate(range(len(task.decisions), len(lots))))
    choices = get(data, "choices", list)
    expect(len(choices) == task.points and set(map(type, choices)) <= {str, int}, "`choices` must cover X")
    expect(set(choices) <= positions.keys(), "a choice is neither a decision nor the number of a lot")
    boxes = (
        [read_boxes(boxes_data, task) for boxes_data in get(data, "boxes", list)] if "boxes" in data else []
    )
    weights: dict[tuple[int, int], Fraction] = {}
    for name, row in (get(data, "weights", dict) if "weights" in data else {}).items():
        expect(name in task.measures, "the weights name an unknown measure")
        row = row_of(row, len(task.decisions))
        weights |= {(task.measures.index(name), d): number(weight) for d, weight in enumerate(row)}
    return Strategy(lots, list(map(positions.__getitem__, choices)), boxes, weights)


def read_boxes(data: Any, task: Task) -> Boxes:
    cuts = [row_of(cut, 2) for cut in get(data, "cuts", list)]
    decisions = get(data, "decisions", list)
    expect(all(decision in task.decisions for decision in decisions), "a box has an unknown decision")
    return Boxes(
        [(index(a, 2**63), index(t, 2**63)) for a, t in cuts], list(map(task.decisions.index, decisions))
    )


def read_claim(data: Any) -> Claim:
    value, bound = (get(data, key, str | None) for key in ("value", "bound"))
    return Claim(None if value is None else number(value), None if bound is None else number(bound))


def read_tables(data: Any, task: Task) -> Tables:
    axes = list(task.axes.values())
    values = [read_table(get(m, "factors", list), axes, len(task.measures)) for m in data["measures"]]
    totals = list(map(sum, values))
    expect(all(totals), "a measure is empty")
    return Tables(values, totals)


def read_table(factors: list[Any], axes: list[list[str]], measures: int) -> list[int]:
    """The product of the factors at each point. The last axis changes fastest."""
    due: list[list[tuple[list[int], list[int]]]] = [[] for _ in axes]
    bits = 0
    for factor in factors:
        factor_axes = [index(axis, len(axes)) for axis in get(factor, "axes", list)]
        values = get(factor, "values", list)
        values = values if set(map(type, values)) == {int} else list(map(whole_number, values))
        fits = factor_axes == sorted(set(factor_axes)) and len(values) == math.prod(
            len(axes[axis]) for axis in factor_axes
        )
        expect(fits and min(values) >= 0, "a factor needs rising axes, and a value from 0 up for each cell")
        due[max(factor_axes, default=0)].append((factor_axes, values))
        bits += max(values).bit_length()
    check_memory(math.prod(map(len, axes)) * measures, bits)
    table = [1]
    for last, labels in enumerate(axes):
        alone = [1] * len(labels)
        for values in (values for along, values in due[last] if len(along) == 1):
            alone = list(map(mul, alone, values))
        table = [before * value for before in table for value in alone]
        for factor_axes, values in (factor for factor in due[last] if len(factor[0]) != 1):
            cells = [0]
            for axis, size in enumerate(map(len, axes[: last + 1])):
                cells = [
                    cell * size + i if axis in factor_axes else cell for cell in cells for i in range(size)
                ]
            table = list(map(mul, table, map(values.__getitem__, cells)))
    return table
