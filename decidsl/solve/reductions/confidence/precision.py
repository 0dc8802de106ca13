"""The cut-offs at which a precision can be guaranteed, with no case held out.

docs/confidence-theory.md has the argument.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.order import Trend
from decidsl.model.promise import Passed, Tally
from decidsl.model.rationals import Integers, Mask
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence.binomial import fewest_cases, most_errors, rules_out
from decidsl.solve.reductions.confidence.claims import Claim

# The tests start where so many errors would pass. In simulations, a first start at 2 failed least often.
_FIRST_ERRORS, _LATER_ERRORS = (2, 1), (8, 32, 128, 512, 2048)
_LATER_RISK = Fraction(1, 10)  # shared by the later starts, which serve where the extreme cases are mixed
_STEPS = 20  # at a stated prevalence, the rate of true positives is bounded at each twentieth


@frozen(eq=False)
class _CutOffs:
    """The cases that each cut-off picks, from the strictest on. The last picks them all."""

    errors: Integers
    true_positives: Integers

    def tally(self, position: int) -> Tally:
        return Tally(int(self.errors[position]), int(self.errors[position] + self.true_positives[position]))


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
        negative = claim.rate_at(prevalence)
        passes = _by_two_rates(cut_offs, claim.rate, negative, risk)
        fewest = None
        weights = negative / int(cut_offs.errors[-1]), (1 - negative) / int(cut_offs.true_positives[-1])
    if not passes.any():
        return Passed(fewest)
    last = int(np.flatnonzero(passes)[-1])
    first = int(np.flatnonzero(~passes[:last]).max(initial=-1)) + 1
    ends = cut_offs.tally(first), cut_offs.tally(last)
    shares = (weights[0] * end.errors + weights[1] * (end.cases - end.errors) for end in ends)
    return Passed(fewest, ends, tuple(shares))


def _cut_offs(task: Task, claim: Claim, trend: Trend) -> _CutOffs:
    share = claim.share
    axis = task.order.observations[trend.axis]
    assert share.flagged is not None
    ranks = np.empty(len(axis), dtype=np.int64)
    ranks[axis.in_order()[:: -1 if share.flagged[-1] == trend.increasing else 1]] = np.arange(len(axis))
    along = ranks[task.order.labels(trend.axis, share.points)]
    counts = np.zeros((2, len(axis)), dtype=object)
    np.add.at(counts, (claim.errors.any(axis=1).astype(np.int64), along), share.cases.astype(object))
    true_positives, errors = np.cumsum(counts[:, np.unique(along)], axis=1)
    return _CutOffs(errors, true_positives)


def _starts(rate: Fraction, cases: int, risk: Fraction) -> Iterator[tuple[int, Fraction]]:
    """How many cases each start waits for, and its share of the risk. They rest on no case's value."""
    later = [errors for errors in _LATER_ERRORS if 2 * errors <= rate * cases]
    risk_here = risk * (1 - _LATER_RISK) if later else risk
    if (fewest := fewest_cases(rate, 0, risk_here)) is None:
        return
    sizes = (fewest_cases(rate, errors, risk_here) for errors in _FIRST_ERRORS)
    yield next((size for size in sizes if size and 4 * size <= cases), fewest), risk_here
    for errors in later:
        each = risk * _LATER_RISK / len(later)
        if (size := fewest_cases(rate, errors, each)) is not None:
            yield size, each


def _in_fixed_order(cut_offs: _CutOffs, rate: Fraction, starts: list[tuple[int, Fraction]]) -> Mask:
    """Which cut-offs pass fixed-sequence tests from these starts.

    A start tests from its number of cases on, but counts only from that number of true positives on.
    """
    count = len(cut_offs.true_positives)
    level = Fraction(0)
    passes = np.zeros(count, dtype=bool)
    cases = cut_offs.errors + cut_offs.true_positives
    counting = [int(np.searchsorted(cut_offs.true_positives, size)) for size, _ in starts]
    for (size, risk), begin, end in zip(starts, counting, [*counting[1:], count], strict=False):
        if level or _first_failure(cut_offs, int(np.searchsorted(cases, size)), begin, rate, risk) == begin:
            failure = _first_failure(cut_offs, begin, end, rate, level + risk)
            passes[begin:failure] = True
            level = level + risk if failure == end else Fraction(0)
    return passes


def _first_failure(cut_offs: _CutOffs, start: int, stop: int, rate: Fraction, risk: Fraction) -> int:
    """The first cut-off that fails its test, or `stop` if all pass.

    A block passes at once if its most errors do beside its fewest true positives.
    """
    step = 1
    while start < stop:
        end = min(start + step, stop)
        errors = int(cut_offs.errors[end - 1])
        if rules_out(rate, errors, errors + int(cut_offs.true_positives[start]), risk):
            start = end
            step = 2 * step
        elif end == start + 1:
            return start
        else:
            step = (end - start) // 2
    return stop


def _by_two_rates(cut_offs: _CutOffs, rate: Fraction, negative: Fraction, risk: Fraction) -> Mask:
    """Which cut-offs pass at a stated prevalence, by bounds on the true and false positive rates.

    `negative` is the prevalence of the state whose cases are errors when they are flagged.
    """
    passes = np.zeros(len(cut_offs.true_positives), dtype=bool)
    each = risk / (2 * (_STEPS - 1))
    if rate >= 1 or not negative:
        return ~passes
    odds = rate * (1 - negative) / ((1 - rate) * negative)
    true_positives, errors = int(cut_offs.true_positives[-1]), int(cut_offs.errors[-1])
    for least in (Fraction(step, _STEPS) for step in range(1, _STEPS)):
        enough = cut_offs.true_positives >= true_positives - most_errors(1 - least, true_positives, each)
        passes |= enough & (cut_offs.errors <= most_errors(odds * least, errors, each))
    return passes
