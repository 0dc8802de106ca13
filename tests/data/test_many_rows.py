"""Floats put most of a column into bins, and must agree with exact numbers."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.data.test_tables import table_of
from tests.language.compiling import task_of

SPEC = """states: ok, bad
observations x: bins 0.1, 0.3, missing
samples p(x | k) from "cases" missing "-9.9"
minimize max over k of error"""


@pytest.mark.parametrize(("steps", "rows"), [(10, 500), (10, 30_000), (10**6, 30_000)])
@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Float64, pl.Float32])
def test_the_counts_in_each_bin(steps, rows, kind):
    random = np.random.default_rng(1)
    readings, bad = random.integers(-1, steps, rows), random.integers(0, 2, rows)
    readings[:4] = steps // 10, 3 * steps // 10, 3 * steps // 10 - 1, -1
    texts = pl.Series([f"{n / steps:.6f}" if n >= 0 else "-9.9" for n in readings.tolist()])
    cases = {"k": np.array(["ok", "bad"])[bad], "x": texts.cast(kind)}
    bins = np.where(readings < 0, 3, (readings * 10 >= steps).astype(int) + (readings * 10 >= 3 * steps))
    assert table_of(task_of(SPEC, data={"cases": cases})) == [
        [Fraction(n, int(sum(bad == state))) for n in np.bincount(bins[bad == state], minlength=4).tolist()]
        for state in (0, 1)
    ]


@pytest.mark.parametrize("kind", ["category", pl.Enum(["z", "b", "a"])])
def test_a_category_that_no_row_has_is_no_label(kind):
    cells = ["b", "a", "z"]
    x = pd.Series(cells, dtype=kind) if isinstance(kind, str) else pl.Series(cells, dtype=kind)
    text = 'states: ok, bad\nobservations\nminimize error\nsamples p(x, k) from "c" where n < 3'
    task = task_of(text, data={"c": {"k": ["ok", "bad", "ok"], "x": x, "n": [1, 2, 3]}})
    assert task.observations[0].labels == ("a", "b")
