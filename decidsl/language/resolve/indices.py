"""Index variables: the new names in `for all i in 0..9` and `sum over j in {a, b}`.

Each is held as an axis that no distribution involves, and that its quantifier fixes. So values, events and
`where` need not know of it. Statements that bind one name share its axis, and each selects its own values.
"""

from collections.abc import Iterator, Mapping, Sequence

from decidsl.base.diagnostics import Faults, did_you_mean, error
from decidsl.language.resolve.names import Definition, Names, atoms_in
from decidsl.language.syntax import tree as s


def index_lines(
    lines: Sequence[s.Node], defined: Mapping[str, Definition], faults: Faults
) -> dict[str, s.AxisLine]:
    """An axis for each such name, as if a statement had declared it."""
    names = Names(defined, set())
    found: dict[str, list[s.Membership]] = {}
    ranges: list[s.InRange] = []
    for domain, reach in _domains(lines):
        bindings = s.bindings(domain)
        for binding in bindings:
            word = binding.axis
            assert isinstance(word, s.Word)
            if word.text in defined or word.text == "d":
                continue
            found.setdefault(word.text, []).append(binding)
            ranges.extend([binding] if isinstance(binding, s.InRange) else [])
            events = domain.where.operands if isinstance(domain.where, s.Logic) else ()
            users = (*reach, *(event for event in events if event not in bindings))
            if not any(_mentions(node, word.text, names) for node in users):
                axes = [name for name, line in defined.items() if isinstance(line, s.AxisLine)]
                hint = did_you_mean(word.text, axes) or "use it as an index variable, or leave it out"
                faults.add(
                    error(word.span, f"there is no axis `{word.text}`, and nothing here uses it", hint)
                )
    for binding in ranges:
        for atom in s.of_type(atoms_in(binding.values, names), s.Word):
            if atom.text in found or isinstance(defined.get(atom.text), s.AxisLine):
                name = binding.axis.span.text
                hint = f"give `{name}` a fixed range, and narrow it as in `where {name} > {atom.text}`"
                faults.add(error(atom.span, f"the range of `{name}` cannot depend on `{atom.text}`", hint))
    return {name: _axis_line(name, bindings) for name, bindings in found.items()}


def _domains(lines: Sequence[s.Node]) -> Iterator[tuple[s.Domain, tuple[s.Node, ...]]]:
    """Each, with the nodes in which its names are bound."""
    for line in lines:
        if isinstance(line, s.LimitLine) and line.domain:
            yield line.domain, (line.comparison,)
        elif isinstance(line, s.ReportLine) and line.domain:
            yield line.domain, (line.expression,)
        if isinstance(line, s.GoalLine | s.LetLine):
            yield from (
                (node.domain, (node.term,)) for node in s.within(line) if isinstance(node, s.Quantifier)
            )


def _mentions(node: s.Node, name: str, names: Names) -> bool:
    return any(atom.text == name for atom in atoms_in(node, names))


def _axis_line(name: str, bindings: Sequence[s.Membership]) -> s.AxisLine:
    items: dict[str, s.Node] = {}
    for binding in bindings:
        for item in [binding.values] if isinstance(binding, s.InRange) else binding.labels:
            items.setdefault(item.span.text, item)
    first = bindings[0]
    return s.AxisLine(
        first.span, "indices", s.Word(first.axis.span, name), name, tuple(items.values()), False
    )
