"""Where a given rule cuts a measurement, so that it is scored at its own edges."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from decidsl.data.spelling import loosely
from decidsl.language.compiler import Compiled, edges_of_rule
from decidsl.language.loading import Loaded, with_inputs
from decidsl.model.axes import Axis
from decidsl.model.continuous import Edges
from decidsl.model.forbidden import has_never
from decidsl.model.spaces import FollowsLikelihoods
from decidsl.rules.score.given import GivenRule
from decidsl.rules.score.sets import ends_of, sets_of
from decidsl.rules.stored import is_json, read_rule
from decidsl.solve.spaces.edges.likelihoods import with_grid


def with_rule_edges(spec: Loaded, rule: GivenRule) -> Loaded:
    """The spec with the bins that it takes to score the rule exactly."""
    if continuous := spec.task.continuous:
        edges = _edges_on(spec.compiled, rule, spec.task.observations[continuous.axis])
        if isinstance(spec.task.shape, FollowsLikelihoods):
            edges = with_grid(continuous, edges)
        return with_inputs(spec, replace(spec.inputs, edges=edges))
    rule_edges = _further_edges(spec.compiled, rule)
    return spec if rule_edges is None else with_inputs(spec, replace(spec.inputs, rule_edges=rule_edges))


def _edges_on(compiled: Compiled, rule: GivenRule, axis: Axis) -> Edges:
    edges: list[Fraction] = []
    if isinstance(rule, str):
        edges = edges_of_rule(compiled, rule, axis)
    elif isinstance(rule, Path) and not is_json(rule):
        from decidsl.rules.score.written import written_edges

        edges = written_edges(rule, compiled.task, axis)
    else:
        for theirs in (read_rule(rule).policy if isinstance(rule, Path) else rule).observations:
            if theirs.edges and (theirs.name == axis.name or loosely(theirs.column) == loosely(axis.column)):
                edges += theirs.edges.fractions()
    return tuple(sorted(set(edges)))


def _further_edges(compiled: Compiled, rule: GivenRule) -> dict[str, Edges] | None:
    """The rule's edges, by axis, that the task needs to score it exactly. None if it needs none.

    The one value seen in a bin stands for all of it, unless `never` speaks of the others, or some are bounds.
    """
    task = compiled.task
    if (sets := sets_of(task)) and sets.is_continuous and not (task.plans or isinstance(rule, str)):
        return {task.decisions.name: ends_of(task, sets, rule)}
    if task.sets:
        return None
    binned = (axis for axis in task.provenance.axes if axis.kind == "observations" and axis.edges is not None)
    axes = [axis for axis in binned if has_never(task) or (axis.sampled is not None and axis.least is None)]
    if task.plans or not (axes or has_never(task)):
        return None
    return {axis.name: _edges_on(compiled, rule, axis) for axis in axes}
