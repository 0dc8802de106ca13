"""Proofs that try every rule of a space, in place of a tree."""

from ..fields import Rejected
from ..spaces.ordered import Ordered
from ..task import Rivals
from .bisection import check_by_bisection


def check_scan(rivals: Rivals) -> tuple[str, ...]:
    """Checks that no partition is a rival. Returns the modules that this rested on."""
    space = rivals.task.space
    modules = "scans/__init__.py", "scans/bisection.py"
    if not isinstance(space, Ordered):
        raise Rejected("strategies of this kind cannot be scanned")
    if type(space) is Ordered and (sheets := space.sheets()):
        from .staircases import check_staircases

        check_staircases(space, rivals, sheets)
        return *modules, "scans/staircases.py"
    if type(space).groups is Ordered.groups and space.outcomes == 2 and len(lines := space.lines()) > 1:
        from .windows import check_windows, pooled_excess

        if pooled := pooled_excess(rivals, lines):
            check_windows(rivals, lines, pooled)
            return *modules, "scans/windows.py", "scans/knapsack.py"
    check_by_bisection(space, rivals)
    return modules
