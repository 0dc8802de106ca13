"""`bins distinct` gives each exact value a bin, however near its float is to another's."""

import random
from bisect import bisect_right
from fractions import Fraction

import numpy as np
import pytest

from decidsl.model.rationals import at_or_below, ranked
from tests.language.compiling import task_of

SPEC = """states: a
observations: bins distinct, missing
decisions: a, b
samples p(x | k) from "c.csv" missing "-99", "?"
maximize undecided(a)
"""
NEAR = [
    *("0.1", "0.10", "1e-1", "0.10000000000000001", "0.099999999999999999", "0.100000000000001"),
    *("0", "-0", "0.0", "1e-400", "-1e-400", "1e300", "1e400", "+5", "5", "500%", "1/3", "0.333333333333333"),
    *("9007199254740992", "9007199254740993", "999999999999999", "99999999999999.9", "-99.0", "-99", "?", ""),
]


def exact(text):
    return Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)


def assert_counted(task, texts):
    numbers = [exact(text) for text in texts if text not in ("", "?") and exact(text) != -99]
    [axis], values = task.observations, sorted(set(numbers))
    assert [axis.least, *axis.edges.fractions()] == values
    assert task.provenance.cases_by_point.tolist() == [*map(numbers.count, values), len(texts) - len(numbers)]


@pytest.mark.parametrize("seed", range(12))
def test_cells_of_text(seed, tmp_path):
    chance = random.Random(seed)
    texts = [f"{chance.gauss(0, 10 ** (seed % 4)):.{seed + 1}f}" for _ in range(60)]
    texts += chance.choices(NEAR, k=seed * 5)
    (tmp_path / "c.csv").write_text("k,x\n" + "".join(f"a,{text}\n" for text in texts))
    assert_counted(task_of(SPEC, tmp_path), texts)


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64])
def test_typed_columns(kind):
    values = np.array([0.1, 0.1 + 0.2, 0.3, 2.5, -99, 7, 2**53, 2**53 + 2, 1e-7, 123456.789, 0]).astype(kind)
    task = task_of(SPEC, data={"c.csv": {"k": ["a"] * len(values), "x": values}})
    assert_counted(task, list(map(str, values)))


@pytest.mark.parametrize("base", [0, 2**70, -(2**2000)])
def test_long_integers_are_ordered_exactly(base):
    chance = random.Random(1)
    numbers, others = ([base * chance.randrange(3) + chance.randrange(20) for _ in range(80)] for _ in "ab")
    rising, ranks = ranked(np.array(numbers, dtype=object))
    assert (rising.tolist(), rising[ranks].tolist()) == (sorted(set(numbers)), numbers)
    counts = at_or_below(rising, np.array(others, dtype=object))
    assert counts.tolist() == [bisect_right(sorted(set(numbers)), other) for other in others]
