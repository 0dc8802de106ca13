"""A space with only pricing and a scan of its own gets the stages, the conflict finder and random choices for
free."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import decidsl
from decidsl.base.frozen import frozen
from decidsl.model.answer import Branch, Proof
from decidsl.solve import driver as solver
from decidsl.solve import restricted
from decidsl.solve.linear.column_generation import Column
from decidsl.solve.search.outcome import Outcome
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.kinds import space_of
from decidsl.solve.spaces.partitions import space as partition_space
from decidsl.solve.spaces.partitions.base import Partitions, Region
from tests.oracle import KINDS, best_partition, best_randomized, dominating_partition, draw

CASES = Path(__file__).parents[1] / "cases"
MOST_PARTITIONS = 300


@frozen(eq=False)
class Listed(Partitions):
    """Has no rows, so HiGHS sees a looser program than the true one."""

    members: np.ndarray

    def within(self, allowed):
        return self.members[allowed[self.members, np.arange(self.measures.points)].all(axis=1)]

    def price(self, region, losses):
        choice = min(self.within(region.allowed), key=lambda member: losses.total(region.sums(member)))
        return Column(losses.total(region.sums(choice)), choice)

    def price_floats(self, costs, allowed, known):
        return min(self.within(allowed), key=lambda member: costs[member, np.arange(len(member))].sum())

    def nearest(self, choice, allowed):
        return min(self.within(allowed), key=lambda member: (member != choice).sum())

    def propagate(self, region, allowed):
        return super().propagate(region, allowed) if len(self.within(allowed)) else None

    def with_default(self, mixture, task):
        return mixture

    def best_partition(self, root, known, effort, clock):
        program, region = root.bound.program, Region.root(self)
        costs = [program.cost_at(region.sums(member)) for member in self.members]
        least = min((cost for cost in costs if cost is not None), default=None)
        best = None if least is None else self.members[costs.index(least)]
        return Outcome(best, least, Proof(least, Branch()))


def listed(task):
    space, (low, high) = space_of(task), task.order.edges.T
    every = np.array(list(product(range(space.outcomes), repeat=space.measures.points)))
    members = every[(every[:, low] <= every[:, high]).all(axis=1)]
    return partition_space.PartitionSpace(
        task, Listed(space.measures, space.positions, space.outcomes, members)
    )


@pytest.fixture(autouse=True)
def scanning(monkeypatch):
    monkeypatch.setattr(restricted, "space_of", listed)
    monkeypatch.delattr(partition_space, "best_partition")


def small_tasks():
    tasks = {seed: draw(seed, "counts") for seed in range(len(KINDS))}
    return [
        pytest.param(task, id=str(seed))
        for seed, task in tasks.items()
        if len(task.decisions) ** len(task.points) <= MOST_PARTITIONS
    ]


@pytest.mark.parametrize("task", small_tasks())
def test_every_stage_against_the_reference(task):
    spec = decidsl.loads(task.text)
    for randomized in (True,) if task.needs_lots else (True, False):
        best = (best_randomized if randomized else best_partition)(task)
        solution = spec.solve(randomized=randomized)
        assert solution.status == ("infeasible" if best is None else "optimal")
        if best is not None:
            strategy = task.read_strategy(solution.to_dict()["strategy"])
            assert task.allows(strategy) and task.scores(strategy) == task.scores(best)
            assert randomized or dominating_partition(task, strategy) is None


def test_limits_that_only_partitions_cannot_keep(monkeypatch):
    # That space needs a search.
    monkeypatch.setattr(partition_space.PartitionSpace, "unrestricted", lambda space: None)
    task = decidsl.load(CASES / "only_by_lot.dec")._loaded.task
    conflict = solver.solve(task, Settings())[1].conflict
    assert conflict.excess is None and conflict.smallest and conflict.deterministic.settled
