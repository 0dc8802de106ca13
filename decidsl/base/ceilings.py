"""How large an input may be. Each is checked before the memory or time is spent."""

import os

from decidsl.base.diagnostics import Place, Span, error
from decidsl.base.frozen import frozen


@frozen
class Ceiling:
    """A size limit. Those with a `variable` can be raised through the environment."""

    what: str
    default: int
    fix: str  # what the user can change
    variable: str | None = None

    @property
    def most(self) -> int:
        setting = os.environ.get(self.variable or "", "")
        if setting and not (setting.isascii() and setting.isdigit() and len(setting) < 19):
            raise error(Place(f"${self.variable}"), f"`{setting}` is not a whole number")
        return int(setting) if setting else self.default

    def check(self, size: int, at: Span | Place) -> None:
        if size > self.most:
            shown = f"{size:,}" if size < 10**18 else "over 10^18"
            hint = self.fix + (
                f"; or, if the machine has the memory, set {self.variable} higher" if self.variable else ""
            )
            raise error(at, f"too many {self.what}: {shown}, and the most is {self.most:,}", hint)


SPEC_BYTES = Ceiling(
    "bytes in a spec or rule",
    100_000_000,
    "move large tables to files, and read them with `from`",
    "DECIDSL_MAX_SPEC_BYTES",
)
FILE_BYTES = Ceiling(
    "bytes in a data file",
    1_000_000_000,
    "leave out unused columns, or count the cases in a database and read the `counts`",
    "DECIDSL_MAX_FILE_BYTES",
)
CERTIFICATE_BYTES = Ceiling(
    "bytes in a certificate",
    300_000_000,
    "use fewer bins, labels or cases of the hidden axes",
    "DECIDSL_MAX_CERTIFICATE_BYTES",
)
CODE = Ceiling(
    "characters outside tables",
    1_000_000,
    "write repeated lines with `for all`, and long lists of numbers as tables",
    "DECIDSL_MAX_CODE",
)
LABELS = Ceiling(
    "labels on one axis",
    2_000_000,
    "use a wider `step`, or fewer labels",
    "DECIDSL_MAX_LABELS",
)
POINTS = Ceiling(
    "observations in X",
    5_000_000,
    "use wider bins, rounded values or fewer observations, or ask for `at most N cuts`",
    "DECIDSL_MAX_POINTS",
)
RULE_POINTS = Ceiling("observations in a saved rule", 10**12, "use fewer labels or cut-offs")
CELLS = Ceiling(
    "cells in one array", 50_000_000, "use fewer labels, bins or axes, or a smaller file", "DECIDSL_MAX_CELLS"
)
TERMS = Ceiling(
    "terms",
    200_000,
    "use fewer labels of states and interventions, or fewer quantifiers",
    "DECIDSL_MAX_TERMS",
)
TABLE_BITS = Ceiling(
    "bits of exact numbers in one table",
    2_000_000_000,
    "use fewer bins or draws, or probabilities with fewer digits",
    "DECIDSL_MAX_TABLE_BITS",
)
SWEEP = Ceiling("points in a sweep", 100_000, "use a wider `step`, or fewer parameters", "DECIDSL_MAX_SWEEP")
PLAN_POINTS = Ceiling(
    "points in a plan",
    2_000_000,
    "allow fewer draws or batches, or fix their sizes with `in batches of`",
    "DECIDSL_MAX_PLAN_POINTS",
)
PLAN_STEPS = Ceiling(
    "steps between the points of a plan",
    10_000_000,
    "allow fewer draws or batches, or fix their sizes with `in batches of`",
    "DECIDSL_MAX_PLAN_STEPS",
)
DEGREE = Ceiling(
    "degrees of a polynomial in a continuous axis",
    1_000,
    "use a smaller sample, or list a grid of values in place of the range",
    "DECIDSL_MAX_DEGREE",
)
DEGREE_IN_TWO = Ceiling(
    "degrees of a polynomial in two continuous axes",
    320,
    "use smaller samples, or list a grid of values for one axis",
    "DECIDSL_MAX_DEGREE_IN_TWO",
)
PARTS_OF_A_RANGE = Ceiling(
    "parts of a continuous range",
    2_000,
    "compare the axis with fewer numbers, or list a grid of values",
    "DECIDSL_MAX_RANGE_PARTS",
)
VALUES_ON_PARTS = Ceiling(
    "values on the parts of a continuous range",
    2_000_000,
    "use fewer decisions, or list a grid of values in place of the range",
    "DECIDSL_MAX_RANGE_VALUES",
)
FUNCTIONS = Ceiling(
    "probabilities that vary over a continuous range",
    200_000,
    "use fewer bins, or list a grid of values in place of the range",
    "DECIDSL_MAX_FUNCTIONS",
)
AXES = Ceiling("axes", 32, "join some axes into one, or leave some out")
STATISTICS = Ceiling(
    "values of an irrational statistic in a rule", 200_000, "square both sides", "DECIDSL_MAX_STATISTICS"
)
SETS = Ceiling("sets to list", 5_000, "use fewer states, or a wider `step`", "DECIDSL_MAX_SETS")
GRID = Ceiling("points that an interval may end at", 3_000, "use a wider `step`", "DECIDSL_MAX_GRID")
FORMULA = Ceiling("parts in the formula of an axis", 100, "work some of it out in the file")
TESTS = Ceiling("comparisons in a form", 2_000, "compare one observation at a time, or derive an axis")
NESTING = Ceiling("nested brackets", 100, "name the inner parts with `let`")
DIGITS = Ceiling("digits in a number", 4_000, "round it, or write it with an exponent")
BITS = Ceiling("bits in a computed number", 300_000, "use smaller powers, or numbers with fewer digits")
