"""Why an answer is what it is, as data. `sentences` has the words."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.explain.cutoffs import Step, barred_steps, cut_offs
from decidsl.explain.duals import LeastFavourable, bayesian_costs, binding, least_favourable, prices
from decidsl.explain.evidence import Evidence
from decidsl.explain.groups import group_rule
from decidsl.explain.inequality import Inequality, inequality
from decidsl.explain.notes import Notes, notes
from decidsl.explain.ratios import ratio_rule
from decidsl.explain.rules import Constant, FittedRule
from decidsl.explain.scores import score_rule
from decidsl.model.answer import Answer
from decidsl.model.rationals import Indices
from decidsl.model.task import Task

_FEW_POINTS = 6  # a rule may list so many points, or half of them, and still explain something


@dataclass(frozen=True, eq=False)
class ByLot:
    """What the best randomized strategy found would reach in place of a partition."""

    cost: Fraction
    settled: bool
    points: Indices | None  # where it draws lots, if it agrees with the partition everywhere else


@dataclass(frozen=True, eq=False)
class Explanation:
    prices: tuple[Fraction | None, ...]  # by limit; see `duals.prices`
    rule: FittedRule | None = None  # None where no rule is shorter than the table
    undetermined: bool = False  # no rule, as the Bayesian cost has a tie at most observations
    binding: tuple[int, ...] = ()  # see `duals.binding`
    steps: tuple[Step, ...] = ()
    least_favourable: tuple[LeastFavourable, ...] = ()
    by_lot: ByLot | None = None
    notes: Notes | None = None
    inequality: Inequality | None = None


def explain(task: Task, answer: Answer) -> Explanation:
    strategy, rates = answer.strategy, answer.rates
    if strategy is None or rates is None:
        return Explanation(
            prices(task, answer), inequality=inequality(task, answer.clash) if answer.clash else None
        )
    evidence = Evidence(task, strategy, task.measures_in_use)
    rule = _rule(evidence, answer)
    return Explanation(
        prices(task, answer),
        rule,
        rule is None and _mostly_ties(evidence, answer),
        binding(task, answer),
        barred_steps(task, strategy, rates),
        least_favourable(task, answer),
        _by_lot(evidence, answer),
        notes(evidence, rates, rule),
    )


def _rule(evidence: Evidence, answer: Answer) -> FittedRule | None:
    task, strategy = evidence.task, evidence.strategy
    choices = strategy.choice if task.order else strategy.choice[evidence.counts]
    if (choices == choices[0]).all():
        return FittedRule(Constant(int(choices[0])))
    if task.order:
        return FittedRule(cut_offs(task, strategy))
    rules, most = [], min(len(choices) - 1, max(len(choices) // 2, _FEW_POINTS))
    for cost in bayesian_costs(task, answer):
        rule = group_rule(evidence, cost.weights)
        if rule is None or rule.unexplained > most:
            rule = ratio_rule(evidence, cost.weights) or score_rule(evidence, cost.weights)
        rules.append(rule)
        if not rules[-1].unexplained:
            break
    best = min(rules, key=lambda rule: rule.unexplained, default=None)
    return best if best and best.unexplained <= most else None


def _mostly_ties(evidence: Evidence, answer: Answer) -> bool:
    cost, points = next(bayesian_costs(evidence.task, answer), None), np.flatnonzero(evidence.counts)
    if cost is None or not (answer.relaxation and answer.relaxation.settled):
        return False
    return bool(2 * np.count_nonzero(evidence.cheapest(cost.weights, points).sum(axis=0) > 1) > len(points))


def _by_lot(evidence: Evidence, answer: Answer) -> ByLot | None:
    relaxation = answer.relaxation
    if evidence.task.randomized or relaxation is None:
        return None
    differs = evidence.counts & (relaxation.strategy.choice != evidence.strategy.choice)
    alike = relaxation.strategy.by_lot[differs].all()
    return ByLot(relaxation.cost, relaxation.settled, np.flatnonzero(differs) if alike else None)
