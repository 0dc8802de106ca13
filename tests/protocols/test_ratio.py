"""How the likelihood ratio of a plan is shown."""

import re

import decidsl


def test_each_of_many_labels_multiplies_the_ratio():
    text = "states: ok, bad\nobservations: a, b, c\ncounts p(x | k) {\nk a b c\nok 6 4 0\nbad 1 2 1\n}\n"
    answer = " ".join(
        str(decidsl.loads(text + "repeat x 3 times\nminimize sum over k of error").solve()).split()
    )
    assert "multiplies it by about 0.41667 for a, 1.25 for b and infinity for c." in answer


def test_going_on_stands_between_the_decisions():
    text = "states: ok, bad\nobservations: 0, 1\nx ~ binomial(1, if bad then 0.6 else 0.1)\n"
    text += "repeat x up to 3 times\nminimize E(times(x) | ok)\nsubject to error <= 30% for all k"
    assert re.search("after +decide ok +go on +decide bad", str(decidsl.loads(text).solve()))
