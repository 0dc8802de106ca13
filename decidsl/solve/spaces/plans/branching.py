"""Where to split a region of plans: at a point, into the actions below a level and the rest."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from decidsl.model.plan import Plan
from decidsl.model.plans import Actions, Plans
from decidsl.solve.spaces.plans.generation import Candidate
from decidsl.solve.spaces.plans.looks import Looks

_NEAR = 12  # draws; the best deterministic first batch is seldom further from the randomized one


class Side(NamedTuple):
    point: int
    level: int
    above: bool


def region(plans: Plans, looks: Looks | None, sides: Iterable[Side]) -> Actions:
    allowed = plans.allowed()
    points = plans.points
    touched = []
    for point, level, above in sides:
        moves = slice(*points.moves[point : point + 2])
        allowed.decisions[:, point] &= (np.arange(plans.decisions) >= level) == above
        allowed.moves[moves] &= (points.action[moves] >= level) == above
        touched.append(point)
    if looks:
        for look in set(looks.of[touched].tolist()):
            looks.narrow(allowed, look)
    return allowed


def far_sizes(mixture: Sequence[tuple[float, Candidate]], allowed: Actions) -> Side | None:
    """Sets aside first moves that are far from the mixture's, so that the nodes near it have few points."""
    starts = mixture[0][1].within < allowed.points.layers[1]
    firsts = np.array([plan.actions[: starts.sum()] for _, plan in mixture], dtype=int)
    for point, taken in enumerate(firsts.T):
        actions = np.array(allowed.at(point))
        going = taken[taken >= len(allowed.decisions)]
        if len(going) and len(actions) > 4 * _NEAR:
            if (actions > going.max() + 2 * _NEAR).any():
                return Side(point, int(going.max()) + _NEAR, False)
            if (actions < going.min() - 2 * _NEAR).any():
                return Side(point, int(going.min()) - _NEAR, True)
    return None


def at_random_choice(mixture: Sequence[tuple[float, Candidate]]) -> Side | None:
    """The heavier side of a split at the likeliest point where the plans differ and no side is slight."""
    if len(mixture) < 2:
        return None
    points = np.unique(np.concatenate([plan.taken[0] for _, plan in mixture]))
    masses, actions = np.zeros((len(mixture), len(points))), np.zeros((len(mixture), len(points)), dtype=int)
    for row, (share, mixed) in enumerate(mixture):
        places = np.searchsorted(points, mixed.taken[0])
        masses[row, places] = mixed.flow * share
        actions[row, places] = mixed.taken[1]
    above = np.array([(masses * (actions >= levels)).sum(axis=0) for levels in actions])
    below = np.array([(masses * (actions < levels)).sum(axis=0) for levels in actions])
    scores = np.where((masses > 0) & (below > 0), np.sqrt(np.sqrt(above * below) * (above + below)), -1)
    i, at = np.unravel_index(scores.argmax(), scores.shape)
    if scores[i, at] < 0:
        return None
    lower = actions[(masses[:, at] > 0) & (actions[:, at] < actions[i, at]), at].max()
    return Side(int(points[at]), int(lower + actions[i, at] + 1) // 2, bool(above[i, at] > below[i, at]))


def from_the_top(side: Side, allowed: Actions) -> Side:
    """Moves the split up to the first open move on the point's only path, or both sides would search it."""
    points, point = allowed.points, side.point
    while (parent := int(points.parent[point])) >= 0:
        first, last = points.moves[parent : parent + 2]
        move = first + np.searchsorted(points.target[points.arcs[first:last]], point, side="right") - 1
        if len(allowed.at(parent)) > 1:
            side = _setting_apart(parent, int(points.action[move]), allowed)
        point = parent
    return side


def against_the_order(plan: Candidate, looks: Looks, allowed: Actions) -> Side | None:
    """A split at the likeliest open point that breaks the order; or else at a result of its batch."""
    points = allowed.points
    choice = looks.filled(plan.choice(len(points)), plan.taken[0])
    flow = np.zeros(len(points))
    flow[plan.taken[0]] = plan.flow
    broken = looks.broken(choice)
    results = [points.after(x, choice[x]) for x in broken.tolist() if choice[x] >= looks.plans.decisions]
    is_open = allowed.counts() > 1
    for found in [broken], [each[[0, -1]] for each in results], results:
        among = np.concatenate([broken[:0], *found])
        if len(among := among[is_open[among] & allowed.has(among, choice[among])]):
            point = int(among[flow[among].argmax()])
            return _setting_apart(point, int(choice[point]), allowed)
    return None


def anywhere(plan: Candidate, plans: Plans, allowed: Actions) -> Side | None:
    """A split at the likeliest open point that the plan reaches, even with a chance too small for floats."""
    choice = plan.choice(len(plans.points))
    flow = np.zeros(len(plans.points))
    reached = Plan(plans.actions, choice, plans=plans).flow.points
    reached = reached[allowed.counts()[reached] > 1]
    flow[plan.taken[0]] = plan.flow
    if not len(reached):
        return None
    point = int(reached[flow[reached].argmax()])
    return _setting_apart(point, int(choice[point]), allowed)


def _setting_apart(point: int, action: int, allowed: Actions) -> Side:
    return Side(point, action + 1, False) if allowed.at(point)[-1] > action else Side(point, action, True)
