"""A rule in the units of the one axis along which its points lie."""

import numpy as np

from decidsl.explain.evidence import Evidence
from decidsl.explain.rules import Intervals
from decidsl.model.forbidden import forbidden, has_never
from decidsl.model.rationals import Indices
from decidsl.model.runs import runs

_MOST_RUNS = 2000  # more are surely islands, and need no records


def line_of(evidence: Evidence) -> tuple[int, Indices] | None:
    """The ordered axis, and its line of points, if those that count differ on no other."""
    shape = evidence.task.measures.shape
    counts = evidence.counts.reshape(shape)
    used = [np.flatnonzero(counts.any(axis=tuple({*range(len(shape))} - {p}))) for p in range(len(shape))]
    varying = [place for place, labels in enumerate(used) if len(labels) > 1]
    if len(varying) != 1 or not evidence.task.observations[place := varying[0]].ordered:
        return None
    labels = [np.arange(shape[p]) if p == place else other[0] for p, other in enumerate(used)]
    return place, np.asarray(np.ravel_multi_index(labels, shape))


def intervals(evidence: Evidence, choice: Indices) -> Intervals | None:
    """The runs of these choices. A point that does not count joins the run before it.

    There are none if a reader who followed them would then break `never`.
    """
    if (found := line_of(evidence)) is None:
        return None
    place, line = found
    axis = evidence.task.observations[place]
    seen = np.flatnonzero(evidence.counts[line])
    line_choice = choice[line[seen]]
    begins = np.append(True, line_choice[1:] != line_choice[:-1])
    apart = [] if axis.missing is None else [axis.missing, axis.missing + 1]
    starts = np.union1d([0, *apart, len(axis)], seen[begins][1:])[:-1]
    if len(starts) > _MOST_RUNS:
        return None
    firsts, stops = np.searchsorted(seen, starts), np.searchsorted(seen, [*starts[1:], len(axis)])
    pairs = zip(runs(axis, starts), firsts.tolist(), stops.tolist(), strict=True)
    kept = tuple((run, int(line_choice[first])) for run, first, stop in pairs if stop > first)
    banned = forbidden(evidence.task) if has_never(evidence.task) else np.zeros((0, 0), dtype=bool)
    if any(banned[d, line[run.start : run.stop]].any() for run, d in kept if d < len(banned)):
        return None
    return Intervals(kept, everywhere=len(seen) == len(axis))
