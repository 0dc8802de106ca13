"""What was proven, in words."""

import decimal
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import (
    accumulate,
    groupby,
    islice,
    pairwise,
    product,
)
from operator import add, mul, sub

from .arithmetic import ZERO
from .ranges import lies_within
from .records import (
    AtMostCuts,
    Boxes,
    Claim,
    Likelihoods,
    Optionals,
    Range,
    Repeat,
    Strategy,
    Task,
    Term,
    Values,
    canonical,
)

DOWN, NEAREST, UP = decimal.ROUND_FLOOR, decimal.ROUND_HALF_EVEN, decimal.ROUND_CEILING
DIGITS, MOST_PARTS, MOST_LINES = 10, 8, 12
Show = Callable[[Fraction, int, str], str]  # a number, to so many digits, rounded that way


def statement(task: Task, strategy: Strategy | None, claims: list[Claim], show: Show) -> Iterator[str]:
    kind = "strategy" if task.randomized else "partition"
    conditions = list(condition_lines(task, show))
    anyone = rivals_text(task.randomized, "", later=False, plan=bool(task.plan))
    merged = isinstance(task.shape, AtMostCuts) and any(
        axis.name not in task.axes for axis in task.shape.axes
    )
    scope = f"{task.points:,} observation{'s' * (task.points != 1)} "
    scope += "that occur" if merged else f"of {' and '.join(task.axes)}"
    bins = (
        "" if task.continuous is None else f", for the listed bins of {list(task.axes)[task.continuous]} only"
    )
    bins += ", at the listed values only" * bool(task.ranges.unchecked)
    yield f"Valid. Proven, in exact arithmetic{bins}:"
    if task.plan:
        yield f"- {plan_text(task, task.plan)}"
    if strategy and task.plan:
        count = len(strategy.steps)
        yield f"- The certificate's plan reaches {count:,} point{'s' * (count != 1)}" + (
            ", and keeps these limits:" if conditions else "."
        )
    elif strategy:
        yield f"- The certificate's {kind} covers the {scope}" + (
            ", and keeps these limits:" if conditions else "."
        )
    elif claims[0].bound is None:
        given = task.objectives[0].given
        valued = f"has a denominator, {formula(given, task, show)}, above 0 and " if given else ""
        yield f"- {anyone} {'' if task.plan else f'for the {scope} '}{valued}keeps all of these limits:"
    else:
        yield "- The certificate holds no strategy, only a bound" + (
            ", for these limits:" if conditions else "."
        )
    yield from (f"    {line}" for line in conditions)
    if strategy:
        yield from step_lines(task, strategy) if task.plan else strategy_lines(task, strategy, show)
    for position, (objective, claim) in enumerate(zip(task.objectives, claims, strict=False)):
        if claim.bound is not None:
            term = formula(objective.term, task, show)
            if objective.given:
                term = f"({term}) / ({formula(objective.given, task, show)}), where that is not 0/0"
            yield f"- The goal is to {objective.goal} {named(objective.name, term)}."
            kept = "the limits" if conditions else ""
            rivals = rivals_text(task.randomized, kept, later=position > 0, plan=bool(task.plan))
            yield "  " + bound_text(objective.goal, claim, rivals, show)


def rivals_text(randomized: bool, kept: str, later: bool, plan: bool = False) -> str:
    """A later objective is best only among strategies that reach the earlier values."""
    conditions = " and ".join([f"keeps {kept}"] * bool(kept) + ["is as good on the goals above"] * later)
    anyone = (
        ("No plan without lots", "No plan, even by lot,")
        if plan
        else ("No partition", "No strategy, even by lot,")
    )
    return anyone[randomized] + f" that {conditions}" * bool(conditions)


def bound_text(goal: str, claim: Claim, rivals: str, show: Show, name: str = "") -> str:
    value = claim.value
    bound = claim.bound or ZERO
    digits = DIGITS
    while value not in (None, bound) and show(value or ZERO, digits, NEAREST) == show(bound, digits, NEAREST):
        if (digits := digits + 1) == 4 * DIGITS:
            break
    beyond = (
        f"below {show(bound, digits, DOWN)}" if goal == "minimize" else f"above {show(bound, digits, UP)}"
    )
    if value is None:
        return f"{rivals} gets {name and name + ' '}{beyond}."
    reached = f"It reaches {name and name + ' = '}{show(value, digits, NEAREST)}."
    if value == bound:
        return f"{reached} {rivals} does better."
    gap = f"That leaves a gap of {show(abs(value - bound), 2, UP)}, so it is not proven to be the very best."
    return f"{reached} {rivals} gets {beyond}. {gap}"


