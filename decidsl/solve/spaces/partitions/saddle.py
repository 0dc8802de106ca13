"""A saddle point in floats: the best randomized strategy, and the sets' least favourable distributions.

Listing one worst member after another would take about a round for each point of X. The finite program gives
them at once, as its dual values. A large X is solved on classes of points that decide alike, and a class is
split wherever the Bayesian task of those dual values would decide its points differently.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices
from decidsl.model.strategy import Mixture
from decidsl.solve.finite import FiniteProgram
from decidsl.solve.formulation import Group, formulate
from decidsl.solve.linear import highs
from decidsl.solve.linear.matrices import activities_at, chance_unknowns, chances_in
from decidsl.solve.spaces.partitions.base import Partitions
from decidsl.solve.spaces.partitions.chances import in_decimals, in_fractions
from decidsl.solve.uncertainty.distributions.base import class_sums, probabilities
from decidsl.solve.uncertainty.distributions.spreading import Spread, spread
from decidsl.solve.uncertainty.scenarios import ScenariosByMaximum

_FEW_POINTS = 64  # each is a class of its own
_FIRST_HALVINGS, _PIECES, _MOST_SPLITS = 5, 8, 40
_WORTH = 1000  # a class that costs so many times less than the worst one waits for a later round
_ROUGH_ROUNDS, _FINE_ROUNDS = 4, 60  # of spreading
_SHARE = 0.02  # of the gap, that the classes may cost
_PENALTY = 1e5  # for overrunning the limits by their size, in units of the cost
_ZOOM = 100  # magnifies the cost, and so tightens HiGHS's dual tolerance
_MARGINS = 1e-10, 1e-8  # of each limit's size
_DIGITS, _SHORT = 12, 10**6
_UNFELT = 1e-11  # HiGHS decides at random at a point with less probability


@frozen(eq=False)
class _Solution:
    classes: Indices
    chances: Floats  # by class and decision
    cost: float
    costs: Floats  # the Bayesian task by decision and point, without the sets on observations
    weights: dict[int, float]  # of the maxima that have any
    members: dict[int, Floats]  # their least favourable distributions, by class where the program has those


class SaddlePoint:
    def __init__(self, space: Partitions, finite: FiniteProgram, gap: float, clock: Clock) -> None:
        self._space, self._finite, self._gap, self._clock = space, finite, gap, clock
        self._points = space.measures.points
        self._mass = finite.program.measures.float_rows()
        self._cost_rows = {j: cases.cost_rows(space.decisions) for j, cases in finite.tables.items()}
        self._nominal = {
            j: probabilities(cases.around.cases.row.nominal, cases.around.cases.row.total)
            for j, cases in finite.tables.items()
        }
        whole = np.zeros(self._points, dtype=np.int64)
        self._has_classes = all(
            cases.around.by_outcome and cases.box(whole, np.ones(1)) for cases in finite.tables.values()
        )
        self._best = self._solved()

    def scenarios(self) -> ScenariosByMaximum:
        members = self._best.members if self._best else {}
        return {self._finite.sets[j].maximum: [self._finite.sets[j].near(q)] for j, q in members.items()}

    def mixtures(self) -> Iterator[Mixture]:
        """Yields roundings of the optimum. Those may break a limit, so later ones leave a little unspent."""
        if not self._best:
            return
        if self._points <= _FEW_POINTS or len(np.unique(self._best.chances.round(_DIGITS))) <= _FEW_POINTS:
            yield in_fractions(self._space, self._chances(self._best), _SHORT)
        yield in_decimals(self._space, self._chances(self._best), _DIGITS)
        for margin in _MARGINS:
            if found := self._solve(self._best.classes, margin):
                yield in_decimals(self._space, self._chances(found), _DIGITS)

    def _solved(self) -> _Solution | None:
        if not self._has_classes:
            return self._solve(np.arange(self._points))
        best = None
        classes = np.arange(self._points) if self._points <= _FEW_POINTS else self._first_classes()
        for _ in range(_MOST_SPLITS):
            self._clock.tell(f"solving for {classes.max() + 1:,} cells of {self._points:,} observations")
            if not (found := self._solve(classes)):
                break
            best = self._by_point(found, classes, best, _ROUGH_ROUNDS)
            # The classes that decide alike make one, in which the distributions come out smooth.
            alike = np.unique(found.chances.round(9), axis=0, return_inverse=True)[1].ravel()[classes]
            gains, choice = self._gains(best)
            enough = _SHARE * self._gap * abs(found.cost)
            if gains.sum() < max(enough, self._gap**0.5 * abs(found.cost)):
                sums = {j: class_sums(q, alike) if j in self._nominal else q for j, q in best.members.items()}
                smooth = self._by_point(replace(found, members=sums), alike, None, _FINE_ROUNDS)
                if self._gains(smooth)[0].sum() <= max(gains.sum(), enough):
                    best = smooth
                    gains, choice = self._gains(smooth)
            if (
                gains.sum() <= enough
                or (finer := self._split(classes, gains, choice, enough)).max() == classes.max()
            ):
                break
            classes = finer
        return best

    def _solve(self, classes: Indices, margin: float = 0) -> _Solution | None:
        finite, decisions = self._finite, self._space.decisions
        count = int(classes.max()) + 1
        member_of = sparse.csr_array((np.ones(self._points), (np.arange(self._points), classes)))
        by_class = sparse.block_diag([member_of] * decisions, format="csr")
        cells = [rows @ by_class for rows in self._cost_rows.values()]
        if self._has_classes:  # any point stands for its class
            cells = [rows[np.unique(classes, return_index=True)[1]] for rows in cells]
        activities = sparse.vstack(
            [activities_at(finite.weights, self._mass @ member_of), *cells], format="csr"
        )
        limits = finite.program.limits
        groups = [Group("limits", slice(limits.start, limits.stop))] * bool(limits)
        terms = finite.terms_with(groups, classes if self._has_classes else None)

        zoom = sparse.diags_array(np.append(_ZOOM, np.ones(activities.shape[0] - 1)))
        unknowns, at_first = chance_unknowns(
            sparse.csr_array(zoom @ activities), decisions, self._space.rows(classes)
        )
        constants = zoom @ terms.constants + at_first + margin * np.isin(np.arange(len(at_first)), limits)
        formulation = formulate(
            replace(terms, constants=constants, uses=zoom @ terms.uses), unknowns, penalty=_ZOOM * _PENALTY
        )
        if self._clock.expired or not (vertex := highs.best_vertex(formulation, self._clock)):
            return None

        values = iter(
            [np.ravel(each.constraint.dual_value).clip(0) / _ZOOM for each in formulation.constraints]
        )
        duals = np.zeros(len(finite.program.rows))
        duals[0] = 1
        for each in (*terms.limits, *terms.pieces):
            duals[each.rows] = next(values)
        weights, members = {}, {}
        for cases, [weight], moves in zip(terms.sets, values, values, strict=False):
            if weight > highs.SLACK:
                weights[cases.maximum] = float(weight)
                members[cases.maximum] = cases.polytope.base + cases.polytope.moves @ moves / weight
                if cases.maximum not in finite.tables:
                    duals[cases.rows] = weight * members[cases.maximum]
        costs = (finite.weights.T @ duals).reshape(decisions, -1) @ self._mass
        cost = float(formulation.problem.value) / _ZOOM
        return _Solution(
            classes, chances_in(vertex.solution, count, decisions), cost, costs, weights, members
        )

    def _by_point(
        self, found: _Solution, classes: Indices, before: _Solution | None, rounds: int
    ) -> _Solution:
        """The solution with the probability of each of these classes spread over its points."""
        tables = [j for j in found.members if j in self._nominal]
        sets = []
        for j in tables:
            box = self._finite.tables[j].box(classes, found.members[j])
            assert box
            guess = before.members.get(j, self._nominal[j]) if before else self._nominal[j]
            sets.append(Spread(found.members[j], *box, guess, found.weights[j]))
        members = spread(sets, np.ptp(found.costs, axis=0), classes, rounds)
        return replace(found, members=found.members | dict(zip(tables, members, strict=True)))

    def _gains(self, found: _Solution) -> tuple[Floats, Indices]:
        """The Bayes rule, and what it saves at each point. All that it saves is the gap that is left."""
        costs = found.costs.copy()
        for j, rows in self._cost_rows.items():
            if j in found.members:
                costs += found.weights[j] * (found.members[j] @ rows).reshape(costs.shape)
        chances = found.chances[found.classes].T
        costs -= costs.min(axis=0)
        best = self._space.price_floats(costs, np.ones(costs.shape, dtype=bool), chances.argmax(axis=0))
        return (chances * costs).sum(axis=0) - costs[best, np.arange(self._points)], best

    def _split(self, classes: Indices, gains: Floats, best: Indices, enough: float) -> Indices:
        """Splits each class that costs more than its share, by the Bayes rule and by its points' features."""
        count = int(classes.max()) + 1
        losses = np.bincount(classes, np.abs(gains))
        is_split = (losses > max(enough / count, losses.max() / _WORTH))[classes]
        keys = _numbered(classes * self._space.decisions + best * is_split)
        for _ in range(_PIECES.bit_length() - 1):
            keys = self._halved(keys, is_split)
        return keys

    def _first_classes(self) -> Indices:
        classes = np.zeros(self._points, dtype=np.int64)
        for _ in range(_FIRST_HALVINGS):
            classes = self._halved(classes, np.ones(self._points, dtype=bool))
        return classes

    def _halved(self, classes: Indices, chosen: Indices) -> Indices:
        """Parts the chosen classes at the mean of the feature in which their points differ most."""
        features, mass = self._features
        totals = np.bincount(classes, mass)
        gaps = np.array([row - (np.bincount(classes, row * mass) / totals)[classes] for row in features])
        widest = np.array([np.bincount(classes, row**2 * mass) for row in gaps]).argmax(axis=0)
        is_above = gaps[widest[classes], np.arange(self._points)] > _UNFELT
        return _numbered(2 * classes + (is_above & chosen))

    @cached_property
    def _features(self) -> tuple[Floats, Floats]:
        """The features of the points, and the probability of each.

        A feature is a distribution's share of that probability, or under an order the place along an axis.
        """
        rows = np.vstack([self._mass[:_FEW_POINTS].toarray(), *self._nominal.values()])
        mass = rows.sum(axis=0) + _UNFELT**2
        if self._space.separable:
            return rows / mass, mass
        shape = self._space.measures.shape
        return np.indices(shape).reshape(len(shape), -1) / np.array(shape)[:, None], mass

    def _chances(self, found: _Solution) -> Floats:
        """The chances by point. One too light for HiGHS is decided like the last before it that is not."""
        chances = found.chances[found.classes]
        if self._has_classes or not len(felt := np.flatnonzero(self._space.mean_mass > _UNFELT)):
            return chances
        before = felt.searchsorted(np.arange(self._points), side="right") - 1
        return np.asarray(chances[felt[before.clip(0)]])


def _numbered(keys: Indices) -> Indices:
    return np.asarray((np.cumsum(np.bincount(keys) > 0) - 1)[keys])
