"""How far each cut-off moves from one fit to the next."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.axes import Case, labels_at, size
from decidsl.model.forms import cut_offs_of
from decidsl.model.policy import Policy
from decidsl.rules.policies import deciding_edges

_MOST_EDGES = 4  # a rule with more along one axis is no rule of cut-offs
_MOST_LABELLINGS = 100


@frozen
class CutOff:
    axis: str
    at: Case  # the labels of the observations that are not measurements
    value: Fraction | float | None  # in the rule of all the cases, which may not cut this axis
    others: tuple[Fraction | float, ...]  # rising; in each fit that has as many cut-offs there


def cutoffs(rule: Policy | None, others: Sequence[Policy]) -> list[CutOff]:
    """Each cut-off of the rule beside those of the other fits: the n-th along an axis with the n-th."""
    of_all_cases = edges_of(rule) if rule else {}
    by_fit = list(map(edges_of, others))
    found = []
    for key in dict.fromkeys(key for edges in (of_all_cases, *by_fit) for key in edges):
        fitted = [edges[key] for edges in by_fit if key in edges]
        values: Sequence[Fraction | float | None] = (
            of_all_cases[key] if key in of_all_cases else [None] * min(map(len, fitted))
        )
        if len(values) <= _MOST_EDGES:
            alike = [edges for edges in fitted if len(edges) == len(values)]
            found += [CutOff(*key, v, tuple(sorted(e[n] for e in alike))) for n, v in enumerate(values)]
    return found


def edges_of(rule: Policy) -> Mapping[tuple[str, Case], Sequence[Fraction | float]]:
    """For each measurement and labelling of the other observations, the edges that the rule cuts at.

    In a form, each cut-off that is a number or an infinity stands alone, under its name.
    """
    if rule.form is not None:
        tests = cut_offs_of(rule.form).items()
        return {
            (f"{name} on {t.axis}", ()): [t.value]
            for name, t in tests
            if isinstance(t.value, Fraction | float)
        }
    measured = [n for n, axis in enumerate(rule.observations) if axis.edges is not None]
    labelled = [axis for axis in rule.observations if axis.edges is None]
    if not measured or size(labelled) > _MOST_LABELLINGS:
        return {}
    grids = np.moveaxis(rule.table.grid, measured, range(-len(measured), 0))
    found = {}
    for point, grid in enumerate(grids.reshape(size(labelled), *grids.shape[len(labelled) :])):
        case = tuple(zip((axis.name for axis in labelled), labels_at(labelled, point), strict=True))
        for place, axis in enumerate(rule.observations[n] for n in measured):
            assert axis.edges is not None
            if len(changes := deciding_edges(grid, place, axis)):
                found[axis.name, case] = [axis.edges[n] for n in changes.tolist()]
    return found
