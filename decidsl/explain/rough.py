"""The least favourable distributions in the sets, and the rule as thresholds on their likelihood ratio."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.answer import Answer
from decidsl.model.distribution_sets import Around, Row, WorstDistribution
from decidsl.model.expression import Expression, Maximum, sets_within, worst_of
from decidsl.model.measures import quotients
from decidsl.model.rationals import Floats, Integers
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

_SAME = 1e-6  # two ratios, or two probabilities, that differ by a smaller share are taken as equal
_UNSEEN = 1e-100  # a smaller probability is not held to full precision


@frozen(eq=False)
class WorstTable:
    """One row's least favourable distribution, beside the stated one."""

    maximum: Maximum
    row: Row
    stated: Floats
    worst: Floats

    @property
    def is_prior(self) -> bool:
        return all(axis.kind != "observations" for axis in self.row.axes)


@frozen
class Border:
    """The lower decision is made up to a ratio of `below`, and the upper from `above` on, but for ties."""

    below: float
    ratio: float
    above: float
    is_tied: bool  # whether some points lie at `ratio`, and are decided either way or at random


@frozen(eq=False)
class WorstRatio:
    """The likelihood ratio of the second of two least favourable distributions to the first."""

    bottom: WorstTable
    top: WorstTable
    clipped: tuple[float, float, float] | None  # it is the stated ratio times a factor, kept within two ends
    decisions: tuple[int, ...]  # by rising ratio; empty if the rule is no such thresholds
    borders: tuple[Border, ...]


@frozen(eq=False)
class Rough:
    tables: tuple[WorstTable, ...]
    is_saddle: bool  # if not, they are only the worst for this strategy
    ratio: WorstRatio | None


def has_rough_observations(task: Task) -> bool:
    """Whether an observation has a set of distributions. No rule is stated in its members."""
    return any(maximum.around and maximum.around.parts for maximum in task.rough)


def rough_of(task: Task, answer: Answer) -> Rough | None:
    if not task.rough or answer.strategy is None:
        return None
    relaxation = answer.relaxation
    shares = relaxation.multipliers.maxima if relaxation and relaxation.settled else {}
    tables: list[WorstTable] = []
    goals = sets_within([task.objectives[0].cost, *task.excesses])
    is_saddle = any(maximum in shares for maximum in goals)
    for maximum in reversed(goals):
        assert maximum.around
        listed = maximum.around.listed
        row = maximum.around.cases.row
        if not is_saddle and isinstance(worst := worst_of(answer.rates).get(maximum), WorstDistribution):
            found = _floats(worst.distribution)
        elif maximum in shares:
            found = np.sum(
                [float(share) * _floats(listed[i]) for i, share in shares[maximum].items()], axis=0
            )
        else:
            continue
        if not any(other.row is row and np.allclose(other.worst, found, _SAME, _SAME**2) for other in tables):
            tables.append(WorstTable(maximum, row, _floats(row.nominal), found))
    axes = {axis.name: axis for axis in task.provenance.axes}
    tables.sort(
        key=lambda table: (
            not table.is_prior,
            [axes[name].find(label) or 0 for name, label in table.row.given],
        )
    )
    ratio = _ratio(task, tables, answer.strategy) if is_saddle else None
    return Rough(tuple(tables), is_saddle, ratio)


def _floats(weights: Integers) -> Floats:
    return quotients(weights, np.array([weights.sum()], dtype=object))


def _ratio(task: Task, tables: Sequence[WorstTable], strategy: Strategy) -> WorstRatio | None:
    pair = [table for table in tables if not table.is_prior]
    if (
        task.plans
        or len(pair) != 2
        or pair[0].row is pair[1].row
        or not all(_is_on_x(t.maximum.around, task) for t in pair)
    ):
        return None
    bottom, top = pair
    seen = np.flatnonzero(bottom.worst + top.worst > _UNSEEN)
    with np.errstate(all="ignore"):
        ratios, stated = top.worst[seen] / bottom.worst[seen], top.stated[seen] / bottom.stated[seen]
    return WorstRatio(
        bottom, top, _clipping(ratios, stated), *_thresholds(ratios, strategy.choice[seen], strategy)
    )


def _is_on_x(around: Around[Expression] | None, task: Task) -> bool:
    return around is not None and around.by_outcome is not None and around.shape == task.measures.shape


@np.errstate(all="ignore")  # a stated ratio may be 0 or infinite
def _clipping(ratios: Floats, stated: Floats) -> tuple[float, float, float] | None:
    low, high = ratios.min(), ratios.max()
    within = (ratios > low * (1 + _SAME)) & (ratios < high * (1 - _SAME))
    if within.sum() < 2 or not np.isfinite(high) or low == 0:
        return None
    factor = float(np.median(ratios[within] / stated[within]))
    is_clipped = np.isclose(ratios, np.clip(factor * stated, low, high), _SAME, 0) | np.isnan(stated)
    is_cut_off = (factor * stated < low * (1 - _SAME)).any() and (factor * stated > high * (1 + _SAME)).any()
    return (factor, float(low), float(high)) if is_clipped.all() and is_cut_off else None


def _thresholds(
    ratios: Floats, choices: Integers, strategy: Strategy
) -> tuple[tuple[int, ...], tuple[Border, ...]]:
    """The decisions by rising ratio, and their borders. Both are empty if the decisions overlap."""
    made = strategy.chances()[choices] > 0
    spans = sorted((ratios[at].min(), ratios[at].max(), d) for d, at in enumerate(made.T) if at.any())
    borders = []
    for (low, high, _), (next_low, next_high, _) in pairwise(spans):
        if high > next_low * (1 + _SAME) or next_high <= low * (1 + _SAME):
            return (), ()
        if high < next_low * (1 - _SAME):
            middle = (
                (high * next_low) ** 0.5
                if high > 0 and next_low < np.inf
                else min(2 * high or 1, next_low / 2)
            )
            borders.append(Border(high, middle, next_low, is_tied=False))
        else:
            below = ratios.max(where=ratios < high * (1 - _SAME), initial=0)
            above = ratios.min(where=ratios > high * (1 + _SAME), initial=np.inf)
            borders.append(Border(below, high, above, is_tied=True))
    is_stated = borders and all(border.below < border.ratio < border.above for border in borders)
    return (tuple(d for *_, d in spans), tuple(borders)) if is_stated else ((), ())
