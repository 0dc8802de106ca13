"""How a given strategy does on a spec's tables, or on new cases."""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.diagnostics import Diagnostic, Place, SpecError, counted, error
from decidsl.base.frozen import frozen
from decidsl.language.compiler import Compiled, compile_rule
from decidsl.model import expression
from decidsl.model.answer import Answer
from decidsl.model.bayes import first
from decidsl.model.expression import Rates, value_of
from decidsl.model.forbidden import forbidden, needing_decision
from decidsl.model.plan import Plan
from decidsl.model.plans import Plans
from decidsl.model.policy import Policy
from decidsl.model.rationals import Mask
from decidsl.model.runs import points_text
from decidsl.model.spaces import OfCuts, Shape
from decidsl.model.strategy import Strategy
from decidsl.model.task import Limit, Task
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.score.given import GivenRule, place_of_rule
from decidsl.rules.score.order import Breach, plan_breaches, rule_breaches
from decidsl.rules.score.plans import plan_from, plan_in_a_line
from decidsl.rules.score.saved import saved_strategy
from decidsl.rules.score.saved_plans import saved_plan
from decidsl.rules.score.sets import sets_of, sets_strategy
from decidsl.rules.score.shapes import Solve, has_shape
from decidsl.rules.score.verdicts import Verdict, verdicts_of
from decidsl.rules.stored import is_json, read_rule
from decidsl.solve.settings import TIME_LIMIT
from decidsl.solve.spaces.edges.likelihoods import with_ties_whole
from decidsl.solve.uncertainty.scenarios import Scenarios


@frozen(eq=False)
class Evaluation:
    """A strategy's exact rates, beside the answer to its task."""

    task: Task
    strategy: Strategy
    rates: Rates
    breaches: tuple[Breach, ...]
    best: Answer  # on the same tables, with each limit at its stated bound
    on_new_cases: bool
    shape: Shape | None  # the spec's, which `task` lacks if the strategy is randomized
    shape_kept: bool | None  # None if that could not be settled
    warnings: tuple[Diagnostic, ...] = ()  # the spec's own, and those about the new cases
    solved: Task | None = None  # that `best` answers, if it has another grid than `task`
    confidence: Fraction | None = None  # if the limits are to be judged with one

    @property
    def objective(self) -> Fraction | None:
        """The first objective's value for the strategy. New cases may leave it undefined."""
        return expression.evaluate(self.task.objectives[0].quantity.expression, self.rates)

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        """The verdict on each limit. With no confidence it speaks of the tables or cases at hand."""
        if self.confidence is not None:
            return verdicts_of(self.task, self.strategy, self.confidence)
        return tuple(map(self._verdict, self.task.limits))

    def _verdict(self, limit: Limit) -> Verdict:
        if limit.quantity.lacks is not None:
            return "unclear"
        return "kept" if limit.is_kept(self.rates) else "broken"

    @property
    def optimum(self) -> Fraction | None:
        """The same for the best strategy found that keeps the limits; None if there is none."""
        rates = self.best.rates
        task = self.solved or self.task
        return None if rates is None else value_of(task.objectives[0].quantity.expression, rates)

    @property
    def distance(self) -> Fraction | None:
        """How much worse than the optimum the strategy is."""
        optimum, objective = self.optimum, self.objective
        if optimum is None or objective is None:
            return None
        return self.task.objectives[0].sign * (objective - optimum)

    @property
    def is_randomized(self) -> bool:
        return _is_randomized(self.task, self.strategy)

    @property
    def has_intervals(self) -> bool:
        """Whether its rates are shares of new cases, which those of a plan never are."""
        return self.on_new_cases and not self.task.plans

    @property
    def kept(self) -> bool:
        """Whether the strategy keeps every limit, the order and the shape."""
        return not self.broken and self.shape_kept is True and "unclear" not in self.verdicts

    @property
    def broken(self) -> bool:
        return bool(self.breaches) or self.shape_kept is False or "broken" in self.verdicts


