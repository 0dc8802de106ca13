"""An answer as a course would work it, as data. `present/working.py` has the words."""

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.explain.working.excerpt import excerpt
from decidsl.explain.working.programs import Dual, Primal, Program, dual_of, primal_of, program_of
from decidsl.explain.working.ranking import Ratios, along_order, ratios_of
from decidsl.explain.working.thresholds import Thresholds, thresholds_of
from decidsl.model.answer import Answer
from decidsl.model.bayes import Losses, first
from decidsl.model.expression import ONE, ZERO, Expression, combine, terms_within
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

ROWS = 12  # that a long table is cut to; one of up to three times as many is shown whole


@frozen(eq=False)
class Working:
    points: Indices  # those that the tables show
    ratios: Ratios | None
    thresholds: Thresholds | None
    program: Program
    dual: Dual | None
    primal: Primal | None  # the best solution known, which is `returned` unless randomizing does better
    returned: Primal | None  # the answer's own strategy

    @property
    def closed(self) -> bool:
        """Whether the two values are equal, which proves both solutions optimal."""
        return bool(self.dual and self.primal and self.dual.value == self.primal.cost)


def working_of(task: Task, answer: Answer) -> Working | None:
    """The working. None if the answer rests on no program, as when cases are too few for a confidence."""
    if answer.strategy is None and not answer.proofs:
        return None
    program = program_of(task)
    dual = dual_of(task, program, answer)
    returned = primal = None
    if answer.strategy is not None and answer.rates is not None:
        returned = primal = primal_of(program, answer.strategy, answer.rates)
    if (relaxation := answer.relaxation) and (returned is None or relaxation.cost < returned.cost):
        primal = primal_of(program, relaxation.strategy, relaxation.strategy.rates(task.measures))

    # Where the multipliers are missing or tie, equal weights on all terms stand in for them.
    terms = terms_within([*(objective.cost for objective in task.objectives), *task.excesses])
    costs = [dual.bayesian] if dual else []
    costs.append(combine((ONE, Expression(ZERO, term.weights)) for term in terms))
    central = returned if task.shape and returned else primal
    guide = central.strategy if central else _bayes_rule(task, costs[0])
    ratios = ratios_of(task, costs)
    groups = tuple(group.following(guide) for group in ratios.groups) if ratios else ()
    if task.order:  # a threshold on the ratio need not keep it
        groups = (line,) if (line := along_order(task)) else ()
    thresholds = thresholds_of(task, groups, guide, ROWS) if groups and task.measures_in_use else None
    points = excerpt(task, groups, costs[0], guide, answer.strategy, ROWS)
    return Working(points, ratios, thresholds, program, dual, primal, returned)


def _bayes_rule(task: Task, cost: Expression) -> Strategy:
    losses = Losses.of(task.measures, cost, len(task.decisions))
    return Strategy(len(task.decisions), first(losses.cheapest(np.arange(task.measures.points))))
