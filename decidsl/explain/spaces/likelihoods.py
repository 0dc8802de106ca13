"""A strategy that follows the likelihoods: thresholds on one ratio, in each group, or else weights."""

from dataclasses import replace

import numpy as np

from decidsl.explain.evidence import Evidence
from decidsl.explain.groups import case_at, rule_by_group
from decidsl.explain.ratios import exact_rule
from decidsl.explain.rules import FEW_GROUPS, Arcs, Constant, FittedRule, Group, Scores
from decidsl.explain.sides import FEW_TERMS_A_SIDE, plane_sides
from decidsl.explain.spaces.base import Space
from decidsl.model.answer import Answer, Weights
from decidsl.model.planes import Plane, groups, planes_of
from decidsl.model.spaces import FollowsLikelihoods


class LikelihoodsSpace(Space):
    def __init__(self, shape: FollowsLikelihoods, within: Space) -> None:
        self.restrictions = (shape, *within.restrictions)

    def rule(self, evidence: Evidence, answer: Answer) -> FittedRule | None:
        task = evidence.task
        if (only := evidence.only_choice) is not None:
            return FittedRule(Constant(only))
        if isinstance(answer.form, Weights):
            return FittedRule(Scores(answer.form.costs, highest=False, defines=True))
        if (planes := planes_of(task)) is None:
            return None
        if not planes.axes:
            return _in_plane(evidence, planes.each[0])
        members = groups(task.measures.shape, planes.axes)
        seen = np.flatnonzero(evidence.counts[members].any(axis=1))
        found = []
        for number in seen[:FEW_GROUPS].tolist():
            region = np.zeros(task.measures.points, dtype=bool)
            region[members[number]] = True
            inside = evidence.within(region)
            case = case_at(task, planes.axes, members[number, 0])
            found.append(Group(case, np.flatnonzero(inside.counts), _in_plane(inside, planes.each[number])))
        return rule_by_group(evidence, found, len(seen) - len(found))


def _in_plane(evidence: Evidence, plane: Plane) -> FittedRule | None:
    if (only := evidence.only_choice) is not None:
        return FittedRule(Constant(only))
    present = set(
        np.asarray(evidence.used)[evidence.measures.floats[:, evidence.counts].any(axis=1)].tolist()
    )
    plane = replace(
        plane, basis=tuple({m: w for m, w in vector.items() if m in present} for vector in plane.basis)
    )
    sides = plane_sides(plane.basis)
    return (sides and exact_rule(evidence, sides)) or _arcs(evidence, plane)


def _arcs(evidence: Evidence, plane: Plane) -> FittedRule | None:
    """The rule as arcs in the plane of two contrasts, for when no ratio of two distributions gives it."""
    if not len(plane.points) or any(len(vector) > 2 * FEW_TERMS_A_SIDE for vector in plane.basis):
        return None
    points = plane.points[np.argsort(plane.ranks, kind="stable")]
    choice = evidence.strategy.choice[points]
    turns = np.flatnonzero(choice[1:] != choice[:-1]) + 1
    if len(turns) and choice[0] == choice[-1]:  # one arc runs across the start
        points = np.roll(points, -turns[0])
        choice = np.roll(choice, -turns[0])
        turns = turns[1:] - turns[0]
    arcs = tuple(
        (int(evidence.strategy.choice[o[0]]), int(o[0]), int(o[-1])) for o in np.split(points, turns)
    )
    if len(plane.basis) == 1 and evidence.exact(plane.basis[0], {}, points[:1])[0, 0] > 0:
        arcs = arcs[::-1]
    ties = np.setdiff1d(np.flatnonzero(evidence.counts), points)
    return FittedRule(Arcs(plane.basis, arcs) if len(arcs) > 1 else Constant(arcs[0][0]), ties=ties)
