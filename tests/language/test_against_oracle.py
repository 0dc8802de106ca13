"""Compiled expressions take the values that the reference gives, for random partitions."""

import random

import pytest

from decidsl.model.expression import value_of
from tests.language.compiling import rates_of, task_of
from tests.oracle import KINDS, STYLES, draw
from tests.oracle.task import value


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("first", range(len(KINDS)), ids=[kind.__name__ for kind in KINDS])
def test_values(first, style):
    for seed in range(first, 2 * len(KINDS), len(KINDS)):
        check(seed, style)


def check(seed, style):
    meaning, chance = draw(seed, style), random.Random(seed)
    task = task_of(meaning.text)
    points = range(task.measures.points)
    assert len(points) == len(meaning.points)
    assert sorted(map(tuple, task.order.edges.tolist())) == sorted(meaning.order)
    if task.otherwise is not None:
        assert {x: task.otherwise for x in points if not task.possible[x]} == meaning.defaults
    for _ in range(4):
        choice = [chance.randrange(len(task.decisions)) for _ in points]
        rates, cells = rates_of(task, choice), dict.fromkeys(enumerate(choice), 1)
        assert tuple(value_of(each.cost, rates) for each in task.objectives) == meaning.scores(cells)
        ours = [value_of(excess, rates) for excess in task.excesses]
        theirs = [value(limit, cells) for limit in meaning.limits]
        assert max(ours, default=None) == max(theirs, default=None)
        assert len(ours) != len(theirs) or sorted(ours) == sorted(theirs)
