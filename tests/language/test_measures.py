"""Exact sums over X, however long the numbers and however they are added up."""

import random

import numpy as np
import pytest

from decidsl.model.measures import Measure, Measures
from decidsl.model.rationals import fit


@pytest.mark.parametrize("bits", [20, 60, 200, 1100])
@pytest.mark.parametrize(("shape", "classes"), [((1, 7000), 3), ((10, 700), 3), ((10, 700), 80)])
def test_sums_by_class(bits, shape, classes):
    chance = random.Random(bits)
    rows = [[[chance.getrandbits(bits) for _ in range(length)] for length in shape] for _ in range(3)]
    factors = [
        (np.array(head, dtype=object)[:, None], np.array(tail, dtype=object)[None]) for head, tail in rows
    ]
    measures = Measures(shape, [Measure((fit(a), fit(b)), a.sum() * b.sum(), ()) for a, b in factors])
    choice = [chance.randrange(classes) for _ in range(measures.points)]
    meant = [[0] * classes for _ in rows]
    for sums, (head, tail) in zip(meant, rows, strict=True):
        for point, chosen in enumerate(choice):
            sums[chosen] += head[point // len(tail)] * tail[point % len(tail)]
    assert measures.sums(np.arange(measures.points), np.array(choice), classes).tolist() == meant
