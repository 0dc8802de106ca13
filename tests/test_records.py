"""`frozen` behaves as the standard library's frozen dataclass does."""

import pickle
from dataclasses import FrozenInstanceError, astuple, dataclass, field, replace

import pytest

from decidsl.base.frozen import frozen


@frozen
class Ours:
    first: int
    second: float = 2
    rest: tuple = field(default_factory=tuple, repr=False)
    named: int = field(default=4, kw_only=True)


@dataclass(frozen=True)
class Theirs:
    first: int
    second: float = 2
    rest: tuple = field(default_factory=tuple, repr=False)
    named: int = field(default=4, kw_only=True)


def built(kind, arguments, keywords):
    try:
        record = kind(*arguments, **keywords)
    except TypeError:
        return None
    copies = replace(record), pickle.loads(pickle.dumps(record)), replace(record, second=-1), astuple(record)
    return repr(record).partition("(")[2], hash(record), [*vars(record)], [record == each for each in copies]


@pytest.mark.parametrize(
    "keywords", [{}, {"first": 5}, {"second": 6, "named": 7}, {"rest": (1,)}, {"other": 1}]
)
def test_the_same_calls_give_the_same_records(keywords):
    for count in range(6):
        assert built(Ours, range(count), keywords) == built(Theirs, range(count), keywords)


def test_a_record_cannot_change():
    with pytest.raises(FrozenInstanceError):
        Ours(1).first = 2
    with pytest.raises(FrozenInstanceError):
        del Ours(1).first


def test_without_eq_a_record_equals_only_itself():
    @frozen(eq=False)
    class Alone:
        value: int

    assert (one := Alone(1)) == one and one != Alone(1)
