"""Takes single checks out of the checker, and finds the edits of frozen certificates that need them.

After adding a check, run `python -m tests.checker.mutation`. It adds to `refusals.json` what it can find, and
names the checks that need an entry by hand.
"""

import ast
import copy
import importlib
import json
import random
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

from decidsl import checker
from decidsl.checker import fields, kernel
from decidsl.checker.spaces import cuts
from tests.certificate.test_soundness import JUNK, places, replacements

FOLDER = Path(checker.__path__[0])
FROZEN = Path(__file__).parents[1] / "frozen"
REFUSALS = Path(__file__).with_name("refusals.json")
FILES = [path for path in sorted(FOLDER.rglob("*.py")) if path.name not in ("__main__.py", "command.py")]


def all_checks():
    """Each call of `require` or `expect`, as its file and line."""
    return [
        (str(path), node.lineno)
        for path in FILES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("require", "expect")
    ]


@contextmanager
def watching(removed=None):
    """Yields the list of the checks that fail. The one that is removed never does."""
    failed = []

    def watched(check):
        def run(true, otherwise):
            if not true:
                caller = sys._getframe(1)
                if (place := (caller.f_code.co_filename, caller.f_lineno)) != removed:
                    failed.append(place)
                    check(true, otherwise)

        return run

    stand_ins = {name: watched(getattr(fields, name)) for name in ("require", "expect")}
    patches = [
        mock.patch.object(module, name, stand_in)
        for module in modules()
        for name, stand_in in stand_ins.items()
        if hasattr(module, name)
    ]
    for patch in patches:
        patch.start()
    try:
        yield failed
    finally:
        mock.patch.stopall()


@cache
def modules():
    parts = (path.relative_to(FOLDER).with_suffix("").parts for path in FILES)
    return [
        importlib.import_module(".".join(["decidsl.checker", *each]).removesuffix(".__init__"))
        for each in parts
    ]


def edited(sample, edits):
    """The frozen certificate as text, with a new value at each path. With no path, one text replaces
    another."""
    certificate = json.loads((FROZEN / f"certificate-{sample}.json").read_text(encoding="utf-8"))
    for path, value in (edit for edit in edits if edit[0]):
        holder = certificate
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = copy.deepcopy(value)
    text = json.dumps(certificate)
    for _, (old, new) in (edit for edit in edits if not edit[0]):
        text = text.replace(old, new)
    return text


def outcome(text):
    """Why the checker refuses it. Without one of its checks, it may crash instead."""
    cuts.labellings.cache_clear()
    try:
        with mock.patch.object(cuts, "MOST_LABELS", 500):  # so that a scan past it is soon done
            kernel.check(fields.parse(text))
    except (fields.Rejected, fields.Malformed) as refusal:
        return str(refusal)
    except Exception as crash:
        return f"crashed with {type(crash).__name__}"
    return "accepted"


def single_edits():
    chance = random.Random(0)
    for path in sorted(FROZEN.glob("certificate-*.json"), key=lambda path: path.stat().st_size):
        certificate = json.loads(path.read_text(encoding="utf-8"))
        for place, value in places(certificate) if path.stat().st_size < 9000 else ():
            if place and place[0] not in ("spec", "promise"):
                for other in [
                    *replacements(value, certificate["task"]["decisions"]),
                    *chance.sample(JUNK, 3),
                ]:
                    if len(json.dumps(other)) < 200:
                        yield path.stem.removeprefix("certificate-"), [[list(place), other]]


def main():
    refusals = json.loads(REFUSALS.read_text(encoding="utf-8"))
    open_checks = set(all_checks())
    for entry in refusals:
        with watching() as failed:
            entry[2] = outcome(edited(*entry[:2]))
        open_checks -= set(failed)
    found = {}  # the edits that each check is the first to refuse
    with watching() as failed:
        for sample, edits in single_edits() if open_checks else ():
            failed.clear()
            reason = outcome(edited(sample, edits))
            assert not reason.startswith("crashed"), (sample, edits, reason)
            if failed and failed[0] in open_checks:
                found.setdefault(failed[0], []).append([sample, edits, reason])
    for check, entries in sorted(found.items()):
        with watching(removed=check):
            outcomes = [(outcome(edited(*entry[:2])), entry) for entry in entries[:50]]
        if needed := [(other != "accepted", entry) for other, entry in outcomes if other != entry[2]]:
            refusals.append(min(needed, key=lambda pair: pair[0])[1])
            open_checks.remove(check)
    REFUSALS.write_text("[\n" + ",\n".join(map(json.dumps, refusals)) + "\n]\n", encoding="utf-8")
    for path, line in sorted(open_checks):
        print(f"No entry needs the check at {path}:{line}")


if __name__ == "__main__":
    main()
