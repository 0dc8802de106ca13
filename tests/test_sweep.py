"""Sweeps, against brute force and binomial tails."""

import csv
import itertools
import json
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from scipy.stats import binom

import decidsl
from decidsl.api import pipeline, studies
from decidsl.apps.cli.commands import decidsl as commands
from decidsl.apps.cli.terminal import status_of
from decidsl.model.answer import Answer
from decidsl.solve.settings import Settings

pytestmark = pytest.mark.filterwarnings("error")
SPECS = Path(__file__).parents[1] / "specs"
PLAN, NP = SPECS / "sampling_plan.dec", SPECS / "neyman_pearson.dec"
MALE, FEMALE = (2, 8, 70, 20), (30, 50, 15, 5)  # in hundredths


def acceptance_number(n):
    """The least that meets both risks, which is also the best for the consumer."""
    return next(
        (c for c in range(n) if binom.sf(c, n, 0.05) <= 0.05 and binom.cdf(c, n, 0.15) <= 0.075), None
    )


def texts(path):
    return {text.text for text in ElementTree.parse(path).iterfind(".//{*}text")}


def test_the_smallest_sample_is_one_command(capsys):
    assert status_of(commands, ["sweep", str(PLAN), "n=74..200", "--first"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[-1] == "The first point with a strategy is n = 80: accept if defects <= 7, else reject."
    assert [line.split()[:2] for line in lines[6:8]] == [["79", "infeasible"], ["80", "optimal"]]
    assert len(lines) == 11


def test_each_size_has_its_own_plan():
    for row in decidsl.load(PLAN).sweep({"n": "78..89"}).rows:
        n, c = row["n"], acceptance_number(row["n"])
        if c is None:
            assert list(row.values()) == [n, "infeasible", *[None] * 6]
        else:
            assert row["rule"] == f"accept if defects <= {c}, else reject"
            assert (row["producer"], row["objective"]) == pytest.approx(
                (binom.sf(c, n, 0.05), binom.cdf(c, n, 0.15))
            )


def test_the_objective_is_the_best_of_all_partitions():
    rows = decidsl.load(NP).sweep({"eps": "0.05..0.55 step 0.1"}).rows
    errors = [
        (sum(itertools.compress(MALE, female)), 100 - sum(itertools.compress(FEMALE, female)))
        for female in itertools.product([0, 1], repeat=4)
    ]
    best = [min(a for a, b in errors if b <= eps) / 100 for eps in range(5, 56, 10)]
    assert [row["objective"] for row in rows] == best


def test_a_price_is_the_slope_of_the_randomized_optimum():
    a, b = decidsl.load(NP).sweep({"eps": ["30%", 0.31]}, randomized=True).rows
    assert a["overlooked price"] == pytest.approx((a["objective"] - b["objective"]) / 0.01)


def test_limits_may_come_and_go_with_a_size():
    spec = decidsl.loads(
        "param n = 2\nstates k: 1..n\nobservations x: 0..3\nx ~ binomial(3, k / (n + 1))\n"
        "minimize max over k of error\nreport low: P(decide 1 | k = 1)\n"
        "subject to wrong: error <= 1 for all k"
    )
    frame = pd.DataFrame(spec.sweep({"n": [2, 3]}).rows)
    limits = [f"wrong for k = {k}{price}" for k in (1, 2, 3) for price in ("", " price")]
    assert set(frame) == {"n", "status", "objective", *limits, "wrong price", "low", "rule"}
    assert [name for name in frame if name in limits] == limits and list(frame)[-2:] == ["low", "rule"]
    assert frame["wrong for k = 3"].isna().tolist() == [True, False]
    assert (frame["n"].dtype, frame["low"].dtype) == ("int64", "float64")


def test_names_never_collide():
    text = NP.read_text(encoding="utf-8").replace("eps", "status").replace("overlooked", "objective")
    text += "subject to error(male) <= 0.9\nsubject to error(male) >= 0.01\nthen maximize error(female)"
    (row,) = decidsl.loads(text).sweep({"status": [0.2]}).rows
    assert (row["status"], row["status (2)"]) == ("optimal", 0.2)
    assert (row["objective"], row["objective (2)"], row["then error(female)"]) == (0.1, 0.2, 0.2)
    assert row["error(male)"] == row["error(male) (2)"] == 0.1


def test_json_is_that_of_solve_with_the_parameters(capsys):
    assert status_of(commands, ["sweep", str(NP), "eps=0.2, 1", "--json"]) == 0
    points = json.loads(capsys.readouterr().out)
    alone = decidsl.load(NP, {"eps": 0.2}).solve().to_dict()
    del alone["strategy"]
    assert points[0] == {"params": {"eps": 0.2}, **alone}
    assert points[1]["params"] == {"eps": 1}


def test_text_stays_text(tmp_path):
    text = PLAN.read_text(encoding="utf-8").replace("decisions: accept", 'decisions: "=é<b>\x1b"')
    text = text.replace("decide accept", 'decide "=é<b>\x1b"') + "report -P(decide reject | rate = 0.05)"
    sweep = decidsl.loads(text).sweep({"n": [79, 80]})
    sweep.save(tmp_path / "a.csv")
    header, none, plan = csv.reader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (header[-2], none[2], plan[-1][:3]) == ("'-P(decide reject | rate = 0.05)", "", "'=é")
    assert float(plan[-2]) == pytest.approx(-binom.sf(7, 80, 0.05))  # a number keeps its sign
    assert "\x1b" not in str(sweep)
    assert "=é&lt;b&gt;" in sweep._repr_html_()
    assert "<b>" not in sweep._repr_html_()


def test_two_parameters_draw_a_line_for_each_of_the_second(tmp_path):
    text = PLAN.read_text(encoding="utf-8").replace("7.5%", "_risk") + "param _risk = 0.1"
    sweep = decidsl.loads(text).sweep({"n": [79, 80], "_risk": [0.075, 0.1]})
    assert [(row["n"], row["_risk"]) for row in sweep.rows] == [
        (79, 0.075),
        (79, 0.1),
        (80, 0.075),
        (80, 0.1),
    ]
    sweep.save_plot(tmp_path / "a.SVG")
    assert {"n", "_risk = 0.075", "_risk = 0.1", "infeasible", "consumer price"} <= texts(tmp_path / "a.SVG")


def test_a_sweep_with_no_strategy_says_so_and_still_draws(tmp_path, capsys):
    assert (
        status_of(commands, ["sweep", str(PLAN), "n=5,6", "--first", "--plot", str(tmp_path / "a.svg")]) == 1
    )
    assert capsys.readouterr().out.endswith("\nNo point has a strategy.\n")
    assert "infeasible" in texts(tmp_path / "a.svg")


def test_progress_and_a_point_that_ran_out_of_time(monkeypatch):
    def solve(task, settings, real=pipeline.solve_task):
        return real(task, settings) if task.provenance.params["n"] == 80 else (task, Answer("unknown"))

    monkeypatch.setattr(pipeline, "solve_task", solve)
    news, values = [], {"n": [Fraction(79), Fraction(80), Fraction(81)]}
    sweep = decidsl.Sweep(
        studies.sweep(decidsl.load(PLAN)._loaded, values, True, Settings(watcher=news.append), 0)
    )
    assert news == ["1 of 3: n = 79", "2 of 3: n = 80"]
    assert str(sweep).endswith("At 1 earlier point time ran out, so a strategy may exist there.")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "no parameter"),
        ({"n": []}, "no values for `n`"),
        ({"n": "1..1000", "m": "1..1000"}, "too many points in a sweep: 1,000,000"),
        ({"n": [80.5, 81.5]}, r"sampling_plan.dec:\d+:\d+: error: at n = 80.5: "),
        ({"m": [1]}, "`m`"),
    ],
)
def test_bad_values(values, message):
    with pytest.raises(decidsl.SpecError, match=message):
        decidsl.load(PLAN).sweep(values)


