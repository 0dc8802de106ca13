"""The two distributions whose ratio a rule goes by. Either may be a mix of many measures."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice

from decidsl.explain.evidence import Evidence, Weights
from decidsl.explain.rough import has_rough_observations
from decidsl.explain.rules import Mix
from decidsl.model.expression import ONE, ZERO, terms_within
from decidsl.model.planes import Contrast
from decidsl.model.task import Task

Sides = tuple[Mix, Mix]  # above and below the bar
FEW_TERMS_A_SIDE = 4


def cost_sides(evidence: Evidence, weights: Weights) -> Sides | None:
    """The two distributions that one Bayesian cost rests on, if there are just two."""
    if len(used := evidence.used) == 2:
        return {used[0]: ONE}, {used[1]: ONE}
    return _two_kinds(weights.items())


def goal_sides(evidence: Evidence) -> Sides | None:
    """The two distributions that every objective and limit rests on, if there are just two."""
    if has_rough_observations(evidence.task):
        return None
    if len(used := evidence.used) == 2:
        return {used[0]: ONE}, {used[1]: ONE}
    task = evidence.task
    terms = terms_within([objective.cost for objective in task.objectives] + task.excesses)
    if len({tuple(m in term.weights for term in terms) for m in islice(used, 3)}) == 3:
        return None  # as `_two_kinds` would find, but without spelling out every row
    nothing = (ZERO,) * len(task.decisions)
    return _two_kinds((m, [w for term in terms for w in term.weights.get(m, nothing)]) for m in used)


def plane_sides(basis: Sequence[Contrast]) -> Sides | None:
    """Two distributions that span the plane, so that a run of their ratio is a run of its angles."""
    measures = sorted({measure for contrast in basis for measure in contrast})
    sides = _two_kinds((m, [contrast.get(m, ZERO) for contrast in basis]) for m in measures)
    if sides is None and len(basis) == 2 and all(min(contrast.values()) > 0 for contrast in basis):
        return _normalised(basis[0]), _normalised(basis[1])
    return sides


def condition_of(task: Task, mix: Mix) -> str | None:
    """The condition, in the spec's words, under which x has this distribution."""
    for term, condition in task.provenance.conditions.items():
        if (
            term.weights.keys() == mix.keys()
            and _normalised({m: max(row) for m, row in term.weights.items()}) == mix
        ):
            return condition
    return None


def has_printed_weights(task: Task, mix: Mix) -> bool:
    """Whether a mix is printed with its weights, which then have to be short."""
    return len(mix) <= FEW_TERMS_A_SIDE and condition_of(task, mix) is None


def is_readable(task: Task, sides: Sequence[Mix]) -> bool:
    """Whether each has a name in the spec's words, or is a few likelihoods that differ in their names."""
    spelt = [mix for mix in sides if condition_of(task, mix) is None]
    measures = {measure for mix in spelt for measure in mix}
    are_distinct = len({task.measures.each[measure].name for measure in measures}) == len(measures)
    return are_distinct and all(len(mix) <= FEW_TERMS_A_SIDE for mix in spelt)


def _two_kinds(rows: Iterable[tuple[int, Sequence[Fraction]]]) -> Sides | None:
    """Merges measures whose rows are positive multiples of each other. None unless two mixes are left."""
    kinds: dict[tuple[Fraction, ...], dict[int, Fraction]] = {}
    for measure, row in rows:
        size = max(map(abs, row))
        kinds.setdefault(tuple(weight and weight / size for weight in row), {})[measure] = size
        if len(kinds) > 2:
            return None
    if len(kinds) < 2:
        return None
    top, bottom = map(_normalised, kinds.values())
    return top, bottom


def _normalised(mix: Mix) -> Mix:
    total = sum(mix.values())
    return {measure: weight / total for measure, weight in mix.items()}
