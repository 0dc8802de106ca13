"""A strategy: a decision, or a lot, for each point of X."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.model.expression import ONE, ZERO, Rates
from decidsl.model.measures import Measures
from decidsl.model.rationals import Floats, Indices, Mask

Lot = tuple[Fraction, ...]  # a probability for each decision
Mixture = Sequence[tuple[Fraction, Indices]]  # partitions, each with the chance that it is followed


@dataclass(frozen=True, eq=False)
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
        rows = picks.astype(np.int32).view(f"V{4 * len(mixture)}")  # far quicker to sort than rows of numbers
        _, members, which = np.unique(rows, return_index=True, return_inverse=True)
        common = math.lcm(*(share.denominator for share, _ in mixture))
        shares = np.array([int(share * common) for share, _ in mixture], dtype=object)
        lots = [
            tuple(Fraction(shares[pattern == d].sum(), common) for d in range(decisions))
            for pattern in picks[members]
        ]
        distinct = {lot: decisions + number for number, lot in enumerate(dict.fromkeys(lots))}
        choice[differs] = np.array([distinct[lot] for lot in lots])[which.ravel()]
        return Strategy(decisions, choice, tuple(distinct))

    @property
    def by_lot(self) -> Mask:
        return self.choice >= self.decisions

    def lot(self, choice: int) -> Lot:
        if choice >= self.decisions:
            return self.lots[choice - self.decisions]
        return tuple(ONE if d == choice else ZERO for d in range(self.decisions))

    def chances(self) -> Floats:
        """Row `choice[x]` holds the probability of each decision at x."""
        return np.array([self.lot(choice) for choice in range(self.decisions + len(self.lots))], dtype=float)

    def rates(self, measures: Measures) -> Rates:
        sums = measures.sums(np.arange(measures.points), self.choice, self.decisions + len(self.lots))
        common = math.lcm(*(chance.denominator for lot in self.lots for chance in lot))
        tops = sums[:, : self.decisions] * common
        if self.lots:
            lots = np.array([[int(chance * common) for chance in lot] for lot in self.lots], dtype=object)
            tops = tops + sums[:, self.decisions :] @ lots
        return [
            [Fraction(top, common * total) for top in row]
            for row, total in zip(tops.tolist(), measures.totals, strict=True)
        ]