def condition_lines(task: Task, show: Show) -> Iterator[str]:
    for limit in task.limits[:MOST_LINES]:
        text = formula(limit.term, task, show)
        if limit.given:
            text = f"({text}) / ({formula(limit.given, task, show)})"
        bound = show(limit.bound, DIGITS, UP if limit.operator == "<=" else DOWN)
        if limit.given:
            yield f"{limit.name} {limit.operator} {bound}, unless its condition never comes about; that is"
            yield f"  {text} {limit.operator} {bound}"
        else:
            yield f"{named(limit.name, text)} {limit.operator} {bound}"
    if (more := len(task.limits) - MOST_LINES) > 0:
        yield f"and {more:,} more limit{'s' * (more > 1)}"
    for axis, increasing in task.order:
        along = list(task.axes)[axis]
        if task.plan:
            along = f"the count of `{task.axes[along][1]}` at a look, and it goes on only between decisions"
        yield f"the decision never {'falls' if increasing else 'rises'} along {along}"
    match task.shape:
        case AtMostCuts(most, axes):
            yield f"it has at most {most} cut{'s' * (most != 1)} in {', '.join(axis.name for axis in axes)}"
            for directed in (axis for axis in axes if axis.direction):
                way = "falls" if directed.direction > 0 else "rises"
                yield f"the decision never {way} along {directed.name}"
        case Likelihoods(None):
            yield "it follows the likelihoods, by the least of a weighted sum for each decision"
        case Likelihoods(groups):
            each = "".join(f", for each {list(task.axes)[axis]}" for axis in groups or [])
            yield f"it follows the likelihoods, with one run of their ratio for each decision{each}"


def strategy_lines(task: Task, strategy: Strategy, show: Show) -> Iterator[str]:
    """Its stretches of X if they are few, or else its counts."""

    def text(choice: int) -> str:
        chances = (
            f"{task.decisions[d]} {show(p, DIGITS, NEAREST)}" for d, p in strategy.lots[choice].items()
        )
        return task.decisions[choice] if choice < len(task.decisions) else f"by lot ({', '.join(chances)})"

    stretches = [
        (choice, len(list(run))) for choice, run in islice(groupby(strategy.choices), MOST_LINES + 1)
    ]
    if isinstance(task.shape, AtMostCuts) and len(strategy.boxes) == 1:
        yield from box_lines(task, task.shape, strategy.boxes[0])
    elif len(stretches) > MOST_LINES:
        counts: Counter[int] = Counter()
        for choice, count in Counter(strategy.choices).items():
            counts[min(choice, len(task.decisions))] += count
        labels = [*task.decisions, "by lot"]
        yield f"- It decides {', '.join(f'{labels[d]} at {count:,}' for d, count in counts.items())} of them."
    else:
        yield "- It decides:"
        for (choice, length), end in zip(stretches, accumulate(n for _, n in stretches), strict=True):
            first, last = point_text(task, end - length), point_text(task, end - 1)
            yield f"    {text(choice)} " + (
                f"at `{first}`" if length == 1 else f"from `{first}` through `{last}`"
            )
    if task.otherwise and task.otherwise.points:
        label = task.decisions[task.otherwise.decision]
        count = len(task.otherwise.points)
        unless = ", unless the order forbids it" if task.order else ""
        yield f"- At the {count:,} of them that cannot occur it decides {label}{unless}."


