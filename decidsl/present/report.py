"""An answer as HTML: a whole page for a reviewer, or a fragment for a notebook."""

import base64
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer
from decidsl.model.task import Task
from decidsl.present.limits import quantities_table
from decidsl.present.listing import listing
from decidsl.present.notation import notation
from decidsl.present.plans import MOST_LOOKS, plan_outline
from decidsl.present.power import power_table
from decidsl.present.rates import rates_table
from decidsl.present.sentences.answer import headline, paragraphs
from decidsl.present.sentences.claims import check_against_spec, claims, spec_name
from decidsl.present.sweeps import sweep_table
from decidsl.present.tables import Table, partition_table
from decidsl.present.working import Section, working_sections
from decidsl.studies.sweeping import Point, params_text

_PAGE_ROWS = 100
_NOTEBOOK_ROWS = 12

Passage = list[tuple[str, list[str]]]  # sentences, each with the items that it introduces


def report_page(task: Task, answer: Answer, explanation: Explanation, digest: str | None) -> str:
    """The whole report as HTML. `digest` names the certificate, if there is one."""
    from decidsl.present.plots.gallery import pictures  # a notebook's view does without matplotlib

    stated = claims(task, answer)
    said = {*stated.assumed, *stated.promised}
    reasons = [[line for line in part if line not in said] for part in paragraphs(task, answer, explanation)]
    tables = _tables(task, answer, explanation, _PAGE_ROWS)
    title = "The plan" if explanation.policy else _rule_title(answer)
    rule = plan_outline(explanation.policy, MOST_LOOKS) if explanation.policy else tables.pop(title, None)
    return _render(
        "report.html",
        name=spec_name(task),
        status=answer.status,
        headline=headline(task, answer),
        params=params_text(task.provenance.params),
        randomized=task.randomized,
        claims=stated,
        rule_title=title,
        rule=rule,
        tables=tables,
        passages=[_passage(part) for part in reasons if part],
        pictures=[
            (picture, base64.b64encode(picture.encoded("svg")).decode())
            for picture in pictures(task, answer, explanation)
        ],
        notation=notation(task),
        working=[(section.title, list(_blocks(section))) for section in working_sections(task, answer)],
        listing=listing(task.provenance.source.text),
        check=check_against_spec(task) if answer.proofs else None,
        digest=digest,
        version=version("decidsl"),
    )


def notebook_view(task: Task, answer: Answer, explanation: Explanation) -> str:
    outlines = [plan_outline(explanation.policy)] if explanation.policy else []
    return _render(
        "notebook.html",
        headline=headline(task, answer),
        tables=[*outlines, *_tables(task, answer, explanation, _NOTEBOOK_ROWS).values()],
        passages=map(_passage, paragraphs(task, answer, explanation)),
    )


def sweep_view(points: Sequence[Point]) -> str:
    table, closing = sweep_table(points)
    return _render("notebook.html", headline=None, tables=[table], passages=[_passage(closing)])


def _tables(task: Task, answer: Answer, explanation: Explanation, most: int) -> dict[str, Table]:
    if answer.strategy is None or answer.rates is None:
        return {}
    quantities = " and ".join(["limits"] * bool(task.limits) + ["reports"] * bool(task.reports))
    tables = {
        **({} if answer.plan else {_rule_title(answer): partition_table(task, answer.strategy)}),
        "Its rates": rates_table(task, answer.strategy, answer.rates, most),
        f"Its {quantities}": quantities_table(task, answer.rates, most),
    }
    policy, power = explanation.policy, explanation.power
    if policy and power and (table := power_table(task, policy, power, most)):
        tables["Its conditional power"] = table
    return {title: table for title, table in tables.items() if table.rows}


def _rule_title(answer: Answer) -> str:
    return "The strategy" if answer.strategy and answer.strategy.lots else "The partition"


def _passage(sentences: Sequence[str]) -> Passage:
    passage: Passage = []
    for sentence in sentences:
        if sentence.startswith("  ") and passage:
            passage[-1][1].append(sentence.strip())
        else:
            passage.append((sentence, []))
    return passage


def _blocks(section: Section) -> Iterator[Table | Passage]:
    for _, blocks in groupby(section.blocks, key=lambda block: isinstance(block, str)):
        listed_blocks = list(blocks)
        yield from (block for block in listed_blocks if isinstance(block, Table))
        if sentences := [block for block in listed_blocks if isinstance(block, str)]:
            yield _passage(sentences)


def _prose(sentence: str) -> Markup:
    """The sentence as HTML, with what is in backticks as code."""
    pieces = re.split("`([^`]+)`", sentence)
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(pieces))


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    loader = PackageLoader("decidsl.present")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["prose"] = _prose
    return templates
