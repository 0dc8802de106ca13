"""The pictures show what is true of the strategy, and keep users' text as text."""

import io
import itertools
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.path import Path as Outline
from scipy.stats import binom

import decidsl
from decidsl.model.axes import Axis
from decidsl.model.strategy import Strategy
from decidsl.present.plots import cones, distributions, partition, tradeoff, worst
from decidsl.present.plots.gallery import pictures
from decidsl.present.plots.palette import Palette

pytestmark = pytest.mark.filterwarnings("error")
SPECS = Path(__file__).parents[2] / "specs"
MALE, FEMALE = np.array([0.02, 0.08, 0.7, 0.2]), np.array([0.3, 0.5, 0.15, 0.05])
ODD = """
states: "_a", "$x$"
observations "<b>" as _seen: "$\\frac$", "<b>&", "体重", "bell\x07"
table p(_seen | k) {
  k      "$\\frac$"  "<b>&"  "体重"  "bell\x07"
  "_a"   0.02  0.08  0.7   0.2
  "$x$"  0.3   0.5   0.15  0.05
}
minimize max over k of error
"""


def solved(name, **options):
    return decidsl.load(SPECS / f"{name}.dec").solve(**options)


def gallery(solution):
    return pictures(solution._task, solution._answer, solution._explanation)


def texts(picture):
    return {text.text for text in ElementTree.fromstring(picture.encoded("svg")).iterfind(".//{*}text")}


@pytest.mark.parametrize(
    ("name", "last_words"),
    [
        ("np_height_weight", "map plane errors"),
        ("minimax", "regions plane errors case"),
        ("wald_three_states", "regions simplex case"),
        ("linnik_random_state", "regions case"),
        ("sampling_plan", "regions errors"),  # a cut-off is not a rule of cones
        ("two_sample_test", "map range"),
    ],
)
def test_the_pictures_fit_the_shape_of_the_task(name, last_words):
    assert [picture.title.split()[-1] for picture in gallery(solved(name))] == last_words.split()


def test_a_lot_divides_its_bar():
    # Both errors are 0.18 when heavy is called female with chance 0.4.
    strategy = solved("minimax", randomized=True)._answer.strategy
    expected = [[0, 0.02], [0, 0.08], [0.7, 0], [0.12, 0.08]]
    assert distributions.masses(strategy, np.arange(5), MALE) == pytest.approx(np.array(expected))


def test_the_map_gives_each_cell_its_chances():
    lot = (Fraction(1, 4), Fraction(3, 4))
    boxes = partition.regions(Strategy(2, np.array([0, 0, 1, 2, 2, 0]), (lot,)), 2, 3)
    assert boxes[0].tolist() == [[0, 2, 0, 1], [0, 0.25, 1, 2], [1, 1.25, 1, 2], [2, 3, 1, 2]]
    assert boxes[1].tolist() == [[2, 3, 0, 1], [0.25, 1, 1, 2], [1.25, 2, 1, 2]]


def test_no_partition_lies_below_the_curve_and_each_corner_is_one():
    task, errors = solved("neyman_pearson")._task, (tradeoff.Error(0, 1), tradeoff.Error(1, 0))
    corners = tradeoff.curve(task, errors, tradeoff.by_ratio(task, errors))
    choices = np.array(list(itertools.product([0, 1], repeat=4)))
    every = np.stack([choices @ MALE, (1 - choices) @ FEMALE], axis=1)
    assert (every[:, 1] >= np.interp(every[:, 0], *corners.T) - 1e-12).all()
    assert all(np.isclose(every, corner).all(axis=1).any() for corner in corners)


def test_the_cut_offs_have_binomial_tails_however_small():
    task, errors = solved("sampling_plan")._task, (tradeoff.Error(0, 1), tradeoff.Error(1, 0))
    accepted = np.arange(80, -2, -1)
    expected = np.stack([binom.sf(accepted, 80, 0.05), binom.cdf(accepted, 80, 0.15)], axis=1)
    found = tradeoff.curve(task, errors, tradeoff.by_cut_off(task, errors))
    assert found == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("name", ["np_height_weight", "bayes_loss", "wald_three_states"])
