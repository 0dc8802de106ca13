"""Each feature of the language server, without the protocol."""

import os
import re
from fractions import Fraction

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import decidsl
from decidsl.apps.editor import checks, glossary, worker
from decidsl.apps.editor.completion import completions
from decidsl.apps.editor.document import analysed
from decidsl.apps.editor.edits import applied
from decidsl.apps.editor.headers import header
from decidsl.apps.editor.highlighting import highlights
from decidsl.apps.editor.hover import hover
from decidsl.apps.editor.outline import outline
from decidsl.apps.editor.rename import Refused, rename
from decidsl.apps.editor.symbols import definitions, mention_at
from decidsl.data.families import FAMILIES
from decidsl.language.resolve.names import FUNCTIONS, QUANTITIES
from tests.editor.texts import CASES, CSV, PARTS, at_cursor, marked


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "cases.csv").write_text(CSV)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def problems(text, folder=None):
    document = analysed(text, folder)
    return checks.quick_problems(document) if folder else checks.located(document, worker.diagnostics(text))


# Errors and their fixes


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("error(cracked)", "error(craked)"),
        ("error(cracked)", "eror(cracked)"),
        ("<= eps", "<= epss"),
        ("subject to", "subjet to"),
        ("subject to", "subjectto"),
        ("minimize", "minimise"),
        ("p(echo | part)", "p(eco | part)"),
        ("  cracked  0.1", "  crackd  0.1"),
        ('medium  "very loud"', "medium  veryloud"),
        ('medium  "very loud"', 'medium  "very lod"'),
    ],
)
def test_a_quick_fix_gives_back_the_spec(right, wrong):
    text = PARTS.replace(right, wrong)
    [problem] = problems(text)
    assert applied(text, [problem.fix]) == PARTS


def test_lowering_adds_warnings_and_the_errors_of_tables():
    text = PARTS.replace("<= eps", "<= 15")
    [unused], [bound] = problems(PARTS.replace("<= eps", "<= 15%")), problems(text)
    assert (unused.severity, unused.span.text, unused.fix) == ("warning", "eps", None)
    assert applied(text, [bound.fix]) == PARTS.replace("<= eps", "<= 15%")
    [wrong_sum] = problems(PARTS.replace("0.25", "0.35"))
    assert (wrong_sum.span.line, wrong_sum.message[-16:]) == (6, "up to 1.1, not 1")


@pytest.mark.parametrize(
    ("right", "wrong", "mended"),
    [
        ('"cases.csv"', '"case.csv"', '"cases.csv"'),
        ("score", "scor", '"score" as scor:'),
        ("observations score", 'observations "Scor" as score', "observations score:"),
        ('.csv"', '.csv" weight ages', "weight age\n"),
    ],
)
def test_a_file_and_its_columns_are_checked(folder, right, wrong, mended):
    text = CASES.replace(right, wrong)
    [problem] = problems(text, folder)
    text = applied(text, [problem.fix])
    assert mended in text
    assert problems(text, folder) == []
    assert decidsl.loads(text).warnings == ()


