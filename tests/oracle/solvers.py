"""Enumeration for partitions and a rational simplex for random choices. Each gives None if nothing is
allowed."""

from fractions import Fraction
from itertools import product

RIGHT = "right-hand side"


def best_partition(task):
    return min(filter(task.keeps_limits, task.partitions()), key=task.scores, default=None)


def dominating_partition(task, strategy):
    """An allowed partition that is no worse in any linear piece of the task, and better in one."""
    standing = [(piece, piece(strategy)) for piece in task.pieces()]
    for rival in task.partitions():
        if all(piece(rival) <= own for piece, own in standing) and any(
            piece(rival) < own for piece, own in standing
        ):
            return rival
    return None


def linear_program(task):
    """Sparse costs, one a stage, and sparse rows that are at most 0, over variables that are at least 0.

    The variables are the cells and, for each maximum, its excess over its first piece.
    """
    rows = list(task.order_rows())

    def flatten(convex):
        flat = {}
        for first, *others in convex:
            excess = f"excess {len(rows)}"
            rows.extend({**(other - first).weights, excess: -1} for other in others)
            add_multiple(flat, 1, {**first.weights, excess: 1} if others else first.weights)
        return flat

    costs = [flatten(objective) for objective in task.objectives]
    limits = [flatten(limit) for limit in task.limits]
    return costs, rows + limits


def best_randomized(task):
    costs, rows = linear_program(task)
    points, decisions = range(len(task.points)), range(len(task.decisions))
    unassigned = {f"unassigned {x}": 1 for x in points}
    tableau = Tableau(
        {f"slack {index}": row for index, row in enumerate(rows)}
        | {f"unassigned {x}": {(x, d): 1 for d in decisions} | {RIGHT: 1} for x in points}
    )
    if tableau.minimize(unassigned) > 0:
        return None
    for cost in costs:
        tableau.minimize(cost)
    return {cell: tableau.level(cell) for cell in product(points, decisions)}


def add_multiple(row, factor, other):
    for variable, entry in other.items():
        if total := row.get(variable, 0) + factor * entry:
            row[variable] = total
        else:
            row.pop(variable, None)


class Tableau:
    """Sparse equations, each under its basic variable. Bland's rule keeps it from cycling."""

    def __init__(self, rows):
        self.rows = {
            basic: {variable: Fraction(entry) for variable, entry in (row | {basic: 1}).items() if entry}
            for basic, row in rows.items()
        }
        self.held_at_zero = {RIGHT}  # not a variable, so it never enters

    def level(self, variable):
        return self.rows.get(variable, {}).get(RIGHT, 0)

    def minimize(self, cost):
        """Return the least cost, and confine later calls to the solutions that reach it."""
        reduced = dict(cost)
        for basic, row in self.rows.items():
            if basic in cost:
                add_multiple(reduced, -cost[basic], row)
        while gainful := [v for v, entry in reduced.items() if entry < 0 and v not in self.held_at_zero]:
            self._pivot(min(gainful, key=str), reduced)
        self.held_at_zero |= {variable for variable, entry in reduced.items() if entry > 0}
        return -reduced.get(RIGHT, 0)

    def _pivot(self, entering, reduced):
        blocking = [basic for basic, row in self.rows.items() if row.get(entering, 0) > 0]
        leaving = min(
            blocking, key=lambda basic: (self.level(basic) / self.rows[basic][entering], str(basic))
        )
        old = self.rows.pop(leaving)
        new = {variable: entry / old[entering] for variable, entry in old.items()}
        for row in [*self.rows.values(), reduced]:
            if entering in row:
                add_multiple(row, -row[entering], new)
        self.rows[entering] = new
