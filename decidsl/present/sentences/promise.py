"""What is guaranteed about new cases, or why nothing can be, in words."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed
from decidsl.model.promise import AllCases, Allowance, HeldOut, Margin, Passed, Promise, Tally, Test
from decidsl.model.task import Task
from decidsl.present.sentences.wording import DIGITS, directed
from decidsl.solve.reductions.confidence.binomial import fewest_cases, most_errors, rules_out
from decidsl.solve.reductions.confidence.claims import Claim, claims_of
from decidsl.solve.reductions.confidence.cutoffs import is_nested
from decidsl.solve.reductions.confidence.holdout import passes

_MOST_LINES = 8


def promise_sentences(task: Task, promise: Promise | None) -> Iterator[str]:
    if promise is None:
        return
    claims = claims_of(task)
    risk = promise.risk
    method = promise.method
    each = method.each
    match promise.outcome, method:
        case "made", AllCases() as bounds:
            yield from _by_cutoff(claims, risk, bounds)
        case "made", HeldOut() as tested:
            yield from _by_holdout(claims, risk, tested)
        case "too few", _:
            if isinstance(method, AllCases):
                short = [claim for claim, most in zip(claims, method.allowed, strict=True) if most == -1]
            else:
                short = [
                    c for c in claims if c.is_single and not rules_out(c.rate, 0, c.cases, c.level(each))
                ]
            yield from _too_few(short, risk, each, split=isinstance(method, HeldOut))
        case "too tight", AllCases(allowed=allowed):
            yield from _too_tight(claims, risk, each, allowed)
        case "infeasible", _:
            yield from _infeasible(risk, split=isinstance(method, HeldOut))
        case "failed", AllCases(allowed=allowed):
            yield _refusal(risk)
            pairs = zip(claims, allowed, strict=True)
            yield from _shortened(
                [
                    _allowance(c, allowance)
                    for c, allowance in pairs
                    if isinstance(allowance, Passed) and not allowance.ends
                ]
            )
            yield "Gather more cases, or loosen the limit or its confidence."
        case "failed", HeldOut() as tested:
            yield from _failed(claims, risk, tested)
        case _:
            yield "Time ran out before any strategy could be tested, so nothing is guaranteed."


def recheck_sentences(task: Task, promise: Promise) -> Iterator[str]:
    """What `verify` has worked out again, and what it cannot."""
    claims = claims_of(task)
    method = promise.method
    if promise.outcome != "made":
        yield "Nothing is guaranteed of new cases, since there is no strategy."
        return
    yield "A statistical guarantee, which is not proven:"
    yield from (f"    {sentence}" for sentence in _promise(claims, promise.risk))
    if isinstance(method, AllCases):
        tested = any(isinstance(allowance, Passed) for allowance in method.allowed)
        bounds = (
            "the order-statistic bounds of"
            if all(map(is_nested, claims))
            else "the bounds for all cut-offs on"
        )
        bounds = "those that exact tests give on" if tested else bounds
        yield f"Checked: the limits above are {bounds} the spec's cases."
        yield from _instead(method)
        yield from _not_randomized(method)
        lines = [_allowance(claim, most) for claim, most in zip(claims, method.allowed, strict=True)]
    else:
        yield (
            f"Checked: the tables are the cases that seed {method.seed} does not hold out, and the strategy "
            "passes its tests on the others."
        )
        lines = _results(claims, method)
    yield from (f"    {line}" for line in _shortened(lines))
    if isinstance(method, HeldOut):
        yield (
            "Not checked: that the earlier candidates passed too, or how the seed was chosen. Trying seeds "
            "or strategies until one passes voids the guarantee."
        )


def is_tightened(task: Task) -> bool:
    """Whether a confidence has tightened the bound of some limit."""
    return any(limit.stated is not None for limit in task.limits)


def percent(share: Fraction) -> str:
    text = numerals.exact(100 * share)
    return f"{text if len(text) < 20 else numerals.figure(100 * share)}%"


def _by_cutoff(claims: Sequence[Claim], risk: Fraction, method: AllCases) -> Iterator[str]:
    families, allowed = method.families, method.allowed
    yield from _promise(claims, risk)
    yield from _instead(method)
    if method.instead:
        yield "None of those passed its tests on held-out cases and did better."
    among = f"shared among {families} families of cut-offs"
    shared = f", with the {percent(method.each * families)} {among}" if families > 1 else ""
    if any(isinstance(allowance, Passed) for allowance in allowed):
        yield f"The cut-offs had exact binomial tests on all the cases, with none held out{shared}."
    elif all(map(is_nested, claims)):
        yield f"This is the order-statistic bound, which holds no cases out{shared}."
    else:
        yield f"The bounds hold for all cut-offs at once, so no cases are held out{shared}."
    yield from _not_randomized(method)
    yield from _shortened([_allowance(claim, most) for claim, most in zip(claims, allowed, strict=True)])


def _not_randomized(method: AllCases) -> Iterator[str]:
    if method.lots:
        yield "Randomizing is allowed but not used, since half the cases would have to be held out for it."


def _instead(method: AllCases) -> Iterator[str]:
    if method.instead:
        risk = percent(method.each * method.families)
        yield (
            f"The rule sees only {method.instead[0]}, and is compared only with other such rules. Those had "
            f"a risk of {risk}, and the rest was for other kinds of rule."
        )


def _by_holdout(claims: Sequence[Claim], risk: Fraction, method: HeldOut) -> Iterator[str]:
    yield from _promise(claims, risk)
    which = "the only candidate" if method.passed == 1 else f"the loosest of {method.passed} candidates"
    yield (
        f"About half the cases were held out (seed {method.seed}), and the tables and their rates are those "
        f"of the others. This strategy is {which} that passed exact binomial tests on the held-out cases."
    )
    if method.each < risk:
        yield f"Those had a risk of {percent(method.each)}, and the rest was for cut-offs on one observation."
    yield from _shortened(_results(claims, method))


def _results(claims: Sequence[Claim], method: HeldOut) -> list[str]:
    def room(claim: Claim, test: Tally) -> str:
        return f"; up to {most_errors(claim.rate, test.cases, claim.level(method.each)):,} would pass"

    return [
        f"{_test_result(claim, test)}{room(claim, test) if isinstance(test, Tally) else ''}."
        for claim, test in zip(claims, method.tests, strict=True)
    ]


def _too_few(claims: Sequence[Claim], risk: Fraction, each: Fraction, *, split: bool) -> Iterator[str]:
    """Why claims would fail even with no error at all. `each` is the risk left for one of them."""
    yield _refusal(risk)
    lines = []
    for claim in claims:
        needed = fewest_cases(claim.rate, 0, claim.level(each))
        if needed is None:
            lines.append(f"No number of cases can show that {_limit(claim)}.")
            continue
        if needed <= claim.cases:  # enough for one rule, but not for all at once
            lines.append(f"The {counted(claim.cases, 'case')} are too few to show that {_limit(claim)}.")
            continue
        more = f" held out, so about {2 * needed:,} in all," if split else ""
        lines.append(
            f"To show that {_limit(claim)} takes at least {counted(needed, 'case')}{more} with no error "
            f"among them, and there {'is' if claim.cases == 1 else 'are'} {claim.cases:,}."
        )
    yield from _shortened(lines)


def _too_tight(
    claims: Sequence[Claim], risk: Fraction, each: Fraction, allowed: Sequence[Allowance]
) -> Iterator[str]:
    yield _refusal(risk)
    yield "Some cut-off keeps the limits on these cases, but none with the margin that the guarantee needs."
    yield from _shortened(
        [
            _allowance(claim, most)
            + (
                _cases_needed(claim, most + 1, each, "case")
                if isinstance(most, int) and is_nested(claim)
                else ""
            )
            for claim, most in zip(claims, allowed, strict=True)
        ]
    )


def _infeasible(risk: Fraction, *, split: bool) -> Iterator[str]:
    yield _refusal(risk)
    cases = "the cases that are not held out" if split else "these cases"
    advice = "Remove `with confidence` to see which limits conflict."
    rules = "strategy" if split else "partition"
    yield f"No {rules} keeps the limits even on {cases}, so more of the same would not help. " + advice


def _failed(claims: Sequence[Claim], risk: Fraction, method: HeldOut) -> Iterator[str]:
    yield _refusal(risk)
    yield f"About half the cases were held out (seed {method.seed}), and the first candidate failed on them."
    yield from _shortened(
        [
            f"{_test_result(claim, test)}."
            + (
                _cases_needed(claim, test.errors, method.each, "held-out case")
                if isinstance(test, Tally)
                else ""
            )
            for claim, test in zip(claims, method.tests, strict=True)
            if not passes(claim, test, method.each)
        ]
    )
    if method.each < risk:
        yield "Cut-offs on one observation alone were tried too, and gave no rule."
    yield "Gather more cases, loosen a limit, or allow fewer strategies: wider bins, or `increasing`."


def _promise(claims: Sequence[Claim], risk: Fraction) -> Iterator[str]:
    limits = listed(list(map(_limit, claims)), 4)
    yield (
        f"With confidence {percent(1 - risk)}, {limits} on new cases: at most {percent(risk)} of samples "
        f"lead to a strategy that breaks {'this limit' if len(claims) == 1 else 'any of these limits'}. "
        "The cases must be independent, and new ones drawn as they were."
    )
    if len({claim.limit.confidence for claim in claims}) > 1:
        yield "The guarantee covers the limits together, so all are held to the highest confidence asked for."


def _refusal(risk: Fraction) -> str:
    return (
        f"No strategy can be guaranteed to keep the limits on new cases with confidence {percent(1 - risk)}."
    )


def _limit(claim: Claim) -> str:
    bound = claim.bound
    text = numerals.exact(bound)
    return f"`{claim.title}` {claim.limit.operator} {text if len(text) < 20 else numerals.figure(bound)}"


def _passed(claim: Claim, passed: Passed) -> str:
    how = "" if claim.share.prevalence is None else ", by bounds on its two rates,"
    if not passed.ends:
        needs = f" One must flag {passed.fewest:,} cases rightly, and few wrongly." if passed.fewest else ""
        return f"`{claim.title}`{how} passed at no cut-off on the {counted(claim.cases, 'case')}.{needs}"
    first, last = passed.ends
    flagged = f"{first.cases:,} to {last.cases:,}" if first != last else f"{last.cases:,}"
    return (
        f"`{claim.title}`{how} passed at the cut-offs that flag {flagged} of the "
        f"{counted(claim.cases, 'case')}; the loosest flags {last.errors:,} wrongly."
    )


def _allowance(claim: Claim, most: Allowance) -> str:
    if isinstance(most, Passed):
        return _passed(claim, most)
    cases = counted(claim.cases, "case")
    if isinstance(most, Margin):
        margin = directed(most.size, DIGITS, numerals.UP)
        return f"`{claim.title}` needs a margin of {margin}; the smallest of its samples has {cases}."
    if claim.share.event.dtype != bool:
        side, way = ("most", numerals.DOWN) if claim.sign > 0 else ("least", numerals.UP)
        bound = directed(claim.bound_at(Fraction(most, claim.cases)), DIGITS, way)
        return f"`{claim.title}` may be at {side} {bound} on the {cases}."
    return f"`{claim.title}` may have at most {counted(most, 'error')} among {cases}."


def _test_result(claim: Claim, test: Test) -> str:
    if not isinstance(test, Tally):
        limit = directed(claim.bound_at(test), DIGITS, numerals.UP if claim.sign > 0 else numerals.DOWN)
        return f"`{claim.title}` had the confidence limit {limit} on the held-out cases"
    worth = "" if claim.share.event.dtype == bool else ", with each value counted as a part of one,"
    errors, cases = counted(test.errors, "error"), counted(test.cases, "held-out case")
    return f"`{claim.title}`{worth} had {errors} among {cases}"


def _cases_needed(claim: Claim, errors: int, risk: Fraction, noun: str) -> str:
    needed = fewest_cases(claim.rate, errors, claim.level(risk))
    return f" To allow {errors:,} takes at least {counted(needed, noun)}." if needed else ""


def _shortened(lines: Sequence[str]) -> Iterator[str]:
    yield from lines[:_MOST_LINES]
    if len(lines) > _MOST_LINES:
        yield f"Not shown: {counted(len(lines) - _MOST_LINES, 'more limit')}."