def test_a_spec_with_a_file_is_warned_of_unused_names(folder):
    text = CASES.replace('.csv"', '.csv" where age > adult') + "param adult = 18\nparam spare = 1\n"
    assert [(p.span.text, p.message) for p in problems(text, folder)] == [
        ("spare", warning.message) for warning in decidsl.loads(text).warnings
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_only_the_top_of_a_file_is_read(tmp_path, encoding):
    top = "Résumé\r\n\r\nété;score\r\n" + "é;1,5\r\n" * 20_000
    (path := tmp_path / "long.csv").write_bytes(top.encode(encoding))
    os.truncate(path, 1 << 33)  # zeros, which take no room, and are no text
    assert header(path, ["score"]) == ("été", "score")


def test_headers_of_other_files(tmp_path):
    pq.write_table(pa.table({"a": [1], "b c": [2]}), tmp_path / "some.parquet")
    assert header(tmp_path / "some.parquet", []) == ("a", "b c")
    (tmp_path / "damaged").write_bytes(b"PAR1\0")
    (tmp_path / "empty").touch()
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
    for name in "damaged", "empty", "pipe", "absent", ".", "\0":
        assert header(tmp_path / name, []) == ()


# Completion


def offered(text, folder=None):
    return [offer.text for offer in completions(*at_cursor(text, folder))[1]]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("report P(decide ¦", ["sound", "cracked", "retest"]),
        ("otherwise decide re¦", ["sound", "cracked", "retest"]),
        ("report P(echo in {faint, ¦", ["faint", "medium", '"very loud"']),
        ('report P(echo = "ve¦")', ['"faint"', '"medium"', '"very loud"']),
        ("prior: sound 0.5, ¦", ["sound", "cracked"]),
        ("prior echo: ¦", ["faint", "medium", '"very loud"']),
        ("report max over ¦", ["part", "echo"]),
        ("subject to d increasing in ¦", ["echo"]),
        ("subject to error <= 1% for ¦", ["all"]),
        ("repeat ¦", ["echo"]),
        ("table p(echo | part = ¦) {\n}", ["sound", "cracked"]),
        ("table loss(part) {\n  ¦", ["sound", "cracked", "part"]),
        ("echo | ¦", ["part", "echo", "sound", "cracked", "faint", "medium", '"very loud"']),
        ("echo | part = ¦ ~ normal(0, 1)", ["sound", "cracked"]),
        ("report error for all part in {¦", ["sound", "cracked"]),
        ("param ¦", []),
        ("report error  # ¦", []),
        ("report 2¦", []),
    ],
)
@pytest.mark.parametrize("place", [0, PARTS.index("param"), len(PARTS)])
def test_completion_on_a_broken_line(typed, expected, place):
    assert offered(f"{PARTS[:place]}{typed}\n{PARTS[place:]}") == expected


def test_completion_of_statements_and_terms():
    first = offered(PARTS + "su¦")
    assert {"subject to", "otherwise decide", "minimize", "repeat", "echo"} <= set(first)
    assert {"where", "sound", "error"}.isdisjoint(first)
    assert {"for all", "with confidence"} <= set(offered(PARTS + "subject to error <= 1% ¦"))
    assert {"has at most", "follows likelihoods"} <= set(offered(PARTS + "subject to d ¦"))
    terms = offered("report 1 + ¦\n" + PARTS)  # the line swallows that of `part`
    assert {"eps", "wasted", "part", "sound", "error", "P"} <= set(terms)
    assert {"retest", "minimize"}.isdisjoint(terms)
    assert "over" in offered(PARTS + "report max ¦") and "over" not in offered(PARTS + "subject to d ¦")
    for typed in "echo ~ normal(¦", 'samples p(echo | part) from "a.csv" where ¦':
        assert {"abs", "P", "error", "times"}.intersection(offered(PARTS + typed)) == {"abs"}


def test_completion_of_laws_and_their_arguments():
    families = completions(*at_cursor(PARTS + "echo | sound ~ ¦"))[1]
    assert {offer.text for offer in families} == FAMILIES.keys()
    assert {
        "gamma(shape = ${1:shape}, rate = ${2:rate})",
        "student(${1:df}, location = ${2:0}, scale = ${3:1})",
    } <= {offer.snippet for offer in families}
    assert offered(PARTS + "echo ~ gamma(shape = 2, ¦")[:3] == ["scale = ", "rate = ", "eps"]


def test_completion_of_labels_that_only_a_table_gives():
    text = PARTS.replace("part: sound, cracked", "part").replace("decisions: sound, cracked, retest\n", "")
    assert offered(text + "report P(decide ¦") == ["sound", "cracked"]


def test_completion_of_files_and_columns(folder):
    columns = ["outcome", "score", '"Blood pressure"', "age"]
    assert offered(marked(CASES, '"ca¦ses.csv"'), folder) == ['"cases.csv"']
    assert offered(CASES.replace('.csv"', '.csv" weight ¦'), folder) == columns
    assert offered(CASES.replace('.csv"', '.csv" where ¦'), folder)[:4] == columns
    assert offered(CASES.replace('.csv"', '.csv" columns a, b weight ¦'), folder) == ["a", "b"]
    assert '"Blood pressure" as ' in offered(CASES + "observations ¦", folder)


