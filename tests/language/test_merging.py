"""A task whose named axes are held as cells means what the task on their whole product means."""

import numpy as np
import pytest

from decidsl.base.diagnostics import SpecError
from decidsl.language import loading
from decidsl.language.compiler import Inputs, compile_rule
from decidsl.language.lower import merging
from decidsl.model.axes import BinLabels, bin_labels
from decidsl.model.rationals import Rationals
from decidsl.rules.score.cases import on_new_cases
from decidsl.solve.reductions.confidence.split import keyed_split
from tests.language.compiling import compiled, reported, task_of

AXES = """states: well, ill
observations a: bins distinct
observations site: north, south
observations b: bins 1..4, missing
observations c: 0..3
"""
GOALS = """subject to d has at most 2 cuts in c, a, b
table cost(c, b) {
  c "<1" "1..2" "2..3" "3..4" ">=4" missing
  0 1 2 3 4 5 6
  1 2 7 1 8 2 8
  2 3 1 4 1 5 9
  3 1 6 1 8 0 3
}
minimize error(well)
report error for all k
report error(ill and b >= 2) + error(ill and c = 1)
report P(decide ill and b = missing | well)
report E(if decide ill then c * cost else 1 | ill and site = north)
report P(decide ill | ill) * c for all c where c > 0
report P(decide well) for all k, site, b where b >= 3
report if c = 2 then E(c * cost | well) else P(decide ill and b < 2 | well) for all c
report P(c > 1 | ill and decide ill)
report least(error(ill) + 2 * error(well))
"""
WHOLE = 'samples p(a, site, b, c | k) from "cases"'
MODELS = {
    "given the state": WHOLE,
    "joint, in another order": 'samples p(c, k, b, site, a) from "cases"\nreport error',
    "by site": 'samples p(a, b, c | k, site) from "cases"\nsamples p(site | k) from "cases"',
    "weighted, with a filter": WHOLE + ' weight w missing "-" where a != 3 or c > 1',
    "in parts": """samples p(a, site, b, c | ill) from "cases" where k = ill
        samples p(c, b, a, site | well) from "cases" weight w where k = well""",
    "as parents": """samples p(a, b, c | k) from "cases"
        prior site: north (if b >= 2 then c + 1 else 2) / 5, south (if b >= 2 then 4 - c else 3) / 5""",
    "as parents in samples": 'samples p(a, b, c | k) from "cases"\nsamples p(site | c) from "cases"',
    "only some": 'samples p(a, site, b | k) from "cases"\nc ~ binomial(3, if ill then 0.6 else 0.3)',
}


def cases(seed, rows=150):
    chance = np.random.default_rng(seed)
    return {
        "k": chance.choice(["well", "ill"], rows),
        "a": chance.integers(0, 25, rows) / 2,
        "site": chance.choice(["north", "south"], rows),
        "b": chance.choice(["0.5", "1", "2.5", "3", "7", ""], rows),
        "c": chance.integers(0, 4, rows),
        "w": chance.integers(0, 5, rows) / 4,
    }


@pytest.fixture
def both(monkeypatch):
    """Compiles in full, and then with every product counted as large."""

    def twice(build):
        whole = build()
        with monkeypatch.context() as patch:
            patch.setattr(merging, "_FEW_POINTS", 0)
            patch.setattr(merging, "_SPARSE", 0)
            return whole, build()

    return twice


def places(whole, held):
    """For each point of the merged task, its number in the whole one."""
    index = np.unravel_index(np.arange(held.measures.points), held.measures.shape)
    at = {axis.name: own for axis, own in zip(held.observations, index, strict=True)}
    at |= {c.axis.name: c.positions[index[c.along]] for c in held.shape.axes if c.positions is not None}
    assert len(held.observations) < len(whole.observations)
    return np.ravel_multi_index([at[axis.name] for axis in whole.observations], whole.measures.shape)


def assert_alike(whole, held):
    where = places(whole, held)
    assert len(set(where)) == len(where)
    assert sorted(where[held.possible]) == np.flatnonzero(whole.possible).tolist()
    for seed in range(2):
        choice = np.random.default_rng(seed).integers(0, 2, whole.measures.points)
        assert reported(held, choice[where]) == reported(whole, choice)
    for mine, theirs in zip(held.limits + held.reports, whole.limits + whole.reports, strict=True):
        mine, theirs = (getattr(each, "quantity", each).proportion for each in (mine, theirs))
        assert (mine is None) == (theirs is None)
        if mine:
            assert mine.across == theirs.across
            assert rows(mine, where[mine.points]) == rows(theirs, theirs.points)


def rows(share, points):
    columns = points, share.cases, share.held_out, share.event, share.condition
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("model", MODELS)
def test_figures_are_those_of_the_whole_product(model, both):
    data = {"cases": cases(1)}
    whole, held = both(lambda: compiled(AXES + GOALS + MODELS[model], data=data))
    assert_alike(whole.task, held.task)
    where, rule = places(whole.task, held.task), "if a > 4.2 and (cost < 4 or north) then ill else well"
    assert (compile_rule(held, rule) == compile_rule(whole, rule)[where]).all()
    told, meant = held.task.provenance, whole.task.provenance
    assert [(axis.name, axis.labels) for axis in told.axes] == [
        (axis.name, axis.labels) for axis in meant.axes
    ]
    assert (told.missing_spellings, told.notes) == (meant.missing_spellings, meant.notes)
    if meant.cases_by_point is not None:
        assert (told.cases_by_point == meant.cases_by_point[where]).all()


