"""Proofs that try every rule of a space, in place of a tree."""

from ..fields import Rejected
from ..spaces.ordered import Ordered
from ..task import Rivals
from .bisection import scanning


def check_scan(rivals: Rivals) -> tuple[str, ...]:
    """No partition is a rival. Returns the modules that this rested on."""
    space = rivals.task.space
    modules = "scans/__init__.py", "scans/bisection.py"
    if not isinstance(space, Ordered):
        raise Rejected("strategies of this kind cannot be scanned")
    if type(space) is Ordered and (sheets := space.sheets()):
        from .staircases import counting

        counting(space, rivals, sheets)
        return *modules, "scans/staircases.py"
    if type(space).groups is Ordered.groups and space.outcomes == 2 and len(lines := space.lines()) > 1:
        from .windows import pooled_of, sliding

        if pooled := pooled_of(rivals, lines):
            sliding(rivals, lines, pooled)
            return *modules, "scans/windows.py", "scans/knapsack.py"
    scanning(space, rivals)
    return modules
