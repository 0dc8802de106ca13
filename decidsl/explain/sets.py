"""Why a state is in a set: its likelihood, over what it costs to have it there, is above a threshold."""

from fractions import Fraction
from itertools import accumulate, count

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.model.expression import ZERO, Expression
from decidsl.model.membership import IN
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

MOST_STATES = 40
_MOST_POINTS = 200_000  # of the states that are shown, together


@frozen
class StateThreshold:
    state: str
    at: Fraction  # the state is in the set where the ratio is at least this
    exceptions: int  # observations that go against it
    at_random: int


def state_thresholds(task: Task, strategy: Strategy) -> tuple[StateThreshold, ...]:
    """Each state's threshold on p(x | state) / c(x), where c is the objective's distribution.

    Empty unless each state has one limit, on its coverage.
    """
    assert task.sets
    cost = task.objectives[0].cost
    size = task.points // len(task.sets.points)
    if (
        task.sets.kind != "subsets"
        or cost.parts
        or len(cost.weights) != 1
        or len(task.limits) != len(task.sets.points)
    ):
        return ()
    [(priced, row)] = cost.weights.items()
    found = []
    for part, limit in enumerate(task.limits[: min(MOST_STATES, _MOST_POINTS // size)]):
        state = task.sets.points[part]
        covered = _coverage_measure(task, limit.excesses[0], (task.sets.axis, state))
        if covered is None or not row[IN]:
            return ()
        points = np.arange(part * size, (part + 1) * size)
        tops, bottoms = task.measures.columns(points, np.array([covered, priced])).tolist()
        if not any(bottoms) or (task.measures.entries(covered)[0][[0, -1]] // size != part).any():
            return ()
        found.append(_threshold(state, tops, bottoms, strategy.choice[points].tolist()))
    return tuple(found)


def _coverage_measure(task: Task, excess: Expression, state: tuple[str, str]) -> int | None:
    """The one measure of the excess, if it is the coverage of that state, given as its axis and label."""
    if len(excess.weights) != 1 or excess.parts:
        return None
    [position] = excess.weights
    measure = task.measures.each[position]
    return position if measure.given == (state,) and measure.weighting == f"the part {state[1]}" else None


def _threshold(state: str, tops: list[int], bottoms: list[int], choices: list[int]) -> StateThreshold:
    """The threshold with the fewest exceptions. An observation that costs nothing is left out."""
    scale = Fraction(sum(bottoms), sum(tops))
    votes: dict[Fraction, int] = {}  # by ratio: how many more observations have the state in than out
    for top, bottom, choice in zip(tops, bottoms, choices, strict=True):
        if bottom:
            ratio = Fraction(top, bottom) * scale
            votes[ratio] = votes.get(ratio, 0) + (0 if choice > IN else 1 if choice == IN else -1)
    ratios = sorted(votes)
    outside = sum(bool(bottom) and choice < IN for bottom, choice in zip(bottoms, choices, strict=True))
    wrong = list(accumulate((votes[ratio] for ratio in ratios), initial=outside))
    below = wrong.index(min(wrong))
    ends = [ZERO, *ratios, 2 * ratios[-1] + 1][below : below + 2]
    at = ZERO if not below else _short_within(*ends)
    random = {
        Fraction(top, bottom) * scale
        for top, bottom, c in zip(tops, bottoms, choices, strict=True)
        if bottom and c > IN
    }
    if len(random) == 1 and not min(wrong):
        at = random.pop()
    return StateThreshold(state, at, min(wrong), sum(choice > IN for choice in choices))


def _short_within(low: Fraction, high: Fraction) -> Fraction:
    candidates = (numerals.rounded((low + high) / 2, digits) for digits in count(1))
    return next(each for each in candidates if low < each < high)
