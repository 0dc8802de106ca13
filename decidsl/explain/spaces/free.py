"""A free strategy, as the Bayes rule for the costs that the multipliers give."""

from decidsl.explain.duals import bayesian_costs
from decidsl.explain.evidence import Evidence
from decidsl.explain.groups import group_rule
from decidsl.explain.ratios import ratio_rule
from decidsl.explain.rules import Constant, FittedRule
from decidsl.explain.scores import score_rule
from decidsl.explain.spaces.base import Space
from decidsl.model.answer import Answer

_FEW_POINTS = 6  # a rule may list so many points, or half of them, and still explain something


class FreeSpace(Space):
    def rule(self, evidence: Evidence, answer: Answer) -> FittedRule | None:
        choices = evidence.strategy.choice[evidence.counts]
        if (choices == choices[0]).all():
            return FittedRule(Constant(int(choices[0])))
        rules, most = [], min(len(choices) - 1, max(len(choices) // 2, _FEW_POINTS))
        for cost in bayesian_costs(evidence.task, answer):
            rule = group_rule(evidence, cost.weights)
            if rule is None or rule.unexplained > most:
                rule = ratio_rule(evidence, cost.weights) or score_rule(evidence, cost.weights)
            rules.append(rule)
            if not rule.unexplained:
                break
        best = min(rules, key=lambda rule: rule.unexplained, default=None)
        return best if best and best.unexplained <= most else None
