"""Rules that may make any decision at any point of X. The other spaces of rules are parts of this one."""

import math
from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, groupby, islice
from typing import Any

from ..fields import check_memory, common_multiple, expect, get, require, shares
from ..model import Model
from ..style import Style, counted, point_text, run_text
from ..task import End, Inequality, Masses, Rivals, Space, Task
from .partitions import (
    Costs,
    Region,
    cheapest,
    fix_by_cost,
    propagate_order,
    split_at_point,
    twins,
    whole_steps,
)


@dataclass(frozen=True)
class Rule:
    """At point x it decides d with the probability `lots[choices[x]][d]`. The decisions come first."""

    lots: list[dict[int, Fraction]]
    choices: list[int]
    data: Any  # as written, with whatever else a shape needs


class Free(Space):
    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        self.noun = "strategy" if self.randomized else "partition"
        self.root = [(1 << len(model.decisions)) - 1] * model.points
        self.modules = ("spaces/free.py", "spaces/partitions.py")
        self.chains: list[list[int]] = []  # lists of points along which the decision never falls
        self.otherwise = None
        if data.get("otherwise") is not None:
            from .otherwise import read_otherwise

            self.otherwise = read_otherwise(data["otherwise"], model)
            self.modules += ("spaces/otherwise.py",)

    def member(self, task: Task, data: Any) -> Rule:
        lots = [{d: Fraction(1)} for d in range(self.outcomes)]
        for lot in get(data, "lots", list):
            require(self.randomized, "the strategy is randomized, but the task asks for a partition")
            lots.append({self.outcome([label]): p for label, p in shares(lot).items() if p})
        options: dict[Any, int] = self.positions | dict(enumerate(range(self.outcomes, len(lots))))
        choices = get(data, "choices", list)
        expect(len(choices) == self.model.points, "`choices` must cover X")
        known = set(map(type, choices)) <= {str, int} and set(choices) <= options.keys()
        expect(known, "a choice is neither a decision nor a position in `lots`")
        rule = Rule(lots, list(map(options.__getitem__, choices)), data)
        if self.otherwise:
            self.otherwise.check(self.model, rule.lots, rule.choices, self.chains)
        return rule

    def rates(self, strategy: Rule) -> Masses:
        members: dict[int, list[int]] = {choice: [] for choice in set(strategy.choices)}
        for x, choice in enumerate(strategy.choices):
            members[choice].append(x)
        scale = common_multiple(p.denominator for lot in strategy.lots for p in lot.values())
        lots = [{d: p.numerator * (scale // p.denominator) for d, p in lot.items()} for lot in strategy.lots]
        tops: Counter[tuple[int, int]] = Counter()
        for m, measure in enumerate(self.model.measures):
            check_memory(len(tops) + self.outcomes, (scale * measure.total).bit_length())
            for choice, mass in measure.masses(strategy.choices, members).items():
                for d, share in lots[choice].items():
                    tops[m, d] += mass * share
        return Masses(tops, [scale * measure.total for measure in self.model.measures])

    def ends(self, strategy: Rule) -> Iterator[End]:
        for x, choice in enumerate(strategy.choices):
            yield from ((d, p, [x], []) for d, p in strategy.lots[choice].items())

    def narrowed(self, region: Region, inequality: Inequality, node: Any) -> Region | None:
        """The Bayesian bound. The inequality's left side is a constant plus the expected cost of the decision
        at each point, so no strategy in the region takes it lower than the cheapest one does."""
        costs, room = self.costs(inequality, node)
        if region != self.root:
            penalty = (
                2 * sum(sum(map(abs, row)) for row in costs) + 1
            )  # any number is sound: it is never paid
            costs = [
                [c if bits >> d & 1 else penalty for c, bits in zip(row, region, strict=True)]
                for d, row in enumerate(costs)
            ]
        if self.least_cost(costs) > room:
            return None
        if node.get("children"):
            region = fix_by_cost(region, costs, room)
        return propagate_order(self.chains, region) if node.get("children") == 1 else region

    def costs(self, inequality: Inequality, node: Any) -> tuple[Costs, int]:
        """Whole costs, whose sum over a partition is at most the room just if it keeps the inequality."""
        constant = inequality.constant
        weights: dict[tuple[int, int], int] = {}
        measures = {m: self.model.measures[m] for (m, _), c in inequality.rates.items() if c}
        common = common_multiple(measure.total for measure in measures.values())
        for m, measure in measures.items():
            row = [inequality.rates.get((m, d), 0) for d in range(self.outcomes)]
            usual = Counter(row).most_common(1)[0][0]  # a measure's rates sum to 1, and zeros are quick
            constant += usual
            weights |= {
                (m, d): (c - usual) * (common // measure.total) for d, c in enumerate(row) if c != usual
            }
        flows = self.flows(node, inequality.scale * common)
        scale = common_multiple(flow.denominator for flow in flows.values())
        unit = math.gcd(*weights.values(), *(flow.numerator for flow in flows.values())) or 1
        largest = max(
            (abs(w) // unit * scale * measures[m].total for (m, _), w in weights.items()), default=0
        )
        check_memory(self.model.points * self.outcomes, largest.bit_length())
        costs = [[0] * self.model.points for _ in range(self.outcomes)]
        for (m, d), weight in weights.items():
            measures[m].add_to(costs[d], weight // unit * scale)
        for (d, x), flow in flows.items():
            costs[d][x] += int(flow * scale) // unit
        return costs, (-constant * common * scale - inequality.strict) // unit

    def flows(self, node: Any, scale: int) -> dict[tuple[int, int], Fraction]:
        """Further costs by decision and point, times the scale, that sum to at most 0 for every member."""
        return {}

    def least_cost(self, costs: Costs) -> int:
        """No member costs less. A randomized one is a mixture of partitions, so it does no better."""
        return sum(cheapest(costs))

    def split(self, region: Region, node: Any) -> list[Region | None]:
        return [propagate_order(self.chains, side) for side in split_at_point(self.model, region, node)]

    def prepared(self, rivals: Rivals, proof: Any) -> tuple[Space, Rivals]:
        space = copy(self)
        if proof.get("twins"):
            require(not self.chains, "twins cannot swap decisions under an order")
            space.chains = twins(rivals, get(proof, "twins", list))
        return space, whole_steps(rivals)

    def scope(self) -> str:
        return f"the {counted(self.model.points, 'observation')} of {' and '.join(self.model.axes)}"

    def conditions(self, style: Style) -> Iterator[str]:
        yield from ()

    def strategy_lines(self, strategy: Rule, style: Style) -> Iterator[str]:
        yield from self.decision_lines(strategy, style)
        if self.otherwise and self.otherwise.points:
            label = self.model.decisions[self.otherwise.decision]
            unless = ", unless the order forbids it" * bool(self.chains)
            count = len(self.otherwise.points)
            yield f"- At the {count:,} of them that no listed table allows, it decides {label}{unless}."

    def decision_lines(self, rule: Rule, style: Style) -> Iterator[str]:
        """Its runs of points if they are few, or else its counts."""
        labels = self.model.decisions
        runs = [(choice, len(list(run))) for choice, run in islice(groupby(rule.choices), style.most(13))]
        if len(runs) > style.most(12):
            counts = Counter(
                labels[choice] if choice < len(labels) else "at random" for choice in rule.choices
            )
            made = ", ".join(f"{label} at {count:,}" for label, count in counts.items())
            yield f"- It decides {made} of them. `--full` lists them."
            return
        yield "- It decides:"
        for (choice, length), end in zip(runs, accumulate(length for _, length in runs), strict=True):
            chances = ", ".join(f"{labels[d]} {style.number(p)}" for d, p in rule.lots[choice].items())
            where = run_text(point_text(self.model, end - length), point_text(self.model, end - 1))
            yield f"    {labels[choice] if choice < len(labels) else f'at random ({chances})'} {where}"
