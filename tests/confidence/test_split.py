"""The coins that hold cases out, at the default seed. The cases are made up."""

import numpy as np
import pytest
from scipy import stats

import decidsl
from decidsl.solve.reductions.confidence.split import keyed_split
from tests.language.compiling import split_task, task_of

LIMIT = "minimize error(well)\nsubject to error(ill) <= 10% with confidence 95%\n"
ROWS = 'states: well, ill\nobservations x: bins distinct\nsamples p(x | k) from "c"\n' + LIMIT


def held_out(text, **inputs):
    return list(keyed_split(task_of(text, **inputs).provenance, 0).held_out.values())


def test_the_promise_holds_for_counts_at_the_default_seed():
    """The test of `neg: well, pos: ill`, which misses 10.1%, may pass for at most 5% of samples."""
    rng, passed, samples = np.random.default_rng(0), 0, 400
    for missed, alarms in rng.binomial(300, (0.101, 0.35), (samples, 2)):
        table = f"k neg pos\nwell {300 - alarms} {alarms}\nill {missed} {300 - missed}\n"
        [held] = held_out(
            f"states: well, ill\nobservations: neg, pos\ncounts p(x | k) {{\n{table}}}\n{LIMIT}"
        )
        faults, kept = held[1].ravel()
        passed += stats.binom.cdf(faults, faults + kept, 0.1) <= 0.05
    assert 0 < passed <= 0.05 * samples


def test_the_coins_are_not_the_stream_that_simulates_the_cases():
    x = np.random.default_rng(0).random(2000)
    [held] = held_out(ROWS, data={"c": {"x": x, "k": ["well", "ill"] * 1000}})
    assert stats.ks_2samp(x[held], x[~held]).pvalue > 0.01
    assert stats.binomtest(int(held.sum()), len(x)).pvalue > 0.01


@pytest.mark.parametrize(
    "extra", ["", 'states site\ndecisions: well, ill\nsamples p(site) from "c" weight w\n']
)
def test_the_order_and_the_spelling_of_the_rows_do_not_matter(extra):
    rng = np.random.default_rng(1)
    rows = {"x": rng.integers(30, size=400), "k": rng.choice(["well", "ill"], 400)}
    rows |= {"site": rng.choice(["n", "s"], 400), "w": rng.integers(1, 4, 400)}
    order = rng.permutation(400)
    other = {name: column[order] for name, column in rows.items()}
    other |= {"x": [f"{x}.0" for x in other["x"]], "k": np.char.upper(other["k"]), "note": np.arange(400)}
    text = (
        ROWS.replace("error(well)", "P(decide ill | well)").replace("error(ill)", "P(decide well | ill)")
        + extra
    )
    first, second = (split_task(text, 0, data={"c": own}).measures for own in (rows, other))
    assert first.totals.tolist() == second.totals.tolist() and (first.floats == second.floats).all()
    assert split_task(text, 1, data={"c": rows}).measures.totals.tolist() != first.totals.tolist()


def test_a_row_that_is_counted_twice_is_on_one_side():
    rng = np.random.default_rng(2)
    rows = {
        "x": rng.integers(9, size=300),
        "k": rng.choice(["well", "ill"], 300),
        "age": rng.integers(9, size=300),
    }
    first, second = held_out(ROWS + 'samples p(k) from "c" where age > 3', data={"c": rows})
    assert (first == second).all() and 100 < first.sum() < 200


def test_comments_and_the_order_of_lines_do_not_matter():
    parts = ["counts p(x | well) {\na b\n700 300\n}", "counts p(x | ill) {\na b\n30 970\n}"]
    first, second = (
        decidsl.loads("\n".join(["states: well, ill\nobservations: a, b", *lines, LIMIT])).solve()
        for lines in (parts, ["# a comment", *parts[::-1]])
    )
    assert first.objective == second.objective < 0.4
