"""Large tables of whole numbers are read without a string for each cell, and must read as small ones do."""

import random

import pytest

import decidsl
from decidsl.base.diagnostics import SpecError
from decidsl.data import grid
from decidsl.language.lower import axes

HEAD = "states: a, b\ninterventions: 1, 2\nobservations: {}\n"
HEAD += "minimize max over k, z of error\ncounts p(x | k, z) {{\n"
ROWS = ["k z 1 2 3", "a 1 5 0 12", "a 2 3 1 1", "b\t1  0 7 9 ", "b 2 2 20 4"]
SLIPS = ["", "007", "-1", "1 1", "0.5", "x", "9" * 19, "3", "# note", '"4"', "\u0663", "1\u00a02", "Total"]


def outcome(text):
    try:
        spec = decidsl.loads(text)
    except SpecError as fault:
        return str(fault)
    return str(spec), [own.factors[0].tolist() for own in spec._loaded.task.measures.each], str(spec.warnings)


@pytest.mark.parametrize("labels", ["1..3", "3..1 step -1", "0.5..3 step 0.5"])
def test_the_quick_reading_is_the_plain_one(labels, monkeypatch):
    rng, texts = random.Random(labels), []
    for slip in [None, *SLIPS, *SLIPS]:
        cells = [row.split(" ") for row in ROWS]
        if slip is not None:
            row = rng.choice(cells)
            row[rng.randrange(len(row))] = slip
        texts.append(HEAD.format(labels) + "\n".join(map(" ".join, cells)) + "\n}")
    plain = list(map(outcome, texts))
    assert labels != "1..3" or plain[0][1] == [[5, 0, 12], [3, 1, 1], [0, 7, 9], [2, 20, 4]]
    monkeypatch.setattr(grid, "_MANY_CELLS", 0)
    monkeypatch.setattr(axes, "_FEW_LABELS", 0)
    assert list(map(outcome, texts)) == plain


def test_rows_whose_lengths_make_up_for_each_other_are_refused(monkeypatch):
    monkeypatch.setattr(grid, "_MANY_CELLS", 0)
    text = HEAD.format("1..3") + "\n".join([*ROWS[:3], "b 1 0 7", "b 2 2 20 4 9"]) + "\n}"
    assert "this row has 4 cells, but the header has 5" in outcome(text)
