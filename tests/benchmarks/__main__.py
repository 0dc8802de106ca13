"""Times decidsl beside its peers: `python -m tests.benchmarks [SECTION...]`."""

import sys

from tabulate import tabulate

from tests.benchmarks import sections

for name in sys.argv[1:] or ("hand", "growth", "partitions", "limits", "confirmed"):
    header, *rows = getattr(sections, name)()
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True), end="\n\n", flush=True)
