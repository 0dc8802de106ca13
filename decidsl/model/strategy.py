"""A strategy: a decision, or a random choice, for each point of X."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO, Rates
from decidsl.model.measures import Measures
from decidsl.model.rates import RateRow
from decidsl.model.rationals import Floats, Indices, Integers, Mask, fraction

Lot = tuple[Fraction, ...]  # a probability for each decision
Mixture = Sequence[tuple[Fraction, Indices]]  # partitions, each with the chance that it is followed


@frozen(eq=False)
class Strategy:
    """`choice[x]` is a decision if it is below `decisions`, and from there on counts into `lots`."""

    decisions: int
    choice: Indices
    lots: tuple[Lot, ...] = ()

    @staticmethod
    def mixing(decisions: int, mixture: Mixture) -> "Strategy":
        choice = mixture[0][1].astype(np.int32)
        differs = np.zeros(len(choice), dtype=bool)
        for _, partition in mixture[1:]:
            differs |= partition != choice
        if not differs.any():
            return Strategy(decisions, choice)
        picks = np.stack([partition[differs] for _, partition in mixture], axis=1)
        is_new = np.append(True, (picks[1:] != picks[:-1]).any(axis=1))  # neighbours are mostly alike
        picks = picks[is_new]
        rows = picks.astype(np.int32).view(f"V{4 * len(mixture)}")  # far quicker to sort than rows of numbers
        _, members, which = np.unique(rows, return_index=True, return_inverse=True)
        which = which.ravel()[np.cumsum(is_new) - 1]
        common = math.lcm(*(share.denominator for share, _ in mixture))
        shares = np.array([int(share * common) for share, _ in mixture], dtype=object)
        lots = []
        for pattern in picks[members]:
            made = {d: fraction(shares[pattern == d].sum(), common) for d in set(pattern.tolist())}
            lots.append(tuple(made.get(d, ZERO) for d in range(decisions)))
        distinct = {lot: decisions + number for number, lot in enumerate(dict.fromkeys(lots))}
        choice[differs] = np.array([distinct[lot] for lot in lots])[which]
        return Strategy(decisions, choice, tuple(distinct))

    @property
    def randomized(self) -> Mask:
        return self.choice >= self.decisions

    def lot(self, choice: int) -> Lot:
        if choice >= self.decisions:
            return self.lots[choice - self.decisions]
        return tuple(ONE if d == choice else ZERO for d in range(self.decisions))

    def chances(self) -> Floats:
        """Row `choice[x]` holds the probability of each decision at x."""
        return np.vstack([np.eye(self.decisions), *(np.array(lot, dtype=float) for lot in self.lots)])

    def whole_chances(self) -> tuple[Indices, Integers, int]:
        """Exact chances: each point's row, the rows' numerators, and their common denominator.

        Only the decisions that are made get a row, since there may be thousands of others.
        """
        common = math.lcm(*{chance.denominator for lot in self.lots for chance in lot})
        lots = [[chance.numerator * (common // chance.denominator) for chance in lot] for lot in self.lots]
        has_row = np.ones(self.decisions + len(lots), dtype=bool)
        has_row[: self.decisions] = np.bincount(self.choice, minlength=self.decisions)[: self.decisions] > 0
        sure = np.flatnonzero(has_row[: self.decisions])[:, None] == np.arange(self.decisions)
        numerators = [sure.astype(int).astype(object) * common, np.array(lots, dtype=object)]
        rows = (np.cumsum(has_row, dtype=self.choice.dtype) - 1)[self.choice]
        return rows, np.vstack([part.reshape(-1, self.decisions) for part in numerators]), common

    def sums(self, measures: Measures) -> tuple[Integers, int]:
        """The numerators that each measure gives each decision, and the factor that they all have."""
        if not self.lots:
            return measures.sums(np.arange(measures.points), self.choice, self.decisions), 1
        rows, chances, common = self.whole_chances()
        return measures.mixed(rows, chances), common

    def rates(self, measures: Measures) -> Rates:
        tops, common = self.sums(measures)
        return [
            RateRow(row, common * total) for row, total in zip(tops.tolist(), measures.totals, strict=True)
        ]
