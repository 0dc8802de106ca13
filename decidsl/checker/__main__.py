"""Runs the folder as a package of its own, wherever it was copied and whatever it is called."""

import sys
from importlib import util
from pathlib import Path

spec = util.spec_from_file_location("checker", Path(__file__).with_name("__init__.py"))
assert spec and spec.loader
sys.modules["checker"] = checker = util.module_from_spec(spec)
spec.loader.exec_module(checker)
sys.exit(checker.main(sys.argv[1:]))
