"""A small language for statistical decision tasks, solved exactly and explained.

The names in `__all__` are the public interface. Every module of the package is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from decidsl.certificate.verdict import Verdict
    from decidsl.diagnostics import SpecError
    from decidsl.rules.rule import Rule, load_rule
    from decidsl.solution import Solution
    from decidsl.spec import Spec, load, loads, verify
    from decidsl.sweep import Sweep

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
    "Verdict": "certificate.verdict",
    "SpecError": "diagnostics",
    "Solution": "solution",
    "Sweep": "sweep",
}
_HOMES |= dict.fromkeys(["Rule", "load_rule"], "rules.rule")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("decidsl")
    if name not in __all__:
        raise AttributeError(f"module 'decidsl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"decidsl.{_HOMES.get(name, 'spec')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
