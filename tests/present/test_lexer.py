"""The Pygments lexer, against the grammar and the shipped specs."""

import random
import re
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Number, String

from decidsl.present import lexer

ROOT = Path(__file__).parents[2]
SPECS = sorted([*ROOT.glob("specs/*.dec"), *ROOT.glob("tests/cases/*.dec")])
EVERY_KEYWORD = """states "a" as b: bins 1..2 step 1
interventions
observations
decisions
  table p(x) from "f"
counts p(x) { }
samples p(x) from "f" sheet "s" columns c values v weight w missing "?" where not a and b or x in {c}
prior: a 1
param a = 1
let a = if decide a then 1 else 2
minimize max over k of a
then maximize a
subject to a <= 1 for all k with confidence 1
subject to d increasing in x
subject to d decreasing in x
subject to d follows likelihoods
subject to d has at most 1 cut in x
subject to d has at most 2 cuts in x
report a
randomized
otherwise decide a
never decide a
always decide a
interventions z: around p(x) by shift(1)
repeat x 1 time
repeat x up to 2 times in 1 fixed batch
repeat x in batches of 1, 2
optional x after y
states: 0..1 continuous
"""


def tokens(text, kind):
    return [value for found, value in lexer.DecLexer().get_tokens(text) if found in kind]


@pytest.mark.parametrize("path", SPECS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_spec_is_kept_whole_and_has_no_error(path):
    text = path.read_text(encoding="utf-8")
    assert "".join(value for _, value in lexer.DecLexer().get_tokens(text)) == text
    assert not tokens(text, Error)


def test_a_stray_sign_is_an_error_outside_tables_only():
    assert tokens("table p(x | k) {\n  k a@b\n}\nminimize error $", Error) == ["$"]


def test_the_keywords_are_those_of_the_grammar():
    grammar = (ROOT / "grammar/decidsl.lark").read_text(encoding="utf-8")
    lines = [line for line in grammar.splitlines() if re.match(r'\w+\.2: .*" *\)? _END', line)]
    assert set(tokens(EVERY_KEYWORD, Keyword)) == {
        word for line in lines for word in re.findall(r'"(\w+)"', line)
    }


def test_any_text_is_kept():
    chance = random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices([*EVERY_KEYWORD.split(" "), *'(){}"# \n\r\0€\u2028', ") {"], k=25))
        found = list(lexer.DecLexer().get_tokens_unprocessed(text))
        assert "".join(value for *_, value in found) == text
        assert all(text.startswith(value, start) for start, _, value in found)


def test_a_broken_line_does_not_spoil_the_next():
    text = "minimize P(decide a\ntable p(x) {\n a in\nreport ? error for all k"
    assert " ".join(tokens(text, Keyword)) == "minimize decide table report for all"


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("observations weight: lean, missing", "observations"),
        (
            'samples p(weight | k) from "a" weight weight missing "?" where weight > 1',
            "samples from weight missing where",
        ),
        ("table p(x | k) {\n  k  in  or\n  states 1 0\n}\nrandomized", "table randomized"),
        ("counts ~ poisson(rate)", ""),
        ("then minimize max over k of error", "then minimize over of"),
        ("subject to informal: error <= 1% for all k", "subject to for all"),
    ],
)
def test_a_word_is_a_keyword_only_in_its_place(text, keywords):
    assert tokens(text, Keyword) == keywords.split()


def test_numbers_texts_and_comments():
    text = 'observations "a # b" as x: 0..1.5 step 50 ppm, 1e-3, 5% # "c"'
    assert tokens(text, Number) == ["0", "1.5", "50 ppm", "1e-3", "5%"]
    assert (tokens(text, String), tokens(text, Comment)) == (['"a # b"'], ['# "c"'])


def test_pygments_finds_it():
    assert isinstance(get_lexer_by_name("dec"), lexer.DecLexer)
    assert isinstance(get_lexer_for_filename("wald.dec"), lexer.DecLexer)
