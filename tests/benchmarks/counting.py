"""Rows counted where they live, beside the engine's own group-by."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import decidsl
from tests.benchmarks.sections import apart, gigabytes, once, sized

IN_A_FILE = 1_000_000
TEXT = """states: ok, bad
    interventions line: north, south, east
    observations {column}: bins 20..80 step 1
    samples p({column} | k, line) from "cases"
    minimize max over k, line of error"""


def lazy():
    rows = int(os.environ.get("DECIDSL_BENCHMARK_ROWS", sized(100_000_000, 2_000_000)))
    yield f"{rows:,} rows of Parquet", "Column", "decidsl", "Peak memory", "The engine's group-by", "Ratio"
    with tempfile.TemporaryDirectory() as folder:
        apart(write_rows, Path(folder), rows)
        for engine in ("polars", "duckdb", "dask"):
            for column in ("gauge", "score"):
                ours, peak = apart(count_with_decidsl, engine, folder, column)
                theirs = apart(count_with_engine, engine, folder, column)
                yield (
                    engine,
                    column,
                    f"{ours:.1f} s",
                    f"{peak:.2f} GB",
                    f"{theirs:.1f} s",
                    f"{ours / theirs:.1f}x",
                )


def write_rows(folder, rows):
    """A gauge repeats its readings, and a score does not."""
    random = np.random.default_rng(0)
    for number in range(rows // IN_A_FILE):
        columns = {
            "k": pa.array(["ok", "bad"]).take(random.integers(0, 2, IN_A_FILE)),
            "line": pa.array(["north", "south", "east"]).take(random.integers(0, 3, IN_A_FILE)),
            "score": (score := random.normal(50, 10, IN_A_FILE)),
            "gauge": score.round(1),
        }
        pq.write_table(pa.table(columns), folder / f"{number}.parquet", row_group_size=IN_A_FILE // 4)


def frame_of(engine, folder):
    files = f"{folder}/*.parquet"
    if engine == "polars":
        import polars

        return polars.scan_parquet(files)
    if engine == "duckdb":
        import duckdb

        duckdb.execute("set enable_progress_bar = false")
        return duckdb.read_parquet(files)
    import dask.dataframe

    return dask.dataframe.read_parquet(files)


def second_run(work):
    """Both sides start warm."""
    work()
    return once(work)


def count_with_decidsl(engine, folder, column):
    text = TEXT.format(column=column)
    return second_run(lambda: decidsl.loads(text, data={"cases": frame_of(engine, folder)})), gigabytes()


def count_with_engine(engine, folder, column):
    """By hand, a score is rounded down to its bin first."""

    def count():
        frame, rounded = frame_of(engine, folder), column == "score"
        if engine == "polars":
            from polars import col

            key = col(column).floor() if rounded else col(column)
            return frame.group_by("k", "line", key).len().collect(engine="streaming")
        if engine == "duckdb":
            keys = f"k, line, {f'floor({column})' if rounded else column}"
            return frame.aggregate(f"{keys}, count(*)", keys).fetchall()
        frame = frame.assign(score=frame["score"] // 1) if rounded else frame
        return frame[["k", "line", column]].groupby(["k", "line", column]).size().compute()

    return second_run(count)


SECTIONS = (lazy,)
