"""`follows likelihoods` in more than two dimensions: a local search over the weights of a Bayes rule.

It starts from the multipliers, and moves one weight at a time by an exact line search: along such a line
the points change their decision one by one. A linear program finds the weights of a given partition.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from scipy import sparse

from decidsl.base import numerals
from decidsl.base.clock import Clock
from decidsl.model.answer import Weights
from decidsl.model.bayes import Losses, first
from decidsl.model.expression import ZERO, linear
from decidsl.model.forbidden import forbidden
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.linear.highs import best_values
from decidsl.solve.linear.program import Program
from decidsl.solve.linear.standard_form import LinearProgram
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.spaces.partitions.base import Shape
from decidsl.solve.spaces.partitions.scanned import best_known, constants

_LINES = 3000  # line searches in all, on a small task
_LINE_CELLS = 100_000_000  # and on a large one, so many cells of its tables
_NEAR = 100  # the points on each side of a weight that one line search looks at
_SHAKES = (0.01, 0.05, 0.25)  # how far the weights are moved, relatively, to leave a local optimum
_PENALTY = 1e3  # for overdrawing a limit by all of its budget, in units of the cost
_SLACK = 1e-12  # floats may err by so much of a budget; the exact check follows
_MOST_ENTRIES = 1_000_000  # in the program for the weights of a partition
_DIGITS = (2, 3, 4, 6, 9, 12)


class Cones(Shape):
    def __init__(self, task: Task) -> None:
        self._order = task.order
        self._first_allowed = first(~forbidden(task))
        self._forms: dict[bytes, Weights] = {}

    def best_partition(
        self, root: MasterSolution, known: Sequence[Indices], limits: SearchLimits, clock: Clock
    ) -> Outcome:
        program, losses = root.bound.program, root.bound.losses
        plain = [1 - np.eye(program.outcomes)[[d] * len(program.measures)].T for d in range(program.outcomes)]
        for partition, weights in zip(constants(root), plain, strict=True):
            self._forms[partition.tobytes()] = _form(program, weights, 1)
        best = best_known(root, [*known, *constants(root)])
        start = np.zeros((program.outcomes, len(program.measures)))
        scaled = losses.weights * program.measures.totals[losses.rows, None]
        start[:, losses.rows] = (scaled / scaled.max(initial=1)).astype(float).T
        lines = min(_LINES, _LINE_CELLS // program.measures.floats.size, limits.nodes or _LINES)
        for weights in _local_optima(program, start, max(lines, program.outcomes), clock):
            if best.cost == best.proof.bound:
                break
            kept = [] if best.partition is None else [best.partition]
            best = best_known(root, [*kept, *self._exactly(program, weights)])
        return best

    def alike(self, program: Program, partition: Indices, clock: Clock) -> Iterator[Indices]:
        if (weights := _separating(program, partition, clock)) is not None:
            yield from self._exactly(program, weights)

    def finished(self, partition: Indices, with_default: Indices) -> tuple[Indices, Weights]:
        return with_default, self._forms[partition.tobytes()]

    def _exactly(self, program: Program, weights: Floats) -> Iterator[Indices]:
        """The partitions of these weights as ever longer decimals, if they keep the order."""
        measures = program.measures
        felt = measures.floats[_likelihoods(program)].max(axis=0, initial=0) > 0
        wanted = (weights @ measures.floats).argmin(axis=0)
        for digits in _DIGITS:
            form = _form(program, weights, digits)
            costs = linear(ZERO, {program.positions[m]: row for m, row in form.costs.items()})
            partition = first(
                Losses.of(measures, costs, program.outcomes).cheapest(np.arange(measures.points))
            )
            ordered = self._order.raised(np.where(felt, partition, self._first_allowed))
            if (ordered == partition)[felt].all():
                self._forms.setdefault(ordered.tobytes(), form)
                yield ordered
            if (partition == wanted).all():
                return


def _likelihoods(program: Program) -> Mask:
    """The measures that a rule may weigh."""
    return np.array([not measure.is_stateless for measure in program.measures.each])


def _form(program: Program, weights: Floats, digits: int) -> Weights:
    shifted = (weights - weights.min(axis=0)) * _likelihoods(program)
    shares = (shifted / (shifted.max() or 1)).T.tolist()
    rows = {
        m: tuple(numerals.rounded(Fraction(w), digits) for w in shares[row])
        for m, row in program.positions.items()
    }
    return Weights({m: row for m, row in rows.items() if any(row)})


def _separating(program: Program, partition: Indices, clock: Clock) -> Floats | None:
    """Weights under which each point's own decision is cheapest by a margin, if there are any."""
    table = program.measures.floats.T * _likelihoods(program)
    if 2 * table.size * program.outcomes > _MOST_ENTRIES:
        return None
    sizes = table.max(axis=1)
    points, rivals = np.nonzero((partition[:, None] != np.arange(program.outcomes)) & (sizes > 0)[:, None])
    decisions = sparse.eye_array(program.outcomes, format="csr")
    signs = sparse.kron(decisions[partition[points]] - decisions[rivals], np.ones((1, table.shape[1])), "coo")
    likelihoods = table[points] / sizes[points, None]
    entries = signs.data * likelihoods[signs.row, signs.col % table.shape[1]]
    rows, columns = signs.shape
    lp = LinearProgram(
        cost=np.ones(columns),
        matrix=sparse.csr_array((entries, signs.coords), shape=signs.shape),
        right=-np.ones(rows),
        equal=np.zeros(rows, dtype=bool),
        lower=np.zeros(columns),
        upper=np.full(columns, np.inf),
        integer=np.zeros(columns, dtype=bool),
    )
    found = best_values(lp, clock)
    return None if found is None else found.reshape(program.outcomes, -1)


