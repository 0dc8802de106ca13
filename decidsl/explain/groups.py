"""A rule for each group, where the goal conditions on an observation such as a group or a site.

Within a group, p(x | state) and p(x | state, group) differ only by a factor, so one can stand for both.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np

from decidsl.explain.evidence import Evidence, Weights
from decidsl.explain.ratios import ratio_rule
from decidsl.explain.rules import ByGroup, Constant, FittedRule, Group
from decidsl.model.axes import Case, labelled
from decidsl.model.expression import ZERO
from decidsl.model.task import Task

_FEW_GROUPS = 6


def group_rule(evidence: Evidence, weights: Weights) -> FittedRule | None:
    """A rule for each of a few groups. None unless thresholds on one ratio are enough in each."""
    task = evidence.task
    measures = task.measures.each
    given = {name for measure in weights for name, _ in measures[measure].given}
    axes = {place: axis for place, axis in enumerate(task.observations) if axis.name in given}
    count = math.prod(map(len, axes.values()))
    reweighted = any(measures[measure].weighting is not None for measure in evidence.used)
    if reweighted or not 1 < count <= _FEW_GROUPS or count == task.measures.points:
        return None
    groups = []
    for positions in product(*(range(len(axis)) for axis in axes.values())):
        at = dict(zip(axes, positions, strict=True))
        region = np.zeros(task.measures.shape, dtype=bool)
        region[tuple(at.get(place, slice(None)) for place in range(region.ndim))] = True
        inside = region.ravel() & evidence.counts
        if not inside.any():
            continue
        case = tuple(labelled(axis, at[place], task.provenance.axes) for place, axis in axes.items())
        group = _group(evidence.within(inside), weights, case)
        if group is None:
            return None
        groups.append(group)
    return rule_by_group(evidence, groups) if any(group.rule for group in groups) else None


def _group(evidence: Evidence, weights: Weights, case: Case) -> Group | None:
    points = np.flatnonzero(evidence.counts)
    strategy = evidence.strategy
    choices = np.unique(strategy.choice[points])
    if len(choices) == 1:
        return Group(case, points, FittedRule(Constant(int(choices[0]))))
    folded = _costs_within(evidence, weights, case)
    within = replace(evidence, used=sorted(folded))
    costs = {measure: row for measure, row in folded.items() if any(row)}
    if (rule := ratio_rule(within, costs)) and rule.unexplained < len(points):
        return Group(case, points, rule)
    made = evidence.made[:, choices].any(axis=1)
    return Group(case, points, None) if evidence.cheapest(weights, points)[made].all() else None


def _costs_within(evidence: Evidence, weights: Weights, case: Case) -> Weights:
    """The same costs within the group, on one measure for each labelling of the hidden axes."""
    measures = evidence.task.measures
    names = dict(case)
    alike: dict[Case, list[int]] = {}
    present = evidence.measures.floats[:, evidence.counts].any(axis=1)
    for measure in np.asarray(evidence.used)[present].tolist():
        hidden = tuple(pair for pair in measures.each[measure].given if pair[0] not in names)
        alike.setdefault(hidden, []).append(measure)
    folded = {}
    for members in alike.values():
        base = min(members, key=lambda measure: len(measures.each[measure].given))
        seen = evidence.counts & (evidence.measures.floats[evidence.used.index(base)] > 0)
        column = measures.columns(np.flatnonzero(seen)[:1])[:, 0]
        sizes = {
            m: Fraction(column[m] * measures.totals[base], column[base] * measures.totals[m]) for m in members
        }
        row = [
            sum((sizes[m] * weights[m][decision] for m in members if m in weights), ZERO)
            for decision in range(evidence.strategy.decisions)
        ]
        least = min(row)
        folded[base] = tuple(weight - least for weight in row)
    return folded


def case_at(task: Task, places: Sequence[int], point: int) -> Case:
    """A point's labels on these observation axes."""
    at = np.unravel_index(point, task.measures.shape)
    return tuple(labelled(task.observations[p], int(at[p]), task.provenance.axes) for p in places)


def rule_by_group(evidence: Evidence, groups: list[Group], more: int = 0) -> FittedRule:
    randomized = evidence.strategy.randomized
    listed = []
    for group in groups:
        if rule := group.rule:
            listed.append((rule.exceptions, rule.ties, rule.lots))
        else:
            drawn = randomized[group.points]
            listed.append((group.points[:0], group.points[~drawn], group.points[drawn]))
    return FittedRule(
        ByGroup(tuple(groups), more), *(np.sort(np.concatenate(kind)) for kind in zip(*listed, strict=True))
    )
