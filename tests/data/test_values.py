"""Amounts that differ by row, against a loop over the rows."""

import random
from fractions import Fraction as F

import numpy as np
import pytest

from decidsl.base.diagnostics import SpecError
from tests.language.compiling import reported, task_of

HEAD = """states: good, bad
observations x: 0..3
decisions: refuse, lend
let loss = if decide lend then -profit else size / 10
minimize risk(good)
"""
QUANTITIES = {  # each with its quantity and its condition, for a row and whether it is lent to
    "E(if decide lend then profit * size + x else 0 | good)": (
        lambda r, lent: r["profit"] * r["n a"] + r["x"] if lent else 0,
        lambda r, lent: r["k"] == "good",
    ),
    "E(profit | decide lend and bad)": (
        lambda r, lent: r["profit"],
        lambda r, lent: lent and r["k"] == "bad",
    ),
    "E(1 / size | size > 0 and decide lend and good)": (
        lambda r, lent: F(1, r["n a"]),
        lambda r, lent: r["n a"] and lent and r["k"] == "good",
    ),
    "P(decide lend | profit > 0 and bad)": (
        lambda r, lent: lent,
        lambda r, lent: r["profit"] > 0 and r["k"] == "bad",
    ),
    "risk(bad and x >= 1)": (
        lambda r, lent: -r["profit"] if lent else F(r["n a"], 10),
        lambda r, lent: r["k"] == "bad" and r["x"] >= 1,
    ),
}
VALUES = 'values profit, "n a" as size'


def rows_of(seed):
    lot = random.Random(seed)
    return [
        {
            "k": lot.choice(["good", "bad"]),
            "x": lot.randrange(4),
            "profit": F(lot.randint(-900, 900), 4),
            "n a": lot.randrange(4),
            "w": lot.randint(1, 5),
        }
        for _ in range(80)
    ]


@pytest.mark.parametrize(
    "samples",
    [
        f'samples p(k, x) from "c" {VALUES}',
        f'samples p(x | k) from "c" {VALUES} weight w where profit > -200',
        "\n".join(f'samples p(x | {k}) from "c" {VALUES} where k = {k}' for k in ("bad", "good")),
    ],
)
def test_a_mean_is_that_over_the_rows(samples):
    rows, choice = rows_of(len(samples)), [0, 1, 0, 1]
    task = task_of(HEAD + samples + "".join(f"\nreport {text}" for text in QUANTITIES), data={"c": rows})
    expected = []
    for quantity, condition in QUANTITIES.values():
        kept = [row for row in rows if condition(row, choice[row["x"]])]
        weights = [row["w"] * (row["profit"] > -200) if "weight" in samples else 1 for row in kept]
        total = sum(w * quantity(row, choice[row["x"]]) for w, row in zip(weights, kept, strict=True))
        expected.append(F(total) / sum(weights))
    assert reported(task, choice) == expected


@pytest.mark.parametrize(
    ("line", "cell", "words"),
    [
        ("report profit", 1, "differs from row to row"),
        ("report E(1 / size)", 1, "divides by zero"),
        ("report E(size | profit > 1e6)", 1, "probability zero"),
        ("param size = 1", 1, "already a parameter"),
        ("", None, "c:2:3: error: this value is missing"),
        ("", ">5", "`>5` is not a number"),
    ],
)
def test_faults(line, cell, words):
    rows = rows_of(0)
    rows[0]["profit"] = cell
    with pytest.raises(SpecError, match=words):
        task_of(f'{HEAD}samples p(k, x) from "c" {VALUES}\n{line}', data={"c": rows})


@pytest.mark.parametrize(
    "shape", ["", "observations y: bins distinct\nsubject to d has at most 2 cuts in x, y"]
)
def test_no_array_holds_each_amount_for_each_point(monkeypatch, shape):
    monkeypatch.setenv("DECIDSL_MAX_CELLS", "100000")
    x, y, profit = (np.random.default_rng(seed).permutation(10_000) for seed in range(3))
    text = f"""states: good, bad\nobservations x: bins distinct\n{shape}
        samples p(k, x{", y" * bool(shape)}) from "c" values profit
        maximize E(if decide good then profit else 0)\nreport E(if decide good then profit else 0)"""
    columns = {"k": np.array(["good", "bad"])[y % 2], "x": x, "y": y, "profit": profit}
    task = task_of(text, data={"c": columns})
    assert reported(task, np.arange(10_000) // 5000) == [F(int(profit[x < 5000].sum()), 10_000)]
