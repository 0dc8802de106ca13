"""The parts of a checked task that only some strategy spaces have."""

from itertools import compress

import numpy as np

from decidsl.certificate.numbers import Record
from decidsl.checker.measures import Measure
from decidsl.checker.model import Model
from decidsl.checker.spaces.cells import Cells
from decidsl.checker.spaces.cuts import Cuts
from decidsl.checker.spaces.forms import Forms
from decidsl.checker.spaces.free import Free
from decidsl.checker.spaces.likelihoods import Likelihoods
from decidsl.checker.spaces.optional import Optionals
from decidsl.checker.spaces.ordered import Ordered
from decidsl.checker.spaces.otherwise import Otherwise
from decidsl.checker.spaces.repeat import Repeat
from decidsl.checker.spaces.sets import Sets
from decidsl.checker.task import Space, Task
from decidsl.checker.terms import Limit
from decidsl.model.rationals import Mask


def order_of(space: Space) -> list[tuple[int, bool]]:
    return space.order if isinstance(space, Ordered | Repeat) else []


def otherwise_of(space: Space) -> Otherwise | None:
    return space.otherwise if isinstance(space, Free) else None


def shape_of(space: Space) -> tuple[object, ...]:
    """A key that is equal for two spaces just if their rules have the same shape. Empty for any shape."""
    if isinstance(space, Cells):
        return space.names, space.labels, space.cells
    if isinstance(space, Cuts):
        return space.most, space.axes
    if isinstance(space, Sets):
        return space.kind, space.points
    if isinstance(space, Forms):
        return space.axes, space.along, space.rule
    if isinstance(space, Likelihoods):
        return space.grouping, sorted(space.model.measures[m].name for m in space.stateless)
    return ()


def moves_of(space: Space) -> tuple[object, ...]:
    """A key that is equal for two spaces just if their plans may observe the same. Empty for rules."""
    if isinstance(space, Repeat):
        return (
            space.axes,
            space.most,
            space.layers,
            space.sizes,
            space.forced,
            space.is_fixed,
            space.counts_batches,
        )
    return (space.axes, space.waits) if isinstance(space, Optionals) else ()


def occurring(measures: list[Measure], model: Model) -> Mask:
    """The points at which any of the measures has a probability."""
    found = np.zeros(model.points, dtype=bool)
    for measure in measures:
        found[list(compress(measure.support, measure.weights))] = True
    return found


def needing_decision(task: Task, record: Record) -> Mask:
    """The points at which a rule must decide. One that cannot occur is exempt if `never` alone speaks of it,
    and leaves a choice."""
    model = task.model
    stateless = {m for m, measure in enumerate(record["measures"]) if measure.get("stateless")}
    terms = [piece for pieces in task.maxima for piece in pieces]
    forbidding: dict[int, list[Measure]] = {}  # by decision
    for each in [*task.objectives, *task.limits]:
        if isinstance(each, Limit) and _is_never(each, stateless):
            for m, decision in each.term.rates:
                forbidding.setdefault(decision, []).append(model.measures[m])
        else:
            terms += filter(None, [each.term, each.given])
    exempt = stateless - {m for term in terms for m, _ in term.rates}
    needed = occurring([each for m, each in enumerate(model.measures) if m not in exempt], model)
    if not forbidding:
        return needed
    forbidden = sum(occurring(measures, model) for measures in forbidding.values())
    return needed | (forbidden == len(model.decisions) - 1)


def _is_never(limit: Limit, stateless: set[int]) -> bool:
    term = limit.term
    is_zero = limit.sense == "<=" and not (limit.bound or limit.given or term.constant or term.maxima)
    return is_zero and all(m in stateless and weight > 0 for (m, _), weight in term.rates.items())