# Hover


def shown(text, place, folder=None):
    return hover(*at_cursor(marked(text, place), folder))[1]


@pytest.mark.parametrize(
    ("states", "decisions"),
    [("a, b", ""), ("a, b", "b, a, u"), ('a, b, "c 1"', ""), ('a, b, "c 1"', 'a, b, "c 1", u, v')],
)
def test_a_figure_is_shown_as_a_probability_of_the_same_value(states, decisions):
    labels = states.split(", ")
    text = (
        f"states: {states}\nobservations: 0..4\nx ~ binomial(4, if a then 0.2 else if b then 0.5 else 0.9)\n"
    )
    text += "prior: " + ", ".join(f"{label} 1/{len(labels)}" for label in labels)
    text += f"\ndecisions: {decisions}" * bool(decisions) + "\nlet loss = if decide a then 3 else x\n"
    terms = ["error", "error(a)", "error(not a)", "risk(b)", *["undecided", "undecided(b)"] * bool(decisions)]
    text += "minimize error\n"
    for term in terms:
        own, formula = shown(f"{text}report {term}", f"report ¦{term}").split("\n")[1].split(" = ", 1)
        assert own == term and formula.startswith(("P(", "E("))
        text += f"report ({term}) - {formula}\n"
    picks = (decisions or states).split(", ")
    rule = "".join(f"if x = {x} then {pick} else " for x, pick in enumerate(picks)) + "b"
    reports = decidsl.loads(text).evaluate(rule).to_dict()["reports"]
    assert [Fraction(report["value"]) for report in reports] == [0] * len(terms)


def test_hover_while_a_line_is_broken(folder):
    text = PARTS.replace("let wasted", "report P(decide\nlet wasted")
    assert "error(cracked) = P(decide sound | cracked)" in shown(text, "er¦ror(cracked)")
    assert "param eps = 15%  # of cracked parts" in shown(text, "<= eps¦")
    assert 'observations echo: faint, medium, "very loud"' in shown(text, "p(¦echo")
    assert "label of the states `part` and the decisions `d`" in shown(text, "  so¦und    0.7")
    assert "also given `sound`" in shown(text, "¦wasted(sound)")
    assert "kept exactly" in shown(text, "sub¦ject")
    assert "param eps" in shown(PARTS + "report (eps *", "e¦ps")
    assert "binomial(n, q)" in shown(PARTS + "echo ~ binomial(2, 0.5)", "bino¦mial")
    assert "`Blood pressure` and `age`" in shown(CASES, "cases¦.csv", folder)


def test_a_label_stays_text():
    assert "`` a`[b](c) ``" in shown('states: "a`[b](c)", b', '"a¦`')


def test_every_statement_and_built_in_is_explained():
    assert {offer.split()[0] for offer in offered("¦")} - {"d"} == glossary.STATEMENTS.keys()
    assert {*QUANTITIES, *FUNCTIONS} <= glossary.BUILT_INS.keys()


# Definition, rename, outline and colours


@pytest.mark.parametrize(
    ("place", "found"),
    [
        ("<= ¦eps", [(9, 7)]),
        ("¦wasted(", [(10, 5)]),
        ("  pa¦rt ", [(1, 8)]),
        ('"very¦ loud"', [(2, 35)]),
        ("error(¦cracked)", [(1, 21), (3, 19)]),
        ("decide ¦cracked", [(3, 19)]),
        ("¦error(", []),
    ],
)
def test_definition(place, found):
    document, offset = at_cursor(marked(PARTS + "otherwise decide cracked", place))
    places = [span.place() for span in definitions(document, mention_at(document, offset))]
    assert [(own.line, own.column) for own in places] == found


def renamed(text, place, name, folder=None):
    return applied(text, rename(*at_cursor(marked(text, place), folder), name))


@pytest.mark.parametrize("word", ["part", "echo", "sound", "eps", "wasted", "missed", "retest"])
def test_rename_changes_every_use_and_no_comment(word):
    text = PARTS + f"# {word}\n"
    changed = renamed(text, PARTS[: PARTS.index(word)] + f"¦{word}", "žluť")
    assert changed.split() == (re.sub(rf"\b{word}\b", "žluť", PARTS) + f"# {word}").split()


