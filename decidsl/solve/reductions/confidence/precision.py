"""The cut-offs at which a precision can be promised, with no case held out. See docs/confidence.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.model.order import Trend
from decidsl.model.promise import Passed, Tally
from decidsl.model.rationals import Integers, Mask
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence.binomial import fewest_cases, most_faults, rules_out
from decidsl.solve.reductions.confidence.claims import Claim

# The tests start where so many faults would pass. In simulations, a first start at 2 failed least often.
_FIRST_FAULTS, _LATER_FAULTS = (2, 1), (8, 32, 128, 512, 2048)
_LATER_RISK = Fraction(1, 10)  # shared by the later starts, which serve where the extreme cases are mixed
_STEPS = 20  # at a stated prevalence, the rate of hits is bounded at each twentieth


@dataclass(frozen=True, eq=False)
class _CutOffs:
    """The cases that each cut-off picks, from the strictest on. The last picks them all."""

    faults: Integers
    hits: Integers

    def tally(self, position: int) -> Tally:
        return Tally(int(self.faults[position]), int(self.faults[position] + self.hits[position]))


def passed_cut_offs(task: Task, claim: Claim, trend: Trend, risk: Fraction) -> Passed:
    """The loosest unbroken run of cut-offs that pass."""
    cut_offs = _cut_offs(task, claim, trend)
    prevalence = claim.share.prevalence
    if prevalence is None:
        starts = list(_starts(claim.rate, claim.cases, risk))
        passes = _in_fixed_order(cut_offs, claim.rate, starts)
        fewest = starts[0][0] if starts else None
        weights = Fraction(1, claim.cases), Fraction(1, claim.cases)
    else:
        faulty = claim.flipped(prevalence)
        passes = _by_two_rates(cut_offs, claim.rate, faulty, risk)
        fewest = None
        weights = faulty / int(cut_offs.faults[-1]), (1 - faulty) / int(cut_offs.hits[-1])
    if not passes.any():
        return Passed(fewest)
    last = int(np.flatnonzero(passes)[-1])
    first = int(np.flatnonzero(~passes[:last]).max(initial=-1)) + 1
    ends = cut_offs.tally(first), cut_offs.tally(last)
    shares = (weights[0] * end.faults + weights[1] * (end.cases - end.faults) for end in ends)
    return Passed(fewest, ends, tuple(shares))


def _cut_offs(task: Task, claim: Claim, trend: Trend) -> _CutOffs:
    share = claim.share
    axis = task.observations[trend.axis]
    assert share.picked is not None
    ranks = np.empty(len(axis), dtype=np.int64)
    ranks[axis.in_order()[:: -1 if share.picked[-1] == trend.increasing else 1]] = np.arange(len(axis))
    along = ranks[np.unravel_index(share.points, task.measures.shape)[trend.axis]]
    counts = np.zeros((2, len(axis)), dtype=object)
    np.add.at(counts, (claim.faults.any(axis=1).astype(np.int64), along), share.cases.astype(object))
    hits, faults = np.cumsum(counts[:, np.unique(along)], axis=1)
    return _CutOffs(faults, hits)


def _starts(rate: Fraction, cases: int, risk: Fraction) -> Iterator[tuple[int, Fraction]]:
    """How many cases each start waits for, and its share of the risk. They rest on no case's value."""
    later = [faults for faults in _LATER_FAULTS if 2 * faults <= rate * cases]
    risk_here = risk * (1 - _LATER_RISK) if later else risk
    if (fewest := fewest_cases(rate, 0, risk_here)) is None:
        return
    sizes = (fewest_cases(rate, faults, risk_here) for faults in _FIRST_FAULTS)
    yield next((size for size in sizes if size and 4 * size <= cases), fewest), risk_here
    for faults in later:
        each = risk * _LATER_RISK / len(later)
        if (size := fewest_cases(rate, faults, each)) is not None:
            yield size, each


def _in_fixed_order(cut_offs: _CutOffs, rate: Fraction, starts: list[tuple[int, Fraction]]) -> Mask:
    """A start tests from its number of cases on, but counts only from that number of hits on."""
    count = len(cut_offs.hits)
    level = Fraction(0)
    passes = np.zeros(count, dtype=bool)
    cases = cut_offs.faults + cut_offs.hits
    counting = [int(np.searchsorted(cut_offs.hits, size)) for size, _ in starts]
    for (size, risk), begin, end in zip(starts, counting, [*counting[1:], count], strict=False):
        if level or _first_failure(cut_offs, int(np.searchsorted(cases, size)), begin, rate, risk) == begin:
            failure = _first_failure(cut_offs, begin, end, rate, level + risk)
            passes[begin:failure] = True
            level = level + risk if failure == end else Fraction(0)
    return passes


def _first_failure(cut_offs: _CutOffs, start: int, stop: int, rate: Fraction, risk: Fraction) -> int:
    """`stop` if all pass. A block passes at once if its most faults do beside its fewest hits."""
    step = 1
    while start < stop:
        end = min(start + step, stop)
        faults = int(cut_offs.faults[end - 1])
        if rules_out(rate, faults, faults + int(cut_offs.hits[start]), risk):
            start = end
            step = 2 * step
        elif end == start + 1:
            return start
        else:
            step = (end - start) // 2
    return stop


def _by_two_rates(cut_offs: _CutOffs, rate: Fraction, faulty: Fraction, risk: Fraction) -> Mask:
    """`faulty` is the prevalence of the state whose cases are faults when they are picked."""
    passes = np.zeros(len(cut_offs.hits), dtype=bool)
    each = risk / (2 * (_STEPS - 1))
    if rate >= 1 or not faulty:
        return ~passes
    odds = rate * (1 - faulty) / ((1 - rate) * faulty)
    hits, faults = int(cut_offs.hits[-1]), int(cut_offs.faults[-1])
    for least in (Fraction(step, _STEPS) for step in range(1, _STEPS)):
        enough = cut_offs.hits >= hits - most_faults(1 - least, hits, each)
        passes |= enough & (cut_offs.faults <= most_faults(odds * least, faults, each))
    return passes
