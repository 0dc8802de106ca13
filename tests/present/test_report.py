"""The page for a reviewer, and the notebook's view."""

import re
import shlex
from dataclasses import replace
from fractions import Fraction
from html.parser import HTMLParser
from pathlib import Path

import pytest

import decidsl
from decidsl.apps.cli.commands import decidsl as commands
from decidsl.apps.cli.terminal import status_of
from decidsl.model.answer import Answer
from decidsl.present.listing import listing
from decidsl.present.notation import notation
from decidsl.present.sentences.claims import check_against_spec, claims
from decidsl.present.sentences.promise import promise_sentences

pytestmark = pytest.mark.filterwarnings("error")
SPECS = Path(__file__).parents[2] / "specs"
NP = (SPECS / "neyman_pearson.dec").read_text(encoding="utf-8")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def page_of(solution, folder):
    solution.save_report(folder / "report.html")
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def goals(spec):
    lines = [line for line in notation(spec._loaded.task) if re.search("imize|subject", line.lead)]
    return [" ".join(f"{line.lead} {Page(line.formula).text}".split()) for line in lines]


def test_the_page_is_whole_and_stands_alone(tmp_path):
    page = page_of(decidsl.load(SPECS / "neyman_pearson.dec").solve(), tmp_path)
    assert NP in page.text
    assert str(SPECS) not in page.text
    assert "It reaches error(male) = 0.1. No partition that keeps the limit does better." in page.text
    assert (page.tags.count("table"), page.tags.count("img")) == (11, 3)
    assert not {"script", "link", "iframe"} & set(page.tags)
    assert all(value.startswith("data:") for name, value in page.attributes if name in ("src", "href"))
    assert not re.search(r"url\(|@import", page.text)


def test_the_page_has_the_working(tmp_path):
    solution = decidsl.load(SPECS / "neyman_pearson.dec").solve(randomized=True)
    printed = re.sub(r"(?m)^\d\. |^  \((.*)\)$", r"\1", solution.working()).replace("`", "")
    caption = "the ranks that get each decision"  # a page has it before the rows
    on_page, in_text = (text.replace(caption, "") for text in (page_of(solution, tmp_path).text, printed))
    assert "".join(in_text.split()) in "".join(on_page.split())


def test_users_text_stays_text(tmp_path):
    evil = "<script>$x$ {{ 7*7 }} &amp; </pre>\u202e"
    text = re.sub(r"\b(female|heavy)\b", lambda word: f'"{word[0]}{evil}"', NP)
    (tmp_path / "<i>.dec").write_text(text, encoding="utf-8")
    solution = decidsl.load(tmp_path / "<i>.dec").solve()
    for page in page_of(solution, tmp_path), Page(solution._repr_html_()):
        assert not {"script", "i"} & set(page.tags)
        assert "heavy<script>$x$ {{ 7*7 }} &amp; </pre>\\u202e" in page.text
        assert "\u202e" not in page.text


def test_the_notebook_view_is_light_and_has_no_style_sheet():
    solution = decidsl.loads(NP).solve()
    page = Page(solution._repr_html_())
    assert not {"style", "html", "img"} & set(page.tags)
    assert str(solution).splitlines()[0] in page.text


def test_the_check_that_the_page_gives_succeeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my spec.dec").write_text(NP, encoding="utf-8")
    solution = decidsl.load("my spec.dec", {"eps": "1/3"}).solve(randomized=True)
    solution.certificate().save("CERTIFICATE")
    assert status_of(commands, shlex.split(check_against_spec(solution._task))[1:]) == 0


def test_an_infeasible_answer(tmp_path):
    solution = decidsl.loads(NP + "subject to error(male) <= 1%").solve()
    assert claims(solution._task, solution._answer).proven == ("No partition keeps both limits.",)
    page = page_of(solution, tmp_path)
    assert "The partition" not in page.text
    assert page.tags.count("img") == 1


