"""The words of the working. A number is exact, or else is marked as rounded."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import zip_longest

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed
from decidsl.explain.working import Working
from decidsl.explain.working.programs import Dual
from decidsl.explain.working.ranking import Ranking, Ratios, too_long_to_rank
from decidsl.explain.working.thresholds import Thresholds
from decidsl.model.answer import Answer
from decidsl.model.axes import labels_at
from decidsl.model.promise import HeldOut
from decidsl.model.spaces import OfCuts
from decidsl.model.task import Task
from decidsl.present.sentences.wording import FINE_DIGITS, in_full, measure_texts, number, quoted

TITLE = "Working"
RATIOS = "Likelihood ratios"
LIKELIHOODS = "Likelihoods"
THRESHOLDS = "Threshold strategies"
PRIMAL = "The primal program"
DUAL = "The dual program"
FARKAS = "The dual program, without the objective"
SOLUTIONS = "Solutions"
SLACKNESS = "Complementary slackness"
PARTITION = "From the randomized optimum to a partition"
ROUGH = (
    "A task with a set of distributions is not worked by hand. To see it worked against the least favourable "
    "ones, which `--json` lists, state those as its tables."
)
ON_STRATEGY = (
    "A task with limits on the strategy itself is not worked by hand, since those limits are no likelihoods."
)
FORM = "A form is not worked by hand, since its cut-offs are found by trying them all."
SETS = (
    "Sets as decisions are not worked by hand. For one state alone, the task is that of Neyman and Pearson."
)
BY_GROUP = "There is no working for cut-offs by group on so many values. With wider bins there is one."
NOTHING = "There is no working to show, since no strategy was returned and nothing was proven."
IN_TERMS = "The programs below are written in these likelihoods:"
ROUNDED = "A number with ≈ is rounded. All others are exact."

_MOST_TERMS = 12
_SHORT = 10_000  # a denominator below this is read as easily as a decimal
_LONG_DECIMAL = 8  # digits; a product of two short probabilities is still shown whole
_MOST_DIGITS = 12  # that are spent on telling two numbers apart


def numeral(value: Fraction, rival: Fraction | None = None) -> str:
    """A number in full if that is short, and else rounded to the digits that tell it from its rival."""
    return in_full(value) or decimal(value, rival)


def short_fraction(value: Fraction) -> str:
    """The number as a fraction. Empty if that is long, or if a decimal is exact."""
    return numerals.ratio(value) if decimal(value).startswith("≈") and value.denominator < _SHORT else ""


def decimal(value: Fraction, rival: Fraction | None = None) -> str:
    """The number as a decimal, so that several can be ranked by eye."""
    if numerals.rounded(value, _LONG_DECIMAL) == value:
        return number(value, _LONG_DECIMAL)
    digits = FINE_DIGITS if rival is None else min(numerals.apart(value, rival, FINE_DIGITS), _MOST_DIGITS)
    text = number(value, digits)
    return f"≈({text})" if " " in text else f"≈{text}"


def column(values: Sequence[Fraction | None], rivals: Sequence[Fraction] = ()) -> list[str]:
    """Numbers to compare with one another. Fractions share the largest denominator, if all can."""
    pairs = zip_longest(values, rivals)
    texts = ["undefined" if value is None else numeral(value, rival) for value, rival in pairs]
    bottoms = [value.denominator for value in values if value is not None]
    common = max(bottoms, default=1)
    if common >= _SHORT or any(common % bottom for bottom in bottoms) or "/" not in "".join(texts):
        return texts
    return [f"{v * common}/{common}" if v and v != 1 else text for v, text in zip(values, texts, strict=True)]


def neighbour(value: Fraction, others: Iterable[Fraction]) -> Fraction:
    """The nearest of the others that differs from this number."""
    return min((other for other in others if other != value), key=lambda o: abs(o - value), default=value)


def summands(terms: Iterable[tuple[Fraction, str]]) -> list[str]:
    """`0.3 a`, `- b`, `+ 2`: the terms of a sum, of which a long one is cut short, visibly."""
    kept = [(weight, name) for weight, name in terms if weight]
    texts: list[str] = []
    for weight, name in kept[:_MOST_TERMS]:
        factor = "" if name and abs(weight) == 1 else numeral(abs(weight))
        sign = ("- " if weight < 0 else "+ ") if texts else "-" * (weight < 0)
        texts.append(sign + f"{factor} {name}".strip())
    if hidden := len(kept[_MOST_TERMS:]):
        texts.append(f"+ ... ({counted(hidden, 'more term')})")
    return texts or ["0"]


def point_text(task: Task, point: int) -> str:
    return ", ".join(labels_at(task.observations, point))


def group_text(task: Task, axes: Sequence[int], group: Ranking) -> str:
    labels = labels_at(task.observations, int(group.points[0]))
    return ", ".join(f"{task.observations[axis].name} = {labels[axis]}" for axis in axes)


def excerpt_caption(shown: int, count: int, noun: str = "observation") -> str:
    return f"{shown:,} of {counted(count, noun)}, around the optimum" if shown < count else ""


def opening(task: Task, answer: Answer) -> Iterator[str]:
    if any(axis.edges is not None for axis in task.observations):
        yield "Each bin is one observation. What follows holds for these bins, and not for other edges."
    if answer.promise:
        held_out = isinstance(answer.promise.method, HeldOut)
        cases = "the training cases alone" if held_out else "the counted cases"
        yield (
            f"All of this is worked on {cases}, with the limits as they were tightened for the confidence. "
            "No strategy here but the one returned carries a guarantee about new cases."
        )


def ratio_sentences(task: Task, ratios: Ratios, group: Ranking) -> Iterator[str]:
    where = f" where {group_text(task, ratios.axes, group)}" if ratios.axes else ""
    names = basis_names(task, group)
    texts = measure_texts(task, task.measures_in_use)
    for name, contrast in zip(names, group.basis, strict=True):
        if len(contrast) > 1:
            yield f"Let {name} = {' '.join(summands((w, texts[m]) for m, w in contrast.items()))}."
    if len(names) < 2:
        yield f"Rank the observations{where} by the sign of {names[0]}, on which alone the goal rests there."
    elif group.signed:
        yield f"Rank the observations{where} clockwise by the angle of the point ({', '.join(names)})."
    else:
        yield f"Rank the observations{where} by {' / '.join(names)}. Equal ratios share a rank."


def basis_names(task: Task, group: Ranking) -> list[str]:
    texts = measure_texts(task, task.measures_in_use)
    pairs = zip("ab", group.basis, strict=False)
    return [texts[next(iter(vector))] if len(vector) == 1 else f"{letter}(x)" for letter, vector in pairs]


def no_ratio(task: Task, working: Working) -> str:
    instead = ", so the dual below compares the decisions by their Bayesian costs" if working.dual else ""
    if too_long_to_rank(task):
        return f"Ranking all the observations exactly would take too long{instead}."
    return f"No table of one likelihood ratio sums this task up{instead}."


def threshold_opening(task: Task, thresholds: Thresholds, *, rates: bool) -> Iterator[str]:
    groups = thresholds.groups
    turns = {", then ".join(task.decisions.labels[d] for d in group.decisions) for group in groups}
    order = turns.pop() if len(turns) == 1 else "the decisions in the order of the columns"
    if task.order:
        way = "rises" if task.order.trends[0].increasing else "falls"
        line = f"The order allows only cut-offs. As {task.observations[task.order.trends[0].axis].name} {way}"
    else:
        line = f"From the lowest rank up{' in each group' * (len(groups) > 1)}"
    if not task.order:
        yield "As under `follows likelihoods`, each decision takes one run of ranks, in any order."
    yield f"{line}, decide {order}. There are {thresholds.count:,} such strategies."
    if sum(len(group.points) for group in groups) < task.measures.points:
        yield f"An observation with no rank gets {task.decisions.labels[0]}. Its decision does not matter."
    if rates:
        yield "R(d | k) is the probability of the decision d, given k."


def threshold_sentences(task: Task, working: Working, thresholds: Thresholds) -> Iterator[str]:
    best = thresholds.best
    complete = thresholds.tried == thresholds.count
    first = task.objectives[0]
    among = (
        "them" if complete else f"the {thresholds.tried:,} nearest to the optimum, which alone were tried,"
    )
    if best is None:
        yield f"None of {among} keeps the limits."
        yield from _other_orders(task, thresholds, "keeps them either")
        return
    if task.limits:
        yield f"The limits are kept by {thresholds.kept:,} of {among.rstrip(',')}."
    cost = best.costs[0]
    returned = working.returned
    value = numeral(first.sign * cost, first.sign * returned.cost if returned else None)
    yield f"The best of {'those' if task.limits else among} has {_equals(quoted(first.quantity), value)}."
    yield from _other_orders(task, thresholds, "does better")
    if returned and returned.cost == cost:
        yield "The strategy returned has that value too."
    elif returned:
        reached = numeral(first.sign * returned.cost, first.sign * cost)
        how = (
            "is randomized"
            if returned.strategy.randomized.any()
            else f"is not one of {'these' if complete else 'those'}"
        )
        how = how if returned.cost < cost else "does less well"
        yield f"The strategy returned {how}: it reaches {reached}."
    if isinstance(task.shape, OfCuts):
        yield "These strategies are listed whether or not they have the shape that the spec asks for."


def _other_orders(task: Task, thresholds: Thresholds, outcome: str) -> Iterator[str]:
    if thresholds.in_every_order:
        yield f"No other order of the decisions {outcome}."
    elif not task.order:
        yield "Other orders of the decisions were not tried. `follows likelihoods` tries them all."


def no_thresholds(task: Task) -> str:
    if task.order:
        return "A threshold on the ratio need not keep the order, so none is listed."
    return "There are too many thresholds to set, so the strategies are not listed."


def primal_sentences(task: Task, working: Working) -> Iterator[str]:
    first = task.objectives[0]
    maxima = working.program.maxima
    yield "q(d | x) is the probability of the decision d at the observation x. Σ sums over x."
    if first.sign < 0:
        yield f"To maximize {quoted(first.quantity)}, the program minimizes its negative."
    if len(task.objectives) > 1:
        yield "This is the program of the first objective. The later ones only choose among its ties."
    if any(limit.operator == ">=" for limit in task.limits):
        yield "A limit with >= is multiplied by -1."
    if any(limit.operator == "=" for limit in task.limits):
        yield "A limit with = makes two rows, one for each direction."
    if any(limit.is_multiplied_out for limit in task.limits):
        yield "A limit on a ratio is multiplied out by its denominator."
    plain = (
        limit.operator == "<=" and limit.bound.is_constant and not limit.is_multiplied_out
        for limit in task.limits
    )
    if first.sign < 0 or not all(plain):
        yield "No q has a minus, since -q(d | x) is written as the other decisions' q, less 1."
    if maxima:
        negated = " A minimum is minus the maximum of its pieces' negatives." * any(
            m.sign < 0 for m in maxima
        )
        yield f"A maximum becomes a variable u that is at least each of its pieces.{negated}"
    if task.order:
        yield (
            "Q(d | x) is the probability of d or a later decision at x. "
            "The order has a row for each x and each neighbour y that follows it."
        )
    if task.shape:
        yield "The program leaves out the shape that the spec asks for. That can only lower its optimum."


def dual_sentences(task: Task, working: Working) -> Iterator[str]:
    if working.dual and working.dual.farkas:
        yield (
            "Weigh the rows by their multipliers and add them up. "
            "If a strategy kept every row, the value below could not be above 0 (Farkas's lemma)."
        )
    else:
        yield "Each row of the primal has a variable here. No solution's value is above the primal's optimum."
    yield "The right side of the line for q(d | x) is the Bayesian cost c(x, d) of that decision."
    if task.order:
        yield (
            "It includes the net flow g(x, d): the sum of f(x, y, e) less that of f(w, x, e), "
            "over the neighbours y after x and w before it, and the decisions e up to d."
        )


def unsolved(task: Task) -> str:
    if task.shape:
        return (
            "The search was among the rules of the shape asked for, and did not solve these programs. "
            "To see their solutions, solve the spec without that line."
        )
    return "The search left no multipliers, so there is no solution of the dual to show."


def multipliers_sentence(values: Sequence[tuple[str, Fraction]], most: int) -> str:
    """The values of the multipliers. Of many, those that are 0 are not named."""
    named = values if len(values) <= most else [(name, value) for name, value in values if value]
    texts = [_equals(name, numeral(value)) for name, value in named]
    rest = " The other multipliers are 0." * (len(named) < len(values))
    if not texts:
        return f"{'Every multiplier is 0. ' * bool(values)}The Bayesian costs are:"
    return f"Take {listed(texts, most)}.{rest} The Bayesian costs are then:"


def flows_sentence(*, complete: bool, some: bool) -> str:
    where = "" if complete else " at the observations shown"
    return f"These flows{where} are above 0:" if some else f"Every flow{where} is 0."


def costs_sentence(working: Working, dual: Dual) -> str:
    best = "The best t(x) is the least cost at x."
    if working.primal is None or dual.farkas:
        return best
    return f"{best} The primal solution q is {'beside it' if working.closed else 'the best that was found'}."


def value_sentences(task: Task, working: Working, dual: Dual) -> Iterator[str]:
    primal = working.primal
    first = task.objectives[0]
    value = numeral(dual.value, primal.cost if primal else None)
    parts = " ".join(summands([(dual.total, ""), (dual.bayesian.constant, "")]))
    steps = f"{parts} = " if dual.total and dual.bayesian.constant else ""
    yield f"Over all x, {_equals('Σ t(x)', numeral(dual.total))}. The dual's value is {steps}{value}."
    if dual.farkas:
        yield "That is above 0, so no strategy keeps all the rows, not even a randomized one."
    elif primal is None:
        yield "No solution of the primal was found. If there is one, its value is at least that."
    elif working.closed:
        yield f"The primal's value is {value} too. The two are equal, so both solutions are optimal."
        if first.sign < 0:
            yield f"That is {_equals(quoted(first.quantity), numeral(-primal.cost))}."
    else:
        yield (
            f"The primal's value is {numeral(primal.cost, dual.value)}. The two differ by "
            f"{numeral(primal.cost - dual.value)}, so the optimum is only known to lie between them."
        )


def slackness_sentences(task: Task, working: Working) -> Iterator[str]:
    yield "q is above 0 only for decisions whose cost c(x, d) equals t(x)."
    if task.order:
        yield "A flow f(x, y, d) is above 0 only where Q(d | x) = Q(d | y)."
    if working.program.rows:
        yield "In each row, the multiplier or the slack is 0:"


def epigraphs_sentence(values: Sequence[tuple[str, Fraction]], most: int) -> str:
    return f"The primal solution has {listed([_equals(name, numeral(v)) for name, v in values], most)}."


def partition_sentences(task: Task, answer: Answer, working: Working, dual: Dual) -> Iterator[str]:
    """The integer program beside the linear one."""
    returned = working.returned
    kind = "partition of the shape asked for" if task.shape else "partition"
    if returned is None:
        if answer.status == "infeasible":
            yield f"A partition has every q at 0 or 1. A search proved that no {kind} keeps the limits."
        else:
            yield f"The time ran out before a {kind} that keeps the limits was found or ruled out."
        return
    gap = returned.cost - dual.value
    unused = dual.unused(returned)
    if not gap:
        yield "This q is the partition returned. So it is optimal too, and randomizing would not help."
        return
    bound = "the randomized optimum" if working.closed else "the dual's value"
    yield (
        "A partition has every q at 0 or 1. The one returned has the value "
        f"{numeral(returned.cost, dual.value)} in the program, which is {numeral(gap)} above {bound}."
    )
    order = ", and the order's slack times its flows" if task.order else ""
    if gap != unused:
        yield f"  {numeral(gap - unused)} of that gap is what its decisions cost above t(x){order}"
    if unused:
        yield f"  {numeral(unused)} of that gap is its slack times the multipliers, as in the table below"
    proven = answer.proofs[0].bound if answer.proofs else None
    if proven == returned.cost:
        yield f"The dual cannot close this gap. A search proved that no {kind} does better."
    elif proven is not None:
        yield f"It is proven that no {kind} is better by more than {_at_most(returned.cost - proven)}."


def _at_most(value: Fraction) -> str:
    return in_full(value) or numeral(numerals.rounded(value, FINE_DIGITS, numerals.UP))


def _equals(name: str, value: str) -> str:
    return f"{name} ≈ {value[1:]}" if value.startswith("≈") else f"{name} = {value}"
