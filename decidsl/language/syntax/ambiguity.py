"""Text that the grammar reads one way, and that its author may well mean another."""

import re
from collections.abc import Iterator, Sequence

from decidsl.base.diagnostics import Span, error
from decidsl.language.syntax import tree as s

_UNIT = re.compile(r"\s*(%|ppm)$")


def check_quantifier_end(term: s.Node, following: s.Node, total: Span) -> None:
    """`max over k of a - b` could take in `b` or not, so it needs brackets.

    If `b` is a quantifier, it stands beside the innermost open one, and leaves any others in doubt
    unless it ranges over their axes itself.
    """
    unclear = [node for node in _open_at_end(term) if isinstance(node, s.Quantifier)]
    if isinstance(following, s.Quantifier):
        quantifiers = (node for node in _open_at_end(following) if isinstance(node, s.Quantifier))
        anew = {axis.text for node in quantifiers for axis in node.domain.axes}
        unclear = [node for node in unclear[:-1] if any(axis.text not in anew for axis in node.domain.axes)]
    if unclear:
        first = unclear[0]
        inside = Span(total.source, first.term.span.start, total.end).text
        rest = Span(total.source, first.span.end, total.end).text
        raise error(
            first.span.to(following.span),
            f"it is not clear where this `{first.name.text} over` ends",
            f"write `{first.domain.span.text} of ({inside})` or `({first.span.text}) {rest}`",
        )


def check_limits(
    line: Span,
    bounds: Sequence[s.Node],
    name: s.Node | None,
    domain: s.Node | None,
    confidence: s.Node | None,
) -> None:
    """Of several limits on one line, a name or an ending could belong to one or to all."""
    if name:
        hint = "give each limit its own `subject to` line, and its own name"
        raise error(name.span, f"`{name.span.text}` could name the first of these limits, or all", hint)
    if domain or confidence:
        ending = Span(line.source, bounds[-1].span.end, line.end).text
        hint = f"give each limit its own `subject to` line, and end one or each of them with `{ending}`"
        at = Span(line.source, bounds[-1].span.start, line.end)
        raise error(at, f"`{ending}` could belong to the last of these limits, or to all", hint)


def check_quotient(left: s.Node, right: s.Node) -> None:
    *_, top = _open_at_end(left)
    if isinstance(top, s.Number) and isinstance(right, s.Number):
        check_unit(top.span.text, right.span.text, top.span.to(right.span))


def check_unit(top: str, bottom: str, span: Span) -> None:
    """`1/2%` is half a percent to a reader, and 50 to the grammar."""
    if (unit := _UNIT.search(bottom)) and not _UNIT.search(top):
        hint = f"write `({top}/{bottom[: unit.start()]}) * 1{unit[0]}` or `{top}/({bottom})`"
        raise error(span, f"the `{unit[1]}` could belong to the fraction, or to its divisor", hint)


def check_items(items: Sequence[s.Node], *, binned: bool) -> None:
    """The items of a list of labels or edges."""
    for item in items:
        text = item.span.text
        if isinstance(item, s.Range | s.Interval) and "..." in text:
            raise error(item.span, "a range has two dots", "write `..`, and `0.5` for `.5` after it")
        if isinstance(item, s.Sum) and (ends := _dashed(item)):
            other = "list only the edges" if binned else f'write "{text}" for a label'
            hint = f"{other}, `{ends[0]}..{ends[-1]}` for a range, or `({text})` to subtract"
            raise error(item.span, f"`{text}` would be a subtraction", hint)
    last = items[-1].span
    if len(items) > 1 and last.text == "randomized" and last.line > items[-2].span.line:
        hint = 'remove the comma that ends the line above, or write "randomized" for a label'
        raise error(last, "`randomized` could be a statement here, or one more label", hint)


def _dashed(item: s.Sum) -> list[str]:
    """The numbers of `18-30`, `-5-5` or `2024-01-31`; none if it is any other sum."""
    first, *others = (term for _, term in item.terms)
    while isinstance(first, s.Sum) and len(first.terms) == 1:
        first = first.terms[0][1]
    numbers = all(isinstance(term, s.Number) for term in (first, *others))
    dashes = others and all(sign < 0 for sign, _ in item.terms[1:])
    return [term.span.text for _, term in item.terms] if numbers and dashes else []


def _open_at_end(node: s.Node) -> Iterator[s.Node]:
    """The node, and those inside it that end where it does with no bracket to close them."""
    yield node
    while isinstance(node, s.Operation | s.Sum | s.Quantifier):
        yield (node := s.children(node)[-1])
