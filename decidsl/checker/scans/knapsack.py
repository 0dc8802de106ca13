"""An option from each group, whose loads are within a budget and whose costs are within a ceiling."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

Option = tuple[int, ...]  # for each maximum the rank of the most that it adds, and then its load and its cost


def priced(groups: list[list[Option]], budget: int) -> tuple[list[Option], Fraction]:
    """Options within the budget, or none if there are none; and a price for the load. Any price from 0 up is
    sound, and this one leaves the least slack."""
    inside = [min(group, key=lambda option: option[-2:]) for group in groups]
    beyond = [min(group, key=lambda option: option[::-1]) for group in groups]
    if load(inside) > budget or load(beyond) <= budget:
        return [] if load(inside) > budget else beyond, Fraction(0)
    while True:
        price = Fraction(cost(inside) - cost(beyond), load(beyond) - load(inside))
        between = [min(zip(charges(group, price), group, strict=True))[1] for group in groups]
        if sum(charges(between, price)) == sum(charges(inside, price)):
            return inside, price
        inside, beyond = (between, beyond) if load(between) <= budget else (inside, between)


def slack_of(groups: list[list[Option]], budget: int, ceiling: int, price: Fraction) -> int:
    """Options within the budget and the ceiling are charged at most this much more than the least."""
    least = sum(min(charges(group, price)) for group in groups)
    return ceiling * price.denominator + budget * price.numerator - least


def within(
    groups: list[list[Option]], budget: int, ceiling: int, price: Fraction, spend: Callable[[int], None]
) -> list[Option]:
    """An option from each group, within the budget and the ceiling; or none if there are none.

    A choice for the first groups is dropped if it overruns the slack, or if another has no more load and no
    more cost.
    """
    slack = slack_of(groups, budget, ceiling, price)
    states: list[tuple[int, int, int, Any]] = [(0, 0, 0, None)]  # load, cost, charges over the least, options
    for group in groups:
        least = min(charged := charges(group, price))
        near = [
            (o, charge - least) for o, charge in zip(group, charged, strict=True) if charge - least <= slack
        ]
        spend(len(states) * len(near))
        longer = [
            (a + o[-2], b + o[-1], c + extra, (o, before))
            for a, b, c, before in states
            for o, extra in near
            if c + extra <= slack
        ]
        states = []
        for state in sorted(longer, key=lambda state: state[:2]):
            if not states or state[1] < states[-1][1]:
                states.append(state)
    chain = next((state[3] for state in states if state[0] <= budget and state[1] <= ceiling), None)
    options = []
    while chain:
        option, chain = chain
        options.append(option)
    return options


def charges(options: list[Option], price: Fraction) -> list[int]:
    """Each one's cost and the price of its load, times the price's denominator."""
    top, bottom = price.as_integer_ratio()
    return [option[-1] * bottom + option[-2] * top for option in options]


def load(options: list[Option]) -> int:
    return sum(option[-2] for option in options)


def cost(options: list[Option]) -> int:
    return sum(option[-1] for option in options)
