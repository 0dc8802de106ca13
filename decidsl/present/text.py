"""A task or an answer as the terminal shows it."""

import re
import textwrap
from collections.abc import Iterator

from tabulate import tabulate

from decidsl.base.diagnostics import printable
from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer
from decidsl.model.policy import Policy
from decidsl.model.task import Task
from decidsl.present.limits import quantities_table
from decidsl.present.plans import brief_thresholds, plan_outline
from decidsl.present.power import power_table
from decidsl.present.rates import rates_table
from decidsl.present.rough import worst_table
from decidsl.present.sentences.answer import headline, paragraphs
from decidsl.present.sentences.summary import task_lines, task_notes, task_opening
from decidsl.present.sentences.thresholds import MORE_THRESHOLDS
from decidsl.present.tables import MOST_ROWS, Table, partition_table

_WIDTH = 100
_ROWS = 16  # of rates or of quantities; the JSON and the report have more
# A name or a line to copy, a point or a weighted likelihood, and the spaces of a comparison.
_UNBROKEN = re.compile(r"`[^`]*`|(?:[0-9.e-]+ )?p?\([^()]{0,50}\)| (?:[<>]=?|=) ")
_GLUE = "\0"  # `printable` leaves none in a sentence


def solution_text(task: Task, answer: Answer, explanation: Explanation) -> str:
    blocks = [headline(task, answer)]
    if explanation.policy:
        blocks.append(plan_text(explanation.policy, "  "))
    blocks += [table_text(table) for table in _tables(task, answer, explanation) if table and table.rows]
    prose = ["\n".join(map(wrapped, paragraph)) for paragraph in paragraphs(task, answer, explanation)]
    if table := brief_thresholds(task, explanation):
        prose.insert(1, table_text(table))
    elif explanation.thresholds:
        prose[0] += f"\n{MORE_THRESHOLDS}"
    return "\n\n".join(blocks + prose)


def _tables(task: Task, answer: Answer, explanation: Explanation) -> Iterator[Table | None]:
    if answer.strategy is None or answer.rates is None:
        return
    if not explanation.policy:
        yield partition_table(task, answer.strategy)
    yield rates_table(task, answer.strategy, answer.rates, _ROWS)
    yield quantities_table(task, answer.rates, _ROWS)
    if explanation.policy and explanation.power:
        yield power_table(task, explanation.policy, explanation.power, MOST_ROWS)
    if explanation.rough:
        yield worst_table(task, answer.strategy, explanation.rough, _ROWS)


def plan_text(policy: Policy, indent: str = "") -> str:
    outline = plan_outline(policy)
    lines = (
        _filled(text, indent + "  " * depth, indent + "  " * depth + "    ") for depth, text in outline.lines
    )
    return "\n\n".join(["\n".join(lines), *([table_text(outline.table)] if outline.table else [])])


def task_text(task: Task) -> str:
    """The task as it was understood, for `decidsl check`."""
    first, *rest = (tuple(map(printable, row)) for row in task_lines(task))
    notes = "\n".join(wrapped(printable(note)) for note in task_notes(task))
    return "\n\n".join([printable(task_opening(task)), table_text(Table(first, tuple(rest))), notes]).rstrip()


def table_text(table: Table) -> str:
    """The table, indented, with its caption below."""
    text = tabulate([table.header, *table.rows], tablefmt="plain", disable_numparse=True)
    return textwrap.indent(f"{text}\n({table.caption})" if table.caption else text, "  ")


def wrapped(sentence: str) -> str:
    """The sentence on short lines, which never end inside a name or a line to copy."""
    if sentence.startswith("  subject to "):
        return sentence
    return _filled(sentence, "", "    " if sentence.startswith("  ") else "")


def _filled(sentence: str, first: str, indent: str) -> str:
    glued = _UNBROKEN.sub(lambda match: match[0].replace(" ", _GLUE), sentence)
    text = textwrap.fill(
        glued,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return text.replace(_GLUE, " ")
