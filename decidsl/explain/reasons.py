"""Why an answer is what it is, as data. `present/sentences/answer.py` has the words."""

from dataclasses import field, replace
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.explain.advice import Advice
from decidsl.explain.duals import (
    LeastFavourable,
    bayesian_costs,
    binding_limits,
    least_favourable,
    prices,
    touched,
)
from decidsl.explain.evidence import Evidence
from decidsl.explain.inequality import Inequality, inequality
from decidsl.explain.notes import Notes, notes
from decidsl.explain.plans.power import ConditionalPower, conditional_power
from decidsl.explain.plans.thresholds import Thresholds, thresholds_of
from decidsl.explain.rough import Rough, rough_of
from decidsl.explain.rules import FittedRule, Ratio
from decidsl.explain.sets import StateThreshold, state_thresholds
from decidsl.explain.spaces import space_of
from decidsl.explain.spaces.base import Restriction, Space, Step
from decidsl.model.answer import Answer
from decidsl.model.axes import Case
from decidsl.model.expression import Rates
from decidsl.model.forbidden import forbidden, has_never, under_stateless
from decidsl.model.plan import Plan
from decidsl.model.policy import Policy, plan_policy
from decidsl.model.rationals import Indices
from decidsl.model.task import Task
from decidsl.model.unseen import ordered_axes

_FEW_LOTS = 2


@frozen(eq=False)
class RandomizedOptimum:
    """What the best randomized strategy found would reach in place of a partition."""

    cost: Fraction
    settled: bool
    points: Indices | None  # where it chooses at random, if it agrees with the partition everywhere else


@frozen(eq=False)
class Explanation:
    restrictions: tuple[Restriction, ...]  # the strategy is compared only with those that keep them
    prices: tuple[Fraction | None, ...]  # by limit; see `duals.prices`
    rule: FittedRule | None = None  # None where no rule is shorter than the table
    undetermined: bool = False  # no rule, as the Bayesian cost has a tie at most observations
    binding: tuple[int, ...] = ()  # see `duals.binding_limits`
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
    """The reasons that the multipliers give for any answer, and those that suit its kind of strategy."""
    common = Explanation(
        space_of(task).restrictions, prices(task, answer), binding=binding_limits(task, answer)
    )
    if answer.strategy is None or answer.rates is None:
        return replace(common, inequality=inequality(task, answer.conflict) if answer.conflict else None)
    if task.sets:
        states = state_thresholds(task, answer.strategy)
        return replace(common, randomized=_randomized_optimum(task, answer), states=states)
    if task.randomized and not answer.plan and (place := touched(task, answer)):
        evidence = Evidence(task, answer.strategy, task.likelihoods_in_use)
        remarks = notes(evidence, answer.rates, None, ordered_axes(task))
        return replace(common, prices=(None,) * len(task.limits), notes=remarks, touched=place)
    common = replace(common, least_favourable=least_favourable(task, answer), rough=rough_of(task, answer))
    if answer.plan:
        return _of_plan(common, task, answer, answer.plan, answer.rates)
    evidence = Evidence(task, answer.strategy, task.likelihoods_in_use)
    if task.continuous:  # its few wide bins say nothing of why the edges are there; `densities.py` does
        remarks = notes(evidence, answer.rates, None, ordered_axes(task))
        return replace(common, notes=replace(remarks, zigzags=(), interchangeable=()))
    return _of_rule(common, evidence, answer, answer.rates)


def _of_rule(common: Explanation, evidence: Evidence, answer: Answer, rates: Rates) -> Explanation:
    task = evidence.task
    strategy = evidence.strategy
    space = space_of(task)
    # No threshold says how the chances rise where limits on the strategy itself set them.
    has_set_chances = len(strategy.lots) > _FEW_LOTS and under_stateless(task)[strategy.randomized].all()
    rule = None if has_set_chances else space.rule(evidence, answer)
    free_rule = None
    if has_never(task) and not space.restrictions and (rule is None or len(rule.exceptions)):
        free_rule = _rule_where_free(space, evidence, answer)
    rule = free_rule or rule
    return replace(
        common,
        rule=rule,
        undetermined=rule is None and _mostly_ties(evidence, answer),
        steps=() if task.rough else space.steps(evidence, rates),
        randomized=_randomized_optimum(task, answer, evidence),
        notes=notes(evidence, rates, rule, ordered_axes(task)),
        is_where_free=free_rule is not None,
        at_random=int(strategy.randomized.sum()) if has_set_chances else 0,
    )


def _rule_where_free(space: Space, evidence: Evidence, answer: Answer) -> FittedRule | None:
    """A rule with no exception for the points at which every decision is allowed, if there is one."""
    free = evidence.within(np.asarray(~forbidden(evidence.task).any(axis=0)))
    rule = space.rule(free, answer) if free.counts.any() else None
    if rule is None or len(rule.exceptions):
        return None
    if isinstance(rule.form, Ratio):  # its intervals would run over the points that are left out
        return replace(rule, form=replace(rule.form, intervals=None))
    return rule


def _of_plan(common: Explanation, task: Task, answer: Answer, plan: Plan, rates: Rates) -> Explanation:
    policy = plan_policy(task, plan)
    return replace(
        common,
        randomized=_randomized_optimum(task, answer),
        policy=policy,
        thresholds=thresholds_of(task, plan, policy, rates),
        power=conditional_power(task, plan, rates),
    )


def _mostly_ties(evidence: Evidence, answer: Answer) -> bool:
    cost = next(bayesian_costs(evidence.task, answer), None)
    points = np.flatnonzero(evidence.counts)
    if cost is None or not (answer.relaxation and answer.relaxation.settled):
        return False
    return bool(2 * np.count_nonzero(evidence.cheapest(cost.weights, points).sum(axis=0) > 1) > len(points))


def _randomized_optimum(
    task: Task, answer: Answer, evidence: Evidence | None = None
) -> RandomizedOptimum | None:
    """What randomizing would reach, for a deterministic task. With `evidence`, also at which points."""
    relaxation = answer.relaxation
    if task.randomized or relaxation is None:
        return None
    points = None
    if evidence:
        differs = evidence.counts & (relaxation.strategy.choice != evidence.strategy.choice)
        points = np.flatnonzero(differs) if relaxation.strategy.randomized[differs].all() else None
    return RandomizedOptimum(relaxation.cost, relaxation.settled, points)