def plan_text(task: Task, plan: Repeat | Optionals) -> str:
    axes = list(task.axes)
    plan_axes, first = (
        [axes[a] for a in plan.axes],
        [name for a, name in enumerate(axes) if a not in plan.axes],
    )
    sees = f"A plan sees {' and '.join(first)}, and then " if first else "A plan "
    if isinstance(plan, Optionals):
        waits = (" after " * bool(after) + " and ".join(plan_axes[b] for b in after) for after in plan.after)
        return f"{sees}may observe, in an order that it picks: {'; '.join(map(add, plan_axes, waits))}."
    draws = f"{plan.most:,} independent draw{'s' * (plan.most > 1)} of {plan_axes[0]}"
    if plan.forced:
        return f"{sees}takes {draws}, and decides by their counts."
    if plan.sizes is None:
        several = (
            f"up to {plan.batches:,} batches whose sizes" if plan.batches > 1 else "one batch whose size"
        )
        return f"{sees}may take up to {draws}, in {several} it picks."
    sizes = ", ".join(map(str, plan.sizes[:MOST_LINES])) + ", ..." * (plan.batches > MOST_LINES)
    batches = "one at a time" if plan.batches == plan.most else f"in batches of {sizes}"
    return f"{sees}may take up to {draws}, {batches}, and acts on their counts."


def step_lines(task: Task, strategy: Strategy) -> Iterator[str]:
    made = Counter(min(lot) if len(lot) == 1 else -1 for lot in strategy.steps.values())
    texts = [f"decides {label} at {made[d]:,}" for d, label in enumerate(task.decisions) if made[d]]
    texts += [f"observes at {n:,}" for n in [sum(made[a] for a in made if a >= len(task.decisions))] if n]
    texts += [f"draws a lot at {made[-1]:,}"] * bool(made[-1])
    yield f"- It {', '.join(texts[:MOST_LINES])} of them{', and so on' * (len(texts) > MOST_LINES)}."


def box_lines(task: Task, shape: AtMostCuts, boxes: Boxes) -> Iterator[str]:
    sides = []
    for axis, cuts in groupby(boxes.cuts, lambda cut: cut[0]):
        name, labels = shape.axes[axis].name, shape.axes[axis].labels
        listed = [label for label in labels if label != "missing"]
        ends = pairwise([0, *(t for _, t in cuts), len(listed)])
        phrases = [f"{name} from `{listed[a]}` through `{listed[b - 1]}`" for a, b in ends]
        sides.append(phrases + [f"{name} missing"] * ("missing" in labels))
    yield "- It decides:"
    for box, d in islice(zip(product(*sides), boxes.decisions, strict=True), 2 * MOST_LINES):
        yield f"    {task.decisions[d]} for {', '.join(box) or 'all'}"
    if len(boxes.decisions) > 2 * MOST_LINES:
        yield f"    and so on, in {len(boxes.decisions):,} boxes"


def point_text(task: Task, point: int) -> str:
    labels: list[str] = []
    for axis in reversed(task.axes.values()):
        point, position = divmod(point, len(axis))
        labels.insert(0, axis[position])
    return labels[0] if len(labels) == 1 else f"({', '.join(labels)})"


def named(name: str, text: str) -> str:
    """A name is mere text, so it never stands without what the numbers say."""
    return name if name == text else f"{name}: {text}"


