"""Which cells stand for a missing value, in each column."""

from decidsl.base.frozen import frozen
from decidsl.data.spelling import loosely
from decidsl.model.axes import Axis

_NO_VALUE = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "?"])


@frozen
class Missing:
    """Each spelling with its column, or with None if it holds in all."""

    spellings: tuple[tuple[str, str | None], ...] = ()
    derived: frozenset[str] = frozenset()  # the titles of derived columns, whose values are no codes

    def of(self, column: str) -> tuple[str, ...]:
        return () if column in self.derived else self._in(column)

    def of_inputs(self, axis: Axis) -> dict[str, tuple[str, ...]]:
        """For each column of a derived axis. One that is named for that axis holds only for its sake."""
        return {
            column: tuple(dict.fromkeys(self._in(column) + self._in(axis.column))) for column in axis.columns
        }

    def _in(self, column: str) -> tuple[str, ...]:
        held = (text for text, where in self.spellings if where is None or loosely(where) == loosely(column))
        return tuple(dict.fromkeys(held))


def says_no_value(cell: str) -> bool:
    """Whether programs write the cell for a value that they lack."""
    is_dashes = len(cell) > 1 and not cell.strip("-")  # one dash is a test's result
    return is_dashes or loosely(cell) in _NO_VALUE
