"""The names of the distributions that a `P` or `E` speaks of, such as p(x | not good)."""

from collections.abc import Sequence

from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Fixing
from decidsl.language.syntax import tree as s
from decidsl.model.axes import case_text


def condition_of(events: Sequence[s.Node], fixing: Fixing, evaluator: Evaluator) -> str | None:
    """What these events and labels say besides the decision. None if that cannot be told apart from it."""
    names = evaluator.names
    texts = []
    seen = set[s.Node]()
    rest = list(reversed(events))
    while rest:
        if (node := rest.pop()) in seen:
            continue
        seen.add(node)
        value = evaluator.value(node)
        plain = names.plain(node)
        if names.decisions not in value.axes and value.is_event:
            texts.append(node.span.text)
        elif isinstance(plain, s.Logic) and plain.operator == "and":
            rest += reversed(s.children(plain))
        elif value.axes - {names.decisions} - fixing.keys():
            return None
    return ", ".join(filter(None, [*texts, case_text(names.case(fixing))]))