def formula(term: Term, task: Task, show: Show, most: int = MOST_PARTS) -> str:
    """The term, with its heaviest parts only if there are more than `most`."""
    term = canonical(term, task)
    constant, rates = (
        plan_rates(term, task, task.plan) if task.plan else (term.constant, rate_texts(term, task))
    )
    parts: list[tuple[Fraction, str | int]] = [*rates, *((c, j) for j, c in term.maxima.items())]
    shown = parts if len(parts) <= most else sorted(parts, key=lambda part: -abs(part[0]))[:most]
    texts = [show(constant, DIGITS, NEAREST)] if constant or not parts else []
    for c, part in shown:
        text = (
            part if isinstance(part, str) else maximum_text(task.maxima[part], task, show, most // len(shown))
        )
        if isinstance(part, int) and (covered := task.ranges.maxima.get(part)):
            text = f"{text[:-1]}, and likewise for all {range_text(covered, show)})"
        texts.append(text if c == 1 else f"-{text}" if c == -1 else f"{show(c, DIGITS, NEAREST)} * {text}")
    texts += [f"({len(parts) - most:,} more)"] * (len(parts) > most)
    return texts[0] + "".join(f" - {text[1:]}" if text[0] == "-" else f" + {text}" for text in texts[1:])


def rate_texts(term: Term, task: Task) -> list[tuple[Fraction, str]]:
    return [(c, f"P(decide {task.decisions[d]} | {task.measures[m]})") for (m, d), c in term.rates.items()]


def plan_rates(
    term: Term, task: Task, plan: Repeat | Optionals
) -> tuple[Fraction, list[tuple[Fraction, str]]]:
    """Each measure's rates as expected times and chances of decisions, if they are a sum of those."""
    count = len(task.decisions)
    constant = term.constant
    parts = list[tuple[Fraction, str]]()
    calls = [f"times({list(task.axes)[axis]})" for axis in plan.axes]
    for m in sorted({m for m, _ in term.rates}):
        rows = {
            tally: [term.rates.get((m, t * count + d), ZERO) for d in range(count)]
            for t, tally in enumerate(plan.tallies)
        }
        first = plan.tallies[0]
        slopes = [ZERO] * len(calls)
        for tally_counts in sorted(
            plan.tallies, key=sum
        ):  # each brings at most one axis that has no slope yet
            steps = list(map(sub, tally_counts, first))
            rise = rows[tally_counts][0] - rows[first][0] - sum(map(mul, slopes, steps))
            for i in [i for i, step in enumerate(steps) if step and not slopes[i]][:1]:
                slopes[i] = rise / steps[i]
        rests = {tuple(c - sum(map(mul, slopes, taken)) for c in row) for taken, row in rows.items()}
        if len(rests) == 1:
            constant += (least := min(rest := rests.pop()))
            parts += [
                (c, f"E({call} | {task.measures[m]})") for c, call in zip(slopes, calls, strict=True) if c
            ]
            parts += rate_texts(
                Term(ZERO, {(m, d): c - least for d, c in enumerate(rest) if c != least}, {}), task
            )
            continue
        for tally_counts, row in rows.items():
            times = " and ".join(f"{call} = {n}" for call, n in zip(calls, tally_counts, strict=True))
            events = (
                [f"{times} and decide {label}" for label in task.decisions] if len(set(row)) > 1 else [times]
            )
            parts += [
                (c, f"P({event} | {task.measures[m]})") for c, event in zip(row, events, strict=False) if c
            ]
    return constant, parts


def maximum_text(pieces: list[Term], task: Task, show: Show, most: int) -> str:
    forms = (canonical(piece, task) for piece in pieces)
    distinct = list({(t.constant, *t.rates.items(), *t.maxima.items()): t for t in forms}.values())
    shown = distinct if len(distinct) <= most else distinct[: most // 2]
    texts = [formula(piece, task, show, min(most - 1, most // len(shown))) for piece in shown]
    return f"max({', '.join(texts + [f'({len(distinct) - len(shown):,} more)'] * (shown is not distinct))})"


def range_text(covered: Range, show: Show) -> str:
    def text(at: Values) -> str:
        numbers = ", ".join(show(value, DIGITS, NEAREST) for value in at[: len(covered.axes)])
        return numbers if len(covered.axes) == 1 else f"({numbers})"

    sets = sorted({tuple(piece.corners) for piece in covered.pieces if len(piece.corners) == 2})
    for before, after in pairwise(sets.copy() if len(covered.axes) == 1 else ()):
        if before[1] == after[0]:  # two segments that meet read as one
            place = sets.index(after)
            sets[place - 1 : place + 1] = [(sets[place - 1][0], after[1])]
    others = {tuple(piece.corners) for piece in covered.pieces if len(piece.corners) != 2}
    sets += sorted(c for c in others if len(c) > 1 or not any(lies_within(list(s), c[0]) for s in sets))
    words = {1: "at {}", 2: "from {} to {}"}
    texts = [words.get(len(c), "within " + ", ".join(["{}"] * len(c))).format(*map(text, c)) for c in sets]
    more = [f"in {len(texts) - 3:,} more parts"] * (len(texts) > 3)
    return f"{', '.join(covered.axes)} {' or '.join(texts[:3] + more)}"


def exactly(value: Fraction, digits: int, rounding: str) -> str:
    """A short ratio as it is, and any other number as a decimal."""
    top, bottom = value.as_integer_ratio()
    if max(abs(top), bottom) < 10**9:
        return str(value)
    context = decimal.Context(prec=digits, rounding=rounding, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    return f"{context.divide(top, bottom):g}"
