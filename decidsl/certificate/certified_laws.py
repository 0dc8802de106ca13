"""What a certificate says of a continuous observation, and whether the spec says the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from decidsl import checker
from decidsl.certificate.compare import same_terms
from decidsl.certificate.writer import Record
from decidsl.checker import Checked, expect, get, require
from decidsl.model.continuous import Density, Edges


@dataclass(frozen=True)
class AllEdges:
    """What the bounds for all edges of an axis were proven from."""

    axis: str
    densities: Mapping[str, Sequence[Density]]  # by measure, and labelling of the other observations
    named: Edges


def certified_edges(certificate: Record, key: str = "edges") -> Edges:
    """Those of the continuous axis, or those of them that are `named`. There are none without one."""
    continuous = certificate["task"].get("continuous")
    edges = () if continuous is None else tuple(map(checker.number, get(continuous, key, list)))
    expect(all(low < high for low, high in pairwise(edges)), f"`{key}` must rise")
    return edges


def check_laws(certificate: Record, checked: Checked, record: Record, *, within_rounding: bool) -> None:
    """The spec's task, which `record` holds, has the same tables. It must have the same laws behind them."""
    theirs, ours = (task.get("continuous") for task in (certificate["task"], record))
    require(theirs == ours, "the task is not the spec's: they differ in what is `continuous`")
    if ours is None:
        return
    task = checker.read_task(record)
    sides = (
        (checked.task, checked.tables, certificate["task"]),
        (task, checker.read_tables(record, task), record),
    )
    keyed = [
        (side_task, tables, [repr(each.get("laws")) for each in data["measures"]])
        for side_task, tables, data in sides
    ]
    require(
        same_terms(*keyed, within_rounding=within_rounding),
        "the task is not the spec's: they differ in their laws",
    )