def test_rename_in_the_textbooks_notation_and_in_laws():
    text = """states mean: a, b
observations x: continuous
x | mean = a ~ exponential(mean = 1)
x | b ~ exponential(mean = 2)
table W(mean, d) = if d = mean then 0 else 1
minimize max over mean in {a, b} of E(W(mean, d) | mean)
subject to error(a) <= 50% and error(b) <= 50%
"""
    assert problems(text) == []
    assert renamed(text, "| ¦mean)", "k") == re.sub(r"mean(?! = [12])", "k", text)
    assert renamed(text, "E(¦W", "cost") == text.replace("W", "cost")
    assert renamed(text, "error(¦b)", "c") == re.sub(r"\bb\b", "c", text)
    assert "exponential(rate = ...)" in shown(text, "(¦mean = 2")
    assert "edges that decidsl picks" in shown(text, "¦continuous")


def test_rename_quotes_a_label_and_keeps_a_table_aligned():
    text = renamed(PARTS.replace("  sound ", "  SOUND "), "(¦sound)", "a b")
    assert '\n  "a b"    0.7' in text and "\n  ok       0.7" in renamed(PARTS, "(¦sound)", "ok")
    assert decidsl.loads(text).solve().objective == decidsl.loads(PARTS).solve().objective


def test_rename_keeps_the_column_of_a_file_and_names_an_unnamed_axis(folder):
    text = renamed(CASES, "p(¦score", "level", folder)
    assert 'observations "score" as level:' in text and "p(level | outcome)" in text
    assert decidsl.loads(text).solve().objective == 0
    assert renamed(text, "p(¦level", "score", folder) == CASES
    assert renamed("states: a\nreport P(k = a)", "¦k", "kind") == "states kind: a\nreport P(kind = a)"


@pytest.mark.parametrize(
    ("text", "place", "name", "why"),
    [
        (PARTS, "<= ¦eps", "sound", "already has"),
        (PARTS, "<= ¦eps", "two words", "not a word"),
        (PARTS, "<= ¦eps", "undecided", "would mean something else"),
        (PARTS, "¦wasted(", "if", "would break line"),
        (PARTS, "(¦sound)", "1.0", "meaning of its own"),
        (PARTS, "¦error(", "wrong", "own names"),
        (PARTS + "report (eps", "<= ¦eps", "limit", "line 13"),
        (PARTS + "let loss = 1\nreport risk(sound)", "¦loss", "cost", "there is no `loss`"),
        (CASES, "(¦ill)", "sick", "cases.csv"),
        (CASES.replace(": well, ill", "\ndecisions: well, ill"), "well, ¦ill", "sick", "labels of `outcome`"),
        (CASES.replace('csv"', 'csv" where score > low\nparam low = 0'), "> ¦low", "Age", "header"),
        (CASES, "p(¦score", "age", "header"),
    ],
)
def test_rename_is_refused_if_the_meaning_would_change(folder, text, place, name, why):
    with pytest.raises(Refused, match=why):
        renamed(text, place, name, folder)


def test_outline():
    entries = list(outline(analysed(PARTS + "report (", None)))
    names = ["part", "echo", "d", "table p(echo | part)", "eps", "wasted", "minimize wasted(sound)", "missed"]
    assert [entry.name for entry in entries] == names
    assert [part.name for part in entries[1].parts] == ["faint", "medium", "very loud"]


def test_words_are_coloured_by_what_they_stand_for():
    text = "states weight: error, step\nparam to = 2\nreport n: undecided(error) * to for all weight # ok"
    assert " ".join(f"{span.text}/{kind}" for span, kind in highlights(analysed(text, None))) == (
        "states/keyword weight/enum error/enumMember step/enumMember "
        "param/keyword to/parameter =/operator 2/number "
        "report/keyword n/property undecided/function error/enumMember */operator to/parameter "
        "for/keyword all/keyword weight/enum # ok/comment"
    )
