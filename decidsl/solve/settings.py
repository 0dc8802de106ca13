"""What a caller may ask of the solver. This module loads no solver."""

from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Watcher
from decidsl.base.frozen import frozen
from decidsl.model.task import Task

TIME_LIMIT = 60.0
HINDSIGHT_TIME = 1.0  # that the text of a score on new cases waits for their optimum, which no one asked for
FEW_POINTS = 1000  # up to here a partition is searched for as finely as a randomized strategy
APPROACHED_GAP = Fraction(1, 10**6)  # where the optimum is only approached, by ever more edges or scenarios


@frozen
class Settings:
    time_limit: float = TIME_LIMIT
    gap: Fraction | None = None
    watcher: Watcher | None = None
    diagnose: bool = True  # whether to work out which limits conflict, if there is no strategy
    ties: bool = True  # whether to search among tied partitions for one that no other dominates
    nodes: int | None = None  # the most work for a search, where its answer is only a suggestion

    def gap_for(self, task: Task) -> Fraction:
        if self.gap is not None:
            return self.gap
        if task.continuous or (task.uncertain and task.randomized):
            return APPROACHED_GAP
        return Fraction(1, 10**9 if task.randomized or task.points <= FEW_POINTS else 10**4)

    def after(self, seconds: float) -> "Settings":
        """The settings once loading modules has taken so long. That uses at most half the time limit."""
        return replace(self, time_limit=max(self.time_limit - seconds, self.time_limit / 2))
