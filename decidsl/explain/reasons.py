"""Why an answer is what it is, as data. `present/sentences/` has the words."""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from decidsl.explain.advice import Advice
from decidsl.explain.duals import LeastFavourable, bayesian_costs, binding, least_favourable, prices, touched
from decidsl.explain.evidence import Evidence
from decidsl.explain.inequality import Inequality, inequality
from decidsl.explain.notes import Notes, notes
from decidsl.explain.plans.power import ConditionalPower, conditional_power
from decidsl.explain.plans.thresholds import Thresholds, thresholds_of
from decidsl.explain.rough import Rough, rough_of
from decidsl.explain.rules import FittedRule, Ratio
from decidsl.explain.sets import StateThreshold, state_thresholds
from decidsl.explain.spaces import space_of
from decidsl.explain.spaces.base import Restriction, Step
from decidsl.model.answer import Answer
from decidsl.model.axes import Case
from decidsl.model.forbidden import forbidden, has_never, under_stateless
from decidsl.model.plan import Plan
from decidsl.model.policy import Policy, plan_policy
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import ordered_axes

_FEW_LOTS = 2


@dataclass(frozen=True, eq=False)
class RandomizedOptimum:
    """What the best randomized strategy found would reach in place of a partition."""

    cost: Fraction
    settled: bool
    points: Indices | None  # where it chooses at random, if it agrees with the partition everywhere else


@dataclass(frozen=True, eq=False)
class Explanation:
    restrictions: tuple[Restriction, ...]  # the strategy is compared only with those that keep them
    prices: tuple[Fraction | None, ...]  # by limit; see `duals.prices`
    rule: FittedRule | None = None  # None where no rule is shorter than the table
    undetermined: bool = False  # no rule, as the Bayesian cost has a tie at most observations
    binding: tuple[int, ...] = ()  # see `duals.binding`
    steps: tuple[Step, ...] = ()
    least_favourable: tuple[LeastFavourable, ...] = ()
    randomized: RandomizedOptimum | None = None
    notes: Notes | None = None
    power: ConditionalPower | None = None
    states: tuple[StateThreshold, ...] = ()  # of prediction sets
    inequality: Inequality | None = None
    policy: Policy | None = None  # for a plan, which has no `rule`
    thresholds: Thresholds | None = None
    is_where_free: bool = False  # whether `rule` leaves out the points that `never` or `always` speaks of
    at_random: int = 0  # at how many points, if limits on its own chances make it so at many
    rough: Rough | None = None
    touched: Case | None = None  # see `duals.touched`
    advice: Advice = field(default_factory=Advice)  # takes more solves, so `explain` leaves it out


def explain(task: Task, answer: Answer) -> Explanation:
    space = space_of(task)
    strategy = answer.strategy
    rates = answer.rates
    if strategy is None or rates is None:
        reason = inequality(task, answer.conflict) if answer.conflict else None
        return Explanation(space.restrictions, prices(task, answer), inequality=reason)
    if answer.plan:
        return _of_plan(task, answer, answer.plan)
    if task.sets:
        return _of_sets(task, answer, strategy)
    evidence = Evidence(task, strategy, task.likelihoods_in_use)
    if task.randomized and (place := touched(task, answer)):
        no_prices = (None,) * len(task.limits)
        remarks = notes(evidence, rates, None, ordered_axes(task))
        bound = binding(task, answer)
        return Explanation(space.restrictions, no_prices, binding=bound, notes=remarks, touched=place)
    if task.continuous:  # its few wide bins say nothing of why the edges are there
        remarks = replace(notes(evidence, rates, None, ordered_axes(task)), zigzags=(), interchangeable=())
        bound = binding(task, answer)
        worst = least_favourable(task, answer)
        return Explanation(
            space.restrictions, prices(task, answer), binding=bound, least_favourable=worst, notes=remarks
        )
    at_random = int(strategy.randomized.sum())
    if len(strategy.lots) > _FEW_LOTS and under_stateless(task)[strategy.randomized].all():
        rule = None  # no threshold says how the chances rise
    else:
        rule = space.rule(evidence, answer)
        at_random = 0
    is_where_free = False
    if has_never(task) and not space.restrictions and (rule is None or len(rule.exceptions)):
        free = evidence.within(np.asarray(~forbidden(task).any(axis=0)))
        if free.counts.any() and (plainer := space.rule(free, answer)) and not len(plainer.exceptions):
            rule, is_where_free = plainer, True
            if isinstance(rule.form, Ratio):  # its intervals would run over the points that are left out
                rule = replace(rule, form=replace(rule.form, intervals=None))
    return Explanation(
        space.restrictions,
        prices(task, answer),
        rule,
        rule is None and _mostly_ties(evidence, answer),
        binding(task, answer),
        () if task.rough else space.steps(evidence, rates),
        least_favourable(task, answer),
        _randomized_optimum(evidence, answer),
        notes(evidence, rates, rule, ordered_axes(task)),
        is_where_free=is_where_free,
        rough=rough_of(task, answer),
        at_random=at_random,
    )


def _of_sets(task: Task, answer: Answer, strategy: Strategy) -> Explanation:
    relaxation = None if task.randomized else answer.relaxation
    return Explanation(
        space_of(task).restrictions,
        prices(task, answer),
        binding=binding(task, answer),
        randomized=RandomizedOptimum(relaxation.cost, relaxation.settled, None) if relaxation else None,
        states=state_thresholds(task, strategy),
    )


def _of_plan(task: Task, answer: Answer, plan: Plan) -> Explanation:
    policy = plan_policy(task, plan)
    relaxation = None if task.randomized else answer.relaxation
    return Explanation(
        task.order.trends,
        prices(task, answer),
        binding=binding(task, answer),
        least_favourable=least_favourable(task, answer),
        randomized=RandomizedOptimum(relaxation.cost, relaxation.settled, None) if relaxation else None,
        policy=policy,
        thresholds=thresholds_of(task, plan, policy, answer.rates),
        power=conditional_power(task, plan, answer.rates) if answer.rates else None,
        rough=rough_of(task, answer),
    )


def _mostly_ties(evidence: Evidence, answer: Answer) -> bool:
    cost = next(bayesian_costs(evidence.task, answer), None)
    points = np.flatnonzero(evidence.counts)
    if cost is None or not (answer.relaxation and answer.relaxation.settled):
        return False
    return bool(2 * np.count_nonzero(evidence.cheapest(cost.weights, points).sum(axis=0) > 1) > len(points))


def _randomized_optimum(evidence: Evidence, answer: Answer) -> RandomizedOptimum | None:
    relaxation = answer.relaxation
    if evidence.task.randomized or relaxation is None:
        return None
    differs = evidence.counts & (relaxation.strategy.choice != evidence.strategy.choice)
    alike = relaxation.strategy.randomized[differs].all()
    return RandomizedOptimum(relaxation.cost, relaxation.settled, np.flatnonzero(differs) if alike else None)
