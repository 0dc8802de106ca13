"""The phases in order: text to task, task to answer, and the audits of a rule or a proof.

cvxpy and the table engine are slow to load, so a phase is imported when it is first needed.
"""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from decidsl.base.clock import Clock
from decidsl.base.collector import seldom_collecting
from decidsl.base.diagnostics import Place, error
from decidsl.language.compiler import Compiled, Inputs
from decidsl.language.loading import Loaded, with_inputs, without_cases
from decidsl.model.answer import Answer
from decidsl.model.features import Feature, reject_unsupported
from decidsl.model.task import Task
from decidsl.solve.settings import Settings

if TYPE_CHECKING:
    from decidsl.certificate.verification import Verification
    from decidsl.checker.fields import Rejected
    from decidsl.rules.score.evaluation import Evaluation
    from decidsl.rules.score.given import GivenRule
    from decidsl.rules.stored import SavedRule

_CANDIDATE_TIME = 1 / 3  # of the time left, for each of a promise's many candidates


@seldom_collecting()
def solve(spec: Loaded, settings: Settings, seed: int) -> tuple[Task, Answer]:
    """The task that was really solved, whose limits a promise may have tightened, and its answer."""
    if not any(limit.confidence for limit in spec.task.limits):
        return solve_task(spec.task, settings)

    from decidsl.solve.reductions.confidence.promise import Training, solve_with_confidence, split_for

    clock = Clock(settings.time_limit)

    def candidate(task: Task) -> Answer:
        return solve_task(task, replace(settings, time_limit=clock.left * _CANDIDATE_TIME, diagnose=False))[1]

    split = split_for(spec.task, seed)
    training = Training(without_cases(spec, split.held_out).task, split) if split else None
    return solve_with_confidence(spec.task, training, candidate, seed)


def evaluate(
    spec: Loaded, rule: "GivenRule", cases: object, settings: Settings, confidence: Fraction | None = None
) -> "Evaluation":
    from decidsl.rules.score import evaluation
    from decidsl.rules.score.cases import on_new_cases
    from decidsl.rules.score.edges import with_rule_edges
    from decidsl.rules.score.sets import sets_of

    def compiled_with(inputs: Inputs) -> Compiled:
        return with_inputs(spec, inputs).compiled

    # Anyone's intervals are scored at their own ends, and compared with the best on the spec's grid.
    on_grid = spec.task if (sets := sets_of(spec.task)) and sets.is_continuous else None
    spec = with_rule_edges(spec, rule)

    def best(task: Task) -> Answer:
        task = replace(on_grid, randomized=task.randomized) if on_grid else task
        return solve_task(task, replace(settings, diagnose=False))[1]

    def as_is(task: Task) -> Answer:
        patient = replace(settings if cases is None else Settings(), diagnose=False)
        return solve_task(replace(task, continuous=None), patient)[1]

    if confidence is not None and cases is None:
        raise error(
            Place("confidence"), "a confidence is for new cases, and none are given", "give them as `data`"
        )
    if confidence is not None and spec.task.plans:
        raise error(
            spec.task.plans.span, "a plan's limits are no shares of cases, so they have no confidence"
        )
    if cases is not None:
        reject_unsupported(spec.task, Feature.NEW_CASES)
    compiled = spec.compiled if cases is None else on_new_cases(compiled_with, spec.inputs, cases)
    found = evaluation.evaluate(compiled, rule, best, as_is, on_new_cases=cases is not None)
    return replace(found, solved=on_grid, confidence=confidence)


def verify(path: Path, spec: Loaded | None, rule: "SavedRule | None") -> "Verification | Rejected":
    from decidsl.certificate import verification

    return verification.verify(path, spec, rule)


def exported(spec: Loaded) -> Task:
    """The task to hand to another solver. Over a range, that is at the values that solving ends with."""
    return solve_task(spec.task, Settings(diagnose=False))[0] if spec.task.ranged else spec.task


def solve_task(task: Task, settings: Settings) -> tuple[Task, Answer]:
    """Solves one task. Loading the solver counts against the time limit, for up to half of it."""
    clock = Clock(settings.time_limit)
    from decidsl.solve.driver import solve

    return solve(task, settings.after(settings.time_limit - clock.left))
