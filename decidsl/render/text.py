"""An answer as the terminal shows it."""

import re
import textwrap
from fractions import Fraction

from tabulate import tabulate

from decidsl import numerals
from decidsl.diagnostics import printable
from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer
from decidsl.model.expression import value_of
from decidsl.model.task import Task
from decidsl.render.tables import Table, figures_table, partition_table, rates_table
from decidsl.text.sentences import paragraphs
from decidsl.text.wording import FINE_DIGITS, number, share

_WIDTH = 100
_UNSEEN = Fraction(1, 10**6)  # a smaller gap is stated in the explanation only
_ROWS = 16  # of rates or of figures; the JSON and the report have more
# A name or a line to copy, a point or a weighted likelihood, and the spaces of a comparison.
_UNBROKEN = re.compile(r"`[^`]*`|(?:[0-9.e-]+ )?p?\([^()]{0,50}\)| (?:[<>]=?|=) ")
_GLUE = "\0"  # `printable` leaves none in a sentence


def headline(task: Task, answer: Answer) -> str:
    kind = "randomized strategy" if task.randomized else "partition"
    if answer.rates is None:
        if answer.status == "unknown":
            return f"Unknown: no {kind} was found in time"
        if not answer.clash and not answer.proofs:
            return "No rule: the confidence is not reached"
        only = answer.clash.excess is None if answer.clash else not task.randomized
        return f"Infeasible: no {'partition' if only else 'strategy'} keeps the limits"
    values = []
    for position, objective in enumerate(task.objectives):
        cost = value_of(objective.cost, answer.rates)
        rival = answer.relaxation.cost if answer.relaxation and not position else cost
        digits = min(numerals.apart(cost, rival, FINE_DIGITS), 10)
        values.append(f"{objective.figure.title} = {number(objective.sign * cost, digits)}")
    opening = f"Optimal {kind}" if answer.status == "optimal" else f"Best {kind} found"
    cost = value_of(task.objectives[0].cost, answer.rates)
    bound = answer.proofs[0].bound if answer.proofs else None
    if answer.status == "optimal" and bound is not None and cost - bound > _UNSEEN * abs(cost) > 0:
        opening += f", to within {share((cost - bound) / abs(cost))}"
    return printable(f"{opening}: {', then '.join(values)}")


def solution_text(task: Task, answer: Answer, explanation: Explanation) -> str:
    blocks = [headline(task, answer)]
    if answer.strategy is not None and answer.rates is not None:
        tables = (
            partition_table(task, answer.strategy),
            rates_table(task, answer.rates, _ROWS),
            figures_table(task, answer.rates, _ROWS),
        )
        blocks += [table_text(table) for table in tables if table.rows]
    blocks += ["\n".join(map(wrapped, paragraph)) for paragraph in paragraphs(task, answer, explanation)]
    return "\n\n".join(blocks)


def table_text(table: Table) -> str:
    """The table, indented, with its caption below."""
    text = tabulate([table.header, *table.rows], tablefmt="plain", disable_numparse=True)
    return textwrap.indent(f"{text}\n({table.caption})" if table.caption else text, "  ")


def wrapped(sentence: str) -> str:
    """The sentence on short lines, which never end inside a name or a line to copy."""
    glued = _UNBROKEN.sub(lambda match: match[0].replace(" ", _GLUE), sentence)
    indent = "    " if sentence.startswith("  ") else ""
    text = textwrap.fill(
        glued, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return text.replace(_GLUE, " ")
