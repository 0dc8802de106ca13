"""A plan: an action, or a lot over actions, at each point that it reaches. `plans.py` has the terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np

from decidsl.model.expression import ONE, ZERO, Rates
from decidsl.model.measures import Measures
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Plans
from decidsl.model.rates import RateRow, mean
from decidsl.model.rationals import Indices, Integers
from decidsl.model.strategy import Mixture, Strategy

Step = Mapping[int, Fraction]  # the chance of each action that has one


@dataclass(frozen=True, eq=False)
class Flow:
    """`paths[i] / scale` sequences of draws reach `points[i]` and take `actions[i]`; a lot splits a sequence.

    Points rise, and only actions that are taken are listed. So P(decide d) is the sum over d's entries of
    paths / scale times the chance of one sequence with the counts `Plans.counts_at(points)`.
    """

    points: Indices
    actions: Indices
    paths: Integers
    scale: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(Strategy):
    """A strategy whose X is `plans.points`, and whose `decisions` are the actions.

    `choice` means nothing at a point that it does not reach. Its rates are by outcome.
    """

    plans: Plans

    @staticmethod
    def of(plans: Plans, steps: Mapping[int, Step]) -> "Plan":
        """From a step for each point that it reaches."""
        choice, lots = np.zeros(len(plans.points), dtype=np.int32), dict[tuple[Fraction, ...], int]()
        for point, step in steps.items():
            if len(step) == 1:
                [choice[point]] = step
            else:
                lot = tuple(step.get(action, ZERO) for action in range(plans.actions))
                choice[point] = lots.setdefault(lot, plans.actions + len(lots))
        return Plan(plans.actions, choice, tuple(lots), plans=plans)

    @staticmethod
    def mixed(plans: Plans, mixture: Mixture) -> "Plan":
        """The same outcomes as one lot among whole plans, from lots at single points (Kuhn's theorem)."""
        pure = [Plan(plans.actions, choice.astype(np.int32), plans=plans) for _, choice in mixture]
        if len(pure) == 1:
            return pure[0]
        choice, differs = np.full(len(plans.points), -1), np.zeros(len(plans.points), dtype=bool)
        for flow in (own.flow for own in pure):
            differs[flow.points] |= (choice[flow.points] >= 0) & (choice[flow.points] != flow.actions)
            choice[flow.points] = flow.actions
        common = math.lcm(*(share.denominator for share, _ in mixture))
        paths: dict[int, dict[int, int]] = {point: {} for point in np.flatnonzero(differs).tolist()}
        for (share, _), own in zip(mixture, pure, strict=True):
            flow, weight = own.flow, int(share * common)
            for i in np.flatnonzero(differs[flow.points]).tolist():
                taken, action = paths[flow.points[i]], int(flow.actions[i])
                taken[action] = taken.get(action, 0) + weight * flow.paths[i]
        lots = Plan.of(
            plans,
            {x: {a: Fraction(n, sum(own.values())) for a, n in own.items()} for x, own in paths.items()},
        )
        choice = np.where(differs, lots.choice, np.maximum(choice, 0)).astype(np.int32)
        return Plan(plans.actions, choice, lots.lots, plans=plans)

    def by_decision(self, rates: Rates) -> list[list[Fraction]]:
        """From its rates by outcome, each measure's chance of each decision."""
        outcomes, count = np.arange(self.plans.outcomes), self.plans.decisions
        picks = [[ONE if own else ZERO for own in outcomes % count == d] for d in range(count)]
        return [[mean(pick, row) for pick in picks] for row in rates]

    def expected_times(self, rates: Rates, axis: int) -> list[Fraction]:
        times = list(map(Fraction, self.plans.times(axis).tolist()))
        return [mean(times, row) for row in rates]

    @cached_property
    def steps(self) -> dict[int, Step]:
        """What it does at each point that it can reach, by rising point. Some may have no probability."""
        reached = np.unique(self.flow.points)
        return dict(zip(reached.tolist(), map(self.step, self.choice[reached].tolist()), strict=True))

    def step(self, choice: int) -> Step:
        if choice < self.decisions:
            return {choice: ONE}
        return {action: chance for action, chance in enumerate(self.lot(choice)) if chance}

    @cached_property
    def flow(self) -> Flow:
        graph, layers, scale = self.plans.points, [], 1
        points, paths = np.arange(self.plans.starts), np.ones(self.plans.starts, dtype=object)
        for low, high in pairwise([*graph.layers[1:], len(graph)]):
            points, actions, paths, factor = self._drawn(points, paths)
            layers.append((points, actions, paths, scale := scale * factor))
            going = np.flatnonzero(actions >= self.plans.decisions)
            if not len(going):
                break
            arcs, lengths = graph.arcs_of(graph.move_at(points[going], actions[going]))
            targets, sums = graph.target[arcs] - low, np.zeros(high - low, dtype=object)
            np.add.at(sums, targets, paths[going].repeat(lengths) * graph.orders[graph.result[arcs]])
            points = np.flatnonzero(np.bincount(targets)) + low
            paths = sums[points - low]
        columns = zip(
            *((x, a, n if own == scale else n * (scale // own)) for x, a, n, own in layers), strict=True
        )
        points, actions, paths = map(np.concatenate, columns)
        return Flow(points, actions, paths, scale)

    def outcome_sums(self, likelihoods: PathLikelihoods) -> Integers:
        """The numerators by measure and outcome, times the flow's scale."""
        plans, flow = self.plans, self.flow
        stops = np.flatnonzero(flow.actions < plans.decisions)
        outcomes = plans.points.tally[flow.points[stops]] * plans.decisions + flow.actions[stops]
        sums = np.zeros((plans.outcomes, len(likelihoods.totals)), dtype=object)
        np.add.at(sums, outcomes, (likelihoods.at(flow.points[stops]) * flow.paths[stops]).T)
        return sums.T

    def rates(self, measures: Measures) -> Rates:
        likelihoods = PathLikelihoods(self.plans, measures.each)
        sums = zip(self.outcome_sums(likelihoods).tolist(), likelihoods.totals, strict=True)
        return [RateRow(row, self.flow.scale * total) for row, total in sums]

    def _drawn(self, points: Indices, paths: Integers) -> tuple[Indices, Indices, Integers, int]:
        """With an entry for each action of a lot, and all paths times a factor that keeps them whole."""
        actions = self.choice[points]
        drawn = np.flatnonzero(actions >= self.decisions).tolist()
        if not drawn:
            return points, actions, paths, 1
        parts = [(i, a, chance * paths[i]) for i in drawn for a, chance in self.step(actions[i]).items()]
        factor, sure = math.lcm(*(part.denominator for *_, part in parts)), actions < self.decisions
        points = np.append(points[sure], points[[i for i, _, _ in parts]])
        actions = np.append(actions[sure], [action for _, action, _ in parts])
        paths = np.append(paths[sure] * factor, np.array([int(n * factor) for *_, n in parts], dtype=object))
        order = np.argsort(points, kind="stable")
        return points[order], actions[order], paths[order], factor
