"""The checker as a program."""

import os

from .arithmetic import check_memory
from .errors import Malformed, Rejected, TooLarge, expect
from .fields import digest, parse
from .kernel import check
from .words import exactly, statement


def main(arguments: list[str]) -> int:
    try:
        expect(len(arguments) == 1, "give one file")
        with open(arguments[0], "rb") as file:
            check_memory(os.fstat(file.fileno()).st_size // 16, 0)
            certificate = parse(file.read())
        checked = check(certificate)
    except (Rejected, Malformed, OSError) as failure:
        verdict = {Rejected: "Rejected:", TooLarge: "Not checked:"}.get(type(failure), "Not a certificate:")
        print(verdict, ascii(str(failure)))
        return 1 if isinstance(failure, Rejected) else 2
    for line in statement(checked.task, checked.strategy, checked.claims, exactly):
        print(line.encode("unicode_escape").decode())  # so that no name can steer a terminal
    print(f"\nThe certificate is {digest(certificate)}.")
    if checked.task.ranges.unchecked:
        print(
            "Not checked: its claims for the values between those listed, as not all its figures are "
            "polynomials. `decidsl verify` proves them."
        )
    if checked.task.continuous is not None:
        print("Not checked: its claim that the same holds for all other edges. `decidsl verify` proves that.")
    print(
        "Not checked: that its tables are the spec's, how they were rounded, or any promise about new cases."
    )
    return 0
