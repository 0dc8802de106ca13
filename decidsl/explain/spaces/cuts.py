"""A strategy of a few cuts, as conditions on the axes that were cut."""

import numpy as np

from decidsl.explain.boxes import regions
from decidsl.explain.evidence import Evidence
from decidsl.explain.groups import case_at
from decidsl.explain.rules import FEW_GROUPS, ByGroup, Constant, FittedRule, Group
from decidsl.explain.spaces.base import Space
from decidsl.model.answer import Answer
from decidsl.model.planes import groups
from decidsl.model.spaces import AtMostCuts
from decidsl.model.task import Task
from decidsl.model.unseen import grounded


class CutsSpace(Space):
    """Explains `has at most N cuts`. A solved task has only the axes that were cut, so they go by name."""

    def __init__(self, task: Task, shape: AtMostCuts, within: Space) -> None:
        names = {each.axis.name for each in shape.axes}
        self._cut = [place for place, axis in enumerate(task.observations) if axis.name in names]
        self.restrictions = (shape, *within.restrictions)

    def rule(self, evidence: Evidence, answer: Answer) -> FittedRule | None:
        task = evidence.task
        choice = grounded(task, evidence.strategy)
        if (choice == choice[0]).all():
            return FittedRule(Constant(int(choice[0])))
        others = [place for place in range(len(task.observations)) if place not in self._cut]
        cut = [task.observations[place] for place in self._cut]
        members = groups(task.measures.shape, others)
        seen = np.flatnonzero(evidence.counts[members].any(axis=1))
        if len(seen) == len(members) and (choice[members] == choice[members[0]]).all():
            others, seen = [], seen[:1]  # the rule does not depend on them
        found = []
        for number in seen[:FEW_GROUPS].tolist():
            points = members[number]
            group_choice = choice[points]
            alike = (group_choice == group_choice[0]).all()
            form = (
                Constant(int(group_choice[0]))
                if alike
                else regions(cut, group_choice.reshape([len(axis) for axis in cut]))
            )
            if form is None:
                return None
            case = case_at(task, others, points[0])
            found.append(Group(case, points[evidence.counts[points]], FittedRule(form)))
        return FittedRule(ByGroup(tuple(found), len(seen) - len(found))) if others else found[0].rule
