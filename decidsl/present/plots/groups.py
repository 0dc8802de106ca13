"""The cut-offs of many groups, in rising order."""

from decidsl.model.groups import cut_offs_by_decision
from decidsl.model.policy import Policy
from decidsl.model.task import Task
from decidsl.present.plots.canvas import Picture, legend, plotted, short
from decidsl.present.plots.palette import Palette
from decidsl.present.plots.surface import Surface

_NAMED = 40  # up to so many groups, each has its label


def group_cut_offs(task: Task, policy: Policy) -> Picture | None:
    if not (cut_offs := cut_offs_by_decision(policy)):
        return None
    *others, axis = policy.observations
    first = next(iter(cut_offs.values()))
    groups = sorted(
        {g for each in cut_offs.values() for g in each}, key=lambda g: (g not in first, first.get(g, 0), g)
    )
    places = {group: place for place, group in enumerate(groups)}
    palette = Palette(task.decisions)

    def draw(figure: Surface) -> None:
        axes = figure.subplots()
        entries = []
        for decision, by_group in cut_offs.items():
            ranks = list(map(places.__getitem__, by_group))
            edges = list(map(plotted, by_group.values()))
            size = 5 if len(groups) <= _NAMED else 2
            [line] = axes.plot(ranks, edges, "o", markersize=size, color=palette.colour(decision))
            entries.append((line, f"decide {short(policy.decisions[decision])} from here up"))
        if len(groups) <= _NAMED:
            names = (", ".join(other.labels[n] for other, n in zip(others, g, strict=True)) for g in groups)
            axes.set_xticks(range(len(groups)), [short(name, 16) for name in names], rotation=90)
        axes.set_xlabel(
            f"{short(', '.join(other.name for other in others), 40)}, in the order of the cut-offs"
        )
        axes.set_ylabel(short(axis.name, 40))
        legend(figure, entries)

    return Picture("The cut-offs by group", "A group with no cut-off is left out.", (6, 3.4), draw)
