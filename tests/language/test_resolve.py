"""One run shows every error, and no error that is only the echo of another."""

import pytest
from lark import Lark, Token

from decidsl.base.diagnostics import SpecError
from decidsl.language.resolve.resolver import resolve
from decidsl.language.syntax import lexer
from decidsl.language.syntax.grammar import STARTS, grammar
from decidsl.language.syntax.parser import parse
from tests.language.compiling import compiled
from tests.language.test_any_input import CASES

SOUND = {
    "states": "states part: ok, bad",
    "observations": "observations: 0..n",
    "interventions": "interventions site: north, south",
    "decisions": "decisions act: ok, bad, wait",
    "param": "param n = 3",
    "let": "let miss = error(bad)",
    "table": "table loss(part) {\n ok bad\n 1 2\n}",
    "prior": "prior: ok 0.5, bad 0.5",
    "law": "x ~ binomial(n, if ok and site = north then 0.2 else 0.5)",
    "objective": "minimize max over site of (risk + P(decide wait | x in {1, 2}))",
    "limit": "subject to miss(south) <= 1 / n",
    "trend": "subject to act increasing in x",
}
FAULTS = [
    *(("states", text) for text in ("states part: ok bad", "states part ok, bad", "stats part: ok, bad")),
    *(("states", text) for text in ("states part: ok, bad,", "hypotheses part: ok, bad", "states part,")),
    *(("observations", text) for text in ("observations: 0 to n", "observations 0..n", "observations: 0..m")),
    ("interventions", "interventons site"),
    ("interventions", "interventions site: north, south\ninterventions site: east"),
    *(("decisions", text) for text in ("actions act: ok, bad, wait", "decisions act = {ok, bad, wait}")),
    *(("param", text) for text in ("param n 3", "n = 3", "param n = (3", "param n = n + 1", "param n = m")),
    *(("let", text) for text in ("let miss = error(bad", "miss = error(bad)", "let miss = eror(bad)")),
    *(("table", text) for text in ("table loss(part) {\n ok bad\n 1 2", "loss(part) {\n ok bad\n 1 2\n}")),
    ("table", "counts loss(part) {\n ok bad\n 1 2\n}"),
    ("prior", "prior: ok = 0.5, bad = 0.5"),
    ("law", "x ~ binomial n"),
    *(("objective", text) for text in ("minimise risk", "minimize max over site of (risk", "minimize: risk")),
]


def errors(text, folder=CASES):
    with pytest.raises(SpecError) as caught:
        compiled(text, folder)
    return [(each.line, each.message) for each in caught.value.diagnostics]


def resolved(text):
    source = lexer.normalised("s.dec", text)
    return [each.message for each in resolve(source, parse(source)).errors]


@pytest.mark.parametrize(("name", "text"), FAULTS)
def test_a_faulty_line_hides_no_misspelling_and_causes_no_other_error(name, text):
    assert not compiled("\n".join(SOUND.values())).warnings
    found = errors("\n".join(["report undecidde", *(SOUND | {name: text}).values()]))
    assert len(found) == 2
    assert found[0][0] == 1 and "`undecidde`" in found[0][1]


def test_a_syntax_error_hides_no_misspelt_label():
    found = errors("\n".join((SOUND | {"param": "param n 3", "let": "let miss = error(badd)"}).values()))
    assert found == [(5, "expected `=`, but found `3`"), (6, "there is no name or label `badd`")]


def test_every_misspelling_on_a_line():
    found = errors("\n".join([*SOUND.values(), "report P(decide wiat | nroth) + P(sight = north)"]))
    assert [message.split("`")[1] for _, message in found] == ["wiat", "nroth", "sight"]


def test_only_labels_wait_for_a_file(tmp_path):
    text = 'states\nobservations: a, b\nsamples p(x | k) from "c.csv" where age > 1\nminimize error(badd)\n'
    assert resolved(text) == []
    assert resolved(text + "report eror + P(x = c) + P(1)") == [
        "there is no name `eror`",
        "`c` is not a label of `x`",
        "`1` is a number, but an event is needed here",
    ]
    (tmp_path / "c.csv").write_text("k,x,age\nok,a,2\nbad,b,2\n", encoding="utf-8")
    assert errors(text, tmp_path) == [(4, "there is no name or label `badd`")]


def test_a_branch_between_figures_is_at_fault_only_if_it_is_taken():
    text = "\n".join([*SOUND.values(), "report if n > {} then error(worn) else miss(north)"])
    assert compiled(text.replace("{}", "5"))
    assert errors(text.replace("{}", "1")) == [(16, "there is no name or label `worn`")]


@pytest.mark.parametrize("line", ["report eror", "report +", "let a{} = a{}", "table p(x) {", "report ("])
def test_no_more_than_twenty_errors(line):
    lines = [line.replace("{}", str(number)) + " 1" * line.endswith("+") * 2 for number in range(500)]
    assert len(errors("\n".join([*SOUND.values(), *lines]))) == 20


def test_the_lexer_agrees_with_larks_own():
    lark = Lark(grammar(), parser="lalr", start=STARTS, keep_all_tokens=True)
    for path in sorted(CASES.glob("*.dec")):
        text = path.read_text(encoding="utf-8")
        for ours in lexer.statements(text, lexer.tokens(text)):
            tree = lark.parse(text[slice(*lexer.extent(ours))], "start")
            theirs = tree.scan_values(lambda value: isinstance(value, Token))
            assert [(each.type, each.value) for each in ours] == [(each.type, each.value) for each in theirs]
