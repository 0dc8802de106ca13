"""A class for each strategy space."""

from ..records import AtMostCuts, Likelihoods, Tables, Task
from .cuts import Cuts
from .free import Free
from .likelihoods import Cones, Runs
from .ordered import Ordered
from .plans import plans_of


def space_of(task: Task, tables: Tables) -> Free:
    if task.plan:
        return plans_of(task, tables)
    match task.shape:
        case AtMostCuts():
            return Cuts(task, tables, task.shape)
        case Likelihoods(groups):
            return Cones(task, tables) if groups is None else Runs(task, tables, groups)
    return Ordered(task, tables) if task.order else Free(task, tables)
