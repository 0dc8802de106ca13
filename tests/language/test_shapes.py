"""The lines that give a rule its shape."""

import pytest

import decidsl
from decidsl.language.compiler import with_lots
from decidsl.model.spaces import FollowsLikelihoods
from tests.language.compiling import compiled, task_of

FAMILIES = """states: 1, 2
observations u: 0..2
observations v: 0..3
u ~ binomial(2, k / 3)
v ~ binomial(3, k / 3)
minimize max over k of error
"""


def test_cuts_name_their_axes():
    shape = task_of(FAMILIES + "param cuts = 2\nsubject to d has at most cuts + 1 cuts in v, u").shape
    assert shape.most == 3
    assert [(cut.axis.name, cut.along, cut.positions) for cut in shape.axes] == [
        ("v", 1, None),
        ("u", 0, None),
    ]


def test_lots_leave_out_the_likelihoods_and_refuse_cuts():
    spec = compiled(FAMILIES + "subject to d follows likelihoods")
    assert isinstance(spec.task.shape, FollowsLikelihoods)
    for drawn in with_lots(spec), compiled(FAMILIES + "subject to d follows likelihoods", randomized=True):
        assert (drawn.task.shape, drawn.task.randomized) == (None, True)
        assert [warning.line for warning in drawn.warnings] == [7]
    with pytest.raises(decidsl.SpecError, match=r"7:1: error: .* cannot be `randomized`"):
        decidsl.loads(FAMILIES + "subject to d has at most 1 cut in u").solve(randomized=True)


@pytest.mark.parametrize("word", ["has", "follows", "at", "most", "cut", "cuts", "likelihoods"])
def test_the_words_of_a_shape_are_still_names(word):
    text = f"""param {word} = 0.5
    states: a, b
    observations: 0..1
    prior: a {word}, b {word}
    x ~ binomial(1, if a then {word} else 0.1)
    minimize error
    subject to {word} * error(a) <= {word}"""
    assert task_of(text).limits[0].bound.constant == 0.5