def evaluate(
    compiled: Compiled, rule: GivenRule, solve: Solve, solve_as_is: Solve, *, on_new_cases: bool
) -> Evaluation:
    """Scores the rule, and compares it with the optimum.

    `solve` finds the spec's optimum, at any edges or values. `solve_as_is` takes a task as it stands.
    """
    task = compiled.task
    at = place_of_rule(rule)
    if isinstance(rule, Path) and is_json(rule):
        rule = read_rule(rule).policy
    strategy: Strategy
    if task.plans:
        strategy = _plan(compiled, task.plans, rule, at)
        breaches = () if strategy.lots else plan_breaches(task, strategy)
    else:
        strategy = _strategy(compiled, rule, at)
        decided = _decided(task, strategy, at, on_new_cases)
        # To decide nothing breaks no `never`.
        strategy = replace(strategy, choice=np.where(decided, strategy.choice, first(~forbidden(task))))
        breaches = rule_breaches(task, strategy, decided)
    randomized = _is_randomized(task, strategy)
    shape = task.shape
    shape_kept: bool | None = True
    if shape and randomized:
        # The best randomized rules follow the likelihoods anyway, but a box has one decision.
        shape_kept = not isinstance(shape, OfCuts)
    elif shape:
        shape_kept = _has_shape(compiled, rule, strategy, at, solve_as_is)
    if randomized:  # it is measured against the randomized optimum
        task = replace(task, randomized=True, shape=None)
    rates = Scenarios(task).all_rates(strategy, task, Clock(TIME_LIMIT))
    for quantity in (objective.quantity for objective in task.objectives):
        if quantity.lacks is None and expression.evaluate(quantity.expression, rates) is None:
            hint = "to score the rule on the rest, make this a `report`"
            raise error(
                quantity.span, f"`{quantity.title}` has no value for this rule: it divides by zero", hint
            )
    best = Answer("unknown") if has_undefined_goal(task) else solve(task)
    return Evaluation(
        task, strategy, rates, breaches, best, on_new_cases, shape, shape_kept, compiled.warnings
    )


def has_undefined_goal(task: Task) -> bool:
    """Whether new cases leave an objective or a limit undefined, so that there is no optimum on them."""
    return any(quantity.lacks is not None for quantity in task.goal_quantities)


def _is_randomized(task: Task, strategy: Strategy) -> bool:
    """Whether it makes a random choice anywhere that can occur."""
    return bool(strategy.lots if isinstance(strategy, Plan) else (strategy.randomized & task.possible).any())


def _has_shape(
    compiled: Compiled, rule: GivenRule, strategy: Strategy, at: Place, solve: Solve
) -> bool | None:
    """Whether the rule has the spec's shape. On new cases, the likelihoods stay those of the spec."""
    if compiled.on_own_cases and not isinstance(compiled.task.shape, OfCuts):
        try:
            compiled = compiled.on_own_cases()
            strategy = _strategy(compiled, rule, at)
            _decided(compiled.task, strategy, at, on_new_cases=False)
        except SpecError:
            return None
    task, partition = compiled.task, np.maximum(strategy.choice, 0)
    may_cut_ties = task.continuous and not isinstance(task.shape, OfCuts)
    partitions = with_ties_whole(task, partition) if may_cut_ties else [partition]
    verdicts = (has_shape(task, each, solve) for each in partitions)
    return next((verdict for verdict in verdicts if not verdict), True)


def _strategy(compiled: Compiled, rule: GivenRule, at: Place) -> Strategy:
    if (sets := sets_of(compiled.task)) and not (sets.is_listed and isinstance(rule, str)):
        return sets_strategy(compiled.task, sets, rule)
    if isinstance(rule, Policy) and rule.is_plan:
        raise error(at, "this is a plan, and the spec has no `repeat ... up to`, batches or `optional`")
    if isinstance(rule, str):
        return Strategy(len(compiled.task.decisions), compile_rule(compiled, rule))
    if isinstance(rule, Path):
        from decidsl.rules.score.written import written_strategy

        return written_strategy(rule, compiled.task)
    return saved_strategy(rule, compiled.task, at)


def _decided(task: Task, strategy: Strategy, at: Place, on_new_cases: bool) -> Mask:
    decided: Mask = strategy.choice != NO_DECISION
    limited = needing_decision(replace(task, otherwise=None))
    if len(lacking := np.flatnonzero(limited & ~task.possible & ~decided)):
        message = f"the rule has no decision for {points_text(task.observations, lacking)}"
        raise error(at, message, "the spec limits the decision there, even if it cannot occur")
    if len(lacking := np.flatnonzero(task.possible & ~decided)):
        which = f"{counted(len(lacking), 'observation')} that {'occurred' if on_new_cases else 'can occur'}"
        message = f"the rule has no decision for {which}: {points_text(task.observations, lacking)}"
        hint = "give each a row of the table; for a saved rule, solve again with `otherwise decide LABEL`"
        raise error(at, message, hint)
    return decided


def _plan(compiled: Compiled, plans: Plans, rule: GivenRule, at: Place) -> Plan:
    task = compiled.task
    if isinstance(rule, Policy) and not rule.is_plan:
        hint = "give a saved plan, or a table of its steps"
        raise error(
            at, f"this rule decides at once, and line {plans.span.line} of the spec asks for a plan", hint
        )
    if isinstance(rule, str):
        given = plan_in_a_line(compiled, plans, rule, at)
    elif isinstance(rule, Path):
        from decidsl.rules.score.written_plans import written_plan

        given = written_plan(rule, task, plans)
    else:
        given = saved_plan(rule, task, plans, at)
    plan = plan_from(given, task, plans, at)
    if plan.lots and task.order:
        raise error(task.order.trends[0].span, "the plan is randomized, which this order does not allow")
    return plan
