"""A plan: an action, or a random choice, at each point that it reaches. `plans.py` defines the terms."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO, Rates
from decidsl.model.measures import Measures
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Plans
from decidsl.model.rates import RateRow, mean
from decidsl.model.rationals import Indices, Integers
from decidsl.model.strategy import Mixture, Strategy

Step = Mapping[int, Fraction]  # the chance of each action that has one


@frozen(eq=False)
class Flow:
    """How many sequences of draws take each action of a plan.

    `paths[i] / scale` of them reach `points[i]` and take `actions[i]`; a random choice splits a sequence.
    Points rise, and only actions that are taken are listed. So P(decide d) is the sum over d's entries of
    paths / scale times the chance of one sequence with the counts `Plans.counts_at(points)`.
    """

    points: Indices
    actions: Indices
    paths: Integers
    scale: int


@frozen(eq=False, kw_only=True)
class Plan(Strategy):
    """A strategy whose X is `plans.points`, and whose `decisions` are the actions.

    `choice` means nothing at a point that it does not reach. Its rates are by outcome.
    """

    plans: Plans

    @staticmethod
    def of(plans: Plans, steps: Mapping[int, Step]) -> "Plan":
        """The plan that has these steps at the points that it reaches."""
        choice = np.zeros(len(plans.points), dtype=np.int32)
        lots = dict[tuple[Fraction, ...], int]()
        for point, step in steps.items():
            if len(step) == 1:
                [choice[point]] = step
            else:
                lot = tuple(step.get(action, ZERO) for action in range(plans.actions))
                choice[point] = lots.setdefault(lot, plans.actions + len(lots))
        return Plan(plans.actions, choice, tuple(lots), plans=plans)

    @staticmethod
    def mixed(plans: Plans, mixture: Mixture) -> "Plan":
        """A mixture of whole plans as random choices at single points, by Kuhn's theorem."""
        pure = [Plan(plans.actions, choice.astype(np.int32), plans=plans) for _, choice in mixture]
        if len(pure) == 1:
            return pure[0]
        choice = np.full(len(plans.points), -1)
        differs = np.zeros(len(plans.points), dtype=bool)
        for flow in (member.flow for member in pure):
            differs[flow.points] |= (choice[flow.points] >= 0) & (choice[flow.points] != flow.actions)
            choice[flow.points] = flow.actions
        common = math.lcm(*(share.denominator for share, _ in mixture))
        paths: dict[int, dict[int, int]] = {point: {} for point in np.flatnonzero(differs).tolist()}
        for (share, _), deterministic in zip(mixture, pure, strict=True):
            flow = deterministic.flow
            weight = int(share * common)
            for i in np.flatnonzero(differs[flow.points]).tolist():
                taken = paths[flow.points[i]]
                action = int(flow.actions[i])
                taken[action] = taken.get(action, 0) + weight * flow.paths[i]
        lots = Plan.of(
            plans,
            {
                x: {a: Fraction(n, sum(by_action.values())) for a, n in by_action.items()}
                for x, by_action in paths.items()
            },
        )
        choice = np.where(differs, lots.choice, np.maximum(choice, 0)).astype(np.int32)
        return Plan(plans.actions, choice, lots.lots, plans=plans)

    def by_decision(self, rates: Rates) -> list[list[Fraction]]:
        """From its rates by outcome, each measure's chance of each decision."""
        outcomes = np.arange(self.plans.outcomes)
        count = self.plans.decisions
        picks = [[ONE if is_made else ZERO for is_made in outcomes % count == d] for d in range(count)]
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
        """Counts the paths, layer by layer. Most layers reach a few points, so numpy would be slower."""
        graph = self.plans.points
        entries = list[tuple[int, int, int, int]]()
        scale = 1
        orders = graph.orders.tolist()
        count = self.plans.decisions
        paths = dict.fromkeys(range(self.plans.starts), 1)
        moves = np.zeros(len(graph), dtype=np.int64)
        taken = np.flatnonzero(self.choice[graph.source] == graph.action)
        moves[graph.source[taken]] = taken
        while paths:
            drawn, factor = self._by_action(paths)
            paths = {}
            scale = scale * factor
            for point, action, number in drawn:
                entries.append((point, action, number, scale))
                if action < count:
                    continue
                sure = self.choice.item(point) == action
                move = (
                    moves.item(point) if sure else graph.move_at(np.array([point]), np.array([action])).item()
                )
                arcs = slice(graph.arcs.item(move), graph.arcs.item(move + 1))
                for target, result in zip(
                    graph.target[arcs].tolist(), graph.result[arcs].tolist(), strict=True
                ):
                    paths[target] = paths.get(target, 0) + number * orders[result]
        points, actions, numbers, scales = zip(*entries, strict=True)
        factors = {part_scale: scale // part_scale for part_scale in set(scales)}
        whole = [number * factors[scale] for number, scale in zip(numbers, scales, strict=True)]
        return Flow(np.array(points), np.array(actions), np.array(whole, dtype=object), scale)

    def outcome_sums(self, likelihoods: PathLikelihoods) -> Integers:
        """The numerators by measure and outcome, times the flow's scale."""
        plans = self.plans
        flow = self.flow
        stops = np.flatnonzero(flow.actions < plans.decisions)
        outcomes = plans.points.tally[flow.points[stops]] * plans.decisions + flow.actions[stops]
        sums = np.zeros((plans.outcomes, len(likelihoods.totals)), dtype=object)
        np.add.at(sums, outcomes, (likelihoods.at(flow.points[stops]) * flow.paths[stops]).T)
        return sums.T

    def rates(self, measures: Measures) -> Rates:
        likelihoods = PathLikelihoods(self.plans, measures.each)
        sums = zip(self.outcome_sums(likelihoods).tolist(), likelihoods.totals, strict=True)
        return [RateRow(row, self.flow.scale * total) for row, total in sums]

    def _by_action(self, paths: Mapping[int, int]) -> tuple[list[tuple[int, int, int]], int]:
        """The paths by point and action, times a factor that keeps them whole; and that factor."""
        sure = [(point, self.choice.item(point), paths[point]) for point in sorted(paths)]
        if all(choice < self.decisions for _, choice, _ in sure):
            return sure, 1
        parts = [
            (x, a, n * p if p != 1 else n) for x, choice, n in sure for a, p in self.step(choice).items()
        ]
        factor = math.lcm(*(part.denominator for *_, part in parts))
        return [(point, action, int(part * factor)) for point, action, part in parts], factor
