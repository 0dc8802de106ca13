"""`evaluate` checks a rule's shape, against an enumeration of the cuts and SciPy. The cases are made up."""

import random
from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import linprog

import decidsl
from tests.test_docs import output_of

LINE = """states: well, ill
observations x: bins 1..5
x ~ normal(if ill then 4 else 2, 1)
minimize error(well)
subject to error(ill) <= 90%
"""


def table_of(decisions, header, folder):
    rows = (",".join(map(str, (*cell, decision))) for cell, decision in decisions.items())
    (path := folder / "rule.csv").write_text("\n".join([f"{header},decision", *rows]))
    return path


@pytest.mark.parametrize("shape", ["has at most 1 cut in x", "follows likelihoods"])
def test_two_cuts_break_the_shape(shape, tmp_path):
    spec = decidsl.loads(text := f"{LINE}subject to d {shape}")
    assert spec.evaluate("if x >= 3 then ill else well").kept
    score = spec.evaluate(rule := "if x >= 3 and x < 5 then ill else well")
    assert not score.kept and score.to_dict()["shape_kept"] is False
    assert str(score).startswith("The rule breaks the shape") and "as line 6 asks" in str(score)
    (tmp_path / "s.dec").write_text(text)
    assert "breaks the shape" in output_of(f"decidsl evaluate {tmp_path}/s.dec --rule '{rule}'")


def test_a_box_cannot_decide_by_lot(tmp_path):
    (path := tmp_path / "rule.csv").write_text("x,decision,chance\n<3,well,\n>=3,ill,1/2\n>=3,well,1/2\n")
    assert not decidsl.loads(LINE + "subject to d has at most 1 cut in x").evaluate(path).kept


@pytest.mark.parametrize("seed", range(30))
def test_cuts_on_cells_with_gaps(seed, tmp_path):
    rng, labels = random.Random(seed), [0, 1, 2, "missing"]
    cells, most = rng.sample(list(product(labels, labels)), rng.randint(3, 9)), rng.randint(1, 3)
    decisions = {cell: rng.choice("ab") for cell in cells}
    rows = [{"k": k, "u": u, "v": v} for k in "ab" for u, v in cells]
    text = f"""states: a, b
    observations u: 0..2, missing
    observations v: 0..2, missing
    samples p(u, v | k) from "c"
    minimize error(a)
    subject to d has at most {most} cuts in u, v"""

    def box(cell, cuts):
        return tuple(cell[axis] == "missing" or int(cell[axis] >= edge) + 2 for axis, edge in cuts)

    expected = any(
        len({box(cell, cuts) for cell in cells})
        == len({(box(cell, cuts), d) for cell, d in decisions.items()})
        for cuts in combinations(product([0, 1], [1, 2]), most)
    )
    assert (
        decidsl.loads(text, data={"c": rows}).evaluate(table_of(decisions, "u,v", tmp_path)).kept == expected
    )


@pytest.mark.parametrize("seed", range(4))
def test_cones_in_three_dimensions(seed, tmp_path):
    rng = np.random.default_rng(seed)
    counts, choice = rng.integers(1, 20, (3, 7)), rng.integers(0, 3, 7)
    if seed % 3 == 0:
        choice = counts.argmax(axis=0)
    rows = "\n".join(f"{k} {' '.join(map(str, row))}" for k, row in zip("abc", counts, strict=True))
    text = f"states: a, b, c\nobservations: 1..7\ncounts p(x | k) {{\nk 1 2 3 4 5 6 7\n{rows}\n}}\n"
    spec = decidsl.loads(text + "minimize max over k of error\nsubject to d follows likelihoods")

    def meet(one, other):
        signs = (choice == one).astype(int) - (choice == other)
        return linprog(-abs(signs), A_eq=counts * signs, b_eq=np.zeros(3), bounds=(0, 1)).fun < -1e-9

    decisions = {(x + 1,): "abc"[d] for x, d in enumerate(choice)}
    expected = not any(meet(*pair) for pair in combinations(range(3), 2))
    assert spec.evaluate(table_of(decisions, "x", tmp_path)).kept == expected


def test_the_likelihoods_of_a_continuous_observation():
    text = "states: a, b\nobservations x: continuous\nx ~ normal(0, if a then 1 else 2)\nminimize error(a)\n"
    spec = decidsl.loads(text + "subject to error(b) <= 70%\nsubject to d follows likelihoods")
    assert not spec.evaluate("if x >= 1 then b else a").kept
    assert spec.evaluate("if x >= 2.0001 or x < -2 then b else a").kept
    assert spec.evaluate(spec.solve().rule).kept