def _local_optima(program: Program, start: Floats, lines: int, clock: Clock) -> Iterator[Floats]:
    """Yields ever better weights, as floats judge them, by iterated local search."""
    search = _LineSearch(program)
    rng = np.random.default_rng(0)
    least = np.inf
    is_likelihood = _likelihoods(program)
    best = start = start * is_likelihood
    weights = start.copy()
    yield start
    while lines > 0 and not clock.expired:
        merit, before = np.inf, np.nan
        while merit != before and lines > 0 and not clock.expired:
            before = merit
            for cell in rng.permutation(weights.size)[:lines].tolist():
                if clock.expired:
                    break
                decision, measure = divmod(cell, weights.shape[1])
                if not is_likelihood[measure]:
                    continue
                step, found = search.along(weights, decision, measure)
                if found < merit - abs(found) * _SLACK:
                    weights[decision, measure] = weights[decision, measure] + step
                    merit = found
            lines -= weights.size
        if merit < least:
            best = weights.copy()
            least = merit
            yield best
        weights = best + rng.choice(_SHAKES) * rng.normal(size=best.shape) * (abs(best) + abs(best).mean())
        weights *= is_likelihood


class _LineSearch:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._table = program.measures.floats
        self._weights = np.zeros((len(program.rows), program.outcomes, len(self._table)))
        for r, row in enumerate(program.rows):
            for m, by_decision in row.weights.items():
                self._weights[r, :, m] = list(map(numerals.to_float, by_decision))
        self._budgets = program.float_budgets()

    def along(self, weights: Floats, decision: int, measure: int) -> tuple[float, float]:
        """The best change of one weight, and the penalized cost there."""
        costs = weights @ self._table
        chances = self._table[measure]
        mine = costs[decision].copy()
        costs[decision] = np.inf
        rival = costs.argmin(axis=0)
        room = costs.min(axis=0) - mine  # a point takes the decision while the change is below this / chance
        ends = np.where(chances > 0, room / chances, np.where(room > 0, np.inf, -np.inf))
        near = np.argpartition(abs(ends), min(2 * _NEAR, len(ends) - 1))[: 2 * _NEAR]
        near = near[np.isfinite(ends[near])]
        near = near[np.argsort(ends[near])]
        choice = np.where(ends > 0, decision, rival)
        choice[near] = decision
        rates = self._table @ (choice[:, None] == np.arange(len(costs)))
        moves = np.einsum(
            "rpm,mp->pr", self._weights[:, rival[near]] - self._weights[:, [decision]], self._table[:, near]
        )
        activities = np.einsum("rdm,md->r", self._weights, rates) + np.cumsum(
            np.vstack([0 * self._budgets, moves]), axis=0
        )
        merits = self._merits(activities)
        edges = ends[near] if len(near) else np.zeros(1)
        reach = (np.ptp(edges) + abs(edges).max()) / len(edges)
        edges = np.concatenate([edges[:1] - reach, edges[: len(near)], edges[-1:] + reach])
        merits[np.diff(edges) <= abs(edges[1:]) * _SLACK] = np.inf  # points that cross together
        best = int(merits.argmin())
        return float(edges[best] + edges[best + 1]) / 2, float(merits[best])

    def _merits(self, activities: Floats) -> Floats:
        program = self._program
        values = activities - self._budgets
        epigraphs = dict[int, Floats]()
        for j, rows in reversed(list(enumerate([range(program.limits.stop), *program.pieces], -1))):
            for r in rows:
                values[:, r] += sum(float(c) * epigraphs[inner] for inner, c in program.rows[r].uses.items())
            epigraphs[j] = values[:, rows.start : rows.stop].max(axis=1)
        limits = slice(1, program.limits.stop)
        overdrawn = np.maximum(values[:, limits] / (abs(self._budgets[limits]) + _SLACK) - _SLACK, 0).sum(
            axis=1
        )
        scale = abs(self._weights).max()
        return np.asarray(values[:, 0] + scale * ((overdrawn > 0) + _PENALTY * overdrawn))
