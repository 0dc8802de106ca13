"""Times decidsl beside its peers: `python -m tests.benchmarks [--quick] [SECTION...]`.

A section is a function that yields a header and then rows. Each module here lists its own in `SECTIONS`.
"""

import argparse
import importlib
import os
import pkgutil
import subprocess
import sys
import time
from pathlib import Path

from tabulate import tabulate


def sections():
    names = (module.name for module in pkgutil.iter_modules([Path(__file__).parent]))
    modules = (importlib.import_module(f"tests.benchmarks.{name}") for name in names if name != "__main__")
    return {own.__name__: own for module in modules for own in getattr(module, "SECTIONS", ())}


def main():
    if "--quick" in sys.argv:  # before the sections are imported, here and in each measurement's process
        os.environ["DECIDSL_BENCHMARK_QUICK"] = "1"
    known = sections()
    parser = argparse.ArgumentParser("python -m tests.benchmarks", allow_abbrev=False)
    parser.add_argument("names", nargs="*", metavar="SECTION", help=f"of {', '.join(known)}; by default all")
    parser.add_argument("--quick", action="store_true", help="one run each, less patience and fewer rows")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no section {unknown[0]}")
    if len(names) > 1:  # a process's peak memory passes on to those that it starts
        for name in names:
            subprocess.run([sys.executable, "-m", "tests.benchmarks", name], check=True)
        return
    [name] = names
    start = time.perf_counter()
    header, *rows = known[name]()
    print(f"{name}, in {time.perf_counter() - start:.0f} s\n")
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
