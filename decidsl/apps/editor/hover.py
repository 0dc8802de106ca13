"""What the word under the cursor means, in Markdown."""

import re
from collections.abc import Sequence

from decidsl.apps.editor import glossary
from decidsl.apps.editor.document import Document
from decidsl.apps.editor.symbols import ROLES, Mention, Role, mention_at
from decidsl.base.diagnostics import Span, listed
from decidsl.data.families import FAMILIES, Family
from decidsl.language.resolve.names import QUANTITIES, noun
from decidsl.language.syntax import lexer
from decidsl.language.syntax import tree as s
from decidsl.model.words import as_written

_MOST_LINES = 12
_MOST_CHARACTERS = 1000
_MOST_LABELS = 20


def hover(document: Document, offset: int) -> tuple[Span, str] | None:
    mention = mention_at(document, offset)
    if mention and (parts := _meaning(mention, document)):
        return mention.span, "\n\n".join(parts)
    return _keyword(document, offset)


def _meaning(mention: Mention, document: Document) -> list[str]:
    role, text = mention.role, mention.text
    if role is Role.AXIS and text in document.names.numbers:
        return _axis(text, document)
    if role in ROLES.values() and (line := document.names.defined.get(text)):
        said = f"{_code(text)} is {noun(line)}."
        if role is Role.LET and (events := _conditions(mention)):
            said += f" Here each probability in it is also given {_code(_written(events))}."
        return [_statement(line), said]
    if role is Role.LABEL and (owners := document.names.owners(text)):
        axes = [document.names.axes[number] for number in owners]
        return [f"{_code(text)} is a label of {listed([f'the {a.kind} {_code(a.name)}' for a in axes])}."]
    if role is Role.BUILT_IN and text in glossary.BUILT_INS:
        form, said = glossary.BUILT_INS[text]
        return [_block(_quantity(mention, document) if text in QUANTITIES else form), said]
    if role in (Role.FAMILY, Role.ARGUMENT) and isinstance(mention.line, s.FamilyLine):
        return _family(FAMILIES[name]) if (name := mention.line.family.text) in FAMILIES else []
    if role is Role.KEYWORD:
        return [_block(glossary.CLAUSES[text][0]), glossary.CLAUSES[text][1]]
    if role is Role.FILE and (columns := document.header(text)):
        return [f"Columns: {_list(columns)}."]
    if role is Role.CUT_OFF:
        return [f"{_code(text)} is a cut-off for the solver to pick: an edge of its axis, `inf` or `-inf`."]
    if role is Role.COLUMN and isinstance(mention.line, s.AxisLine):
        return ["A column of the samples."]
    if role is Role.COLUMN and isinstance(mention.line, s.SamplesLine):
        return [f"A column of {_code(mention.line.file.text)}."]
    return []


def _axis(name: str, document: Document) -> list[str]:
    axis = document.axis(name)
    line = document.names.defined.get(name)
    assert axis is not None
    labels = [f"Labels: {_list(axis.labels)}."] if axis.labels else []
    if not isinstance(line, s.AxisLine):
        complete = document.names.numbers[name] not in {*document.names.computed, *document.names.inferred}
        return [
            f"{_code(name)} is the decision. The spec lists none, so it names a state.",
            *labels * complete,
        ]
    if line.kind == "indices":
        return [
            _statement(line),
            f"{_code(name)} is an index variable: a value that its quantifier runs over.",
        ]
    said = f"{_code(name)} is {noun(line)}. {glossary.STATEMENTS[line.kind][1]}"
    files = [
        _code(file.text) for file_line, file in document.files.items() if axis in document.axes_of(file_line)
    ]
    if files and line.formula:
        said += f" It is worked out from the columns of {listed(list(dict.fromkeys(files)))}."
    elif files:
        said += f" It is the column {_code(axis.column)} of {listed(list(dict.fromkeys(files)))}."
    return [_statement(line), said, *labels * (line.items is None and not files)]


def _family(family: Family) -> list[str]:
    arguments = (f"- `{parameter.name}` must {parameter.values.value}" for parameter in family.parameters)
    return [_block("\n".join(family.forms)), family.meaning, "\n".join(arguments)]


def _conditions(mention: Mention) -> Sequence[s.Node]:
    """The `EVENT`s of `NAME(EVENT, ...)`."""
    call = mention.parent
    return call.arguments if isinstance(call, s.Call) and call.name.span == mention.span else ()


def _written(events: Sequence[s.Node]) -> str:
    return ", ".join(lexer.uncommented(event.span) for event in events)


def _quantity(mention: Mention, document: Document) -> str:
    """`error(ill) = P(decide well | ill)`, as the spec could write it."""
    condition = _written(events := _conditions(mention))
    term, given = (f"{mention.text}({condition})", f" | {condition}") if events else (mention.text, "")
    if mention.text == "risk":
        return f"{term} = E(loss{given})"
    outcome = _outcome(mention.text, events, document)
    return f"{term} = P({outcome}{given})" if outcome else term


def _outcome(quantity: str, conditions: Sequence[s.Node], document: Document) -> str | None:
    """The event that `error` or `undecided` is the probability of, if the labels so far tell."""
    names = document.names
    if len(hidden := names.of_kind("states")) != 1:
        return None
    states, decisions = names.axes[hidden[0]], names.axes[-1]
    differ = f"{decisions.name} != {states.name}"
    if not {*names.computed, *names.inferred}.isdisjoint([*hidden, names.decisions]):
        return differ if quantity == "error" and document.states_that_decide is not None else None
    if not set(states.labels) <= set(decisions.labels):
        return None

    def among(labels: Sequence[str]) -> str | None:
        if len(labels) == 1:
            return f"decide {as_written(labels[0])}"
        shown = ", ".join(map(as_written, labels))
        return f"{decisions.name} in {{{shown}}}" if 0 < len(labels) <= _MOST_LABELS else None

    others = [label for label in decisions.labels if label not in states.positions]
    if quantity == "undecided":
        return among(others)
    for true in conditions:
        if isinstance(true, s.Word | s.Text) and true.text in states.positions:
            return among([label for label in states.labels if label != true.text])
    return f"{differ} and not {event}" if (event := among(others)) else None if others else differ


def _keyword(document: Document, offset: int) -> tuple[Span, str] | None:
    for line in (line for line in document.lines if line.span.start <= offset < line.span.end):
        for token in lexer.tokens(document.source.text[line.span.start : line.span.end]):
            start, end = (line.span.start + offset for offset in lexer.extent([token]))
            entry = (glossary.CLAUSES if start > line.span.start else glossary.STATEMENTS).get(token.value)
            if start <= offset < end and entry and token.type in lexer.keywords():
                return document.span(start, end), f"{_block(entry[0])}\n\n{entry[1]}"
    return None


def _statement(line: s.Node) -> str:
    """The statement as a block of code, with the comment that ends its line."""
    text = line.span.source.text
    comment = re.compile(r"[ \t]*#.*|").match(text, line.span.end)
    whole = text[line.span.start : comment.end() if comment else line.span.end]
    shown = "\n".join(whole[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    return _block(shown if shown == whole else f"{shown} ...")


def _list(texts: Sequence[str]) -> str:
    return listed(list(map(_code, texts)), _MOST_LABELS)


def _fence(text: str, least: int) -> str:
    """More backticks than the text has in a row, so that it stays text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    fence = _fence(text, 1)
    pad = " " * ("`" in text)
    return f"{fence}{pad}{' '.join(text.split())}{pad}{fence}"


def _block(text: str) -> str:
    return f"{_fence(text, 3)}dec\n{text}\n{_fence(text, 3)}"
