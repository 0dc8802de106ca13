"""Rules and sweeps as frames, and pictures on a user's own axes."""

import io
import math
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import decidsl

SPECS = Path(__file__).parents[2] / "specs"
CASES = {
    "k": ["well", "well", "ill", "ill"] * 2 + ["ill"],
    "x": [1, 3, 2, 4, 11, 13, 12, 14, None],
    "site": ["$a$"] * 4 + ["b"] * 5,
}
BY_SITE = """states: well, ill
observations x: bins distinct, missing
observations site
samples p(x, site | k) from "c"
param most = 0
minimize error(well)
subject to error(ill) <= most for all site
subject to d increasing in x
"""


def test_a_rule_has_a_row_for_each_box_of_each_group():
    frame = decidsl.loads(BY_SITE, data={"c": CASES}).solve().rule.to_frame()
    assert list(frame.columns) == ["site", "x_from", "x_below", "decision"]
    assert frame.dropna().to_numpy().tolist() == [
        ["$a$", -math.inf, 2, "well"],
        ["$a$", 2, math.inf, "ill"],
        ["b", -math.inf, 12, "well"],
        ["b", 12, math.inf, "ill"],
    ]
    assert frame[frame.x_from.isna()][["site", "decision"]].to_numpy().tolist() == [["b", "ill"]]


def test_a_random_choice_has_its_probabilities():
    solution = decidsl.load(SPECS / "neyman_pearson.dec", params={"eps": "25%"}).solve(randomized=True)
    frame = solution.rule.to_frame()
    assert frame[frame.decision.isna()].iloc[0].dropna().tolist() == ["light", 0.1, 0.9]


def test_a_sweep_has_its_cut_offs_as_numbers():
    frame = decidsl.loads(BY_SITE, data={"c": CASES}).sweep({"most": [0, 0.5]}).to_frame()
    columns = ["most", "objective", "x cut-off for site = $a$", "x cut-off for b"]
    assert frame[columns].to_numpy().tolist() == [[0, 0.5, 2, 12], [0.5, 0, 4, 14]]


@pytest.mark.parametrize(
    "name",
    ["neyman_pearson", "wald", "linnik_fixed_state", "wald_continuous", "two_stage_trial", "breast_cancer"],
)
def test_a_picture_keeps_to_the_room_of_the_given_axes(name):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert decidsl.load(SPECS / f"{name}.dec").solve().plot(right) is right
    figure.savefig(io.BytesIO())
    assert right.has_data() and not left.has_data() and not figure.legends
    assert all(axes.get_position().x0 > 0.5 for axes in figure.axes if axes is not left)


def test_a_sweep_draws_its_objective_on_new_axes():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    axes = decidsl.loads(BY_SITE, data={"c": CASES}).sweep({"most": [0, 0.5]}).plot()
    assert axes.lines[0].get_xydata().tolist() == [[0, 0.5], [0.5, 0]] and axes.get_xlabel() == "most"
    pyplot.close(axes.figure)