def test_a_plot_of_an_unknown_kind_is_refused_before_solving(tmp_path, capsys):
    assert status_of(commands, ["sweep", str(PLAN), "n=80", "--plot", str(tmp_path / "a.gif")]) == 2
    out, err = capsys.readouterr()
    assert (out, list(tmp_path.iterdir())) == ("", [])
    assert "a.gif:1:1: error: " in err
    assert ".png, .svg or .pdf" in err


def test_a_constant_rule_is_one_word_beside_missing_values():
    text = 'states: a, b\nobservations: bins 1, missing\nsamples p(x | k) from "c"\nparam most = 1\n'
    cases = pd.DataFrame({"k": list("aaabbb"), "x": [0, 2, None] * 2})
    spec = decidsl.loads(text + "minimize error(b)\nsubject to error(a) <= most", data={"c": cases})
    assert "always b" in str(spec.sweep({"most": [1]}))


WEIGHTED = """states: a, b
observations: 0..n
param n = -1
param w = 0
x ~ binomial(n, if a then 0.2 else 0.6)
minimize w * error(a)
subject to missed: w * error(b) <= 0.2
"""


def test_unused_defaults_and_constant_goals_lose_no_row(tmp_path, capsys):
    (path := tmp_path / "s.dec").write_text(WEIGHTED)
    assert status_of(commands, ["sweep", str(path), "n=2", "w=0..1", "-o", str(tmp_path / "o.csv")]) == 0
    rows = pd.read_csv(tmp_path / "o.csv")
    assert rows["objective"].tolist() == pytest.approx([0, binom.sf(0, 2, 0.2)])
    assert rows["missed"].tolist() == pytest.approx([0, binom.pmf(0, 2, 0.6)])


def test_an_error_at_one_point_leaves_the_others(tmp_path, capsys):
    (path := tmp_path / "s.dec").write_text(WEIGHTED)
    arguments = ["sweep", str(path), "n=-1, 2", "--set", "w=1", "--json", "--plot", str(tmp_path / "p.svg")]
    assert status_of(commands, arguments) == 2
    out, err = capsys.readouterr()
    assert [point["status"] for point in json.loads(out)] == ["error", "optimal"]
    assert "error: at n = -1: " in err and "objective: w * error(a)" in texts(tmp_path / "p.svg")
