"""`otherwise`: the decision at the points that cannot occur."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import compress, pairwise
from typing import Any

from ..fields import expect, get, index, one_of, require, row_of
from ..model import Model


@dataclass(frozen=True)
class Otherwise:
    decision: int
    points: list[int]

    def check(
        self, model: Model, lots: list[dict[int, Fraction]], choices: list[int], chains: list[list[int]]
    ) -> None:
        """No rate depends on these points, so no bound does. The rule may make another decision at one only
        where a neighbour in the order forces that."""
        points = set(self.points)
        occur = (compress(measure.support, measure.weights) for measure in model.measures)
        require(all(map(points.isdisjoint, occur)), "`otherwise` is given for an observation that can occur")
        lowest, highest = ([end(lots[choice]) for choice in choices] for end in (min, max))
        neighbours = [pair for chain in chains for pair in pairwise(chain)]
        raised = {b for a, b in neighbours if highest[a] == highest[b]}
        lowered = {a for a, b in neighbours if lowest[a] == lowest[b]}
        too_high = any(highest[x] > self.decision for x in points - raised)
        too_low = any(lowest[x] < self.decision for x in points - lowered)
        require(not (too_high or too_low), "the strategy ignores `otherwise`")


def read_otherwise(data: Any, model: Model) -> Otherwise:
    decision = model.decisions.index(one_of(data, "decision", *model.decisions))
    ends = [index(end, model.points + 1) for run in get(data, "points", list) for end in row_of(run, 2)]
    expect(ends == sorted(ends), "the runs of points of `otherwise` must rise")
    return Otherwise(decision, [x for run in map(range, ends[::2], ends[1::2]) for x in run])
