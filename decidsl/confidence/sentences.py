"""What is promised about new cases, or why nothing can be, in words."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from decidsl import numerals
from decidsl.confidence.binomial import fewest_cases, most_faults, rules_out
from decidsl.confidence.claims import Claim, percent
from decidsl.confidence.holdout import Tally
from decidsl.diagnostics import counted, listed

_MOST_LINES = 8

NO_TIME = "Time ran out before any strategy could be tested, so nothing is promised."
NO_STRATEGY = "Remove `with confidence` to see which limits clash."


def by_cutoff(
    claims: Sequence[Claim], risk: Fraction, families: int, allowed: Sequence[int]
) -> Iterator[str]:
    yield from _promise(claims, risk)
    shared = (
        f", with the {percent(risk)} shared among {families} families of cut-offs" if families > 1 else ""
    )
    yield f"This is the order-statistic bound, which holds no cases out{shared}."
    yield from _few([_allowance(claim, most) for claim, most in zip(claims, allowed, strict=True)])


def by_holdout(
    claims: Sequence[Claim], risk: Fraction, tallies: Sequence[Tally], passed: int, seed: int
) -> Iterator[str]:
    yield from _promise(claims, risk)
    which = "the only candidate" if passed == 1 else f"the loosest of {passed} candidates"
    yield (
        f"About half the cases were held out (seed {seed}), and the tables and their figures are those of "
        f"the others. This strategy is {which} that passed exact binomial tests on the held-out cases."
    )
    yield from _few(
        [
            f"{_found(claim, tally)}; up to {most_faults(claim.rate, tally.cases, risk):,} would pass."
            for claim, tally in zip(claims, tallies, strict=True)
        ]
    )


def too_few(claims: Sequence[Claim], risk: Fraction, each: Fraction, *, split: bool) -> Iterator[str]:
    """For claims that would fail with no fault at all. `each` is the risk left for one of them."""
    yield _refusal(risk)
    lines = []
    for claim in claims:
        needed = fewest_cases(claim.rate, 0, each)
        if needed is None:
            lines.append(f"No number of cases can show that {_limit(claim)}.")
            continue
        more = f" held out, so about {2 * needed:,} in all," if split else ""
        lines.append(
            f"To show that {_limit(claim)} takes at least {counted(needed, 'case')}{more} with no fault "
            f"among them, and there {'is' if claim.cases == 1 else 'are'} {claim.cases:,}."
        )
    yield from _few(lines)


def too_tight(
    claims: Sequence[Claim], risk: Fraction, each: Fraction, allowed: Sequence[int]
) -> Iterator[str]:
    yield _refusal(risk)
    yield "Some cut-off keeps the limits on these cases, but none with the margin that the promise needs."
    yield from _few(
        [
            _allowance(claim, most) + _takes(claim, most + 1, each, "case")
            for claim, most in zip(claims, allowed, strict=True)
        ]
    )


def infeasible(risk: Fraction, *, split: bool) -> Iterator[str]:
    yield _refusal(risk)
    cases = "the cases that are not held out" if split else "these cases"
    yield f"No strategy keeps the limits even on {cases}, so more of the same would not help. {NO_STRATEGY}"


def failed(claims: Sequence[Claim], risk: Fraction, tallies: Sequence[Tally], seed: int) -> Iterator[str]:
    yield _refusal(risk)
    yield f"About half the cases were held out (seed {seed}), and the first candidate failed on them."
    yield from _few(
        [
            f"{_found(claim, tally)}." + _takes(claim, tally.faults, risk, "held-out case")
            for claim, tally in zip(claims, tallies, strict=True)
            if not rules_out(claim.rate, tally.faults, tally.cases, risk)
        ]
    )
    yield "Gather more cases, loosen a limit, or allow fewer strategies: wider bins, or `increasing`."


def _promise(claims: Sequence[Claim], risk: Fraction) -> Iterator[str]:
    limits = listed(list(map(_limit, claims)), 4)
    yield (
        f"With confidence {percent(1 - risk)}, {limits} on new cases: at most {percent(risk)} of samples "
        f"lead to a strategy that breaks {'this limit' if len(claims) == 1 else 'any of these limits'}. "
        "The cases must be independent, and new ones drawn as they were."
    )
    if len({claim.limit.confidence for claim in claims}) > 1:
        yield "The promise covers the limits together, so all are held to the highest confidence asked for."


def _refusal(risk: Fraction) -> str:
    return f"No strategy can be promised to keep the limits on new cases with confidence {percent(1 - risk)}."


def _limit(claim: Claim) -> str:
    bound = claim.limit.bound.constant
    text = numerals.exact(bound)
    return f"`{claim.title}` {claim.limit.operator} {text if len(text) < 20 else numerals.figure(bound)}"


def _allowance(claim: Claim, most: int) -> str:
    return f"`{claim.title}` may have at most {counted(most, 'fault')} among {counted(claim.cases, 'case')}."


def _found(claim: Claim, tally: Tally) -> str:
    return (
        f"`{claim.title}` had {counted(tally.faults, 'fault')} among {counted(tally.cases, 'held-out case')}"
    )


def _takes(claim: Claim, faults: int, risk: Fraction, noun: str) -> str:
    needed = fewest_cases(claim.rate, faults, risk)
    return f" To allow {faults:,} takes at least {counted(needed, noun)}." if needed else ""


def _few(lines: Sequence[str]) -> Iterator[str]:
    yield from lines[:_MOST_LINES]
    if len(lines) > _MOST_LINES:
        yield f"Not shown: {counted(len(lines) - _MOST_LINES, 'more limit')}."
