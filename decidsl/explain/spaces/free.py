"""A free strategy, as the Bayes rule for the costs that the multipliers give, or in a plainer form."""

from collections.abc import Iterator

import numpy as np

from decidsl.explain.duals import bayesian_costs
from decidsl.explain.evidence import Evidence
from decidsl.explain.groups import group_rule
from decidsl.explain.intervals import intervals
from decidsl.explain.ratios import exact_rule, nearest_rule, ratio_rule
from decidsl.explain.rules import FEW_RUNS, Constant, FittedRule, Intervals, Ratio, Scores
from decidsl.explain.scores import score_rule
from decidsl.explain.sides import Sides, cost_sides, goal_sides
from decidsl.explain.spaces.base import Space
from decidsl.model.answer import Answer

_FEW_POINTS = 6  # a rule may list so many points, or half of them, and still explain something


class FreeSpace(Space):
    def rule(self, evidence: Evidence, answer: Answer) -> FittedRule | None:
        if (only := evidence.only_choice) is not None:
            return FittedRule(Constant(only))
        many = min(len(evidence.used), evidence.strategy.decisions) > FEW_RUNS
        if many and (cuts := _cuts(evidence, None)) and len(cuts.runs) > FEW_RUNS:
            return FittedRule(cuts)  # no one would read a score for each
        count = int(np.count_nonzero(evidence.counts))
        most = min(count - 1, max(count // 2, _FEW_POINTS))
        best = min(_bayes_rules(evidence, answer, most), key=lambda rule: rule.unexplained, default=None)
        short = best if best and best.unexplained <= most and _is_complete(evidence, best) else None
        if short and not len(short.exceptions):
            return short
        if cuts := _cuts(evidence, short):
            return FittedRule(cuts)
        if (sides := _sides(evidence, answer)) is None:
            return short
        # With two distributions there are always thresholds, however many exceptions they have.
        return exact_rule(evidence, sides) or short or nearest_rule(evidence, sides)


def _is_complete(evidence: Evidence, rule: FittedRule) -> bool:
    """Whether the rule can be printed, with a distinct score for each decision that is made."""
    if not isinstance(rule.form, Scores):
        return True
    made = np.flatnonzero(evidence.made[:, np.unique(evidence.strategy.choice[evidence.counts])].any(axis=1))
    scores = {tuple(row[d] for row in rule.form.weights.values()) for d in made}
    return rule.form.is_printed and len(scores) == len(made)


def _bayes_rules(evidence: Evidence, answer: Answer, most: int) -> Iterator[FittedRule]:
    """The Bayes rule for each objective in turn, until one has no exception or tie."""
    for cost in bayesian_costs(evidence.task, answer):
        if not cost.weights:  # every decision ties everywhere, which explains nothing
            continue
        rule = group_rule(evidence, cost.weights)
        if rule is None or rule.unexplained > most:
            rule = ratio_rule(evidence, cost.weights) or score_rule(evidence, cost.weights)
        yield rule
        if not rule.unexplained:
            break


def _cuts(evidence: Evidence, bayesian: FittedRule | None) -> Intervals | None:
    """The strategy's own intervals, if none is an island: it comes back only as the Bayes rule does."""
    if len(evidence.task.observations) > 1 or evidence.strategy.lots:
        return None
    if (found := intervals(evidence, evidence.strategy.choice)) is None:
        return None
    like = bayesian.form.intervals if bayesian and isinstance(bayesian.form, Ratio) else None
    order = found.choices
    return found if len(set(order)) == len(order) or (like and like.choices == order) else None


def _sides(evidence: Evidence, answer: Answer) -> Sides | None:
    costs = (cost_sides(evidence, cost.weights) for cost in bayesian_costs(evidence.task, answer))
    return goal_sides(evidence) or next(filter(None, costs), None)
