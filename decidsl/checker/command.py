"""The checker as a program."""

import os

from .fields import Malformed, Rejected, TooLarge, check_memory, digest, expect, parse
from .kernel import check
from .style import Style
from .words import assumed_lines, left_out_lines, statement, trust_lines

VALID, REJECTED, NO_CERTIFICATE, PARTLY_CHECKED = 0, 1, 2, 4


def main(arguments: list[str]) -> int:
    paths = [argument for argument in arguments if argument != "--full"]
    try:
        expect(len(paths) == 1, "give one file, and `--full` to print all of its task")
        with open(paths[0], "rb") as file:
            check_memory(os.fstat(file.fileno()).st_size // 16, 0)
            certificate = parse(file.read())
        checked = check(certificate)
    except (Rejected, Malformed, OSError) as failure:
        verdict = {Rejected: "Rejected:", TooLarge: "Not checked:"}.get(type(failure), "Not a certificate:")
        print(verdict, ascii(str(failure)))
        return REJECTED if isinstance(failure, Rejected) else NO_CERTIFICATE
    style = Style(full="--full" in arguments)
    left_out = list(left_out_lines(checked.task, style))
    verdict, *claims = statement(checked, style)
    for line in (
        verdict.replace("Valid.", "Checked in part.") if left_out else verdict,
        *claims,
        "",
        *assumed_lines(checked.task, style),
        *left_out,
        "Not checked: the spec's text, how the tables were rounded, or any guarantee about new cases.",
        *trust_lines(checked),
        f"The certificate is {digest(certificate)}.",
    ):
        print(line.encode("unicode_escape").decode())  # so that no name can steer a terminal
    return PARTLY_CHECKED if left_out else VALID
