"""What a spec expects of its one file of samples, known before any is read."""

from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.resolve.derived import columns_in
from decidsl.language.resolve.names import atoms_in
from decidsl.language.resolve.resolver import resolve
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse


@frozen
class Outline:
    name: str
    file: str
    states: str  # their column
    columns: tuple[str, ...]  # all that are counted, in the order written
    tested: tuple[str, ...]  # the words of a `where`, which may be columns too
    has_confidence: bool


def with_weight(name: str, text: str, column: str) -> str:
    """The spec with each of its samples weighted by that column."""
    source = normalised(name, text)
    text = source.text
    for line in reversed(s.of_type(parse(source), s.SamplesLine)):
        if line.weight:
            hint = "multiply the two into one of them, and drop the other"
            raise error(line.weight.span, "the cases have a `weight` here, and a `sample_weight` too", hint)
        end = line.file.span.end
        text = f"{text[:end]} weight {column}{text[end:]}"
    return text


def outline_of(name: str, text: str) -> Outline:
    spec = resolve(source := normalised(name, text), parse(source))
    if spec.errors:
        raise SpecError(spec.errors)
    samples = s.of_type(spec.lines, s.SamplesLine)
    axes = s.of_type(spec.lines, s.AxisLine)
    files = list(dict.fromkeys(line.file.text for line in samples))
    if len(files) != 1:
        hint = 'X and y stand in for one, as in `samples p(x | k) from "cases.csv"`'
        raise error(Place(name), f"the spec has {len(files)} files of samples", hint)
    states, *others = (line for line in axes if line.kind == "states")
    if others:
        raise error(others[0].span, "y can stand for only one axis of states")
    if states.formula:
        raise error(states.formula.span, "y stands for the states, so they cannot have a formula")
    columns_of = {line.name.text: columns_in(line, spec.names) for line in axes}
    columns: list[str] = []
    for line in samples:
        words = [*line.head.axes, *(label for axis, label in line.head.givens if axis is None)]
        columns += [column for word in words for column in columns_of.get(word.text, ())]
        columns += [line.weight.text] if line.weight else []
        columns += [amount.column for amount in line.values]
    tested = (atom.text for line in samples if line.where for atom in atoms_in(line.where, spec.names))
    return Outline(
        name,
        files[0],
        states.column.strip(),
        tuple(dict.fromkeys(columns)),
        tuple(column for word in tested for column in columns_of.get(word, [word])),
        any(line.confidence for line in s.of_type(spec.lines, s.LimitLine)),
    )
