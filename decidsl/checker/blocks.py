"""Proofs by blocks. A block is the points that have one label of the first axis of X.

The goal is a sum over the blocks. If each block's part of it is at least some bound, for every strategy that
keeps the limits within that block, then the goal is at least the sum of those bounds. Leaving out the other
limits, and any order or shape, loses no rival.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from .fields import expect, get, index, number, require, row_of
from .measures import Measure
from .model import Model
from .spaces.free import Free
from .task import Rivals
from .terms import Rates, Term


def blocks(rivals: Rivals, proof: Any) -> Iterator[tuple[Rivals, Any]]:
    """Rivals in one block each, with the proof that there are none."""
    task = rivals.task
    goal = rivals.goal or Term(Fraction(0))
    require(isinstance(task.space, Free) and not goal.maxima, "this task cannot be proven by blocks")
    count = len(next(iter(task.model.axes.values())))
    size = task.model.points // count
    records = get(proof, "blocks", list)
    labels = [index(get(record, "label", int), count) for record in records]
    written = [get(record, "bound", str | None) for record in records]
    bounds = [None if bound is None else number(bound) for bound in written]
    if None not in bounds:  # else some block has no strategy at all
        require(rivals.goal and labels == list(range(count)), "each block needs one bound")
        require(
            goal.constant + sum(filter(None, bounds)) >= 0, "the blocks' bounds do not add up to the claim"
        )
    parts = {m: parted(task.model.measures[m], size) for m in {m for m, _ in goal.rates}}
    for label, bound, record in zip(labels, bounds, records, strict=True):
        limits = [limit_of(rivals, *row_of(pair, 2)) for pair in get(record, "limits", list)]
        for m in {m for limit in limits for m, _ in limit.rates}:
            parts[m] = parts.get(m) or parted(task.model.measures[m], size)
            require(parts[m].keys() <= {label}, "a limit of a block rests on points outside it")
        used = sorted({m for term in (goal, *limits) for m, _ in term.rates if label in parts[m]})
        model = Model(
            {"x": list(map(str, range(size)))}, task.model.decisions, [parts[m][label] for m in used]
        )
        terms = [
            within(term, used, model, task.model)
            for term in (*limits, replace(goal, constant=-(bound or Fraction(0))))
        ]
        # An outcome that is like the first in every term need not be told from it.
        while len(model.decisions) > 2 and all(
            is_like_first(term, len(model.decisions) - 1) for term in terms
        ):
            model = replace(model, decisions=model.decisions[:-1])
            terms = [
                replace(t, rates={r: c for r, c in t.rates.items() if r[1] < len(model.decisions)})
                for t in terms
            ]
        space = Free({"randomized": task.space.randomized}, model)
        block = replace(task, model=model, space=space, maxima=[], sets={})
        yield Rivals(block, terms[:-1], None if bound is None else terms[-1]), record


def limit_of(rivals: Rivals, position: Any, piece: Any) -> Term:
    """An excess, or the same with one piece in place of its maximum, which is no greater."""
    excess = rivals.excesses[index(position, len(rivals.excesses))]
    if piece is not None:
        expect(len(excess.maxima) == 1, "only a limit with one maximum can be taken by its pieces")
        [(j, c)] = excess.maxima.items()
        pieces = rivals.task.maxima[j]
        excess = Term(excess.constant, excess.rates).plus(c, pieces[index(piece, len(pieces))])
    expect(not excess.maxima, "a limit of a block has a maximum")
    return excess


def parted(measure: Measure, size: int) -> dict[int, Measure]:
    """The measure given each block that it gives a probability."""
    weights: dict[int, list[int]] = {}
    for x, weight in zip(measure.support, measure.weights, strict=True):
        if weight:
            if x // size not in weights:
                weights[x // size] = [0] * size
            weights[x // size][x % size] = weight
    return {label: Measure(measure.name, range(size), each) for label, each in weights.items()}


def within(term: Term, used: list[int], block: Model, whole: Model) -> Term:
    """A block's part of a term. Each weight shrinks by the block's share of its measure."""
    places = {m: place for place, m in enumerate(used)}
    rates: Rates = {
        (places[m], outcome): c * block.measures[places[m]].total / whole.measures[m].total
        for (m, outcome), c in term.rates.items()
        if m in places
    }
    return Term(term.constant, rates)


def is_like_first(term: Term, outcome: int) -> bool:
    return all(term.rates.get((m, outcome), 0) == term.rates.get((m, 0), 0) for m, _ in term.rates)
