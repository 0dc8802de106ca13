"""What a checked certificate proves and what it assumes, in plain words."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby, islice

import numpy as np

from decidsl import numerals
from decidsl.certificate import checker
from decidsl.certificate.writer import Record
from decidsl.diagnostics import counted, listed

_MOST_PARTS, _MOST_LINES = 8, 12


def statement(certificate: Record, ours: Record | None, points: int) -> Iterator[str]:
    """`ours` is the spec's task, if that was found to be the certificate's."""
    # Names prove nothing, so with a spec they are taken from the spec.
    task, randomized = ours or certificate["task"], certificate["task"]["randomized"]
    kind, rules = "strategy" if randomized else "partition", _rules(task)
    scope = (
        f"{counted(points, 'observation')} of {listed([str(a.get('name')) for a in task['observations']])}"
    )
    none = "No strategy, even by lot," if randomized else "No partition"

    yield "Valid. Proven, in exact arithmetic:"
    if certificate["strategy"] is not None:
        yield f"- The certificate's {kind} covers the {scope}{', and keeps these limits:' if rules else '.'}"
    elif certificate["claims"][0]["bound"] is None:
        yield f"- {none} for the {scope} keeps all of these limits:"
    else:
        yield f"- The certificate holds no strategy, only a bound{', for these limits:' if rules else '.'}"
    yield from (f"    {rule}" for rule in rules)
    if certificate["strategy"] is not None:
        yield from _decisions(certificate["strategy"]["choices"], task)
    conditions = ["keeps the limits"] if rules else []
    for goal, claim in zip(task["objectives"], certificate["claims"], strict=False):
        if claim["bound"] is not None:
            yield f"- The goal is to {goal['goal']} {_named(goal, task)}."
            yield from _claimed(
                claim, goal["goal"], f"{none} that {listed(conditions)}" if conditions else none
            )
        conditions = [*conditions[: bool(rules)], "is as good on the goals above"]
    yield ""
    yield from _assumed(certificate, task, ours)


def _decisions(choices: list[str | int], task: Record) -> Iterator[str]:
    """The strategy, to hold against a report: its stretches of X if they are few, or else its counts."""
    named = {choice: "by lot" if isinstance(choice, int) else choice for choice in set(choices)}
    stretches = [(choice, len(list(own))) for choice, own in islice(groupby(choices), _MOST_LINES + 1)]
    if len(stretches) > _MOST_LINES:
        counts = Counter(map(named.__getitem__, choices))
        yield f"- It decides {listed([f'{label} at {count:,}' for label, count in counts.items()])} of them."
        return
    yield "- It decides:"
    start, axes = 0, [axis["labels"] for axis in task["observations"]]
    for choice, length in stretches:
        first, last = (point_text(axes, point) for point in (start, start + length - 1))
        yield f"    {named[choice]} " + (
            f"at `{first}`" if length == 1 else f"from `{first}` through `{last}`"
        )
        start += length


def point_text(axes: list[list[str]], point: int) -> str:
    positions = np.unravel_index(point, list(map(len, axes)))
    text = ", ".join(labels[position] for labels, position in zip(axes, positions, strict=True))
    return text if len(axes) == 1 else f"({text})"


def _rules(task: Record) -> list[str]:
    limits, axes = task["limits"], task["observations"]
    rules = [_limit_text(limit, task) for limit in limits[:_MOST_LINES]]
    if len(limits) > _MOST_LINES:
        rules.append(f"and {counted(len(limits) - _MOST_LINES, 'more limit')}")
    for trend in task["order"]:
        never = "falls" if trend["increasing"] else "rises"
        rules.append(f"the decision never {never} along {axes[trend['axis']].get('name')}")
    return rules


def _claimed(claim: Record, goal: str, none: str) -> Iterator[str]:
    value, bound = optional(claim["value"]), checker.number(claim["bound"])
    digits = 10 if value is None else numerals.apart(value, bound, 10)
    side, rounding = ("below", numerals.DOWN) if goal == "minimize" else ("above", numerals.UP)
    proven = "does better" if value == bound else f"gets {side} {numerals.figure(bound, digits, rounding)}"
    reached = "" if value is None else f"It reaches {numerals.figure(value, digits)}. "
    yield f"  {reached}{none} {proven}."
    if value is not None and value != bound:
        gap = numerals.figure(abs(value - bound), 2, numerals.UP)
        yield f"  That leaves a gap of {gap}: it is not proven to be the very best."


def _assumed(certificate: Record, task: Record, ours: Record | None) -> Iterator[str]:
    tables = listed([f"p(x | {measure['name']})" for measure in task["measures"]], 4)
    if ours:
        flagged = ours["randomized"] != certificate["task"]["randomized"]
        own = ", but for the bounds of its limits with confidence" if certificate.get("promise") else ""
        yield f"The task is the spec's{', solved with --randomized' if flagged else ''}{own}."
    yield f"Assumed: the {'spec' if ours else 'certificate'}'s tables are the true distributions: {tables}."
    if not ours:
        yield "Not checked: that the task is what the spec's text says. `--spec SPEC` checks that."
    promise = certificate.get("promise")
    if isinstance(promise, dict) and isinstance(statements := promise.get("statements"), list):
        yield "Not checked: that the bounds above are tight enough for new cases. The certificate says:"
        yield from (f"    {sentence}" for sentence in statements[:_MOST_LINES])


def _limit_text(limit: Record, task: Record) -> str:
    rounding = numerals.UP if limit["operator"] == "<=" else numerals.DOWN
    bound = numerals.figure(checker.number(limit["bound"]), 10, rounding)
    return f"{_named(limit, task)} {limit['operator']} {bound}"


def _named(figure: Record, task: Record) -> str:
    """The name, with what the numbers really say if that is short."""
    name, formula = str(figure.get("name")), _formula(figure["term"], task, [_MOST_PARTS])
    return name if formula in (None, name) else f"{name}: {formula}"


def _formula(term: Record, task: Record, budget: list[int]) -> str | None:
    budget[0] -= len(term["rates"]) + len(term["maxima"]) or 1
    if budget[0] < 0:
        return None
    parts = [(weight, f"P(decide {decision} | {measure})") for weight, measure, decision in term["rates"]]
    for weight, j in term["maxima"]:
        pieces = [
            _formula(piece, task, budget) for piece in task["maxima"][checker.whole_number(j)]["pieces"]
        ]
        if None in pieces:
            return None
        parts.append((weight, f"max({', '.join(map(str, pieces))})"))
    constant = checker.number(term["constant"])
    texts = [numerals.figure(constant, 10)] if constant or not parts else []
    for weight, part in parts:
        factor = numerals.figure(checker.number(weight), 10)
        texts.append({"1": part, "-1": f"-{part}"}.get(factor, f"{factor} * {part}"))
    return texts[0] + "".join(f" - {text[1:]}" if text[0] == "-" else f" + {text}" for text in texts[1:])


def optional(text: str | None) -> Fraction | None:
    return None if text is None else checker.number(text)
