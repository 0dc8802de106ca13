"""Proofs by multipliers and branching, for every space."""

from collections import Counter
from fractions import Fraction
from typing import Any

from .fields import check_memory, common_multiple, exact_sum, expect, get, index, number, require, shares
from .task import Inequality, Rivals, Space
from .terms import Term


def check_tree(space: Space, rivals: Rivals, proof: Any) -> None:
    """Checks that no rival is in the space.

    The nodes come each before its children. If there is a rival, some pending region holds one: narrowing
    loses none, and neither does a split. So there is none if every leaf's region ends empty.
    """
    nodes = iter(get(proof, "proof", list))
    pending = [space.root]
    while pending:
        region = pending.pop()
        node = next(nodes, None)
        require(node is not None, "a branch of the proof is missing")
        children = index(get(node, "children", int), 3)
        expect(
            not children or space.may_split(node), "a randomized strategy may lie on neither side of a split"
        )
        multipliers = get(node, "multipliers", dict | None)
        if region is not None and multipliers and (inequality := lagrangian(rivals, multipliers)):
            region = space.narrowed(region, inequality, node)
        require(children or region is None, "the multipliers of a branch do not prove the claim")
        sides = space.split(region, node) if children == 2 and region is not None else [region] * children
        pending += reversed(sides)
        check_memory(len(pending) * len(region or ()) // 8, 0)
    require(not list(nodes), "the proof goes on after its last branch")


def lagrangian(rivals: Rivals, multipliers: Any) -> Inequality | None:
    """An inequality that every rival keeps, and that is linear. None if it would weigh a goal that is absent.

    A rival keeps each excess and the goal at most 0, and so any sum of them with weights from 0 up. A maximum
    is at least any weighted mean of its pieces, so the sum stays at most 0 with that mean in its place.
    """
    terms: list[tuple[Fraction, Term]] = []
    scored = index(get(multipliers, "objective", int), 2)
    if scored:
        if rivals.goal is None:
            return None
        terms.append((Fraction(1), rivals.goal))
    for position, written in get(multipliers, "limits", dict).items():
        terms.append((number(written), rivals.excesses[index(position, len(rivals.excesses))]))
        require(terms[-1][0] >= 0, "a multiplier is negative")
    maxima = rivals.task.maxima
    means = {index(j, len(maxima)): shares(mean) for j, mean in get(multipliers, "maxima", dict).items()}
    weights: dict[int, Fraction] = {}  # of the maxima in the sum
    add_maxima(weights, terms)
    for j in sorted(means, reverse=True):  # outer ones first, since their pieces hold inner ones
        weight = weights.pop(j, 0)
        pieces = [(weight * share, maxima[j][index(i, len(maxima[j]))]) for i, share in means[j].items()]
        add_maxima(weights, pieces)
        terms += pieces
    require(not any(weights.values()), "a maximum has no weights")
    return summed(terms, strict=bool(scored) and rivals.strict)


def add_maxima(weights: dict[int, Fraction], terms: list[tuple[Fraction, Term]]) -> None:
    for weight, term in terms:
        for j, c in term.maxima.items():
            weights[j] = exact_sum([weights.get(j, Fraction(0)), weight * c])


def summed(terms: list[tuple[Fraction, Term]], strict: bool) -> Inequality:
    """Σ weight · term, without the maxima, in whole numbers."""
    scale = common_multiple(weight.denominator * term.in_whole_numbers[2] for weight, term in terms)
    constant = 0
    rates: Counter[tuple[int, int]] = Counter()
    for weight, term in terms:
        top, tops, bottom = term.in_whole_numbers
        factor = weight.numerator * (scale // (weight.denominator * bottom))
        check_memory(len(rates) + len(tops), factor.bit_length())
        constant += factor * top
        for rate, c in tops.items():
            rates[rate] += factor * c
    return Inequality(constant, rates, scale, strict)