def test_held_out_cases_have_cells_but_give_no_edges(both):
    text = AXES + GOALS.partition("report")[0] + WHOLE + "\nreport error for all k"
    text += "\nsubject to error(ill) <= 30% with confidence 90%"
    text += "\nsubject to error(well) <= 0.9 for all c with confidence 90%"
    data = {"cases": cases(2, 60)}
    for task in both(lambda: task_of(text, data=data)):
        held_out = keyed_split(task.provenance, 0).held_out
        whole, held = both(lambda held_out=held_out: task_of(text, data=data, held_out=held_out))
        assert_alike(whole, held)
        [kept_back] = held_out.values()
        assert held.shape.axes[1].axis.edges.fractions() == sorted(set(data["cases"]["a"][~kept_back]))[1:]
        assert (
            held.limits[0].quantity.sample_means.means[0].held_out.sum()
            == (kept_back & (data["cases"]["k"] == "ill")).sum()
        )


@pytest.mark.parametrize("more", ["", "\nreport P(decide ill and a >= 0.5 | ill)"])
@pytest.mark.parametrize("model", ["given the state", "in parts"])
def test_new_cases_have_cells_of_their_own(model, more, both, tmp_path):
    text, new = AXES + GOALS + MODELS[model] + more, cases(4)
    new["a"] = new["a"] + 0.25
    inputs = Inputs(tmp_path, data={"cases": cases(3)})
    whole, held = both(lambda: on_new_cases(lambda own: loading.load("s", text, own).compiled, inputs, new))
    assert_alike(whole.task, held.task)
    assert held.task.shape.axes[1].axis.least == (None if more else 0.25)


def test_an_order_goes_with_its_merged_axis(both):
    text = AXES + GOALS + WHOLE + "\nsubject to d increasing in a\nsubject to d decreasing in c"
    _, held = both(lambda: task_of(text, data={"cases": cases(1)}))
    assert [(cut.axis.name, cut.along, cut.direction) for cut in held.shape.axes] == [
        ("c", 0, -1),
        ("a", 0, 1),
        ("b", 0, 0),
    ]
    assert not held.order
    _, held = both(lambda: task_of(text + "\nsubject to d increasing in site", data={"cases": cases(1)}))
    assert (len(held.observations), len(held.order.trends)) == (4, 3)


def wide(columns, model):
    names = ", ".join(f"c{i}" for i in range(columns))
    chance = np.random.default_rng(0)
    data = {f"c{i}": chance.integers(0, 1000, 300) for i in range(columns)}
    data |= {"k": chance.choice(["well", "ill"], 300), "site": chance.integers(0, 2, 300)}
    text = "states: well, ill\n" + "".join(f"observations c{i}: bins distinct\n" for i in range(columns))
    text += f"minimize error(well)\nsubject to d has at most 2 cuts in {names}\n" + model.format(names)
    return task_of(text, data={"cases": data}), data


def test_thirty_columns_pass_the_limit_on_x():
    task, data = wide(30, 'samples p({} | k) from "cases"')
    [cells] = task.observations
    assert len(cells) == len(set(cells.labels)) == 300
    values = [np.unique(data[cut.axis.name])[cut.positions] for cut in task.shape.axes]
    assert list(zip(*values, strict=True)) == sorted(zip(*(data[f"c{i}"] for i in range(30)), strict=True))
    assert cells.labels[7] == f"({', '.join(cut.axis.labels[cut.positions[7]] for cut in task.shape.axes)})"
    assert (cells.find(cells.labels[7]), cells.missing) == (7, None)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            'observations site\nsamples p({}, site | k) from "cases"\nsubject to d increasing in site',
            r"9:28: .* an order along `site` needs every cell",
        ),
        (
            "".join(f'samples p(c{i} | k) from "cases"\n' for i in range(3)),
            r"6:1: .* no `samples` counts `c0`, `c1` and `c2` together",
        ),
    ],
)
def test_what_cannot_be_merged_says_why(model, message):
    with pytest.raises(SpecError, match=message):
        wide(3, model)


@pytest.mark.parametrize("count", [0, 1, 3, 1500])
@pytest.mark.parametrize("missing", [False, True])
def test_bins_spelt_one_at_a_time_are_those_spelt_together(count, missing):
    edges = Rationals(np.arange(count) * 5 - 7, 6 if count == 3 else 4)
    labels, meant = BinLabels(edges, missing=missing), bin_labels(edges) + ("missing",) * missing
    for position in {0, 1, 2, count - 1, count, count + 1} & set(range(len(meant))):
        assert (labels[position], labels.find(meant[position])) == (meant[position], position)
        assert labels[position : position + 2] == meant[position : position + 2]
    assert [labels.find(text) for text in ("low", "0.75", ">=0.75", "0.75..3")] == [None] * 4
    assert (labels[-1], labels[5:5], labels) == (meant[-1], (), meant)
