"""The whole program as an LP or MPS file."""

import tempfile
from pathlib import Path

import highspy

from decidsl.diagnostics import Place, error
from decidsl.model.task import Task
from decidsl.optimize.named import named_program


def exported(task: Task, path: Path) -> bytes:
    """The task for its first objective, in the format that the path's ending names."""
    if path.suffix.lower() not in (".lp", ".mps"):
        raise error(
            Place(str(path)), f"`{path.name}` does not end in .lp or .mps", "the ending picks the format"
        )
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("small_matrix_value", 1e-12)
    accepted = highs.passModel(named_program(task)) != highspy.HighsStatus.kError
    # HiGHS writes only to a named file, and would leave half of one behind.
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "task" + path.suffix.lower())
        if not accepted or highs.writeModel(str(draft)) == highspy.HighsStatus.kError:
            raise error(Place(str(path)), "the task's numbers are out of the range that this format holds")
        return draft.read_bytes()
