"""An exact reference for small decision tasks that shares no code with decidsl.

`draw(seed, style)` gives a random task: its spec as `task.text`, and its meaning, built beside the text
and never parsed from it. `best_partition` and `best_randomized` solve that meaning in Fractions.
"""

from tests.oracle.kinds import KINDS, draw
from tests.oracle.model import Model
from tests.oracle.quantities import STYLES
from tests.oracle.solvers import best_partition, best_randomized, dominating_partition
from tests.oracle.task import Task, worst

__all__ = [
    "KINDS",
    "STYLES",
    "Model",
    "Task",
    "best_partition",
    "best_randomized",
    "dominating_partition",
    "draw",
    "worst",
]
