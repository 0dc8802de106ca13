"""Text to syntax tree."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from lark import Token, Transformer_NonRecursive, UnexpectedToken

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Faults, Source, Span, SpecError, did_you_mean, error
from decidsl.language.syntax import ambiguity, lexer
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.misparse import misparse
from decidsl.language.syntax.notation import plain_notation
from decidsl.model.axes import canonical

_PLAIN_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "×": "*"}
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def parse(source: Source) -> tuple[s.Node, ...]:
    """The statements of a spec, with the textbooks' notation put into the language's own."""
    return plain_notation(parse_as_written(source))


def parse_statement(span: Span, tokens: Sequence[Token]) -> tuple[s.Node, ...]:
    """Its nodes: one line may hold several limits."""
    _check_brackets(span.source, tokens)
    found = _parse(span, tokens, "start")
    return found if isinstance(found, tuple) else (found,)


def parse_as_written(
    source: Source, statement: Callable[[Span, Sequence[Token]], tuple[s.Node, ...]] = parse_statement
) -> tuple[s.Node, ...]:
    """The statements. One that does not parse is `Broken`, so that the others can be checked."""
    lines: list[s.Node] = []
    all_faults = Faults()  # ends the run if there are too many to show
    for tokens in lexer.statements(source.text, list(_scanned(source))):
        span = Span(source, *lexer.extent(tokens))
        faults = Faults()
        with faults.gather(span):
            lines += statement(span, tokens)
        if faults.found:
            all_faults.add(fault := SpecError(faults.found))
            lines.append(_broken(span, tokens, fault))
    return tuple(lines)


def parse_rule(source: Source) -> s.Node:
    """Parses a rule, also as an answer prints it.

    That may start with `subject to d =`, and have `0.3 p(x | a)`, which is read as a product unless it stands
    in a divisor or a power.
    """
    products: list[Token] = []
    tokens = _tokens(source)
    tokens = tokens[2:] if tokens[:2] == ["subject", "to"] else tokens
    for token in tokens[2:] if tokens[1:2] == ["="] and tokens[0].type == "WORD" else tokens:
        if token == "(" and products[-1:] == ["p"] and _ends_in_factor(products[-6:-1]):
            products.insert(-1, Token.new_borrow_pos("TIMES", "*", products[-1]))
        products.append(token)
    node: s.Node = _parse(Span(source, 0, len(source.text)), products, "expression")
    return node


def _ends_in_factor(tokens: Sequence[Token]) -> bool:
    shape = "".join(
        "n" if token.type == "NUMBER" else token if token in ("/", "^") else " " for token in tokens
    )
    return re.search(r"(^| )n(/n)?$", shape) is not None


def parse_labels(source: Source) -> tuple[s.Node, ...]:
    items: tuple[s.Node, ...] = _parse(Span(source, 0, len(source.text)), _tokens(source), "labels")[0]
    for interval in s.of_type(items, s.Interval):
        raise error(interval.span, "these values cannot be continuous", "give the range a `step`")
    return items


def _scanned(source: Source) -> Iterator[Token]:
    size = 0
    for token in lexer.scan(source.text):
        if token.type == "SPACE":
            size += token.count("\n")
        else:
            size += 1 if token.type in ("COMMENT", "BODY", lexer.OPEN_BODY) else len(token)
        if size > ceilings.CODE.default:
            ceilings.CODE.check(size, _span(source, token))
        yield token


def _span(source: Source, place: Any) -> Span:
    return Span(source, place.start_pos, place.end_pos)


def _check_brackets(source: Source, tokens: Sequence[Token]) -> None:
    depth = 0
    for token in tokens:
        if token.type == lexer.OPEN_BODY:
            start = _span(source, token).start
            raise error(
                Span(source, start, start + 1), "this table is never closed", "add `}` after its last row"
            )
        if token.type == lexer.OPEN_BRACKET:
            raise error(_span(source, token), f"this `{token}` is never closed")
        depth += (token.type in lexer.OPENING) - (token.type in lexer.CLOSING)
        if token.type in lexer.OPENING:
            ceilings.NESTING.check(depth, _span(source, token))


def _broken(span: Span, tokens: Sequence[Token], fault: SpecError) -> s.Broken:
    alone = lexer.next_statement(span.source.text, span.start, span.end) == span.end
    texts = ((token, token.strip('"')) for token in tokens if token.type == "TEXT" or token.isidentifier())
    words = tuple(s.Word(_span(span.source, token), text) for token, text in texts)
    return s.Broken(span, fault, tokens[0].value if alone else "", words, alone and ":" in tokens)


def _tokens(source: Source) -> list[Token]:
    return [token for token in lexer.scan(source.text) if token.type not in lexer.BLANKS]


def _parse(span: Span, tokens: Sequence[Token], rule: str) -> Any:
    text = span.source.text
    parser = lexer.automaton(rule)
    if not text.isascii() and (half := _SURROGATE.search(text, span.start, span.end)):
        at = Span(span.source, *half.span())
        raise error(at, "this is not a Unicode character", "the text was probably read in the wrong encoding")
    try:
        for token in tokens:
            lexer.feed(parser, text, token)
        return _Builder(span.source).transform(parser.feed_token(Token("$END", "", span.end)))
    except UnexpectedToken as caught:
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        raise misparse(span, caught.token.start_pos - span.start, accepted, rule) from None


class _Builder(Transformer_NonRecursive[Token, Any]):
    """A method for each rule of the grammar, given the rule's span and its parts."""

    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self._source = source

    def __default__(self, data: str, children: list[Any], meta: Any) -> Any:
        return getattr(self, f"_{data}")(_span(self._source, meta), *children)

    def _word(self, span: Span, token: str) -> s.Word:
        if not token.isidentifier():
            raise error(span, f"`{token}` is not a word", f'as a label, quote it: "{token}"')
        return s.Word(span, str(token))

    def _text(self, span: Span, token: str) -> s.Text:
        return s.Text(span, token[1:-1].replace('""', '"'))

    def _number(self, span: Span, token: str) -> s.Number:
        value = numerals.parse(token)
        if value is None:
            raise error(span, "this number is too long", numerals.TOO_LONG)
        return s.Number(span, canonical(str(token)), value)

    def _signed_number(self, span: Span, minus: str | None, top: str, *over: str | None) -> s.Number:
        number = self._number(span, top)
        bottom = self._number(span, over[1]).value if over[1] else 1
        if over[1]:
            ambiguity.check_unit(top, over[1], span)
        if not bottom:
            raise error(span, "this divides by zero")
        value = (-number.value if minus else number.value) / bottom
        return s.Number(span, numerals.exact(value), value) if minus or over[1] else number

    def _tuple(self, _: Span, *parts: Any) -> tuple[Any, ...]:
        return parts

    _words = _texts = _arguments = _givens = _given = _entry = _bounds = _tuple

    def _where(self, _: Span, event: s.Node) -> s.Node:
        return event

    def _body(self, span: Span, _: str) -> Span:
        return span

    def _comparator(self, _: Span, token: str) -> str:
        return _PLAIN_SIGNS.get(token, str(token))

    def _negative(self, span: Span, _: str, operand: s.Node) -> s.Node:
        return s.Sum(span, ((-1, operand),))

    def _sum(self, span: Span, *parts: Any) -> s.Node:
        terms = parts[::2]
        for term, following in pairwise(terms):
            ambiguity.check_quantifier_end(term, following, span)
        signs = [1, *(1 if sign == "+" else -1 for sign in parts[1::2])]
        return s.Sum(span, tuple(zip(signs, terms, strict=True)))

    def _product(self, span: Span, left: s.Node, operator: str, right: s.Node) -> s.Node:
        if operator == "/":
            ambiguity.check_quotient(left, right)
        return s.Operation(span, _PLAIN_SIGNS.get(operator, str(operator)), left, right)

    def _power(self, span: Span, base: s.Node, exponent: s.Node) -> s.Node:
        return s.Operation(span, "^", base, exponent)

    def _choice(self, span: Span, condition: s.Node, _: str, then: s.Node, otherwise: s.Node) -> s.Node:
        return s.Choice(span, condition, then, otherwise)

    def _quantifier(self, span: Span, name: s.Word, domain: s.Domain, term: s.Node) -> s.Node:
        if name.text not in ("max", "min", "sum"):
            hint = did_you_mean(name.text, ("max", "min", "sum")) or "use `max`, `min` or `sum`"
            raise error(name.span, f"there is no `{name.text} over`", hint)
        return s.Quantifier(span, name, replace(domain, span=name.span.to(domain.span)), term)

    def _for_all(self, span: Span, domain: s.Domain) -> s.Node:
        return replace(domain, span=span)

    def _ranged(self, span: Span, axis: s.Word, *labels: Any) -> tuple[s.Word, s.Node | None]:
        return axis, s.Membership(span, replace(axis), labels) if labels[0] else None

    def _ranged_in(self, span: Span, axis: s.Word, values: s.Range) -> tuple[s.Word, s.Node]:
        return axis, s.InRange(span, replace(axis), (), values)

    def _never(self, span: Span, word: str, label: s.Atom, where: s.Node | None) -> s.Node:
        return s.NeverLine(span, word == "always", label, where)

    def _domain(self, span: Span, *parts: Any) -> s.Node:
        """`k in {2, 3}` stands for `k where k in {2, 3}`."""
        axes, among = zip(*parts[:-1], strict=True)
        events = tuple(filter(None, (*among, parts[-1])))
        if len(events) > 1:
            return s.Domain(span, axes, s.Logic(events[0].span.to(events[-1].span), "and", events))
        return s.Domain(span, axes, events[0] if events else None)

    def _disjunction(self, span: Span, *operands: s.Node) -> s.Node:
        return s.Logic(span, "or", operands)

    def _conjunction(self, span: Span, *operands: s.Node) -> s.Node:
        return s.Logic(span, "and", operands)

    _conditions = _conjunction  # a comma in a condition is `and`

    def _negated(self, span: Span, operand: s.Node) -> s.Node:
        return s.Logic(span, "not", (operand,))

    def _membership(self, span: Span, axis: s.Node, *labels: s.Atom) -> s.Node:
        return s.Membership(span, axis, labels)

    def _labels(self, _: Span, *items: s.Node) -> tuple[tuple[s.Node, ...], bool]:
        ambiguity.check_items(items, binned=False)
        return items, False

    def _bins(self, _: Span, *items: s.Node) -> tuple[tuple[s.Node, ...], bool]:
        ambiguity.check_items(items, binned=True)
        return items, True

    def _axis(self, span: Span, kind: Any, column: Any, name: s.Word | None, *rest: Any) -> s.Node:
        formula, labels = rest[0] and rest[0].value, rest[1]
        if column and not name:
            raise error(span, "`as` needs a name after it")
        name = name or s.Word(_span(self._source, kind), s.DEFAULT_NAMES[kind])
        column = (column or name).text
        if isinstance(labels, s.Around):
            nominal = s.Text(Span(self._source, labels.span.start, labels.span.start), s.NOMINAL)
            return s.AxisLine(span, kind.value, name, column, (nominal,), False, labels, formula)
        if isinstance(labels, s.SetsOf):
            return s.AxisLine(span, kind.value, name, column, None, False, None, formula, labels)
        items, binned = labels or (None, False)
        return s.AxisLine(span, kind.value, name, column, items, binned, None, formula)

    def _cut_off(self, span: Span, token: str) -> s.Node:
        if not token[1:].isidentifier():
            raise error(span, f"`{token[1:]}` is not a word")
        return s.CutOff(span, str(token))

    def _form(self, span: Span, subject: s.Node, operator: str, rule: s.Node) -> s.Node:
        if not isinstance(subject, s.Word) or operator != "=":
            hint = "put it in brackets; a rule of your own is `subject to d = if ...`"
            raise error(rule.span, "an `if` cannot stand here", hint)
        return s.FormLine(span, subject, rule)

    def _head(self, span: Span, name: s.Word, axes: Any, givens: Any) -> s.Node:
        return s.Head(span, name, axes, givens or ())

    def _table(self, span: Span, kind: str, head: s.Head, body: Span | s.File) -> s.Node:
        return s.TableLine(span, kind == "counts", head, body)

    def _file(self, _: Span, name: s.Text, sheet: tuple[Span, tuple[s.Text]] | None) -> s.Node:
        return s.File(name.span, name.text, None if sheet is None else sheet[1][0].text)

    def _samples(self, span: Span, head: s.Head, name: s.Text, *rest: Any) -> s.Node:
        *clauses, where = rest
        given: dict[str, Any] = {}
        for at, parts in (clause for clause in clauses if not isinstance(clause, s.Spellings)):
            if given.setdefault(keyword := re.split(r"\W", at.text)[0], parts) is not parts:
                raise error(at, f"this statement already has `{keyword}`", "join them, or remove one")
        [weight], [sheet] = (given.get(keyword, [None]) for keyword in ("weight", "sheet"))
        file = s.File(name.span, name.text, None if sheet is None else sheet.text)
        missing = tuple(s.of_type(clauses, s.Spellings))
        columns = given.get("columns", ())
        names = tuple(atom.text for atom in columns)
        return s.SamplesLine(span, head, file, weight, missing, where, names, given.get("values", ()))

    def _spellings(self, span: Span, texts: tuple[s.Text, ...], *columns: s.Atom | None) -> s.Node:
        return s.Spellings(span, tuple(text.text for text in texts), tuple(filter(None, columns)))

    def _clause(self, span: Span, *parts: s.Node) -> tuple[Span, tuple[s.Node, ...]]:
        return span, parts

    _sheet = _columns = _weight = _values = _clause

    def _amount(self, span: Span, column: s.Text | None, name: s.Word) -> s.Node:
        return s.Amount(span, name, (column or name).text.strip())

    def _prior(self, span: Span, axis: s.Word | None, *entries: tuple[s.Atom, s.Node]) -> s.Node:
        return s.PriorLine(span, axis, entries)

    def _family(self, span: Span, axis: Token, givens: Any, family: s.Word, *arguments: Any) -> s.Node:
        names, values = zip(*arguments, strict=True)
        return s.FamilyLine(
            span, self._word(_span(self._source, axis), axis), givens or (), family, names, values
        )

    def _argument(self, _: Span, name: Token | None, value: s.Node) -> tuple[s.Word | None, s.Node]:
        return self._word(_span(self._source, name), name) if name else None, value

    def _objective(self, span: Span, then: str | None, sense: str, expression: s.Node) -> s.Node:
        return s.ObjectiveLine(span, bool(then), 1 if sense == "minimize" else -1, expression)

    def _limit(self, span: Span, name: Any, bounds: tuple[s.Comparison, ...], *rest: Any) -> Any:
        if len(bounds) == 1:
            return s.LimitLine(span, name, bounds[0], *rest)
        ambiguity.check_limits(span, bounds, name, *rest)
        return tuple(s.LimitLine(bound.span, None, bound, None, None) for bound in bounds)

    def _trend(self, span: Span, subject: s.Word, direction: str, axes: tuple[s.Word, ...]) -> s.Node:
        return s.TrendLine(span, subject, direction == "increasing", axes)

    def _repeat_exactly(self, span: Span, axes: tuple[s.Word, ...], count: s.Node) -> s.Node:
        return s.RepeatLine(span, axes, count, may_stop=False)

    def _repeat_up_to(
        self, span: Span, axes: tuple[s.Word, ...], most: s.Node, batches: s.Node | None
    ) -> s.Node:
        return s.RepeatLine(span, axes, most, batches=batches)

    def _repeat_fixed(self, span: Span, axes: tuple[s.Word, ...], most: s.Node, batches: s.Node) -> s.Node:
        return s.RepeatLine(span, axes, most, batches=batches, is_fixed=True)

    def _repeat_in_batches(self, span: Span, axes: tuple[s.Word, ...], *sizes: s.Node) -> s.Node:
        return s.RepeatLine(span, axes, sizes=sizes)

    def _optional(self, span: Span, axes: tuple[s.Word, ...], after: tuple[s.Word, ...] | None) -> s.Node:
        return s.OptionalLine(span, axes, after or ())

    # Rules whose parts are a node's fields, in order.
    _brackets, _call, _comparison, _decide = s.Brackets, s.Call, s.Comparison, s.Decide
    _contains, _sets = s.Contains, s.SetsOf
    _interval, _formula, _around = s.Interval, s.Formula, s.Around
    _range, _param, _let, _report = s.Range, s.ParamLine, s.LetLine, s.ReportLine
    _randomized, _otherwise, _follows, _cuts = s.RandomizedLine, s.OtherwiseLine, s.FollowsLine, s.CutsLine