def test_an_open_gap_is_not_called_the_best():
    solution = decidsl.loads(NP).solve()
    proof = replace(solution._answer.proofs[0], bound=Fraction(1, 15))
    answer = replace(solution._answer, status="feasible", proofs=(proof,))
    assert claims(solution._task, answer).proven[2] == (
        "It reaches `error(male)` = 0.1. No partition that keeps the limit gets below 0.06666666666. "
        "That leaves a gap of 0.034, so it is not proven to be the very best."
    )


def test_an_unknown_answer_claims_only_its_bound(tmp_path):
    solution = decidsl.loads(NP.replace("minimize error(male)", "maximize 1 - error(male)")).solve()
    answer = Answer("unknown", proofs=(replace(solution._answer.proofs[0], bound=Fraction(-14, 15)),))
    page = page_of(decidsl.Solution(solution._task, answer, 0), tmp_path)
    assert "It is open whether any partition keeps the limit." in page.text
    assert "gets 1 - error(male) above 0.9333333334." in page.text


def test_without_a_proof_there_is_nothing_to_check(tmp_path):
    text = (SPECS / "breast_cancer_confident.dec").read_text().replace("<= 5%", "<= 1%")
    page = page_of(decidsl.loads(text.replace('"breast', f'"{SPECS}/breast')).solve(), tmp_path)
    assert "decidsl verify" not in page.text
    assert page.text.count("takes at least 299 cases") == 1


def test_a_promise_about_new_cases_is_kept_apart_from_the_proof():
    solution = decidsl.load(SPECS / "breast_cancer_confident.dec").solve()
    stated = claims(solution._task, solution._answer)
    assert "tightened bound" in stated.proven[0]
    assert set(promise_sentences(solution._task, solution._answer.promise)) < set(stated.promised)
    assert stated.promised[-1].endswith("The certificate does not cover it.")


def test_a_later_objective_is_best_only_among_ties():
    solution = decidsl.loads(NP + "then minimize error(female)").solve()
    assert claims(solution._task, solution._answer).proven[-1] == (
        "It reaches `error(female)` = 0.2. "
        "No partition that keeps the limit and is as good on the goals above does better."
    )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            "prior: male 0.9, female 0.1\nminimize error",
            "minimize 0.9 R(female | male) + 0.1 R(male | female)",
        ),
        ("maximize min over sex of (1 - error)", "maximize min { R(male | male), R(female | female) }"),
        ("minimize error(male) / 3 - 2", "minimize −2 + 1/3 R(female | male)"),
        (
            "prior: male 0.5, female 0.5\nminimize error(male)\nsubject to P(male | decide male) >= 0.9",
            "subject to (0.5 R(male | male)) / (0.5 R(male | male) + 0.5 R(male | female)) ≥ 0.9",
        ),
    ],
)
def test_notation(lines, expected):
    assert goals(decidsl.loads(NP.partition("param")[0] + lines))[-1] == expected


def test_notation_stays_short_when_lets_double():
    lets = [f"let a{n + 1} = max(a{n}, a{n} / 2 + error(female))" for n in range(40)]
    text = "\n".join([NP.partition("param")[0], "let a0 = error(male)", *lets, "minimize a40"])
    assert len(goals(decidsl.loads(text))[0]) < 500


def test_only_the_rows_of_a_table_are_cut():
    rows = "".join(f'  "}}{n}" 1  # }}\n' for n in range(100))
    code = "".join(f"let a{n} = 1\n" for n in range(100))
    page = Page(listing(f"\ncounts p(x) {{\n{rows}}}\n{code}table v(y) {{ {'1 ' * 500}}}\nrandomized\n"))
    assert '"}29" 1  # }\n  # … 70 lines are not shown\n}\n' + code in page.text
    assert page.text.endswith("1 … (cut short) }\nrandomized\n")
    numbers = [int(value) for name, value in page.attributes if name == "data-line"]
    assert numbers == [*range(1, 34), *range(103, 206)]
