"""A small language for statistical decision tasks, solved exactly and explained.

The names in `__all__` are the public interface. Every module of the package is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from decidsl.api.rule import Rule, load_rule
    from decidsl.api.solution import Solution
    from decidsl.api.spec import Spec, load, loads
    from decidsl.api.sweep import Sweep
    from decidsl.api.verdict import Verdict, verify
    from decidsl.base.diagnostics import SpecError

__all__ = [
    "Rule",
    "Solution",
    "Spec",
    "SpecError",
    "Sweep",
    "Verdict",
    "load",
    "load_rule",
    "loads",
    "verify",
]

# Names are imported on first use, so that the command starts at once and can catch an early Ctrl-C.
_HOMES = {
    "Rule": "api.rule",
    "Solution": "api.solution",
    "Spec": "api.spec",
    "SpecError": "base.diagnostics",
    "Sweep": "api.sweep",
    "Verdict": "api.verdict",
    "load": "api.spec",
    "load_rule": "api.rule",
    "loads": "api.spec",
    "verify": "api.verdict",
}


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext decidsl` calls."""
    importlib.import_module("decidsl.apps.notebook").register(shell)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("decidsl")
    if name not in __all__:
        raise AttributeError(f"module 'decidsl' has no attribute {name!r}")
    from decidsl.base.collector import seldom_collecting

    with seldom_collecting():
        return getattr(importlib.import_module(f"decidsl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
