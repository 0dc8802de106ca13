"""The list of scenarios, wherever the time limit falls."""

from pathlib import Path

import numpy as np
import pytest

import decidsl
from decidsl.base.clock import Interrupted
from decidsl.solve.uncertainty.distributions import base
from decidsl.solve.uncertainty.scenarios import Scenarios

SPEC = Path(__file__).parents[2] / "specs" / "huber_test.dec"


def test_a_scenario_that_is_listed_before_an_interruption_is_in_the_task(monkeypatch):
    """Its set takes it for listed from then on, so no later objective could add it."""
    scenarios = Scenarios(decidsl.load(SPEC)._loaded.task)
    maximum, cases = next(iter(scenarios.sets.items()))
    ranks = np.arange(len(cases.around.cases.row.nominal))
    members = [tuple(cases.dearest(direction * ranks).tolist()) for direction in (1, -1)]
    is_late = iter([False, True])

    def checkpoint():
        if next(is_late):
            raise Interrupted

    monkeypatch.setattr(base, "checkpoint", checkpoint)
    with pytest.raises(Interrupted):
        scenarios.add({maximum: members})
    assert len(scenarios.task.uncertain[0].pieces) == len(maximum.pieces) + 1
