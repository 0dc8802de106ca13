"""What a certificate says of a continuous observation, and whether the spec says the same."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from decidsl.base.frozen import frozen
from decidsl.certificate.compare import Allowance, same_terms
from decidsl.certificate.numbers import Record
from decidsl.checker.fields import expect, get, number, require
from decidsl.checker.task import Task
from decidsl.model.continuous import Density, Edges


@frozen
class AllEdges:
    """What the bounds for all edges of an axis were proven from."""

    axis: str
    densities: Mapping[str, Sequence[Density]]  # by measure, and labelling of the other observations
    named: Edges


def certified_edges(certificate: Record, key: str = "edges") -> Edges:
    """The edges of the certificate's continuous axis, or its `named` ones. Empty if it has none."""
    continuous = certificate["task"].get("continuous")
    edges = () if continuous is None else tuple(map(number, get(continuous, key, list)))
    expect(all(low < high for low, high in pairwise(edges)), f"`{key}` must rise")
    return edges


def check_families(*sides: tuple[Task, Record], allowance: Allowance) -> None:
    """Rejects two tasks with the same tables unless the distributions behind those are the same too.

    Each comes with the record that it was read from.
    """
    theirs, ours = (record.get("continuous") for _, record in sides)
    require(theirs == ours, "the task is not the spec's: they differ in what is `continuous`")
    if ours is None:
        return
    keyed = [(task, [repr(measure.get("laws")) for measure in record["measures"]]) for task, record in sides]
    require(
        same_terms(*keyed, allowance=allowance),
        "the task is not the spec's: they differ in their distributions",
    )
