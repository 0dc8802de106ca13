"""Cut-offs by group, summed up in a few sentences. The table has each group's own."""

from collections.abc import Iterator

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed
from decidsl.model.groups import cut_offs_by_decision, runs_by_group
from decidsl.model.policy import Policy

_FEW_DECISIONS = 4


def group_sentences(policy: Policy) -> Iterator[str]:
    *others, axis = policy.observations
    groups = runs_by_group(policy)
    names = listed([other.name for other in others])
    count = counted(len(groups), "group")
    yield f"The rule has its own cut-offs on {axis.name} in each of {count}, by {names}."
    surely = " for certain" * bool(policy.table.runs.lots)
    cut_offs = cut_offs_by_decision(policy)
    for decision, by_group in list(cut_offs.items())[:_FEW_DECISIONS]:
        edges = sorted(by_group.values())
        least, median, greatest = (numerals.exact(edges[n]) for n in (0, (len(edges) - 1) // 2, -1))
        among = "" if len(edges) == len(groups) else f", in the {len(edges):,} that have one,"
        spread = (
            f"is {least}" if least == greatest else f"runs from {least} to {greatest}, with median {median}"
        )
        yield f"The cut-off from which it decides {policy.decisions[decision]}{surely}{among} {spread}."
    choices = [{choice for run, choice in runs if run.start != axis.missing} for runs in groups.values()]
    if constant := sum(len(made) == 1 for made in choices):
        yield f"In {counted(constant, 'group')}, the decision is the same at every value of {axis.name}."
    if at_random := sum(
        any(choice >= len(policy.decisions) for _, choice in runs) for runs in groups.values()
    ):
        yield f"In {counted(at_random, 'group')}, some values are decided at random."
