"""The pictures that fit an answer. Each goes by the task's shape, and declines with None."""

from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer
from decidsl.model.expression import Rates
from decidsl.model.groups import group_policy
from decidsl.model.plan import Plan
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import Picture
from decidsl.present.plots.chances import chances
from decidsl.present.plots.characteristic import characteristic
from decidsl.present.plots.cones import cones
from decidsl.present.plots.densities import densities
from decidsl.present.plots.distributions import distributions
from decidsl.present.plots.forms import form_regions
from decidsl.present.plots.groups import group_cut_offs
from decidsl.present.plots.partition import partition_map
from decidsl.present.plots.plans import boundaries
from decidsl.present.plots.ranges import over_ranges
from decidsl.present.plots.rough import least_favourable
from decidsl.present.plots.sets import set_map
from decidsl.present.plots.tradeoff import tradeoff
from decidsl.present.plots.tree import tree
from decidsl.present.plots.worst import worst_cases


def pictures(task: Task, answer: Answer, explanation: Explanation) -> list[Picture]:
    strategy, rates = answer.strategy, answer.rates
    if strategy is None or rates is None:
        is_plain = not (task.plans or task.sets or task.continuous or task.uncertain or task.order.cells)
        found = [tradeoff(task, None)] if is_plain else []
    else:
        found = [
            least_favourable(explanation.rough) if explanation.rough else None,
            *_of_strategy(task, strategy, rates, explanation),
            over_ranges(task, rates),
        ]
    return [picture for picture in found if picture]


def _of_strategy(
    task: Task, strategy: Strategy, rates: Rates, explanation: Explanation
) -> list[Picture | None]:
    """The pictures for this kind of task. The general ones, which come last, would mislead for the others."""
    if isinstance(strategy, Plan) and (policy := explanation.policy):
        return [boundaries(task, policy), characteristic(task, strategy, policy, rates), tree(task, policy)]
    if task.sets:
        return [set_map(task, strategy)]
    if regions := form_regions(task, strategy):
        return [regions, None if task.rough else worst_cases(task, rates)]
    if task.continuous:  # there are other edges than those of its few wide bins
        return [densities(task, strategy), worst_cases(task, rates)]
    if task.ranged:  # there are values between those listed
        return [partition_map(task, strategy), worst_cases(task, rates)]
    if task.order.cells:  # a list of cells is no scale
        return [group_cut_offs(task, group_policy(task, strategy))]
    if task.rough:  # the stated distributions are not certain
        return [distributions(task, strategy), partition_map(task, strategy)]
    return [
        chances(task, strategy),
        distributions(task, strategy),
        partition_map(task, strategy),
        cones(task, strategy, explanation.rule),
        tradeoff(task, rates),
        worst_cases(task, rates),
    ]
