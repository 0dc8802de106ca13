"""Long columns take other paths to their bins than short ones."""

import numpy as np
import polars as pl
import pytest

import decidsl

SPEC = """states: ok, bad
observations x: bins 0.1, 0.3, missing
samples p(x | k) from "cases" missing "n/a"
minimize max over k of error"""


@pytest.mark.parametrize("steps", [10, 10**6], ids=["few readings", "many"])
def test_the_counts_in_each_bin(steps):
    random = np.random.default_rng(1)
    whole, bad = random.integers(-1, steps, 120_000), random.integers(0, 2, 120_000)
    texts = [f"{n / steps:.6f}" if n >= 0 else "n/a" for n in whole.tolist()]
    frame = pl.DataFrame({"k": np.array(["ok", "bad"])[bad], "x": texts})
    bins = np.where(whole < 0, 3, (whole * 10 >= steps).astype(int) + (whole * 10 >= 3 * steps))
    measures = decidsl.loads(SPEC, data={"cases": frame})._compile().task.measures
    for state in (0, 1):
        assert measures.floats[state] == pytest.approx(
            np.bincount(bins[bad == state], minlength=4) / sum(bad == state)
        )
