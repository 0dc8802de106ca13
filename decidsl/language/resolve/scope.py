"""The names and axes that a spec's statements declare, as far as their text tells."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError

from decidsl.base import ceilings
from decidsl.base.diagnostics import Faults, Source, Span, did_you_mean, error
from decidsl.language.resolve.indices import index_lines
from decidsl.language.resolve.names import FUNCTIONS, Definition, Names, in_order_of_use, name_of, noun
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis, listed_labels

_RANKS = {"states": 0, "interventions": 0, "indices": 0, "observations": 1, "decisions": 2}
_ABSENT = -1  # the number of an axis whose statement is lacking or broken, and that may have any label
_DECLARE_NOTHING = ("minimize", "maximize", "then", "subject", "report", "otherwise", "never", "always")


def scope(source: Source, lines: Sequence[s.Node], faults: Faults) -> Names:
    """The declared names. The words of a faulty declaration are `doubtful`: no line is blamed for them."""
    broken = [line for line in s.of_type(lines, s.Broken) if line.first not in _DECLARE_NOTHING]
    faulty: list[s.Node] = [*broken]
    defined = _definitions(lines, faulty, faults)
    if not broken:  # else a name that seems new may be an axis
        defined |= index_lines(lines, defined, faults)
    axis_lines = sorted(s.of_type(list(defined.values()), s.AxisLine), key=lambda line: _RANKS[line.kind])
    kinds = {kind: [line for line in axis_lines if line.kind == kind] for kind in _RANKS}
    if axis_lines:
        ceilings.AXES.check(len(axis_lines) + (not kinds["decisions"]), axis_lines[-1].span)
    for line in kinds["decisions"][1:]:
        faults.add(error(line.span, "a task has one `decisions` axis", "list every decision on one line"))
        faulty.append(axis_lines.pop())
    if not broken:  # else what is lacking may be in a broken line
        _check_axes(source, kinds, defined.get("d"), faults)
    axes = list(map(_spelt_axis, axis_lines))
    if not kinds["decisions"]:  # they are the states over again; without one such axis, they may be anything
        states = kinds["states"][0] if len(kinds["states"]) == 1 else None
        axes.append(like_states(_spelt_axis(states) if states else Axis("", "states", "", ())))
        axis_lines += [states] if states else []
    computed = {number for number, line in enumerate(axis_lines) if _is_computed(line)}
    inferred = set(range(len(axes))) - {
        number for number, line in enumerate(axis_lines) if _is_listed(line, defined)
    }
    lacking = not (kinds["states"] and kinds["observations"])
    unlisted = [
        line
        for line in broken
        if not line.has_colon and (lacking or did_you_mean(line.first, s.DEFAULT_NAMES))
    ]
    if unlisted or (lacking and not broken):
        inferred |= {_ABSENT, len(axes) - 1}
    doubtful = {node.text for line in faulty for node in s.within(line) if isinstance(node, s.Atom)}
    if broken:
        domains = (node for line in lines for node in s.within(line) if isinstance(node, s.Domain))
        doubtful |= {binding.axis.span.text for domain in domains for binding in s.bindings(domain)} - {
            *defined
        }
    if faulty or faults.found:
        doubtful |= {"d", *{"k", "z", "x"}.difference(defined)}
    return Names(defined, set(), tuple(axes), None, computed, inferred, doubtful)


def like_states(states: Axis) -> Axis:
    """The decisions of a spec that lists none."""
    return replace(states, name="d", kind="decisions", column="d")


def _definitions(lines: Sequence[s.Node], faulty: list[s.Node], faults: Faults) -> dict[str, Definition]:
    """Every name that the spec gives, but for those given again or by themselves, which join `faulty`."""
    found: dict[str, Definition] = {}
    # Each part of a distribution names its values again.
    amounts = {v.name.text: v for line in s.of_type(lines, s.SamplesLine)[::-1] for v in line.values}
    for line in (*lines, *amounts.values()):
        if isinstance(line, s.TableLine) and (line.head.is_distribution or line.counts or line.head.givens):
            faulty += [] if line.head.is_distribution else [line.head.name]  # a distribution has no name
        elif isinstance(line, Definition):
            name = name_of(line)
            if (first := found.setdefault(name.text, line)) is not line:
                axes = isinstance(line, s.AxisLine)
                hint = "give each axis a name of its own, before the colon" if axes else "rename one of them"
                message = f"`{name.text}` is already {noun(first)}, on line {first.span.line}"
                faults.add(error(name.span, message, hint))
                faulty.append(line)
    while True:
        try:
            in_order_of_use(found)
            return found
        except CycleError as caught:
            circle = caught.args[1][::-1]
            hint = (
                " uses ".join(f"`{name}`" for name in circle[:8]) if len(circle) > 2 else "give it a new name"
            )
            faults.add(error(name_of(found[circle[0]]).span, f"`{circle[0]}` is defined by itself", hint))
            faulty += map(found.pop, circle[1:])


def _check_axes(
    source: Source, kinds: dict[str, list[s.AxisLine]], taken: Definition | None, faults: Faults
) -> None:
    states, decides = kinds["states"], kinds["decisions"]
    for kind, example in ("states", "healthy, sick"), ("observations", "low, high"):
        if not kinds[kind]:
            hint = f"add a line such as `{kind}: {example}`"
            faults.add(error(Span(source, 0, 0), f"the spec has no `{kind}`", hint))
    if not decides and len(states) > 1:
        message = "with several states axes, the decisions must be listed"
        named = states[states[1].name.text != "k"].name.text  # the second, unless that has the usual name
        hint = (
            f"{intervention_hint(named)}; or list `decisions:`, and write `P(decide LABEL | ...)` for `error`"
        )
        faults.add(error(states[1].span, message, hint))
    elif not decides and taken:
        hint = "rename it, or give the decisions another name with `decisions NAME: ...`"
        faults.add(
            error(taken.span, f"`d` is the name of the decisions, so it cannot be {noun(taken)}", hint)
        )


def _spelt_axis(line: s.AxisLine) -> Axis:
    labels = listed_labels([item.text for item in line.items or () if isinstance(item, s.Atom)])
    kept = dict.fromkeys(label for label in labels if label == MISSING or not line.binned)
    return Axis(line.name.text, line.kind, line.column.strip(), tuple(kept))


def _is_listed(line: s.AxisLine, defined: Mapping[str, Definition]) -> bool:
    """Whether its text tells its labels. `non-smoker` is a faulty subtraction, and so tells none."""
    sums = [item for item in line.items or () if not isinstance(item, s.Atom | s.Range | s.Interval)]
    words = (word.text for item in sums for word in s.words_in(item))
    return bool(line.items) and all(word in defined or word in FUNCTIONS for word in words)


def _is_computed(line: s.AxisLine) -> bool:
    return line.binned or not all(isinstance(item, s.Atom) for item in line.items or ())


def intervention_hint(name: str) -> str:
    return f"if `{name}` only affects what is observed, declare it with `interventions {name}: ...`"
