"""The pictures that fit an answer. Each goes by the task's shape, and declines with None."""

from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer
from decidsl.model.groups import group_policy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import Picture
from decidsl.present.plots.chances import chances
from decidsl.present.plots.cones import cones
from decidsl.present.plots.densities import densities
from decidsl.present.plots.distributions import distributions
from decidsl.present.plots.forms import form_regions
from decidsl.present.plots.groups import group_cut_offs
from decidsl.present.plots.partition import partition_map
from decidsl.present.plots.plans import boundaries, characteristic
from decidsl.present.plots.ranges import over_ranges
from decidsl.present.plots.rough import least_favourable
from decidsl.present.plots.sets import set_map
from decidsl.present.plots.tradeoff import tradeoff
from decidsl.present.plots.tree import tree
from decidsl.present.plots.worst import worst_cases


def pictures(task: Task, answer: Answer, explanation: Explanation) -> list[Picture]:
    strategy, rates = answer.strategy, answer.rates
    if task.plans:
        plan, policy = answer.plan, explanation.policy
        if not (plan and policy and rates):
            return []
        found = [
            boundaries(task, policy),
            characteristic(task, plan, policy, rates),
            tree(task, policy),
        ]
    elif task.sets:
        found = [set_map(task, strategy)] if strategy else []
    elif strategy and (regions := form_regions(task, strategy)):
        found = [regions, worst_cases(task, rates) if rates and not task.rough else None]
    elif task.continuous:  # the others would draw its few wide bins as if there were no other edges
        found = [densities(task, strategy), worst_cases(task, rates)] if strategy and rates else []
    elif task.ranged:  # the others would draw the listed values as if there were none between them
        found = [partition_map(task, strategy), worst_cases(task, rates)] if strategy and rates else []
    elif (
        task.rough and not task.order.cells
    ):  # the others would draw the stated distributions as if they were certain
        found = [distributions(task, strategy), partition_map(task, strategy)] if strategy else []
    elif task.order.cells:  # the others would draw a list of cells as if it were a scale
        found = [group_cut_offs(task, group_policy(task, strategy))] if strategy else []
    elif strategy is None or rates is None:
        found = [tradeoff(task, None)]
    else:
        found = [
            chances(task, strategy),
            distributions(task, strategy),
            partition_map(task, strategy),
            cones(task, strategy, explanation.rule),
            tradeoff(task, rates),
            worst_cases(task, rates),
        ]
    found = [least_favourable(explanation.rough), *found] if explanation.rough else found
    return [picture for picture in (*found, rates and over_ranges(task, rates)) if picture]
