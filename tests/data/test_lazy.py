"""A lazy frame gives what its rows give from a file."""

import importlib
import itertools

import dask.dataframe as dd
import duckdb
import numpy as np
import polars as pl
import pytest
from distributed import Client

from decidsl.base.diagnostics import SpecError
from decidsl.data import grouped
from decidsl.solve.reductions.confidence import split
from tests.data.test_tables import table_of
from tests.language.compiling import compiled, split_task

ROWS = 3000
TEXT = """states: ok, bad
observations x: bins -1, 0.29, 1/3, 2, missing
samples p(x | k) from "c" missing "-9.5" where age >= 18 and age != 40
minimize error(ok)
subject to error(bad) <= 40% with confidence 90%"""


def rows(kind=pl.Float64):
    random = np.random.default_rng(0)
    x = random.normal(0, 1, ROWS)
    edges = np.array([-1, 0.29, 1 / 3, 2, -9.5])
    x[:600] = np.resize(
        [*edges, *np.nextafter(edges, 9), *np.nextafter(edges, -99), np.inf, -np.inf, np.nan], 600
    )
    columns = {"k": np.array(["ok", "bad"])[random.integers(0, 2, ROWS)], "age": random.integers(0, 99, ROWS)}
    return pl.DataFrame({**columns, "x": pl.Series(x).cast(kind).scatter([700, 701], None)})


@pytest.fixture(params=["polars", "duckdb", "dask"])
def lazily(request, monkeypatch):
    monkeypatch.setattr(grouped, "_FEW_READINGS", 20)
    monkeypatch.setattr(split, "_COINS_AT_ONCE", 700)
    if request.param == "polars":
        yield pl.DataFrame.lazy
    elif request.param == "duckdb":
        with duckdb.connect() as database:
            yield lambda frame: database.from_arrow(frame.to_arrow())
    else:
        yield lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=2)


@pytest.mark.parametrize(
    ("lazily", "kind"),
    [*itertools.product(["polars", "duckdb"], [pl.Float64, pl.Float32]), ("dask", pl.Float64)],
    indirect=["lazily"],
)
def test_the_same_counts_and_split_from_far_fewer_rows(lazily, tmp_path, kind):
    (frame := rows(kind)).write_parquet(tmp_path / "c")
    ours, theirs = {"data": {"c": lazily(frame)}, "sheets": {}}, {"folder": tmp_path}
    task, expected = (compiled(TEXT, **inputs).task for inputs in (ours, theirs))
    assert (table_of(task), task.provenance.notes) == (table_of(expected), expected.provenance.notes)
    assert table_of(split_task(TEXT, 3, **ours)) == table_of(split_task(TEXT, 3, **theirs))
    assert len(task.provenance.samples[0].rows) < ROWS / 1.1


def test_the_same_first_error(lazily):
    frame = rows()
    frame = frame.with_columns(frame["k"].scatter([2900, 2000, 1700], ["a", "b", "z"]), age=pl.lit(20))
    with pytest.raises(SpecError) as caught:
        compiled(TEXT, data={"c": lazily(frame)})
    assert str(caught.value).startswith("c:1702:1: error: `z` is not a label of `k`")


def test_two_statements_with_weights_values_and_edges_from_the_data():
    frame = rows().filter(pl.col("x").is_finite()).with_columns(pl.col("x").round(1), n=pl.col("age") % 3)
    text = """states\nobservations x: bins between\nsamples p(k) from "c" weight n
        samples p(x | k) from "c" values age where n < 2\nminimize E(if decide ok then age - 50 else 0)
        subject to error(bad) <= 40% with confidence 90%"""
    task, expected = (split_task(text, 1, data={"c": own}) for own in (frame.lazy(), frame))
    assert (task.observations[0].labels, table_of(task)) == (
        expected.observations[0].labels,
        table_of(expected),
    )


def test_dask_is_sampled_from_its_first_partitions_that_have_rows(monkeypatch):
    monkeypatch.setattr(grouped, "_SAMPLE", 100)
    monkeypatch.setattr(grouped, "_FEW_READINGS", 20)
    part, read = rows().tail(100).to_pandas(), []

    def partition(number):
        read.append(number)
        return part if number >= 2 else part[:0]

    frame = dd.from_map(partition, range(16), meta=part[:0])
    text = TEXT.replace("-1, 0.29, 1/3, 2, missing", "0, 1").replace(
        ' missing "-9.5" where age >= 18 and age != 40', ""
    )
    task = compiled(text, data={"c": frame}).task
    assert [read.count(number) for number in range(4, 16)] == [1] * 12
    assert len(task.provenance.samples[0].rows) <= 2 * 5  # by state, and by a grid at -1, 0, 1 and 2


def test_a_failing_engine_is_one_plain_error(tmp_path):
    with pytest.raises(SpecError, match="polars could not compute this frame"):
        compiled(TEXT, data={"c": pl.scan_parquet(tmp_path / "absent")})


def test_a_missing_extra_gets_the_line_that_installs_it(monkeypatch):
    monkeypatch.setattr(grouped.nw, "from_native", lambda _: importlib.import_module("absent_plugin"))
    with pytest.raises(SpecError, match=r"pip install 'decidsl\[duckdb\]'"):
        compiled(TEXT, data={"c": duckdb.sql("select 1 as x")})


def test_a_dask_cluster_counts(tmp_path):
    (frame := rows()).write_parquet(tmp_path / "c")
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, processes=False, **options) as client:
        task = compiled(TEXT, data={"c": dd.from_pandas(frame.to_pandas(), npartitions=4)}).task
        assert sum(worker.state.executed_count for worker in client.cluster.workers.values()) >= 4
    assert table_of(task) == table_of(compiled(TEXT, tmp_path).task)
