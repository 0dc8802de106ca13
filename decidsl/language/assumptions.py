"""What a spec assumes and asks for, in its own words."""

from collections.abc import Iterator, Sequence

from decidsl.base.diagnostics import Span
from decidsl.language.syntax import tree as s
from decidsl.model.provenance import Assumption, WrittenGoal


def assumptions_of(lines: Sequence[s.Node]) -> tuple[Assumption, ...]:
    """Every table, distribution, prior and loss. A table in braces is named without its cells."""
    return tuple(_assumptions(lines))


def _assumptions(lines: Sequence[s.Node]) -> Iterator[Assumption]:
    for line in lines:
        span = line.span
        match line:
            case s.TableLine():
                kinds = {"p": "the counts" if line.counts else "the table", "loss": "the losses"}
                end = line.body.start if isinstance(line.body, Span) else span.end
                text = Span(span.source, line.head.span.start, end).text
                yield Assumption(kinds.get(line.head.name.text, "the values"), text, span.line)
            case s.SamplesLine():
                yield Assumption("the cases", span.text, span.line)
            case s.FamilyLine():
                yield Assumption("the distribution", span.text, span.line)
            case s.AxisLine(around=s.Around()):
                yield Assumption("the set", span.text, span.line)
            case s.AxisLine() if line.formula:
                yield Assumption("the formula", span.text, span.line)
            case s.PriorLine():
                yield Assumption("the prior", span.text, span.line)
            case s.LetLine() if line.name.text == "loss":
                yield Assumption("the losses", span.text, span.line)


def goals_of(lines: Sequence[s.Node]) -> tuple[WrittenGoal, ...]:
    """The objectives as they are written, from the first to the last tie-break."""
    meanings = {line.name.text: line.value for line in s.of_type(lines, s.LetLine)}
    goals = []
    for line in sorted(s.of_type(lines, s.ObjectiveLine), key=lambda line: line.later):
        definitions: dict[str, str] = {}
        pending = [line.expression]
        while pending:
            for name in (word.text for word in s.words_in(pending.pop()) if word.text not in definitions):
                if name in meanings:
                    definitions[name] = meanings[name].span.text
                    pending.append(meanings[name])
                elif name == "risk":
                    definitions[name] = "E(loss)"
        goals.append(WrittenGoal(line.span.text, line.span.line, tuple(definitions.items())))
    return tuple(goals)


def least_calls(lines: Sequence[s.Node]) -> list[Span]:
    calls = s.of_type([node for line in lines for node in s.within(line)], s.Call)
    return [call.span for call in calls if call.name.text == "least"]
