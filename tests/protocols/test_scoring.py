"""A plan from outside is scored exactly, or refused. The expected figures are sums of binomial terms."""

from fractions import Fraction
from math import comb
from pathlib import Path

import pytest

import decidsl
from decidsl import SpecError
from decidsl.model.answer import Answer
from decidsl.rules.score.evaluation import evaluate

ROOT = Path(__file__).parents[2]
TRIAL = (ROOT / "specs/two_stage_trial.dec").read_text(encoding="utf-8")
TWO = "up to 29 times in 2 batches"
SIMON = "after,response,decision\n10,<=1,drop\n29,<=5,drop\n29,>5,pursue\n"
LOW = Fraction(1, 10)


def chance(n, counts):
    return sum(comb(n, k) * LOW**k * (1 - LOW) ** (n - k) for k in counts)


@pytest.fixture
def score(tmp_path):
    """With no search for the optimum."""

    def score(table, form=TWO, text=TRIAL):
        if isinstance(table, str):
            (tmp_path / "plan.csv").write_text(table, encoding="utf-8")
        compiled = decidsl.loads(text.replace(TWO, form))._loaded.compiled
        rule = tmp_path / "plan.csv" if isinstance(table, str) else table
        return evaluate(compiled, rule, *[lambda _: Answer("unknown")] * 2, on_new_cases=False)

    return score


@pytest.mark.parametrize("form", [TWO, "in batches of 10, 19", "up to 30 times", "in batches of 5, 5, 9, 10"])
@pytest.mark.parametrize(
    "table",
    [
        SIMON,
        "N;Response;Decision\n0;;observe 10\n10;0..1;Drop\n10;≥2;observe 19 more\n"
        "29;<6;decide drop\n29;>=6;pursue\n",
        "n,response = 0,decision,note\n1.0E+01,>=9,drop,futile\n10,<9,continue,\n"
        "29,>=24,drop,\n29,<24,pursue,\n",
    ],
)
def test_simons_design(score, table, form):
    found = score(table, form)
    assert found.objective == 29 - 19 * chance(10, [0, 1]) and found.kept


def test_a_table_may_go_by_the_first_batch_and_draw_lots(score):
    rows = "after,batch 1,response,decision\n11,,<=1,drop\n11,,>=4,pursue\n22,2,<=4,drop\n22,2,>4,pursue\n"
    found = score(rows + "28,3,<=5,drop\n28,3,>5,pursue\n")
    assert found.objective == 11 + 11 * chance(11, [2]) + 17 * chance(11, [3])
    rows = "after,response,decision,chance\n10,<=1,drop,1/3\n10,<=1,go on,2/3\n29,any,drop,\n"
    assert score(rows, text=TRIAL.rpartition("subject to")[0]).objective == 29 - 19 * chance(10, [0, 1]) / 3


def test_a_plan_against_the_order_is_not_kept(score):
    assert score(SIMON.replace("10,<=1", "10,1")).breaches and score(SIMON + "10,3,pursue\n").breaches


def test_a_saved_plan_is_scored_in_any_space_that_holds_it(score):
    text = (ROOT / "specs/double_sampling.dec").read_text(encoding="utf-8")
    saved, form = ROOT / "tests/frozen/rule-2-batches.json", "in batches of first, second"
    rate = Fraction(1, 20)
    expected = 40 + 50 * sum(comb(40, k) * rate**k * (1 - rate) ** (40 - k) for k in range(2, 6))
    for other in form, "up to 90 times", "in batches of 20, 20, 50":
        assert score(saved, text=text.replace(form, other)).objective == expected
    with pytest.raises(
        SpecError, match="observes `defect` 40 more when nothing has been observed, which the spec"
    ):
        score(saved, text=text.replace(form, "in batches of 45, 45"))
    with pytest.raises(SpecError, match="remembers its batches"):
        score(ROOT / "tests/frozen/rule-2-remembered.json", "up to 29 times")
    with pytest.raises(SpecError, match="this is a plan"):
        decidsl.load(ROOT / "specs/neyman_pearson.dec").evaluate(saved)


def test_a_cascade_as_a_table(score):
    text = (ROOT / "specs/cascade.dec").read_text(encoding="utf-8")
    rows = "blood,scan,decision\n,,observe blood\nlow,,healthy\nhigh,,ill\nraised,,observe scan\n"
    assert score(rows + "any,clear,healthy\nany,shadow,ill\n", text=text).objective == 1 + 8 * Fraction(1, 5)
    with pytest.raises(SpecError, match="what to do when blood is raised, and scan is clear"):
        score(rows, text=text)
    with pytest.raises(
        SpecError, match="observes `biopsy` when blood is raised, which the spec does not allow"
    ):
        score(rows.replace("observe scan", "observe biopsy"), text=text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("29,>5", "29,>6", "does not say what to do when response is 1 in 2 of 10, then 4 of 19"),
        ("29,>5", "29,>4", "4:1: error: row 3 already says what to do"),
        ("29,", "30,", "3:1: error: the spec does not let a plan look after 30 draws"),
        ("<=1", "1.5", "2:2: error: `1.5` is not a count"),
        ("<=1", "3-5", "2:2: error: `3-5` is not a count"),
        ("<=1,drop", "<=1,dorp", "2:3: error: `dorp` is not a label"),
        ("<=1,drop", "<=1,observe rate", "2:3: error: `observe rate` does not say what"),
        ("response", "responses", "1:2: error: `responses` is not a column"),
        ("after", "stage", "there is no column `after`"),
        (
            "10,<=1,drop",
            "10,<=1,drop\n20,<=2,drop",
            "observes `response` 9 more when response is 1 in 2 of 10, then",
        ),
    ],
)
def test_a_faulty_table_is_refused(score, old, new, message):
    with pytest.raises(SpecError, match=message):
        score(SIMON.replace(old, new))
