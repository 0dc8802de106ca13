"""Checks a decidsl certificate in exact arithmetic: `python checker CERTIFICATE`.

This folder is all that has to be trusted. It stands alone, and needs only Python 3.11. Start at `kernel.py`.
The rules have the numbers and names of docs/certificates.md, which says why each is sound.
"""

from .arithmetic import check_memory, common_step, number
from .command import main
from .errors import Malformed, Rejected, TooLarge, expect, require
from .fields import digest, get, index, parse, row_of
from .kernel import check, check_otherwise, to_beat
from .polynomials import Work, bernstein, never_below_zero
from .ranges import check_listed
from .reading import read_claim, read_tables, read_task
from .records import (
    FORMAT,
    SIGNS,
    VERSION,
    AtMostCuts,
    Checked,
    Claim,
    Function,
    Limit,
    Piece,
    Range,
    Ranges,
    Repeat,
    Strategy,
    Tables,
    Task,
    Term,
    plus,
)
from .spaces import space_of
from .spaces.plans import plans_of
from .trees import Rivals, lagrangian
from .words import bound_text, point_text, rivals_text, statement

__all__ = [
    "FORMAT",
    "SIGNS",
    "VERSION",
    "AtMostCuts",
    "Checked",
    "Claim",
    "Function",
    "Limit",
    "Malformed",
    "Piece",
    "Range",
    "Ranges",
    "Rejected",
    "Repeat",
    "Rivals",
    "Strategy",
    "Tables",
    "Task",
    "Term",
    "TooLarge",
    "Work",
    "bernstein",
    "bound_text",
    "check",
    "check_listed",
    "check_memory",
    "check_otherwise",
    "common_step",
    "digest",
    "expect",
    "get",
    "index",
    "lagrangian",
    "main",
    "never_below_zero",
    "number",
    "parse",
    "plans_of",
    "plus",
    "point_text",
    "read_claim",
    "read_tables",
    "read_task",
    "require",
    "rivals_text",
    "row_of",
    "space_of",
    "statement",
    "to_beat",
]
