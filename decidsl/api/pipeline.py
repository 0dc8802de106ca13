"""The phases in order: text to task, task to answer, and the audits of a rule or a proof.

cvxpy and the table engine are slow to load, so a phase is imported when it is first needed.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from decidsl.base.clock import Clock
from decidsl.base.collector import seldom_collecting
from decidsl.base.diagnostics import error
from decidsl.data.engines import collected, is_lazy
from decidsl.language.compiler import Compiled, Inputs, compile_spec
from decidsl.language.loading import Loaded, with_inputs
from decidsl.model.answer import Answer, carried_over
from decidsl.model.continuous import Edges
from decidsl.model.order import Order
from decidsl.model.provenance import Rounding
from decidsl.model.ranges import Listed
from decidsl.model.spaces import FollowsLikelihoods
from decidsl.model.task import Task
from decidsl.solve.settings import Settings

if TYPE_CHECKING:
    from decidsl.certificate.verification import Verification
    from decidsl.checker import Rejected
    from decidsl.rules.score.evaluation import Evaluation, GivenRule
    from decidsl.rules.stored import SavedRule
    from decidsl.solve.reductions.confidence.split import Split

_CANDIDATE_TIME = 1 / 3  # of the time left, for each of a promise's many candidates


def with_edges(spec: Loaded, edges: Edges) -> Loaded:
    return with_inputs(spec, replace(spec.inputs, edges=edges))


def with_listed(spec: Loaded, listed: Listed) -> Loaded:
    ranges = {own.range.key: own.range for own in spec.task.ranged if own.range}
    compiled = compile_spec(spec.source, spec.lines, replace(spec.inputs, listed=listed, ranges=ranges))
    return replace(spec, compiled=compiled)


@seldom_collecting()
def solve(spec: Loaded, settings: Settings, seed: int) -> tuple[Task, Answer]:
    """The task that was really solved, whose limits a promise may have tightened, and its answer."""
    if not any(limit.confidence for limit in spec.task.limits):
        return solve_variant(spec, spec.task, settings)
    from decidsl.solve.reductions.confidence.promise import solve_with_confidence

    clock = Clock(settings.time_limit)

    def candidate(task: Task) -> Answer:
        return _optimized(task, replace(settings, time_limit=clock.left * _CANDIDATE_TIME, diagnose=False))

    return solve_with_confidence(spec.task, partial(_task, spec, Rounding.TAILS), candidate, seed)


def evaluate(spec: Loaded, rule: "GivenRule", cases: object, settings: Settings) -> "Evaluation":
    from decidsl.rules.score import evaluation
    from decidsl.rules.score.cases import on_new_cases

    def compiled_with(inputs: Inputs) -> Compiled:
        return with_inputs(spec, inputs).compiled

    if spec.task.continuous:
        from decidsl.rules.score.edges import own_edges, with_grid

        edges = own_edges(spec.compiled, rule)
        fine = isinstance(spec.task.shape, FollowsLikelihoods)
        spec = with_edges(spec, with_grid(spec.task.continuous, edges) if fine else edges)

    def best(task: Task) -> Answer:
        answer = solve_variant(spec, task, replace(settings, diagnose=False))[1]
        return carried_over(answer, task) if task.ranged else answer

    if cases is not None and spec.task.ranged:
        message = "a worst case over a continuous range cannot be counted on cases"
        raise error(spec.task.ranged[0].span, message, "score the rule on the spec's own laws, with no data")
    compiled = spec.compiled if cases is None else on_new_cases(compiled_with, spec.inputs, cases)
    as_is = partial(_optimized, settings=replace(settings if cases is None else Settings(), diagnose=False))
    return evaluation.evaluate(compiled, rule, best, as_is, on_new_cases=cases is not None)


def verify(path: Path, spec: Loaded | None, rule: "SavedRule | None") -> "Verification | Rejected":
    from decidsl.certificate import verification

    return verification.verify(path, partial(_task, spec) if spec else None, rule)


def _task(
    spec: Loaded, rounding: Rounding, split: "Split | None", edges: Edges = (), listed: Listed | None = None
) -> Task:
    if listed and spec.task.ranged:
        return with_listed(spec, listed).task
    spec = with_edges(spec, edges) if edges and spec.task.continuous else spec
    if rounding is Rounding.BINS and any(map(is_lazy, spec.inputs.data.values())):
        # Version 1 dealt its coins by the order of the rows, which an engine's groups do not keep.
        data = {name: collected(name, own) if is_lazy(own) else own for name, own in spec.inputs.data.items()}
        spec = with_inputs(spec, replace(spec.inputs, data=data, sheets={}))
    if split is None and (rounding is spec.inputs.rounding or not spec.task.provenance.rounded):
        return spec.task
    held_out = split.held_out if split else {}
    return with_inputs(spec, replace(spec.inputs, rounding=rounding, held_out=held_out)).task


def solve_variant(spec: Loaded, task: Task, settings: Settings) -> tuple[Task, Answer]:
    """The spec's task, perhaps with another order, shape or lots.

    It comes back at the edges of a continuous observation, or the values of a range, that the answer needs.
    """

    def like(own: Task) -> Task:
        own = replace(own, order=Order(own.observations, task.order.trends))
        own = own if task.continuous else replace(own, shape=task.shape)  # cuts hold their axis's edges
        return replace(own, randomized=True, shape=None) if task.randomized else own

    if task.ranged:
        from decidsl.solve.uncertainty.ranges import solver as ranges

        return ranges.solve(task, lambda listed: like(with_listed(spec, listed).task), _optimized, settings)
    if task.continuous:
        from decidsl.solve.spaces.edges import solver

        return solver.solve(task, lambda edges: like(with_edges(spec, edges).task), _optimized, settings)
    return task, _optimized(task, settings)


def exported(spec: Loaded) -> Task:
    """The task to hand to another solver. Over a range, that is at the values that solving ends with."""
    return solve_variant(spec, spec.task, Settings(diagnose=False))[0] if spec.task.ranged else spec.task


def _optimized(task: Task, settings: Settings) -> Answer:
    """Loading the solver counts against the time limit, but never takes more than half of it."""
    clock = Clock(settings.time_limit)
    from decidsl.solve.driver import solve

    return solve(task, replace(settings, time_limit=max(clock.left, settings.time_limit / 2)))
