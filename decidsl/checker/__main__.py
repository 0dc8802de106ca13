"""Runs the folder as a package of its own, wherever it was copied and whatever it is called."""

import sys
from importlib import import_module, util
from pathlib import Path

spec = util.spec_from_file_location("checker", Path(__file__).with_name("__init__.py"))
assert spec
sys.modules["checker"] = util.module_from_spec(spec)
sys.exit(import_module("checker.command").main(sys.argv[1:]))
