"""Times decidsl beside its peers: `python -m tests.benchmarks [SECTION...]`."""

import sys

from tabulate import tabulate

from tests.benchmarks import counting, everyday, hard, sections

SECTIONS = {name: getattr(sections, name) for name in ("hand", "growth", "partitions", "limits", "confirmed")}
SECTIONS |= {"everyday": everyday.everyday, "shapes": everyday.shapes, "hard": hard.hard}
SECTIONS["lazy"] = counting.lazy

for name in sys.argv[1:] or SECTIONS:
    header, *rows = SECTIONS[name]()
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True), end="\n\n", flush=True)
