"""The TextMate grammar keeps up with the language. Its patterns mean the same to Python as to Oniguruma."""

import json
import re

from decidsl.language.resolve.names import FUNCTIONS, QUANTITIES
from decidsl.language.syntax import lexer
from decidsl.language.syntax.grammar import grammar
from tests.editor.texts import SPECS

RULES = json.loads((SPECS.parent / "grammar" / "decidsl.tmLanguage.json").read_bytes())["repository"]


def words_of(*rules):
    return {
        word for rule in rules for word in re.findall("[a-zA-Z]+", re.sub(r"\\.", " ", RULES[rule]["match"]))
    }


def test_it_has_the_keywords_of_the_grammar_and_no_others():
    assert words_of("statement", "keyword") == set(re.findall(r'"([a-z]+)"', grammar())) - {"ppm"}


def test_it_matches_each_keyword_in_its_place():
    first = lexer.expected("", [])
    for terminal, words in lexer.keywords().items():
        pattern = RULES["statement" if terminal in first - {"THEN"} else "keyword"]["match"]
        assert all(re.fullmatch(pattern, word) and not re.match(pattern, f"{word}_") for word in words)


def test_it_has_the_built_in_functions():
    assert words_of("built-in") == {*QUANTITIES, *FUNCTIONS, "p", "sum", "over"}