def test_each_mark_is_in_its_cone_unless_it_is_an_exception(name):
    solution = solved(name)
    task, rule, choice = solution._task, solution._explanation.rule, solution._answer.strategy.choice
    shown = list(range(len(task.measures)))
    frame = np.eye(3) if len(shown) == 3 else np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    # Leaving out the third share maps the simplex onto a triangle in the plane.
    outlines = {d: Outline(corners[:, :2]) for d, corners in cones.polygons(rule.form, shown, frame)}
    table = task.measures.floats.T + 1e-9
    places = (table / table.sum(axis=1, keepdims=True))[:, :2] if len(shown) == 3 else table
    outside = {
        x for x, d in enumerate(choice) if d not in outlines or not outlines[d].contains_point(places[x])
    }
    assert outside - set(rule.ties) == set(rule.exceptions)
    assert len(outside) < len(choice) / 2


def test_the_worst_of_a_minimum_is_the_least():
    solution = decidsl.load(SPECS.parent / "tests/cases/two_sample_grid.dec").solve()
    (_, powers), (_, sizes) = worst.families(solution._task, solution._answer.rates)
    better = [tuple(map(int, cures)) for cures in solution.partition["better"]]

    def power(control, treated):
        return sum(binom.pmf(a, 6, control) * binom.pmf(b, 6, treated) for a, b in better)

    effects = [(a / 10, b / 10) for a in (1, 2, 3) for b in range(a + 6, 10)]
    assert [bar.value for bar in powers] == pytest.approx([power(*pair) for pair in effects])
    assert max(powers, key=lambda bar: bar.harm).value == min(bar.value for bar in powers)
    assert max(sizes, key=lambda bar: bar.harm).value == pytest.approx(power(0.5, 0.5))


def test_labels_stay_text():
    drawn = gallery(decidsl.loads(ODD).solve())
    seen = set().union(*map(texts, drawn))
    assert {"$\\frac$", "<b>&", "体重", "bell\\x07", "decide _a", "decide $x$", "k = _a", "_seen"} <= seen
    assert imread(io.BytesIO(drawn[0].encoded("png"))).std() > 0  # and no warning of a missing glyph


@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_the_bytes_do_not_depend_on_the_run_or_the_users_style(ending, monkeypatch):
    picture = gallery(solved("np_height_weight"))[0]
    first = picture.encoded(ending)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    with matplotlib.rc_context({"font.size": 30, "figure.facecolor": "black"}):
        assert picture.encoded(ending) == first
        assert matplotlib.rcParams["font.size"] == 30


@pytest.mark.parametrize("count", [2, 3, 4, 8])
def test_fills_differ_in_grey(count):
    palette = Palette(Axis("d", "decisions", "d", tuple(map(str, range(count)))))
    greys = [np.dot(palette.colour(d)[:3], [0.299, 0.587, 0.114]) for d in range(count)]
    for a, b in itertools.combinations(range(count), 2):
        assert greys[a] - greys[b] > 0.12 or palette.hatch(a) != palette.hatch(b)


@pytest.mark.parametrize(
    "observations",
    [
        "observations x: bins -5..5 step 0.002\nx ~ normal(k, 1)",
        "observations x: bins -4..4 step 0.02\nobservations y: bins -4..4 step 0.02\n"
        "x ~ normal(k, 1)\ny ~ normal(0, 1 + k)",
    ],
)
def test_a_large_task_has_small_pictures(observations):
    solution = decidsl.loads(f"states k: 0, 1\n{observations}\nprior: 0 0.5, 1 0.5\nminimize error").solve()
    sizes = [len(picture.encoded("svg")) for picture in gallery(solution)]
    assert len(sizes) == 3
    assert max(sizes) < 150_000


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never():
    script = """
import sys, decidsl.api.sweep, decidsl.present.report
print("matplotlib" in sys.modules)
from decidsl.present.plots import canvas, curves, gallery
canvas.Picture("", "", (1, 1), lambda figure: figure.subplots()).encoded("png")
print("matplotlib.pyplot" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "False"]
