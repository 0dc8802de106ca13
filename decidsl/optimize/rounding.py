"""From lots to the partitions that they are mixtures of."""

import numpy as np

from decidsl.model.bayes import first
from decidsl.model.rationals import Floats, Indices, Mask


def level_sets(chances: Floats, support: Mask, ordered: bool) -> list[tuple[float, Indices]]:
    """Partitions that mix to these chances, each with its share, the largest first.

    Draw one number from 0 to 1 for all points at once, and give each point the decision whose
    stretch of the cumulative chances holds it. Points that cross over together must stay together
    under an order. Otherwise they go one by one, so that mixtures can move each on its own.
    """
    if ordered:
        support = chances > 1e-9
    choice = first(support)
    to, point = np.nonzero(support & (np.arange(len(support))[:, None] > choice))
    at = np.cumsum(chances[:, point], axis=0)[to - 1, np.arange(len(to))]
    sequence = np.lexsort((to, at))
    apart = np.diff(at[sequence]) > (1e-7 if ordered else -1)
    partitions, reached = [], 0.0
    for moves in np.split(sequence, np.flatnonzero(apart) + 1) if len(to) else []:
        partitions.append((float(at[moves[0]]) - reached, choice))
        reached, choice = float(at[moves[0]]), choice.copy()
        np.maximum.at(choice, point[moves], to[moves])
    return sorted([*partitions, (1 - reached, choice)], key=lambda pair: -pair[0])


def dealt(choice: Indices, lots: Floats, mass: Floats) -> Indices:
    """A partition in which the points that share a lot are dealt out in its proportions, by mass."""
    decisions = lots.shape[1]
    partition = choice.copy()
    for lot in range(decisions, len(lots)):
        members = np.flatnonzero(choice == lot)
        middles = np.cumsum(mass[members]) - mass[members] / 2
        options = np.flatnonzero(lots[lot])
        ends = np.cumsum(lots[lot, options])[:-1] * mass[members].sum()
        partition[members] = options[np.searchsorted(ends, middles)]
    return partition
