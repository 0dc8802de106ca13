"""Frozen dataclasses that are cheap to define.

`dataclass(frozen=True)` compiles up to six methods for each class. For our hundreds of records, that would
take a sixth of a short command's time. These share their methods, and `dataclasses.replace` works as ever.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from functools import partial
from typing import Any, NoReturn, TypeVar, dataclass_transform, overload

_Class = TypeVar("_Class", bound=type)


@overload
def frozen(cls: _Class, /) -> _Class: ...
@overload
def frozen(*, eq: bool = True, kw_only: bool = False) -> Callable[[_Class], _Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    """Means `dataclass(frozen=True)`, with the same options."""
    if cls is None:
        return partial(frozen, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would inspect a signature to write one
    dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only)
    methods = {"__init__": _init(cls), "__repr__": _repr, "__setattr__": _refuse, "__delattr__": _refuse}
    for name, method in (methods | (_by_value(cls) if eq else {})).items():
        if name not in vars(cls):
            setattr(cls, name, method)
    return cls


def _init(cls: Any) -> Callable[..., None]:
    positional = cls.__match_args__
    defaults = {each.name: each.default for each in fields(cls)}  # which also keeps `vars` in their order
    factories = {f.name: f.default_factory for f in fields(cls) if f.default_factory is not MISSING}
    required = {name for name, default in defaults.items() if default is MISSING} - factories.keys()

    def init(self: Any, /, *arguments: Any, **keywords: Any) -> None:
        values = self.__dict__
        if not keywords and len(arguments) == len(positional) == len(defaults):
            values.update(zip(positional, arguments, strict=True))
            return
        given = dict(zip(positional, arguments, strict=False), **keywords)
        if len(given) < len(arguments) + len(keywords) or not required <= given.keys() <= defaults.keys():
            raise TypeError(f"{cls.__name__} takes each of {list(defaults)} once")
        values.update(defaults, **given)
        for name, factory in factories.items():
            if name not in given:
                values[name] = factory()

    return init


def _by_value(cls: Any) -> dict[str, Callable[..., Any]]:
    names = [each.name for each in fields(cls)]

    def values(self: Any) -> tuple[Any, ...]:
        return tuple(map(self.__dict__.__getitem__, names))

    def equal(self: Any, other: Any) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equal, "__hash__": lambda self: hash(values(self))}


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: Any, name: str, *_: Any) -> NoReturn:
    raise FrozenInstanceError(f"cannot change {name!r} of a record")
